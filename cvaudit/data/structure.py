"""What ties rows together, and so what folds must respect."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from cvaudit.data.table import Array
from cvaudit.model import NotChecked, Statement, Subject


@dataclass(frozen=True, eq=False, kw_only=True)
class Dependence:
    """One way in which rows depend on each other. A new kind of structure is a new subclass."""

    name: str
    columns: list[str]
    code: str  # the expression that gives its values in a snippet
    known: Array | None = None  # which rows have a value; None when all do
    evidence: str = ""  # why it was inferred
    like_test: bool = False  # the test rows show that folds must keep it apart

    @property
    def declared(self) -> bool:
        return not self.evidence

    @property
    def is_guess(self) -> bool:
        """Whether it is open that the model will meet new values of it."""
        return not (self.declared or self.like_test)

    @property
    def subject(self) -> Subject:
        return Subject("structure", self.name)


D = TypeVar("D", bound=Dependence)


@dataclass(frozen=True, eq=False, kw_only=True)
class Entity(Dependence):
    """One kind of thing whose rows belong together."""

    codes: Array  # from 0, in sorted order; rows with no value have codes too
    kind: Literal["id", "hidden", "copies"] = "id"
    related: list[str] = field(default_factory=list)  # other names for it, and the levels around it
    finer: "Entity | None" = None  # a level within it, for a model that will meet these same ones
    sites: "Entity | None" = None  # a handful of places around it, which are not held out unasked
    crossed: "Entity | None" = None  # another kind that its rows share, as users do items
    pattern: str = ""  # cuts the id out of its column's text
    compared: list[str] = field(default_factory=list)  # the features whose distances gave the groups
    respelled: bool = False  # ids that differ only in spelling were merged

    @property
    def is_guess(self) -> bool:
        return self.kind != "copies" and super().is_guess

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


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeAxis(Dependence):
    values: Array  # numbers in time order; arbitrary where not `known`
    parts: list[pd.Series]  # the times as a reader knows them
    dates: pd.Series | None = None  # where a duration can be measured
    dates_code: str = ""
    gap: pd.Timedelta | int | None = None
    gap_like_test: bool = False  # `gap` is how much later the test rows come

    @property
    def title(self) -> str:
        return self.name if self.columns else "the order of the rows"

    @cached_property
    def ranks(self) -> Array:
        """Each row's position among the distinct times."""
        values = self.values
        if (values[1:] >= values[:-1]).all():
            return np.cumsum(np.r_[False, values[1:] > values[:-1]])
        ranks: Array = np.unique(values, return_inverse=True)[1]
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


class TestSetRelation(NamedTuple):
    """How the test rows stand to the training rows in one kind of structure."""

    subject: Dependence
    share: float  # of test rows whose entity is new, or that come later
    apart: bool  # whether folds must keep it apart to imitate them
    contradicts: str = ""  # the option that says otherwise


@dataclass(frozen=True, eq=False)
class Structure:
    """What was declared, or that and what was inferred."""

    dependences: tuple[Dependence, ...] = ()
    waived: frozenset[str] = frozenset()  # "groups" or "time", where the user said that it does not matter
    copies: Entity | None = None  # among the dependences too, when there are enough to change the folds
    possible: tuple[Dependence, ...] = ()  # too unsure to change the folds, so the user is asked
    test_relations: tuple[TestSetRelation, ...] = ()
    doubts: Mapping[str, NotChecked] = field(default_factory=dict)  # on "time", or on "all" of it
    statements: tuple[Statement, ...] = ()

    def of(self, kind: type[D]) -> list[D]:
        return [each for each in self.dependences if isinstance(each, kind)]

    @cached_property
    def entities(self) -> list[Entity]:
        return self.of(Entity)

    @cached_property
    def time(self) -> TimeAxis | None:
        return next(iter(self.of(TimeAxis)), None)

    def doubt(self, about: str = "all") -> NotChecked | None:
        return self.doubts.get("all") or self.doubts.get(about)

    def named(self, subject: Subject) -> Dependence | None:
        known = (*self.dependences, self.copies, *(relation.subject for relation in self.test_relations))
        return next((each for each in known if each and each.subject == subject), None)

    def swapping(self, old: Dependence | None, new: Dependence | None) -> "Structure":
        """Return it with one dependence in the place of another. Either may be None."""
        listed = [new if each is old else each for each in self.dependences]
        return replace(
            self, dependences=tuple(filter(None, listed if old in self.dependences else [*listed, new]))
        )

    def stating(self, *statements: Statement) -> "Structure":
        return replace(self, statements=(*self.statements, *statements))
