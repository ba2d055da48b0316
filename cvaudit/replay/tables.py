"""Operations on a table as a whole: its columns, its index and its shape, and joins with other tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import Name, leaves, mapped
from cvaudit.replay import grouping
from cvaudit.replay.frame import EXACT, MOST_CELLS, UNKNOWN, Frame
from cvaudit.replay.indexing import pick_columns, renamed, set_attribute
from cvaudit.replay.operation import LISTED, Failure, Operation
from cvaudit.replay.rows import is_about_columns

_POSITION = "\0"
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
        keeps_rows = shape[0] == len(rows) or (
            shape[0] == -1 and (width == 1 or (shape[1:] != [1] and shape[1:] != []))
        )
        is_flat = len(shape) == 1
    else:
        keeps_rows, is_flat = (
            width == 1 or work.name not in ("ravel", "flatten"),
            work.name not in ("expand_dims", "unsqueeze"),
        )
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


def side_by_side(work: Operation, parts: list[Any]) -> Frame:
    """A part that is not known adds columns that are not seen."""
    frames = [each for each in parts if isinstance(each, Frame)]
    if not frames:
        raise next((each for each in parts if isinstance(each, Failure)), work.fail())
    first = frames[0]
    tables = [each.table.set_axis(first.values.index) if each.is_array else each.table for each in frames]
    table = pd.concat(tables, axis=1)
    table = table.loc[:, ~table.columns.duplicated()]
    doubts = {name: n for each in reversed(frames) for name, n in each.column_doubts.items() if n}
    if table.index.equals(first.values.index):
        return replace(first, values=table, doubts=doubts, is_vague=any(each.is_vague for each in frames))
    return replace(Frame.of(table), doubts=doubts)


def zipped(work: Operation) -> Frame:
    if len(work.frames) < len(work.args) or len(set(map(len, work.frames))) > 1:
        raise work.fail()
    return side_by_side(work, [each.as_array() for each in work.frames]).as_array()


def stacked(work: Operation, parts: list[Any]) -> Frame:
    for each in parts:
        if not isinstance(each, Frame):
            raise each if isinstance(each, Failure) else work.fail()
    first: Frame = parts[0]
    if sum(map(len, parts)) * first.table.shape[1] > MOST_CELLS:
        raise work.fail()
    by_position = [
        each.table.set_axis(first.table.columns, axis=1) if each.is_array else each.table for each in parts
    ]
    values = pd.concat([each.values for each in parts] if first.is_column else by_position)
    doubts = {name: n for each in parts for name, n in each.doubts.items() if n}
    if all(each.origin is first.origin for each in parts):
        return replace(
            first, values=values, rows=np.concatenate([each.rows for each in parts]), doubts=doubts
        )
    context = pd.concat([each.context for each in parts], ignore_index=True)
    return replace(first, values=values, origin=context, rows=np.arange(len(values)), doubts=doubts)


def concat(work: Operation) -> Any:
    parts = work.arg(0, "objs")
    if work.name == "append":
        more = work.arg(1, "other", work.options.get("values"))
        parts = [parts, *(more if isinstance(more, list) else [more])]
    if not isinstance(parts, list | tuple) or not work.frames:
        raise next((each for each in leaves(parts) if isinstance(each, Failure)), work.fail())
    parts = [each for each in parts if not (isinstance(each, pd.DataFrame) and each.empty)]
    is_wide = work.name in ("hstack", "column_stack") or is_about_columns(work, 1 + (work.name == "append"))
    if work.name == "hstack" and work.frames[0].is_column:
        is_wide = False
    rows = side_by_side(work, parts) if is_wide else stacked(work, parts)
    if not work.step.op.startswith(("pandas", ".")):
        return rows.as_array()
    renumbers = work.options.get("ignore_index") and not is_wide
    return replace(
        rows, values=rows.values.reset_index(drop=True) if renumbers else rows.values, is_array=False
    )


def merge(work: Operation) -> Frame:
    left, right = work.arg(0, "left"), work.arg(1, "right", work.options.get("other"))
    if work.name == "join" and isinstance(right, Failure) and len(work.args) == 2 and not work.options:
        return side_by_side(work, [left])  # a left join on the index
    work.options = {k: v for k, v in work.options.items() if k not in ("left", "right", "other")}
    other = right.table if isinstance(right, Frame) else pd.DataFrame(work.plain(right))
    doubts = {**(right.column_doubts if isinstance(right, Frame) else {}), **left.column_doubts}
    _check_keys(work, left.table, other, doubts)
    numbered = left.table.assign(**{_POSITION: np.arange(len(left))})
    merged = work.call(lambda *args, **options: getattr(numbered, work.name)(other, *args, **options), 2)
    positions = merged.pop(_POSITION)
    doubts = {name: n for name, n in doubts.items() if n and name in merged}
    context = left.context.reindex(positions).reset_index(drop=True)
    return replace(Frame.of(merged, context), doubts=doubts, is_vague=left.is_vague)


def _check_keys(work: Operation, left: pd.DataFrame, right: pd.DataFrame, doubts: dict[Any, int]) -> None:
    """Refuse keys that are in doubt, and a join that would multiply the rows past the limit."""
    options = work.plain(work.options)
    on = options.get(
        "on", work.args[3 - (work.name == "join")] if len(work.args) > 3 - (work.name == "join") else None
    )
    if on is None and work.name == "merge" and not options.keys() & {"left_on", "left_index"}:
        on = list(left.columns.intersection(right.columns))
    keys = options.get("left_on", on), options.get("right_on", None if work.name == "join" else on)
    names = [name for key in keys if key is not None for name in np.atleast_1d(key)]
    if "cross" in (options.get("how"), *work.args[2:3]) or any(doubts.get(name, EXACT) for name in names):
        raise work.fail()
    first, second = (
        (
            table.index.to_frame(index=False)
            if key is None
            else table.reset_index(allow_duplicates=True)[np.atleast_1d(key)]
        ).value_counts(dropna=False)
        for table, key in zip((left, right), keys, strict=True)
    )
    most = min(
        int(first.to_numpy().max(initial=0)) * len(right), int(second.to_numpy().max(initial=0)) * len(left)
    )
    if most * (left.shape[1] + right.shape[1]) > MOST_CELLS:
        raise work.fail(f"a join of more than {MOST_CELLS:,} cells")


def either(work: Operation) -> Any:
    """Return what holds for both arms of a condition that the code does not decide."""
    first, second = work.args
    for one, other in ((first, second), (second, first)):
        if isinstance(one, Failure) and one.is_missing_table:
            return other
    if not (isinstance(first, Frame) and isinstance(second, Frame) and first.has_rows_of(second)):
        failure = next((each for each in work.args if isinstance(each, Failure)), None)
        raise failure or work.fail("a condition that the code does not decide")
    if first.is_column or second.is_column:
        return first if first.values.equals(second.values) else first.holding(first.values, UNKNOWN)
    table = pd.concat(
        [
            first.values,
            second.values.drop(columns=first.values.columns, errors="ignore").set_axis(first.values.index),
        ],
        axis=1,
    )
    shared = first.values.columns.intersection(second.values.columns)
    same = {name for name in shared if first.values[name].equals(second.values[name])}
    doubts = {
        n: max(first.doubts.get(n, 0), second.doubts.get(n, 0)) if n in same else UNKNOWN for n in table
    }
    return replace(first, values=table, doubts={name: n for name, n in doubts.items() if n})
