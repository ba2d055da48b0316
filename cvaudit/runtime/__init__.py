"""A running program, observed."""
