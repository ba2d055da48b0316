"""A plan as plain data. It holds names and literals, and nothing that could be called."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cvaudit.static.facts import Site

UNKNOWN, MISSING, READ = "unknown", "missing", "read"
TURNS = ("count", "items")
Span = tuple[int, int, int, int]  # the line and the column where an expression starts, and where it ends


class Name(NamedTuple):
    """A library's name as an argument, such as numpy.nan or builtins.float."""

    dotted: str


class Spec(NamedTuple):
    """A library's object, as the class and the arguments that make it."""

    package: str
    name: str
    args: tuple[Any, ...]
    options: dict[str, Any]

    def walk(self) -> list[Spec]:
        """Return it and the objects inside it, outermost first."""
        inner = (each for each in leaves([self.args, self.options]) if isinstance(each, Spec))
        return [self, *(part for each in inner for part in each.walk())]


class Step:
    """One operation: ".dropna" is a method, "@columns" an attribute, and "pandas.concat" a function.

    An argument is a literal, a Name, a Spec or an earlier Step. An UNKNOWN step has the option "what",
    and a MISSING one, for a table that is not read, the option "why".
    """

    def __init__(self, op: str, site: Site, *args: Any, options: dict[str, Any] | None = None) -> None:
        self.op, self.site, self.args, self.options = op, site, args, options or {}
        self.span: Span | None = None  # of the subscript or the method call that it stands for
        self.inputs: list[Step] = [each for each in leaves([args, self.options]) if isinstance(each, Step)]
        self.has_table: bool = op == READ or any(each.has_table for each in self.inputs)
        # In a long loop it has a value for each turn, and so no one value to go by.
        self.is_per_turn: bool = op in TURNS or (
            op not in ("turns", "either") and any(each.is_per_turn for each in self.inputs)
        )
        self.prediction: Use | None = next((each.prediction for each in self.inputs if each.prediction), None)

    def history(self, is_done: Callable[[Step], bool] = lambda _: False) -> list[Step]:
        """Return the steps that lead to this one, each after its inputs. Chains can be very long."""
        done: dict[Step, None] = {}
        pending = [self]
        while pending:
            waiting = [each for each in pending[-1].inputs if each not in done and not is_done(each)]
            if waiting:
                pending += reversed(waiting)
            else:
                done[pending.pop()] = None
        return list(done)


class Fit(NamedTuple):
    site: Site
    model: Spec | None
    X: Step
    y: Step | None
    variables: dict[str, Step]  # the tables that have a name at that place


class Use:
    """A fitted model's predictions, and what the script compares them with."""

    def __init__(self, fit: Fit, X: Step | None) -> None:
        self.fit, self.X = fit, X  # a forecast has no X
        self.truth: Step | None = None
        self.metrics: list[str] = []

    @property
    def rows(self) -> Step | None:
        return self.X or self.truth


class PlannedSplit(NamedTuple):
    """A library's call that holds rows out. `folds` is the step that gives their positions."""

    site: Site
    call: str
    arrays: list[Step]  # X first
    folds: Step
    variables: dict[str, Step]
    groups: Step | None = None
    model: Spec | None = None
    scoring: Any = None

    @property
    def is_by_hand(self) -> bool:
        """Whether the script itself takes the rows, and gives them to a model."""
        return self.call in ("train_test_split", "split")


class Plan:
    def __init__(self) -> None:
        self.splits: list[PlannedSplit] = []
        self.fits: list[Fit] = []
        self.uses: list[Use] = []
        self.by_their_names: list[Use] = []  # what X_train and X_test imply, where no model is in sight
        self.reads: list[Step] = []
        self.stopped_at: Site | None = None  # where the limit on work was reached


def span_of(node: ast.expr) -> Span:
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


def leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple, set, dict, slice):
        bounds = (value.start, value.stop, value.step) if isinstance(value, slice) else value
        for each in value.values() if isinstance(value, dict) else bounds:
            yield from leaves(each)
    else:
        yield value


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """Return the same nest of containers with each leaf changed."""
    if type(value) is dict:
        return {key: mapped(change, item) for key, item in value.items()}
    if type(value) is slice:
        return slice(*(mapped(change, bound) for bound in (value.start, value.stop, value.step)))
    if type(value) in (list, tuple, set):
        return type(value)(mapped(change, item) for item in value)
    return change(value)
