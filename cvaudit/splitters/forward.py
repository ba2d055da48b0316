"""A forward splitter that cuts by time values, not by row positions."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from cvaudit.data import Array
from cvaudit.data.spans import at_least, group_codes, parse_span
from cvaudit.data.table import join_codes
from cvaudit.errors import InputError


class ForwardSplit(BaseCrossValidator):  # type: ignore[misc]
    """Train on the past and validate on what follows, for rows in any order.

    The distinct times are cut into `n_splits + 1` blocks, and each block but the first is validated once.

    time: a column of X, a list of columns from most to least significant, a Series that shares X's
        index, or an array with one time a row. Left out, the times are the dates that are passed as
        `groups`, or else X's DatetimeIndex. All forms but the array also work inside a search.
    gap: what is left out before each validation block: a duration such as "7D", or a count of times.
    window: how far training reaches back, in the same units. Left out, the window expands.
    hold_out_groups: also validate on new entities only. Each fold then validates one share of the
        `groups` and trains on the others.
    groups_are_times: the `groups` are times although they are numbers, which could as well be ids.
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        time: Any = None,
        gap: Any = 0,
        window: Any = None,
        hold_out_groups: bool = False,
        groups_are_times: bool = False,
    ) -> None:
        self.n_splits = at_least(1, "n_splits", n_splits)
        self.time = time
        self.gap = gap
        self.window = window
        self.hold_out_groups = hold_out_groups
        self.groups_are_times = groups_are_times
        if groups_are_times and (hold_out_groups or time is not None):
            raise InputError("groups_are_times=True goes with neither time= nor hold_out_groups=True.")
        self._spans()

    def _spans(self) -> tuple[pd.Timedelta | int, pd.Timedelta | int | None]:
        """Read anew for each split, since attributes can be set after construction."""
        return parse_span(self.gap, "gap"), None if self.window is None else parse_span(self.window, "window")

    def __repr__(self) -> str:
        named = isinstance(self.time, str) or _are_names(self.time)
        shown = {name: vars(self)[name] for name in ("gap", "window", "hold_out_groups", "groups_are_times")}
        time = "" if self.time is None else f", time={repr(self.time) if named else 'time'}"
        rest = "".join(f", {name}={value!r}" for name, value in shown.items() if value)
        return f"ForwardSplit(n_splits={self.n_splits}{time}{rest})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training and validation positions of each fold."""
        check_consistent_length(X, y, groups)
        times, (gap, window) = self._times(X, groups), self._spans()
        distinct, ranks = np.unique(
            times.view("i8") if times.dtype.kind in "Mm" else times, return_inverse=True
        )
        distinct = distinct.view(times.dtype)
        if len(distinct) <= self.n_splits:
            raise InputError(
                f"n_splits={self.n_splits} needs {self.n_splits + 1} distinct times; got {len(distinct)}."
            )
        size = len(distinct) // (self.n_splits + 1)
        starts = range(len(distinct) - self.n_splits * size, len(distinct), size)
        for number, start in enumerate(starts):
            stop = step_back(distinct, start, gap)
            first = 0 if window is None else step_back(distinct, max(stop, 0), window)
            train, test = (ranks >= first) & (ranks < stop), (ranks >= start) & (ranks < start + size)
            if self.hold_out_groups:
                held = self._held_out(groups, test, number)
                train, test = train & ~held, test & held
            if not train.any():
                raise InputError(
                    f"Fold {number + 1} has nothing to train on. Use fewer splits, a shorter gap"
                    " or a longer window."
                )
            yield np.flatnonzero(train), np.flatnonzero(test)

    def _held_out(self, groups: Any, in_block: Array, number: int) -> Array:
        if groups is None:
            raise InputError("hold_out_groups=True needs groups.")
        codes = group_codes(groups)
        present = np.flatnonzero(np.bincount(codes[in_block]))
        shares = min(max(self.n_splits, 2), len(present))
        return np.isin(codes, present[number % shares :: shares])

    def _times(self, X: Any, groups: Any) -> Array:
        time = self.time
        if isinstance(time, str) or _are_names(time, X):
            names = [time] if isinstance(time, str) else time
            if absent := [name for name in names if name not in getattr(X, "columns", ())]:
                raise InputError(f"time={absent[0]!r} is not a column of X.")
            parts = [ordered_times(X[name]) for name in names]
            return parts[0] if len(parts) == 1 else join_codes([pd.factorize(p, sort=True)[0] for p in parts])
        if time is None:
            if groups is not None and (
                self.groups_are_times or (not self.hold_out_groups and _are_dates(groups))
            ):
                return ordered_times(groups)
            if isinstance(getattr(X, "index", None), pd.DatetimeIndex | pd.PeriodIndex):
                return ordered_times(X.index)
            raise InputError(
                "ForwardSplit needs times: give time= a column of X, or pass dates as groups. If the groups"
                " are numbered periods and not ids, set groups_are_times=True."
            )
        labelled = isinstance(time, pd.Series) and isinstance(X, pd.DataFrame | pd.Series)
        if labelled and time.index.is_unique and X.index.isin(time.index).all():
            return ordered_times(time.loc[X.index])
        if len(time) != (rows := X.shape[0] if hasattr(X, "shape") else len(X)):
            raise InputError(
                f"time has {len(time)} values, but X has {rows} rows. Inside a search, give time= a column"
                " of X or a Series that shares its index."
            )
        return ordered_times(time)


def _are_names(time: Any, X: Any = None) -> bool:
    """Tell a list of column names from a list of dates."""
    if not (isinstance(time, list) and time and all(isinstance(name, str) for name in time)):
        return False
    return time[0] in getattr(X, "columns", ()) or not time[0][:1].isdigit()


def _series(values: Any) -> pd.Series:
    return pd.Series(values.to_numpy() if type(values).__module__.startswith("polars") else values)


def _are_dates(groups: Any) -> bool:
    """An id such as "2001" would parse as a year, so text must show its month."""
    first = _series(groups).dropna().iloc[:20]
    return all(
        isinstance(value, date | timedelta | pd.Period)
        or re.match(r"[12]\d{3}-(0\d|1[012])($|-\d\d)", str(value))
        for value in first
    )


def ordered_times(times: Any) -> Array:
    series = _series(times)
    if series.hasnans:
        raise InputError(f"{series.isna().sum()} rows have no time. Leave them out.")
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if series.dtype.kind in "iufm":
        return np.asarray(series)
    try:
        return np.asarray(
            pd.to_datetime(
                series.astype(object) if series.dtype == "category" else series, format="ISO8601", utc=True
            ).dt.tz_localize(None)
        )
    except (ValueError, TypeError):
        raise InputError(
            "Times must be numbers, dates or text such as 2024-01-31. Parse other text with"
            " pd.to_datetime first, so that day and month are not guessed."
        ) from None


def step_back(distinct: Array, position: int, span: pd.Timedelta | int) -> int:
    """Return the position of the first distinct time that is within `span` before this one."""
    if isinstance(span, int):
        return position - span
    if distinct.dtype.kind not in "Mm":
        raise InputError(f"A duration ({span}) needs dates. For numbers, give a count of distinct times.")
    return int(np.searchsorted(distinct, distinct[position] - span.to_timedelta64()))
