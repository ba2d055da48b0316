"""Lists the keys that may name an entity: columns, pairs of columns and parts of a text."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cvaudit.data import Column, Dataset, Entity
from cvaudit.data.keys import build_entity
from cvaudit.data.names import names_entity, names_months_or_days, names_time
from cvaudit.data.spelling import respell
from cvaudit.data.table import literal
from cvaudit.infer.entities import FEWEST_LEVELS, Key
from cvaudit.infer.resemblance import Levels, subdivide
from cvaudit.infer.sample import Sample, rows_of_some_values
from cvaudit.model import Statement

_MOST_OWN_SAMPLES = 6
_MOST_REFINED = 5
_SEPARATORS = "_/\\.:|#-"  # the hyphen last, where a character class takes it as itself


def find_keys(sample: Sample, dated: set[int]) -> list[Key]:
    """Return the keys that pass for entities, the most convincing first. `dated` columns are times."""
    lines = [line for line in range(len(sample.names)) if line not in dated and _may_name(sample, line)]
    lines.sort(key=lambda line: not names_entity(sample.names[line]))
    keys, own_samples = [], 0
    for line in lines:
        levels = Levels(sample, sample.codes[line], [line], sample.is_number(line))
        if levels.repeated < 0.2 and not sample.is_number(line):
            keys += _text_parts(sample, line)
        if levels.repeated and sample.is_thinned and levels.rows < 3 * levels.count:
            if (own_samples := own_samples + 1) > _MOST_OWN_SAMPLES:
                continue
            whole = sample.take(rows_of_some_values(sample, line))
            levels = Levels(whole, whole.codes[line], [line], levels.ordered)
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


def _may_name(sample: Sample, line: int) -> bool:
    counts = sample.counts[line]
    if sample.levels[line] < FEWEST_LEVELS or counts[0] > sample.size / 2:
        return False
    if counts[1:].max() > 0.5 * (sample.size - counts[0]):
        return False
    if _tells_time(sample, line):
        return False
    if sample.is_number(line):
        return sample.is_whole_numbers(line) or names_entity(sample.names[line])
    return sample.values[line].dtype.kind not in "Mmbc"


def _tells_time(sample: Sample, line: int) -> bool:
    return names_time(sample.names[line]) or names_months_or_days(sample.labels[line])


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


def _text_parts(sample: Sample, line: int) -> list[Key]:
    """Find ids such as the S01 in "rec_S01_3.wav"."""
    column = sample.column(line)
    first = column.values.dropna().iloc[:200].astype(str).astype(object)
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
        codes = text_part(column, pattern).codes + 1
        if FEWEST_LEVELS <= codes.max() <= 0.9 * sample.size:
            keys.append(Key(Levels(sample, codes, [line], ordered=False), pattern))
    # The digits of a running number repeat evenly too, so only the rows themselves can confirm a part.
    keys = [key for key in keys if key.levels.likeness.max() >= 0.3 or key.levels.target_share >= 0.1]
    return sorted((key for key in keys if key.is_entity), key=lambda key: -key.weight)[:1]


def _may_be_reused(key: Key) -> bool:
    levels = key.levels
    is_id = key.is_label or levels.even > 0.5
    return is_id and not key.pattern and not levels.counters and levels.rows >= 4 * levels.count


def _composite(key: Key, dated: set[int]) -> Key | None:
    """Add the column that tells namesakes apart, as the site does where each numbers its own patients."""
    levels, sample = key.levels, key.levels.sample
    mates = np.minimum(levels.distances[0], 4)
    same = (mates == 0).astype(np.float32)
    agreeing, pairs = same.sum(axis=1), mates.shape[1]
    possible = levels.others & (agreeing >= 20) & (agreeing <= pairs - 20) & (sample.levels <= 200)
    possible[len(sample.names) :] = False
    if levels.ordered and not key.is_named and not key.is_numbered:  # only ids are handed out again each year
        possible[list(dated)] = False
    # For each partner and each other column: how alike mates are when they share the partner, and when not.
    within = 1 - same @ mates.T / np.maximum(agreeing, 1)[:, None]
    across = 1 - (1 - same) @ mates.T / np.maximum(pairs - agreeing, 1)[:, None]
    judged = levels.others & ~np.eye(len(same), dtype=bool)
    gain = ((within - np.maximum(across, 0)) * judged).sum(axis=1)
    left = (np.maximum(across, 0) * judged).sum(axis=1)
    # Namesakes are few, so the partner mostly agrees within a name, far more than chance would have it.
    tied = possible & (agreeing / pairs > np.maximum(0.3, 4 * sample.chance)) & key.is_label & key.is_entity
    unlike = possible & (gain > 0.5 * left)
    for line in np.argsort(-(gain + 100 * tied) * (tied | unlike), kind="stable")[
        : min((tied | unlike).sum(), 3)
    ]:
        if sample.is_number(line) and not sample.is_whole_numbers(line):
            continue
        codes = subdivide(levels.codes, sample.codes[line])
        joined = Key(Levels(sample, codes, sorted([*levels.own, int(line)]), ordered=False))
        if joined.levels.repeated < 0.8 or joined.levels.rows < 3 * joined.levels.count:
            continue
        has_counter = bool(joined.levels.counters) and (tied[line] or joined.levels.likeness.max() >= 0.3)
        if has_counter:
            # Namesakes meet in the counter as strangers do. One player in two teams does not.
            counter = joined.levels.counters[0]
            has_counter = same[counter, same[line] == 0].mean() > sample.chance[counter] / 2
            has_counter = has_counter and sample.levels[counter] < joined.levels.count
        if (has_counter or (tied[line] and unlike[line] and not key.is_named)) and joined.is_entity:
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
        elif not chosen or (key.is_named and key.levels.target_share >= 0.05 and len(chosen) < 2):
            chosen.append(key)
    return chosen


def _nested(first: Key, second: Key) -> bool:
    def holds(outer: Key, inner: Key) -> bool:
        return all(inner.levels.constant[line] or line in inner.levels.own for line in outer.levels.own)

    return holds(first, second) or holds(second, first)


def key_entity(data: Dataset, key: Key) -> Entity:
    """Return the entity that a key names, on all rows."""
    columns = [data.table[name] for name in key.columns]
    if key.pattern:
        entity = build_entity([text_part(columns[0], key.pattern)], key.evidence)
        part = "field" if key.pattern.startswith("^(?:") else "prefix"
        entity.name, entity.pattern = f"{key.name} {part}", key.pattern
        return entity
    entity = build_entity([respell(column) or column for column in columns], key.evidence)
    entity.related = key.related
    if entity.respelled:
        text = f"In {key.name}, ids that differ only in case, spaces, dashes or accents count as the same."
        data.statements.append(Statement("read", text))
    return entity
