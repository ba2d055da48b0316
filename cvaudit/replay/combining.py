"""Makes one table out of several: side by side, stacked, joined, or from the two arms of a condition."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import leaves
from cvaudit.replay.frame import EXACT, MOST_CELLS, UNKNOWN, Frame, is_blank
from cvaudit.replay.operation import Failure, Operation
from cvaudit.replay.rows import is_about_columns

_POSITION = "\0"


def side_by_side(work: Operation, parts: list[Any]) -> Frame:
    """A part that is not known adds columns that are not seen."""
    frames = [each for each in parts if isinstance(each, Frame)]
    if not frames:
        raise next((each for each in parts if isinstance(each, Failure)), work.fail())
    first = frames[0]
    tables = [each.table.set_axis(first.values.index) if each.is_array else each.table for each in frames]
    table = pd.concat(tables, axis=1, join=work.plain(work.options.get("join", "outer")))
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
    options, is_join = work.plain(work.options), work.name == "join"
    on = work.plain(work.arg(2 if is_join else 3, "on"))
    if on is None and not is_join and not options.keys() & {"left_on", "left_index"}:
        on = list(left.columns.intersection(right.columns))
    keys = options.get("left_on", on), options.get("right_on", None if is_join else on)
    names = [name for key in keys if key is not None for name in np.atleast_1d(key)]
    if "cross" in (options.get("how"), *work.args[2:3]) or any(doubts.get(name, EXACT) for name in names):
        raise work.fail()
    most = min(_most_repeats(left, keys[0]) * len(right), _most_repeats(right, keys[1]) * len(left))
    if most * (left.shape[1] + right.shape[1]) > MOST_CELLS:
        raise work.fail(f"a join of more than {MOST_CELLS:,} cells")


def _most_repeats(table: pd.DataFrame, key: Any) -> int:
    if key is None:
        keys = table.index.to_frame(index=False)
    else:
        keys = table.reset_index(allow_duplicates=True)[np.atleast_1d(key)]
    return int(keys.value_counts(dropna=False).to_numpy().max(initial=0))


def either(work: Operation) -> Any:
    """Return what holds for both arms of a condition that the code does not decide."""
    first, second = work.args
    for one, other in ((first, second), (second, first)):
        if is_blank(one) or (isinstance(one, Failure) and one.lacks == "table"):
            return other
    if not (isinstance(first, Frame) and isinstance(second, Frame) and first.has_rows_of(second)):
        failure = next((each for each in work.args if isinstance(each, Failure)), None)
        raise failure or work.fail("a condition that the code does not decide")
    if first.is_column or second.is_column:
        return first if first.values.equals(second.values) else first.holding(first.values, UNKNOWN)
    more = second.values.drop(columns=first.values.columns, errors="ignore")
    table = pd.concat([first.values, more.set_axis(first.values.index)], axis=1)
    shared = first.values.columns.intersection(second.values.columns)
    same = {name for name in shared if first.values[name].equals(second.values[name])}
    doubts = {
        n: max(first.doubts.get(n, 0), second.doubts.get(n, 0)) if n in same else UNKNOWN for n in table
    }
    return replace(first, values=table, doubts={name: n for name, n in doubts.items() if n})
