"""The ways in: a table, Python objects, source code and a run."""
