"""The rule pages and the tables of library knowledge."""
