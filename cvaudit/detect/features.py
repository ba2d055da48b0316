"""The feature values in which leaks and traces of preprocessing are looked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.data import Array, Column, Dataset, Table
from cvaudit.data.table import spread_rows

_MOST_ROWS = 2_000
_FEWEST_ROWS = 200
_MOST_CELLS = 2_000_000
_MOST_SPARSE_COLUMNS = 500
_MOST_CODED_APART = 100
_ROWS_OF_A_RARE_CLASS = 50
_MOST_DECIMALS = 15
FLOAT32_ERROR = 2e-7  # relative; tables often pass through single precision


@dataclass(eq=False)
class Features:
    """Some features on the sampled rows, as one matrix, which wide tables need to be fast."""

    names: list[str]
    numbers: Array  # one row a feature; NaN where a value is missing or infinite

    @cached_property
    def order(self) -> Array:
        """For each feature, the sampled rows from its lowest value up; missing values come last."""
        return np.argsort(self.numbers, axis=1)

    @cached_property
    def ascending(self) -> Array:
        return np.sort(self.numbers, axis=1)

    @cached_property
    def known(self) -> Array:
        known: Array = np.count_nonzero(~np.isnan(self.numbers), axis=1)
        return known

    @cached_property
    def distinct(self) -> Array:
        distinct: Array = np.count_nonzero(self.ascending[:, 1:] > self.ascending[:, :-1], axis=1) + 1
        return distinct


@dataclass(eq=False)
class FeatureSample(Features):
    """The numeric features, with the others beside them as sorted codes."""

    others: Features
    data: Dataset
    rows: Array  # in random order, so that ties never follow the file
    sparse_columns: Any = None  # the named columns of a sparse X, on all rows

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == self.data.rows

    @cached_property
    def complete(self) -> Array:
        """The features that vary and miss no value."""
        return np.flatnonzero((self.known == len(self.rows)) & (self.distinct > 1))

    @cached_property
    def means(self) -> Array:
        sums = self.numbers.sum(axis=1, where=~np.isnan(self.numbers))
        return np.asarray(sums / np.maximum(self.known, 1))

    @cached_property
    def centred(self) -> Array:
        """Distances from the mean; 0 where a value is missing."""
        centred: Array = self.numbers - self.means[:, None]
        centred[np.isnan(centred)] = 0
        return centred

    @cached_property
    def deviations(self) -> Array:
        squares = np.einsum("ij,ij->i", self.centred, self.centred)
        return np.asarray(np.sqrt(squares / np.maximum(self.known, 1)))

    def whole(self, feature: int, rows: Array | slice = slice(None)) -> Array:
        """Return one numeric feature on all rows, in file order, or on these of all rows."""
        if self.is_whole:
            values = np.empty(len(self.rows))
            values[self.rows] = self.numbers[feature]
        elif self.sparse_columns is not None:
            values = self.sparse_columns[:, [feature]].toarray().ravel().astype(float)
        else:
            column = self.data.table[self.names[feature]].values.iloc[rows]
            is_plain = isinstance(column.dtype, np.dtype)
            return np.asarray(column if is_plain else column.astype("float64"), dtype=float)
        return values[rows]

    def points(self, features: Array, rows: Array) -> Array:
        """Return some of all rows, with one column a feature."""
        return np.column_stack([self.whole(feature, rows) for feature in features])


def sample_features(data: Dataset) -> FeatureSample:
    if sparse.issparse(data.X):
        return _sparse_sample(data)
    rows = _rows(data, len(data.features))
    numeric = data.table.number_names
    features = [name for name in data.features if name not in data.stand_ins]
    names = [name for name in features if name in numeric]
    # A wide frame is slow to take rows from, so a small table is reordered as a matrix.
    table, order = (data.table, rows) if len(rows) == data.rows else (data.table.take(rows), slice(None))
    others = [name for name in features if name not in numeric]
    coded = Features(others, _codes(table, others)[:, order])
    return FeatureSample(names, _by_feature(table.numbers(names)[order]), coded, data, rows)


def _codes(table: Table, names: list[str]) -> Array:
    if len(names) <= _MOST_CODED_APART:
        codes = np.array([table[name].codes for name in names])
    else:
        cells = table.frame[names].to_numpy(dtype=object).ravel(order="F")
        codes = Column("", pd.Series(cells, dtype=object), "").codes
    return np.where(codes < 0, np.nan, codes).reshape(len(names), len(table))


def _sparse_sample(data: Dataset) -> FeatureSample:
    matrix, rows = sparse.csr_array(data.X), _rows(data, _MOST_SPARSE_COLUMNS)
    part = matrix[rows]
    filled = np.bincount(part.indices, minlength=part.shape[1])
    kept = np.sort(np.argsort(-filled, kind="stable")[:_MOST_SPARSE_COLUMNS])
    numbers = _by_feature(part[:, kept].toarray())
    names = [f"x{position}" for position in kept]
    return FeatureSample(names, numbers, Features([], numbers[:0]), data, rows, matrix[:, kept].tocsc())


def _by_feature(matrix: Array) -> Array:
    numbers = np.array(matrix.T, dtype=float, order="C")
    numbers[~(np.abs(numbers) < 1e100)] = np.nan  # squares of what is left cannot overflow
    return numbers


def _rows(data: Dataset, columns: int) -> Array:
    most = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // max(columns, 1)))
    rows, target = spread_rows(data.rows, most), data.target
    if len(rows) < data.rows and target is not None and target.kind in ("binary", "multiclass"):
        rare = target.totals * (most / data.rows) < _ROWS_OF_A_RARE_CLASS / 2
        if rare.any():
            pool = np.flatnonzero(rare[target.values])
            wanted = min(most, _ROWS_OF_A_RARE_CLASS * int(rare.sum()))
            rows = np.union1d(rows, pool[spread_rows(len(pool), wanted)])
    return np.random.default_rng(0).permutation(rows)


def rounding_unit(values: Array) -> float:
    """Return the step to which these values were rounded: 0.01 for two decimals, 1 for integers."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)][:200])
    if not len(sizes):
        return 1.0
    decimals, largest = _decimals(sizes), float(sizes.max())
    unit = max(10.0**-decimals, largest * FLOAT32_ERROR)
    if decimals < 4:
        return unit
    # Formats such as %g keep significant digits, so the largest values are the coarsest.
    digits = max(_decimals(sizes / 10.0 ** np.floor(np.log10(sizes).clip(-300))), 2)
    return max(unit, float(10.0 ** (np.floor(np.log10(largest)) - digits)))


def _decimals(sizes: Array) -> int:
    shifted = sizes * 10.0 ** np.arange(_MOST_DECIMALS + 1)[:, None]
    fits = (np.abs(shifted - np.round(shifted)) <= shifted * FLOAT32_ERROR / 2).all(axis=1)
    return int(fits.argmax()) if fits.any() else _MOST_DECIMALS
