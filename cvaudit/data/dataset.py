"""What is known about the rows, whatever the folds."""

import shlex
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from cvaudit.data.parts import Files, Parts
from cvaudit.data.structure import Structure
from cvaudit.data.table import Array, Table, literal
from cvaudit.model import Location, Statement
from cvaudit.words import listing

T = TypeVar("T")
TargetKind = Literal["binary", "multiclass", "multilabel", "continuous"]


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True, eq=False)
class Dataset:
    path: str
    origin: Literal["table", "python", "run"]
    table: Table  # features and the other columns; empty for a sparse matrix
    features: list[str]
    X: Any  # as the user's splitter gets it
    y: Any
    target: Target | None = None
    declared: Structure = field(default_factory=Structure)
    given_groups: Any = None  # the first declared entity, as the user's splitter gets it
    gap: str | None = None  # as given, for a time axis that is yet to be found
    date_order: str | None = None
    test: Table | None = None  # the rows that the model will finally be scored on
    test_X: Any = None  # the same as the user gave them, for a sparse matrix
    test_load: str = "test"  # the expression that gives them in a snippet
    test_is_own: bool = False  # they are a part of the user's split, so they excuse nothing
    parts: Parts | None = None
    files: Files | None = None
    fold_column: str | None = None
    withheld: list[Any] = field(default_factory=list)  # columns of X that the estimator does not get
    stand_ins: frozenset[str] = frozenset()  # features that only hold what they were computed from
    row_numbers: Array | None = None  # positions in the file, when rows were left out
    load: str | None = None  # the call that gives `df` in a snippet
    frame: Location | None = None  # or, in a run, where that frame was seen
    statements: tuple[Statement, ...] = ()
    _memo: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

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

    def once(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """Return `compute(self, *arguments)`, computed once however many candidate splitters are audited."""
        if (key := (compute, arguments)) not in self._memo:
            self._memo[key] = compute(self, *arguments)
        result: T = self._memo[key]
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
