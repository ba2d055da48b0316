"""Finds the groups that no column names."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from cvaudit.data import Array, Dataset, Entity
from cvaudit.data.keys import equal_rows, frame_code, unnamed_entity
from cvaudit.data.names import names_time
from cvaudit.data.table import spread_rows
from cvaudit.infer.entities import Key
from cvaudit.infer.neighbours import FEWEST_ROWS, FINE, Neighbours, fine_features
from cvaudit.infer.resemblance import Levels, subdivide, sure_mean
from cvaudit.infer.sample import RankedSample, compared_features, nearest_rows, overview, rows_of_some_values
from cvaudit.infer.scorer import Candidate, Signs
from cvaudit.infer.similar import SOURCES_IN_A_GROUP, similar_rows

BLOCK = "block"
_MOST_ANCHORS, _MOST_WAVES = 12, 4
_USUAL_GAIN = 0.4  # stands in where no target is given
_RANKS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])


@dataclass(eq=False)
class Traits(Candidate):
    """Features that repeat together, as a patient's age, sex and weight do on each visit."""

    levels: Levels
    anchor: Levels | None = None  # the finest of them, alone
    steadiness: float = 0.0
    kind = "traits"

    @cached_property
    def signs(self) -> Signs:
        own, anchor = Key(self.levels).signs, self.anchor
        return {sign: own[sign] for sign in ("target_differs", "width")} | {
            "singles": (self.levels.sizes == 1).mean(),
            "together": np.log(len(self.levels.own)),
            "anchored": np.log1p(anchor.likeness[:-1].sum()) * np.sqrt(anchor.target_icc) if anchor else 0,
            "inherited": np.log(min(np.quantile(self.levels.sizes, 0.1), 5)) * min(own["scattered"], 1),
            "steady": min(self.steadiness, 8) / 4,
        }

    @property
    def details(self) -> dict[str, object]:
        return Key(self.levels).details

    def entity(self) -> Entity:
        names = Key(self.levels).columns
        codes, code = equal_rows(self.levels.sample.data, names)
        return unnamed_entity("hidden group", codes, code, self.evidence, related=names)


