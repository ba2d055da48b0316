"""One step with its inputs worked out, and the ways in which it can fail."""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd

from cvaudit.knowledge.tables import table
from cvaudit.plan.steps import Name, Spec, Step, leaves, mapped
from cvaudit.replay.frame import MOST_CELLS, Frame
from cvaudit.static.facts import Site

LISTED: dict[str, dict[str, Any]] = table("operations")
METHODS = {name: frozenset(names) for name, names in LISTED["methods"].items()}
_TYPE = re.compile(
    r"(builtins|numpy)\.(u?int\d*|float\d*|str|bool|object|number|integer|floating|datetime64)_?"
)
_CONSTANTS = {"numpy.nan": np.nan, "numpy.inf": np.inf, "numpy.pi": np.pi, "math.pi": np.pi}
_CONSTANTS |= {"numpy.e": np.e, "pandas.na": np.nan, "pandas.nat": pd.NaT}
# An open repeat of a repeat can take a regular expression years.
_RUNS_AWAY = re.compile(r"[*+}|][^()]*\)([*+]|\{(?!\d\}))")
NO_ROWS = "No rows are left here. Is this the table that the script was written for?"
Lacking = Literal["", "table", "column"]


class Failure(Exception):
    """A step that was not carried out. It is also that step's result.

    `what` names the step, or `why` gives a whole sentence. `nearest` are the last rows that were known.
    """

    def __init__(self, site: Site, what: str = "", why: str = "", nearest: Frame | None = None) -> None:
        self.site, self.what, self.why, self.nearest = site, what, why, nearest
        self.lacks: Lacking = ""

    @property
    def reason(self) -> str:
        return (
            self.why or f"The rows depend on {self.what}, which cvaudit does not work out. Use cvaudit run."
        )


class Operation:
    def __init__(self, step: Step, args: list[Any], options: dict[str, Any]) -> None:
        self.step, self.args, self.options = step, args, options
        self.name = step.op.rpartition(".")[2].removeprefix("@")
        self.remark = ""

    @property
    def frames(self) -> list[Frame]:
        return [each for each in leaves([self.args, self.options]) if isinstance(each, Frame)]

    @property
    def doubt(self) -> int:
        return max((frame.doubt for frame in self.frames), default=0)

    def arg(self, position: int | None, name: str, default: Any = None) -> Any:
        is_given = position is not None and position < len(self.args)
        return self.args[position or 0] if is_given else self.options.get(name, default)

    def fail(self, what: str = "", why: str = "", lacks: Lacking = "") -> Failure:
        failures = (each.nearest for each in leaves([self.args, self.options]) if isinstance(each, Failure))
        nearest = next((each for each in (*self.frames, *failures) if each is not None), None)
        failure = Failure(self.step.site, what or self.name, why, nearest)
        failure.lacks = lacks
        return failure

    def plain(self, value: Any) -> Any:
        """Return an argument as pandas takes it. Raises Failure if any of it is not known."""

        def leaf(each: Any) -> Any:
            if isinstance(each, Failure):
                raise each if each.lacks == "table" else self.fail(each.what, each.why)
            if isinstance(each, Frame):
                return each.values.to_numpy() if each.is_array else each.values
            if isinstance(each, range) and each[MOST_CELLS // 10 :]:
                raise self.fail()
            if isinstance(each, Spec) or (isinstance(each, str) and _RUNS_AWAY.search(each)):
                raise self.fail()
            return self._named(each) if isinstance(each, Name) else each

        return mapped(leaf, value)

    def exact(self, value: Any) -> Any:
        """Like `plain`, for an argument that decides which rows are kept."""
        if any(isinstance(each, Frame) and each.doubt for each in leaves(value)):
            raise self.fail("a computed value")
        return self.plain(value)

    def call(self, function: Callable[..., Any], skipped: int = 1, **changes: Any) -> Any:
        options = {name: value for name, value in (self.options | changes).items() if name != "out"}
        return function(*self.plain(self.args[skipped:]), **self.plain(options))

    def seed(self, given: Any) -> int:
        if type(given) is not int:
            self.remark = f"{self.name} on line {self.step.site.line} shows no seed, so one draw was audited."
        return given if type(given) is int else 0

    def _named(self, name: Name) -> Any:
        if name.dotted.lower() in _CONSTANTS:
            return _CONSTANTS[name.dotted.lower()]
        if found := _TYPE.fullmatch(name.dotted):
            return getattr(builtins, found[2], None) or getattr(np, found[2])
        raise self.fail(name.dotted)
