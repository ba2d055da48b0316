"""Finds a panel whose id is gone, from the waves in which its members were observed."""

import numpy as np

from cvaudit.data import Array, Dataset, Entity
from cvaudit.data.keys import frame_code, unnamed_entity
from cvaudit.data.names import names_time
from cvaudit.infer.calendar import Stamp, in_time_order
from cvaudit.infer.hidden import column_groups
from cvaudit.infer.neighbours import FEWEST_ROWS
from cvaudit.infer.resemblance import Levels, subdivide
from cvaudit.infer.returning import Waves
from cvaudit.infer.sample import RankedSample, compared_features, overview
from cvaudit.infer.similar import similar_rows
from cvaudit.words import listing, percent

_FEWEST_MEMBERS = 8
_MOST_TRIED = 4


def panel_members(data: Dataset, stamps: list[Stamp], fine: list[str], times: set[str]) -> Entity | None:
    """`fine` are the numeric features with many values, and `times` the columns that hold dates."""
    sample = data.once(overview)
    if sample.target is None or sample.size < FEWEST_ROWS:
        return None
    dated = {stamp.column: stamp for stamp in stamps if len(stamp.values) == sample.size}
    candidates = [
        Waves(
            sample, column, in_time_order(sample, dated[column]) if column in dated else sample.codes[column]
        )
        for column in range(len(sample.names))
        if 2 <= sample.levels[column] <= sample.size / 5
    ]
    candidates = [
        waves
        for waves in candidates
        if waves.are_usable and (_is_time(waves, times) or waves.are_planned or waves.dwindle)
    ]
    candidates.sort(key=lambda waves: (not _is_time(waves, times), len(waves.sizes) <= 3, -waves.steadiness))
    for waves in candidates[:_MOST_TRIED]:
        found = _same_mix(waves, _is_time(waves, times)) or _steady_mix(waves, times)
        if found := found or _followed(waves, fine, times):
            return found
    return None


def _is_time(waves: Waves, times: set[str]) -> bool:
    sample, name = waves.sample, waves.sample.names[waves.column]
    counts_on = sample.is_number(waves.column) and (np.diff(sample.labels[waves.column]) == 1).all()
    return (
        name in times or names_time(name) or bool(counts_on and len(waves.sizes) > 10 and waves.are_planned)
    )


def _ranked_in_waves(waves: Waves, names: list[str], evidence: str, **method: int) -> Entity:
    data = waves.sample.data
    column = data.table[waves.sample.names[waves.column]]
    codes = similar_rows(data.table.frame[names], waves=column.values, **method)
    ((option, value),) = method.items()
    code = f"cvaudit.similar_rows({frame_code(data, names)}, {option}={value}, waves={column.code})"
    return unnamed_entity("hidden group", codes, code, evidence)


def _same_mix(waves: Waves, is_time: bool) -> Entity | None:
    """Different people every year would not be exactly as many, nor have exactly the same mix of traits."""
    sample, (missing, *sizes) = waves.sample, waves.sizes.tolist()
    if missing or not sample.is_whole or min(sizes) < max(sizes):
        return None
    if not (names := _traits(sample, waves.column, is_time)):
        return None
    evidence = (
        f"each of the {len(sizes):,} values of {waves.name} has {sizes[0]:,} rows, with exactly"
        f" the same mix of {listing(names)}"
    )
    return _ranked_in_waves(waves, names, evidence, within=0)


def _steady_mix(waves: Waves, times: set[str]) -> Entity | None:
    """Where some members join or leave, the mix of traits still changes less than chance would change it."""
    sample = waves.sample
    features = set(sample.data.once(compared_features)) - times - {waves.name}
    columns = [
        column
        for column, name in enumerate(sample.names)
        if name in features and _may_be_trait(sample, column)
    ]
    columns, codes = waves.traits(columns)
    if (
        not columns
        or codes.max() < _FEWEST_MEMBERS
        or Levels(sample, codes, columns, False).target_icc < 0.05
    ):
        return None
    names = [sample.names[column] for column in columns]
    evidence = (
        f"from one {waves.name} to the next, the mix of {listing(names)} changes far less"
        f" than it would with new sources ({percent(waves.mix(codes).change)} as much)"
    )
    return column_groups(sample.data, names, evidence)


def _may_be_trait(sample: RankedSample, column: int) -> bool:
    """An experiment repeats its treatments in every block too, but nearly all of them equally often."""
    sizes = sample.counts[column][1:]
    return 2 <= len(sizes) <= 0.7 * sample.size and bool((sizes < 0.8 * sizes.max()).mean() >= 0.25)


def _followed(waves: Waves, fine: list[str], times: set[str]) -> Entity | None:
    """Members whose numbers drift are still closer to their own next row than to another member."""
    sample = waves.sample
    if sample.target is None or not (_is_time(waves, times) or waves.are_planned):
        return None
    varies = np.ptp(sample.codes[:, waves.codes == waves.steps[0]], axis=1) > 0
    columns = [column for column, name in enumerate(sample.names) if name in fine and varies[column]]
    if not columns or not (matches := waves.matches(columns)).share_target:
        return None
    if not (rate := matches.ahead or waves.matches([*columns, sample.target]).ahead):
        return None
    evidence = (
        f"{percent(rate)} of the rows have their closest match at the next {waves.name} and not"
        " at their own, where chance gives half"
    )
    groups = max(round(waves.sizes[1:].max() * sample.data.rows / sample.size / 2), 5)
    return _ranked_in_waves(waves, [sample.names[column] for column in columns], evidence, groups=groups)


def _traits(sample: RankedSample, wave: int, is_time: bool) -> list[str]:
    """Return the columns whose values fall the same way in every wave, though an age may have moved on."""
    order = np.argsort(sample.codes[wave], kind="stable")
    features = set(sample.data.once(compared_features))
    columns, uneven = [], 0
    codes = np.ones(sample.size, dtype=np.int32)
    for column, name in enumerate(sample.names):
        if name not in features or (ranks := _same_ranks(sample, column, order, sample.levels[wave])) is None:
            continue
        # An experiment repeats its treatments in every block too, but equally often.
        sizes = np.bincount(ranks)
        if sizes.min() < sizes.max():
            columns.append(column)
            uneven += len(sizes) - 1
            codes = subdivide(codes, ranks[np.argsort(order)])
    if uneven * (sample.levels[wave] - 1) < (8 if is_time else 16) or codes.max() < _FEWEST_MEMBERS:
        return []
    return (
        [sample.names[column] for column in columns]
        if Levels(sample, codes, columns, False).target_icc
        else []
    )


def _same_ranks(sample: RankedSample, column: int, order: Array, waves: int) -> Array | None:
    """Return each row's place among its wave's values, if all the waves have the same pattern of ties."""
    codes = sample.codes[column, order].reshape(waves, -1)
    if not sample.ordered[column]:
        ordered = np.sort(codes, axis=1)
    else:
        values = (
            np.r_[np.nan, sample.labels[column].astype(float)][codes] if sample.is_number(column) else codes
        )
        codes = np.nan_to_num(values - np.nanmin(values, axis=1, keepdims=True), nan=-1).round(6)
        ordered = np.sort(codes, axis=1)
    if not (ordered == ordered[0]).all():
        return None
    ranks: Array = np.unique(codes.ravel(), return_inverse=True)[1]
    return ranks
