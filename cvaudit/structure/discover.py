"""Looks for the groups and the time axis that nobody declared."""

from cvaudit.facts import Facts


def discover(facts: Facts) -> None:
    """Add what is found to `facts.data`."""
