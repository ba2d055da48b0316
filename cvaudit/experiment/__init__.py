"""Tests the definition of a leak: when held-out labels or later rows change, the features must not move."""
