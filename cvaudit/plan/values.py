"""What a variable holds while a plan is made: a plain Python value, or a stand-in for something larger."""

from __future__ import annotations

from itertools import count
from pathlib import PurePath
from typing import Any

from cvaudit.plan.steps import Fit, PlannedSplit, Step
from cvaudit.static.values import NONE, Const, Items, Value

LONGEST = 100_000  # of a text or a list that the script computes
_SERIALS = count()


class Planned(Value):
    """The result of a step. An edit in place gives it a new step, which every alias then sees."""

    def __init__(self, step: Step) -> None:
        self.step, self.serial = step, next(_SERIALS)


class Turns(Planned):
    """The one item of a list that stands for what each turn of a long loop added."""


class Made(Value):
    """An object of a library: a splitter, a transformer or a model."""

    def __init__(self, package: str, name: str, args: list[Any], options: dict[str, Any]) -> None:
        self.package, self.name, self.args, self.options = package, name, args, options
        self.fit: Fit | None = None


class Opened(Value):
    def __init__(self, path: str) -> None:
        self.path = path


class Pairs(list[Any]):
    """What a splitter yields. Its first fold stands for all."""

    split: PlannedSplit


def serial() -> int:
    return next(_SERIALS)


def boxed(raw: Any) -> Value:
    return NONE if raw is None else raw if isinstance(raw, Value) else Const(raw)


def bare(value: Any) -> Any:
    """Undo `boxed`, and take the linter's lists and dicts for Python's."""
    if isinstance(value, Const):
        return value.value
    if type(value) is Items and value.exact:
        items = list(map(bare, value.items))
        return items if value.keys is None else dict(zip(map(bare, value.keys), items, strict=False))
    return value


def is_plain(raw: Any) -> bool:
    """Whether all of it is known without a look at a table. A list may be endless, by holding itself."""
    pending = [raw]
    for each in pending:
        if isinstance(each, Value) or len(pending) > 2 * LONGEST:
            return False
        if isinstance(each, list | tuple | set | dict):
            pending += each.values() if isinstance(each, dict) else each
        elif isinstance(each, slice):
            pending += each.start, each.stop, each.step
    return True


def is_path(raw: Any) -> bool:
    return isinstance(raw, str | PurePath)
