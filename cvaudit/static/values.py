"""What a variable may hold, as far as the analysis cares."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any

from cvaudit.knowledge import calls as library
from cvaudit.knowledge.classes import UNKNOWN, Arguments, ClassName, Learns
from cvaudit.static.facts import Evaluation, Loop, Origin, Site, Split, Training
from cvaudit.static.marks import NO_ORIGINS, Marks, Origins, marked, merged, taints
from cvaudit.static.rows import Rows, Side, stacked

if TYPE_CHECKING:
    from cvaudit.static.flow import Scope

SOME_COLUMN = "\0"  # the name of a column whose name the code does not show


# How surely a value is a table. Where two meet, the surer one gives the rows of the result.
SUMMARY, OPAQUE, TABLE = 1, 2, 3


class Value:
    leaves_out: frozenset[str] = frozenset()  # as a choice of columns, names that are surely not in it
    is_default = False  # a constant from a setting, which the user may change without touching the code
    dataset: Data | None = None  # the rows of an object that turned out to be a dataset
    is_ranked = False  # sorted, so that its first item is the best

    @property
    def origins(self) -> Origins:
        return NO_ORIGINS

    @property
    def is_predicted(self) -> bool:
        return any(isinstance(origin, Evaluation) for origin in self.origins)


class Const(Value):
    def __init__(self, value: Any, is_default: bool = False) -> None:
        self.value, self.is_default = value, is_default


NONE = Const(None)
SOME_CLASS = ClassName("", "")


class Ref(Value):
    """Something imported or built in, such as numpy.linalg.norm."""

    def __init__(self, dotted: str) -> None:
        self.dotted = dotted
        self.package = dotted.partition(".")[0]
        self.name = dotted.rpartition(".")[2]


class Module(Value):
    """A file or a package of the project."""

    def __init__(self, path: str) -> None:
        self.path = path


class Deferred(Value):
    """A name imported from the project. `fallback` stands in for it within a circle of imports."""

    def __init__(self, find: Callable[[], Value], fallback: Value) -> None:
        self._find: Callable[[], Value] | None = find
        self._value = fallback

    def get(self) -> Value:
        find, self._find = self._find, None
        self._value = find() if find else self._value
        return self._value


Words = tuple[str | Value, ...]  # a text: its known parts, and the values that give the others


class Data(Value):
    """A table, a column, an array, a number computed from one, or anything unknown."""

    _united: tuple[Marks | None, Origins] = None, NO_ORIGINS
    column: str | None = None
    known_columns: frozenset[str] = frozenset()  # those that were read from this very table
    single = False  # one row, or one element: a summary of it learns nothing from other rows
    certainty = OPAQUE
    picks: tuple[Side, ...] = ()  # the rows that it selects when it is used as a mask
    by: frozenset[str] | None = None  # the keys, between groupby and the aggregation
    group_of: frozenset[str] | None = None  # the keys, on one group that a function is applied to
    windowed = False  # between rolling and the aggregation
    counter: tuple[Value, Value, Value] | None = None  # a loop's running number: start, stop and step
    length_of: Rows = ()
    is_share = False  # a fraction of a length
    is_index = False
    transposed = False  # so that a summary down its columns is one of each row
    is_list = False  # so that + stacks rows
    may_be_none = False
    parent: Data | None = None  # the table that an in-place edit of this column reaches
    labels: Data | None = None  # in a dataset that bundles them with the features
    model: Estimator | None = None  # what it turned out to be, once it was fitted
    words: Words = ()
    turn: Loop | None = None  # the innermost loop from turn to turn of which it changes
    is_carried = False  # a number that an earlier turn of the loop may have set
    is_vague = False  # its columns were picked by a key that the code does not show
    is_video = False
    is_result = False  # of a decomposition, which has a `fit` but is no model
    outputs: list[Data] | None = None  # of an unknown function: one for each table that it was given

    def __init__(self, rows: Rows = (), marks: Marks | None = None) -> None:
        self.rows = rows
        self.marks: Marks = marks or {}

    @property
    def origins(self) -> Origins:
        if self._united[0] is not self.marks:  # marks are replaced, and never changed in place
            self._united = self.marks, NO_ORIGINS.union(*self.marks.values())
        return self._united[1]

    @property
    def is_summary(self) -> bool:
        return not self.rows or self.certainty == SUMMARY

    def like(self, marks: Marks | None = None, rows: Rows | None = None) -> Data:
        """Return a new value of the same shape."""
        new = Data(self.rows if rows is None else rows, self.marks if marks is None else marks)
        new.column, new.single, new.certainty = self.column, self.single, self.certainty
        new.labels, new.transposed = self.labels, self.transposed
        new.is_ranked, new.is_vague, new.turn = self.is_ranked, self.is_vague, self.turn
        return new

    def in_order(self) -> Data:
        """Return the same rows, sorted again after any shuffle."""
        return self.without(taints(self.origins, "shuffle"))

    def swapping(self, swaps: Mapping[Origin, Origin]) -> Data:
        return self.like({name: frozenset(swaps.get(o, o) for o in own) for name, own in self.marks.items()})

    def without(self, unwanted: Iterable[Origin]) -> Data:
        gone = frozenset(unwanted)
        kept = {column: origins - gone for column, origins in self.marks.items()}
        return self.like({column: origins for column, origins in kept.items() if origins})

    def plus(self, origins: Iterable[Origin]) -> Data:
        return self.like(marked(self.marks, origins))


class Items(Value):
    """A list, tuple, set or dict. Unless it is `exact`, its items stand for any number of their like."""

    split: Split | None = None  # set on the folds that a splitter yields
    is_generator = False
    makes_lists = False  # a defaultdict(list)
    loops: tuple[Loop, ...] = ()  # those around the place where it was made

    def __init__(self, items: list[Value], exact: bool = True, keys: list[Value] | None = None) -> None:
        self.items, self.exact, self.keys = items, exact, keys

    @property
    def origins(self) -> Origins:
        return origins_of(leaves(self))


class Splitter(Value):
    """A splitter, or with `name` "" a plain number of folds."""

    def __init__(self, site: Site, name: str, folds: object = None, shuffles: bool = False) -> None:
        self.site, self.name, self.folds, self.shuffles = site, name, folds, shuffles
        traits = library.SPLITTERS.get(name, {})
        self.uses_groups, self.forward = bool(traits.get("groups")), bool(traits.get("forward"))
        self.stratifies = bool(traits.get("stratifies"))
        self.seed: Value = NONE
        self.gap: object = 0
        self.replaces: Splitter | None = None  # set on the result of get_n_splits

    @property
    def is_unstable(self) -> bool:
        """Whether each call gives other folds: the seed is None or a RandomState object."""
        is_generator = isinstance(self.seed, Ref) and self.seed.package == "numpy"
        return self.shuffles and (is_generator or constant(self.seed, 0) is None)


class Estimator(Value):
    """An object from a library: a step, a model, a search or a callback."""

    def __init__(self, site: Site, of: ClassName, args: list[Value], options: dict[str, Value]) -> None:
        self.site, self.of, self.name, self.args, self.options = site, of, of.name, args, options
        self.learned: Origins = NO_ORIGINS
        self.training: Training | None = None
        self.loops: tuple[Loop, ...] | None = None  # those around the place where it was made
        self.tuned_in: Loop | None = None  # the loop whose variable is one of its settings
        self.is_network = of.name in library.NETWORK_BASES
        self.reloaded_in: tuple[Loop, ...] = ()  # the loops around the last reset of its weights

    @property
    def arguments(self) -> Arguments:
        return literals({**dict(enumerate(self.args)), **self.options})

    @property
    def learns(self) -> Learns | None:
        """None for a model, and for any other class that is no known step."""
        return library.step_learning(self.of, self.arguments)

    @property
    def children(self) -> list[Estimator | Instance]:
        parts = leaves(Items([*self.args, *self.options.values()]))
        return [part for part in parts if isinstance(part, Estimator | Instance)]

    @property
    def identity(self) -> object:
        """What differs between two models that are worth comparing."""
        settings = ((name, constant(value)) for part in self.walk() for name, value in part.options.items())
        return tuple(part.name for part in self.walk()), frozenset(
            (name, value)
            for name, value in settings
            if name not in ("random_state", "n_jobs", "verbose", "cv")
        )

    def walk(self) -> list[Estimator]:
        """Return it and every estimator inside it."""
        found = [self]
        for each in found:
            found += [child for child in each.children if isinstance(child, Estimator) and child not in found]
        return found

    def unfitted(self) -> Estimator:
        new = Estimator(self.site, self.of, self.args, self.options)
        new.tuned_in = self.tuned_in
        return new


class Function(Value):
    def __init__(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope, cell: int):
        self.node, self.scope, self.cell = node, scope, cell
        self.defaults: dict[str, Value] = {}
        self.decorators: set[str] = set()
        self.owner: Class | None = None


class Class(Value):
    def __init__(self, name: str, bases: list[Value], members: dict[str, Value], fields: list[str]) -> None:
        self.name, self.members, self.fields = name, members, fields
        self.inherited: dict[str, Value] = {}
        self.library_bases = [base for base in bases if isinstance(base, Ref)]
        for base in reversed(bases):
            if isinstance(base, Class):
                self.inherited |= base.inherited | base.members
                self.library_bases += base.library_bases

    def member(self, name: str) -> Value | None:
        return self.members.get(name) or self.inherited.get(name)


class Instance(Value):
    def __init__(self, of: Class) -> None:
        self.of = of
        self.attributes: dict[str, Value] = {}
        self.model: Estimator | None = None
        self.loops: tuple[Loop, ...] | None = None  # those around the place where it was made


class Partial(Value):
    """A bound method, or the result of functools.partial."""

    def __init__(self, callee: Value, args: list[Value], options: dict[str, Value]) -> None:
        self.callee, self.args, self.options = callee, args, options


def constant(value: Value | None, default: Any = None) -> Any:
    return value.value if isinstance(value, Const) else default


def is_given(value: Value | None) -> bool:
    """Whether an argument is there, and is not None, False or 0 on any path."""
    return value is not None and bool(constant(value, True)) and not getattr(value, "may_be_none", False)


def literals(values: Mapping[Any, Value]) -> Arguments:
    """Return arguments as the tables of library knowledge read them."""
    return {
        name: None
        if getattr(value, "may_be_none", False)
        else constant(value, [] if isinstance(value, Items) else UNKNOWN)
        for name, value in values.items()
    }


def leaves(value: Value) -> list[Value]:
    """Return what a container holds at any depth. A container may hold itself."""
    if not isinstance(value, Items):
        return [value]
    found: list[Value] = []
    pending: list[Value] = [value]
    seen = set()
    while pending:
        if not isinstance(each := pending.pop(), Items):
            found.append(each)
        elif each not in seen:
            seen.add(each)
            pending += reversed(each.items)
    return found


def origins_of(values: Iterable[Value]) -> Origins:
    return NO_ORIGINS.union(*[value.origins for value in values])


def marked_under(marks: Marks, origins: Origins, key: Value | None) -> Marks:
    """Mark the columns that the key names, or all of them if the code does not show the names."""
    names = column_names(key)
    for name in names or ():
        marks = marked(marks, origins, name)
    return marks if names else marked(marks, origins)


def carrying(origins: Iterable[Origin]) -> Data:
    """Return a value that holds no rows, but was computed from these origins."""
    return Data((), marked({}, origins))


def combined(values: Iterable[Value]) -> Data:
    """Return a value computed row by row from these."""
    tables = [as_data(value) for value in values if isinstance(value, Data | Items) or value.dataset]
    if not tables:
        return Data()
    main = max(tables, key=lambda table: table.certainty * 2 + bool(table.marks) if table.rows else 0)
    marks = main.marks
    turn = None
    for table in tables:
        marks = merged(marks, table.marks)
        if table.turn and (turn is None or table.turn.serial > turn.serial):
            turn = table.turn
    result = main.like(marks)
    result.turn = turn
    return result


def as_data(value: Value | None) -> Data:
    if isinstance(value, Data):
        return value
    if not isinstance(value, Items):
        return value.dataset if value and value.dataset else Data()
    tables = [as_data(leaf) for leaf in leaves(value) if isinstance(leaf, Data) or leaf.dataset]
    data = combined(tables)
    if not value.exact:
        data.rows = stacked(table.rows for table in tables if table.certainty == data.certainty)
        data.single, data.column, data.transposed = False, None, False
    return data


def column_names(value: Value | None) -> list[str] | None:
    """Return the names in a string or in a list of strings, if the code shows them all."""
    items = value.items if isinstance(value, Items) and value.exact else [value]
    names = [constant(item) for item in items]
    return names if all(isinstance(name, str) for name in names) else None


def all_but(names: Value, unwanted: Value | None) -> Data:
    """Return a choice of columns with some more names left out."""
    rest = carrying(names.origins | (unwanted.origins if unwanted else NO_ORIGINS))
    rest.leaves_out = names.leaves_out.union(column_names(unwanted) or ())
    return rest


def either(first: Value, second: Value) -> Value:
    """Return what stands for both of two possible values."""
    if first is second:
        return first
    if NONE in (first, second):
        present = first if second is NONE else second
        if isinstance(present, Data):
            present = copy(present)
            present.may_be_none = True
        return present
    if isinstance(first, Const):
        if isinstance(second, Const):
            some_constant = Data()
            some_constant.single = True
            is_same = first.value == second.value
            return second if is_same else Const(first.value, True) if first.is_default else some_constant
        return Data() if isinstance(second, Splitter) else second
    if isinstance(first, Splitter):
        return first if isinstance(second, Splitter) and first.name == second.name else Data()
    if (
        isinstance(first, Data)
        and isinstance(second, Items | Instance | Estimator)
        and not first.marks
        and (not first.rows or bool(second.origins))
    ):
        return second
    if not isinstance(first, Data) or not isinstance(second, Data):
        return first
    if first.rows == second.rows or first.is_summary or second.is_summary:
        both = combined([first, second])
        both.words, both.model = first.words or second.words, first.model or second.model
        return both
    # Mixing the rows of two branches would invent overlaps that neither has.
    # Of a cached file and the code that fills it, the code tells more.
    return max(first, second, key=lambda data: (len(data.rows[0].sides), bool(data.marks)))
