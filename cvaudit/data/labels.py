"""Finds the labels among the columns of a table."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.data.table import spread_rows

_COMPARED_ROWS = 2000
_LABEL_WORDS = {"target", "label", "class", "outcome"}


def restates(column: pd.Series, y: Any) -> bool:
    """Whether a column holds these labels: the same numbers, or the same classes under other names."""
    y = np.asarray(y)
    if y.shape not in ((len(column),), (len(column), 1)):
        return False
    probes = spread_rows(len(column), _COMPARED_ROWS)
    values, labels = column.iloc[probes].reset_index(drop=True), pd.Series(y.ravel()[probes])
    try:
        codes, other = pd.factorize(values)[0], pd.factorize(labels)[0]
    except TypeError:  # lists
        return False
    if not np.array_equal(codes, other) or not codes.max():
        return False
    if codes.max() < len(codes) / 4:
        return True
    # Any two columns of distinct values pair off, so these must rise together, as with a logarithm.
    numbers = values.dtype.kind in "iuf" and labels.dtype.kind in "iuf"
    return bool(numbers and values.rank().equals(labels.rank()))


def label_columns(table: pd.DataFrame, y: Any) -> list[int]:
    if y is None or sparse.issparse(y):
        return []
    outputs = np.asarray(y).reshape(len(y), -1).T[:20]
    return [n for n in range(table.shape[1]) if any(restates(table.iloc[:, n], labels) for labels in outputs)]


def names_same_outcome(feature: str, target: str) -> bool:
    """Whether a feature is called a label, or shares a word with the target."""
    own, theirs = (set(re.findall(r"[a-z]{4,}", name.lower())) for name in (feature, target))
    return bool(own and own <= _LABEL_WORDS) or bool(own & theirs - _LABEL_WORDS - {"type", "name", "code"})
