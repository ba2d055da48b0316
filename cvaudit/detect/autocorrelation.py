"""The target's autocorrelation over time."""

from typing import NamedTuple

import numpy as np

from cvaudit.data import Dataset, TimeAxis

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
    rows = time.dated(np.arange(data.rows))
    values = target.values.reshape(data.rows, -1)[rows, 0]
    if target.kind == "multiclass":
        values = values == target.totals.argmax()
    sizes = np.bincount(time.ranks[rows])
    means = np.bincount(time.ranks[rows], values)[sizes > 0] / sizes[sizes > 0]
    if len(means) < _FEWEST_TIMES:
        return None
    # A steady trend is left out: no gap would make it fade.
    steps = np.arange(len(means)) - (len(means) - 1) / 2
    means -= means.mean() + steps * (steps @ means) / (steps @ steps)
    power = float(means @ means)
    first = (
        float(means[1:] @ means[:-1]) / power
        if power > 1e-12 * np.var(values) * len(means) and power
        else 0.0
    )
    if first < max(_STRONG, _LEAST_Z / np.sqrt(len(means))):
        return Autocorrelation(first, 0, True)
    spectrum = np.abs(np.fft.rfft(means, 1 << (2 * len(means)).bit_length())) ** 2
    weak = np.fft.irfft(spectrum)[1 : len(means) // 10 + 2] < _STRONG * power
    return Autocorrelation(first, int(weak.argmax()) if weak.any() else len(weak) - 1, bool(weak.any()))
