"""Whether rows that follow each other resemble each other, and for how long."""

from functools import cached_property

import numpy as np

from cvaudit.data import Array
from cvaudit.data.table import spread_rows
from cvaudit.infer.resemblance import LEAST_Z
from cvaudit.infer.sample import RankedSample
from cvaudit.words import listing

FEWEST_ROWS = 30
_MOST_PAIRS = 3000
_SEASONS = (4, 7, 12, 24)
_FAR = (3, 11)  # lags; a range of them, so that no season is hit every time


class RowSequence:
    """A sample read in one order.

    In a series, a row is closer to the next than to one a few further on. In a file that is only
    sorted, by class or by size, the two are equally close.
    """

    def __init__(self, sample: RankedSample, order: Array) -> None:
        self.sample, self.order = sample, order

    def at_lag(self, lag: int | Array) -> Array:
        """Return the distances of rows that are this far apart, in each column."""
        ends = np.add(self._starts, lag) % len(self.order)
        return self.sample.distance(self.order[self._starts], self.order[ends])

    @cached_property
    def _starts(self) -> Array:
        return spread_rows(max(len(self.order) - _FAR[1], 1), _MOST_PAIRS)

    @cached_property
    def near(self) -> Array:
        return self.at_lag(1)

    @cached_property
    def _further(self) -> list[Array]:
        return [
            self.at_lag(lags) for lags in np.random.default_rng(0).integers(*_FAR, (2, len(self._starts)))
        ]

    @cached_property
    def moving(self) -> Array:
        """The columns that go up and down from row to row, unlike one that the file is sorted by."""
        sample = self.sample
        moving = sample.ordered & sample.varies & ((self.near > 0).mean(axis=1) >= 0.25)
        rows, keys = self.order[:_MOST_PAIRS], []
        for column in np.flatnonzero(moving):
            steps = np.diff(sample.codes[column, rows])
            signs = np.sign(steps[steps != 0])
            if len(signs) < 2 or abs(signs.mean()) > 0.6 or (signs[1:] == signs[:-1]).mean() > 0.93:
                moving[column] = False
                keys += [column] if steps.min() < -sample.levels[column] / 2 < 0 < np.median(steps) else []
        # Where each block is sorted by size, whatever goes with size climbs and falls back with it.
        for column in keys:
            moving &= np.abs(sample.scores[:, rows] @ sample.scores[column, rows]) < 0.8 * len(rows)
        return np.asarray(moving)

    @cached_property
    def strength(self) -> Array:
        """For each column, how much more often the next row is the closer one than not; 0 if unsure."""
        # Signs, so that the few jumps from one sorted block to the next have little say.
        gain = (np.sign(self._further[0] - self.near) + np.sign(self._further[1] - self.near)) / 2
        mean = gain.mean(axis=1)
        sure = (mean > LEAST_Z * gain.std(axis=1) / np.sqrt(gain.shape[1])) & (len(self.order) >= FEWEST_ROWS)
        return np.where(self.moving & sure & (self.near.mean(axis=1) < 0.75), mean, 0)

    @cached_property
    def persistent(self) -> Array:
        return self.strength >= 0.12

    @cached_property
    def target_autocorrelation(self) -> float:
        """The correlation of the target from one row to the next; 0 if it could be chance."""
        if self.sample.target is None or len(self.order) < 10:
            return 0.0
        columns = self.sample.target_scores[:, self.order]
        columns = columns - columns.mean(axis=1, keepdims=True)
        autocorrelation = float((columns[:, 1:] * columns[:, :-1]).sum() / max((columns**2).sum(), 1e-9))
        return autocorrelation if autocorrelation > LEAST_Z / np.sqrt(len(self.order)) else 0.0

    @cached_property
    def runs_on(self) -> bool:
        """Whether the order alone shows a series."""
        # Members of one family or make repeat each other's values. A series keeps moving.
        strength = self.strength * ((self.near > 0).mean(axis=1) >= 0.65)
        if strength.max() >= 0.45 or len(self.growing) >= 2:
            return True
        if (target := self.sample.target) is None:
            return bool(strength.max() >= 0.3 and self.persistent.mean() >= 0.5)
        changes = np.count_nonzero(np.diff(self.sample.codes[target, self.order]))
        if self.target_autocorrelation < 0.3 or changes < min(
            2 * self.sample.levels[target], len(self.order) / 4
        ):
            return False
        # Weaker signs must agree, and must not come from many short sorted stretches.
        features = (strength * (np.abs(self._slant) < 0.2))[:target]
        return bool(features.max(initial=0) >= (0.2 if strength[target] >= 0.2 else 0.32) or self.season)

    @cached_property
    def _slant(self) -> Array:
        """For each column, the share of its steps that go up, less the share that go down."""
        signs = np.sign(np.diff(self.sample.codes[:, self.order[:_MOST_PAIRS]]))
        return np.asarray(signs.sum(axis=1) / np.maximum(np.count_nonzero(signs, axis=1), 1))

    @cached_property
    def growing(self) -> list[int]:
        """The columns that rise or fall all through, but for some setbacks, which sorting would not leave."""
        sample, rows = self.sample, self.order
        columns = np.flatnonzero(sample.ordered & (np.abs(np.abs(self._slant) - 0.75) < 0.24))
        columns = columns[sample.levels[columns] >= max(len(rows) / 4, FEWEST_ROWS)]
        along = [
            abs(np.corrcoef(sample.scores[column, rows], np.arange(len(rows)))[0, 1]) for column in columns
        ]
        # A column and its logarithm count once.
        return list(
            {
                share: int(column) for column, share in zip(columns, along, strict=True) if share > 0.97
            }.values()
        )

    @cached_property
    def season(self) -> int:
        """The number of rows after which the target comes back to where it was; 0 if it does not."""
        if self.sample.target is None or not self.sample.ordered[-1]:
            return 0
        values = self.sample.scores[-1, self.order[:_MOST_PAIRS]]
        for season in (season for season in _SEASONS if len(values) >= max(5 * season, FEWEST_ROWS)):
            starts = np.arange(len(values) - season - 1)
            before, at, after = (np.abs(values[starts + season + lag] - values[starts]) for lag in (-1, 0, 1))
            gain = (np.sign(before - at) + np.sign(after - at)) / 2
            if gain.mean() > max(0.25, LEAST_Z * gain.std() / np.sqrt(len(gain))):
                return season
        return 0

    def breaks_at(self, changes: Array) -> bool:
        """Whether the series starts afresh after these positions, as it does from patient to patient."""
        changes = changes[:_MOST_PAIRS]
        if not self.persistent.any() or not len(changes):
            return True
        across = self.sample.distance(self.order[changes], self.order[changes + 1])[self.persistent]
        near, far = self.near[self.persistent].mean(), self._further[0][self.persistent].mean()
        return bool(across.mean() > min(near + 0.7 * (far - near), max(3 * near, 0.4)))

    @property
    def evidence(self) -> str:
        if len(self.growing) >= 2:
            return f"{listing(map(self.sample.name, self.growing), 3)} move steadily from row to row"
        if not self.persistent.any():
            return f"the target repeats its pattern every {self.season} rows"
        strength = 1 - float(self.near[self.persistent].mean())
        names = [self.sample.name(column) for column in np.flatnonzero(self.persistent).tolist()]
        return f"each row resembles the one before in {listing(names, 3)} (autocorrelation {strength:.2f})"
