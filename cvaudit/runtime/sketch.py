"""A small fingerprint of a table, by row and by column, that survives a change of container.

Every cell becomes a 32-bit code: a number is its single-precision bits, so `astype("float32")`,
`toarray()` and `.values` change nothing, and anything else is a hash.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Array

_CHUNK_CELLS, _FEWEST_CHUNK_ROWS = 250_000, 50
_KEPT_CELLS, _FEWEST_KEPT_COLUMNS, _MOST_KEPT_COLUMNS = 2_000_000, 3, 256


@dataclass(eq=False)
class Sketch:
    names: list[Any] | None  # of a frame's columns
    is_sparse: bool
    row_keys: Array
    column_keys: Array  # these depend on the order of the rows
    plain: Array  # columns that are constant or only count up, and so are alike in unrelated tables
    fractional: Array  # columns that hold numbers other than whole ones
    kept: Array  # the positions of the columns whose codes are in `cells`
    cells: Array

    @property
    def rows(self) -> int:
        return len(self.row_keys)

    @property
    def width(self) -> int:
        return len(self.column_keys)

    @property
    def nbytes(self) -> int:
        return int(self.row_keys.nbytes + 2 * self.column_keys.nbytes + self.cells.nbytes)

    def shares_columns(self, other: "Sketch") -> Array:
        """Return which of these columns the other table has too, row for row."""
        shared: Array = pd.Index(self.column_keys).isin(other.column_keys)
        return shared

    @cached_property
    def digest(self) -> bytes:
        return blake2b(self.column_keys.tobytes() + repr((self.rows, self.names)).encode()).digest()[:16]


def tabular(X: Any) -> Any:
    """Return rows as a frame, a 2-D array or a sparse matrix; None for what reading could disturb."""
    package = type(X).__module__.partition(".")[0]
    if package == "polars" and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    elif package == "scipy" and hasattr(X, "tocsr"):
        return X.tocsr()
    elif package == "torch" and X.device.type == "cpu":
        X = X.detach().numpy()
    elif isinstance(X, list | tuple | range):
        try:
            X = pd.Series(X) if len(X) and isinstance(X[0], str | dict) else np.asarray(X)
        except ValueError:  # rows of different lengths
            X = pd.Series(X)
    elif isinstance(X, pd.Index | pd.api.extensions.ExtensionArray):
        X = pd.Series(X)
    if isinstance(X, pd.Series):
        return X.to_frame()
    if isinstance(X, np.ndarray) and X.ndim and X.size and not X.dtype.names:
        return np.asarray(X).reshape(len(X), -1)
    return X if isinstance(X, pd.DataFrame) else None


@lru_cache(maxsize=3)
def weights(count: int) -> Array:
    """Return fixed, well-mixed odd numbers (SplitMix64), without touching any random state."""
    mixed = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    odd: Array = (mixed ^ (mixed >> np.uint64(31))) | np.uint64(1)
    return odd


def key_rows(cells: Array) -> Array:
    keys: Array = np.einsum("ij,j->i", cells, weights(cells.shape[1]), dtype=np.uint64)
    return keys


def sketch(X: Any) -> Sketch | None:
    table = tabular(X)
    if table is None or not all(table.shape):
        return None
    if hasattr(table, "tocsr"):
        return _sparse_sketch(table)
    rows, width = table.shape
    is_frame = isinstance(table, pd.DataFrame)
    step, by_row = max(_CHUNK_CELLS // width, _FEWEST_CHUNK_ROWS), weights(rows)
    row_keys, column_keys = np.empty(rows, np.uint64), np.zeros(width, np.uint64)
    for start in range(0, rows, step):
        part = slice(start, start + step)
        codes, is_number = _codes(table.iloc[part] if is_frame else table[part])
        if not start:
            plain = (codes[1:] >= codes[:-1]).all(axis=0) & (
                (codes[1:] > codes[:-1]).all(axis=0) | (codes[0] == codes[-1])
            )
            numbers = codes.view(np.float32)
            fractional = is_number & (np.abs(numbers - np.rint(numbers)) > 0).any(axis=0)
            # Fractions tell rows apart best. Otherwise the choice depends on the width alone.
            most = min(max(_KEPT_CELLS // rows, _FEWEST_KEPT_COLUMNS), _MOST_KEPT_COLUMNS)
            kept = np.sort(np.lexsort((weights(width), ~fractional))[:most])
            cells = np.empty((rows, len(kept)), np.uint32)
        row_keys[part], cells[part] = key_rows(codes), codes[:, kept]
        column_keys += np.einsum("ij,i->j", codes, by_row[part], dtype=np.uint64)
    names = list(table.columns) if is_frame else None
    return Sketch(names, False, row_keys, column_keys, plain & ~fractional, fractional, kept, cells)


def _sparse_sketch(matrix: Any) -> Sketch:
    rows, width = matrix.shape
    codes = _number_codes(matrix.data).astype(np.uint64)
    coded = type(matrix)((codes, matrix.indices, matrix.indptr), shape=matrix.shape)
    column_keys = coded.T @ weights(rows)
    fractional = np.zeros(width, dtype=bool)
    fractional[matrix.indices[matrix.data % 1 > 0]] = True
    nothing = np.empty(0, int), np.empty((rows, 0), np.uint32)
    return Sketch(None, True, coded @ weights(width), column_keys, column_keys == 0, fractional, *nothing)


def _number_codes(numbers: Array) -> Array:
    # Adding zero makes a copy, and turns -0.0 into 0.0.
    codes: Array = np.add(numbers, 0, dtype=np.float32, casting="unsafe").view(np.uint32)
    return codes


def _codes(part: Any) -> tuple[Array, Array]:
    """Return the code of each cell, and which columns hold numbers."""
    if isinstance(part, np.ndarray) and part.dtype.kind in "iufb":
        return _number_codes(part), np.ones(part.shape[1], dtype=bool)
    frame = pd.DataFrame(part)
    kinds = [dtype.kind for dtype in frame.dtypes]
    is_number = np.array([kind in "iufb" for kind in kinds])
    codes = np.empty(frame.shape, np.uint32, order="F")
    numbers = frame if is_number.all() else frame.iloc[:, is_number]
    codes[:, is_number] = _number_codes(numbers.to_numpy(dtype=np.float32, na_value=np.nan))
    for position in np.flatnonzero(~is_number):
        codes[:, position], is_number[position] = _other_codes(frame.iloc[:, position])
    return codes, is_number


def _other_codes(values: pd.Series) -> tuple[Array, bool]:
    try:
        positions, distinct = pd.factorize(values)
    except TypeError:  # lists or dicts
        positions, distinct = pd.factorize(values.map(repr))
    objects = pd.Series(np.asarray(distinct)).infer_objects()
    if is_number := objects.dtype.kind in "iufb":
        codes = _number_codes(objects.to_numpy())
    elif objects.dtype.kind in "mM":
        codes = pd.util.hash_pandas_object(objects.dt.as_unit("us"), index=False).to_numpy()
    else:
        codes = np.fromiter(map(hash, objects.to_numpy(dtype=object)), np.int64, len(objects))
    missing = _number_codes(np.array([np.nan]))
    return np.append(codes.astype(np.uint32), missing)[positions], is_number
