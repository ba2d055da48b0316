"""Lists the keys that may name an entity: columns, pairs of columns and parts of a text."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from cvaudit.data import Column, Dataset, Entity
from cvaudit.data.keys import build_entity
from cvaudit.data.names import names_entity, names_measure, names_months_or_days, names_period, names_place
from cvaudit.data.spelling import respell
from cvaudit.data.table import is_prose, literal
from cvaudit.infer.entities import Key
from cvaudit.infer.resemblance import Levels, subdivide
from cvaudit.infer.sample import RankedSample, rows_of_some_values

FEWEST_LEVELS = 5
_MOST_OWN_SAMPLES = 6
_SEPARATORS = "_/\\.:|#-"  # the hyphen last, where a character class takes it as itself
_QUANTITY = r"\W{0,2}[\d,]*\.?\d+\s?[^\d_]{0,4}|\d+:\d\d(?::\d\d)?(?:[.,]\d+)?"  # "$1,200.50", "12:30"


def find_keys(sample: RankedSample, dated: set[int]) -> list[Key]:
    """Return every key that could name an entity. `dated` columns are times."""
    columns = [c for c in range(len(sample.names)) if c not in dated and _may_name(sample, c)]
    keys: list[Key] = []
    own_samples = 0
    for column in sorted(columns, key=lambda column: not names_entity(sample.names[column])):
        levels = Levels(sample, sample.codes[column], [column], sample.is_number(column))
        if levels.repeated < 0.2 and not sample.is_number(column):
            keys += _text_parts(sample, column)
        if levels.repeated and sample.is_thinned and levels.rows < 3 * levels.count:
            if (own_samples := own_samples + 1) > _MOST_OWN_SAMPLES:
                continue
            whole = sample.take(rows_of_some_values(sample, column))
            levels = Levels(whole, whole.codes[column], [column], levels.ordered)
        if levels.count >= FEWEST_LEVELS and levels.repeated >= 0.1:
            keys.append(Key(levels))
    return keys


def _may_name(sample: RankedSample, column: int) -> bool:
    name = sample.names[column]
    if sample.levels[column] < FEWEST_LEVELS or sample.counts[column].max() > sample.size / 2:
        return False
    if is_prose(sample.values[column]) and not names_place(name):
        return False
    if names_period(name) or names_months_or_days(sample.labels[column]):
        return False
    return sample.is_label(column) or (sample.is_number(column) and names_entity(name))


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


def _text_parts(sample: RankedSample, column: int) -> Iterator[Key]:
    """Find ids such as the S01 in "rec_S01_3.wav"."""
    texts = Column(sample.names[column], sample.values[column], "")
    first = texts.values.dropna().iloc[:200].astype(str).astype(object)
    if first.str.count(r"\s").mean() > 0.5 or first.str.fullmatch(_QUANTITY).mean() > 0.8:
        return
    seen = set()
    for pattern in _patterns(first) if first.str.len().max() <= 300 else ():
        glimpse = first.str.extract(pattern)[0]
        if not glimpse.hasnans and (cut := tuple(pd.factorize(glimpse)[0])) not in seen:
            seen.add(cut)
            codes = text_part(texts, pattern).codes + 1
            key = Key(Levels(sample, codes, [column], ordered=False), pattern)
            # The digits of a running number repeat evenly too, so only the rows can confirm a part.
            if not (FEWEST_LEVELS <= codes.max() <= 0.9 * key.levels.rows and key.resembles):
                continue
            # A folder for each class, in each part of a split, is no source.
            if not (key.levels.constant[-1] and codes.max() <= 3 * sample.levels[-1] < sample.size / 10):
                yield key


def with_partner(key: Key) -> Key:
    """Add the column that tells namesakes apart, as the site does where each numbers its own patients."""
    levels, sample = key.levels, key.levels.sample
    if levels.counters or key.pattern or key.declared:
        return key
    apart = np.minimum(levels.distances[0], 4)
    for column, name in enumerate(sample.names):
        same, rest = apart[column] == 0, levels.others & (np.arange(len(apart)) != column)
        is_coarse = sample.levels[column] <= 200 and sample.is_label(column) and not names_measure(name)
        if not is_coarse or min(same.sum(), (~same).sum()) < 20:
            continue
        within, across = ((1 - apart[rest][:, pairs].mean(axis=1)).clip(0) for pairs in (same, ~same))
        codes = subdivide(levels.codes, sample.codes[column])
        # Namesakes are strangers. Rows that are still alike would leak across the finer key.
        if within.sum() < 2 * across.sum() or not 1.1 * levels.count <= codes.max() <= levels.rows / 3:
            continue
        joined = Levels(sample, codes, sorted([*levels.own, column]), ordered=False)
        # Either they are rare, or they meet in a visit number as any two rows do.
        are_rare = same.mean() > max(0.3, 4 * sample.chance[column]) and not levels.ordered
        meet = any((apart[c, ~same] == 0).mean() > sample.chance[c] / 2 for c in joined.counters)
        if (are_rare and not key.is_named) or (meet and across.max() < 0.2 and joined.likeness.max() > 0.5):
            return Key(joined)
    return key


def key_entity(data: Dataset, key: Key, evidence: str) -> Entity:
    """Return the entity that a key names, on all rows."""
    columns = [data.table[name] for name in key.columns]
    if not key.pattern:
        return build_entity([respell(column) or column for column in columns], evidence)
    entity = build_entity([text_part(columns[0], key.pattern)], evidence)
    part = "field" if key.pattern.startswith("^(?:") else "prefix"
    return replace(entity, name=f"{entity.name} {part}", pattern=key.pattern)
