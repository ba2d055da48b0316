"""Finds the levels around an entity: visits lie in patients, and patients in sites."""

from typing import NamedTuple

import numpy as np

from cvaudit.data import Array
from cvaudit.data.names import names_entity, names_individual, names_site
from cvaudit.infer.entities import Key
from cvaudit.infer.resemblance import Levels
from cvaudit.infer.sample import RankedSample

_HANDFUL = 10
_ALIKE = 0.3


class Nesting(NamedTuple):
    held_out: Key  # the coarsest level whose rows still resemble each other
    sites: Key | None


def climb(key: Key, keys: list[Key], dated: set[int]) -> Nesting:
    """Go up from a key for as long as its entities resemble the others of the same outer level."""
    while True:
        around = sorted(_levels_around(key, keys, dated), key=lambda outer: -outer.levels.count)
        sites = next((outer for outer in around if _is_a_handful(outer)), None)
        if not (outer := next((outer for outer in around if not _is_a_handful(outer)), None)):
            return Nesting(key, sites)
        key = outer


def _is_a_handful(key: Key) -> bool:
    return key.levels.count <= _HANDFUL and not any(map(names_individual, key.columns))


def _levels_around(inner: Key, keys: list[Key], dated: set[int]) -> list[Key]:
    levels, sample = inner.levels, inner.levels.sample
    if levels.count < 3:
        return []
    candidates = [
        key for key in keys if key.levels.sample is sample and (key.pattern or len(key.columns) > 1)
    ]
    for column in np.flatnonzero(levels.constant[: len(sample.names)]).tolist():
        if sample.is_label(column) and column not in dated and sample.levels[column] > 1:
            candidates.append(Key(Levels(sample, sample.codes[column], [column], sample.is_number(column))))
    candidates = [key for key in candidates if lies_within(inner, key)]
    if not candidates:
        return []
    # One row stands for each inner entity, or its own rows would make any level around it look alike.
    firsts = np.sort(np.unique(levels.codes, return_index=True)[1])
    firsts = firsts[levels.codes[firsts] > 0]
    one_each = sample.take(sample.rows[firsts])
    return [key for key in candidates if _resembles(key, one_each, firsts, levels.own)]


def lies_within(inner: Key, outer: Key, most: float = 0.9) -> bool:
    """`most` is the largest share of the inner key's levels that the outer one may have."""
    small, large = inner.levels, outer.levels
    if not small.repeated or small.sample is not large.sample or large.count > most * small.count:
        return False
    rows, same_group, _ = small.pairs
    return bool((large.codes[rows] == large.codes[same_group]).mean() > 0.97)


def _resembles(outer: Key, one_each: RankedSample, firsts: Array, inner_columns: list[int]) -> bool:
    codes = outer.levels.codes[firsts]
    codes = np.unique(np.r_[0, codes], return_inverse=True)[1][1:]
    levels = Levels(one_each, codes, outer.levels.own, outer.levels.ordered and not outer.is_named)
    levels.others[inner_columns] = False
    if not levels.repeated or levels.count < 2:
        return False
    is_named = any(names_entity(name) or names_site(name) for name in outer.columns)
    # Another label of the level, such as a school's name, says nothing about its pupils.
    alike = levels.likeness[~levels.constant].max(initial=0) >= _ALIKE
    return bool(levels.target_icc or alike) and (is_named or Key(levels, outer.pattern).is_likely)
