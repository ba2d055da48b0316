"""Shows each library that the script imports, and each class that it defines, to the adapters."""

import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from cvaudit.errors import describe
from cvaudit.runtime.adapters import unseen
from cvaudit.runtime.adapters.boosters import BOOSTERS, Boosters
from cvaudit.runtime.adapters.estimators import Estimators
from cvaudit.runtime.adapters.splitters import Splitters
from cvaudit.runtime.adapters.tables import FRAME_LIBRARIES, Tables
from cvaudit.runtime.callers import ESTIMATOR_LIBRARIES, Locate, is_installed
from cvaudit.runtime.hooks import Hooks

if TYPE_CHECKING:
    from cvaudit.runtime.recorder import Recorder

_MODEL_LIBRARIES = (*ESTIMATOR_LIBRARIES, *BOOSTERS, "iterstrat")


class Observer(Hooks):
    def __init__(self, locate: Locate, make_recorder: Callable[[], "Recorder"]) -> None:
        super().__init__(locate, make_recorder)
        self.tables, self.splitters = Tables(self), Splitters(self)
        self._estimators = Estimators(self, self.splitters)
        self._boosters = Boosters(self, self._estimators, self.splitters)
        self._names_seen = 0
        self.on_call = lambda caller: self._visit_own_classes(caller.frames[0].f_globals)

    def start(self) -> None:
        self.process = os.getpid()
        self.patches.modules(_is_wanted, self._visit)
        self._visit_own_classes(vars(sys.modules["__main__"]))

    def stop(self) -> None:
        self.process = None
        self.patches.undo()
        self.visited.clear()

    def _visit(self, module: ModuleType) -> None:
        try:
            self.visit_module(module.__name__, dict(vars(module)))
        except Exception as error:
            self.faults[None] = f"{module.__name__} could not be watched ({describe(error)})."

    def visit_module(self, name: str, members: dict[str, Any]) -> None:
        if name in unseen.STARTS:
            return unseen.visit(self, name, members)
        for adapter in (self.tables, self.splitters, self._estimators, self._boosters):
            adapter.visit(name, members)
        for member in members.values():
            if issubclass(type(member), type) and member.__module__ == name:
                inherited = {name for base in member.__mro__ for name in vars(base)}
                if "get_n_splits" in inherited:
                    self.splitters.visit_class(member)
                else:
                    self._estimators.visit_class(member, inherited)
        return None

    def _visit_own_classes(self, names: dict[str, Any]) -> None:
        """Find the splitters and the models of the script itself, which no import announces."""
        if len(names) != self._names_seen:
            self._names_seen = len(names)
            for value in list(names.values()):
                if issubclass(type(value), type) and {"split", "get_n_splits"} <= vars(value).keys():
                    self.splitters.visit_class(value)
                elif issubclass(type(value), type):
                    self._estimators.visit_model(value)


def _is_wanted(name: str, file: str) -> bool:
    package = name.partition(".")[0]
    if package == "cvaudit":
        return name.startswith("cvaudit.splitters.")
    if package in _MODEL_LIBRARIES or name in (*FRAME_LIBRARIES, "numpy", *unseen.STARTS):
        return True
    return name not in ("__main__", "__mp_main__") and not is_installed(file)
