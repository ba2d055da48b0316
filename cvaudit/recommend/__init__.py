"""Finds a splitter that passes the same rules on the same data."""
