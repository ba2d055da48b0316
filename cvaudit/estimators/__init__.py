"""What a live pipeline or splitter does."""
