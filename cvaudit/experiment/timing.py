"""Finds the time axis that the folds follow, and chooses where to cut it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Array, TimeAxis
from cvaudit.data.objects import dataset_from_objects
from cvaudit.data.spans import parse_span, spell_span
from cvaudit.errors import InputError
from cvaudit.words import count

_LOOKS_LIKE_A_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
_SHARES = (0.37, 0.71)  # of the scored times; uneven, so that they fall on other days of a week or a month
_MOST_CUTS_AT_GAPS = 3


@dataclass(frozen=True, eq=False)
class Timeline:
    ranks: Array  # each row's place among the distinct times; -1 for a row that has none
    columns: Sequence[str] = ()  # none when it is only the order of the rows
    dates: pd.Series | None = None  # one for each rank
    gap: pd.Timedelta | int | None = None

    def is_followed_by(self, folds: Sequence[tuple[Array, Array]]) -> bool:
        return all(
            self.ranks[train].max() <= self.ranks[test].min() > self.ranks[train].min()
            for train, test in folds
        )

    def first_unknown(self, cut: int) -> int:
        """Return the first time whose label is not yet known at the cut."""
        if isinstance(self.gap, pd.Timedelta) and self.dates is not None:
            return min(int(self.dates.searchsorted(self.dates.iloc[cut] - self.gap, side="right")), cut)
        return max(cut - max(self.gap - 1, 0), 0) if isinstance(self.gap, int) else cut

    def between(self, earlier: int, later: int) -> str:
        if self.dates is not None:
            return spell_span(self.dates.iloc[later] - self.dates.iloc[earlier])
        return count(later - earlier, "time step" if self.columns else "row")


def row_order(rows: int, gap: Any) -> Timeline:
    span = None if gap is None else parse_span(str(gap), "The gap")
    return Timeline(np.arange(rows), gap=span if isinstance(span, int) else None)


def timeline(table: pd.DataFrame, name: str, gap: Any) -> Timeline:
    """Raises InputError if the table has no such column, or it holds no times."""
    axis = dataset_from_objects(
        None, table, None, groups=False, time=name, gap=gap, origin="run"
    ).declared.time
    assert isinstance(axis, TimeAxis)
    rows = axis.dated(np.arange(len(table)))
    _, firsts, places = np.unique(axis.values[rows], return_index=True, return_inverse=True)
    ranks = np.full(len(table), -1)
    ranks[rows] = places
    dates = None if axis.dates is None else axis.dates.iloc[rows[firsts]].reset_index(drop=True)
    return Timeline(ranks, axis.columns, dates, axis.gap)


def timelines(table: pd.DataFrame, names: Sequence[str], gap: Any) -> Iterator[Timeline]:
    """Yield those that the audit found, and then the table's columns of dates."""
    for name in dict.fromkeys([*names, *(name for name, column in table.items() if _holds_dates(column))]):
        try:
            yield timeline(table, name, gap)
        except InputError:  # it is of a later frame, or holds something else after all
            continue


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return bool(column.dtype.kind == "M")
    top = column.dropna().head(20).astype(str)
    return bool(len(top) and top.str.match(_LOOKS_LIKE_A_DATE).all())


def choose_cuts(time: Timeline, scored: Array, table: pd.DataFrame, labels: Sequence[str]) -> list[int]:
    """Return times of scored rows. An earlier cut would blame what is rightly fitted on the training part."""
    times = np.unique(time.ranks[scored])
    if not len(times := times[times >= 0]):
        return []
    cuts = [times[0], *(times[int(share * len(times))] for share in _SHARES)]
    # A fill looks ahead only from a missing value, and furthest from the end of the longest run of them.
    missing = table.isna()
    at_gaps: list[int] = []
    for name in sorted(missing.columns[missing.any()], key=lambda name: name not in labels):
        is_missing = missing[name].to_numpy()
        length = pd.Series(is_missing).groupby(np.cumsum(~is_missing)).cumsum().to_numpy()
        ends = is_missing & ~np.r_[is_missing[1:], True]
        at = time.ranks + (name in labels)  # a label is unknown at the cut itself
        usable = ends & np.isin(at, times) & (time.ranks < time.ranks.max())
        if (
            usable.any()
            and not np.isin(at[usable & (length == length[usable].max())], [*cuts, *at_gaps]).any()
        ):
            at_gaps.append(at[np.where(usable, length, 0).argmax()])
    return [int(cut) for cut in dict.fromkeys([*cuts, *at_gaps[:_MOST_CUTS_AT_GAPS]])]
