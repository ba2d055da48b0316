"""The rules that judge source code."""
