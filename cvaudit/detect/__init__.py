"""Target leaks, traces of preprocessing, and the order of the rows."""
