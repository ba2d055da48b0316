"""Reads clusters and near copies from the distances between a row and its nearest neighbours."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from cvaudit.data import Array
from cvaudit.data.table import spread_rows
from cvaudit.infer.resemblance import LEAST_Z
from cvaudit.infer.sample import RankedSample
from cvaudit.infer.similar import standardised

FEWEST_ROWS = 40
_MOST_DISTANCES = 1_500_000
_MOST_NEIGHBOURS = 128
_RANKS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])


class Gap(NamedTuple):
    radius: float  # within the gap, in standard deviations
    apart: float  # the usual distance of the rows inside it
    size: float  # their usual number
    share: float  # of the rows that have such a gap

    @property
    def parts_copies(self) -> bool:
        """Whether these are copies of a row, and not several measurements of one source."""
        return (self.size <= 12 and self.apart <= 0.1) or (self.size <= 3 and self.apart <= 0.25)


class Neighbours:
    """The nearest neighbours of some of a sample's distinct rows, in the given columns."""

    def __init__(self, sample: RankedSample, names: list[str]) -> None:
        self.sample = sample
        frame = sample.data.table.frame[names]
        points = standardised(frame if sample.is_whole else frame.take(sample.rows))
        fingerprints = points @ np.random.default_rng(0).normal(size=points.shape[1])
        self.rows = np.sort(np.unique(fingerprints.round(10), return_index=True)[1])
        self.points = points[self.rows]
        self.asked = spread_rows(len(self.rows), min(max(_MOST_DISTANCES // len(self.rows), 150), 600))

    @cached_property
    def _nearest(self) -> tuple[Array, Array]:
        points, most = self.points, min(_MOST_NEIGHBOURS, len(self.points) // 5)
        lengths = np.einsum("ij,ij->i", points, points)
        squares = (-2 * points[self.asked]) @ points.T
        squares += lengths
        squares[np.arange(len(self.asked)), self.asked] = np.inf
        nearest = np.argpartition(squares, most, axis=1)[:, :most]
        squares = np.take_along_axis(squares, nearest, axis=1) + lengths[self.asked, None]
        order = np.argsort(squares, axis=1, kind="stable")
        distances = np.sqrt(np.maximum(np.take_along_axis(squares, order, axis=1), 1e-14))
        return np.take_along_axis(nearest, order, axis=1), distances

    @cached_property
    def target_distance(self) -> Array | None:
        """How far each neighbour's target is from the row's own: 1 on average for any two rows."""
        if self.sample.target is None:
            return None
        scores = self.sample.target_scores[:, self.rows]
        apart: Array = ((scores[:, self.asked, None] - scores[:, self._nearest[0]]) ** 2).mean(axis=0) / 2
        return apart

    def clear_gap(self) -> Gap | None:
        """Return what parts some rows' nearest neighbours from all the others, beyond chance.

        By chance, a clear gap after a row's nearest neighbours is rarer than a slightly less clear one.
        Near copies make it the other way round.
        """
        distances = self._nearest[1][:, :40]
        ratios = np.where(distances[:, :-1] < 0.5, distances[:, :-1] / distances[:, 1:], 1)
        last, rows = ratios.argmin(axis=1), np.arange(len(ratios))
        gaps = ratios[rows, last]
        for limit in (0.6, 0.45, 0.3, 0.2, 0.1, 0.03):
            inside = gaps < limit
            almost = np.count_nonzero(~inside & (gaps < min(2 * limit, limit + 0.15)))
            if inside.sum() < max(3 * almost + 6, 0.02 * len(gaps)):
                continue
            if (apart := self.target_distance) is not None:
                near, beyond = apart[inside, 0].mean(), apart[rows, last + 1][inside].mean()
                if near > max(0.5 * beyond, 0.002):
                    continue
            # Rows that are equal in coarse columns and close in the one fine column meet by chance.
            differences = self.points[self.asked[inside]] != self.points[self._nearest[0][inside, 0]]
            if (
                np.median(differences.sum(axis=1)) < 2
                and (self.points[1:] != self.points[0]).all(axis=0).sum() < 3
            ):
                continue
            inner, outer = distances[rows, last][inside], distances[rows, last + 1][inside]
            reach, room = np.quantile(inner, 0.9), np.quantile(outer, 0.1)
            if reach < room:
                radius = float(f"{min(np.sqrt(reach * room), 3 * reach):.2g}")
                return Gap(
                    radius, float(np.median(inner)), float(np.median(last[inside])) + 2, float(inside.mean())
                )
        return None

    def cluster_size(self) -> tuple[float, str] | None:
        """Return the size of the small clusters that the rows form, if the target goes with them.

        In a smooth cloud, taking twice as many neighbours reaches further by a steady factor. Where
        rows come in clusters, the factor jumps at the cluster's size and falls again after it.
        """
        logs = np.log(self._nearest[1])
        ranks = _RANKS[logs.shape[1] >= 2 * _RANKS]
        growths = (logs[:, 2 * ranks - 1] - logs[:, ranks - 1]) / (
            special.psi(2 * ranks) - special.psi(ranks)
        )
        growth = np.maximum(growths.mean(axis=0), 1e-9)
        jumps = growth[:, None] / growth * (ranks >= 2 * ranks[:, None])
        at, after = np.unravel_index(jumps.argmax(), jumps.shape)
        rank, jump, fall = int(ranks[at]), float(jumps.max()), growths[:, at] - growths[:, after]
        # The largest of many jumps was picked, and neighbours share their distances.
        if fall.mean() <= (LEAST_Z + 1) * fall.std() / np.sqrt(len(fall)):
            return None
        if self.target_distance is None:
            return (1.6 * rank, "") if jump >= 1.4 and rank > 2 else None
        # In three columns, a curled sheet of rows gives a small jump too.
        if jump < (1.15 if self.points.shape[1] > 3 else 1.6) or not (
            times := self._target_gain(rank, 2 * rank)
        ):
            return None
        return 1.6 * rank, f", and the target differs {times:.1f} times as much just outside one as within it"

    def _target_gain(self, inner: int, outer: int) -> float:
        """Return how many times further the target is past neighbour `outer` than up to neighbour `inner`.

        It is 0 where that could be chance, or where the inner distance is over three quarters of the outer.
        """
        apart = self.target_distance
        if apart is None or apart.shape[1] <= outer:
            return 0.0
        near, beyond = apart[:, :inner].mean(axis=1), apart[:, outer : 2 * outer].mean(axis=1)
        gain = beyond - near
        if (
            gain.mean() <= max(LEAST_Z * gain.std() / np.sqrt(len(gain)), 0.03)
            or near.mean() > 0.75 * beyond.mean()
        ):
            return 0.0
        return float(beyond.mean() / max(near.mean(), beyond.mean() / 100))
