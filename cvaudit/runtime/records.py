"""What is kept of a run until it is audited."""

import copy
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from cvaudit.data import Array
from cvaudit.knowledge.classes import ClassName, Learns, splitter_traits
from cvaudit.model import Location
from cvaudit.runtime.sketch import Sketch

_KEPT_POSITIONS, _FEWEST_FOLDS, _MOST_FOLDS = 10_000_000, 10, 1000


@dataclass(eq=False)
class Fit:
    """A transformer or a sampler that the script fitted."""

    estimator: Any  # an unfitted copy, where one can be made
    listed: Learns | None  # what the tables say that it learns
    location: Location
    source: Sketch
    composite: bool  # a pipeline, some of whose output may come from steps that learn nothing
    fitted: Any = None  # a copy with its state, for a replay
    examples: tuple[Any, Any] | None = None  # some of its rows and labels, where the tables do not list it

    @cached_property
    def learns(self) -> Learns:
        from cvaudit.estimators.experiment import learns_by_experiment

        return self.listed or (
            learns_by_experiment(self.estimator, *self.examples) if self.examples else "unknown"
        )


@dataclass(eq=False)
class Application:
    """Rows that went through a fitted step."""

    order: int
    fit: Fit | None  # None when it was fitted out of sight
    source: Sketch
    output: Sketch
    given: tuple[Any, Any] | None = None  # X and y as the step got them, for a replay

    @property
    def resamples(self) -> bool:
        return self.fit is not None and self.fit.listed == "resampling"


@dataclass(eq=False)
class Training:
    """A model that the script fitted by hand."""

    order: int
    location: Location
    estimator: Any
    source: Sketch
    y: Any
    columns: Hashable  # the names of its features and its target, where they have any


@dataclass(eq=False)
class Repeats:
    """How often one line split, and how many of its turns were neither audited nor like one that was."""

    calls: int = 0
    missed: int = 0


@dataclass(eq=False)
class Split:
    order: int
    kind: Literal["hold-out", "loop", "validation", "search"]
    call: str  # such as "cross_val_score"
    location: Location
    X: Any
    sketch: Sketch
    y: Any = None
    groups: Any = None
    cv: Any = None  # as it was given, until the call is over
    given_as: str = ""  # such as "cv=5"
    splitter: Any = None  # what that resolved to
    estimator: Any = None
    scoring: Any = None
    params: dict[str, Any] = field(default_factory=dict)  # for `fit`; of a hold-out, its own options
    groups_argument: bool | None = None
    pairs: list[Any] = field(default_factory=list)  # the first folds, as the script got them
    total: int = 0
    exhausted: bool = False
    finished: bool = False
    predicted: bool = False  # some model was asked about as many rows as a fold validates
    trainings: list[Training] = field(default_factory=list)
    turns: list[Training] = field(default_factory=list)  # by the same lines again, on other columns
    metrics: dict[str, None] = field(default_factory=dict)  # those that the script computed on a fold

    @property
    def by_hand(self) -> bool:
        """Whether the script itself decides what is done with the two sides."""
        return self.kind in ("hold-out", "loop")

    @property
    def is_row_numbers(self) -> bool:
        """Whether X only stands in for the rows, as `np.arange(n)` and `np.zeros(n)` do."""
        return self.by_hand and self.sketch.width == 1 and bool(self.sketch.plain[0])

    @property
    def nbytes(self) -> int:
        sides = (side for pair in self.pairs for side in pair)
        sources = (training.source for training in self.trainings + self.turns)
        return sum(getattr(each, "nbytes", 0) for each in (self.y, self.groups, *sides, *sources))

    def expects(self, splitter: Any) -> bool:
        """Whether this is the splitter whose folds the call will use."""
        if hasattr(self.cv, "split"):
            return splitter is self.cv
        # scikit-learn wraps index pairs in a class of its own, and makes a splitter from anything else.
        return (splitter_traits(ClassName.of(type(splitter))) is None) == isinstance(self.cv, Iterable)

    def resolve(self, splitter: Any) -> None:
        if hasattr(self.cv, "split") or not isinstance(self.cv, Iterable):
            self.splitter = copy.copy(splitter)

    def keep(self, pair: Any) -> None:
        self.total += 1
        most = min(max(_KEPT_POSITIONS // self.sketch.rows, _FEWEST_FOLDS), _MOST_FOLDS)
        if len(self.pairs) < most and isinstance(pair, tuple | list):
            self.pairs.append(tuple(_own_copy(side) for side in pair))


def _own_copy(side: Any) -> Array | slice:
    if isinstance(side, slice):
        return side
    if not hasattr(side, "__len__"):
        raise TypeError("its rows can only be read once")
    return np.array(side)
