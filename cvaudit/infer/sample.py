"""Some rows of a table, with every column on one scale, so that rows can be compared."""

from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset
from cvaudit.data.names import hints, names_entity
from cvaudit.data.table import spread_rows

MOST_ROWS = 30_000
MOST_COLUMNS = 120
_OWN_SAMPLE_ROWS = 10_000


class RankedSample:
    """Arrays are indexed by column first, and the target is the last column."""

    def __init__(self, data: Dataset, names: list[str], rows: Array) -> None:
        self.data, self.names, self.rows = data, names, rows
        self.size = len(rows)
        self.is_whole = self.size == data.rows
        self.is_thinned = data.rows > MOST_ROWS  # so that a value's other rows may be missing
        frame = data.table.frame[names] if self.is_whole else data.table.take(rows, names).frame
        self.values = [values for _, values in frame.items()]
        self.target: int | None = None
        ordered = [values.dtype.kind in "iufbMm" for values in self.values]
        if (target := data.target) is not None:
            self.target = len(names)
            self.values.append(pd.Series(target.values[rows].reshape(self.size, -1)[:, 0]))
            ordered.append(target.kind != "multiclass")
        self.ordered = np.array(ordered, dtype=bool)
        # Code 0 is kept for missing values.
        self.codes = np.zeros((len(ordered), self.size), dtype=np.int32)
        self.labels: list[Array] = []
        for column, values in enumerate(self.values):
            self.codes[column], labels = _encode(values)
            self.labels.append(labels)
        self.counts = [np.bincount(codes) for codes in self.codes]
        self.levels = np.array([len(labels) for labels in self.labels], dtype=int)

    @cached_property
    def chance(self) -> Array:
        """For each column, how often two rows drawn at random agree."""
        pairs = np.array([float(counts @ (counts - 1)) for counts in self.counts])
        return np.asarray(pairs / max(self.size * (self.size - 1), 1))

    @cached_property
    def varies(self) -> Array:
        return self.chance < 0.98

    @cached_property
    def scores(self) -> Array:
        """Ranks with a variance of 1, which outliers and units do not move."""
        scores = np.empty(self.codes.shape, dtype=np.float32)
        for column, counts in enumerate(self.counts):
            ranks = np.cumsum(counts) - (counts + self.size) / 2
            scores[column] = (ranks / np.sqrt(counts @ ranks**2 / self.size + 1e-9))[self.codes[column]]
        return scores

    @cached_property
    def target_scores(self) -> Array:
        """The target's ranks, or an indicator for each of its commonest classes."""
        if self.ordered[-1]:
            return self.scores[-1:].astype(float)
        members = self.codes[-1] == np.argsort(-self.counts[-1], kind="stable")[:8, None]
        members = members[members.any(axis=1)]
        spread = np.sqrt(max(float(members.var(axis=1).mean()), 1e-9))
        return np.asarray((members - members.mean(axis=1, keepdims=True)) / spread)

    @cached_property
    def nearest(self) -> tuple[Array, Array]:
        """Some rows, and for each its nearest others in the columns that are numbers."""
        pool = spread_rows(self.size, 3000)
        points = self.scores[: self.target, pool][self.ordered[: self.target]].T
        asked = spread_rows(len(pool), 500)
        return pool[asked], pool[nearest_rows(points, asked, min(40, len(pool) - 2))[0]]

    def distance(self, first: Array, second: Array) -> Array:
        """Return how far each pair of rows is apart in each column: 0 if equal, 1 on average by chance."""
        apart: Array = (self.scores.take(first, axis=1) - self.scores.take(second, axis=1)) ** 2 / 2
        if (labels := ~self.ordered).any():
            apart[labels] = (apart[labels] > 0) / np.maximum(1 - self.chance[labels, None], 1e-9)
        apart[~self.varies] = 1
        return apart

    def is_number(self, column: int) -> bool:
        return self.values[column].dtype.kind in "iuf"

    def is_whole_numbers(self, column: int) -> bool:
        return self.is_number(column) and bool((self.labels[column] == np.round(self.labels[column])).all())

    def is_label(self, column: int) -> bool:
        """Whether a column holds texts or whole numbers."""
        return self.is_whole_numbers(column) or self.values[column].dtype.kind in "OTU"

    def name(self, column: int) -> str:
        return "the target" if column == self.target else self.names[column]

    def take(self, rows: Array) -> "RankedSample":
        """Return the same columns of other rows of the table."""
        return RankedSample(self.data, self.names, rows)


