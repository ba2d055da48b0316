"""Reduces the rows and folds to the few numbers that the report draws."""
