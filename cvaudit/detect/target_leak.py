"""Finds single features that say what the target says, in other words."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln
from scipy.stats import kendalltau, rankdata

from cvaudit.data import Array, Dataset, Structure
from cvaudit.data.labels import names_same_outcome
from cvaudit.detect.features import Features, FeatureSample

Kind = Literal[
    "copy", "recoding", "coarser", "monotone", "bins", "cut", "separation", "row id", "missingness",
    "sum", "product", "any", "comparison",
]  # fmt: skip

MOST_EXCEPTIONS = 0.02  # as a share of the errors that a constant guess makes
# A flag that is the class under another name is often stale or mistyped on a few rows.
_MOST_STALE_ROWS, _MOST_STALE_EXCEPTIONS = 0.025, 0.2
_LEAST_RANK_CORRELATION = 0.999
LEAST_SURPRISE = 20.0  # minus the logarithm of the chance, before allowing for the number of features
_SURPRISE_OF_HUNDREDS_OF_ROWS = 200.0
_MOST_NOISE_IN_A_COPY = 0.003  # as a share of the target's variance
_MOST_NOISE_IN_CLASSES = 0.11  # the deviation within a class, over the least distance between two
_MOST_BINS = 20
_FEWEST_RANKS = 50
_MOST_CANDIDATES = 40


class Label(NamedTuple):
    """One column of the target, on the sampled rows."""

    name: str
    values: Array  # the numbers, or the class codes where the classes are text
    is_classes: bool
    is_ordered: bool

    def at(self, rows: Array) -> "Label":
        return self._replace(values=self.values[rows])


class TargetLeak(NamedTuple):
    kind: Kind
    columns: list[str]
    target: str
    share: float  # of the rows that were compared, those on which it holds
    weights: tuple[float, ...] = ()
    offset: float = 0.0


class _Fit(NamedTuple):
    share: float
    surprise: float


def label_of(data: Dataset, position: int, rows: Array | slice) -> Label:
    target = data.target
    assert target is not None
    name, values = target.columns[position], target.values.reshape(data.rows, -1)[rows, position]
    if target.kind == "multiclass":
        numbers = pd.to_numeric(pd.Series(target.classes), errors="coerce").to_numpy(dtype=float)
        if np.isfinite(numbers).all():
            return Label(name, numbers[values], True, True)
    return Label(name, values.astype(float), target.is_classes, not target.is_classes)


def single_features(sample: FeatureSample, label: Label, structure: Structure) -> Iterator[TargetLeak]:
    time = structure.time
    least = LEAST_SURPRISE + np.log(len(sample.names) + len(sample.others.names) + 1)
    clock = set(time.columns if time else ())
    trends = time is not None and bool(_steps(time.values[sample.rows], label.values, True, least))
    entities = {name for entity in structure.entities for name in entity.columns}

    # The orders in which one row may follow from another: the file's, and by entity and time.
    axes = [*([time.values] if time else []), *(entity.codes for entity in structure.entities[:1])]
    places = np.array([sample.rows, np.argsort(np.lexsort([sample.rows, *(a[sample.rows] for a in axes)]))])

    def judge(name: str, values: Array, is_number: bool) -> Iterator[TargetLeak]:
        known = np.flatnonzero(~np.isnan(values))
        if name in clock or len(known) < len(values) / 2:
            return
        x, y = values[known], label.at(known)
        found = _copy(x, y, sample.rows[known]) if is_number else None
        found = found or (None if name in entities else _recoding(x, y, least))
        found = found or (_coarser(x, y, least) if names_same_outcome(name, label.name) else None)
        # Whatever only grows with time is in the order of a target that does too.
        found = found or (None if trends else _in_order(x, y, is_number, least))
        if not found and is_number and not trends and name not in entities:
            found = _nearly_monotone(x, y, places[:, known], time is None)
        if found and name in entities and found[0] in ("cut", "separation"):
            found = "row id", found[1]
        if found:
            yield TargetLeak(found[0], [name], label.name, found[1])

    for features in (sample, sample.others):
        for feature in _candidates(features, label):
            yield from judge(features.names[feature], features.numbers[feature], features is sample)
        yield from _missingness(features, label, least)


def _candidates(sample: Features, label: Label) -> Array:
    """Rank the features cheaply: sorted by a leak, the target moves little, and vice versa."""
    ranks = np.unique(label.values, return_inverse=True)[1].astype(np.int16)
    moves = np.diff(ranks[sample.order], axis=1)
    moves = moves != 0 if label.is_classes else np.abs(moves)
    usual = np.diff(ranks) != 0 if label.is_classes else np.abs(np.diff(ranks))
    pairs = np.maximum(sample.known - 1, 1)
    counted = np.arange(moves.shape[1]) < pairs[:, None]
    roughness = moves.sum(axis=1, where=counted) / pairs / max(usual.mean(), 1e-9)
    if label.is_ordered:
        coarse = np.flatnonzero(sample.distinct < len(ranks) / 4)
        roughness[coarse] = np.minimum(roughness[coarse], _roughness(sample.numbers[coarse], label))
    roughness[(sample.distinct < 2) | (sample.known < len(ranks) / 2)] = 1
    best = np.argsort(roughness, kind="stable")[:_MOST_CANDIDATES]
    return np.sort(best[roughness[best] < 0.5])


def _roughness(features: Array, label: Label) -> Array:
    """How often each feature changes along the sorted target, against how often in random order."""

    def changes(values: Array) -> Array:
        return np.asarray(((values[:, 1:] > values[:, :-1]) | (values[:, 1:] < values[:, :-1])).sum(axis=1))

    return np.asarray(changes(features[:, np.argsort(label.values)]) / np.maximum(changes(features), 1))


def _missingness(features: Features, label: Label, least: float) -> Iterator[TargetLeak]:
    partial = np.flatnonzero((features.known > 0) & (features.known < len(label.values)))
    names, missing = [features.names[f] for f in partial], np.isnan(features.numbers[partial])
    roughness = _roughness(missing, label)
    for feature in np.sort(np.argsort(roughness, kind="stable")[:_MOST_CANDIDATES]):
        if roughness[feature] < 0.5:
            x = missing[feature].astype(float)
            if (
                fit := _lookup(label.values, x, least)
                if label.is_classes
                else _steps(label.values, x, False, least)
            ):
                yield TargetLeak("missingness", [names[feature]], label.name, fit.share)


def _copy(x: Array, label: Label, rows: Array) -> tuple[Kind, float] | None:
    """The target itself, at most with a little noise."""
    y = label.values
    if label.is_classes or len(y) < 10 or len(np.unique(y)) < 3:
        return None
    errors = (x - y) ** 2
    # In a series the last value is close too, so a copy has to be far closer, or off by mere noise in a
    # table that is sorted by the target.
    order = np.argsort(rows)
    steps, offsets = np.diff(y[order]), (x - y)[order]
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    is_noise = offsets[1:] @ offsets[:-1] <= 0.3 * errors.sum()
    beats_last = (is_sorted and is_noise) or errors.mean() <= 0.02 * (steps**2).mean()
    # A few huge values make any predictor look close. Added noise is the same for large and small ones.
    typical = np.median(errors) <= _MOST_NOISE_IN_A_COPY * np.median((y - np.median(y)) ** 2)
    is_even = errors.mean() <= 3 * np.median(errors)
    close = errors.mean() <= _MOST_NOISE_IN_A_COPY * y.var()
    # The same quantity at another time, or from another source, is mostly off to one side.
    is_unbiased = abs(np.sign(offsets).mean()) <= 0.05 + 3 / np.sqrt(len(y))
    return ("copy", 1.0) if close and is_unbiased and beats_last and (typical or is_even) else None


def _nearly_monotone(x: Array, label: Label, places: Array, is_timeless: bool) -> tuple[Kind, float] | None:
    """The target on another scale, with a little noise. The share is that of pairs in the same order."""
    if label.is_classes or min(len(np.unique(x)), len(np.unique(label.values))) < _FEWEST_RANKS:
        return None
    ranks, truth = rankdata(x), rankdata(label.values)
    if abs(correlation := np.corrcoef(ranks, truth)[0, 1]) < _LEAST_RANK_CORRELATION:
        return None
    # Two series that drift together, as a day's high and its close do, still part from step to step.
    for order in np.argsort(places):
        steps = np.diff(truth[order])
        errors = np.diff(np.sign(correlation) * ranks[order]) - steps
        is_sorted = is_timeless and ((steps >= 0).all() or (steps <= 0).all())
        if not is_sorted and np.quantile(np.abs(errors), 0.75) > 0.2 * np.quantile(np.abs(steps), 0.75):
            return None
    return "monotone", float(1 + abs(kendalltau(ranks, truth).statistic)) / 2


def _recoding(x: Array, label: Label, least: float) -> tuple[Kind, float] | None:
    """Other names for the classes. With many more levels than classes it is an entity, not a name."""
    levels, classes = len(np.unique(x)), len(np.unique(label.values))
    if not label.is_classes or levels > classes + min(classes, 3):
        return None
    fit = _lookup(x, label.values, least)
    return ("recoding", fit.share) if fit else None


def _coarser(x: Array, label: Label, least: float) -> tuple[Kind, float] | None:
    """Some classes, lumped together. Only its name tells this from a trait that those classes have."""
    fit = _lookup(label.values, x, least) if label.is_classes and len(np.unique(x)) == 2 else None
    return ("coarser", fit.share) if fit else None


def _in_order(x: Array, label: Label, is_number: bool, least: float) -> tuple[Kind, float] | None:
    y, levels = label.values, len(np.unique(x))
    names_rows = levels == len(x) and bool((x == np.round(x)).all())
    if (is_number or names_rows) and (fit := _steps(x, y, not label.is_classes, least)):
        if names_rows and (not is_number or label.is_classes or np.ptp(x) == len(x) - 1):
            return "row id", fit.share
        if not label.is_classes:
            return ("monotone" if levels <= 2 * len(np.unique(y)) else "cut"), fit.share
        if not _has_gaps(x, y):
            return "cut", fit.share
        # Two species can differ this cleanly in a small table.
        centres = pd.Series(x).groupby(y).transform("mean").to_numpy()
        is_tight = (x - centres).std() <= _MOST_NOISE_IN_CLASSES * np.diff(np.unique(centres)).min()
        if is_tight or fit.surprise >= _SURPRISE_OF_HUNDREDS_OF_ROWS:
            return "separation", fit.share
    if not label.is_ordered:
        return None
    # Named bins come in any order. Many levels in no order are entities with one target value each.
    is_coarse = 2 * levels <= len(np.unique(y))
    in_any_order = is_coarse and levels <= _MOST_BINS
    if (is_number or in_any_order) and (fit := _bins(x, label, least, not in_any_order)):
        return ("bins" if is_coarse else "monotone"), fit.share
    return None


def _bins(x: Array, label: Label, least: float, is_ordered: bool = False) -> _Fit | None:
    """Each level of the feature is one stretch of the target."""
    y = label.values
    if label.is_classes:  # a trait of some classes follows their numbering by luck
        if len(np.unique(y)) < 5:
            return None
        least = max(least, _SURPRISE_OF_HUNDREDS_OF_ROWS)
    elif len(levels := np.unique(x)) == 2 and any(not np.ptp(y[x == level]) for level in levels):
        return None  # a switch, as a closed shop sells nothing, says nothing of the other rows
    fit = _steps(y, x, is_ordered, least)
    return fit if fit and (is_ordered or not _has_gaps(y, x)) else None


def _steps(fine: Array, coarse: Array, is_ordered: bool, least: float) -> _Fit | None:
    """Test whether each level of `coarse` takes one stretch of the sorted `fine`."""
    by_fine = np.argsort(fine, kind="stable")
    fine = fine[by_fine]
    _, codes, sizes = np.unique(coarse[by_fine], return_inverse=True, return_counts=True)
    places = np.bincount(codes, np.arange(len(codes))) / sizes
    levels = np.arange(len(sizes))
    rising = levels if places[0] <= places[-1] else levels[::-1]
    order = rising if is_ordered else np.argsort(places)
    misplaced = codes != np.repeat(order, sizes[order])
    wrong, tied = int(misplaced.sum()), 0
    if len(sizes) > _MOST_BINS:  # a stray row shifts every later stretch, but breaks the order only once
        wrong = min(wrong, 2 * int(np.count_nonzero(np.diff(np.argsort(order)[codes]) < 0)))
    else:  # a measurement that was rounded after the cut has both levels at the threshold
        starts = np.cumsum(sizes[order])[:-1]
        tied = int(np.isin(fine[misplaced], fine[starts][fine[starts] == fine[starts - 1]]).sum())
        tied = tied if tied <= 4 * MOST_EXCEPTIONS * (len(codes) - sizes.max()) else 0
    freedom = np.log(2) if is_ordered else gammaln(len(sizes) + 1)
    fit = _fit(sizes, wrong, freedom, least, tied)
    return fit if fit and not _is_luck_of_entities(fine, codes, freedom) else None


def _is_luck_of_entities(ascending: Array, codes: Array, freedom: float) -> bool:
    """Two traits of a few entities fall in one order by luck, however many rows each entity has."""
    firsts = np.flatnonzero(np.diff(ascending, prepend=-np.inf))
    gaps = np.diff(ascending[firsts])
    is_scale = not len(gaps) or np.median(gaps) <= 1.01 * gaps.min()
    # A value that far more rows share than any usual one, as a refund of zero, is not one entity's.
    rows = np.diff(firsts, append=len(codes))
    entities = np.where(rows > 10 * np.median(rows), rows / np.median(rows), 1)
    return not is_scale and arrangements(np.bincount(codes[firsts], entities)) - freedom < LEAST_SURPRISE / 3


def arrangements(sizes: Array) -> float:
    """The logarithm of the number of ways to order levels of these sizes."""
    return float(gammaln(sizes.sum() + 1) - gammaln(sizes + 1).sum())


def _lookup(keys: Array, answers: Array, least: float) -> _Fit | None:
    """Test whether each level of `keys` has one answer."""
    key_codes = np.unique(keys, return_inverse=True)[1]
    _, codes, sizes = np.unique(answers, return_inverse=True, return_counts=True)
    pairs, counts = np.unique(key_codes * len(sizes) + codes, return_counts=True)
    commonest = np.zeros(key_codes.max() + 1, dtype=int)
    np.maximum.at(commonest, pairs // len(sizes), counts)
    stale = min(_MOST_STALE_ROWS * len(keys), _MOST_STALE_EXCEPTIONS * (len(keys) - sizes.max()))
    wrong = len(keys) - int(commonest.sum())
    return _fit(sizes, wrong, len(commonest) * np.log(len(sizes)), least, wrong if wrong <= stale else 0)


def _fit(sizes: Array, wrong: int, freedom: float, least: float, excused: int = 0) -> _Fit | None:
    """`freedom` is the logarithm of the number of arrangements that would have passed as well."""
    rows = int(sizes.sum())
    if wrong - excused > MOST_EXCEPTIONS * (rows - sizes.max()):
        return None
    surprise = arrangements(sizes) - freedom - wrong * np.log(rows)
    return _Fit(1 - wrong / rows, surprise) if surprise >= least else None


def _has_gaps(fine: Array, coarse: Array) -> bool:
    """Whether the levels are clusters with empty space between them. A cut goes through the crowd."""
    order = np.argsort(fine, kind="stable")
    values, near = fine[order], 10
    gaps, starts = np.diff(values), np.flatnonzero(np.diff(coarse[order])) + 1
    # Coarse values leave gaps everywhere, so only what exceeds the usual step nearby counts.
    steps = gaps[gaps > 0]
    step = np.array([np.median(steps[max(at - 5, 0) : at + 5]) for at in np.cumsum(gaps > 0)[starts - 1]])
    below = values[starts - 1] - values[np.maximum(starts - near, 0)]
    above = values[np.minimum(starts + near, len(values)) - 1] - values[starts]
    # How many rows the gap would hold, were it as crowded as its sparser side.
    absent = (
        (gaps[starts - 1] - step) * (gaps[starts - 1] > 2.5 * step) * near / (np.maximum(below, above) + step)
    )
    return bool((absent > 6).mean() > 0.5)
