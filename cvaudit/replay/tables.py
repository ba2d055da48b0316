"""Operations on a table as a whole: its columns, its index and its shape."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import Name, mapped
from cvaudit.replay import grouping
from cvaudit.replay.combining import side_by_side
from cvaudit.replay.frame import MOST_CELLS, UNKNOWN, Frame
from cvaudit.replay.indexing import pick_columns
from cvaudit.replay.operation import LISTED, Failure, Operation
from cvaudit.replay.rows import is_about_columns
from cvaudit.replay.writing import renamed, set_attribute

_CASES = {"builtins.str.lower": str.lower, "builtins.str.upper": str.upper, "builtins.str.strip": str.strip}


def _as_written(dtype: Any) -> Any:
    """Scripts know text columns as "object", which pandas 3 no longer calls them."""
    return np.dtype(object) if isinstance(dtype, pd.StringDtype) else dtype


def attribute(work: Operation) -> Any:
    rows: Frame = work.args[0]
    name, values = work.name, rows.values
    if not rows.is_column and name in values.columns and not hasattr(pd.DataFrame, name):
        return pick_columns(work, rows, name)
    if name in ("str", "dt", "cat"):
        return grouping.accessor(work)
    if name in ("values", "A"):
        return rows.as_array()
    if name == "dtype" or (name == "dtypes" and rows.is_column):
        return _as_written(work.exact(rows).dtype) if rows.is_array else _as_written(values.dtype)
    if name == "dtypes":
        return values.dtypes.map(_as_written)
    if name in LISTED["attributes"]["of_dates"] and rows.is_array:  # of a DatetimeIndex
        return rows.holding(getattr(values.dt, name))
    if name == "T" and rows.is_array:
        return work.exact(rows).T
    if name in LISTED["attributes"]["of_summaries"] and name != "T":
        return getattr(values, name)
    raise work.fail()


def select_dtypes(work: Operation) -> Frame:
    rows: Frame = work.args[0]
    kinds = {"include": work.arg(1, "include"), "exclude": work.arg(2, "exclude")}
    kinds = mapped(lambda kind: "object" if kind in ("str", "string", str) else kind, work.plain(kinds))
    # A recoded column is a number to the script.
    head = rows.values.iloc[:0].astype({name: _as_written(kind) for name, kind in rows.values.dtypes.items()})
    head = head.astype({name: float for name, doubt in rows.doubts.items() if doubt < UNKNOWN})
    return rows.holding(rows.values[head.select_dtypes(**kinds).columns])


def rename(work: Operation) -> Frame:
    rows: Frame = work.args[0]
    if rows.is_column:
        return replace(rows, values=work.call(rows.values.rename)) if work.name == "rename" else rows
    work.options = mapped(lambda f: _CASES.get(f.dotted, f) if isinstance(f, Name) else f, work.options)
    try:
        return renamed(rows, work.call(getattr(rows.values, work.name)))
    except Failure:  # under their old names, the columns are still the same
        return rows


def set_axis(work: Operation) -> Frame:
    labels = [work.args[0], "columns" if is_about_columns(work, 2) else "index", work.arg(1, "labels")]
    return set_attribute(Operation(work.step, labels, {}))


def relabel(work: Operation) -> Frame:
    """Handle the methods that move columns into and out of the index, or choose them by name."""
    rows: Frame = work.args[0]
    key = work.arg(1, "keys")
    if (
        work.name == "set_index"
        and isinstance(key, str)
        and key == rows.values.index.name
        and key not in rows.values
    ):
        return rows  # a notebook's cell that was run twice
    return rows.holding(work.call(getattr(rows.values, work.name)))


def reshape(work: Operation) -> Frame:
    """An array that keeps its first dimension keeps its rows."""
    rows: Frame = work.args[0]
    if rows.per_turn:
        return rows
    shape = work.args[1:] if len(work.args) != 2 else work.args[1]
    shape = list(shape) if isinstance(shape, list | tuple) else [shape]
    width = rows.table.shape[1]
    if work.name in ("reshape", "view"):
        keeps_width = width == 1 or shape[1:] not in ([1], [])
        keeps_rows, is_flat = shape[0] == len(rows) or (shape[0] == -1 and keeps_width), len(shape) == 1
    else:
        keeps_rows = width == 1 or work.name not in ("ravel", "flatten")
        is_flat = work.name not in ("expand_dims", "unsqueeze")
    if not keeps_rows:
        raise work.fail()
    if is_flat and width == 1:
        return (rows if rows.is_column else rows.column(0)).as_array()
    return rows.holding(rows.table).as_array()


def reshaped(work: Operation) -> Frame:
    rows: Frame = work.args[0]
    if work.name == "reindex" and ("columns" in work.options or is_about_columns(work)):
        return relabel(work)
    if (
        work.options.get("aggfunc", "mean") not in ("mean", "sum", "max", "min", "first", "count")
        or len(work.args) > 3
    ):
        raise work.fail()
    if work.name in ("pivot", "pivot_table", "unstack") and len(rows) ** 2 > 100 * MOST_CELLS:
        raise work.fail()
    return grouping.new_table(rows, work.call(getattr(work.exact(rows), work.name)))


def construct(work: Operation) -> Any:
    """Handle pd.DataFrame and pd.Series."""
    given = work.arg(0, "data")
    if isinstance(given, dict) and given and all(isinstance(each, Frame) for each in given.values()):
        columns = [replace(each, values=each.table.iloc[:, 0].rename(name)) for name, each in given.items()]
        return replace(side_by_side(work, columns), is_array=False)
    if not isinstance(given, Frame):
        return work.call(getattr(pd, work.name), 0)
    index, columns = work.arg(1, "index"), work.arg(2, "columns")
    if work.name == "Series":
        column = given if given.is_column else given.column(0)
        rows = replace(column, values=column.values.rename(work.options.get("name", column.values.name)))
    elif columns is None or isinstance(columns, Failure):
        rows = given.holding(given.table)
    elif not given.is_array and not given.is_column:
        rows = given.holding(given.values.reindex(columns=work.plain(columns)))
    elif len(columns) == given.table.shape[1]:
        rows = renamed(given, given.table.set_axis(work.plain(columns), axis=1))
    else:  # an encoder or a selector made them
        rows = given.holding(given.table)
    if index is not None:
        values = (
            rows.values.set_axis(work.plain(index))
            if given.is_array
            else rows.values.reindex(work.plain(index))
        )
        rows = replace(rows, values=values)
    return replace(rows, is_array=False)
