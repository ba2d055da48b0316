"""What is kept of a run until it is audited."""

import copy
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from cvaudit.data import Array, Fold
from cvaudit.data.folds import Reuse
from cvaudit.knowledge.classes import ClassName, Learns, splitter_traits
from cvaudit.model import Location
from cvaudit.runtime.copies import shape_of, size_of, take
from cvaudit.runtime.sketch import Sketch, sketch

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


class Site(NamedTuple):
    """A call to fit or to cross-validate, as any run of the script knows it."""

    call: str
    file: str
    cell: int | None
    line: int
    turn: int


class Lead(NamedTuple):
    """An evaluation that a repeat can find again."""

    location: Location
    predictions: int  # how many its model makes; none for a cross-validation
    is_inner: bool  # a test part is held out around it


@dataclass(eq=False)
class Source:
    """A table that the rows of a model may have been taken from."""

    X: Any
    stacked: bool = False  # cvaudit put it together from the two sides

    @property
    def rows(self) -> int:
        return shape_of(self.X)[0]

    @cached_property
    def sketch(self) -> Sketch | None:
        return sketch(self.X)


class Side(NamedTuple):
    """One side of a fold that a splitter gave."""

    split: "Split"
    fold: int
    is_test: bool
    positions: Array


@dataclass(eq=False)
class Rows:
    """What a model was given."""

    order: int
    location: Location
    count: int
    probes: Any  # a few of them, spread evenly
    y: Any
    indexes: list[Any]  # of the features and the labels, where those are pandas'
    near: list["Split"]  # the latest hold-outs and loops
    side: Side | None = None  # if they are that, unchanged, which saves fingerprinting them
    X: Any = None  # a copy, where no table in reach may hold them
    site: Site | None = None  # of a fit

    @cached_property
    def sketch(self) -> Sketch | None:
        return sketch(take(self.side.split.X, self.side.positions) if self.side else self.X)

    @property
    def keys(self) -> Array:
        if self.side:
            keys: Array = self.side.split.sketch.row_keys[self.side.positions]
            return keys
        return self.sketch.row_keys if self.sketch else np.empty(0, np.uint64)

    @property
    def names(self) -> tuple[Any, ...] | None:
        return tuple(self.probes.columns) if hasattr(self.probes, "columns") else None

    @property
    def nbytes(self) -> int:
        return sum(map(size_of, (self.X, self.y, self.probes))) + getattr(
            vars(self).get("sketch"), "nbytes", 0
        )


@dataclass(eq=False)
class Prediction:
    rows: Rows
    scored: Location | None = None
    watched: bool = False  # by the fit itself, as an `eval_set` is
    is_direct: bool = True  # the script asked, and not a plot or a scorer
    is_sure: bool = True  # it is known which fit made the model
    blended: bool = False  # it was scored in a mean with other models' predictions
    output: Any = None  # a few rows of it
    metrics: dict[str, None] = field(default_factory=dict)


@dataclass(eq=False)
class Training:
    """A model that the script fitted by hand."""

    rows: Rows
    estimator: Any  # an unfitted copy; None for a booster's own `train`
    earlier: "Training | None"  # the fit whose state it kept
    tables: list[Source]  # those in the script's variables
    columns_in_reach: list[Any]  # variables that may hold the labels of all rows
    predictions: list[Prediction] = field(default_factory=list)
    stopped_on: list[Rows] = field(default_factory=list)
    rounds: int | None = None  # how many it stopped at, which `estimator` is set to

    @property
    def history(self) -> list["Training"]:
        fits = [self]
        while earlier := fits[-1].earlier:
            fits.append(earlier)
        return fits

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + sum(each.rows.nbytes for each in self.predictions)


class Use(NamedTuple):
    """A model that was fitted on the training part of a fold."""

    training: Training
    fold: Fold
    features: tuple[int, ...] | None = None  # the columns of X that it got as an array, if only some
    direct: bool = False  # it got those very rows of X, with no step in between

    @property
    def columns(self) -> Hashable:
        """What is equal for models of the same features and target."""
        rows = self.training.rows
        return rows.names or self.features, str(getattr(rows.y, "name", None) or "")


@dataclass(eq=False)
class Repeats:
    """How often one line split, and how many of its turns were neither audited nor like one that was."""

    calls: int = 0
    missed: int = 0


@dataclass(eq=False)
class Split:
    order: int
    kind: Literal["hold-out", "loop", "validation", "search", "rows"]  # "rows": no splitter made it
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
    predicted: bool = False  # some model was asked about the rows that a fold validates
    used: bool = False  # it has been audited with a model
    uses: list[Use] = field(default_factory=list)
    reuses: tuple[Reuse, ...] = ()
    drawn: "Split | None" = None  # the splitter's call whose folds the models did not keep to
    stacked: bool = False  # the sides came from separate tables
    site: Site | None = None  # of a cross-validation
    stand_in: str = ""  # why these are only like the folds that the script got
    metrics: dict[str, None] = field(default_factory=dict)  # those that the script computed on a fold

    @property
    def by_hand(self) -> bool:
        """Whether the script itself decides what is done with the two sides."""
        return self.kind in ("hold-out", "loop", "rows")

    @cached_property
    def source(self) -> Source:
        source = Source(self.X)
        source.sketch = self.sketch
        return source

    @property
    def is_row_numbers(self) -> bool:
        """Whether X only stands in for the rows, as `np.arange(n)` and `np.zeros(n)` do."""
        return self.kind in ("hold-out", "loop") and self.sketch.width == 1 and bool(self.sketch.plain[0])

    @property
    def nbytes(self) -> int:
        sides = (side for pair in self.pairs for side in pair)
        return sum(getattr(each, "nbytes", 0) for each in (self.y, self.groups, *sides))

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
