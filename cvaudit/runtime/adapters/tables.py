"""pandas and polars: the frames that a script reads, and those that it drops columns from."""

from typing import Any

from cvaudit.runtime.callers import ESTIMATOR_LIBRARIES
from cvaudit.runtime.hooks import Hooks

FRAME_LIBRARIES = ("pandas", "polars")
ANY_LIBRARY = (*ESTIMATOR_LIBRARIES, *FRAME_LIBRARIES)
FORMATS = (
    *("csv", "table", "fwf", "json", "ndjson", "xml", "excel", "stata", "sas", "spss"),
    *("parquet", "feather", "ipc", "orc", "hdf", "pickle", "sql", "sql_query", "sql_table", "database"),
)


class Tables:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks

    def visit(self, name: str, members: dict[str, Any]) -> None:
        if name in FRAME_LIBRARIES:
            for each in FORMATS:
                self._hooks.function(members.get(f"read_{each}"), self._read)
            for method in ("drop", "pop", "__delitem__"):
                owner = next((c for c in members["DataFrame"].__mro__ if method in vars(c)), object)
                self._hooks.method(owner, method, self._drop)

    def _read(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        frame = original(*args, **kwargs)
        if caller := self._hooks.caller(ANY_LIBRARY):
            self._hooks.tell(caller.location, lambda recorder: recorder.frame(caller, frame))
        return frame

    def _drop(self, original: Any, frame: Any, /, *args: Any, **kwargs: Any) -> Any:
        hooks = self._hooks
        if not hooks.is_routine() and (caller := hooks.caller(ANY_LIBRARY)) and caller.direct:
            hooks.tell(caller.location, lambda recorder: recorder.frame(caller, frame))
        return original(frame, *args, **kwargs)
