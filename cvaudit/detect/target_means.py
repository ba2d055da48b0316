"""Finds features that are the target's mean within a category, taken over all rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset
from cvaudit.detect.features import FeatureSample, rounding_unit, sample_features
from cvaudit.detect.target_leak import label_of

MOST_OUTPUTS = 50
_MOST_CANDIDATES = 100
_MOST_CATEGORIES = 200
_LEAST_SURPRISE = 12.0  # minus the logarithm of the chance
_LEAST_MATCHED = 0.9


class TargetMean(NamedTuple):
    column: str
    target: str
    category: str | None  # None when it is no longer in the table
    levels: int
    form: str  # "plain", "smoothed" or "leave-one-out"
    values: Array
    y: Array
    codes: Array


class _Match(NamedTuple):
    form: str
    share: float  # of the levels that could have differed


class _Levels(NamedTuple):
    """The features whose values repeat, each of which could be the category."""

    names: list[str]
    order: Array  # for each, the sampled rows level by level
    same: Array  # whether each of those rows has the level of the row before


def target_means(data: Dataset) -> list[TargetMean]:
    sample, found = data.once(sample_features), dict[str, TargetMean]()
    for name, y in _outputs(data):
        followed, centred = _candidates(sample, y)
        for features, explain in ((followed, _own_level), (centred, _leave_one_out)):
            for feature in features:
                if sample.names[feature] not in found and (mean := explain(sample, feature, name, y)):
                    found[mean.column] = mean
    return list(found.values())


def is_from(mean: TargetMean, rows: Array) -> bool:
    """Whether these rows alone give the column at least as well as all rows do."""
    unit = rounding_unit(np.unique(mean.values))
    part = _match(mean.values[rows], mean.y[rows], pd.factorize(mean.codes[rows])[0], unit)
    whole = _match(mean.values, mean.y, mean.codes, unit)
    return part is not None and whole is not None and part.share >= whole.share


def _outputs(data: Dataset) -> Iterator[tuple[str, Array]]:
    """Yield each form of the target whose mean one would take."""
    target = data.target
    if target is None:
        return
    for position in range(min(len(target.columns), MOST_OUTPUTS)):
        label = label_of(data, position, slice(None))
        if target.kind == "multilabel":
            label.values[:] -= label.values.min()
        yield label.name, label.values
        if target.kind == "binary":
            yield label.name, 1 - label.values
            if all(name.removesuffix(".0").lstrip("-").isdigit() for name in target.classes):
                numbers = np.array(target.classes, dtype=float)
                if numbers.tolist() != [0, 1]:
                    yield label.name, numbers[target.values]
        elif target.kind == "multiclass":
            for code in np.argsort(-target.totals, kind="stable")[:MOST_OUTPUTS]:
                yield label.name, target.values == code
        elif not target.is_classes and label.values.min() >= 0:
            yield f"log(1 + {label.name})", np.log1p(label.values)


def _candidates(sample: FeatureSample, y: Array) -> tuple[Array, Array]:
    """Return the features that could be means with, and without, each row's own target.

    Both stay within the target's range and around its mean. The target follows the first kind at a
    slope of at least 1.
    """
    low, high, part = float(y.min()), float(y.max()), y[sample.rows].astype(float)
    lowest = sample.ascending[:, 0]
    highest = sample.ascending[np.arange(len(lowest)), sample.known - 1]
    slack = 0.01 * (high - low)
    features = np.flatnonzero((lowest >= low - slack) & (highest <= high + slack) & (sample.deviations > 0))
    if not len(features):
        return features, features
    means, spread, known = sample.means[features], sample.deviations[features], sample.known[features]
    luck = 0 if sample.is_whole else 5 * np.hypot(part.std(), spread) / np.sqrt(known) / spread
    slopes = (sample.centred @ (part - part.mean()))[features] / known / spread**2
    # A sample with extra rows of rare classes lies off the centre, so the feature is compared with both.
    off = np.minimum(np.abs(means - y.mean()), np.abs(means - part.mean())) / spread
    ranked = np.argsort(off, kind="stable")
    followed = ranked[((slopes >= 0.5 - luck) & (off <= 0.5 + luck))[ranked]]
    centred = ranked[(off <= 0.1 + luck)[ranked]]
    return np.sort(features[followed[:_MOST_CANDIDATES]]), np.sort(features[centred[: _MOST_CANDIDATES // 5]])


def _levels(data: Dataset) -> _Levels:
    sample, names, parts = data.once(sample_features), [], []
    for features in (sample.others, sample):
        repeating = np.flatnonzero((features.distinct > 1) & (features.distinct < features.known))
        repeating = repeating[: _MOST_CATEGORIES if sample.sparse_columns is None else 0]
        names += [features.names[feature] for feature in repeating]
        parts.append(features.numbers[repeating])
    values = np.vstack(parts)
    return _Levels(names, np.argsort(values, axis=1), np.diff(np.sort(values, axis=1)) == 0)


def _own_level(sample: FeatureSample, feature: int, target: str, y: Array) -> TargetMean | None:
    name, part = sample.names[feature], sample.numbers[feature]
    unit, x = rounding_unit(np.unique(part)), sample.whole(feature)
    if _is_too_coarse(part, unit) or not _repeats(sample, feature, x):
        return None
    levels, y = sample.data.once(_levels), y.astype(float)
    changes = (np.abs(np.diff(part[levels.order])) > 0) & levels.same
    constant = np.flatnonzero(~changes.any(axis=1))
    coarsest = constant[np.argsort(-levels.same[constant].sum(axis=1), kind="stable")]
    for category in [*[levels.names[c] for c in coarsest if levels.names[c] != name][:3], None]:
        # With the category gone, the feature's own values tell the levels apart, unless two have one mean.
        column = sample.data.table[category] if category else None
        codes = column.filled_codes if column else pd.factorize(x, use_na_sentinel=False)[0]
        if match := _match(x, y, codes, unit):
            return TargetMean(name, target, category, int(codes.max()) + 1, match.form, x, y, codes)
    return None


def _is_too_coarse(x: Array, unit: float) -> bool:
    """Whether rounding this coarse would match any mean."""
    return bool(np.nanmax(x) - np.nanmin(x) < 4 * unit)


def _repeats(sample: FeatureSample, feature: int, x: Array) -> bool:
    if sample.distinct[feature] < sample.known[feature] or sample.is_whole:
        return bool(sample.distinct[feature] < sample.known[feature])
    # Small categories of a large table seldom meet in a sample.
    return any(np.count_nonzero(x == value) > 1 for value in sample.numbers[feature, :10])


def _match(x: Array, y: Array, codes: Array, unit: float) -> _Match | None:
    sizes = np.bincount(codes)
    given = np.empty(len(sizes))
    given[codes] = x
    centre, variance = y.mean(), y.var()
    means = np.bincount(codes, y) / sizes
    spreads = np.bincount(codes, (y - means[codes]) ** 2) / sizes
    # A level with one target value would also match a plain copy of the target.
    telling = np.isfinite(given) & (spreads > 1e-12 * variance)
    if telling.sum() < 2:
        return None
    sizes, given, means, spreads = sizes[telling], given[telling], means[telling], spreads[telling]
    allowed = 0.51 * unit
    # Means of a few coarse values coincide more often than their digits suggest.
    window = np.maximum(unit, rounding_unit(y[:: len(y) // 200 + 1]) / sizes**2.0)
    for form, weights, fitted in _shrinkages(given - centre, means - centre, sizes, spreads / variance):
        matched = np.abs(centre + weights * (means - centre) - given) <= allowed * (2 if fitted else 1)
        scatter = weights * np.sqrt(2 * np.pi * spreads / sizes) / (2 if fitted else 1)
        surprises = np.sort(np.log(np.maximum(scatter / window, 1))[matched])
        share = float(matched.mean())
        if share >= _LEAST_MATCHED and surprises[: len(surprises) - fitted].sum() >= _LEAST_SURPRISE:
            return _Match(form, share)
    return None


def _shrinkages(given: Array, means: Array, sizes: Array, spreads: Array) -> Iterator[tuple[str, Array, int]]:
    """Yield the usual weights of a level's own mean against the overall one, and the parameters fitted."""
    yield "plain", np.ones(len(sizes)), 0
    yield "smoothed", sizes / (sizes + spreads), 0  # scikit-learn's TargetEncoder
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = given / means
    usable = np.flatnonzero((weights > 1e-9) & (weights < 1 - 1e-9))
    if not len(usable):
        return
    # Rounding disturbs least the levels that moved most and stayed far from the centre.
    clear = np.abs(means[usable]) * weights[usable] * (1 - weights[usable])
    best = usable[np.argsort(-clear)[: max(len(usable) // 3, 3)]]
    odds, counts = weights[best] / (1 - weights[best]), sizes[best]
    prior = float(np.median(counts / odds))
    for rows in dict.fromkeys((round(prior), prior)):
        yield "smoothed", sizes / (sizes + rows), 1
    if np.ptp(counts):  # a logistic curve in the level's size, as category_encoders has it
        slope, offset = np.polyfit(counts, np.log(odds), 1)
        yield "smoothed", (1 + np.tanh((slope * sizes + offset) / 2)) / 2, 2


def _leave_one_out(sample: FeatureSample, feature: int, target: str, y: Array) -> TargetMean | None:
    """The mean of a level's other rows falls exactly as the row's own target rises."""
    levels, part = sample.data.once(_levels), sample.numbers[feature]
    slopes = np.diff(part[levels.order]) * np.diff(y[sample.rows].astype(float)[levels.order]) * levels.same
    for at in np.flatnonzero(~(slopes > 0).any(axis=1) & ((slopes < 0).sum(axis=1) >= 5))[:3]:
        unit, x, category = rounding_unit(part), sample.whole(feature), levels.names[at]
        codes = sample.data.table[category].filled_codes
        others = np.bincount(codes)[codes] - 1
        expected = (np.bincount(codes, y)[codes] - y) / np.maximum(others, 1)
        if (
            not _is_too_coarse(part, unit)
            and (np.abs(expected - x) <= 0.51 * unit)[others > 0].mean() >= 0.99
        ):
            name, count = sample.names[feature], int(codes.max()) + 1
            return TargetMean(name, target, category, count, "leave-one-out", x, y.astype(float), codes)
    return None
