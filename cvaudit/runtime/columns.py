"""Notes the line that last assigned each column, by which a finding points at a feature's code."""

from contextlib import suppress
from typing import Any

from cvaudit.model import Location
from cvaudit.runtime.callers import Locate, user_caller
from cvaudit.runtime.patches import Patches


class Assignments:
    def __init__(self, patches: Patches, locate: Locate) -> None:
        self.lines: dict[str, Location] = {}
        self._patches, self._locate = patches, locate

    def visit(self, name: str, members: dict[str, Any]) -> None:
        if name == "pandas":  # `assign` comes this way too
            self._patches.method(members["DataFrame"], "__setitem__", self._set)
        elif name == "polars":
            self._patches.method(members["LazyFrame"], "with_columns", self._add)

    def _note(self, names: Any) -> None:
        if caller := user_caller(self._locate, ("sklearn",)):
            self.lines |= {name: caller.location for name in names if isinstance(name, str)}

    def _set(self, original: Any, frame: Any, key: Any, value: Any) -> None:
        original(frame, key, value)
        self._note([key] if isinstance(key, str) else key if isinstance(key, list) else ())

    def _add(self, original: Any, frame: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(frame, *args, **kwargs)
        with suppress(Exception):  # the query is at fault, and will say so when it is collected
            self._note(set(result.collect_schema()) - set(frame.collect_schema()))
        return result
