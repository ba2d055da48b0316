"""Table files, read into frames."""
