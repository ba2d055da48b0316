"""Picks rows and columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data.table import folded
from cvaudit.plan.steps import leaves
from cvaudit.replay.frame import Frame
from cvaudit.replay.grouping import Grouped
from cvaudit.replay.operation import Failure, Operation

ALL = slice(None)


def is_all(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key.start is key.stop is key.step is None)


def rows_and_columns(rows: Frame, key: Any, by: str) -> tuple[Any, Any, bool]:
    """Return the key's two parts, and whether they are positions."""
    by_position = by == "iloc" or rows.is_array
    if by_position or by == "loc":
        if not isinstance(key, tuple):
            return key, ALL, by_position
        return key[0], ALL if rows.is_column or key[1] is None or len(key) > 2 else key[1], by_position
    if isinstance(key, slice):
        return key, ALL, not any(isinstance(bound, str | pd.Timestamp) for bound in leaves(key))
    is_mask = isinstance(key, Frame) or (isinstance(key, np.ndarray | pd.Series) and key.dtype.kind == "b")
    # Before pandas 2, df["2019"] gave that year's rows.
    is_period = isinstance(key, str) and rows.values.index.dtype.kind == "M" and key[:4].isdigit()
    if (
        rows.is_column
        or is_mask
        or (is_period and key not in rows.values)
        or (isinstance(key, Failure) and by != "columns")
    ):
        return (key[0] if isinstance(key, tuple) else key), ALL, False
    return ALL, key, False


def positions_of(work: Operation, rows: Frame, key: Any, by_position: bool) -> Any:
    key = work.exact(key)
    if by_position:
        is_listed = isinstance(key, pd.Series | list)
        return np.arange(len(rows))[np.asarray(key) if is_listed and len(key) else key]
    found = rows.numbered().loc[key]
    return found.to_numpy() if isinstance(found, pd.Series) else found


def pick(work: Operation) -> Any:
    rows, key, by = *work.args, work.options["by"]
    if isinstance(rows, Grouped):
        return rows.pick(work.exact(key))
    if isinstance(rows, list | tuple) and isinstance(key, int | slice):
        return rows[work.plain(key)]
    if not isinstance(rows, Frame):
        owner = work.plain(rows)
        if by == "iloc" and not hasattr(owner, by):  # a part of a list of ids
            owner, by = np.asarray(owner), "getitem"
        return (getattr(owner, by) if by.endswith("loc") else owner)[work.exact(key)]
    if isinstance(key, Frame) and not key.is_column and key.values.shape == rows.values.shape:
        return rows.holding(rows.values.where(work.exact(key)))
    wanted, columns, by_position = rows_and_columns(rows, key, by)
    rows = rows if is_all(columns) else pick_columns(work, rows, columns, by_position)
    if is_all(wanted):
        return rows
    positions = positions_of(work, rows, wanted, by_position)
    if np.ndim(positions):
        return rows.take(positions)
    return work.exact(rows)[positions] if rows.is_array else work.exact(rows).iloc[positions]


def pick_columns(work: Operation, rows: Frame, key: Any, by_position: bool = False) -> Frame:
    if any(isinstance(each, Failure) for each in leaves(key)):
        return replace(rows, is_vague=True)
    key, names = work.plain(key), rows.values.columns
    numbers = pd.Series(np.arange(len(names)), names)
    listed = key if isinstance(key, list | pd.Index | np.ndarray | pd.Series) else [key]
    absent = [n for n in listed if not isinstance(n, slice | bool | np.bool_) and n not in names]
    if by_position or (absent and all(isinstance(each, int | np.integer) for each in listed)):
        found = np.arange(len(names))[np.asarray(key) if isinstance(key, pd.Series) else key]
        is_vague = rows.is_vague
    elif absent and rows.doubt and listed is key:  # an encoder made them, out of the columns in doubt
        found, is_vague = np.flatnonzero([n in list(key) or n in rows.doubts for n in names]), True
    elif absent:
        raise work.fail(why=_why_absent(str(absent[0])[:60], rows), lacks="column")
    else:
        found, is_vague = numbers.loc[key], False
    if np.ndim(found) == 0:
        return rows.column(int(found))
    return rows.holding(rows.values.iloc[:, np.asarray(found)], is_vague=is_vague)


def _why_absent(name: str, rows: Frame) -> str:
    missing = f"The table has no column {name!r}, which the script uses"
    if alike := [other for other in rows.values.columns if folded(str(other)) == folded(name)]:
        return f"{missing}. It has {alike[0]!r}."
    if sum(not other.startswith("Unnamed") for other in rows.origin.columns) == 1:
        return f"{missing}. It is read as one column, so check its separator and the lines above its header."
    return f"{missing}."