def nearest_rows(points: Array, asked: Array, most: int) -> tuple[Array, Array]:
    """Return the nearest other points of those that are asked about, and their distances."""
    lengths = np.einsum("ij,ij->i", points, points)
    squares = (-2 * points[asked]) @ points.T + lengths
    squares[np.arange(len(asked)), asked] = np.inf
    nearest = np.argpartition(squares, most, axis=1)[:, :most]
    squares = np.take_along_axis(squares, nearest, axis=1) + lengths[asked, None]
    order = np.argsort(squares, axis=1, kind="stable")
    return np.take_along_axis(nearest, order, axis=1), np.sqrt(np.maximum(np.sort(squares, axis=1), 1e-14))


def _encode(values: pd.Series) -> tuple[Array, Array]:
    if values.dtype.kind in "iufb":
        plain = isinstance(values.dtype, np.dtype)
        numbers = values.to_numpy() if plain else values.to_numpy(dtype=float, na_value=np.nan)
        labels, codes = np.unique(numbers, return_inverse=True)
        known = np.isfinite(labels)
        return (np.cumsum(known) * known)[codes], labels[known]
    try:
        codes, uniques = pd.factorize(values, sort=values.dtype.kind in "Mm")
    except TypeError:  # lists and other values that have no hash
        codes, uniques = pd.factorize(values.map(str, na_action="ignore"))
    return codes + 1, uniques


def searched_columns(data: Dataset) -> list[str]:
    """Return every column but the targets and the fold labels."""
    skipped = {data.fold_column, *(data.target.columns if data.target else ())}
    features = set(data.features)
    return [name for name in data.table.names if name in features or name not in skipped]


def overview(data: Dataset) -> RankedSample:
    """Return the rows and columns that inference starts from. Call it through `data.once`."""
    names = searched_columns(data)
    if len(names) > MOST_COLUMNS:
        names = _most_promising(data, names)
    return RankedSample(data, names, spread_rows(data.rows, MOST_ROWS))


def _most_promising(data: Dataset, names: list[str]) -> list[str]:
    """Screen a wide table in one pass, for columns that are sorted or whose values repeat evenly."""
    numeric = [name for name in names if name in data.table.number_names]
    rows = spread_rows(data.rows, 1000)
    matrix = (data.table if len(rows) == data.rows else data.table.take(rows)).numbers(numeric).T
    rises = (matrix[:, 1:] >= matrix[:, :-1]).mean(axis=1)
    matrix = np.sort(matrix, axis=1)
    ties = matrix[:, 1:] == matrix[:, :-1]
    levels = len(rows) - ties.sum(axis=1)
    repeated = (ties[:, 1:] | ties[:, :-1]).mean(axis=1) if len(rows) > 2 else 0
    promise = (repeated + (np.abs(rises - 0.5) > 0.48)) * (1 - 1 / np.sqrt(levels)) * (levels > 4)
    score = dict.fromkeys(names, 1.0) | dict(zip(numeric, promise.tolist(), strict=True))
    for name in names:
        score[name] += 2 * hints(name)
    kept = set(sorted(names, key=lambda name: -score[name])[:MOST_COLUMNS])
    return [name for name in names if name in kept]


def rows_of_some_values(sample: RankedSample, column: int) -> Array:
    """Return all the rows of a large table that have one of a stretch of a column's values."""
    whole, labels = sample.data.table[sample.names[column]], sample.labels[column]
    share = _OWN_SAMPLE_ROWS / sample.data.rows
    if sample.is_number(column) and len(labels):
        low, high = labels[(len(labels) * np.array([1 - share, 1 + share]) / 2).astype(int)]
        chosen = whole.values.between(low, high).to_numpy(dtype=bool, na_value=False)
    else:
        chosen = (whole.codes >= 0) & (whole.codes <= share * whole.codes.max())
    return np.flatnonzero(chosen)[:MOST_ROWS] if chosen.any() else sample.rows


def compared_features(data: Dataset) -> list[str]:
    """Return the features by which rows are alike or not. A copy may well have a new row label."""
    sample = data.once(overview)
    labels = {name for column, name in enumerate(sample.names) if _labels_rows(sample, column)}
    return [name for name in data.features if name not in labels]


def _labels_rows(sample: RankedSample, column: int) -> bool:
    if sample.levels[column] < sample.size:
        return False
    labels = sample.labels[column]
    if not sample.is_number(column):
        return sample.values[column].dtype.kind == "M" or all(
            str(text).count(" ") < 4 for text in labels[:20]
        )
    is_dense = float(labels[-1]) - float(labels[0]) < 2 * sample.data.rows
    is_label = is_dense or names_entity(sample.names[column]) or sample.values[column].is_monotonic_increasing
    return is_label and sample.is_whole_numbers(column)
