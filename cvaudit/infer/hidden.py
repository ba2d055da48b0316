"""Finds the groups that no column names."""

from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset, Entity
from cvaudit.data.keys import equal_rows, frame_code, unnamed_entity
from cvaudit.infer.neighbours import FEWEST_ROWS, Gap, Neighbours
from cvaudit.infer.resemblance import LEAST_Z, Levels, subdivide
from cvaudit.infer.sample import RankedSample, compared_features, overview, rows_of_some_values
from cvaudit.infer.similar import SOURCES_IN_A_GROUP, similar_rows
from cvaudit.words import listing, percent

REGION_ROWS = 10_000
_FINE = 15  # distinct values; coarser columns make a grid, whose points would pass for clusters
_MOST_ANCHORS = 12


def shared_traits(data: Dataset, times: set[str]) -> Entity | None:
    """Find columns that repeat together, as a patient's age, sex and weight do on each visit."""
    sample = data.once(overview)
    if sample.target is None:
        return None
    features = set(data.once(compared_features)) - times
    columns = [column for column, name in enumerate(sample.names) if name in features]
    found = []
    for anchor in [
        column
        for column in sorted(columns, key=lambda column: sample.chance[column])
        if _repeats(sample, column)
    ][:_MOST_ANCHORS]:
        is_thin = not sample.is_whole and sample.size < 3 * sample.levels[anchor]
        part = sample.take(rows_of_some_values(sample, anchor)) if is_thin else sample
        if key := _trait_key(part, anchor, columns):
            found.append(key)
    if not found:
        return None
    key = max(found, key=lambda key: key.target_icc * key.repeated)
    names = [sample.names[column] for column in sorted(key.own)]
    evidence = (
        f"{listing(names)} {'repeats' if len(names) == 1 else 'repeat together'}, as the traits of one source"
        f" would, and {'its' if len(names) == 1 else 'their'} exact values account for"
        f" {percent(key.target_icc)} of the target's variance, beyond what nearby values do"
    )
    return column_groups(data, names, evidence)


def are_the_classes(data: Dataset, groups: Entity) -> bool:
    """Whether most of each class lies in one group. Then the clusters are what the model is to learn."""
    sample = data.once(overview)
    if data.target is None or data.target.kind not in ("binary", "multiclass"):
        return False
    cells = pd.Series(1, index=[sample.codes[-1], groups.codes[sample.rows]]).groupby(level=[0, 1]).sum()
    return bool(cells.groupby(level=0).max().sum() >= 0.5 * sample.size)


def _repeats(sample: RankedSample, column: int) -> bool:
    counts = sample.counts[column][1:]
    least = 0.3 if sample.is_whole else 0.01
    known = counts.sum()
    return bool(
        len(counts) >= _FINE
        and known > sample.size / 2
        and counts[counts > 1].sum() >= least * known
        and counts.max() <= 0.15 * known
    )


def _trait_key(sample: RankedSample, anchor: int, columns: list[int]) -> Levels | None:
    if not sample.is_number(anchor) or sample.levels[anchor] < _FINE:
        return None
    levels = Levels(sample, sample.codes[anchor], [anchor], ordered=True)
    if levels.repeated < 0.3:
        return None
    inherited = levels if _is_inherited(levels) else None
    rows, same_group, other_group = (sample.codes[columns][:, side] for side in levels.pairs)
    gain = (rows == same_group).astype(float) - (rows == other_group)
    room = np.maximum((rows != other_group).mean(axis=1), 1e-9)
    sure = gain.mean(axis=1) > (LEAST_Z - 1) * gain.std(axis=1) / np.sqrt(gain.shape[1])
    # What a formula derives from the anchor differs little at the next value, and is no trait.
    is_rough = levels.likeness[columns] > 0.1
    agreement = gain.mean(axis=1) / room * (sure & (is_rough | ~levels.constant[columns]))
    agreement[columns.index(anchor)] = 0
    codes, own = sample.codes[anchor], [anchor]
    for position in np.argsort(-agreement, kind="stable")[: min(np.count_nonzero(agreement >= 0.15), 8)]:
        finer = subdivide(np.where(codes > 0, sample.codes[columns[position]] + 1, 0), codes)
        if _share_repeated(finer) >= 0.85 * _share_repeated(codes):
            codes, own = finer, [*own, columns[position]]
    key = Levels(sample, codes, own, ordered=True)
    if key.count < 20 or key.rows > 60 * key.count or key.repeated < (0.5 if len(own) > 1 else 0.8):
        return inherited
    is_telling = key.target_icc >= (0.18 if len(own) > 2 else 0.35) and levels.target_icc >= 0.05
    return key if is_telling else inherited


def _is_inherited(levels: Levels) -> bool:
    """Whether the rows take this number from a source, as villagers do their village's altitude.

    A row's own measure fills its scale, or has rare values. Here few values occur, and each of them often.
    """
    labels = levels.sample.labels[levels.own[0]].astype(float)
    is_scattered = np.ptp(labels) > 2 * levels.count * np.diff(labels).min()
    is_shared = levels.count >= 30 and levels.largest <= 0.1 and np.quantile(levels.sizes, 0.1) >= 3
    return bool(is_scattered and is_shared and levels.target_icc >= 0.05)


