"""Python itself: statements, expressions, functions and calls."""
