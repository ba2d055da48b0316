"""Remembers the frames that a script had, and finds in them the columns that a split no longer has."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.data.labels import restates
from cvaudit.data.objects import index_levels
from cvaudit.data.table import spread_rows
from cvaudit.model import Location
from cvaudit.runtime.callers import Caller
from cvaudit.runtime.links import link
from cvaudit.runtime.sketch import Sketch, sketch, tabular

FRAME_BYTES = 250_000_000
_MOST_FRAMES, _MOST_COLUMNS, _MOST_COMPARED = 20, 200, 200
_FEWEST_ROWS, _SAMPLE_ROWS = 8, 500


@dataclass(eq=False)
class Remembered:
    frame: pd.DataFrame  # with any named index among its columns
    index: pd.Index
    location: Location
    sample: Sketch  # of a few rows, to know the frame again

    @cached_property
    def sketch(self) -> Sketch | None:
        return sketch(self.frame)


class Match(NamedTuple):
    rows: Array  # for each row of the split, its position in the frame, or -1
    names: dict[int, str]  # for some columns of the split, the frame's column that each came from


class Frames:
    def __init__(self) -> None:
        self.kept: list[Remembered] = []
        self.lost = False

    def remember(self, frame: Any, location: Location) -> None:
        if len(frame) < _FEWEST_ROWS or not frame.shape[1]:
            return
        frame = tabular(frame)
        sample = sketch(frame.iloc[spread_rows(len(frame), _FEWEST_ROWS), : _MOST_COLUMNS * 10])
        if sample is None or any(_holds(known, frame, sample) for known in self.kept):
            return
        self.kept.append(Remembered(_narrow_copy(frame), frame.index, location, sample))
        while len(self.kept) > _MOST_FRAMES or sum(8 * known.frame.size for known in self.kept) > FRAME_BYTES:
            # The first frames are the ones that were loaded; later ones are mostly made from them.
            del self.kept[len(self.kept) // 2 if len(self.kept) > 2 else 0]
            self.lost = self.lost or len(self.kept) < 2

    def remember_variables(self, caller: Caller, X: Any, rows: int) -> None:
        """Remember the frames in reach of a split, which may have been built or joined and not read."""
        features = set(getattr(X, "columns", ()))
        for value in caller.variables():
            is_frame = type(value).__name__ == "DataFrame" and type(value).__module__.startswith(
                ("pandas", "polars")
            )
            if is_frame and value is not X and len(value) >= rows and set(value.columns) - features:
                self.remember(value, caller.location)


def _holds(known: Remembered, frame: pd.DataFrame, sample: Sketch) -> bool:
    return len(known.frame) == len(frame) and bool(sample.shares_columns(known.sample).all())


def index_columns(index: pd.Index) -> pd.DataFrame:
    """Return the levels of an index that say more than a row number."""
    levels = {name: index.get_level_values(at) for name, at in index_levels(index).items()}
    return pd.DataFrame(levels, index=pd.RangeIndex(len(index)))


def _narrow_copy(frame: pd.DataFrame) -> pd.DataFrame:
    """Copy a frame. Of a large one, the likely keys come first, with a few measurements to match rows by."""
    most = min(max(FRAME_BYTES // 2 // (8 * len(frame)), 2), _MOST_COLUMNS)
    is_float = np.array([dtype.kind == "f" for dtype in frame.dtypes])
    spare = is_float & (is_float.cumsum() > min(3, most // 2))
    copy = frame.take(np.sort(np.argsort(spare, kind="stable")[:most]), axis=1)
    copy = copy.copy() if copy.shape == frame.shape else copy  # taking everything makes no copy
    copy = copy.set_axis([str(name) for name in copy.columns], axis=1).reset_index(drop=True)
    copy = pd.concat([copy, index_columns(frame.index)], axis=1)
    return copy.loc[:, ~copy.columns.duplicated()]


def match_table(known: Remembered, X: Any, y: Any, of_X: Sketch) -> Match | None:
    """Match rows by their index or their position, if the values agree; otherwise by the values alone."""
    table = tabular(X)
    for rows in _guesses(known, X, y, of_X.rows):
        probes = spread_rows(len(rows), _SAMPLE_ROWS)
        theirs = known.frame.take(rows[probes])
        names = (
            {}
            if of_X.is_sparse
            else _same_columns(pd.DataFrame(getattr(table, "iloc", table)[probes, :_MOST_COMPARED]), theirs)
        )
        telling = [column for column in names if not of_X.plain[column]]
        if telling or (
            y is not None and any(_are_telling_labels(np.asarray(y)[probes], theirs[c]) for c in theirs)
        ):
            return Match(rows, names)
    return match_sketch(known, of_X)


def match_sketch(known: Remembered, mine: Sketch) -> Match | None:
    found = known.sketch and link(mine, known.sketch)
    if not found or (found.certain >= 0).mean() < 0.5:
        return None
    return Match(found.certain, {a: known.frame.columns[b] for a, b in found.columns.items()})


def _guesses(known: Remembered, X: Any, y: Any, rows: int) -> Iterator[Array]:
    if rows == len(known.frame):
        yield np.arange(rows)
    for values in (X, y) if known.index.is_unique else ():
        if isinstance(values, pd.DataFrame | pd.Series) and values.index.nlevels == known.index.nlevels:
            positions = known.index.get_indexer(values.index)
            if (positions >= 0).all():
                yield positions


def _same_columns(mine: pd.DataFrame, theirs: pd.DataFrame) -> dict[int, str]:
    """Pair the columns that are equal row by row, or that differ only in their scale."""
    a, b = _standardised(mine), _standardised(theirs)
    agreement = np.nan_to_num(a).T @ np.nan_to_num(b)
    pairs = {
        column: str(theirs.columns[best])
        for column, best in enumerate(agreement.argmax(axis=1))
        if agreement[column, best] > 1 - 1e-6
    }
    for column, name in enumerate(map(str, mine.columns)):
        if column not in pairs and name in theirs and mine.dtypes.iloc[column].kind == "O":
            values = mine.iloc[:, column].astype(str).to_numpy()
            if (values == theirs[name].astype(str).to_numpy()).all() and _changes_often(values):
                pairs[column] = name
    return pairs


def _standardised(frame: pd.DataFrame) -> Array:
    """Return unit columns; NaN for text, and for any that would agree with an unrelated sorted column."""
    frame = frame.infer_objects()
    is_number = np.array([dtype.kind in "iufb" for dtype in frame.dtypes])
    numbers = np.zeros(frame.shape)
    numbers[:, is_number] = np.nan_to_num(frame.iloc[:, is_number].to_numpy(dtype=float, na_value=np.nan))
    steps = np.diff(numbers, axis=0)
    is_sorted = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    numbers -= numbers.mean(axis=0)
    unit: Array = numbers / np.where(is_sorted, np.nan, np.linalg.norm(numbers, axis=0))
    return unit


def _changes_often(values: Array) -> bool:
    return int((values[1:] != values[:-1]).sum()) >= min(20, len(values) // 3)


def _are_telling_labels(y: Array, column: pd.Series) -> bool:
    return y.ndim == 1 and _changes_often(y) and restates(column, y)


def same_labels(labels: Any, others: Any) -> bool:
    is_column = np.ndim(labels) in (1, 2) and np.size(labels) == len(labels)
    return is_column and others is not None and restates(pd.Series(np.ravel(labels)), others)
