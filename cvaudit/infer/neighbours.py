"""What the distances between a row and its nearest neighbours show."""

from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset
from cvaudit.data.table import spread_rows
from cvaudit.infer.sample import RankedSample, compared_features, nearest_rows, overview
from cvaudit.infer.similar import standardised

FEWEST_ROWS, REGION_ROWS = 40, 10_000
FINE = 15  # distinct values; coarser columns make a grid, whose points would pass for clusters


def fine_features(data: Dataset, times: frozenset[str]) -> list[str]:
    """Return the numeric features that have many values, and are no times."""
    sample, numbers = data.once(overview), data.table.number_names - times
    coarse = {name for name, levels in zip(sample.names, sample.levels, strict=False) if levels < FINE}
    return [name for name in data.once(compared_features) if name in numbers and name not in coarse]


class Neighbours:
    """The nearest neighbours of some of a table's distinct rows. Make it through `data.once`."""

    def __init__(self, data: Dataset, names: tuple[str, ...]) -> None:
        rows = _region(data, [name for name in names if name in data.table.number_names])
        points = standardised(data.table.take(rows, names).frame)
        fingerprints = points @ np.random.default_rng(0).normal(size=points.shape[1])
        distinct = np.sort(np.unique(fingerprints.round(10), return_index=True)[1])
        self.data, self.rows, self.points = data, rows[distinct], points[distinct]
        self.asked = spread_rows(len(distinct), min(max(1_500_000 // len(distinct), 150), 600))
        self.nearest, self.distances = nearest_rows(self.points, self.asked, min(128, len(distinct) // 5))

    @cached_property
    def target_distance(self) -> Array:
        """How far each neighbour's target is from the row's own: 1 on average for any two rows."""
        if self.data.target is None:
            return np.ones_like(self.distances)
        scores = RankedSample(self.data, [], self.rows).target_scores
        return np.asarray(((scores[:, self.asked, None] - scores[:, self.nearest]) ** 2).mean(axis=0) / 2)


def _region(data: Dataset, names: list[str]) -> Array:
    """Return the rows of one corner of a large table, so that rows which are close stay together."""
    rows = np.arange(data.rows)
    for step in range(40):
        if len(rows) <= REGION_ROWS:
            break
        column = data.table[names[step % len(names)]].values.array
        values = pd.Series(column[rows] if step else column, copy=False).to_numpy(float, na_value=np.nan)
        middle = np.nan_to_num(np.sort(values[:: len(rows) // 1000])[500])
        side = values > middle if step // len(names) % 2 else values <= middle
        rows = rows[side] if side.sum() > REGION_ROWS / 4 else rows
    return rows[:REGION_ROWS]
