"""Which rows a value holds, and whether two values surely have some in common."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cvaudit.static.facts import Site, Split

ORDER = "order"  # the axis of slices and of comparisons such as `date < cutoff`
ROLE = "role"  # the axis of parts that are only known by their names
DRAWN = "drawn"  # the bound of a random sample
_MOST_PARTS = 8
_MOST_SIDES = 24
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d|$)")


class Threshold(NamedTuple):
    column: str | None
    value: Hashable


class AllBut(NamedTuple):
    category: Hashable


class Among(NamedTuple):
    categories: Hashable


class Side:
    """One side of a cut: a range along an axis. None is an open end; other bounds may be symbolic.

    A random split is an axis of its own, with the held-out rows first. Cuts along different axes are
    independent, so their sides overlap.
    """

    __slots__ = ("_key", "axis", "high", "low", "site", "split")

    def __init__(
        self, axis: Hashable, low: Hashable, high: Hashable, site: Site, split: Split | None = None
    ) -> None:
        self.axis, self.low, self.high, self.site, self.split = axis, low, high, site, split
        self._key = axis, low, high

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Side) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def is_held_out(self) -> bool:
        return self.split is not None and self.low is None

    @property
    def is_partition(self) -> bool:
        """Whether it is a slice or a random draw, rather than a filter on a column's values."""
        return (self.low is None) != (self.high is None) and not isinstance(self.low or self.high, Threshold)

    @property
    def sets_apart(self) -> bool:
        """Whether it may be how the code holds rows out, and not just a filter or a batch."""
        return self.split is not None or self.axis == ROLE or self.is_partition

    @property
    def is_by_value(self) -> bool:
        """Whether a column's category or a threshold picks these rows."""
        is_one = self.picks_category and not self.is_among and not isinstance(self.low, AllBut)
        return is_one or isinstance(self.low or self.high, Threshold)

    @property
    def is_by_range(self) -> bool:
        return bool(self._ordered_by) or (isinstance(self.low, tuple) and self.low[0] == "between")

    @property
    def column(self) -> str | None:
        """The column whose values a mask picked these rows by."""
        return self.axis[1] if isinstance(self.axis, tuple) else None

    @property
    def _ordered_by(self) -> str | None:
        bound = self.low or self.high
        return bound.column if isinstance(bound, Threshold) else None

    @property
    def picks_category(self) -> bool:
        return self.column is not None and self.low not in (("missing",), AllBut(("missing",)))

    @property
    def is_among(self) -> bool:
        """Whether `isin` picks these rows, which as a rule only leaves stray values out."""
        return isinstance(self.low, tuple) and isinstance(self.low[0], Among)

    def opposite(self) -> Side:
        if self.low is None or self.high is None:
            return Side(self.axis, self.high, self.low, self.site, self.split)
        bound = self.low.category if isinstance(self.low, AllBut) else AllBut(self.low)
        return Side(self.axis, bound, bound, self.site)

    def meets(self, other: Side) -> bool:
        if self.axis != other.axis:  # `week < 33` and `week == 33` are not independent
            column = next((side.column for side in (self, other) if side.picks_category), None)
            return column is None or column not in (self._ordered_by, other._ordered_by)
        if self == other or (isinstance(self.low, AllBut) and isinstance(other.low, AllBut)):
            return True
        return _below(self.low, other.high) and _below(other.low, self.high)


def role_side(role: str, site: Site) -> Side:
    """Return the rows that the code asks for by the name of their part, as in `dataset["test"]`."""
    return Side(ROLE, (role,), (role,), site)


def _below(low: Hashable, high: Hashable) -> bool:
    if low is None or high is None:
        return True
    if isinstance(low, Threshold) and isinstance(high, Threshold):
        if low.column != high.column:  # filters on two columns are independent
            return None not in (low.column, high.column)
        low, high = low.value, high.value
    if isinstance(low, int | float) and isinstance(high, int | float):
        return (low < 0) == (high < 0) and low < high
    is_date = all(isinstance(bound, str) and _ISO_DATE.match(bound) for bound in (low, high))
    return is_date and str(low)[:10] < str(high)[:10] and len(str(low)[:10]) == len(str(high)[:10])


class Part(NamedTuple):
    """The rows of one table that lie on all of these sides."""

    table: Hashable  # a serial number, or the call that read it
    sides: tuple[Side, ...] = ()

    def meets(self, other: Part) -> bool:
        if self.table != other.table or self.sides == other.sides:
            return self.table == other.table
        mine, theirs = set(self.sides), set(other.sides)
        return all(first.meets(second) for first, second in product(mine - theirs, theirs - mine))


Rows = tuple[Part, ...]  # in the order in which they were stacked; empty for a value that is not rows


def share(first: Rows, second: Rows) -> bool:
    """Whether some rows are surely in both. In doubt it is False, which keeps the rules silent."""
    return any(mine.meets(theirs) for mine in first for theirs in second)


def are_the_same(first: Rows, second: Rows) -> bool:
    """Whether two values are of the same rows, though only one of them may have been named as a part."""
    first, second = (
        tuple(part._replace(sides=tuple(side for side in part.sides if side.axis != ROLE)) for part in rows)
        for rows in (first, second)
    )
    return first == second


def token(rows: Rows) -> Hashable:
    """Return a small stand-in for these rows, to serve in a Side without nesting ever deeper."""
    return ("rows", hash(rows))


def narrowed(rows: Rows, sides: Iterable[Side]) -> Rows:
    for side in sides:
        if side.split is None:  # a mask that repeats an earlier cut takes that part back out of a stack
            rows = tuple(part for part in rows if side.opposite() not in part.sides) or rows
        rows = tuple(_on_side(part, side) for part in rows)
    return rows


def _on_side(part: Part, side: Side) -> Part:
    is_full = len(part.sides) >= _MOST_SIDES
    if side in part.sides or (is_full and not side.is_partition):
        return part
    return Part(part.table, (*part.sides[is_full:], side))


def stacked(many: Iterable[Rows]) -> Rows:
    parts = tuple(dict.fromkeys(part for rows in many for part in rows))
    return parts if len(parts) <= _MOST_PARTS else (*parts[: _MOST_PARTS - 1], parts[-1])


def sides_of(rows: Rows) -> tuple[Side, ...]:
    """Return the sides that all the rows lie on, oldest cut first."""
    if len(rows) < 2:
        return rows[0].sides if rows else ()
    return tuple(side for side in rows[0].sides if all(side in part.sides for part in rows[1:]))


def is_drawn(rows: Rows) -> bool:
    """Whether the last cut of these rows was a random sample."""
    return any(side.low == DRAWN for side in sides_of(rows)[-1:])


def held_out_side(rows: Rows) -> Side | None:
    """Return the last side on which a splitter held these rows out."""
    return next((side for side in reversed(sides_of(rows)) if side.is_held_out), None)
