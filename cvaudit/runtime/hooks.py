"""What every adapter needs: hooks that come off again, the user's line, and a safe way to the recorder."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import TYPE_CHECKING, TypeVar

from cvaudit.errors import describe
from cvaudit.model import Location
from cvaudit.runtime.callers import ESTIMATOR_LIBRARIES, Caller, Locate, call_site, user_caller
from cvaudit.runtime.patches import Hook, Patches

if TYPE_CHECKING:
    from cvaudit.runtime.recorder import Recorder

T = TypeVar("T")

ROUTINE_CALLS = 300


class Hooks:
    """Every hook calls the original exactly once, with the caller's arguments, and returns its result."""

    def __init__(self, locate: Locate, make_recorder: Callable[[], "Recorder"]) -> None:
        self.faults: dict[Location | None, str] = {}
        self.unseen: dict[Location, str] = {}  # training that no adapter can follow
        self.calls: dict[Hashable, int] = {}
        self.lock = threading.RLock()
        self.recorder: Recorder | None = None
        self.patches = Patches()
        self.thread = threading.local()
        self.process: int | None = None  # a forked child has the hooks too, and nobody to tell
        self.visited: set[object] = set()
        self.on_call: Callable[[Caller], None] = lambda _: None
        self._locate, self._make_recorder = locate, make_recorder

    def function(self, function: object, hook: Hook) -> None:
        if isinstance(function, FunctionType) and function not in self.visited:
            self.visited.add(function)
            self.patches.function(function, hook)

    def method(self, owner: type, name: str, hook: Hook) -> None:
        if name in vars(owner) and (owner, name) not in self.visited:
            self.visited.add((owner, name))
            self.patches.method(owner, name, hook)

    def is_listening(self) -> bool:
        return self.process == os.getpid() and not getattr(self.thread, "recording", False)

    def is_routine(self) -> bool:
        """Whether this very call has been made too often to be worth placing, as when serving rows."""
        site = call_site()
        self.calls[site] = calls = self.calls.get(site, 0) + 1
        return calls > ROUTINE_CALLS

    def is_inside(self, what: Hashable) -> bool:
        return what in getattr(self.thread, "open", ())

    @contextmanager
    def inside(self, what: Hashable) -> Iterator[None]:
        """Mark a call as under way on this thread, so that those which it makes itself are let through."""
        under_way = vars(self.thread).setdefault("open", [])
        under_way.append(what)
        try:
            yield
        finally:
            under_way.pop()

    def caller(self, inside: tuple[str, ...] = ESTIMATOR_LIBRARIES) -> Caller | None:
        if not self.is_listening():
            return None
        try:
            if caller := user_caller(self._locate, inside):
                self.on_call(caller)
            return caller
        except Exception as error:
            self.faults[None] = f"A call could not be placed ({describe(error)})."
            return None

    def tell(self, location: Location | None, record: Callable[["Recorder"], T]) -> T | None:
        """Run some of the recorder's work. No fault in it may reach the script."""
        self.thread.recording = True
        try:
            with self.lock:
                if self.recorder is None:
                    self.recorder = self._make_recorder()
                with self.recorder.working():
                    return record(self.recorder)
        except Exception as error:
            self.faults.setdefault(location, f"The call could not be recorded ({describe(error)}).")
            return None
        finally:
            self.thread.recording = False
