"""Scripts and notebooks, read without running them."""
