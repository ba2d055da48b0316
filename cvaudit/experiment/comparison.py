"""Says which features of which rows differ between two runs."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.experiment.values import Evaluation, Inconclusive, Inputs

SPARSE = "the sparse matrix"
OTHER_ROWS = "The model got other rows once the table was changed, so its features could not be compared."
_TOLERANCE = 1e-6  # of a column's size; a convolution by FFT is no more exact


class Difference(NamedTuple):
    moved: dict[str, Array]  # for each feature that differs, in which rows, with the parts end to end
    replaced: list[str]  # the columns that only one of the runs has, or has in another place
    labels_moved: bool | None  # None when the labels of the changed rows are not known


def compare(before: Evaluation, after: Evaluation, relabelled: Array, touched: Array) -> Difference:
    """`touched` marks the table's rows that were changed, and `relabelled` those whose labels were."""
    if len(before.parts) != len(after.parts):
        raise Inconclusive(OTHER_ROWS)
    moved: dict[str, Array] = {}
    labels_moved, start = None, 0
    total = sum(part.X.shape[0] for part in before.parts)
    for whole, other in zip(before.parts, after.parts, strict=True):
        is_training = not start and len(before.parts) > 1
        kept, order = _common_rows(whole, other, touched & (not is_training))
        old, new = _take(whole, kept), _take(other, order)
        assert old.rows is not None
        is_placed = old.rows >= 0
        if old.y is not None and new.y is not None:
            is_changed, differs = relabelled[old.rows] & is_placed, _labels_differ(old.y, new.y)
            if new.rows is None and before.labels_are_own and differs[is_placed & ~is_changed].any():
                raise Inconclusive(OTHER_ROWS)
            labels_moved = labels_moved or (bool(differs.any()) if is_changed.any() else labels_moved)
        for name, mask in _moved(old, new).items():
            moved.setdefault(name, np.zeros(total, dtype=bool))[start + kept] = mask
        start += whole.X.shape[0]
    renamed = [column for column, name in before.names.items() if after.names.get(column, name) != name]
    return Difference(moved, _replaced(before.parts[0].X, after.parts[0].X) or renamed, labels_moved)


def _common_rows(old: Inputs, new: Inputs, may_differ: Array) -> tuple[Array, Array]:
    """Pair the rows of two runs. A script may sort by a value that was changed, or drop changed rows."""
    everything = np.arange(old.X.shape[0])
    is_as_long = old.X.shape[0] == new.X.shape[0]
    if old.rows is None or new.rows is None:
        if is_as_long:
            return everything, everything
    elif is_as_long and (old.rows == new.rows)[(old.rows >= 0) & (new.rows >= 0)].all():
        return everything, everything
    elif pd.Index(new.rows).is_unique and may_differ[np.setxor1d(old.rows, new.rows)].all():
        order = pd.Index(new.rows).get_indexer(old.rows)
        if (order >= 0).any():
            return everything[order >= 0], order[order >= 0]
    raise Inconclusive(OTHER_ROWS)


def _take(inputs: Inputs, rows: Array) -> Inputs:
    y, placed = (None if each is None else each[rows] for each in (inputs.y, inputs.rows))
    return Inputs(getattr(inputs.X, "iloc", inputs.X)[rows], y, placed)


def _labels_differ(old: Array, new: Array) -> Array:
    if old.shape != new.shape:
        return np.ones(len(old), dtype=bool)
    differs: Array = ((old != new) & ~(pd.isna(old) & pd.isna(new))).reshape(len(old), -1).any(axis=1)
    return differs


def _replaced(old: Any, new: Any) -> list[str]:
    if not (isinstance(old, pd.DataFrame) and isinstance(new, pd.DataFrame)):
        return [] if old.shape == new.shape else [SPARSE]
    if only := old.columns.symmetric_difference(new.columns, sort=False).tolist():
        return list(only)
    return [a for a, b in zip(old.columns, new.columns, strict=True) if a != b]


def _moved(old: Inputs, new: Inputs) -> dict[str, Array]:
    if not (isinstance(old.X, pd.DataFrame) and isinstance(new.X, pd.DataFrame)):
        if old.X.shape != new.X.shape:
            return {}
        change = abs(old.X.astype(float) - new.X.astype(float)).max(axis=1).toarray().ravel()
        masks = {SPARSE: change > _TOLERANCE * abs(old.X).max()}
    else:
        masks = {name: _differs(old.X[name], new.X[name]) for name in old.X.columns if name in new.X.columns}
    return {name: mask for name, mask in masks.items() if mask.any()}


def _differs(old: pd.Series, new: pd.Series) -> Array:
    if old.dtype == new.dtype and (old.dtype.kind in "mM" or isinstance(old.dtype, pd.StringDtype)):
        before, after = np.split(pd.factorize(pd.concat([old, new], ignore_index=True))[0], 2)
        return np.asarray(before != after)
    if old.dtype.kind not in "iufb" or new.dtype.kind not in "iufb":
        return np.asarray(old.map(repr).to_numpy(dtype=object) != new.map(repr).to_numpy(dtype=object))
    a, b = (each.to_numpy(dtype=float, na_value=np.nan) for each in (old, new))
    finite = a[np.isfinite(a)]
    share = _TOLERANCE * (100 if old.dtype == np.float32 else 1)
    near = share * float(finite.std() + 1e-3 * np.abs(finite).max()) if len(finite) else 0
    return np.asarray(~np.isclose(a, b, rtol=0, atol=near, equal_nan=True))
