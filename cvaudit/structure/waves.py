"""Finds a panel whose id is gone, from the waves in which its members were observed."""

import numpy as np

from cvaudit.facts import Array, Dataset, Entity
from cvaudit.structure.hidden import RULE, Closeness
from cvaudit.structure.keys import frame_code, unnamed_entity
from cvaudit.structure.names import names_time
from cvaudit.structure.neighbours import FEWEST_ROWS, Neighbours
from cvaudit.structure.resemblance import Levels, subdivide
from cvaudit.structure.sample import Sample, compared_features, overview
from cvaudit.structure.similar import similar_rows
from cvaudit.words import listing

_FEWEST_MEMBERS = 10


def panel_members(data: Dataset, closeness: Closeness, times: set[str]) -> Entity | None:
    """Different people every year would not be exactly as many, nor have exactly the same mix of traits."""
    sample = data.once(overview)
    if not sample.is_whole or sample.target is None:
        return None
    waves = [line for line in range(len(sample.names)) if _is_balanced(sample, line)]
    for wave in sorted(waves, key=lambda line: (sample.names[line] not in times, -sample.levels[line]))[:3]:
        name, count = sample.names[wave], sample.levels[wave]
        members = sample.size // count
        evidence = f"each of the {count:,} values of {name} has {members:,} rows"
        is_time = name in times or names_time(name) or (count >= 10 and _counts_on(sample, wave))
        code = f"waves={data.table[name].code}"
        if names := _traits(sample, wave, is_time):
            codes = similar_rows(data.table.frame[names], within=0, waves=data.table[name].values)
            code, evidence = f"within=0, {code}", f"{evidence}, with exactly the same mix of {listing(names)}"
        elif is_time and count >= 3 and (names := _followed(sample, wave, closeness.fine)):
            groups = max(members // 2, 5)
            codes = similar_rows(data.table.frame[names], groups=groups, waves=data.table[name].values)
            code, evidence = (
                f"groups={groups}, {code}",
                f"{evidence}, which keep their places among the others",
            )
        else:
            continue
        code = f"cvaudit.similar_rows({frame_code(data, names)}, {code})"
        return unnamed_entity("hidden group", codes, code, evidence, RULE)
    return None


def _is_balanced(sample: Sample, line: int) -> bool:
    missing, *sizes = sample.counts[line].tolist()
    return not missing and len(sizes) >= 2 and min(sizes) == max(sizes) >= _FEWEST_MEMBERS


def _counts_on(sample: Sample, line: int) -> bool:
    return sample.is_number(line) and bool((np.diff(sample.labels[line]) == 1).all())


def _traits(sample: Sample, wave: int, is_time: bool) -> list[str]:
    """Return the columns whose values fall the same way in every wave, though an age may have moved on."""
    order = np.argsort(sample.codes[wave], kind="stable")
    features = set(sample.data.once(compared_features))
    lines, uneven = [], 0
    codes = np.ones(sample.size, dtype=np.int32)
    for line, name in enumerate(sample.names):
        if name not in features or (ranks := _same_ranks(sample, line, order, sample.levels[wave])) is None:
            continue
        # An experiment repeats its treatments in every block too, but equally often.
        sizes = np.bincount(ranks)
        if sizes.min() < sizes.max():
            lines.append(line)
            uneven += len(sizes) - 1
            codes = subdivide(codes, ranks[np.argsort(order)])
    if uneven * (sample.levels[wave] - 1) < (8 if is_time else 16) or codes.max() < _FEWEST_MEMBERS:
        return []
    return [sample.names[line] for line in lines] if Levels(sample, codes, lines, False).target_share else []


def _same_ranks(sample: Sample, line: int, order: Array, waves: int) -> Array | None:
    """Return each row's place among its wave's values, if all the waves have the same pattern of ties."""
    codes = sample.codes[line, order].reshape(waves, -1)
    if not sample.ordered[line]:
        ordered = np.sort(codes, axis=1)
    else:
        values = np.r_[np.nan, sample.labels[line].astype(float)][codes] if sample.is_number(line) else codes
        codes = np.nan_to_num(values - np.nanmin(values, axis=1, keepdims=True), nan=-1).round(6)
        ordered = np.sort(codes, axis=1)
    if not (ordered == ordered[0]).all():
        return None
    ranks: Array = np.unique(codes.ravel(), return_inverse=True)[1]
    return ranks


def _followed(sample: Sample, wave: int, fine: list[str]) -> list[str]:
    """Return the numbers that vary within a wave, if the nearest rows in them share their target."""
    rows = sample.codes[wave] == 1
    names = [
        name for line, name in enumerate(sample.names) if name in fine and np.ptp(sample.codes[line, rows])
    ]
    if not names or sample.size < FEWEST_ROWS:
        return []
    near = Neighbours(sample, names, waves=sample.values[wave])
    return names if len(near.rows) >= FEWEST_ROWS and near.target_gain(2, 8, most=0.9) else []
