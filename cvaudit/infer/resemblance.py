"""How much the rows that share a value resemble each other."""

from functools import cached_property

import numpy as np
from scipy import special

from cvaudit.data import Array
from cvaudit.data.table import join_codes
from cvaudit.infer.sample import RankedSample

_MOST_PAIRS, _MOST_CELLS = 2000, 80_000
_FEWEST_MEETINGS = 12  # chance gives none instead of this many once in 160,000 tries
LEAST_Z = 4.0  # standard errors


def subdivide(codes: Array, by: Array) -> Array:
    """Cut each group by a second code, in sorted order. Rows with code 0 keep it."""
    joined, known = np.zeros(len(codes), dtype=np.int32), codes > 0
    joined[known] = join_codes([codes[known], by[known]]) + 1
    return joined


def _pairs(sizes: Array) -> float:
    return float(sizes @ (sizes - 1)) / 2


class Levels:
    """The rows of a sample, grouped by a code; code 0 belongs to no group.

    Each within-group pair of rows is compared with a between-group pair. For numbers, the other group is
    the next value: people aged 40 resemble those aged 41, but patient 40 does not resemble patient 41.
    """

    def __init__(self, sample: RankedSample, codes: Array, own: list[int], ordered: bool) -> None:
        self.sample, self.codes, self.own, self.ordered = sample, codes, own, ordered
        self.sizes = np.bincount(codes)[1:]
        self.count, self.rows = len(self.sizes), int(self.sizes.sum())
        self.others = sample.varies.copy()
        self.others[own] = False

    @property
    def size(self) -> float:
        return self.rows / self.count

    @property
    def largest(self) -> float:
        """The share of rows in the largest group."""
        return float(self.sizes.max() / self.rows)

    @cached_property
    def repeated(self) -> float:
        """The share of rows whose value another row has too."""
        return float(self.sizes[self.sizes > 1].sum() / max(self.rows, 1))

    @cached_property
    def even(self) -> float:
        """The share of rows in groups of the commonest size."""
        rows_by_size = np.bincount(self.sizes, self.sizes)
        rows_by_size[:2] = 0
        return float(rows_by_size.max() / self.rows)

    @cached_property
    def adjacent(self) -> float:
        """The share of rows that follow a row of their group, out of those that could."""
        follows = (self.codes[1:] == self.codes[:-1]) & (self.codes[1:] > 0)
        return float(follows.sum() / max(self.rows - self.count, 1))

    @cached_property
    def pairs(self) -> tuple[Array, Array, Array]:
        """Rows, and for each a row of its group and one of another. Large groups get little more say."""
        random = np.random.default_rng(0)
        mixed = random.permutation(np.flatnonzero(self.codes))
        order = mixed[np.argsort(self.codes[mixed].astype(np.uint16), kind="stable")]
        level = self.codes[order] - 1
        starts = np.cumsum(self.sizes) - self.sizes
        pairs = min(_MOST_PAIRS, _MOST_CELLS // len(self.others))
        most = max(3, pairs // self.count)
        at = np.flatnonzero(np.arange(len(order)) - starts[level] < np.minimum(self.sizes - 1, most)[level])
        at = at[:: len(at) // pairs + 1]
        if self.ordered:
            other = level[at] + random.choice([-1, 1], len(at))
            other = np.where((other < 0) | (other == self.count), 2 * level[at] - other, other)
        else:
            other = level[random.permutation(at)]
            other = np.where(other == level[at], (other + 1) % self.count, other)
        return order[at], order[at + 1], order[starts[other] + random.integers(self.sizes[other])]

    @cached_property
    def distances(self) -> tuple[Array, Array]:
        rows, same_group, other_group = self.pairs
        return self.sample.distance(rows, same_group), self.sample.distance(rows, other_group)

    @cached_property
    def likeness(self) -> Array:
        """For each column, how much closer rows are within groups than between: up to 1, and 0 if unsure."""
        same_group, other_group = self.distances
        gain = other_group - same_group
        mean = gain.mean(axis=1)
        sure = mean > LEAST_Z * gain.std(axis=1) / np.sqrt(gain.shape[1])
        return np.where(sure & self.others, mean / np.maximum(other_group.mean(axis=1), 1), 0)

    @cached_property
    def constant(self) -> Array:
        """Which columns hardly ever differ within a group."""
        same_group, other_group = self.distances
        differs, could = (same_group > 0).sum(axis=1), (other_group > 0).sum(axis=1)
        return np.asarray(self.others & (differs <= 0.03 * could) & (could >= 10))

    @cached_property
    def counters(self) -> list[int]:
        """The columns that never repeat within a group, though chance says they would, as a visit number."""
        same_group, _ = self.distances
        rarely = (same_group == 0).mean(axis=1) <= 0.3 * self.sample.chance + 1 / same_group.shape[1]
        likely = self.sample.chance * _pairs(self.sizes) >= _FEWEST_MEETINGS
        columns = np.flatnonzero(self.others & rarely & likely)[:20].tolist()
        return [column for column in columns if self.never_repeats(self.sample.codes[column])]

    def never_repeats(self, other: Array) -> bool:
        """Whether each group has each of another column's codes once at most, against the odds."""
        codes, known = self.codes, (other > 0) & (self.codes > 0)
        if np.count_nonzero(known) < self.rows / 2:
            return False
        if not known.all():
            codes, other = codes[known], other[known]
        by_chance = _pairs(np.bincount(codes)) * _pairs(np.bincount(other)) / _pairs(np.array([len(codes)]))
        # 32 bits sort twice as fast, and hold any two codes of a sample.
        cells = np.sort(codes.astype(np.uint32) << 16 | other.astype(np.uint32))
        ties = cells[1:][cells[1:] == cells[:-1]]
        meetings = _pairs(np.unique(ties, return_counts=True)[1] + 1)
        return by_chance >= _FEWEST_MEETINGS and meetings <= 0.1 * by_chance

    @cached_property
    def _target_means(self) -> tuple[Array, Array]:
        """Each group's mean, for each target score, and the variance within groups."""
        scores = self.sample.target_scores
        means = np.array([np.bincount(self.codes, score)[1:] / self.sizes for score in scores])
        within = (scores[:, self.codes > 0] ** 2).sum(axis=1) - means**2 @ self.sizes
        return means, np.maximum(within / max(self.rows - self.count, 1), 1e-6)

    @cached_property
    def target_icc(self) -> float:
        """The share of the target's variance that belongs to the groups; 0 if it could be chance."""
        if self.sample.target is None or self.rows == self.count:
            return 0.0
        (means, within), sizes = self._target_means, self.sizes
        if self.ordered:
            weights, freedom = 1 / (1 / sizes[1:] + 1 / sizes[:-1]), 2 / 3 * (self.count - 1)
            between, size = (np.diff(means) ** 2 * weights).mean(axis=1), 2 * weights.mean()
        else:
            freedom = self.count - 1
            between = (means - (means @ sizes / self.rows)[:, None]) ** 2 @ sizes / freedom
            size = (self.rows - sizes @ sizes / self.rows) / freedom
        ratio = float(between.sum() / within.sum())
        if special.fdtrc(freedom * len(means), (self.rows - self.count) * len(means), ratio) > 0.002:
            return 0.0
        return float(min((between - within).mean() / size, 1))

    @cached_property
    def target_runs_on(self) -> bool:
        """Whether the target's mean moves gradually from one value to the next, as it does over time."""
        if self.sample.target is None or self.count < 10:
            return False
        means = self._target_means[0]
        roughness = (np.diff(means) ** 2).mean() / max(2 * means.var(axis=1).mean(), 1e-9)
        return bool(0 < roughness < min(0.5, 1 - 3 / np.sqrt(self.count)))
