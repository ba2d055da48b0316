"""Some rows of a table, with every column on one scale, so that rows can be compared."""

from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit.facts import Array, Column, Dataset
from cvaudit.facts.table import spread_rows
from cvaudit.structure.names import hints

MOST_ROWS = 30_000
MOST_COLUMNS = 120


class Sample:
    """Arrays hold one line a column, and the target's line comes last."""

    def __init__(self, data: Dataset, names: list[str], rows: Array) -> None:
        self.data, self.names, self.rows = data, names, rows
        self.size = len(rows)
        self.is_whole = self.size == data.rows
        frame = data.table.frame[names]
        frame = frame if self.is_whole else frame.take(rows)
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
        for line, values in enumerate(self.values):
            self.codes[line], labels = _encode(values)
            self.labels.append(labels)
        self.counts = [np.bincount(codes) for codes in self.codes]
        self.levels = np.array([len(labels) for labels in self.labels], dtype=int)

    @cached_property
    def chance(self) -> Array:
        """For each column, how often two rows drawn at random agree."""
        pairs = np.array([float(counts @ (counts - 1)) for counts in self.counts])
        return pairs / max(self.size * (self.size - 1), 1)

    @cached_property
    def varies(self) -> Array:
        return self.chance < 0.98

    @cached_property
    def scores(self) -> Array:
        """Ranks with a variance of 1, which outliers and units do not move."""
        scores = np.empty(self.codes.shape, dtype=np.float32)
        for line, counts in enumerate(self.counts):
            ranks = np.cumsum(counts) - (counts + self.size) / 2
            scores[line] = (ranks / max(np.sqrt(counts @ ranks**2 / self.size), 1e-9))[self.codes[line]]
        return scores

    @cached_property
    def target_scores(self) -> Array:
        """The target's ranks, or one line for each of its commonest classes."""
        if self.ordered[-1]:
            return self.scores[-1:].astype(float)
        members = self.codes[-1] == np.argsort(-self.counts[-1], kind="stable")[:8, None]
        members = members[members.any(axis=1)]
        scores: Array = (members - members.mean(axis=1, keepdims=True)) / np.sqrt(
            max(members.var(axis=1).mean(), 1e-9)
        )
        return scores

    def distance(self, first: Array, second: Array) -> Array:
        """Return how far each pair of rows is apart in each column: 0 if equal, 1 on average by chance."""
        apart: Array = (self.scores.take(first, axis=1) - self.scores.take(second, axis=1)) ** 2 / 2
        if (labels := ~self.ordered).any():
            apart[labels] = (apart[labels] > 0) / np.maximum(1 - self.chance[labels, None], 1e-9)
        apart[~self.varies] = 1
        return apart

    def is_number(self, line: int) -> bool:
        return self.values[line].dtype.kind in "iuf"

    def is_whole_numbers(self, line: int) -> bool:
        return self.is_number(line) and bool((self.labels[line] == np.round(self.labels[line])).all())

    def name(self, line: int) -> str:
        return "the target" if line == self.target else self.names[line]

    def column(self, line: int) -> Column:
        return Column(self.names[line], self.values[line], self.data.table[self.names[line]].code)

    def take(self, rows: Array) -> "Sample":
        """Return the same columns of other rows of the table."""
        return Sample(self.data, self.names, rows)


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


def overview(data: Dataset) -> Sample:
    """Return the rows and columns that inference starts from. Call it through `data.once`."""
    names = searched_columns(data)
    if len(names) > MOST_COLUMNS:
        names = _most_promising(data, names)
    return Sample(data, names, spread_rows(data.rows, MOST_ROWS))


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
