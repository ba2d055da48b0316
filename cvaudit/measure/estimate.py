"""The statistics: differences between schemes, and how far chance could move them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cvaudit.data import Array
from cvaudit.measure.fitting import Scheme
from cvaudit.measure.windows import variation

# The jackknife holds the fitted models fixed, so it misses what other training rows would change.
_UNSEEN_VARIANCE = 1.5


class Estimate(NamedTuple):
    value: float
    without: Array  # the value without each block of independent rows
    plain: "Estimate | None" = None  # the same from plain means, where folds were scored together

    def minus(self, other: "Estimate") -> "Estimate":
        plain = (self.plain or self).minus(other.plain or other) if self.plain or other.plain else None
        return Estimate(self.value - other.value, self.without - other.without, plain)

    @property
    def pseudo_values(self) -> Array:
        """What each block alone says of the value, by the jackknife."""
        without = self.without[np.isfinite(self.without)]
        values: Array = (
            self.value + (len(without) - 1) * (without.mean() - without) if len(without) else without
        )
        return values

    def half_width(self, confidence: float) -> float | None:
        if len(values := self.pseudo_values) < 2:
            return None
        error = math.sqrt(_UNSEEN_VARIANCE * values.var(ddof=1) / len(values))
        return float(stdtrit(len(values) - 1, (1 + confidence) / 2) * error)

    def interval(self) -> tuple[float, float] | None:
        """At 90%."""
        if (half := self.half_width(0.9)) is None:
            return None
        values = (self.plain or self).pseudo_values  # only of a plain mean are they each block's own
        if len(values) >= 4 and self.value and (values * self.value > 0).all():
            # Every block agrees on the sign, and one bad window can be many times another. So take the
            # error as a share of the true value. The far end, 1 / (1 - share), is expanded to stay finite.
            share = half / abs(self.value)
            far = math.exp(share + min(share, 1) ** 2 / 2)
            low, high = sorted((self.value / (1 + share), self.value * far))
            return low, high
        return self.value - half, self.value + half


def estimate(schemes: list[Scheme], blocks: Array, sampled: Array) -> Estimate | None:
    """Average the schemes' scores. `blocks` numbers each row's block; `sampled` lists those in use."""
    parts, total = [], int(blocks.max()) + 1
    for scheme in schemes:
        if (mean := scheme.score) is None:
            continue
        scores = np.array([fit.without for _, fit in scheme.scored])[:, sampled]
        left = [_weights(scheme, fold.test, blocks[fold.test], total) for fold, _ in scheme.scored]
        weights = np.array(left)[:, sampled] * np.isfinite(scores)
        sums = weights.sum(axis=0)
        parts.append(
            (mean, (np.where(weights, scores, 0) * weights).sum(axis=0) / np.where(sums, sums, np.nan))
        )
    if not parts:
        return None
    means, withouts = zip(*parts, strict=True)
    plain = estimate([replace(scheme, pools=False) for scheme in schemes if scheme.pools], blocks, sampled)
    return Estimate(float(np.mean(means)), np.mean(withouts, axis=0), plain)


def _weights(scheme: Scheme, rows: Array, blocks: Array, total: int) -> Array:
    """Return what a fold weighs without each block."""
    if scheme.pools:
        return np.array([variation(scheme.model, rows[blocks != block]) for block in range(total)])
    # As much as is left of it, or a remnant of two rows would sway the mean.
    return 1 - np.bincount(blocks + 1, minlength=total + 1)[1:] / len(rows)


def spread(schemes: list[Scheme]) -> float | None:
    means = [scheme.score for scheme in schemes if scheme.is_complete and scheme.score is not None]
    return float(np.std(means, ddof=1)) if len(means) > 2 else None


def unit(metric: str, *scores: float | None) -> float:
    """Return what a difference is large or small against: 1 for a share, and for an error the error."""
    size = max((abs(score) for score in scores if score is not None), default=1)
    bounded = not metric.startswith("neg_") and "greater_is_better=False" not in metric and size <= 1
    return 1 if bounded or metric in ("r2", "explained_variance") else size


def effect(inflation: float, interval: tuple[float, float] | None, scale: float) -> str:
    low, high = interval or (-math.inf, math.inf)
    reach = max(-low, high)
    if reach <= 0.01 * scale or (
        low <= 0 <= high and abs(inflation) < 0.02 * scale and reach <= 0.06 * scale
    ):
        return "negligible"
    return "optimistic" if low > 0 else "pessimistic" if high < 0 else "unclear"
