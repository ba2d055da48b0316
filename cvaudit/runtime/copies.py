"""Copies what a script may go on to change, without running any of its code."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data.table import spread_rows
from cvaudit.estimators.learning import parts
from cvaudit.runtime.callers import ESTIMATOR_LIBRARIES
from cvaudit.runtime.sketch import tabular

_MOST_EXAMPLES = 400


def size_of(X: Any) -> int:
    """Return roughly how many bytes a copy takes. Text is shared between copies."""
    if hasattr(X, "tocsr"):
        return int(12 * X.nnz)
    if isinstance(X, np.ndarray):
        return X.nbytes
    return 8 * int(np.prod(X.shape)) if hasattr(X, "shape") else sys.getsizeof(X)


def shape_of(values: Any) -> tuple[int, ...]:
    return getattr(values, "shape", None) or (len(values) if isinstance(values, list | tuple | range) else 0,)


def snapshot(values: Any) -> Any:
    """Copy what the script may yet change."""
    if isinstance(values, np.ndarray | pd.DataFrame | pd.Series) or hasattr(values, "tocsr"):
        return values.copy()
    if (table := tabular(values)) is None:
        return None
    if table.shape[1] == 1 and not (hasattr(values, "columns") or np.ndim(values[0])):
        return getattr(table, "iloc", table)[:, 0].copy()
    return table.copy()


def some_rows(values: Any) -> Any:
    """Copy the same few rows of any features or labels of one length, for an experiment."""
    if values is None or not hasattr(values, "__getitem__"):
        return None
    rows = spread_rows(shape_of(values)[0], _MOST_EXAMPLES)
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    return (
        values.iloc[rows]
        if hasattr(values, "iloc")
        else (values.tocsr() if hasattr(values, "tocsr") else values)[rows]
    )


def blank(estimator: Any) -> Any:
    """Return an unfitted copy, unless making one would run the script's own code."""
    from sklearn.base import clone

    packages = {type(part).__module__.partition(".")[0] for part in parts(estimator)}
    return clone(estimator) if packages <= {*ESTIMATOR_LIBRARIES, "xgboost", "lightgbm"} else estimator
