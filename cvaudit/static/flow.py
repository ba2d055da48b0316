"""The state of one pass over a file: names, the place in the code, and the work left."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from cvaudit.static.facts import Branch, CodeFacts, FitTaint, Loop, Site
from cvaudit.static.rows import Part, Rows
from cvaudit.static.values import (
    NO_ORIGINS,
    OPAQUE,
    Data,
    Function,
    Items,
    Origins,
    Value,
    as_data,
    carrying,
    constant,
    either,
    origins_of,
)

# A step is one expression, and more for a value with a long history. A long notebook takes about 10,000.
MOST_STEPS = 300_000
LAST_STEP = 1_500_000


class Exhausted(Exception):
    """The analysis has used up its steps."""


class Scope:
    def __init__(self, parent: Scope | None = None, function: Function | None = None) -> None:
        self.parent, self.function = parent, function
        self.names: dict[str, Value] = {}
        self.outer: dict[str, Scope] = {}  # names declared global or nonlocal
        self.undo: dict[str, Value | None] | None = None  # earlier values, while in a branch
        self.results: list[Value] = []

    def get(self, name: str) -> Value | None:
        scope: Scope | None = self
        while scope is not None:
            if (value := scope.names.get(name)) is not None:
                return value
            scope = scope.parent
        return None

    def set(self, name: str, value: Value) -> None:
        scope = self.outer.get(name, self)
        if scope.undo is not None:
            scope.undo.setdefault(name, scope.names.get(name))
        scope.names[name] = value


class Call:
    """A call, with its arguments evaluated. `name` is the last name of what is called."""

    package = ""  # of a library's function or class

    def __init__(
        self, flow: Flow, node: ast.Call, name: str, args: list[Value], options: dict[str, Value]
    ) -> None:
        self.flow, self.node, self.name, self.args, self.options = flow, node, name, args, options

    @property
    def site(self) -> Site:
        # In a chain that spans lines, the line of the method's own name.
        return self.flow.site(self.node.func.end_lineno or self.node.lineno)

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.options.values()]

    @property
    def receiver_node(self) -> ast.expr | None:
        return self.node.func.value if isinstance(self.node.func, ast.Attribute) else None

    def arg(self, position: int | None, *names: str) -> Value | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.options[name] for name in names if name in self.options), None)

    def literal(self, position: int | None, name: str, default: Any = None) -> Any:
        return constant(self.arg(position, name), default)

    def node_of(self, position: int | None, *names: str) -> ast.expr | None:
        if position is not None and position < len(self.node.args):
            return self.node.args[position]
        return next((keyword.value for keyword in self.node.keywords if keyword.arg in names), None)

    def passing(self, *args: Value, name: str = "", options: dict[str, Value] | None = None) -> Call:
        """Return a call that a library makes on the user's behalf, at the same place."""
        return Call(self.flow, self.node, name or self.name, list(args), options or {})


