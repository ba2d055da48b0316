"""Lists the keys that may name an entity: columns, pairs of columns and parts of a text."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from cvaudit.data import Column, Dataset, Entity
from cvaudit.data.keys import build_entity
from cvaudit.data.names import names_entity, names_months_or_days, names_time
from cvaudit.data.spelling import respell
from cvaudit.data.table import literal
from cvaudit.infer.entities import FEWEST_LEVELS, Key
from cvaudit.infer.resemblance import Levels, subdivide
from cvaudit.infer.sample import RankedSample, rows_of_some_values

_MOST_OWN_SAMPLES = 6
_MOST_REFINED = 5
_SEPARATORS = "_/\\.:|#-"  # the hyphen last, where a character class takes it as itself


def find_keys(sample: RankedSample, dated: set[int]) -> list[Key]:
    """Return the keys that pass for entities, the most convincing first. `dated` columns are times."""
    columns = [
        column for column in range(len(sample.names)) if column not in dated and _may_name(sample, column)
    ]
    columns.sort(key=lambda column: not names_entity(sample.names[column]))
    keys, own_samples = [], 0
    for column in columns:
        levels = Levels(sample, sample.codes[column], [column], sample.is_number(column))
        if levels.repeated < 0.2 and not sample.is_number(column):
            keys += _text_parts(sample, column)
        if levels.repeated and sample.is_thinned and levels.rows < 3 * levels.count:
            if (own_samples := own_samples + 1) > _MOST_OWN_SAMPLES:
                continue
            whole = sample.take(rows_of_some_values(sample, column))
            levels = Levels(whole, whole.codes[column], [column], levels.ordered)
        if levels.count >= FEWEST_LEVELS and levels.repeated >= 0.02:
            keys.append(Key(levels))
    open_keys = [key for key in keys if _may_be_reused(key)]
    for key in sorted(open_keys, key=lambda key: -key.weight)[:_MOST_REFINED]:
        composite = _composite(key, dated)
        if composite and not any(_says_as_much(other, composite) for other in keys):
            keys[keys.index(key)] = composite
    return sorted((key for key in keys if key.is_entity), key=lambda key: -key.weight)


def _says_as_much(single: Key, composite: Key) -> bool:
    return single.levels.count >= composite.levels.count and bool(single.levels.counters) and single.is_entity


def _may_name(sample: RankedSample, column: int) -> bool:
    counts = sample.counts[column]
    if sample.levels[column] < FEWEST_LEVELS or counts[0] > sample.size / 2:
        return False
    if counts[1:].max() > 0.5 * (sample.size - counts[0]):
        return False
    if _tells_time(sample, column):
        return False
    if sample.is_number(column):
        return sample.is_whole_numbers(column) or names_entity(sample.names[column])
    return sample.values[column].dtype.kind not in "Mmbc"


def _tells_time(sample: RankedSample, column: int) -> bool:
    return names_time(sample.names[column]) or names_months_or_days(sample.labels[column])


def text_part(column: Column, pattern: str) -> Column:
    """Return the part of each text that the pattern captures."""
    values = column.values.astype("string").str.extract(pattern)[0]
    return Column(column.name, values, f'{column.code}.astype("string").str.extract({literal(pattern)})[0]')


def _patterns(texts: pd.Series) -> Iterator[str]:
    """Yield the usual places of an id: the start up to a separator or a number, or one field."""
    if texts.str.contains(r"[/\\]").all():
        yield r"^(.*)[/\\]"
    used = "".join(mark for mark in _SEPARATORS if texts.str.contains(mark, regex=False).any())
    marks = used.replace("\\", "\\\\")
    field, mark = f"[^{marks}]*", marks if marks in ("_", "/", "-", ":", "#") else f"[{marks}]"
    for fields in range(min(int(texts.str.count(mark).min()), 8) + 1 if used else 0):
        yield f"^((?:{field}{mark}){{{fields + 1}}})"
        yield f"^(?:{field}{mark}){{{fields}}}({field})"
    for numbers in range(1, min(int(texts.str.count(r"\d+").min()), 4)):
        yield rf"^((?:\D*\d+){{{numbers}}})"


def _text_parts(sample: RankedSample, column: int) -> list[Key]:
    """Find ids such as the S01 in "rec_S01_3.wav"."""
    texts = sample.column(column)
    first = texts.values.dropna().iloc[:200].astype(str).astype(object)
    if first.str.count(r"\s").mean() > 0.5 or first.str.len().max() > 300:
        return []
    keys, seen = [], set()
    for pattern in _patterns(first):
        glimpse = first.str.extract(pattern)[0]
        cut = tuple(pd.factorize(glimpse)[0])
        if (
            glimpse.hasnans
            or cut in seen
            or (len(first) == sample.size and glimpse.nunique() < FEWEST_LEVELS)
        ):
            continue
        seen.add(cut)
        codes = text_part(texts, pattern).codes + 1
        if FEWEST_LEVELS <= codes.max() <= 0.9 * sample.size:
            keys.append(Key(Levels(sample, codes, [column], ordered=False), pattern))
    # The digits of a running number repeat evenly too, so only the rows themselves can confirm a part.
    keys = [key for key in keys if key.levels.likeness.max() >= 0.3 or key.levels.target_icc >= 0.1]
    return sorted((key for key in keys if key.is_entity), key=lambda key: -key.weight)[:1]


def _may_be_reused(key: Key) -> bool:
    levels = key.levels
    is_id = key.is_label or levels.even > 0.5
    return is_id and not key.pattern and not levels.counters and levels.rows >= 4 * levels.count


def _composite(key: Key, dated: set[int]) -> Key | None:
    """Add the column that tells namesakes apart, as the site does where each numbers its own patients."""
    levels, sample = key.levels, key.levels.sample
    same_group = np.minimum(levels.distances[0], 4)
    same = (same_group == 0).astype(np.float32)
    agreeing, pairs = same.sum(axis=1), same_group.shape[1]
    possible = levels.others & (agreeing >= 20) & (agreeing <= pairs - 20) & (sample.levels <= 200)
    possible[len(sample.names) :] = False
    if levels.ordered and not key.is_named and not key.is_numbered:  # only ids are handed out again each year
        possible[list(dated)] = False
    # For each partner and each other column: how alike a group's rows are with that partner, and without.
    within = 1 - same @ same_group.T / np.maximum(agreeing, 1)[:, None]
    across = 1 - (1 - same) @ same_group.T / np.maximum(pairs - agreeing, 1)[:, None]
    judged = levels.others & ~np.eye(len(same), dtype=bool)
    gain = ((within - np.maximum(across, 0)) * judged).sum(axis=1)
    left = (np.maximum(across, 0) * judged).sum(axis=1)
    # Namesakes are few, so the partner mostly agrees within a name, far more than chance would have it.
    tied = possible & (agreeing / pairs > np.maximum(0.3, 4 * sample.chance)) & key.is_label & key.is_entity
    unlike = possible & (gain > 0.5 * left)
    for column in np.argsort(-(gain + 100 * tied) * (tied | unlike), kind="stable")[
        : min((tied | unlike).sum(), 3)
    ]:
        if sample.is_number(column) and not sample.is_whole_numbers(column):
            continue
        codes = subdivide(levels.codes, sample.codes[column])
        joined = Key(Levels(sample, codes, sorted([*levels.own, int(column)]), ordered=False))
        if joined.levels.repeated < 0.8 or joined.levels.rows < 3 * joined.levels.count:
            continue
        has_counter = bool(joined.levels.counters) and (tied[column] or joined.levels.likeness.max() >= 0.3)
        if has_counter:
            # Namesakes meet in the counter as any two rows do. One player in two teams does not.
            counter = joined.levels.counters[0]
            has_counter = same[counter, same[column] == 0].mean() > sample.chance[counter] / 2
            has_counter = has_counter and sample.levels[counter] < joined.levels.count
        if (has_counter or (tied[column] and unlike[column] and not key.is_named)) and joined.is_entity:
            return joined
    return None


def choose(keys: list[Key]) -> list[Key]:
    """Keep the best key, with the levels around and within it, and any named key that crosses it."""
    chosen: list[Key] = []
    for key in keys:
        if nest := next((best for best in chosen if _nested(best, key)), None):
            nest.related += [
                name for name in key.columns if name not in nest.columns + nest.related and key.is_label
            ]
        elif not chosen or (key.is_named and key.levels.target_icc >= 0.05 and len(chosen) < 2):
            chosen.append(key)
    return chosen


def _nested(first: Key, second: Key) -> bool:
    def holds(outer: Key, inner: Key) -> bool:
        return all(inner.levels.constant[column] or column in inner.levels.own for column in outer.levels.own)

    return holds(first, second) or holds(second, first)


def key_entity(data: Dataset, key: Key) -> Entity:
    """Return the entity that a key names, on all rows."""
    columns = [data.table[name] for name in key.columns]
    if key.pattern:
        entity = build_entity([text_part(columns[0], key.pattern)], key.evidence)
        part = "field" if key.pattern.startswith("^(?:") else "prefix"
        return replace(entity, name=f"{key.name} {part}", pattern=key.pattern)
    return build_entity([respell(column) or column for column in columns], key.evidence)
