"""Operations that give a value for each row. One that cannot be worked out leaves its input, in doubt."""

import importlib
import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan import plain
from cvaudit.replay.frame import EXACT, RECODED, UNKNOWN, Frame
from cvaudit.replay.operation import Operation

# A recoded column has its gaps where the real one has them, and its copies.
_BLIND_TO_CODING = ("isna", "isnull", "notna", "notnull", "duplicated")
_KEEP_MEANING = ("astype", "fillna", "ffill", "bfill", "interpolate", "round")


def spread(work: Operation, rows: Frame, result: Any) -> Frame:
    """Return what a library gave for these rows."""
    others = [frame for frame in work.frames if frame is not rows]
    doubt = UNKNOWN if any(frame.doubt for frame in others) else EXACT
    if isinstance(result, pd.DataFrame | pd.Series) and not rows.is_array:
        if not result.index.equals(rows.values.index):
            return replace(Frame.of(result), doubts=rows.holding(result, doubt).doubts)
        new = rows.holding(result.infer_objects(), doubt)
    else:
        values, index = (
            result.array if isinstance(result, pd.Index | pd.Series) else result,
            rows.values.index,
        )
        if np.ndim(values) == 1:
            values = pd.Series(
                values, index, name=rows.table.columns[0] if rows.table.shape[1] == 1 else None
            )
        else:
            values = pd.DataFrame(np.asarray(values), index, rows.table.columns)
        new = rows.holding(values.infer_objects(), doubt).as_array()
    if work.name in _BLIND_TO_CODING or work.name in _KEEP_MEANING:
        lowest = EXACT if work.name in _BLIND_TO_CODING else RECODED
        return replace(
            new, doubts={name: n if n == UNKNOWN else lowest for name, n in new.doubts.items() if n}
        )
    return replace(new, doubts=dict.fromkeys((name for name, n in new.doubts.items() if n), UNKNOWN))


def stand_in(work: Operation, rows: Frame) -> Frame:
    """Return the input in the place of the output."""
    if work.name == "astype":
        return rows
    by_column = work.arg(1, "value")
    if not rows.is_column and isinstance(by_column, dict) and by_column.keys() <= set(rows.values.columns):
        return replace(rows, doubts={**rows.doubts, **dict.fromkeys(by_column, UNKNOWN)})
    if work.name == "fillna":  # only the gaps are in doubt
        names = [None] if rows.is_column else rows.values.columns[rows.values.isna().any()]
        gaps: dict[Any, int] = dict.fromkeys(names, RECODED)
        return replace(rows, values=filled(rows.values), doubts={**gaps, **rows.doubts})
    if (
        not rows.is_column
        and work.name in ("apply", "eval")
        and work.arg(None, "axis", 1 * (work.name == "eval"))
    ):
        return rows.holding(pd.Series(np.nan, rows.values.index), UNKNOWN)
    return rows.holding(rows.values, UNKNOWN)


def filled(values: Any) -> Any:
    """Fill the gaps with each column's commonest value."""
    if isinstance(values, pd.DataFrame):
        return values.fillna({name: c.mode()[0] for name, c in values.items() if c.hasnans and c.count()})
    return values.fillna(values.mode()[0]) if values.hasnans and values.count() else values


def _or_stand_in(work: Operation, compute: Callable[[], Any]) -> Any:
    if not work.frames:
        return compute()
    rows = work.frames[0]
    with suppress(Exception):
        return spread(work, rows, compute())
    return stand_in(work, rows)


def method(work: Operation) -> Any:
    rows, name = work.args[0], work.name
    if name == "fillna" and (way := work.options.pop("method", None)):  # as before pandas 3
        name = "bfill" if way in ("bfill", "backfill") else "ffill"
    values = rows.values

    def compute() -> Any:
        try:
            return work.call(getattr(values, name))
        except TypeError:  # before pandas 3, a column took values of any type, and text was passed over
            if name == "interpolate":
                return values.fillna(work.call(values.select_dtypes("number").interpolate))
            return work.call(getattr(values.astype(object), name))

    return _or_stand_in(work, compute)


def function(work: Operation) -> Any:
    package = work.step.op.partition(".")[0]
    call = getattr(importlib.import_module(package), work.name)
    if work.name == "where" and len(work.args) == 1:
        return np.where(work.exact(work.args[0]))
    if work.name in ("cut", "qcut") and isinstance(bins := work.arg(1, "bins", work.arg(1, "q")), int):
        plain.operate("mul", [0], bins)
    work.options.pop("infer_datetime_format", None)
    plain.refuse_growth(work.name, (*work.args, *work.options.values()))

    def compute() -> Any:
        try:
            return work.call(call, 0)
        except ValueError:  # before pandas 2, each date could have a format of its own
            if work.name != "to_datetime":
                raise
            return work.call(call, 0, format="mixed")

    return _or_stand_in(work, compute)


def operate(work: Operation) -> Any:
    def compute() -> Any:
        operands = work.plain(work.args)
        plain.refuse_growth(work.name, tuple(operands))
        if all(isinstance(each, list | tuple | str | int) for each in operands):  # no table bounds the result
            if work.name == "mul" and not all(map(np.isscalar, operands)):
                raise work.fail()
            return plain.operate(work.name, *operands)
        if work.name in ("mul", "mod") and any(_holds_text(each) for each in operands):
            raise work.fail()
        if [type(each) for each in operands] == [
            pd.DataFrame,
            pd.Series,
        ]:  # before pandas 2, these were aligned
            operands[0] = operands[0].loc[:, operands[0].columns.isin(operands[1].index)]
            operands[1] = operands[1].reindex(operands[0].columns)
        return getattr(operator, work.name)(*operands)

    return _or_stand_in(work, compute)


def _holds_text(operand: Any) -> bool:
    kinds = (
        operand.dtypes if isinstance(operand, pd.DataFrame) else [getattr(operand, "dtype", np.dtype(int))]
    )
    return any(dtype.kind in "OUST" for dtype in kinds) and isinstance(np.ravel(operand)[0], str)


def zscore(work: Operation) -> Any:
    values = work.plain(work.args[0])
    return _or_stand_in(work, lambda: (values - values.mean(axis=0)) / values.std(axis=0, ddof=0))
