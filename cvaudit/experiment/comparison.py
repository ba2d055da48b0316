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


def compare(before: Evaluation, after: Evaluation, relabelled: Array) -> Difference:
    """`relabelled` marks the table's rows whose labels were changed."""
    if len(before.parts) != len(after.parts):
        raise Inconclusive(OTHER_ROWS)
    pairs = [(old, _in_order_of(old, new)) for old, new in zip(before.parts, after.parts, strict=True)]
    labels_moved = None
    for old, new in pairs:
        assert old.rows is not None
        if old.X.shape[0] != new.X.shape[0]:
            raise Inconclusive(OTHER_ROWS)
        is_changed = relabelled[old.rows] & (old.rows >= 0)
        differs = None if old.y is None or new.y is None else _labels_differ(old.y, new.y)
        if new.rows is not None:
            both = (old.rows >= 0) & (new.rows >= 0)
            if (old.rows != new.rows)[both].any():
                raise Inconclusive(OTHER_ROWS)
        elif differs is not None and before.labels_are_own and differs[~is_changed & (old.rows >= 0)].any():
            raise Inconclusive(OTHER_ROWS)
        if differs is not None and is_changed.any():
            labels_moved = labels_moved or bool(differs.any())
    masks = [_moved(old, new) for old, new in pairs]
    moved = {
        name: np.concatenate(
            [
                each.get(name, np.zeros(old.X.shape[0], bool))
                for each, (old, _) in zip(masks, pairs, strict=True)
            ]
        )
        for name in dict.fromkeys(name for each in masks for name in each)
    }
    renamed = [column for column, name in before.names.items() if after.names.get(column, name) != name]
    return Difference(moved, _replaced(pairs[0][0].X, pairs[0][1].X) or renamed, labels_moved)


def _in_order_of(old: Inputs, new: Inputs) -> Inputs:
    """Undo a sort by some value that was changed."""
    if (
        old.rows is None
        or new.rows is None
        or not pd.Index(new.rows).is_unique
        or len(old.rows) != len(new.rows)
    ):
        return new
    if (order := pd.Index(new.rows).get_indexer(old.rows)).min() < 0:
        return new
    return Inputs(getattr(new.X, "iloc", new.X)[order], None if new.y is None else new.y[order], old.rows)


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
    if old.dtype.kind not in "iufb" or new.dtype.kind not in "iufb":
        return np.asarray(old.map(repr).to_numpy(dtype=object) != new.map(repr).to_numpy(dtype=object))
    a, b = (each.to_numpy(dtype=float, na_value=np.nan) for each in (old, new))
    finite = a[np.isfinite(a)]
    share = _TOLERANCE * (100 if old.dtype == np.float32 else 1)
    near = share * float(finite.std() + 1e-3 * np.abs(finite).max()) if len(finite) else 0
    return np.asarray(~np.isclose(a, b, rtol=0, atol=near, equal_nan=True))
