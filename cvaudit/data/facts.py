"""One validation set-up: rows, folds and a pipeline, and the counts that several rules share."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data.dataset import Dataset
from cvaudit.data.folds import Fold, Folds
from cvaudit.data.places import MUCH_FURTHER, Places
from cvaudit.data.step import Step
from cvaudit.data.store import release, stored_positions
from cvaudit.data.structure import Entity, Structure, TimeAxis
from cvaudit.data.table import Array


class Order(NamedTuple):
    """How one fold's training rows stand to the start of its validation."""

    fold: Fold
    training_rows: int
    later: int
    tied: int
    first_validation_row: int
    last_training_row: int

    def distance(self, time: TimeAxis, like: pd.Timedelta | int | None) -> pd.Timedelta | int:
        """Return how long after training the validation starts, in the units of another span."""
        first, last = self.first_validation_row, self.last_training_row
        if isinstance(like, int) or time.dates is None:
            return int(time.ranks[first] - time.ranks[last])
        span = time.dates.iloc[first] - time.dates.iloc[last]
        # Whole days are an hour shorter when the clocks go forward between them.
        days = span.ceil("D")
        is_daily = (
            time.dates.dt.tz is not None and days - span == pd.Timedelta("1h") and span >= pd.Timedelta("23h")
        )
        return days if is_daily else span


def time_order(time: TimeAxis, folds: Folds) -> list[Order]:
    entries = []
    for fold in folds.usable:
        release()
        train, test = time.dated(fold.train), time.dated(fold.test)
        if len(train) and len(test):
            first, trained = int(test[time.values[test].argmin()]), time.values[train]
            start = time.values[first]
            later, tied = int(np.count_nonzero(trained > start)), int(np.count_nonzero(trained == start))
            entries.append(Order(fold, len(train), later, tied, first, int(train[trained.argmax()])))
    return entries


@dataclass(frozen=True, eq=False)
class Facts:
    data: Dataset
    folds: Folds
    estimator: Any = None
    steps: list[Step] = field(default_factory=list)
    scoring: Any = None  # as the user gave it
    params: dict[str, Any] = field(default_factory=dict)  # for `fit`, as in `cross_val_score`
    needs_partition: bool = False  # every row must be validated once, as `cross_val_predict` asks
    groups_argument: bool | None = None  # whether the call had an array as `groups=`; None with no call
    features_known: bool = True  # in a run, whether it was seen which columns the model gets
    has_original_rows: bool = False  # what a sampler added before the split was left out again
    several_metrics: bool = False  # the script looks at more than one score
    estimator_code: str = ""  # the lines that define `model` in a snippet, where a file was named
    structure: Structure = field(default_factory=Structure)  # from inference
    _shared: dict[Entity, list[Array]] = field(default_factory=dict, init=False, repr=False)

    @property
    def entities(self) -> list[Entity]:
        return self.structure.entities

    @property
    def time(self) -> TimeAxis | None:
        return self.structure.time

    @property
    def places(self) -> Places | None:
        return next(iter(self.structure.of(Places)), None)

    @cached_property
    def validation_distance(self) -> float | None:
        """The median distance from a validation row to the nearest training row."""
        if self.places is None:
            return None
        folds = self.folds.usable[:: len(self.folds.usable) // max(1_000_000 // self.data.rows, 10) + 1]
        found = self.places.sites.validation_distances((fold.train, fold.test) for fold in folds)
        return float(np.median(found)) if len(found) else None

    @property
    def holds_out_places(self) -> bool:
        return (
            self.places is not None and (self.validation_distance or 0) > MUCH_FURTHER * self.places.spacing
        )

    @property
    def was_resampled(self) -> bool:
        return not self.has_original_rows and any(
            step.outside and step.learns == "resampling" for step in self.steps
        )

    @property
    def inner_entities(self) -> list[Entity]:
        """Those that inner folds must respect. One that the outer folds mix is the outer folds' finding."""
        return [e for e in self.entities if e.repeats and (e.declared or self.keeps_whole(e))]

    @property
    def inner_time_matters(self) -> bool:
        if self.time is not None:
            return self.time.declared or self.is_forward
        return bool(self.folds.traits.get("forward")) and self.folds.is_forward_by_row

    @property
    def metric(self) -> str | None:
        if self.scoring is not None:
            named = getattr(self.scoring, "__name__", None) or repr(self.scoring)
            return self.scoring if isinstance(self.scoring, str) else named
        if self.data.target is None:
            return None
        return "accuracy" if self.data.target.is_classes else "r2"

    def shared_rows(self, entity: Entity) -> list[Array]:
        """For each usable fold, the validation rows whose entity is also in training."""
        if entity not in self._shared:
            self._shared[entity] = []
            for fold in self.folds.usable:
                in_training = fold.counts(entity.codes, entity.sizes)[0] > 0
                rows = fold.test[in_training[entity.codes[fold.test]]]
                rows = rows if entity.known is None else rows[entity.known[rows]]
                self._shared[entity].append(stored_positions(rows, self.data.rows))
        return self._shared[entity]

    def keeps_whole(self, entity: Entity) -> bool:
        return not any(len(rows) for rows in self.shared_rows(entity))

    @cached_property
    def time_order(self) -> list[Order]:
        """One entry for each usable fold that has times on both sides."""
        return [] if self.time is None else time_order(self.time, self.folds)

    @cached_property
    def goes_forward(self) -> bool:
        """Whether there is a time axis, and no fold trains on anything later than it validates."""
        return bool(self.time_order) and not any(order.later for order in self.time_order)

    @cached_property
    def holds_out_entities(self) -> bool:
        return any(
            e is not self.structure.copies and e.repeats and self.keeps_whole(e) for e in self.entities
        )

    def short_gaps(self, time: TimeAxis) -> list[pd.Timedelta | int]:
        """Return each distance from training to validation that is less than the axis's gap."""
        distances = (order.distance(time, time.gap) for order in self.time_order)
        return [distance for distance in distances if time.gap is not None and distance < time.gap]

    @cached_property
    def class_counts(self) -> tuple[Array, Array]:
        """Training and validation counts, each with one row a usable fold and one column a class."""
        target = self.data.target
        assert target is not None
        counts = np.array([fold.counts(target.values, target.totals) for fold in self.folds.usable])
        return counts[:, 0], counts[:, 1]

    @cached_property
    def is_forward(self) -> bool:
        return self.goes_forward or self.folds.is_forward_by_row or bool(self.folds.traits.get("forward"))

    @cached_property
    def differs_by_design(self) -> bool:
        """Whether these are forward or group folds, which are expected to differ from each other."""
        return self.is_forward or self.holds_out_entities or self.holds_out_places