class Clusters(Candidate):
    """Rows that lie close together, or that come back in each wave of a panel."""

    kind = "clusters"

    def __init__(self, data: Dataset, times: frozenset[str]) -> None:
        self.data, self.names, self.wave = data, fine_features(data, times), _wave(data, times)
        self.size, jump = self._jump()
        self.waves = len(data.table[self.wave].labels) if self.wave else 1
        self.signs = {
            "jump": jump,
            "waves": np.log(min(self.waves, 50)),
            "returns": self._returns() if self.wave else 0,
        }

    def _returns(self) -> float:
        """How much rarer than by chance a row's closest match is in its own wave."""
        sample = self.data.once(overview)
        waves = sample.codes[column := sample.names.index(self.wave)]
        points = pd.DataFrame(sample.scores[sample.ordered & (np.arange(len(sample.codes)) != column)].T)
        points -= points.groupby(waves).transform("mean")
        nearest = nearest_rows(
            points.to_numpy(), asked := spread_rows(sample.size, min(1000, 6_000_000 // sample.size)), 1
        )[0][:, 0]
        return float(sure_mean(1 - (waves[nearest] == waves[asked]) / sample.chance[column], 2) ** 0.5)

    def _jump(self) -> tuple[float, float]:
        """Return the size of the clusters, and how surely both distance and target jump at their edge.

        In a smooth cloud, taking twice as many neighbours reaches further by a steady factor. Where rows
        come in clusters, the factor jumps at the cluster's size and falls again after it.
        """
        if len(self.names) <= 3:  # in three columns, a curled sheet of rows gives a jump too
            return 1.6, 0.0
        if len((near := self.data.once(Neighbours, tuple(self.names))).rows) < FEWEST_ROWS:
            return 1.6, 0.0
        logs, apart = np.log(near.distances), near.target_distance
        ranks = _RANKS[logs.shape[1] >= 2 * _RANKS]
        growths = (logs[:, 2 * ranks - 1] - logs[:, ranks - 1]) / (
            special.psi(2 * ranks) - special.psi(ranks)
        )
        growth = np.maximum(growths.mean(axis=0), 1e-9)
        jumps = growth[:, None] / growth * (ranks >= 2 * ranks[:, None])
        at, after = np.unravel_index(jumps.argmax(), jumps.shape)
        rank, fall = int(ranks[at]), growths[:, at] - growths[:, after]
        z, outer = fall.mean() / (fall.std() + 1e-9) * np.sqrt(len(fall)), min(2 * rank, logs.shape[1] // 2)
        beyond = apart[:, outer : 2 * outer].mean(axis=1)
        gain = sure_mean(beyond - apart[:, :rank].mean(axis=1), 3) / (beyond.mean() + 0.05)
        return 1.6 * rank, np.clip(z - 3, 0, 4) / 2 * np.sqrt(gain if self.data.target else _USUAL_GAIN)

    @property
    def details(self) -> dict[str, object]:
        return {"wave": self.wave, "size": round(self.size)}

    def entity(self) -> Entity:
        # Fewer groups than sources, since a source that is cut in two would still leak.
        size = self.waves if self.wave else self.size
        groups = max(round(self.data.rows / size / SOURCES_IN_A_GROUP), 5 if self.wave else 10)
        return similar_groups(self.data, self.names, self.evidence, groups, self.wave)


def similar_groups(
    data: Dataset, names: list[str], evidence: str, groups: int, wave: str = "", adjacent: bool = False
) -> Entity:
    waves = data.table[wave].values if wave else None
    codes = similar_rows(data.table.frame[names], groups=groups, waves=waves, adjacent=adjacent)
    options = (f", waves={data.table[wave].code}" if wave else "") + ", adjacent=True" * adjacent
    code = f"cvaudit.similar_rows({frame_code(data, names)}, groups={groups}{options})"
    return unnamed_entity(
        BLOCK if adjacent else "hidden group", codes, code, evidence, compared=names * (not wave)
    )


def blocks(data: Dataset, times: frozenset[str], evidence: str) -> Entity:
    """Return runs of adjacent rows: few, so that few sources are cut, but several of each class."""
    classes = len(data.target.classes) if data.target else 0
    groups = min(max(20, 5 * classes), data.rows // 10)
    return similar_groups(data, fine_features(data, times), evidence, max(groups, 2), adjacent=True)


def find_sources(
    data: Dataset, times: frozenset[str], only_in_waves: bool = False
) -> list[Traits | Clusters]:
    sample, features = data.once(overview), set(data.once(compared_features)) - times
    if sample.size < FEWEST_ROWS or (only_in_waves and not _wave(data, times)):
        return []
    columns = [c for c, name in enumerate(sample.names) if name in features and sample.varies[c]]
    anchors = [c for c in columns if sample.is_number(c) and sample.levels[c] >= FINE and _repeats(sample, c)]
    found = []
    for anchor in sorted(anchors, key=lambda column: sample.chance[column])[:_MOST_ANCHORS]:
        is_thin = not sample.is_whole and sample.size < 3 * sample.levels[anchor]
        part = sample.take(rows_of_some_values(sample, anchor)) if is_thin else sample
        found.append(_around(part, anchor, columns))
    waves = [c for c in range(len(sample.names)) if 2 <= sample.levels[c] <= min(sample.size / 5, 200)]
    waves.sort(key=lambda column: sample.chance[column] * sample.levels[column])
    found += [_returning(sample, wave, columns) for wave in waves[:_MOST_WAVES]]
    kept = [each for each in found if each and each.levels.count >= 8 and each.levels.repeated >= 0.3]
    return [*kept, *([Clusters(data, times)] if fine_features(data, times) else [])]


def _wave(data: Dataset, times: frozenset[str]) -> str:
    """Return a time column whose values have more equal numbers of rows than new sources would give."""
    sample = data.once(overview)
    for column, name in enumerate(sample.names):
        sizes = sample.counts[column][1:]
        if (name in times or names_time(name)) and len(sizes) > 1 and sizes.mean() >= 5:
            change = (np.diff(sizes) ** 2 / (sizes[1:] + sizes[:-1])).sum() + 0.5 / sizes.mean()
            if change < 0.4 * (len(sizes) - 1) and special.chdtr(len(sizes) - 1, change) < 0.01:
                return name
    return ""


def _repeats(sample: RankedSample, column: int) -> bool:
    counts, least = sample.counts[column], 0.3 if sample.is_whole else 0.01
    return bool(counts[1:][counts[1:] > 1].sum() >= least * sample.size and counts.max() <= 0.3 * sample.size)


def _around(sample: RankedSample, anchor: int, columns: list[int]) -> Traits | None:
    """Add the columns that are equal more often within a value of the anchor than at the next value."""
    key = levels = Levels(sample, sample.codes[anchor], [anchor], ordered=True)
    if levels.repeated < 0.3 or levels.count < FINE:
        return None
    within, between = (distances == 0 for distances in levels.distances)
    agreement = sure_mean(within.astype(float) - between, 3) / np.maximum(1 - between.mean(axis=1), 1e-9)
    # What a formula derives from the anchor differs little at the next value, and is no trait.
    agreement *= levels.others & ((levels.likeness > 0.1) | ~levels.constant)
    for column in sorted((c for c in columns if agreement[c] >= 0.15), key=lambda c: -agreement[c])[:8]:
        finer = Levels(sample, subdivide(key.codes, sample.codes[column]), [*key.own, column], ordered=True)
        key = finer if finer.repeated >= 0.85 * key.repeated else key
    return Traits(key, levels)


def _returning(sample: RankedSample, wave: int, columns: list[int]) -> Traits | None:
    """Find the traits whose mix changes less from wave to wave than new sources would change it."""

    def steadiness(values: Array) -> float:
        """Standard errors by which a chi-squared test finds too good a fit."""
        kinds, waves = int(values.max()) + 1, sample.levels[wave] + 1
        counts = np.bincount(sample.codes[wave] * kinds + values, minlength=kinds * waves).reshape(waves, -1)
        now, then = counts[1:-1].astype(float), counts[2:].astype(float)
        rows_now, rows_then, both = now.sum(axis=1)[:, None], then.sum(axis=1)[:, None], now + then
        change = ((now * rows_then - then * rows_now) ** 2 / np.maximum(rows_now * rows_then * both, 1)).sum()
        freedom, spread = np.count_nonzero(both) - len(both), 2 * (1 - 1 / both[both > 0]).sum()
        return float((freedom - change) / np.sqrt(max(spread, 1))) if change <= 0.7 * freedom else 0.0

    # An experiment repeats its treatments in every block too, but nearly all of them equally often.
    sizes = {c: sample.counts[c][1:] for c in columns if c != wave and sample.levels[c] <= 1500}
    alone = {
        c: steadiness(sample.codes[c]) for c in sizes if (sizes[c] < 0.8 * sizes[c].max()).mean() >= 0.25
    }
    own: list[int] = []
    codes, best = np.ones(sample.size, dtype=np.int32), 0.0
    for column in sorted(filter(alone.get, alone), key=lambda column: -alone[column])[:8]:
        if (z := steadiness(finer := subdivide(codes, sample.codes[column]))) > best:
            own, codes, best = [*own, column], finer, z
    return Traits(Levels(sample, codes, own, False), None, best) if best >= 3 else None


def are_the_classes(data: Dataset, groups: Entity) -> bool:
    """Whether most of each class lies in one group. Then the clusters are what the model is to learn."""
    sample = data.once(overview)
    if data.target is None or data.target.kind not in ("binary", "multiclass"):
        return False
    cells = pd.Series(1, index=[sample.codes[-1], groups.codes[sample.rows]]).groupby(level=[0, 1]).sum()
    return bool(cells.groupby(level=0).max().sum() >= 0.5 * sample.size)
