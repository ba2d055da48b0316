"""Operations that go through an object in between: groups, windows, and the str, dt and cat accessors."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import Name, leaves, mapped
from cvaudit.replay.cells import spread
from cvaudit.replay.frame import EXACT, UNKNOWN, Frame
from cvaudit.replay.operation import LISTED, METHODS, Operation

_OF_ACCESSORS = METHODS["of_texts"] | METHODS["of_dates"]
_BY_ROW = METHODS["cells"] | {"transform"}
_PICK_ROWS = ("head", "tail", "nth", "sample", "get_group")


@dataclass(frozen=True, eq=False)
class Grouped:
    kind: str  # the method or the accessor that gave it
    of: Any  # pandas' own object; None where the values are in doubt
    rows: Frame | None  # None for the str of a list of columns, say

    def pick(self, key: Any) -> Any:
        if self.kind == "str":
            if self.rows is None:
                return self.of[key]
            return self.rows.holding(*((self.rows.values, UNKNOWN) if self.of is None else (self.of[key],)))
        assert self.rows is not None
        picked = self.rows.column(self.rows.values.columns.get_loc(key)) if np.ndim(key) == 0 else None
        rows = self.rows.holding(self.rows.values[key]) if picked is None else picked
        return replace(self, of=self.of[key], rows=rows)


def accessor(work: Operation) -> Grouped:
    owner = work.args[0]
    if not isinstance(owner, Frame):
        return Grouped(work.name, getattr(work.plain(owner), work.name), None)
    return Grouped(work.name, None if owner.doubt else getattr(owner.values, work.name, None), owner)


def group(work: Operation) -> Grouped:
    owner = work.args[0]
    if isinstance(owner, Grouped):
        return replace(owner, kind=work.name, of=work.call(getattr(owner.of, work.name)))
    keys = work.arg(1, "by") if work.name == "groupby" else None
    named = [key for key in leaves(work.exact(keys)) if isinstance(key, str | int)]
    # A column in doubt was computed from the others, so with them it parts no rows that they do not.
    if len(named) < owner.table.shape[1] and UNKNOWN in map(owner.column_doubts.get, named):
        raise work.fail("computed groups")
    if work.name == "resample":
        work.args[1:2] = [_frequency(work, owner, work.options.pop("rule", None) or work.args[1])]
    changes = {"observed": True} if work.name == "groupby" else {}
    return Grouped(work.name, work.call(getattr(owner.values, work.name), **changes), owner)


def _frequency(work: Operation, rows: Frame, given: Any) -> str:
    """Spell a frequency as today's pandas does, and refuse one that is far finer than the rows."""
    rule = str(work.plain(given))
    unit = rule.lstrip("0123456789")
    today = {"H": "h", "T": "min", "S": "s", "M": "ME", "Q": "QE", "Y": "YE", "A": "YE", "d": "D"}.get(
        unit, unit
    )
    times = rows.values[work.options["on"]] if "on" in work.options else rows.values.index
    rule = rule.removesuffix(unit) + today
    with suppress(ValueError):  # months and weeks have no fixed length
        if (times.max() - times.min()) / pd.Timedelta(pd.tseries.frequencies.to_offset(rule)) > 100 * len(
            rows
        ):
            raise work.fail()
    return rule


def at_frequency(work: Operation) -> Frame:
    rows: Frame = work.args[0]
    rule = _frequency(work, rows, work.options.pop("freq", None) or work.args[1])
    return new_table(rows, work.call(lambda **options: rows.values.asfreq(rule, **options), 2))


def new_table(rows: Frame, values: Any) -> Frame:
    if values.index.equals(rows.values.index):
        return rows.holding(values)
    return replace(Frame.of(values), doubts=rows.holding(values).doubts)


def attribute(work: Operation) -> Any:
    grouped: Grouped = work.args[0]
    if grouped.kind == "groupby":
        return grouped.pick(work.name)
    if work.name not in LISTED["attributes"]["of_dates"] or grouped.rows is None:
        raise work.fail()
    if grouped.of is None or not hasattr(grouped.of, work.name):
        return grouped.rows.holding(grouped.rows.values, UNKNOWN)
    return spread(work, grouped.rows, getattr(grouped.of, work.name))