def group_sizes(data: Dataset) -> Entity | None:
    """Find a column that counts the rows of each source, as the size of a litter or a household does."""
    sample = data.once(overview)
    features = set(data.once(compared_features))
    for column, name in enumerate(sample.names):
        if (
            name not in features
            or not 6 <= sample.levels[column] <= 100
            or not sample.is_whole_numbers(column)
        ):
            continue
        sizes, rows = sample.labels[column].astype(float), sample.counts[column][1:]
        # By chance, one count in k is a multiple of k.
        if sizes[0] < 1 or (rows % sizes).any() or np.log10(sizes).sum() < 5:
            continue
        if Levels(sample, sample.codes[column], [column], ordered=True).target_icc:
            evidence = f"each value of {name} is on a multiple of that many rows, as a group's size would be"
            return column_groups(data, [name], evidence)
    return None


def column_groups(data: Dataset, names: list[str], evidence: str) -> Entity:
    """Return the hidden groups whose rows are equal in these features."""
    return unnamed_entity("hidden group", *equal_rows(data, names), evidence, related=names)


def _share_repeated(codes: Array) -> float:
    sizes = np.bincount(codes)[1:]
    return float(sizes[sizes > 1].sum() / len(codes))


def _region(data: Dataset, names: list[str]) -> RankedSample:
    """Return the rows of one corner of a large table, so that rows which are close stay together."""
    sample = data.once(overview)
    if data.rows <= REGION_ROWS:
        return sample
    rows = np.arange(data.rows)
    for step in range(40):
        if len(rows) <= REGION_ROWS:
            break
        values = data.table[names[step % len(names)]].numbers[rows]
        middle = np.nan_to_num(np.sort(values[:: len(rows) // 1000])[500])
        side = values > middle if step // len(names) % 2 else values <= middle
        rows = rows[side] if side.sum() > REGION_ROWS / 4 else rows
    return RankedSample(data, [], rows[:REGION_ROWS])


class Closeness:
    """What the distances between rows show. `times` are the columns that are left out of them."""

    def __init__(self, data: Dataset, times: set[str]) -> None:
        self.data = data
        sample, numbers = data.once(overview), data.table.number_names
        levels = dict(zip(sample.names, sample.levels.tolist(), strict=False))
        names = [name for name in data.once(compared_features) if name not in times]
        self.fine = [name for name in names if name in numbers and levels.get(name, _FINE) >= _FINE]
        # With few numbers, only the other columns tell a near copy from a neighbour.
        self.names = self.fine
        if len(self.fine) < 5:
            self.names = [
                name for name in names if name in numbers or data.table[name].values.dtype.kind == "O"
            ]
        self._found: dict[bool, Neighbours | None] = {}

    def _neighbours(self, names: list[str]) -> Neighbours | None:
        if len(self.fine) < 2 or self.data.rows < FEWEST_ROWS:
            return None
        if (only_fine := names == self.fine) not in self._found:
            near = Neighbours(_region(self.data, self.fine), names)
            self._found[only_fine] = near if len(near.rows) >= FEWEST_ROWS else None
        return self._found[only_fine]

    @cached_property
    def _gap(self) -> Gap | None:
        near = self._neighbours(self.names)
        return near.clear_gap() if near else None

    def copies(self) -> Entity | None:
        gap = self._gap
        return self._within(gap, "set of near copies") if gap and gap.parts_copies else None

    def tight_groups(self) -> Entity | None:
        gap = self._gap
        return self._within(gap, "hidden group") if gap and not gap.parts_copies else None

    def _within(self, gap: Gap, name: str) -> Entity | None:
        data = self.data
        codes = similar_rows(data.table.frame[self.names], within=gap.radius)
        sizes = np.bincount(codes)
        # Points on a grid have a clear gap too, but they link up into long chains.
        is_chained = sizes @ sizes / data.rows > 4 * gap.size or sizes.max() > 0.1 * data.rows
        if is_chained or sizes[sizes > 1].sum() > (2 * gap.share + 0.05) * data.rows:
            return None
        if np.count_nonzero(sizes > 1) < 3:
            return None
        code = f"cvaudit.similar_rows({frame_code(data, self.names)}, within={gap.radius})"
        evidence = (
            f"{sizes[sizes > 1].sum():,} of the {data.rows:,} rows lie about {gap.apart:.2g} standard"
            " deviations from another, with a clear gap to the next"
        )
        return unnamed_entity(name, codes, code, evidence, compared=self.names)

    def clusters(self) -> Entity | None:
        data, near = self.data, self._neighbours(self.fine) if len(self.fine) >= 3 else None
        if near is None or not (found := near.cluster_size()):
            return None
        # Fewer groups than sources, since a source that is cut in two would still leak.
        groups = max(round(data.rows / found[0] / SOURCES_IN_A_GROUP), 10)
        return unnamed_entity(
            "hidden group",
            similar_rows(data.table.frame[self.fine], groups=groups),
            f"cvaudit.similar_rows({frame_code(data, self.fine)}, groups={groups})",
            f"they form clusters of about {round(found[0])}{found[1]}",
            compared=self.fine,
        )
