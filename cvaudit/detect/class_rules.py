"""Finds two classes that are a plain rule over a few features: any of some flags, or a comparison."""

from collections.abc import Iterator

import numpy as np

from cvaudit.data import Array
from cvaudit.detect.features import FeatureSample
from cvaudit.detect.target_leak import LEAST_SURPRISE, MOST_EXCEPTIONS, Label, TargetLeak, arrangements

_MOST_FLAGS = 8
_MOST_COMPARED = 30
_FEWEST_PAIRS = 40
_MOST_UNFLAGGED = 0.1  # of the flagged class, since a list of causes is seldom complete


def class_rules(sample: FeatureSample, label: Label, taken: set[str]) -> Iterator[TargetLeak]:
    classes, sizes = np.unique(label.values, return_counts=True)
    if label.is_classes and len(classes) == 2:
        free = np.array([name not in taken for name in sample.names], dtype=bool)
        # Among many features, some follow a rare class by luck.
        affordable = int((arrangements(sizes) - LEAST_SURPRISE) / np.log(2 * len(free) + 2) / 2)
        is_rare = label.values == classes[sizes.argmin()]
        yield from _any_flag(sample, label, free, is_rare, min(affordable, _MOST_FLAGS))
        if affordable >= 2:
            yield from _comparison(sample, label, free, label.values == classes[1])


def _any_flag(
    sample: FeatureSample, label: Label, free: Array, member: Array, most: int
) -> Iterator[TargetLeak]:
    """Flags that are set only in the rarer class and together cover it, as the kinds of a failure do."""
    features = np.flatnonzero(free & (sample.distinct == 2) & (sample.ascending[:, 0] == 0))
    flags = sample.numbers[features] > 0
    pure = (flags & ~member).sum(axis=1) <= MOST_EXCEPTIONS * flags.sum(axis=1)
    features, flags = features[pure], flags[pure]
    chosen: list[int] = []
    left = member
    while len(chosen) < min(most, len(flags)) and (gains := (flags & left).sum(axis=1)).max() > 1:
        chosen.append(int(gains.argmax()))
        left = left & ~flags[chosen[-1]]
    if len(chosen) > 1 and left.sum() <= _MOST_UNFLAGGED * member.sum():
        share = float((flags[chosen].any(axis=0) == member).mean())
        yield TargetLeak("any", [sample.names[f] for f in np.sort(features[chosen])], label.name, share)


def _comparison(sample: FeatureSample, label: Label, free: Array, member: Array) -> Iterator[TargetLeak]:
    """One feature exceeds another, as the winner's goals do, where neither tells the class by itself."""
    features = np.flatnonzero(
        free & (sample.distinct > 2) & (sample.known == len(member)) & (sample.deviations > 0)
    )
    telling = np.abs(sample.centred[features] @ member) / sample.deviations[features]
    features = features[np.argsort(-telling, kind="stable")]
    values, allowed = sample.numbers[features], MOST_EXCEPTIONS * min(member.sum(), (~member).sum())
    for first, own in zip(features[:_MOST_COMPARED], values, strict=False):
        # A few rows rule out nearly all pairs, which a wide table needs to be fast.
        for sign in (1, -1):
            glimpse = ((sign * (own[:50] - values[:, :50]) > 0) != member[:50]).sum(axis=1)
            for second in np.flatnonzero((glimpse <= 3) | (glimpse >= len(member[:50]) - 3)):
                differ = int(((sign * (own - values[second]) > 0) != member).sum())
                wrong = min(differ, len(member) - differ)
                if (
                    wrong <= allowed
                    # The traits of a few entities fall in one order by luck, however many rows each has.
                    and np.unique([own, values[second]], axis=1).shape[1] >= _FEWEST_PAIRS
                    and min(_cut_errors(v, member) for v in (own, values[second])) > 5 * allowed
                ):
                    names = [sample.names[first], sample.names[features[second]]][::sign]
                    yield TargetLeak("comparison", names, label.name, 1 - wrong / len(member))
                    return


def _cut_errors(values: Array, member: Array) -> int:
    """Count the rows that the best threshold on one feature gets wrong."""
    errors = np.cumsum(np.where(member[np.argsort(values, kind="stable")], 1, -1)) + (~member).sum()
    return int(min(errors.min(), len(member) - errors.max()))
