"""Copies what a script may go on to change, without running any of its code."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.data.table import spread_rows
from cvaudit.estimators.learning import parts
from cvaudit.runtime.callers import ESTIMATOR_LIBRARIES
from cvaudit.runtime.sketch import tabular

PROBES = 400  # rows that stand for all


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
    return take(values, spread_rows(shape_of(values)[0], PROBES))


def take(values: Any, rows: Array) -> Any:
    if values is None:
        return None
    if isinstance(values, list | tuple | range):
        return [values[row] for row in rows]
    return getattr(values, "iloc", values.tocsr() if hasattr(values, "tocsr") else values)[rows]


def stacked(first: Any, second: Any) -> Any:
    """Return the rows of two tables, in the columns that both have; None if they do not fit together."""
    if isinstance(first, pd.DataFrame) and isinstance(second, pd.DataFrame):
        if not (first.columns.is_unique and second.columns.is_unique):
            return None
        both = pd.concat([first, second], join="inner", ignore_index=first.index.dtype.kind == "i")
        return both if both.shape[1] else None
    if first.shape[1:] != second.shape[1:] or hasattr(first, "tocsr") != hasattr(second, "tocsr"):
        return None
    if hasattr(first, "tocsr"):
        return sys.modules["scipy.sparse"].vstack([first, second], format="csr")
    return np.concatenate([first, second])


def blank(estimator: Any) -> Any:
    """Return an unfitted copy, unless making one would run the script's own code."""
    packages = {type(part).__module__.partition(".")[0] for part in parts(estimator)}
    if not packages <= {*ESTIMATOR_LIBRARIES, "xgboost", "lightgbm", "catboost"}:
        return estimator
    if packages == {"catboost"}:  # `clone` refuses one that was given a list of columns
        return type(estimator)(**estimator.get_params())
    from sklearn.base import clone

    return clone(estimator) if "catboost" not in packages else estimator
