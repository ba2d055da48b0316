"""The target's autocorrelation over time."""

from typing import NamedTuple

import numpy as np

from cvaudit.data import Array, Dataset, TimeAxis

_FEWEST_TIMES = 50
_STRONG = 0.5
_LEAST_Z = 4


class Autocorrelation(NamedTuple):
    first: float  # the autocorrelation from one distinct time to the next
    lag: int  # in distinct times, the last at which it is strong; at most a tenth of the series
    fades: bool  # whether it is weak after that


def target_autocorrelation(data: Dataset, time: TimeAxis) -> Autocorrelation | None:
    """Return the autocorrelation of the target's mean at each time; None when there are too few."""
    if (target := data.target) is None:
        return None
    rows = slice(None) if time.known is None else time.known
    values = target.values.reshape(data.rows, -1)[:, 0][rows]
    if target.kind == "multiclass":
        values = values == target.totals.argmax()
    spread, means = np.var(values), _means(time.ranks[rows], values)
    if len(means) < _FEWEST_TIMES:
        return None
    # A steady trend is left out: no gap would make it fade.
    means -= _trend(means)
    power = float(means @ means)
    first = float(means[1:] @ means[:-1]) / power if power > 1e-12 * spread * len(means) and power else 0.0
    if first < max(_STRONG, _LEAST_Z / np.sqrt(len(means))):
        return Autocorrelation(first, 0, True)
    spectrum = np.abs(np.fft.rfft(means, 1 << (2 * len(means)).bit_length())) ** 2
    weak = np.fft.irfft(spectrum)[1 : len(means) // 10 + 2] < _STRONG * power
    return Autocorrelation(first, int(weak.argmax()) if weak.any() else len(weak) - 1, bool(weak.any()))


def _means(ranks: Array, values: Array) -> Array:
    sums, sizes = np.bincount(ranks, values), np.bincount(ranks)
    means: Array = np.divide(sums, sizes, out=sums, where=sizes > 0)[sizes > 0]
    return means


def _trend(means: Array) -> Array:
    steps = np.arange(len(means)) - (len(means) - 1) / 2
    steps *= (steps @ means) / (steps @ steps)
    steps += means.mean()
    return steps
