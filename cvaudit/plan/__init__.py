"""Source code to a plan: what is done to a table between its file and its split. Standard library only."""
