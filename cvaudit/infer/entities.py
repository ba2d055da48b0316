"""The signs that tell a column which names entities from a category, a count or a price."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from cvaudit.data import Array, Entity, names
from cvaudit.infer.resemblance import Levels, subdivide
from cvaudit.infer.scorer import Candidate, Signs
from cvaudit.words import listing, percent

_CALENDAR = {(1, 12), (1, 30), (1, 31), (0, 23), (1, 24), (1, 52), (1, 53), (1, 365), (1, 366)}


@dataclass(eq=False)
class Key(Candidate):
    """Columns of a sample, or a part of one, that may name an entity."""

    levels: Levels
    pattern: str = ""  # cuts the id out of a longer text
    declared: Entity | None = None
    kind = "entity"

    @property
    def columns(self) -> list[str]:
        return [self.levels.sample.names[column] for column in self.levels.own]

    @property
    def is_named(self) -> bool:
        return not self.pattern and any(map(names.names_entity, self.columns))

    @cached_property
    def score(self) -> float:
        return np.inf if self.declared else super().score

    @property
    def resembles(self) -> bool:
        return bool(self.levels.target_icc or self.levels.likeness.max() >= 0.15)

    @cached_property
    def alike(self) -> Array:
        """The likeness of each column but the target. The same key in another spelling is no trait."""
        levels, sample = self.levels, self.levels.sample
        alike = levels.likeness.copy()
        for column in np.flatnonzero(levels.constant & (sample.levels == levels.count)).tolist():
            if not sample.is_number(column) or (np.diff(sample.labels[column]) == 1).all():
                alike[column] = 0
        return alike[: sample.target]

    @cached_property
    def signs(self) -> Signs:
        levels, sample, name = self.levels, self.levels.sample, "" if self.pattern else self.columns[0]
        own, sizes, size = levels.own[0], levels.sizes, np.log(levels.rows / levels.count)
        is_number = sample.is_number(own) and len(levels.own) == 1
        numbers = sample.labels[own].astype(float) if is_number else np.array([-2.0, -1.0])
        # In a panel, id and visit number never repeat within each other. The id has more values.
        finer = np.log(min((sample.levels[c] for c in levels.counters), default=levels.count) / levels.count)
        coarse = np.flatnonzero((levels.constant & (sample.levels <= levels.count / 2.5))[: sample.target])
        pairs = combinations(sample.codes[coarse[:6]] + 1, 2)
        has_word, alike = not names.is_placeholder(self.columns[0]), self.alike
        is_text = not is_number and not any(str(label)[:1].isdigit() for label in sample.labels[own][:20])
        return {
            "alike": alike.max(initial=0),
            "traits": np.log1p(alike.sum()),
            "target_differs": levels.target_icc > 0,
            "lift": levels.lift,
            "followed": np.clip(-finer, 0, 2),
            "followed_long": np.clip(finer, 0, 2),
            "visit_number": np.clip(finer, 0, 2) * (numbers[0] in (0, 1)),
            "size": size,
            "dominant": size * sizes.max() / levels.rows,
            "uneven": min(np.log1p(sizes.std() / sizes.mean()), 1.2),
            "adjacent": levels.adjacent * has_word,
            "numbered": numbers[0] in (0, 1),
            "calendar": (numbers[0], numbers[-1]) in _CALENDAR,
            "scattered": min(np.log(np.ptp(numbers) / np.diff(numbers).min() / (len(numbers) - 1)), 3),
            "smooth": max(1 - levels.distances[1][-1].mean(), 0)
            * levels.ordered
            * (sample.target is not None),
            "crossed": any(subdivide(*pair).max() == levels.count for pair in pairs),
            "first": 1 / (1 + own),
            "width": np.log(max(len(sample.names), 3)),
            "named_id": self.is_named,
            "named_individual": names.names_individual(name),
            "named_place": names.names_place(name, is_text)
            or (names.names_make(name) and bool(levels.counters)),
            "named_measure": names.names_measure(name) and not is_text,
            "named_otherwise": has_word and not self.is_named,
        }

    @property
    def details(self) -> dict[str, object]:
        levels, sample = self.levels, self.levels.sample
        alike = np.flatnonzero(self.alike)
        same = alike[levels.constant[alike]]
        verb = ("stays the same", "is alike", "stay the same", "are alike")
        shown = same if len(same) else alike
        return {
            "columns": listing(self.columns),
            "size": int(np.median(levels.sizes[levels.sizes > 1])),
            "alike": f"{listing(map(sample.name, shown), 3)} {verb[2 * (len(shown) > 1) + (not len(same))]}",
            "counter": listing(map(sample.name, levels.counters[:1])),
            "icc": percent(levels.target_icc),
        }
