"""Tells a column that names entities from a category, a count or a price."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cvaudit.data import Array, Entity
from cvaudit.data.names import names_category, names_entity
from cvaudit.data.table import is_prose
from cvaudit.infer.resemblance import Levels
from cvaudit.infer.serial import RowSequence
from cvaudit.words import listing, percent

FEWEST_LEVELS = 5


@dataclass(eq=False)
class Key:
    """Columns of a sample, or a part of one, that may name an entity."""

    levels: Levels
    pattern: str = ""  # cuts the id out of a longer text
    declared: Entity | None = None
    related: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [self.levels.sample.names[column] for column in self.levels.own]

    @property
    def name(self) -> str:
        return "+".join(self.columns)

    @cached_property
    def is_named(self) -> bool:
        return not self.pattern and any(map(names_entity, self.columns))

    @cached_property
    def _numbers(self) -> Array:
        return self.levels.sample.labels[self.levels.own[0]]

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the values are handed out one after another, and do not thin out as a measure does."""
        if not self.levels.ordered:
            return False
        fifths = [part.mean() for part in np.array_split(self.levels.sizes, 5)]
        return bool((np.diff(self._numbers) == 1).mean() >= 0.5 and min(fifths) >= 0.3 * max(fifths))

    @cached_property
    def is_label(self) -> bool:
        """Whether the values are names. A measure is about as common as the values next to it."""
        levels = self.levels
        if not levels.ordered or self.is_named:
            return True
        steps, sizes = np.diff(self._numbers), levels.sizes
        plain = self._numbers % 5 != 0  # people round their answers
        usable = (steps == 1) & plain[1:] & plain[:-1]
        if (steps == 1).mean() < 0.5:
            # Scattered values of a measure are often met only once.
            return bool(
                (plain.mean() > 0.5 or levels.count >= 30)
                and np.quantile(sizes, 0.1) >= max(2, np.median(sizes) / 4)
            )
        if usable.sum() < 0.25 * levels.count:
            return False
        # Near 1 where chance alone makes neighbouring values differ in size.
        roughness = (np.diff(sizes) ** 2 / (sizes[1:] + sizes[:-1]))[usable].mean()
        roots = np.sqrt(sizes)
        is_jagged = (np.diff(roots)[usable] ** 2).mean() > roots.var()
        return bool(is_jagged and (roughness > 2 or self.is_numbered))

    @cached_property
    def traits(self) -> list[int]:
        """The columns that belong to the entity, but for other spellings of the key itself."""
        levels, sample = self.levels, self.levels.sample
        differs = (levels.likeness >= 0.4) | (
            self.is_label and levels.sizes.mean() < 30 and levels.adjacent > 0.9
        )
        is_alias = ~sample.ordered & (sample.levels >= 0.9 * levels.count)
        return [int(column) for column in np.flatnonzero(levels.constant & differs & ~is_alias)]

    @property
    def resembles(self) -> bool:
        return bool(self.levels.target_icc or self.levels.likeness.max() >= 0.15)

    @cached_property
    def is_strong(self) -> bool:
        return bool(self.levels.counters) or len(self.traits) >= 3

    @cached_property
    def is_entity(self) -> bool:
        levels = self.levels
        if levels.count < FEWEST_LEVELS or levels.largest > max(0.3, 2.5 / levels.count):
            return False
        if self.is_named and (
            levels.count >= 10 or levels.even > 0.5 or levels.target_icc or levels.adjacent > 0.95
        ):
            return levels.repeated >= (0.02 if self.traits else 0.1)
        return levels.repeated >= 0.2 and (self._is_followed() or self._is_by_design() or self._is_a_source())

    def _is_followed(self) -> bool:
        """Each value is met once a visit, a year or a question."""
        levels, alike = self.levels, self.levels.likeness.max()
        if not levels.counters or (len(levels.own) > 1 and levels.size > levels.count):
            return False
        if levels.target_icc or alike >= (0.15 if levels.count >= 10 else 0.3):
            return True
        if self.is_numbered and self._numbers[0] == 1 and levels.even > 0.8 and levels.size >= levels.count:
            return True  # a few subjects, each given every dose, whose effect hides their own
        is_shaped = self.is_label or levels.even > 0.8 or (self.is_numbered and levels.count >= 50)
        return levels.count >= 10 and is_shaped

    def _is_by_design(self) -> bool:
        """Nearly all values have the same number of rows, as no category or measure has by itself."""
        levels = self.levels
        if levels.count < 10:
            return False
        if levels.even >= 0.8 and (
            levels.likeness.max() >= 0.3 or levels.target_icc or levels.adjacent > 0.95
        ):
            return levels.size <= 10 * levels.count or self.is_numbered
        if levels.even >= 0.95 and 5 <= levels.size <= 10 * levels.count and not levels.target_runs_on:
            return True
        is_code = self.is_numbered or (levels.ordered and self.is_label)
        return is_code and levels.even >= 0.5 and levels.size >= 10 and levels.target_icc >= 0.02

    def _is_a_source(self) -> bool:
        """Many small groups, each with traits or a target level of its own."""
        levels, traits = self.levels, self.traits
        target, alike = levels.target_icc, levels.likeness.max()
        if not self.is_label:
            return len(traits) >= 2 and target >= 0.2 and levels.count >= 20
        if (
            levels.count < 10
            or levels.size > max((10 if self.is_numbered else 2) * levels.count, 50)
            or any(map(names_category, self.columns))
        ):
            return False
        # A category has a wider category, as a country has a continent, and a few very common values.
        has_own_measure = any(levels.sample.levels[column] >= levels.count / 3 for column in traits)
        if traits and (levels.largest <= 0.1 or has_own_measure or len(traits) >= 2):
            return target >= 0.03 or (levels.size <= 20 and (len(traits) >= 2 or self.is_numbered))
        if levels.largest > 0.1 or levels.count < 30 or (levels.repeated < 0.7 and target < 0.1):
            return False
        if target >= 0.03 and (alike >= 0.2 or self.is_numbered or levels.count >= 100):
            return True
        return bool(levels.adjacent > 0.9 and levels.size <= 50 and alike >= 0.2)

    @cached_property
    def weight(self) -> float:
        """Ranks rival keys: the one that explains the most comes first."""
        levels = self.levels
        explained = float(np.sqrt(levels.likeness.sum())) + levels.target_icc + 0.5 * levels.adjacent
        shape = 2 * bool(levels.counters) + self.is_label + 0.5 * self.is_numbered + 0.5 * levels.even
        named = self.is_named * (2 if levels.likeness.any() or levels.target_icc else 0.5)
        # A measure that repeats, such as a district's population, is finer than the id that it goes with.
        is_id = not levels.ordered or self.is_numbered or self.is_named or bool(levels.counters)
        return (
            explained
            + shape
            + named
            - (len(levels.own) - 1)
            + 0.6 * float(np.log(levels.count)) * levels.repeated * is_id
        )

    def names_each(self, sets: int) -> bool:
        """Whether this is the id of the rows that were copied, and not just another copied column."""
        sample = self.levels.sample
        if len(sample.names) == 1 or is_prose(sample.values[self.levels.own[0]]):
            return False  # this is the content of the rows
        is_id = len(self.columns) == 1 and (self.is_numbered or not self.levels.ordered)
        return self.is_named or (is_id and self.levels.count >= 0.9 * sets)

    def breaks(self, in_file: RowSequence) -> bool:
        """Whether the rows start afresh with each new value."""
        if (
            self.declared
            or self.is_named
            or len(self.traits) >= 2
            or in_file.sample is not self.levels.sample
        ):
            return True
        return in_file.breaks_at(np.flatnonzero(np.diff(self.levels.codes)))

    def is_panel_over(self, times: Levels) -> bool:
        """Whether each entity is seen at most once at each of these times, which they share."""
        if times.sample is not self.levels.sample:
            return bool(set(times.own) & set(self.levels.counters))
        return self.levels.never_repeats(times.codes)

    @property
    def evidence(self) -> str:
        levels, sample = self.levels, self.levels.sample
        usual = int(np.median(levels.sizes[levels.sizes > 1]))
        reasons = [
            f"its values repeat, {'nearly always' if levels.even > 0.9 else 'typically'} on {usual:,} rows"
        ]
        if self.traits:
            verb = "stays" if len(self.traits) == 1 else "stay"
            reasons.append(f"{listing(map(sample.name, self.traits), 3)} {verb} the same within one")
        elif alike := np.flatnonzero(levels.likeness[: len(sample.names)] >= 0.15).tolist():
            reasons.append(f"its rows resemble each other in {listing(map(sample.name, alike), 3)}")
        if levels.counters:
            reasons.append(f"{sample.name(levels.counters[0])} does not repeat within one")
        if levels.target_icc and sample.target not in self.traits:
            reasons.append(f"it accounts for {percent(levels.target_icc)} of the target's variance")
        if self.is_named:
            reasons.append("it is named like an identifier")
        return "; ".join(reasons)
