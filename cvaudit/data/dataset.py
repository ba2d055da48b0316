"""What is known about the rows, whatever the folds."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from cvaudit.data.table import Array, Table, literal
from cvaudit.model import NotChecked, Statement
from cvaudit.words import listing

T = TypeVar("T")
TargetKind = Literal["binary", "multiclass", "multilabel", "continuous"]


@dataclass(eq=False)
class Target:
    columns: list[str]
    kind: TargetKind
    # Class codes, one a row. Multilabel: one column a label. Continuous: numbers, one column an output.
    values: Array
    classes: list[str] = field(default_factory=list)  # the name of each class code

    @property
    def is_classes(self) -> bool:
        return self.kind != "continuous"

    @property
    def task(self) -> str:
        return "classification" if self.is_classes else "regression"

    @cached_property
    def totals(self) -> Array:
        return self.counts(slice(None))

    def counts(self, rows: Array | slice) -> Array:
        """Return how many of these rows are in each class."""
        return np.bincount(self.values[rows].ravel(), minlength=len(self.classes))

    def name_classes(self, codes: Array) -> str:
        return f"{'class' if len(codes) == 1 else 'classes'} {listing(self.classes[c] for c in codes)}"


@dataclass(eq=False)
class Entity:
    """One kind of thing whose rows belong together."""

    name: str
    columns: list[str]
    codes: Array  # from 0, in sorted order; rows with no value have codes too
    code: str  # the expression that gives the groups in a snippet
    known: Array | None = None  # which rows name their entity; None when all do
    declared: bool = True
    evidence: str = ""  # why it was inferred
    rule: str = "group-overlap"  # the one that speaks when folds split it
    related: list[str] = field(default_factory=list)  # other names for it, and the levels around it
    finer: "Entity | None" = None  # a level within it, for a model that will meet these same ones
    sites: "Entity | None" = None  # a handful of places around it, which are not held out unasked
    pattern: str = ""  # cuts the id out of its column's text
    compared: list[str] = field(default_factory=list)  # the features whose distances gave the groups
    respelled: bool = False  # ids that differ only in case or spaces were merged
    like_test: bool = False  # the test rows show that it must be new

    @property
    def is_guess(self) -> bool:
        """Whether it is open that the model will meet new ones. Copies must stay together in any case."""
        return not (self.declared or self.like_test or self.rule == "duplicate-overlap")

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    @property
    def count(self) -> int:
        return len(self.sizes)

    def lies_within(self, outer: "Entity") -> bool:
        """Whether each of these belongs to one of those, as a pupil does to a school."""
        home = np.empty(self.count, dtype=outer.codes.dtype)
        home[self.codes] = outer.codes
        return bool((home[self.codes] == outer.codes).all())

    @cached_property
    def repeats(self) -> bool:
        sizes = self.sizes if self.known is None else np.bincount(self.codes[self.known])
        return bool((sizes > 1).any())


@dataclass(eq=False)
class TimeAxis:
    name: str
    columns: list[str]
    values: Array  # numbers in time order; arbitrary where not `known`
    code: str  # the expression that gives, in a snippet, a Series in that same order
    parts: list[pd.Series]  # the times as a reader knows them
    known: Array | None = None
    dates: pd.Series | None = None  # where a duration can be measured
    dates_code: str = ""
    gap: pd.Timedelta | int | None = None
    declared: bool = True
    evidence: str = ""
    like_test: bool = False  # the test rows come later
    gap_like_test: bool = False  # `gap` is how much later

    @property
    def is_guess(self) -> bool:
        return not (self.declared or self.like_test)

    @property
    def title(self) -> str:
        return self.name if self.columns else "the order of the rows"

    @cached_property
    def ranks(self) -> Array:
        """Each row's position among the distinct times."""
        ranks: Array = np.unique(self.values, return_inverse=True)[1]
        return ranks

    @cached_property
    def in_file_order(self) -> bool:
        """Whether the rows run from oldest to newest, or the reverse."""
        values = self.values if self.known is None else self.values[self.known]
        return bool((values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())

    def dated(self, rows: Array) -> Array:
        return rows if self.known is None else rows[self.known[rows]]

    def at(self, row: int) -> str:
        """Spell a row's time. Any number but a calendar's could be an id, so it gets only its rank."""
        if not self.columns:
            return f"row {self.parts[0].iloc[row]}"
        if not self._is_calendar:
            return f"time {self.ranks[row] + 1:,} of {self.ranks.max() + 1:,}"
        times = (part.iloc[row] for part in self.parts)
        return " / ".join(str(time).removesuffix("+00:00").removesuffix(" 00:00:00") for time in times)

    @cached_property
    def _is_calendar(self) -> bool:
        first, *finer = self.parts
        are_years = first.dtype.kind in "iuf" and first.min() >= 1800 and first.max() <= 2100
        are_small = all(part.dtype.kind in "iuf" and part.max() <= 366 for part in finer)
        return (first.dtype.kind in "Mm" or are_years) and are_small


class Lesson(NamedTuple):
    """How the test rows stand to the training rows in one kind of structure."""

    subject: Entity | TimeAxis
    share: float  # of test rows whose entity is new, or that come later
    apart: bool  # whether folds must keep it apart to imitate them
    contradicts: str = ""  # the option that says otherwise


@dataclass(eq=False)
class Dataset:
    path: str
    origin: Literal["table", "python", "run"]
    table: Table  # features and the other columns; empty for a sparse matrix
    features: list[str]
    X: Any  # as the user's splitter gets it
    y: Any
    target: Target | None
    entities: list[Entity] = field(default_factory=list)
    given_groups: Any = None  # the first declared entity, as the user's splitter gets it
    time: TimeAxis | None = None
    find_groups: bool = False  # nothing was said about groups, so they are looked for
    find_time: bool = False
    gap: str | None = None  # as given, for a time axis that is yet to be found
    date_order: str | None = None
    test: Table | None = None  # the rows that the model will finally be scored on
    test_X: Any = None  # the same as the user gave them, for a sparse matrix or a DatetimeIndex
    fold_column: str | None = None
    withheld: list[Any] = field(default_factory=list)  # columns of X that the estimator does not get
    row_numbers: Array | None = None  # positions in the file, when rows were left out
    load: str | None = None
    statements: list[Statement] = field(default_factory=list)
    doubts: dict[str, NotChecked] = field(default_factory=dict)  # by rule: what inference could not settle
    lessons: list[Lesson] = field(default_factory=list)  # what the test rows show
    copies: Entity | None = None  # among `entities` too, when there are enough to change the folds
    searched: bool = False  # inference has run
    _memo: dict[object, Any] = field(default_factory=dict, repr=False)

    @property
    def rows(self) -> int:
        return len(self.table)

    @cached_property
    def model_input(self) -> Any:
        """X as the estimator gets it."""
        if not self.withheld:
            return self.X
        is_pandas = isinstance(self.X, pd.DataFrame)
        return self.X.drop(columns=self.withheld) if is_pandas else self.X.drop(self.withheld)

    def once(self, compute: Callable[["Dataset"], T]) -> T:
        """Return `compute(self)`, computed once however many candidate splitters are audited."""
        if compute not in self._memo:
            self._memo[compute] = compute(self)
        result: T = self._memo[compute]
        return result

    def name_rows(self, rows: Array) -> str:
        """Spell sorted positions as "rows 0-2 and 7"."""
        numbers = rows if self.row_numbers is None else self.row_numbers[rows]
        breaks = np.flatnonzero(np.diff(numbers) != 1)[:4]
        starts, ends = numbers[np.r_[0, breaks + 1]], numbers[np.r_[breaks, len(numbers) - 1]]
        spans = [str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
        if len(spans) > 4:
            spans[4] = f"{len(numbers) - breaks[3] - 1:,} more"
        return f"{'row' if len(numbers) == 1 else 'rows'} {listing(spans)}"

    def option(self, name: str, value: str | None = None) -> str:
        """Spell an option as this user would type it. No value means its `no-` form."""
        if self.origin == "python":
            return f"{name}={False if value is None else literal(value)}"
        return f"--no-{name}" if value is None else f"--{name} {shlex.quote(value)}"
