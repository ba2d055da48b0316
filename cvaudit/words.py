"""Numbers and lists, as messages spell them."""

import re
from collections.abc import Iterable

# Other first words may be names, which keep their capital.
_PLAIN_START = re.compile(
    r"(the|an?|this|these|its?|they|each|every|some|all|always|one|only|over|under|whether|no|what"
    r"|rows?|folds?|class|training|validation|models|half|most) ",
    re.IGNORECASE,
)


def lower_first(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:] if _PLAIN_START.match(sentence) else sentence


def upper_first(clause: str) -> str:
    return clause[0].upper() + clause[1:] if _PLAIN_START.match(clause) else clause


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def plural(name: str) -> str:
    """Spell "patients", but "values of visit_id"."""
    is_noun = (
        name.isalpha() and name.islower() and len(name) > 3 and not name.endswith(("s", "x", "y", "h", "id"))
    )
    return f"{name}s" if is_noun else f"values of {name}"


def percent(share: float) -> str:
    """Round a share, but never to 0% or 100% unless it is exactly that."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def figure(value: float) -> str:
    """Spell a value to about four digits, without an exponent where people would use none."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def listing(items: Iterable[object], most: int = 5) -> str:
    shown = [str(item) for item in items]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """Spell "fold 2" or "folds 1, 2 and 4"."""
    listed = list(numbers)
    return f"{noun if len(listed) == 1 else noun + 's'} {listing(listed)}"
