"""Writes into a table's cells, columns and index. What cannot be worked out leaves its column in doubt."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import leaves
from cvaudit.replay.frame import EXACT, UNKNOWN, Frame, is_blank
from cvaudit.replay.indexing import ALL, is_all, pick_columns, positions_of, rows_and_columns
from cvaudit.replay.operation import Failure, Operation


def put(work: Operation) -> Any:
    rows, key, value = work.args
    if is_blank(rows) and isinstance(value, Frame) and len(rows) in (0, len(value)):
        if isinstance(rows, pd.Series) and np.array_equal(key, np.arange(len(value))):  # a loop fills it
            return replace(value, per_turn="")
        table = rows if len(rows) else rows.reindex(value.values.index)
        rows = replace(value, values=table, doubts={}, is_array=False)
    if not isinstance(rows, Frame):
        raise work.fail("an assignment")
    by = "columns" if work.options["by"] == "getitem" and isinstance(key, Failure) else work.options["by"]
    wanted, columns, by_position = rows_and_columns(rows, key, by)
    if rows.is_column:
        table = replace(
            rows, values=rows.values.to_frame("value"), doubts=rows.column_doubts and {"value": rows.doubt}
        )
        new = _put(work, table, wanted, ["value"], by_position, value).column(0)
        return replace(new, values=new.values.rename(rows.values.name))
    if any(isinstance(each, Failure) for each in leaves(columns)):
        return _into_unknown_columns(work, rows, value)
    columns = work.plain(columns)
    is_by_place = by_position or isinstance(columns, slice) or np.asarray(columns).dtype.kind == "b"
    names = pick_columns(work, rows, columns, by_position).table.columns if is_by_place else columns
    return _put(
        work, rows, wanted, list(names) if pd.api.types.is_list_like(names) else [names], by_position, value
    )


def _into_unknown_columns(work: Operation, rows: Frame, value: Any) -> Frame:
    """A new column is simply not seen. What was made from the table's own columns goes back into them."""
    return rows.holding(rows.values, value.doubt) if isinstance(value, Frame) and value.is_vague else rows


def _put(
    work: Operation, rows: Frame, wanted: Any, names: list[Hashable], by_position: bool, value: Any
) -> Frame:
    table, doubts = rows.values.copy(deep=False), dict(rows.doubts)
    given = [value.doubt] * len(names) if isinstance(value, Frame) else [EXACT] * len(names)
    if isinstance(value, Frame) and not value.is_column and value.values.shape[1] == len(names):
        given = [value.doubts.get(name, EXACT) for name in value.values.columns]
    with suppress(Exception):
        if is_all(wanted):
            new = _cells(work, value)
            is_wide = len(names) > 1 or (getattr(new, "ndim", 0) == 2 and new.shape[1] > 1)
            table[names if is_wide else names[0]] = new
        else:
            given = [
                max(doubt, UNKNOWN * bool(doubts.get(name))) for name, doubt in zip(names, given, strict=True)
            ]
            _put_rows(work, rows, table, wanted, names, by_position, value)
        doubts |= dict(zip(names, given, strict=True))
        return replace(rows, values=table, doubts={name: n for name, n in doubts.items() if n})
    table, source = rows.values.copy(deep=False), getattr(value, "nearest", None)
    is_of_these_rows = isinstance(source, Frame) and source.is_column and source.has_rows_of(rows)
    stand_in = source.values.array if source and is_of_these_rows else np.nan
    for name in (name for name in names if name not in table):
        table[name] = stand_in
    return replace(rows, values=table, doubts=doubts | dict.fromkeys(names, UNKNOWN))


def _cells(work: Operation, value: Any) -> Any:
    """Keep an array's types, which numpy would merge."""
    if isinstance(value, Frame) and value.is_array and value.table.shape[1] == 1:
        return value.table.iloc[:, 0].array
    return work.plain(value)


def _put_rows(
    work: Operation,
    rows: Frame,
    table: pd.DataFrame,
    wanted: Any,
    names: list[Hashable],
    by_position: bool,
    value: Any,
) -> None:
    new, part = _cells(work, value), table.reindex(columns=names).astype(object)
    if isinstance(wanted, Frame) and not wanted.is_column:
        part = part.mask(work.exact(wanted), new)
    else:
        positions = np.atleast_1d(positions_of(work, rows, wanted, by_position))
        if isinstance(new, pd.Series | pd.DataFrame):
            new = new.reindex(table.index[positions]).to_numpy()
        part.iloc[positions, 0 if len(names) == 1 and np.ndim(new) < 2 else ALL] = new
    table[names] = part.infer_objects()


def set_attribute(work: Operation) -> Frame:
    rows, name, value = work.args
    if not isinstance(rows, Frame):
        raise work.fail("an assignment")
    if name == "columns":
        if isinstance(value, Failure) or (rows.doubt and len(value) != rows.values.shape[1]):
            return rows
        return renamed(rows, rows.values.set_axis(work.plain(value), axis=1))
    if name == "index":
        if isinstance(value, Failure):  # what goes by the labels will fail, and not go wrong
            return replace(rows, values=rows.values.set_axis(np.full(len(rows), np.nan)))
        index = value.table.iloc[:, 0] if isinstance(value, Frame) else work.plain(value)
        return replace(rows, values=rows.values.set_axis(pd.Index(index)))
    if rows.is_column or name not in rows.values.columns:
        return rows
    return _put(work, rows, ALL, [name], False, value)


def assign(work: Operation) -> Frame:
    rows: Frame = work.args[0]
    for name, value in work.options.items():
        rows = _put(work, rows, ALL, [name], False, value)
    return rows


def insert(work: Operation) -> Frame:
    position, name = work.plain([work.arg(1, "loc"), work.arg(2, "column")])
    rows = _put(work, work.args[0], ALL, [name], False, work.arg(3, "value"))
    order = list(range(rows.values.shape[1] - 1))
    order.insert(position, len(order))
    return rows.holding(rows.values.iloc[:, order])


def renamed(rows: Frame, values: pd.DataFrame) -> Frame:
    pairs = zip(rows.table.columns, values.columns, strict=True)
    doubts = rows.column_doubts
    return replace(rows, values=values, doubts={new: doubts[old] for old, new in pairs if doubts.get(old)})
