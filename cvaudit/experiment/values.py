"""What the experiment is given, and what it finds."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import pandas as pd

from cvaudit.data import Array
from cvaudit.model import Location, NotChecked


class Inputs(NamedTuple):
    """What a model got."""

    X: Any  # a frame, or a sparse matrix
    y: Array | None
    rows: Array | None  # each one's position in the table, or -1; None when that could not be told


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A training part and a scored part, or one matrix that was made before its folds."""

    parts: tuple[Inputs, ...]
    folds: tuple[tuple[Array, Array], ...] = ()  # of one matrix, as its own positions
    labels: tuple[str, ...] = ()  # the table's columns that the labels come from
    labels_are_own: bool = True  # a row's label is in that row, and not in a later one
    made_at: Mapping[str, Location] = field(default_factory=dict)  # where features were last assigned
    names: Mapping[str, str] = field(default_factory=dict)  # of an array's columns, where a frame tells them
    turn: int = 0  # which of the model's predictions the scored part is


class Inconclusive(Exception):
    """A run gave nothing to compare. The message is a sentence for the report."""


class OutOfTime(Inconclusive):
    pass


# Builds the features again from a table, and returns each evaluation under the same key as before.
Repeat = Callable[[pd.DataFrame], Mapping[Hashable, Evaluation]]


class Movement(NamedTuple):
    """Features that moved when they must not have."""

    what: Literal[
        "choice",  # the model got other columns
        "held out",  # training rows moved with the held-out ones
        "own",  # a row moved with its own label
        "recent",  # or with labels more recent than the gap
        "ahead",  # or with later rows
    ]
    with_labels: bool
    columns: tuple[str, ...]
    evaluated: Location
    made: Location | None = None
    reach: str = ""  # how far ahead, or for "recent" how far back; nothing when it is all the way
    steps: int | None = None  # the same in distinct times


@dataclass(frozen=True)
class Proof:
    movements: tuple[Movement, ...] = ()
    doubts: tuple[NotChecked, ...] = ()
    evaluations: int = 0  # those that were put to the test
    runs: int = 0
    gap: str = ""
