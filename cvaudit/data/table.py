"""Columns as integer codes, each encoded at most once."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cvaudit.data.store import release, take_rows
from cvaudit.errors import unknown

Array = NDArray[Any]


def literal(value: object) -> str:
    """Spell a name as Python source, so that users' text stays text in a snippet."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    if isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    return ascii(value) if isinstance(value, int | range | None) else ascii(str(value))


def distinct_names(names: Iterable[object]) -> list[str]:
    """Number the repeats of a name as pandas' readers do: x, x.1, x.2."""
    texts, seen = [str(name) for name in names], Counter[str]()
    taken = set(texts)
    for position, name in enumerate(texts):
        while seen[name] and texts[position] in taken:
            texts[position] = f"{name}.{seen[name]}"
            seen[name] += 1
        seen[name] = seen[name] or 1
        taken.add(texts[position])
    return texts


def column_names(X: Any) -> list[Any]:
    """Return the names in a frame, an Arrow table or a record array."""
    fields = getattr(getattr(X, "dtype", None), "names", None) if isinstance(X, np.ndarray) else None
    return list(fields or getattr(X, "column_names" if is_arrow(X) else "columns", ()))


def is_arrow(X: object) -> bool:
    return type(X).__module__.startswith("pyarrow")


def holds_bytes(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return bool(pd.api.types.infer_dtype(values) == "bytes")


# Latin-1 has one character for each byte, and keeps their order.
DECODED = '.astype(object).str.decode("latin-1")'


def decoded(column: pd.Series) -> pd.Series:
    return column.astype(object).str.decode("latin-1")


def spread_rows(rows: int, most: int) -> Array:
    """Return at most `most` row positions, in order, spread over the table without a fixed period."""
    if rows <= most:
        return np.arange(rows)
    edges = np.arange(most + 1) * rows // most
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def is_prose(values: pd.Series) -> bool:
    """Whether a column holds sentences, and not labels."""
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.CategoricalDtype):
        return False
    texts = values.iloc[:: len(values) // 100 + 1].dropna().tolist()
    if not texts or not all(isinstance(text, str) for text in texts):
        return False
    return bool(np.mean([text.count(" ") for text in texts]) >= 3 and len(set(texts)) > 0.3 * len(texts))


def join_codes(parts: Sequence[Array]) -> Array:
    """Number the distinct combinations of several non-negative codes, in sorted order."""
    codes = parts[0]
    for part in parts[1:]:
        codes = pd.factorize(codes.astype(np.int64) * (int(part.max()) + 1) + part, sort=True)[0]
    return codes


class Column:
    def __init__(self, name: str, values: pd.Series, code: str) -> None:
        self.name = name
        self.values = values
        self.code = code  # the expression that gives these values in a snippet

    @cached_property
    def _encoded(self) -> tuple[Array, pd.Index]:
        # Only sorted codes give the same folds as the values themselves.
        values = self.values
        if len(values) and values.dtype == np.int64 and (dense := _dense_codes(values.to_numpy())):
            return dense
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.cat.reorder_categories(values.cat.categories.sort_values(key=_sortable))
        try:
            codes, labels = pd.factorize(values, sort=True)
        except TypeError:  # lists, or values that cannot be compared
            codes, labels = pd.factorize(values.map(str, na_action="ignore"), sort=True)
        return codes, labels

    @property
    def codes(self) -> Array:
        """Each row's position in `labels`; -1 where the value is missing."""
        return self._encoded[0]

    @property
    def labels(self) -> pd.Index:
        return self._encoded[1]

    @cached_property
    def known(self) -> Array | None:
        """Which rows have a value; None when all do."""
        return self.values.notna().to_numpy() if self.values.hasnans else None

    @cached_property
    def filled_codes(self) -> Array:
        """The codes, with the missing values as one last level."""
        return self.codes if self.known is None else np.where(self.known, self.codes, len(self.labels))

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind in "iufb"

    @cached_property
    def numbers(self) -> Array:
        numbers: Array = self.values.to_numpy(dtype=float, na_value=np.nan)
        return numbers


def _dense_codes(numbers: Array) -> tuple[Array, pd.Index] | None:
    """Encode whole numbers that lie close together, as ids and classes do, with no hash table and no sort."""
    low, high = int(numbers.min()), int(numbers.max())
    if high - low >= len(numbers):
        return None
    present, offsets = np.zeros(high - low + 1, dtype=bool), numbers - low
    present[offsets] = True
    codes = offsets if present.all() else (np.cumsum(present) - 1)[offsets]
    return codes, pd.Index(np.flatnonzero(present) + low)


def _sortable(categories: pd.Index) -> pd.Index:
    return categories.astype(str) if "mixed" in categories.inferred_type else categories


def _numpy_backed(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert Arrow-backed columns, whose dates and nulls behave unlike the rest."""
    if not any(isinstance(dtype, pd.ArrowDtype) for dtype in set(frame.dtypes.tolist())):
        return frame
    import pyarrow as pa

    def converted(column: pd.Series) -> pd.Series:
        if not isinstance(column.dtype, pd.ArrowDtype):
            return column
        if column.dtype.kind in "iu" and column.hasnans:
            return column.astype("Int64")
        return pa.array(column).to_pandas(date_as_object=False).set_axis(frame.index)

    return pd.DataFrame({name: converted(column) for name, column in frame.items()})


class Table:
    """A frame with distinct text column names and rows numbered from 0."""

    def __init__(self, frame: pd.DataFrame, codes: dict[str, str] | None = None) -> None:
        self.frame = _numpy_backed(frame)
        self.codes = codes or {}  # expressions for the columns that `df[name]` does not give
        self._columns: dict[str, Column] = {}
        objects = [name for name, dtype in self.frame.dtypes.items() if dtype.kind in "OS"]
        if binary := [name for name in objects if holds_bytes(self.frame[name])]:
            self.codes = self.codes | {n: self.codes.get(n, f"df[{literal(n)}]") + DECODED for n in binary}
            self.frame = self.frame.assign(**{name: decoded(self.frame[name]) for name in binary})

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, name: str) -> Column:
        release()
        if name not in self._columns:
            code = self.codes.get(name, f"df[{literal(name)}]")
            self._columns[name] = Column(name, self.frame[name], code)
        return self._columns[name]

    @cached_property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def number_names(self) -> set[str]:
        return {name for name, dtype in self.frame.dtypes.items() if dtype.kind in "iufb"}

    def take(self, rows: Array, names: Sequence[str] | None = None) -> "Table":
        return Table(take_rows(self.frame if names is None else self.frame[list(names)], rows), self.codes)

    def numbers(self, names: Sequence[str]) -> Array:
        """Return numeric columns as one matrix, which wide tables need to be fast."""
        matrix: Array = self.frame[list(names)].to_numpy(dtype=float, na_value=np.nan)
        return matrix

    def find(self, name: str) -> str:
        return find_column(name, self.names)

    def find_key(self, key: str) -> list[str]:
        """Resolve COL[+COL]. A column whose own name holds a plus sign comes first."""
        if _alike(key, self.names):
            return [self.find(key)]
        return [self.find(part) for part in key.split("+")]


def folded(name: str) -> str:
    """Return a column name without what people vary: letter case, and spaces for underscores."""
    return name.strip().casefold().replace(" ", "_")


def _alike(name: str, names: Sequence[str]) -> list[str]:
    wanted = folded(name)
    return [other for other in names if folded(other) == wanted]


def find_column(name: str, names: Sequence[str]) -> str:
    """Return the column that a user means: letter case and surrounding spaces need not match."""
    if name in names:
        return name
    if len(alike := _alike(name, names)) == 1:
        return alike[0]
    raise unknown("column", name, names)
