"""Finds a few features that add up to the target, or multiply to it."""

from collections.abc import Iterator

import numpy as np

from cvaudit.data import Array
from cvaudit.detect.features import FeatureSample, rounding_unit
from cvaudit.detect.target_leak import LEAST_SURPRISE, MOST_EXCEPTIONS, Label, TargetLeak, arrangements

_MOST_TERMS = 12
_MOST_FACTORS = 4
_MOST_STEPS = 20
_MOST_ROWS = 500
_FEWEST_ROWS = 20


def sums(sample: FeatureSample, label: Label, taken: set[str]) -> Iterator[TargetLeak]:
    """Yield at most one sum of the features that are not `taken`."""
    free = np.array([name not in taken for name in sample.names], dtype=bool) & (sample.distinct > 1)
    for features, rows in _complete_parts(sample, np.flatnonzero(free)):
        matrix, y = np.nan_to_num(sample.numbers[features][:, rows], copy=False), label.values[rows]
        chosen = _select(matrix, y)
        if len(chosen) and (found := _exact_sum(matrix[chosen], y)):
            weights, share = found
            terms = [term for term in np.lexsort((chosen, weights < 0)) if weights[term]]
            if _could_be_luck(matrix[chosen[terms]], weights[terms], y, len(features)):
                continue
            names = [sample.names[feature] for feature in features[chosen[terms]]]
            offset = float(np.median(y - weights @ matrix[chosen]))
            offset *= abs(offset) > 0.01 * y.std()
            yield TargetLeak("sum", names, label.name, share, tuple(weights[terms].tolist()), float(offset))
            return


def products(sample: FeatureSample, label: Label, taken: set[str]) -> Iterator[TargetLeak]:
    """Yield at most one product or ratio, such as price * quantity: a sum of logarithms."""
    positive = (sample.numbers > 0) & (label.values > 0)
    usable = np.array([name not in taken for name in sample.names], dtype=bool) & (sample.distinct > 2)
    features = np.flatnonzero(usable & (positive.sum(axis=1) >= 0.9 * np.count_nonzero(label.values > 0)))
    rows = np.flatnonzero(positive[features].all(axis=0))[:_MOST_ROWS]
    if label.is_classes or len(features) < 2 or len(np.unique(label.values[rows])) < _FEWEST_ROWS:
        return
    values, y = sample.numbers[features][:, rows], label.values[rows]
    logs, truth = np.log(values), np.log(y)
    if not len(chosen := _select(logs, truth)):
        return
    powers = np.round(_weights(logs[chosen], truth))
    chosen, powers = chosen[powers != 0], powers[powers != 0]
    if not 1 < len(chosen) <= _MOST_FACTORS or np.abs(powers).max() > 3:
        return
    errors = truth - powers @ logs[chosen]
    # Rounding moves a logarithm by the unit over the value. Counts are exact.
    units = np.array([rounding_unit(factor) for factor in values[chosen]])
    slack = (rounding_unit(y) / y + (np.abs(powers) * units * (units != 1)) @ (1 / values[chosen])) / 2
    holds = np.abs(errors - np.median(errors)) <= np.minimum(slack + np.median(slack), 0.1 * truth.std())
    if holds.mean() >= 1 - MOST_EXCEPTIONS:
        order = np.lexsort((chosen, powers < 0))
        names = [sample.names[feature] for feature in features[chosen[order]]]
        factor = float(np.exp(np.median(errors)))
        yield TargetLeak(
            "product", names, label.name, float(holds.mean()), tuple(powers[order].tolist()), factor
        )


def _could_be_luck(terms: Array, weights: Array, y: Array, features: int) -> bool:
    """Among many features some add up to a rare class, and free weights fit any few distinct rows."""
    surprise = arrangements(np.unique(y, return_counts=True)[1])
    if surprise < LEAST_SURPRISE + len(terms) * np.log(2 * features):
        return True
    return bool((weights != np.round(weights)).any()) and np.unique(terms, axis=1).shape[1] < 4 * len(terms)


