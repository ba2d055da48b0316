"""What is independent in the rows: the unit that is resampled, reshuffled and sampled."""

from typing import NamedTuple

import numpy as np

from cvaudit.data import Array, Entity, Facts, Fold
from cvaudit.infer.places import regions

_BLOCKS = 20
_FEWEST_WINDOWS = 4
_STRETCH = 100  # rows that stay together when a series is sampled
_FEWEST_SAMPLED_GROUPS = 50
_GOLDEN = (5**0.5 - 1) / 2


class Blocks(NamedTuple):
    numbers: Array  # one a row; -1 for a row that is never left out
    name: str


def held_out(facts: Facts) -> Entity | None:
    """Return the largest entity that these folds keep whole."""
    clusters = [facts.data.once(regions, facts.places)] if facts.places and facts.holds_out_places else []
    whole = [
        entity for entity in [*facts.entities, *clusters] if entity.repeats and facts.keeps_whole(entity)
    ]
    return min(whole, key=lambda entity: entity.count, default=None) if facts.folds.usable else None


def is_blind(facts: Facts) -> bool:
    """Whether the splitter deals rows at random, so that permuting them would change nothing."""
    traits = facts.folds.traits
    shuffles = traits.get("shuffles") == "always" or getattr(facts.folds.cv, "shuffle", False)
    return facts.folds.is_exhaustive or bool(traits and shuffles and not traits.get("groups"))


def _entity(setups: list[Facts]) -> Entity | None:
    return next(filter(None, map(held_out, setups)), None)


def _groups(entity: Entity) -> str:
    return "groups" if entity.name.startswith("groups") else f"groups ({entity.name})"


def _time_order(facts: Facts) -> Array:
    return np.arange(facts.data.rows) if facts.time is None else np.argsort(facts.time.values, kind="stable")


def independent_blocks(setups: list[Facts]) -> Blocks:
    """Deal the rows into blocks, by what the first set-up that keeps anything apart keeps apart."""
    data, generator = setups[0].data, np.random.default_rng(0)
    for facts in setups:
        if facts.is_forward:
            return Blocks(_windows(facts), "blocks of time")
        if (entity := held_out(facts)) and entity.count > 1:
            return Blocks((generator.permutation(entity.count) % _BLOCKS)[entity.codes], _groups(entity))
    return Blocks(generator.permutation(data.rows) % _BLOCKS, "rows")


def _windows(facts: Facts) -> Array:
    """Each validation window has its own model and its own drift, so it is a block where there are enough."""
    windows = facts.folds.validated_in
    if _FEWEST_WINDOWS <= len(facts.folds.usable) <= _BLOCKS:
        return windows
    order = _time_order(facts)
    order = order[windows[order] >= 0]
    numbers = np.full(len(windows), -1)
    pieces = _BLOCKS if len(facts.folds.usable) > _BLOCKS else 6
    numbers[order] = np.arange(len(order)) * pieces // len(order)
    return numbers


def sampling_keys(setups: list[Facts]) -> tuple[Array, str]:
    """Number the rows in [0, 1), so that those below any share are a fair sample, and name its unit."""
    data, generator = setups[0].data, np.random.default_rng(0)
    entity = _entity(setups)
    if entity and entity.count >= _FEWEST_SAMPLED_GROUPS:
        keys = (generator.permutation(entity.count) / entity.count)[entity.codes]
        return keys, f"whole {_groups(entity)}"
    if any(facts.is_forward for facts in setups):
        # Thinning a series row by row would part the neighbours that leak.
        keys, stretch = np.empty(data.rows), min(_STRETCH, data.rows // 200 + 1)
        keys[_time_order(setups[0])] = np.arange(data.rows) // stretch * _GOLDEN % 1
        return keys, "stretches of time"
    return generator.random(data.rows), f"rows of every {entity.name}" if entity else "random rows"


def within(folds: list[Fold], sample: Array) -> list[Fold]:
    """Cut the folds down to a mask of rows. A single validation row stays, or its fold would vanish."""
    cut = (
        Fold(f.number, f.train[sample[f.train]], f.test[sample[f.test]] if len(f.test) > 1 else f.test)
        for f in folds
    )
    return [fold for fold in cut if len(fold.train) and len(fold.test)]


def permuted(
    facts: Facts, folds: list[Fold], sample: Array, seed: int, entity: Entity | None = None
) -> list[Fold]:
    """Return folds of the same sizes, with the sampled rows (or whole entities) dealt at random."""
    data, target = facts.data, facts.data.target
    units = np.arange(data.rows) if entity is None else entity.codes
    present = np.flatnonzero(np.bincount(units[sample]))
    has_classes = target is not None and target.kind in ("binary", "multiclass")
    strata = np.zeros(units.max() + 1, dtype=int)
    if target and has_classes and _needs_strata(facts):
        strata[units] = target.values
    generator = np.random.default_rng(seed)
    # Each unit takes the place of a random one in its stratum.
    stand_in = np.arange(len(strata))
    in_order = present[np.argsort(strata[present], kind="stable")]
    stand_in[in_order] = present[np.lexsort((generator.random(len(present)), strata[present]))]
    places = stand_in[units]

    def moved(rows: Array) -> Array:
        taken = np.zeros(len(strata), dtype=bool)
        taken[units[rows]] = True
        return np.flatnonzero(taken[places] & sample)

    dealt = (Fold(fold.number, moved(fold.train), moved(fold.test)) for fold in folds)
    return [fold for fold in dealt if len(fold.train) and len(fold.test)]


def _needs_strata(facts: Facts) -> bool:
    """Whether the folds are stratified, or have a class so rare that chance would leave some without it."""
    target, (_, validated) = facts.data.target, facts.class_counts
    assert target is not None
    expected = validated.sum(axis=1, keepdims=True) * target.totals / target.totals.sum()
    balanced = bool((abs(validated - expected) <= 1).all())
    return (
        balanced
        or bool(facts.folds.traits.get("stratifies") and held_out(facts))
        or bool(expected.min() < 5 and validated.all())
    )
