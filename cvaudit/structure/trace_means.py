"""Finds features that are the target's mean within a category, taken over all rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit.facts import Array, Column, Dataset
from cvaudit.structure.restatement import label_of
from cvaudit.structure.trace_sample import Sample, rounding_unit, take_sample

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


def target_means(data: Dataset) -> list[TargetMean]:
    sample, found = data.once(take_sample), dict[str, TargetMean]()
    for name, y in _outputs(data):
        for feature in _candidates(sample, y):
            if sample.names[feature] not in found and (mean := _explain(sample, feature, name, y)):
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


def _candidates(sample: Sample, y: Array) -> Array:
    """A target mean stays within the target's range, and the target follows it at a slope of 1 or more."""
    low, high, centre = float(y.min()), float(y.max()), y.mean()
    lowest = sample.ascending[:, 0]
    highest = sample.ascending[np.arange(len(lowest)), sample.known - 1]
    slack = 0.01 * (high - low)
    features = np.flatnonzero((lowest >= low - slack) & (highest <= high + slack) & (sample.distinct > 1))
    x = sample.numbers[features]
    errors = np.nan_to_num(y[sample.rows] - x)
    products = errors * np.nan_to_num(x - centre)
    root = np.sqrt(len(sample.rows))
    follows = products.mean(axis=1) >= -5 * products.std(axis=1) / root
    # A sample with extra rows of rare classes lies off the centre, so the feature is compared with both.
    off = np.minimum(np.abs(errors.mean(axis=1)), np.abs(np.nanmean(x, axis=1) - centre))
    spread = np.nanstd(x, axis=1)
    centred = off <= 5 * errors.std(axis=1) / root + spread / 2
    kept = np.flatnonzero(follows & centred & (errors != 0).any(axis=1))
    return np.sort(features[kept[np.argsort(off[kept] / spread[kept])[:_MOST_CANDIDATES]]])


def _explain(sample: Sample, feature: int, target: str, y: Array) -> TargetMean | None:
    x, y, name = sample.whole(feature), y.astype(float), sample.names[feature]
    known = np.isfinite(x)
    unit = rounding_unit(np.unique(sample.numbers[feature]))
    if np.ptp(x[known]) < 4 * unit:  # so coarse that it would match any mean
        return None
    # The feature's own values tell the categories apart, unless two have the same mean.
    codes, values = pd.factorize(x, use_na_sentinel=False)
    if len(values) < 0.95 * len(x):
        match, category = _match(x, y, codes, unit), None
        for column in _categories(sample, feature, sample.numbers[feature]):
            if by_column := _match(x, y, column.filled_codes, unit):
                match, category, codes = by_column, column.name, column.filled_codes
                break
        if match:
            return TargetMean(name, target, category, int(codes.max()) + 1, match.form, x, y, codes)
    if abs(x[known].mean() - y.mean()) <= unit + y.std() / np.sqrt(len(y)):
        return _leave_one_out(sample, feature, target, x, y)
    return None


def _repeating_columns(sample: Sample, feature: int) -> Iterator[tuple[str, Array]]:
    """Yield other features whose values repeat, with their codes on the sampled rows."""
    for name in sample.others.names[:_MOST_CATEGORIES]:
        if len(sample.others[name].labels) < len(sample.rows):
            yield name, sample.others[name].filled_codes
    if sample.sparse_columns is None:
        for other in np.flatnonzero((sample.distinct > 1) & (sample.distinct < sample.known))[
            :_MOST_CATEGORIES
        ]:
            if other != feature:
                yield sample.names[other], pd.factorize(sample.numbers[other], use_na_sentinel=False)[0]


def _categories(sample: Sample, feature: int, x: Array) -> list[Column]:
    """Return the coarsest columns within whose levels `x` is constant."""
    found = []
    for name, codes in _repeating_columns(sample, feature):
        by_level = np.empty(codes.max() + 1)
        by_level[codes] = x
        if np.array_equal(by_level[codes], x, equal_nan=True):
            found.append((len(by_level), name))
    return [sample.data.table[name] for _, name in sorted(found, key=lambda entry: entry[0])[:3]]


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


def _leave_one_out(sample: Sample, feature: int, target: str, x: Array, y: Array) -> TargetMean | None:
    """The mean of the category's other rows falls exactly as the row's own target rises."""
    unit, part_x, part_y = rounding_unit(sample.numbers[feature]), x[sample.rows], y[sample.rows]
    for name, codes in _repeating_columns(sample, feature):
        order = np.argsort(codes, kind="stable")
        slopes = (np.diff(part_x[order]) * np.diff(part_y[order]))[np.diff(codes[order]) == 0]
        if (slopes > 0).any() or (slopes < 0).sum() < 5:
            continue
        codes = sample.data.table[name].filled_codes
        others = np.bincount(codes)[codes] - 1
        expected = (np.bincount(codes, y)[codes] - y) / np.maximum(others, 1)
        if (np.abs(expected - x) <= 0.51 * unit)[others > 0].mean() >= 0.99:
            return TargetMean(
                sample.names[feature], target, name, int(codes.max()) + 1, "leave-one-out", x, y, codes
            )
    return None
