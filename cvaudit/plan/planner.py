"""The state of one pass that writes a plan, and what is done where the code's path is not known."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import PurePath
from typing import Any

from cvaudit.plan.finding import Finder
from cvaudit.plan.parts import NamedParts
from cvaudit.plan.steps import UNKNOWN, Name, Plan, Spec, Step
from cvaudit.plan.values import LONGEST, Made, Planned, Turns, bare, boxed, is_plain, serial
from cvaudit.static.facts import CodeFacts, Site
from cvaudit.static.flow import MOST_STEPS, Call, Exhausted, Flow
from cvaudit.static.values import Class, Function, Instance, Module, Ref, Value

Peek = Callable[[Step], Any]  # gives a step's result if that is small and exact, and else the step
Container = dict[Any, Any] | list[Any] | set[Any]
Edits = dict[int, tuple[Container, Container]]  # by identity: each container, and a copy of it
MOST_TURNS = 150  # a longer loop is gone through once
_ABSENT: Any = object()


class LongLoop:
    """A loop that is gone through once, for all its turns together."""

    def __init__(self, turns: Step) -> None:
        self.turns = turns
        self.skipped: list[Step] = []  # masks of the turns that end early
        self.added: list[tuple[list[Any], Step]] = []


class Planner(Flow):
    reuses_calls_after = MOST_STEPS  # every call may edit a table

    def __init__(
        self,
        finder: Finder,
        peek: Peek,
        handlers: Mapping[type, Callable[[Any, Any], Any]],
        invoke: Callable[[Value, Call], Value],
    ) -> None:
        super().__init__(CodeFacts(), finder.project, handlers, invoke)
        self.finder, self._peek, self.plan = finder, peek, Plan()
        self.line, self.parts = 0, NamedParts()
        self.seed: Any = None  # of numpy's own generator, until something draws from it
        self.saved: dict[str, Step] = {}  # tables that the script writes, by file name
        self.leaving: type[ast.stmt] | None = None  # the statement that ends the current block
        self.is_in_doubt = False  # a turn of the innermost loop may have ended early
        self.long_loop: LongLoop | None = None
        self._watches: list[tuple[int, Edits]] = []

    @property
    def here(self) -> Site:
        return self.site(self.line)

    @property
    def variables(self) -> dict[str, Step]:
        return {name: each.step for name, each in self.scope.names.items() if isinstance(each, Planned)}

    def give(self, node: ast.expr) -> Any:
        if self.is_spent:
            raise Exhausted
        return bare(self.evaluate(node))

    def planned(self, op: str, *args: Any, options: dict[str, Any] | None = None) -> Planned:
        return Planned(Step(op, self.here, *map(self.as_data, args), options=self.as_data(options or {})))

    def unknown(self, what: str, *operands: Any) -> Planned:
        """`what` names the thing that cannot be followed, and `operands` are what it works on."""
        inputs = [each for each in operands if isinstance(each, Planned | list | tuple)]
        return self.planned(UNKNOWN, *inputs, options={"what": what})

    def as_data(self, raw: Any, depth: int = 0) -> Any:
        self.steps += 1
        if isinstance(raw := bare(raw), Planned):
            return raw.step
        if isinstance(raw, Ref):
            return Name(raw.dotted)
        if depth > 8 or self.is_spent:  # a list may hold itself
            return self.unknown("a deeply nested value").step
        if isinstance(raw, Made):
            parts = (self.as_data(part, depth + 1) for part in (tuple(raw.args), raw.options))
            return Spec(raw.package, raw.name, *parts)
        if isinstance(raw, Value):
            what = "a function of the script" if isinstance(raw, Function) else "a value that is out of sight"
            return self.unknown(what).step
        if isinstance(raw, dict):
            return {key: self.as_data(item, depth + 1) for key, item in raw.items()}
        if isinstance(raw, slice):
            return slice(*(self.as_data(bound, depth + 1) for bound in (raw.start, raw.stop, raw.step)))
        if isinstance(raw, list) and raw and isinstance(raw[0], Turns):
            if not all(isinstance(each, Turns) for each in raw):
                return self.unknown("a list that a loop fills").step
            steps = [each.step for each in raw]
            return steps[0] if len(steps) == 1 else Step("numpy.concatenate", self.here, steps)
        if isinstance(raw, list | tuple | set):
            self.steps -= len(raw) - len(raw) // 50
            items = [self.as_data(item, depth + 1) for item in raw]
            return tuple(items) if isinstance(raw, tuple) else items
        return str(raw) if isinstance(raw, PurePath) else raw

    def known(self, raw: Any) -> Any:
        """Return the value itself where the script's next move depends on it, such as a table's columns."""
        if (
            not (isinstance(raw, Planned) and self.plan.reads and raw.step.op != UNKNOWN)
            or raw.step.is_per_turn
        ):
            return raw
        return raw if (found := self._peek(raw.step)) is raw.step else found

    def items(self, raw: Any) -> Any:
        """Return what a loop over it would go through, as far as that is known."""
        if not isinstance(raw, Planned):
            return raw
        if isinstance(found := self.known(self.planned("names", raw)), Planned):
            number = self.known(self.planned("parts", raw))
            if isinstance(number, int) and number <= MOST_TURNS:
                return [self.planned("unpack", raw, position) for position in range(number)]
        return found

    def holds(self, raw: Any) -> bool | None:
        raw = self.known(raw)
        if isinstance(raw, Made | Function | Class | Instance | Module):
            return True
        return None if isinstance(raw, Value) else bool(raw)

    def editing(self, edited: Container | Planned) -> None:
        """Say that something is about to change, so that a doubtful change can be told afterwards."""
        for start, edits in self._watches:
            if not (isinstance(edited, Planned) and edited.serial > start):
                container = vars(edited) if isinstance(edited, Planned) else edited
                if id(container) not in edits:
                    edits[id(container)] = container, copy(container)

    def edit(self, table: Planned, result: Planned) -> None:
        self.editing(table)
        table.step = result.step

    def bind(self, name: str, raw: Any) -> None:
        self.editing(self.scope.outer.get(name, self.scope).names)
        self.scope.set(name, boxed(raw))
        if isinstance(raw, Planned) and self.parts.note(name, raw.step):
            self.parts.are_complete_at(self.here, self.variables)

    @contextmanager
    def watching(self) -> Iterator[Edits]:
        self._watches.append((serial(), {}))
        try:
            yield self._watches[-1][1]
        finally:
            self._watches.pop()

    def doubt(self, edits: Edits) -> None:
        """Take it that these edits may or may not have happened."""
        for container, before in edits.values():
            self._join(container, [copy(container), before])

    def one_of(self, blocks: Sequence[Callable[[], object]]) -> bool:
        """Go through blocks of which one will run. Return whether they all leave."""
        endings, site, touched = [], self.here, Edits()
        for block in blocks:
            with self.watching() as edits:
                leaves = block()
            if leaves and self.leaving in (ast.Break, ast.Continue):
                self.is_in_doubt = True
            if not leaves or self.leaving in (ast.Break, ast.Continue):
                endings.append((bool(leaves), {key: copy(now) for key, (now, _) in edits.items()}))
            for container, before in edits.values():
                _refill(container, before)
            touched |= edits
        self.line = site.line
        for key, (container, before) in touched.items() if endings else ():
            self._join(container, [states.get(key, before) for _, states in endings])
        return all(leaves for leaves, _ in endings)

    def _join(self, container: Container, states: list[Any]) -> None:
        joined = states[0]
        for other in states[1:]:
            if isinstance(joined, dict):
                keys = {**joined, **other}
                joined = {k: self._entry(joined.get(k, _ABSENT), other.get(k, _ABSENT)) for k in keys}
            elif len(joined) != len(other) or not all(map(_is_same, joined, other)):
                joined = [*joined, self.unknown("a list that depends on a condition")]
        _refill(container, joined)

    def _entry(self, first: Any, second: Any) -> Any:
        if first is second or _ABSENT in (first, second):
            return second if first is _ABSENT else first
        if isinstance(first, Step):
            return Step("either", self.here, first, second)
        joined = self.either(bare(first), bare(second))
        return boxed(joined) if isinstance(first, Value) and isinstance(second, Value) else joined

    def either(self, first: Any, second: Any) -> Any:
        """Return what stands for both of two possible values. None is as good as absent."""
        if first is None or second is None or _is_same(first, second):
            return second if first is None else first
        if isinstance(first, Planned) and isinstance(second, Planned):
            return self.planned("either", first, second)
        if type(first) is type(second) is tuple and len(first) == len(second):
            return tuple(map(self.either, first, second))
        are_tables = [isinstance(each, Planned) and each.step.has_table for each in (first, second)]
        for each in (first, second) if not any(are_tables) else ():
            if isinstance(each, Made | Function | Instance) and "Split" not in getattr(each, "name", ""):
                return each
        if is_plain(first) and is_plain(second):
            files = [each for each in (first, second) if self.finder.has(each)]
            if len(files) == 1:
                return files[0]
        return self.unknown("a value that depends on a condition", first, second)


def _is_same(first: Any, second: Any) -> bool:
    if first is second or type(first) is not type(second):
        return first is second
    return is_plain(first) and is_plain(second) and len(repr(first)) < LONGEST and repr(first) == repr(second)


def _refill(container: Any, content: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(content)
