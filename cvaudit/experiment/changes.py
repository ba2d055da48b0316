"""Changes cells of a table so that any statistic of them moves, while the code that reads it still runs."""

from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd

from cvaudit.data import Array

# "up" and "down" go beyond a column's extremes. "within" suits code that filters, bins or counts by value.
Style = Literal["up", "down", "within"]

_MOST_CLASSES = 20


def measurements(table: pd.DataFrame, fixed: Collection[str], flags: bool) -> list[str]:
    """Return the columns whose change leaves each row what it is. `flags` adds those of a few numbers."""

    def is_changeable(column: pd.Series) -> bool:
        if column.dtype.kind not in "iufb" or (distinct := column.nunique()) < 2:
            return False
        if not _is_whole(column):
            return flags or distinct > _MOST_CLASSES
        is_id = distinct == len(column) and (column.is_monotonic_increasing or np.ptp(column) < 2 * distinct)
        return not is_id and (flags or distinct > _MOST_CLASSES)

    return [name for name, column in table.items() if name not in fixed and is_changeable(column)]


def changed(
    table: pd.DataFrame, labels: dict[str, Array], others: dict[str, Array], style: Style
) -> pd.DataFrame:
    """Return a copy in which each column differs in the rows of its mask. What is missing stays so."""
    generator, columns = np.random.default_rng(0), {}
    for name, mask in (others | labels).items():
        column = table[name].copy()
        rows = np.flatnonzero(mask & column.notna().to_numpy())
        if len(rows):
            change = _labels if name in labels else _values
            column.iloc[rows] = pd.array(change(column, rows, style, generator), dtype=column.dtype)
            columns[name] = column
    return pd.DataFrame({name: columns.get(name, column) for name, column in table.items()})


def _is_whole(column: pd.Series) -> bool:
    return column.dtype.kind in "iub" or bool((((known := column.dropna()) - known.round()) == 0).all())


def _labels(column: pd.Series, rows: Array, style: Style, generator: np.random.Generator) -> Array:
    codes, levels = pd.factorize(column, sort=column.dtype.kind in "iufb")
    if style == "within":
        # Swapped among themselves, they keep every count, and so the size of whatever is drawn by class.
        order = np.lexsort((generator.random(len(rows)), codes[rows]))
        swapped = np.empty(len(rows), dtype=int)
        swapped[order] = np.roll(codes[rows][order], len(rows) // 2)
        if (swapped != codes[rows]).any():
            return np.asarray(levels.take(swapped))
    elif column.dtype.kind in "iuf" and len(levels) > _MOST_CLASSES:
        return _beyond(column, rows, style, generator)
    following: Array = np.asarray(levels)[(codes[rows] + (-1 if style == "down" else 1)) % len(levels)]
    return following


def _values(column: pd.Series, rows: Array, style: Style, generator: np.random.Generator) -> Array:
    known = column.dropna()
    if (distinct := known.nunique()) <= _MOST_CLASSES or (_is_whole(column) and distinct < len(known) / 5):
        # These may be codes. Each gets one that has occurred already, so that no encoder numbers them anew.
        filled = column.ffill().bfill()
        values, high, low = (each.to_numpy()[rows] for each in (filled, filled.cummax(), filled.cummin()))
        first, second = (low, high) if style == "down" else (high, low)
        is_new = ~column.duplicated().to_numpy()[rows]
        return np.asarray(np.where(is_new, values, np.where(values == first, second, first)))
    if style != "within":
        return _beyond(column, rows, style, generator)
    ordered = np.sort(known.to_numpy())
    drawn: Array = ordered[(generator.uniform(0.55, 0.9, len(rows)) * len(ordered)).astype(int)]
    return drawn


def _beyond(column: pd.Series, rows: Array, style: Style, generator: np.random.Generator) -> Array:
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    finite, shares = numbers[np.isfinite(numbers)], generator.uniform(0.1, 0.9, len(rows))
    low, high = finite.min(), finite.max()
    if style == "up":
        values = high + (high - low) * shares
    else:  # a logarithm or a root must still work
        values = low * shares if low >= 0 else low - (high - low) * shares
    if _is_whole(column):
        values = np.ceil(values)
    if column.dtype.kind in "iu":
        limits = np.iinfo(getattr(column.dtype, "numpy_dtype", column.dtype))
        values = values.clip(limits.min, min(limits.max, 2**62))
    return np.asarray(values).astype(getattr(column.dtype, "numpy_dtype", column.dtype))
