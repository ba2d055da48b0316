"""Runs a script again on a changed table, in processes that can change nothing of the user's."""
