"""The rule pages, and what libraries do. Standard library only."""