def _complete_parts(sample: FeatureSample, features: Array) -> Iterator[tuple[Array, Array]]:
    """A missing term either counted as zero, or its row has to be left out."""
    rows = np.arange(len(sample.rows))
    if not len(features) or len(rows) < _FEWEST_ROWS:
        return
    yield features, rows[:_MOST_ROWS]
    if (sample.known[features] < len(rows)).any():
        features = features[np.argsort(-sample.known[features], kind="stable")]
        left = np.logical_and.accumulate(~np.isnan(sample.numbers[features]), axis=0)
        enough = int(np.count_nonzero(left.sum(axis=1) >= max(_FEWEST_ROWS, len(rows) / 4)))
        if enough:
            yield np.sort(features[:enough]), rows[left[enough - 1]][:_MOST_ROWS]


def _select(matrix: Array, y: Array) -> Array:
    """Add the feature that explains most of what is left, while that helps. Nothing unless little is left."""
    centred, rest = matrix - matrix.mean(axis=1, keepdims=True), y - y.mean()
    norms, total = np.einsum("ij,ij->i", centred, centred), rest @ rest
    unused, products = norms.copy(), centred @ rest
    basis, chosen = np.empty((0, len(y))), []
    for _ in range(min(_MOST_STEPS, len(y) // 4)):
        gains = np.divide(products**2, unused, out=np.zeros(len(norms)), where=unused > 1e-9 * norms)
        best = int(gains.argmax())
        if not gains[best] or rest @ rest <= 1e-14 * total:
            break
        direction = centred[best] - (basis @ centred[best]) @ basis
        direction /= np.linalg.norm(direction)
        along, step = centred @ direction, direction @ rest
        unused, products, rest = unused - along**2, products - step * along, rest - step * direction
        basis = np.vstack([basis, direction])
        chosen.append(best)
    return np.array(chosen if rest @ rest <= 0.1 * total else [], dtype=int)


def _exact_sum(terms: Array, y: Array) -> tuple[Array, float] | None:
    """Return weights that someone could have written down, if they give the target up to rounding."""
    weights = _weights(terms, y)
    used = np.abs(weights) * terms.std(axis=1) > 1e-3 * y.std()
    used &= np.abs(weights) > 0.02 * np.abs(weights[used]).max(initial=0)
    if not 1 < used.sum() <= _MOST_TERMS:
        return None
    weights = np.zeros(len(terms))
    weights[used] = _weights(terms[used], y)
    units = np.array([rounding_unit(values) for values in (y, *terms)])
    equal = np.sign(weights) * np.abs(weights[used]).mean()
    # Any other weights are a noiseless regression problem, which is no mistake.
    for guess in (np.round(weights), equal, np.round(weights, 2)):
        errors = y - guess @ terms
        errors = np.abs(errors - np.median(errors))
        # Integers add up exactly, unless the weights are fractions.
        rounded = np.where(units == 1, 0, units)
        rounded[0] = rounded[0] if (guess == np.round(guess)).all() else units[0]
        allowed = rounded @ np.abs(np.r_[1, guess]) / 2 * 1.01 + 1e-9 * y.std()
        wrong = np.count_nonzero(errors > min(allowed, 0.1 * y.std()))
        if wrong <= MOST_EXCEPTIONS * np.count_nonzero(y != np.median(y)) and np.count_nonzero(guess) > 1:
            return guess, 1 - int(wrong) / len(y)
    return None


def _weights(terms: Array, y: Array) -> Array:
    """Least squares, fitted again without the worst rows, since a few totals are often mistyped."""
    scales = terms.std(axis=1)
    design = np.column_stack([(terms.T - terms.mean(axis=1)) / scales, np.ones(len(y))])
    weights = np.linalg.lstsq(design, y, rcond=None)[0]
    errors = np.abs(y - design @ weights)
    kept = errors <= max(np.quantile(errors, 1 - MOST_EXCEPTIONS), 0.1 * y.std())
    return np.asarray(np.linalg.lstsq(design[kept], y[kept], rcond=None)[0][:-1] / scales)
