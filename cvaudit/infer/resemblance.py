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


def sure_mean(gains: Array, z: float = LEAST_Z) -> Array:
    """Return the mean along the last axis, or 0 where it could be chance."""
    mean = gains.mean(axis=-1)
    return np.where(mean > z * gains.std(axis=-1) / np.sqrt(gains.shape[-1]), mean, 0)


def _pairs(codes: Array) -> float:
    sizes = np.unique(codes, return_counts=True)[1]
    return float(sizes @ (sizes - 1)) / 2


class Levels:
    """The rows of a sample, grouped by a code; code 0 belongs to no group.

    Each within-group pair of rows is compared with a between-group pair. For numbers, the other group is
    the next value: people aged 40 resemble those aged 41, but patient 40 does not resemble patient 41.
    """

    def __init__(self, sample: RankedSample, codes: Array, own: list[int], ordered: bool) -> None:
        self.sample, self.codes, self.own, self.ordered = sample, codes, own, ordered
        self.sizes = sizes = np.bincount(codes)[1:]
        self.count, self.rows = len(sizes), int(sizes.sum())
        self.repeated = float(sizes[sizes > 1].sum() / max(self.rows, 1))  # share of rows that are not alone
        self.others = sample.varies.copy()
        self.others[own] = False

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
        within, between = self.distances
        return np.asarray(self.others * sure_mean(between - within) / np.maximum(between.mean(axis=1), 1))

    @cached_property
    def constant(self) -> Array:
        """Which columns hardly ever differ within a group."""
        differs, could = ((distances > 0).sum(axis=1) for distances in self.distances)
        return np.asarray(self.others & (differs <= 0.03 * could) & (could >= 10))

    @cached_property
    def counters(self) -> list[int]:
        """The columns that never repeat within a group, though chance says they would, as a visit number."""
        within, chance = self.distances[0], self.sample.chance
        rarely = (within == 0).mean(axis=1) <= 0.3 * chance + 1 / within.shape[1]
        likely = chance * (self.sizes @ (self.sizes - 1)) / 2 >= _FEWEST_MEETINGS
        columns = np.flatnonzero(self.others & rarely & likely)[:20].tolist()
        return [column for column in columns if self.never_repeats(self.sample.codes[column])]

    def never_repeats(self, other: Array) -> bool:
        """Whether each group has each of another column's codes once at most, against the odds."""
        known = (other > 0) & (self.codes > 0)
        codes, other = self.codes[known].astype(np.uint32), other[known].astype(np.uint32)
        by_chance = _pairs(codes) * _pairs(other) / max(len(codes) * (len(codes) - 1) / 2, 1)
        is_testable = by_chance >= _FEWEST_MEETINGS and len(codes) >= self.rows / 2
        return is_testable and _pairs(codes << 16 | other) <= 0.1 * by_chance

    @cached_property
    def target_icc(self) -> float:
        """The share of the target's variance that belongs to the groups; 0 if it could be chance."""
        if self.sample.target is None or self.rows == self.count:
            return 0.0
        scores, sizes = self.sample.target_scores, self.sizes
        means = np.array([np.bincount(self.codes, score)[1:] / sizes for score in scores])
        within = (scores[:, self.codes > 0] ** 2).sum(axis=1) - means**2 @ sizes
        within = np.maximum(within / (self.rows - self.count), 1e-6)
        if self.ordered:
            weights, freedom = 1 / (1 / sizes[1:] + 1 / sizes[:-1]), 2 / 3 * (self.count - 1)
            between, size = (np.diff(means) ** 2 * weights).mean(axis=1), 2 * weights.mean()
        else:
            freedom = self.count - 1
            between = (means - (means @ sizes / self.rows)[:, None]) ** 2 @ sizes / freedom
            size = (self.rows - sizes @ sizes / self.rows) / freedom
        ratio = float(between.sum() / within.sum())
        chance = special.fdtrc(freedom * len(means), (self.rows - self.count) * len(means), ratio)
        return float(min((between - within).mean() / size, 1)) if chance <= 0.002 else 0.0

    @cached_property
    def lift(self) -> float:
        """How well its group predicts a row's target, beyond what its nearest rows of other groups do.

        It is a partial correlation, and no row predicts itself. A plain category has little, since rows
        that are alike in the other features have much the same target.
        """
        if self.sample.target is None:
            return 0.0
        (rows, nearest), scores, codes = self.sample.nearest, self.sample.target_scores, self.codes
        sizes = np.r_[0, self.sizes][codes[rows]]
        rows, nearest, sizes = rows[sizes > 1], nearest[sizes > 1], sizes[sizes > 1]
        if len(rows) < 20:
            return 0.0
        outside = codes[nearest] != codes[rows, None]
        outside &= outside.cumsum(axis=1) <= 10
        near = (scores[:, nearest] * outside).sum(axis=2) / np.maximum(outside.sum(axis=1), 1)
        own = scores[:, rows]
        mates = (np.array([np.bincount(codes, score)[codes[rows]] for score in scores]) - own) / (sizes - 1)
        (_, ab, ac), (_, _, bc), _ = np.nan_to_num(np.corrcoef([own.ravel(), mates.ravel(), near.ravel()]))
        partial = (ab - ac * bc) / np.sqrt(max((1 - ac**2) * (1 - bc**2), 1e-6))
        return float(np.clip(partial - 2 / np.sqrt(len(rows)), 0, 1))
