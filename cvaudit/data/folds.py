"""The real folds, taken once, with both sides kept."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from cvaudit.data.store import release
from cvaudit.data.table import Array
from cvaudit.model import Location

How = Literal["fitted", "carried", "blended", "stopped", "stopped a trial"]


@dataclass(eq=False)
class Fold:
    number: int  # from 1
    train: Array
    test: Array
    fault: str = ""  # why it cannot be used
    is_complement: bool = False  # every row is on exactly one side
    part: str = ""  # the name of its validation part, in a split that is already made

    @property
    def name(self) -> str:
        return f"Part {self.part}" if self.part else f"Fold {self.number:,}"

    def counts(self, codes: Array, totals: Array) -> tuple[Array, Array]:
        """Count each code on the training and the validation side."""
        release()
        test = np.bincount(codes[self.test].ravel(), minlength=len(totals))
        if self.is_complement:
            return totals - test, test
        return np.bincount(codes[self.train].ravel(), minlength=len(totals)), test


class Reuse(NamedTuple):
    """Scored rows that a run saw the model learn from, or stop on."""

    how: How
    fitted: Location
    scored: Location
    rows: int
    scored_rows: int

    @property
    def key(self) -> tuple[str, Location]:
        """What is equal for the turns of a loop."""
        return self.how, self.fitted


class Watched(NamedTuple):
    """What only a run can tell about the very folds that a script got."""

    rival: Location | None = None  # where another model was scored on the same rows, under other folds
    no_estimate: str = ""  # why a single hold-out is not what the score rests on
    model_fold: int | None = None  # in a loop, the fold whose model was kept
    reuses: tuple[Reuse, ...] = ()


@dataclass(eq=False)
class Folds:
    name: str  # what the splitter resolved to
    cv: Any  # gives all the folds again, through `cross_val_score`
    taken: list[Fold]  # all of them, or a stated sample
    total: int
    rows: int
    groups: Any = None  # what the splitter was given as groups
    code: str = "cv = cv"  # the lines that define this `cv` in a snippet
    given_as: str = ""  # such as "cv=5", when the user did not name the splitter
    assumed: bool = False
    failure: str = ""  # what the splitter raised
    unstable: str = ""  # why a second call gives other folds
    one_shot: bool = False  # a generator, now used up
    from_files: bool = False  # the sides came from separate tables, so row order means nothing
    traits: dict[str, Any] = field(default_factory=dict)  # see splitters.toml
    watched: Watched | None = None

    @cached_property
    def usable(self) -> list[Fold]:
        return [fold for fold in self.taken if not fold.fault]

    @property
    def is_fixed(self) -> bool:
        """Whether these are the parts of a split that is already made, so that row order means nothing."""
        return bool(self.traits.get("fixed"))

    @property
    def is_sample(self) -> bool:
        return not self.failure and len(self.taken) < self.total

    @cached_property
    def is_exhaustive(self) -> bool:
        """Whether this is leave-one-out or leave-p-out, where one fold says nothing about the classes."""
        one_row_each = len(self.usable) > 1 and all(len(fold.test) == 1 for fold in self.usable)
        return bool(self.traits.get("exhaustive")) or one_row_each

    @cached_property
    def is_forward_by_row(self) -> bool:
        are_several = len(self.usable) > 1 and not self.is_fixed
        return are_several and all(fold.train.max() < fold.test.min() for fold in self.usable)

    @cached_property
    def validated_in(self) -> Array:
        """For each row, the position in `usable` of the first fold that validates it, or -1."""
        positions = np.full(self.rows, -1, dtype=np.int32)
        for position, fold in reversed(list(enumerate(self.usable))):
            positions[fold.test] = position
        return positions
