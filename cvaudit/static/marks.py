"""What each column of a value was computed from."""

from collections.abc import Iterable

from cvaudit.static.facts import FitTaint, Origin

Origins = frozenset[Origin]
Marks = dict[str | None, Origins]  # by column, or under None for all columns. Never changed in place.
NO_ORIGINS: Origins = frozenset()
CHOOSES_COLUMNS = ("ranking", "spread", "selector")  # kinds of taint that a list of names can carry


def taints(origins: Iterable[Origin], *kinds: str) -> list[FitTaint]:
    return [origin for origin in origins if isinstance(origin, FitTaint) and origin.kind in kinds]


def marked(marks: Marks, origins: Iterable[Origin], column: str | None = None) -> Marks:
    added = frozenset(origins)
    return {**marks, column: marks.get(column, NO_ORIGINS) | added} if added else marks


def merged(first: Marks, second: Marks) -> Marks:
    if not first or not second or first is second:
        return first or second
    both = first | second
    for column in first.keys() & second.keys():
        both[column] = first[column] | second[column]
    return both
