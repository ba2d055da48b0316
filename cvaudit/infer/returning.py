"""Whether the rows of one wave, such as a year or a visit, come back in the next.

If every row were a new source, its own wave would hold as good a match for it as the next wave does, however
the columns depend on each other. A source that comes back is in the next wave once more, but not in its own.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from cvaudit.data import Array
from cvaudit.infer.resemblance import LEAST_Z, subdivide
from cvaudit.infer.sample import RankedSample

_FEWEST_MEMBERS = 5
_MOST_CELLS = 300_000
_MOST_STEPS, _MOST_ASKED, _MOST_RIVALS = 40, 240, 5000
_MOST_TRAITS = 8


class Mix(NamedTuple):
    """How much the counts of some values change from wave to wave."""

    change: float  # 1 for new rows in every wave, and 0 for the same ones
    sureness: float  # standard errors below chance


class Matches(NamedTuple):
    ahead: float  # the share of rows whose closest match is in the next wave; 0 if it could be chance
    share_target: bool  # whether a row's match in the next wave has a similar target


class Waves:
    """A sample's rows, grouped by a column whose codes are in order. Code 0 belongs to no wave."""

    def __init__(self, sample: RankedSample, column: int, codes: Array) -> None:
        self.name = sample.names[column]
        self.sample, self.column, self.codes = sample, column, codes
        self.sizes = np.bincount(codes)
        smaller, larger = np.sort([self.sizes[1:-1], self.sizes[2:]], axis=0)
        # The waves that have a next one of about their size.
        self.steps = 1 + np.flatnonzero((smaller >= _FEWEST_MEMBERS) & (smaller >= 0.6 * larger))
        self.steadiness = float(smaller.sum() / max(larger.sum(), 1))

    @property
    def are_usable(self) -> bool:
        return bool(self.sizes[np.union1d(self.steps, self.steps + 1)].sum() >= 0.6 * self.sample.size)

    @property
    def are_planned(self) -> bool:
        """Whether the waves are far more equal in size than the values of a category would be."""
        now, then = self.sizes[self.steps], self.sizes[self.steps + 1]
        change = float(((now - then) ** 2 / (now + then)).sum())
        return bool(change <= 0.25 * len(now) and special.chdtr(len(now), change) < 0.01)

    @property
    def dwindle(self) -> bool:
        """Whether no wave is larger than the one before, as when members only leave."""
        return bool((np.diff(self.sizes[1:]) <= 0.02 * self.sizes[1:-1]).all())

    def mix(self, values: Array) -> Mix:
        """Compare each wave's counts with the next wave's, by a chi-squared test for too good a fit."""
        kinds, waves = int(values.max()) + 1, len(self.sizes)
        if kinds * waves > _MOST_CELLS:
            return Mix(1, 0)
        counts = np.bincount(self.codes * kinds + values, minlength=kinds * waves).reshape(waves, kinds)
        now, then = counts[self.steps].astype(float), counts[self.steps + 1].astype(float)
        rows_now, rows_then = self.sizes[self.steps, None], self.sizes[self.steps + 1, None]
        both = now + then
        change = ((now * rows_then - then * rows_now) ** 2 / np.maximum(rows_now * rows_then * both, 1)).sum()
        freedom = np.count_nonzero(both) - len(self.steps)
        spread = np.sqrt(max(2 * (1 - 1 / both[both > 0]).sum(), 1))
        return Mix(float(change / freedom), float((freedom - change) / spread)) if freedom else Mix(1, 0)

    def traits(self, columns: list[int]) -> tuple[list[int], Array]:
        """Return the columns whose joint values come back together, and a code for those values."""
        kept: list[int] = []
        codes, best = np.ones(self.sample.size, dtype=np.int32), 0.0
        mixes = {column: self.mix(self.sample.codes[column]) for column in columns}
        steady = [column for column in columns if mixes[column].change < 0.8]
        for column in sorted(steady, key=lambda column: -mixes[column].sureness)[:_MOST_TRAITS]:
            finer = subdivide(codes, self.sample.codes[column])
            mix = self.mix(finer)
            if mix.change <= 0.6 and mix.sureness > best:
                codes, kept, best = finer, [*kept, column], mix.sureness
        return sorted(kept) if best >= LEAST_Z else [], codes

    @cached_property
    def members(self) -> list[Array]:
        return np.split(np.argsort(self.codes, kind="stable"), np.cumsum(self.sizes)[:-1])

    def matches(self, columns: list[int]) -> Matches:
        """Look for some rows' closest matches in these columns, in their own wave and in the next."""
        steps = self.steps[:: len(self.steps) // _MOST_STEPS + 1]
        points, random = self.sample.scores[columns].T, np.random.default_rng(0)
        leads, targets = [], []
        for step in steps:
            # Each row gets as many rivals in its own wave as in the next, so that the odds are even.
            size = min(self.sizes[step : step + 2].min(), _MOST_RIVALS)
            waves = [random.permutation(rows)[:size] for rows in self.members[step : step + 2]]
            own, following = (points[rows] - points[rows].mean(axis=0) for rows in waves)
            asked = own[: _MOST_ASKED // len(steps)]
            at_home, ahead = _squared_distances(asked, own), _squared_distances(asked, following)
            np.fill_diagonal(at_home, np.inf)
            # Centring has brought the two waves closer by this factor. Nor is a row its own rival.
            closer = np.sign(at_home.min(axis=1) * (1 - 1 / size) - ahead.min(axis=1))
            leads.append(closer - 1 / (2 * size - 1))
            now, then = (self.sample.target_scores[0, rows] for rows in waves)
            targets.append([now[: len(asked)] - now.mean(), then[ahead.argmin(axis=1)] - then.mean()])
        lead = np.concatenate(leads)
        least = max(0.2, LEAST_Z / np.sqrt(len(lead)))
        return Matches(
            float(1 + lead.mean()) / 2 if lead.mean() >= least else 0.0,
            bool(np.corrcoef(np.hstack(targets))[0, 1] >= least),
        )


def _squared_distances(first: Array, second: Array) -> Array:
    squares: Array = (-2 * first) @ second.T
    squares += (second**2).sum(axis=1)
    squares += (first**2).sum(axis=1)[:, None]
    return squares
