"""Whether rows that follow each other resemble each other, and in what way."""

from functools import cached_property

import numpy as np

from cvaudit.data import Array
from cvaudit.data.table import spread_rows
from cvaudit.infer.resemblance import sure_mean
from cvaudit.infer.sample import RankedSample
from cvaudit.infer.scorer import Candidate, Signs

_MOST_PAIRS = 2000
_FAR = (3, 11)  # lags; a range of them, so that no season is hit every time
_LONG_RUN = 120
_SEASONS = (4, 7, 12, 24)


class RowSequence(Candidate):
    """A sample read in one order.

    In a series, a row is closer to the next than to one a few further on. In blocks, both are closer than
    any other row of its class. In a file that is only sorted, by class or by size, neither is.
    """

    kind = "order"

    def __init__(self, sample: RankedSample, order: Array) -> None:
        self.sample, self.order = sample, order

    @property
    def is_series(self) -> bool:
        """Whether rows that depend on their order are one series, and not blocks from several sources."""
        return sum(self.contributions("series").values()) > 0

    @property
    def is_blocks(self) -> bool:
        return self.is_likely and not self.is_series

    @cached_property
    def signs(self) -> Signs:
        sample, order, random = self.sample, self.order, np.random.default_rng(0)
        y = sample.codes[-1, order] * (sample.target is not None)
        by_class = np.lexsort((random.random(len(y)), y))
        starts = spread_rows(max(len(y) - _FAR[1], 1), _MOST_PAIRS)
        ends = [starts + 1, *(starts + random.integers(*_FAR, (2, len(starts))))]
        ends.append(np.roll(by_class, 1)[np.argsort(by_class)][starts])
        near, far, farther, control = (sample.distance(order[starts], order[end % len(y)]) for end in ends)
        steps = np.diff(sample.codes[:, run := order[:_MOST_PAIRS]])
        moves, changes = np.maximum(np.count_nonzero(steps, axis=1), 1), (steps != 0).mean(axis=1)
        slant = np.abs(np.sign(steps).sum(axis=1)) / moves * sample.ordered  # 1 in a sorted column
        free = sample.varies & (slant <= 0.6)
        falls = (steps * np.sign(np.median(steps, axis=1))[:, None] < -sample.levels[:, None] / 2).sum(axis=1)
        restarts, runs = (slant > 0.6) & (falls > 0), steps.shape[1] / falls.clip(1)
        # Where short blocks are each sorted by size, whatever goes with size climbs and falls back with it.
        for column in np.flatnonzero(restarts & (runs < _LONG_RUN)):
            free &= np.abs(sample.scores[:, order] @ sample.scores[column, order]) < 0.8 * len(y)
        turns = (np.sign(steps[:, 1:]) * np.sign(steps[:, :-1]) < 0).sum(axis=1) / moves
        moving = free & sample.ordered & (changes >= 0.25) & (turns >= 0.05)
        cuts, classes = np.count_nonzero(np.diff(y)), sample.levels[-1]
        by_classes = cuts < classes <= len(y) / 2 or cuts < min(2 * classes, len(y) / 4)
        is_sorted = by_classes or (cuts < 2 * classes and slant[-1] > 0.95)
        # Signs, so that the few jumps from one sorted block to the next have little say.
        gains = np.sign(np.array([far, farther]) - near)
        if by_classes:  # a row further on may differ just because it is of the next class
            gains *= (y[np.array(ends[1:3]) % len(y)] == y[starts])[:, None]
        persistence = moving * sure_mean(gains.mean(axis=0), 3)
        free[len(sample.names) :] = False
        alike, alike_far = (
            free * sure_mean(control - d) / control.mean(axis=1).clip(0.3) for d in (near, far)
        )
        trend = np.abs(sample.scores[:, order] @ np.linspace(-1, 1, len(y))) * 3**0.5 / len(y)
        whole = (free @ near) / max(free.sum(), 1) + 0.01
        target = sample.target_scores[:, order] * (sample.target is not None and not is_sorted)
        autocorrelation = sure_mean((target[:, 1:] * target[:, :-1]).mean(axis=0)).clip(0, 1)
        # A fine number that holds for a run of rows creeps on in a series, and starts afresh with a source.
        held = free & sample.ordered & (changes < 0.5) & (sample.chance < 0.1)
        return {
            "resets": ((np.abs(steps) > 1).sum(axis=1) / moves)[held].max(initial=0),
            "bursts": _bursts(free @ np.minimum(sample.distance(run[:-1], run[1:]), 3)),
            "persistence": persistence.max(),
            "wanders": (persistence * (slant < 0.2) * (changes > 0.65))[:-1].max(initial=0),
            "cycles": (restarts & (runs < _LONG_RUN)).any(),
            "slant": (slant * (changes > 0.25) * (slant < 1)).max(),
            "breadth": persistence.sum() / max(moving.sum(), 1),
            "autocorrelation": np.sqrt(autocorrelation) * (1 - slant[-1] * (changes[-1] > 0.25)),
            "season": _season(sample.scores[-1, run]) * (sample.ordered[-1] and sample.levels[-1] > 12),
            "restarts": (restarts & (runs >= _LONG_RUN) & (slant > 0.9)).any(),
            "target_persistence": persistence[-1],
            "trend": trend[-1] * (not is_sorted),
            "growing": np.log1p(
                len(set(trend[(trend > 0.95) & (slant > 0.4) & (slant < 0.99) & (changes > 0.5)].round(5)))
            ),
            "close": float(sure_mean(np.sign(free @ (control - near)))),
            "alike": np.log1p(alike @ (sample.chance < 0.1)),
            "alike_far": alike_far.sum() / max(free.sum(), 1),
            "sorted": is_sorted,
            "class_blocks": is_sorted * np.log1p(alike.sum()),
            "jumps": min(np.log(np.quantile(whole, 0.95) / np.median(whole)), 4),
            "measured": (sample.ordered & (sample.chance < 0.05)).mean(),
        }


def _bursts(steps: Array) -> float:
    """How much a large step follows a large one. The jump from one block to the next stands alone."""
    return float(np.corrcoef(steps[1:], steps[:-1])[0, 1]) if len(steps) > 2 else 0.0


def _season(values: Array) -> float:
    """How much more often the values come back after a usual period than a row sooner or later."""
    strengths = [0.0]
    for period in (period for period in _SEASONS if len(values) >= max(5 * period, 30)):
        starts = np.arange(len(values) - period - 1)
        before, at, after = (np.abs(values[starts + period + lag] - values[starts]) for lag in (-1, 0, 1))
        strengths.append(float(sure_mean((np.sign(before - at) + np.sign(after - at)) / 2)))
    return max(strengths)
