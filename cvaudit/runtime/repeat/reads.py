"""Takes whatever a reader returns as columns, and puts changed columns back in their place."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.runtime.frames import index_columns

_FEWEST_ROWS = 8


class Table(NamedTuple):
    """One read, or several that are parts of one table."""

    frame: pd.DataFrame  # its columns are named by strings, and its index is the script's
    places: tuple[tuple[int, int, int], ...]  # for each read: its number, its first row and its rows


def _pieces(result: Any, name: str) -> Iterator[tuple[Any, list[str]]]:
    """Yield the frames and arrays in a result, with a name for each of their columns."""
    if isinstance(result, pd.Series):
        yield result, [str(result.name or name)]
    elif type(result).__name__ == "DataFrame":
        yield result, [str(each) for each in result.columns]
    elif isinstance(result, np.ndarray) and result.ndim in (1, 2) and not result.dtype.names:
        yield result, [name] if result.ndim == 1 else [f"{name}[{n}]" for n in range(result.shape[1])]
    elif isinstance(result, tuple):
        for number, each in enumerate(result[:2]):
            yield from _pieces(each, f"{name}.{number}")
    elif isinstance(result, dict) and "data" in result:  # scikit-learn's Bunch
        for key in ("data", "target", "frame"):
            yield from _pieces(result.get(key), key)


def as_frame(result: Any, number: int) -> pd.DataFrame | None:
    parts, index = [], None
    for piece, names in _pieces(result, f"array {number}"):
        frame = piece.to_pandas() if hasattr(piece, "to_pandas") else pd.DataFrame(piece)
        index = frame.index if index is None else index
        if len(frame) == len(index):
            parts.append(frame.set_axis(names, axis=1).reset_index(drop=True).copy())
    if index is None or len(index) < _FEWEST_ROWS:
        return None
    whole = pd.concat([*parts, index_columns(index)], axis=1)
    return whole.loc[:, ~whole.columns.duplicated()].set_axis(index.set_names([None] * index.nlevels))


def refill(result: Any, number: int, changed: pd.DataFrame) -> None:
    """Overwrite in place, which leaves a result's type and its other contents as they were."""
    for piece, names in _pieces(result, f"array {number}"):
        for position, name in enumerate(names):
            if name not in changed or len(piece) != len(changed):
                continue
            values = changed[name]
            if isinstance(piece, pd.DataFrame):
                piece.isetitem(position, values.astype(piece.dtypes.iloc[position]).array)
            elif isinstance(piece, pd.Series):
                piece.iloc[:] = values.to_numpy()
            elif isinstance(piece, np.ndarray):
                piece.reshape(len(piece), -1)[:, position] = values.to_numpy()
            else:
                column = sys.modules["polars"].from_pandas(values.reset_index(drop=True), nan_to_null=True)
                piece.replace_column(position, column.cast(piece.dtypes[position]).alias(name))


def tables(reads: dict[int, pd.DataFrame]) -> Iterator[Table]:
    """Yield each read: with its other parts, as train.csv has test.csv; beside its labels; and alone."""
    for number, frame in reads.items():
        names = set(frame.columns)
        alike = {
            n: other
            for n, other in reads.items()
            if len(names & set(other)) > max(len(names), other.shape[1]) / 2
        }
        if len(alike) > 1 and number == min(alike):
            starts = np.cumsum([0, *map(len, alike.values())])
            places = tuple(
                (n, int(at), len(other)) for (n, other), at in zip(alike.items(), starts, strict=False)
            )
            if not any(_is_same(other, frame) for n, other in alike.items() if n != number):
                yield Table(pd.concat(alike.values(), ignore_index=True), places)
        beside = {
            n: other.set_axis(frame.index)
            for n, other in reads.items()
            if n > number
            and len(other) == len(frame)
            and min(other.shape[1], len(names)) == 1
            and not names & set(other)
        }
        for n, other in beside.items():
            yield Table(pd.concat([frame, other], axis=1), ((number, 0, len(frame)), (n, 0, len(frame))))
        # A file that is read again, for its labels say, must change again.
        yield Table(
            frame,
            tuple((n, 0, len(frame)) for n, other in reads.items() if n == number or _is_same(other, frame)),
        )


def _is_same(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether two reads are of one file, if with other options."""
    shared = first.select_dtypes("number").columns.intersection(second.select_dtypes("number").columns)
    a, b = (each[shared].to_numpy(dtype=float, na_value=np.nan) for each in (first, second))
    return bool(len(shared)) and np.array_equal(a, b, equal_nan=True)
