"""Finds and parses scripts and notebooks."""
