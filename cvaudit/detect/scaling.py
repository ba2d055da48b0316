"""Finds features that were filled, standardised or decorrelated with statistics of exactly these rows."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cvaudit.data import Array, Dataset
from cvaudit.detect.features import FLOAT32_ERROR, FeatureSample, rounding_unit, sample_features

MOST_CONFIRMED = 200
_FEWEST_ROWS = 20
_FEWEST_FILLED = 3
_PRECISION = 0.01  # in standard errors: statistics of other rows come this close once in a hundred times


class Scaling(NamedTuple):
    filled: dict[str, int]  # how many rows hold the mean
    standardised: list[str]
    decorrelated: list[str]
    unconfirmed: int  # likely features past the cap


def scaling_traces(data: Dataset) -> Scaling:
    sample = data.once(sample_features)
    if data.rows < _FEWEST_ROWS:
        return Scaling({}, [], [], 0)
    features = np.flatnonzero((sample.distinct > 2) & (sample.known >= _FEWEST_ROWS))
    is_complete = sample.known[features] == len(sample.rows)
    means, deviations = sample.means[features], sample.deviations[features]
    # How far the mean of all rows can be from that of the sample.
    reach = deviations * (0.02 if sample.is_whole else 0.05 + 5 / np.sqrt(sample.known[features]))
    ordered, gap = sample.ascending[features], _FEWEST_FILLED - 1
    repeats = (ordered[:, gap:] == ordered[:, :-gap]) & is_complete[:, None]
    spiked = np.flatnonzero(repeats.any(axis=1))
    near = np.abs(ordered[spiked, gap:] - means[spiked, None]) <= reach[spiked, None]
    spiked = features[spiked[(repeats[spiked] & near).any(axis=1)]]
    off = np.abs(means) / np.maximum(reach, 1e-300)
    centred = features[off <= 1][np.argsort(off[off <= 1], kind="stable")]

    filled = {sample.names[f]: rows for f in spiked[:MOST_CONFIRMED] if (rows := _filled(sample, f))}
    exact = {f: found for f in np.sort(centred[:MOST_CONFIRMED]) if (found := _centred(sample, f))}
    standardised = [sample.names[f] for f, column in exact.items() if _has_unit_scale(column)]
    # Designed experiments have uncorrelated columns too, but of few values.
    varied = [f for f in exact if sample.distinct[f] > len(sample.rows) / 2]
    pairs = [(a, b) for a, b in pairwise(varied) if _uncorrelated(sample, a, b, exact[a], exact[b])]
    decorrelated = [sample.names[f] for f in sorted({f for pair in pairs for f in pair})]
    unconfirmed = max(len(spiked) - MOST_CONFIRMED, 0) * bool(filled)
    unconfirmed += max(len(centred) - MOST_CONFIRMED, 0) * (len(exact) == MOST_CONFIRMED)
    return Scaling(filled, standardised, decorrelated, unconfirmed)


def _filled(sample: FeatureSample, feature: int) -> int:
    """Filling with the mean leaves the mean as it was, so the filled value still equals it."""
    values, counts = np.unique(sample.numbers[feature], return_counts=True)
    whole = sample.whole(feature)
    mean = whole.mean()
    at = int(np.abs(values - mean).argmin())
    value, rest = values[at], np.delete(values, at)
    if counts[at] < _FEWEST_FILLED or not np.isfinite(mean):
        return 0
    deviation, column_unit = sample.deviations[feature], rounding_unit(rest)
    unit = rounding_unit(values[[at]]) if abs(value) > FLOAT32_ERROR * deviation else column_unit
    stands_out = counts[at] >= 3 * np.delete(counts, at).max() and len(values) >= 10
    has_more_digits = unit < column_unit / 50
    allowed = max(0.51 * unit, FLOAT32_ERROR * deviation)
    if (stands_out or has_more_digits) and abs(value - mean) <= allowed <= deviation / 100:
        return int(np.count_nonzero(whole == value))
    return 0


class _Centred(NamedTuple):
    rows: int
    deviation: float
    error: float  # that rounding can cause in a moment, in deviations


def _centred(sample: FeatureSample, feature: int) -> _Centred | None:
    values = sample.whole(feature)
    with np.errstate(invalid="ignore", over="ignore"):
        total = values.sum()
    if not np.isfinite(total):
        values = values[np.abs(values) < 1e100]
        total = values.sum()
    rows, part = len(values), sample.numbers[feature]
    deviation = float(sample.deviations[feature])
    if not abs(total) <= 0.1 * deviation * np.sqrt(rows):
        return None
    # Rounding errors cancel over distinct values only.
    independent = rows if sample.distinct[feature] > len(part) / 2 else sample.distinct[feature]
    error = rounding_unit(part) / deviation / np.sqrt(independent) + FLOAT32_ERROR
    error = min(error, _PRECISION / np.sqrt(rows))
    if abs(total) > error * deviation * rows:
        return None
    return _Centred(rows, float(np.sqrt(values @ values / rows)), error)


def _has_unit_scale(column: _Centred) -> bool:
    """Either definition of the standard deviation, or unit length."""
    scales = (1, np.sqrt(column.rows / (column.rows - 1)), np.sqrt(column.rows))
    return any(abs(column.deviation * scale - 1) <= 2 * column.error for scale in scales)


def _uncorrelated(sample: FeatureSample, a: int, b: int, first: _Centred, second: _Centred) -> bool:
    product: Array = sample.whole(a) @ sample.whole(b)
    return bool(
        abs(product) <= (first.error + second.error) * first.rows * first.deviation * second.deviation
    )
