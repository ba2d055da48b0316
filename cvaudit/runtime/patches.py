"""Puts hooks around other people's functions, and takes every one away again."""

import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial, wraps
from importlib.machinery import ModuleSpec, SourceFileLoader
from operator import getitem
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

Hook = Callable[..., Any]  # called as hook(original, *args, **kwargs)

_RELAY = """
def enclosing({cells}):
    return lambda *relayed_args, **kwargs: "hook".__call__(*relayed_args, **kwargs) if True else [{cells}]
"""


def is_relay(frame: FrameType) -> bool:
    """Whether this frame only passes a call on to a hook."""
    return frame.f_code.co_varnames[:1] == ("relayed_args",)


class Patches:
    def __init__(self) -> None:
        self._undo = ExitStack()

    def undo(self) -> None:
        self._undo.close()

    def function(self, function: FunctionType, hook: Hook) -> None:
        """Swap the code inside a function, so that names which were bound to it earlier reach the hook."""
        code = function.__code__
        original = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
        original.__kwdefaults__ = function.__kwdefaults__
        if "__signature__" not in vars(function):
            vars(function)["__signature__"] = inspect.signature(function)
            self._undo.callback(vars(function).pop, "__signature__")
        function.__code__ = _relay(code, partial(hook, original))
        self._undo.callback(setattr, function, "__code__", code)

    def method(self, owner: type, name: str, hook: Hook) -> None:
        """Hook a method, if this class defines it."""
        original = vars(owner).get(name)
        if isinstance(conditional := getattr(original, "fn", None), FunctionType):  # under `available_if`
            self.function(conditional, hook)
        elif isinstance(original, FunctionType):

            @wraps(original)
            def hooked(*relayed: Any, **kwargs: Any) -> Any:
                return hook(original, *relayed, **kwargs)

            is_pickled_whole = owner.__module__ == "__main__" or "<locals>" in owner.__qualname__
            setattr(owner, name, _Unpickled(hooked, original) if is_pickled_whole else hooked)
            self._undo.callback(setattr, owner, name, original)

    def subclasses(self, base: type, visit: Callable[[type], None]) -> None:
        """Visit each class that is derived from `base` from now on."""
        if "__init_subclass__" in vars(base):
            return

        def made(owner: type, /, **kwargs: Any) -> None:
            super(base, owner).__init_subclass__(**kwargs)  # type: ignore[arg-type]
            visit(owner)

        base.__init_subclass__ = classmethod(made)  # type: ignore[assignment]
        self._undo.callback(delattr, base, "__init_subclass__")

    def modules(self, wanted: Callable[[str, str], bool], visit: Callable[[ModuleType], None]) -> None:
        """Visit the modules that are `wanted(name, file)`: now, or once the script imports them.

        Importing them here would be noticed by a script that first sets OMP_NUM_THREADS, say.
        """
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            if isinstance(file, str) and wanted(name, file):
                visit(module)
        finder = _AfterImport(wanted, visit)
        sys.meta_path.insert(0, finder)
        self._undo.callback(finder.remove)


def _relay(code: CodeType, hook: Hook) -> CodeType:
    """Return code that calls `hook`, and that fits in the place of `code`: same cells, same name."""
    namespace: dict[str, Any] = {}
    exec(_RELAY.format(cells=", ".join(code.co_freevars)), namespace)
    relay: CodeType = namespace["enclosing"](*code.co_freevars).__code__
    return relay.replace(
        co_consts=tuple(hook if constant == "hook" else constant for constant in relay.co_consts),
        co_name=code.co_name,
        co_qualname=code.co_qualname,
        co_filename=code.co_filename,
        co_firstlineno=code.co_firstlineno,
    )


class _Unpickled:
    """A hooked method that is its original again when cloudpickle sends its class to another process."""

    def __init__(self, hooked: Any, original: FunctionType) -> None:
        self._hooked, self._original = hooked, original

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._hooked.__get__(instance, owner)

    def __reduce__(self) -> tuple[Any, ...]:
        return getitem, ((self._original,), 0)


class _AfterImport:
    def __init__(self, wanted: Callable[[str, str], bool], visit: Callable[[ModuleType], None]) -> None:
        self._wanted, self._visit = wanted, visit

    def remove(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        # This kind of loader serves one module, so it can be told to report back.
        if spec and isinstance(spec.loader, SourceFileLoader) and self._wanted(name, spec.loader.path):
            vars(spec.loader)["exec_module"] = partial(self._execute, spec.loader, spec.loader.exec_module)
        return spec

    def _execute(self, loader: object, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        vars(loader).pop("exec_module", None)
        execute(module)
        if self in sys.meta_path:
            self._visit(module)