def keys(work: Operation) -> list[Any]:
    return list(work.args[0].of.indices)


def method(work: Operation) -> Any:
    grouped: Grouped = work.args[0]
    rows, name = grouped.rows, work.name
    if rows is None:
        if name not in _OF_ACCESSORS:
            raise work.fail()
        return work.call(getattr(grouped.of, name))
    if grouped.kind in ("str", "dt", "cat"):
        with suppress(Exception):
            if name in _OF_ACCESSORS:
                return spread(work, rows, work.call(getattr(grouped.of, name)))
        return rows.holding(rows.values, UNKNOWN)
    if name in METHODS["groupings"]:
        return group(work)
    if grouped.kind == "groupby" and name in _PICK_ROWS:
        return _some_rows(work, grouped, rows)
    if name in ("ngroup", "cumcount"):  # they depend on the keys alone
        return replace(rows, values=work.call(getattr(grouped.of, name)), doubts={}, is_array=False)
    keeps_rows = grouped.kind != "resample" and (name in _BY_ROW or grouped.kind != "groupby")
    try:
        return new_table(rows, _summed_up(work, grouped))
    except Exception:
        if not keeps_rows:
            raise
    # Its input may be the target, which must not stand in for a feature.
    return rows.holding(
        rows.values * np.nan if rows.is_column and rows.values.dtype.kind in "iuf" else rows.values, UNKNOWN
    )


def _some_rows(work: Operation, grouped: Grouped, rows: Frame) -> Frame:
    if work.name == "get_group":
        return rows.take(grouped.of.indices[work.args[1]])
    if work.name == "sample":
        work.options["random_state"] = work.seed(work.options.get("random_state"))
        if work.options.get("replace") and max(work.arg(1, "n") or 0, work.arg(2, "frac") or 0) > len(rows):
            raise work.fail()
    numbers = pd.Series(np.arange(len(rows))).groupby(grouped.of.ngroup().to_numpy())
    return rows.take(work.call(getattr(numbers, work.name)).to_numpy())


def _summed_up(work: Operation, grouped: Grouped) -> Any:
    name = work.name
    if name in ("agg", "aggregate", "transform"):
        work.args[1:] = [_summary_names(work, each) for each in work.args[1:2]]
        named = {
            key: (pair[0], _summary_names(work, pair[1]))
            for key, pair in work.options.items()
            if isinstance(pair, tuple)
        }
        work.options = {
            key: named.get(key) or _summary_names(work, value) for key, value in work.options.items()
        }
    elif name not in METHODS["summaries"] | METHODS["cells"] | {"asfreq"}:
        raise work.fail()
    try:
        return work.call(getattr(grouped.of, name))
    except TypeError:  # before pandas 2, text columns were passed over
        return work.call(getattr(grouped.of, name), numeric_only=True)


def _summary_names(work: Operation, functions: Any) -> Any:
    """pandas calls the method that a text names, so only those that sum up may be named."""

    def name_of(function: Any) -> str:
        name = function.dotted.rpartition(".")[2] if isinstance(function, Name) else function
        if not isinstance(name, str) or name not in METHODS["summaries"]:
            raise work.fail("a function of the script")
        return name

    return mapped(name_of, functions)


def summary(work: Operation) -> Any:
    """Sum up each column of a table, or with axis=1 each row."""
    rows: Frame = work.args[0]
    if rows.per_turn:
        raise work.fail()
    by_row = not rows.is_column and work.arg(1 if work.name != "quantile" else None, "axis") in (1, "columns")
    values = rows.values if by_row else work.exact(rows) if rows.is_column or rows.is_array else rows.exact
    if work.name in ("any", "all") and len(work.args) > 1:
        work.options["axis"] = work.args.pop()
    if (
        work.name == "corr"
        and not rows.is_column
        and (values.shape[1] > 500 or "kendall" in str(work.options))
    ):
        raise work.fail()
    try:
        result = work.call(getattr(values, work.name))
    except (TypeError, ValueError, NotImplementedError):  # before pandas 2, text columns were passed over
        result = work.call(getattr(values, work.name), numeric_only=True)
    return rows.holding(result, UNKNOWN if rows.doubt else EXACT) if by_row else result
