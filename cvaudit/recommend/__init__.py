"""Candidate splitters, executed on the data and audited by the same rules."""
