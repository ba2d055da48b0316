"""Fits models to say how far off a score is."""
