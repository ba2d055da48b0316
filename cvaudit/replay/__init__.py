"""Carries a plan out on its table, with the operations that operations.toml lists and no others."""
