"""What the templates of the HTML report need."""
