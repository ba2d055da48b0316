"""A long loop, all its turns at once: its counter is an array, and what it appends is a table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import leaves
from cvaudit.replay import indexing
from cvaudit.replay.frame import MOST_CELLS, UNKNOWN, Frame
from cvaudit.replay.operation import Failure, Operation

_MOST_LAGS = 8  # of a window, whose other rows add nothing that the rules would use


def count(work: Operation) -> Any:
    counted: range = work.args[0]
    if counted[MOST_CELLS // 10 :]:
        raise work.fail("a loop")
    return np.arange(counted.start, counted.stop, counted.step)


def items(work: Operation) -> Frame:
    """What the body does to one cell is not worked out."""
    if not isinstance(rows := work.args[0], Frame):
        raise work.fail("a loop")
    return rows.holding(rows.values, UNKNOWN, per_turn="row")


def each(work: Operation) -> Any:
    rows, key = work.args
    if isinstance(rows, Frame) and rows.per_turn:
        if rows.per_turn == "window" or rows.is_column:
            return rows.holding(rows.values, UNKNOWN)
        return indexing.pick_columns(work, rows, key, by_position=isinstance(key, int | slice))
    if not isinstance(rows, Frame) or not any(isinstance(part, np.ndarray) for part in leaves(key)):
        return indexing.pick(work)
    wanted, columns, by_position = indexing.rows_and_columns(rows, key, work.options["by"])
    rows = rows if indexing.is_all(columns) else indexing.pick_columns(work, rows, columns, by_position)
    if isinstance(wanted, slice):
        return replace(_windows(work, rows, *work.plain([wanted.start, wanted.stop])), per_turn="window")
    labels = rows.values.index  # before pandas 3, a number was a position where the labels were no numbers
    if not by_position and labels.dtype.kind in "iuf" and not labels.equals(pd.RangeIndex(len(rows))):
        raise work.fail("a loop over the rows")
    # A turn that reads past the end is one that the loop skips.
    taken = replace(rows.take(np.clip(wanted, 0, len(rows) - 1)).as_array(), per_turn="row")
    is_text = any(dtype.kind in "OT" for dtype in taken.table.dtypes)
    return taken.holding(taken.values, UNKNOWN) if is_text else taken


def _windows(work: Operation, rows: Frame, starts: Any, stops: Any) -> Frame:
    """Each window counts as the row that it ends on."""
    if starts is None or stops is None or len(lengths := np.unique(stops - starts)) != 1 or lengths[0] < 1:
        raise work.fail("windows of changing length")
    lags = np.unique(np.linspace(1, lengths[0], _MOST_LAGS).astype(int))
    taken = [rows.take(np.clip(stops - lag, 0, len(rows) - 1)).as_array() for lag in lags]
    if lengths[0] == 1:
        return taken[0]
    table = pd.concat(
        [part.table.add_suffix(f" (lag {lag})") for lag, part in zip(lags, taken, strict=True)], axis=1
    )
    return replace(taken[0], values=table, doubts=dict.fromkeys(table.columns, UNKNOWN))


def turns(work: Operation) -> Frame:
    every, value, skipped = work.args
    if isinstance(every, Failure):
        raise every
    if isinstance(value, Failure) and value.nearest is not None:
        value = value.nearest.holding(value.nearest.values, UNKNOWN)
    if not isinstance(value, Frame) or len(value) != len(every):
        raise work.fail("a list that a loop fills")
    kept = ~np.any(
        [np.asarray(mask, dtype=bool) for mask in work.exact(skipped)] or [np.zeros(len(every))], axis=0
    )
    return replace(value.take(np.flatnonzero(kept)).as_array(), per_turn="")