class Flow:
    def __init__(
        self,
        facts: CodeFacts,
        handlers: Mapping[type, Callable[[Flow, Any], Any]],
        invoke: Callable[[Value, Call], Value],
    ) -> None:
        self.facts, self.handlers, self.invoke = facts, handlers, invoke
        self.scope = self.module = Scope()
        self.cell = 0
        self.pinned_line = 0  # while in code that a magic holds as a string
        self.star_imports: list[str] = []
        self.saved: dict[str, Data] = {}  # tables that the code writes, by file name
        self.functions: list[Function] = []
        self.called: set[ast.AST] = set()
        self.stack: list[ast.AST] = []
        self.loops: tuple[Loop, ...] = ()
        self.repeats = 1  # how many times the code here is being gone through
        self.open_ended = 0  # how many of the loops have an unknown number of turns
        self.branch: Branch = ()
        self.guards: Origins = NO_ORIGINS  # what the enclosing conditions were computed from
        self.tables = 0
        self.steps = 0

    def evaluate(self, node: ast.expr) -> Value:
        self.steps += 1
        if not (handler := self.handlers.get(type(node))):  # such as a t-string: it carries what its parts do
            parts = [self.evaluate(part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
            return carrying(origins_of(parts))
        value: Value = handler(self, node)
        return value

    def execute(self, statements: Iterable[ast.stmt]) -> bool:
        """Return whether the block surely leaves early."""
        for statement in statements:
            if self.steps > LAST_STEP:
                raise Exhausted
            if (handler := self.handlers.get(type(statement))) and handler(self, statement):
                return True
            if not handler and hasattr(statement, "body"):
                self.give_up(f"The block on line {statement.lineno} has syntax that is newer than cvaudit.")
        return False

    @property
    def is_spent(self) -> bool:
        """Past this much work, each piece of code is gone through only once more."""
        return self.steps > MOST_STEPS

    def site(self, line: int) -> Site:
        return Site(self.cell, self.pinned_line or line)

    def new_rows(self) -> Rows:
        self.tables += 1
        return (Part(self.tables),)

    def new_table(self, certainty: int = OPAQUE) -> Data:
        data = Data(self.new_rows())
        data.certainty = certainty
        return data

    def table(self, value: Value | None) -> Data:
        """Return a value that is being used as rows, whatever it seemed to be so far."""
        data = as_data(value)
        if not data.rows:
            data.rows = self.new_rows()
            if isinstance(value, Items) and not value.exact:
                value.items.append(data)
        return data

    def collected(self, value: Value) -> Value:
        """Return a value as it is stored, turn after turn, in a container.

        An image that was loaded within one turn, or a record that sums one subject up, is a row of a new
        table.
        """
        if not self.open_ended or not (data := as_data(value)).rows:
            return value
        loop, table = self.loops[-1], data.rows[0].table
        is_new = isinstance(table, int) and table >= loop.first_table and not data.rows[0].sides
        is_record = (data.single or isinstance(value, Items)) and any(
            isinstance(origin, FitTaint) and origin.serial > loop.serial and _sums_up(origin)
            for origin in data.origins
        )
        if is_record or (is_new and isinstance(value, Data)):
            return data.like(rows=self.new_rows())
        return value

    def give_up(self, reason: str) -> None:
        if reason not in self.facts.gaps:
            self.facts.gaps.append(reason)

    @contextmanager
    def looping(self, site: Site, turns: int | None = None) -> Iterator[Loop]:
        before = self.loops, self.repeats, self.open_ended
        loop = Loop(site, self.tables + 1)
        self.loops += (loop,)
        self.repeats *= turns or 1
        self.open_ended += turns is None
        try:
            yield loop
        finally:
            self.loops, self.repeats, self.open_ended = before

    def branches(self, blocks: Iterable[list[ast.stmt]], guards: Origins = NO_ORIGINS) -> bool:
        """Go through blocks of which one will run, and join the names that they leave."""
        scope, fork, outcomes = self.scope, object(), []
        before = scope.undo, self.branch, self.guards
        try:
            for block in blocks:
                undo: dict[str, Value | None] = {}
                scope.undo, self.branch, self.guards = (
                    undo,
                    (*before[1], (fork, id(block))),
                    before[2] | guards,
                )
                if not self.execute(block):
                    outcomes.append({name: scope.names[name] for name in undo})
                for name, earlier in undo.items():
                    if earlier is None:
                        del scope.names[name]
                    else:
                        scope.names[name] = earlier
        finally:
            scope.undo, self.branch, self.guards = before
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome):
            options = (outcome.get(name) or scope.names.get(name) for outcome in outcomes)
            scope.set(name, any_of(option for option in options if option))
        return not outcomes


def _sums_up(taint: FitTaint) -> bool:
    return taint.kind in ("statistic", "spread", "extreme", "total") and not taint.of_one


def any_of(values: Iterable[Value]) -> Value:
    joined = None
    for value in values:
        joined = value if joined is None else either(joined, value)
    return joined or Data()
