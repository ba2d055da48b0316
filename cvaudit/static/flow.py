"""The state of one pass over a script: names, the place in the code, and the work left."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from cvaudit.static.facts import Branch, CalledSite, CodeFacts, Loop, Site
from cvaudit.static.marks import NO_ORIGINS, Origins
from cvaudit.static.rows import Part, Rows
from cvaudit.static.source.project import Project
from cvaudit.static.values import (
    NONE,
    OPAQUE,
    SOME_CLASS,
    Const,
    Data,
    Estimator,
    Function,
    Items,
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
    def __init__(self, parent: Scope | None = None, function: Function | None = None, path: str = "") -> None:
        self.parent, self.function = parent, function
        self.home: Scope = parent.home if parent else self  # the module
        self.path: str = parent.path if parent else path
        self.star_imports: list[Value] = []
        self.names: dict[str, Value] = {}
        self.outer: dict[str, Scope] = {}  # names declared global or nonlocal
        self.undo: dict[str, Value | None] | None = None  # earlier values, while in a branch
        self.results: list[Value] = []
        self.likely_result: Value | None = None  # under the default settings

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
    reuses_calls_after = 30_000  # steps

    def __init__(
        self,
        facts: CodeFacts,
        project: Project,
        handlers: Mapping[type, Callable[[Flow, Any], Any]],
        invoke: Callable[[Value, Call], Value],
    ) -> None:
        self.facts, self.project, self.handlers, self.invoke = facts, project, handlers, invoke
        self.tables = 0
        self.edits: list[tuple[dict[str, Value], str, Value]] | None = None  # attributes to put back
        self.start(Scope(), "")

    def start(self, scope: Scope, entry: str) -> None:
        """Begin a script, as a new process does."""
        self.scope, self.script, self.entry = scope, scope.path, entry
        self.modules: dict[str, Scope] = {}
        self.cell = 0
        self.caller: Site | None = None  # the last call from one file into another
        self.pinned_line = 0  # while in code that a magic holds as a string
        self.functions: list[Function] = []
        self.called: set[ast.AST] = set()
        self.results: dict[object, Value] = {}  # of calls, by their place and the gist of their arguments
        self.stack: list[ast.AST] = []
        self.loops: tuple[Loop, ...] = ()
        self.repeats = 1  # how many times the code here is being gone through
        self.branch: Branch = ()
        self.guards: Origins = NO_ORIGINS  # what the enclosing conditions were computed from
        self.steps = 0
        self.session = Items([], keys=[])  # what a Streamlit script keeps from one run to the next
        self.session.is_default = True
        self.graph = Estimator(Site("", 0, 0), SOME_CLASS, [], {})  # the network of a TensorFlow 1 script
        self.graph.is_network = True

    @property
    def runs_unseen(self) -> bool:
        """Whether this is within a function that nothing in sight calls."""
        return any(isinstance(fork, Function) for fork, _ in self.branch[:1])

    @property
    def open_ended(self) -> bool:
        """Whether one of the loops has an unknown number of turns."""
        return any(loop.is_open for loop in self.loops)

    @property
    def in_trial(self) -> bool:
        return any(loop.is_search for loop in self.loops)

    def call(self, callee: Value, node: ast.expr, *args: Value) -> Value:
        """Make a call that the code only implies, as reading a property does."""
        return self.invoke(
            callee, Call(self, ast.copy_location(ast.Call(node, [], []), node), "", list(args), {})
        )

    @contextmanager
    def at_top_of(self, module: Scope) -> Iterator[None]:
        """Go through a module as if it had been imported first, whatever the place that first uses it."""
        fresh = {"scope": module, "stack": [], "loops": (), "branch": (), "guards": NO_ORIGINS, "edits": None}
        fresh |= {"cell": 0, "pinned_line": 0, "repeats": 1, "caller": None}
        before = {name: getattr(self, name) for name in fresh}
        vars(self).update(fresh)
        try:
            yield
        finally:
            vars(self).update(before)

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
        if self.caller is None:
            return Site(self.scope.path, self.cell, self.pinned_line or line)
        site = CalledSite(self.scope.path, self.cell, self.pinned_line or line)
        site.caller = self.caller
        return site

    def new_rows(self) -> Rows:
        self.tables += 1
        return (Part(self.tables),)

    def new_table(self, certainty: int = OPAQUE) -> Data:
        data = Data(self.new_rows())
        data.certainty, data.turn = certainty, self.loops[-1] if self.loops else None
        return data

    def table(self, value: Value | None) -> Data:
        """Return a value that is being used as rows, whatever it seemed to be so far."""
        data = as_data(value)
        if not data.rows:
            data.rows = self.new_rows()
            if isinstance(value, Items) and not value.exact:
                value.items.append(data)
        return data

    def give_up(self, reason: str) -> None:
        if reason not in self.facts.gaps:
            self.facts.gaps.append(reason)

    @contextmanager
    def looping(self, site: Site, turns: int | None = None) -> Iterator[Loop]:
        before = self.loops, self.repeats
        loop = Loop(site, self.tables + 1, turns is None)
        self.loops += (loop,)
        self.repeats *= turns or 1
        try:
            yield loop
        finally:
            self.loops, self.repeats = before

    def branches(
        self, blocks: list[list[ast.stmt]], guards: Origins = NO_ORIGINS, last_is_likely: bool = False
    ) -> bool:
        """Go through blocks of which one will run, and join the names that they leave.

        Where the default settings take the last block, what it leaves prevails.
        """
        scope, fork, outcomes, leaves = self.scope, object(), [], False
        before = scope.undo, self.branch, self.guards, self.edits
        try:
            for block in blocks:
                undo: dict[str, Value | None] = {}
                is_unlikely, results = last_is_likely and block is not blocks[-1], len(scope.results)
                self.edits = [] if is_unlikely else before[3]
                scope.undo, self.branch, self.guards = (
                    undo,
                    (*before[1], (fork, id(block))),
                    before[2] | guards,
                )
                if not (leaves := self.execute(block)):
                    outcomes.append({name: scope.names[name] for name in undo})
                elif last_is_likely and self.edits is None and len(scope.results) > results:
                    scope.likely_result = scope.likely_result or scope.results[-1]
                for attributes, name, old in reversed(self.edits or []) if is_unlikely else ():
                    attributes[name] = old
                for name, earlier in undo.items():
                    if earlier is None:
                        del scope.names[name]
                    else:
                        scope.names[name] = earlier
        finally:
            scope.undo, self.branch, self.guards, self.edits = before
        for name in dict.fromkeys(name for outcome in outcomes for name in outcome):
            options = [outcome.get(name) or scope.names.get(name) for outcome in outcomes]
            if last_is_likely and not leaves and (likely := options[-1]) and likely is not NONE:
                scope.set(name, Const(likely.value, is_default=True) if isinstance(likely, Const) else likely)
            else:
                scope.set(name, any_of(option for option in options if option))
        return not outcomes


def any_of(values: Iterable[Value]) -> Value:
    joined = None
    for value in values:
        joined = value if joined is None else either(joined, value)
    return joined or Data()
