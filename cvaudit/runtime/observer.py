"""Hooks the calls that load, transform and split rows, and tells the recorder of the user's own."""

import inspect
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from cvaudit.errors import describe
from cvaudit.model import Location
from cvaudit.runtime.callers import (
    ESTIMATOR_LIBRARIES,
    Caller,
    Locate,
    call_site,
    is_installed,
    user_caller,
)
from cvaudit.runtime.metrics import METRICS, scorer_name
from cvaudit.runtime.patches import Patches

if TYPE_CHECKING:
    from cvaudit.runtime.recorder import Recorder
    from cvaudit.runtime.records import Split

T = TypeVar("T")

_MODEL_LIBRARIES = (*ESTIMATOR_LIBRARIES, "xgboost", "lightgbm", "catboost", "iterstrat")
_FRAME_LIBRARIES = ("pandas", "polars")
_ANY_LIBRARY = (*ESTIMATOR_LIBRARIES, *_FRAME_LIBRARIES)
_ROUTINE_CALLS = 300
_VALIDATORS = (
    "cross_val_score",
    "cross_validate",
    "cross_val_predict",
    "learning_curve",
    "permutation_test_score",
    "validation_curve",
)
_READERS = (
    *("csv", "table", "fwf", "json", "ndjson", "xml", "excel", "stata", "sas", "spss"),
    *("parquet", "feather", "ipc", "orc", "hdf", "pickle", "sql", "sql_query", "sql_table", "database"),
)


class Observer:
    """Every hook calls the original exactly once, with the caller's arguments, and returns its result."""

    def __init__(self, locate: Locate, make_recorder: Callable[[], "Recorder"]) -> None:
        self.faults: dict[Location | None, str] = {}
        self.calls: dict[Hashable, int] = {}
        self.lock = threading.RLock()
        self.recorder: Recorder | None = None
        self._locate, self._make_recorder = locate, make_recorder
        self._patches = Patches()
        self._visited: set[object] = set()
        self._names_seen = 0
        self._process: int | None = None
        self._thread = threading.local()

    def start(self) -> None:
        self._process = os.getpid()
        self._patches.modules(_is_wanted, self._visit)
        self._hook_own_splitters(vars(sys.modules["__main__"]))

    def stop(self) -> None:
        self._process = None
        self._patches.undo()
        self._visited.clear()

    def _visit(self, module: ModuleType) -> None:
        try:
            self._hook_module(module.__name__, dict(vars(module)))
        except Exception as error:
            self.faults[None] = f"{module.__name__} could not be watched ({describe(error)})."

    def _hook_module(self, name: str, members: dict[str, Any]) -> None:
        if name in _FRAME_LIBRARIES:
            for reader in _READERS:
                self._hook_function(members.get(f"read_{reader}"), self._read)
            for method in ("drop", "pop", "__delitem__"):
                owner = next((c for c in members["DataFrame"].__mro__ if method in vars(c)), object)
                self._hook_method(owner, method, self._drop)
        elif name == "sklearn.model_selection":
            self._hook_function(members["train_test_split"], self._hold_out)
            for base in ("BaseCrossValidator", "BaseShuffleSplit"):
                self._patches.subclasses(members[base], self._hook_splitter)
            for each in _VALIDATORS:
                self._hook_function(members[each], partial(self._validate, each, members[each]))
        elif name == "sklearn.metrics":
            for each in METRICS:
                self._hook_function(members.get(each), partial(self._metric, each))
        for member in members.values():
            if issubclass(type(member), type) and member.__module__ == name:
                self._hook_class(member)

    def _hook_function(self, function: object, hook: Callable[..., Any]) -> None:
        if isinstance(function, FunctionType) and function not in self._visited:
            self._visited.add(function)
            self._patches.function(function, hook)

    def _hook_method(self, owner: type, name: str, hook: Callable[..., Any]) -> None:
        if name in vars(owner) and (owner, name) not in self._visited:
            self._visited.add((owner, name))
            self._patches.method(owner, name, hook)

    def _hook_splitter(self, owner: type) -> None:
        for base in owner.__mro__:  # a mixin may hold `split` and nothing else
            self._hook_method(base, "split", self._split)

    def _hook_own_splitters(self, names: dict[str, Any]) -> None:
        """Find the splitter classes of the script itself, which no import announces."""
        if len(names) != self._names_seen:
            self._names_seen = len(names)
            for value in list(names.values()):
                if issubclass(type(value), type) and {"split", "get_n_splits"} <= vars(value).keys():
                    self._hook_splitter(value)

    def _hook_class(self, owner: type) -> None:
        inherited = {name for base in owner.__mro__ for name in vars(base)}
        if "get_n_splits" in inherited:
            self._hook_splitter(owner)
        elif "get_params" in inherited or "fit_transform" in inherited or "fit_resample" in inherited:
            self._hook_method(owner, "fit", self._search if "_run_search" in inherited else self._fit)
            for method in ("fit_transform", "fit_resample", "transform"):
                self._hook_method(owner, method, partial(self._step, method))
            for method in ("predict", "predict_proba", "decision_function", "score", "score_samples"):
                self._hook_method(owner, method, self._predict)

    def _is_listening(self) -> bool:
        return self._process == os.getpid() and not getattr(self._thread, "recording", False)

    def _is_routine(self) -> bool:
        """Whether this very call has been made too often to be worth placing, as when serving rows."""
        site = call_site()
        self.calls[site] = calls = self.calls.get(site, 0) + 1
        return calls > _ROUTINE_CALLS

    def _caller(self, inside: tuple[str, ...] = ESTIMATOR_LIBRARIES) -> Caller | None:
        if not self._is_listening():
            return None
        try:
            if caller := user_caller(self._locate, inside):
                self._hook_own_splitters(caller.frames[0].f_globals)
            return caller
        except Exception as error:
            self.faults[None] = f"A call could not be placed ({describe(error)})."
            return None

    def _tell(self, location: Location | None, record: Callable[["Recorder"], T]) -> T | None:
        """Run some of the recorder's work. No fault in it may reach the script."""
        self._thread.recording = True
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
            self._thread.recording = False

    def _read(self, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        frame = original(*args, **kwargs)
        if caller := self._caller(_ANY_LIBRARY):
            self._tell(caller.location, lambda recorder: recorder.frame(caller, frame))
        return frame

    def _drop(self, original: Any, frame: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not self._is_routine() and (caller := self._caller(_ANY_LIBRARY)) and caller.direct:
            self._tell(caller.location, lambda recorder: recorder.frame(caller, frame))
        return original(frame, *args, **kwargs)

    def _metric(self, name: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if self.recorder and not self._is_routine() and (caller := self._caller()):
            labels = args[0] if args else kwargs.get("y_true", ())
            self._tell(caller.location, lambda recorder: recorder.metric(scorer_name(name, kwargs), labels))
        return result

    def _predict(self, original: Any, estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
        # Whoever asks counts, since a script often scores through a scorer or a plot.
        if self.recorder and self.recorder.awaits_prediction and self._is_listening():
            self._tell(None, lambda recorder: recorder.prediction(_rows_and_labels(args, kwargs)[0]))
        return original(estimator, *args, **kwargs)

    def _fit(self, original: Any, estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self._step("fit", original, estimator, *args, **kwargs)

    def _step(self, method: str, original: Any, estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
        busy = vars(self._thread).setdefault("estimators", set())
        if (
            id(estimator) in busy
            or (method == "transform" and self._is_routine())
            or not (caller := self._caller())
        ):
            return original(estimator, *args, **kwargs)
        X, y = _rows_and_labels(args, kwargs)
        # The input is taken first, since `copy=False` overwrites it.
        finish = self._tell(caller.location, lambda recorder: recorder.step(caller, method, estimator, X, y))
        busy.add(id(estimator))
        try:
            result = original(estimator, *args, **kwargs)
        finally:
            busy.discard(id(estimator))
        if finish:
            self._tell(caller.location, lambda _: finish(result))
        return result

    def _hold_out(self, original: Any, /, *arrays: Any, **options: Any) -> Any:
        if not (arrays and (caller := self._caller())):
            return original(*arrays, **options)
        split = self._tell(caller.location, lambda recorder: recorder.hold_out(caller, arrays, options))
        return self._follow(split, partial(original, *arrays, **options))

    def _validate(self, name: str, function: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not (caller := self._caller()):
            return original(*args, **kwargs)
        try:
            given = inspect.signature(function).bind(*args, **kwargs).arguments
        except TypeError:  # the call itself will say so
            return original(*args, **kwargs)
        split = self._tell(caller.location, lambda recorder: recorder.validation(caller, name, given))
        return self._follow(split, partial(original, *args, **kwargs))

    def _search(self, original: Any, search: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not (caller := self._caller()):
            return original(search, *args, **kwargs)
        X, y = _rows_and_labels(args, kwargs)
        params = {name: value for name, value in kwargs.items() if name not in ("X", "y")}
        split = self._tell(caller.location, lambda recorder: recorder.search(caller, search, X, y, params))
        return self._follow(split, partial(original, search, *args, **kwargs))

    def _follow(self, split: "Split | None", call: Callable[[], T]) -> T:
        """Make a call that will ask a splitter for folds, and have those folds recorded."""
        if split is None:
            return call()
        self._thread.awaited = split
        result = None
        try:
            self._tell(split.location, lambda _: self._hook_splitter(type(split.cv)))
            result = call()
            return result
        finally:
            self._thread.awaited = None
            self._tell(split.location, lambda recorder: recorder.finish(split, result))

    def _split(self, original: Any, splitter: Any, /, *args: Any, **kwargs: Any) -> Any:
        awaited: Any = getattr(self._thread, "awaited", None)
        if awaited and awaited.expects(splitter):
            self._thread.awaited = None
            self._tell(awaited.location, lambda _: awaited.resolve(splitter))
            return self._folds(awaited, original(splitter, *args, **kwargs), own=False)
        if not (caller := self._caller()):
            return original(splitter, *args, **kwargs)
        given = dict(zip(("X", "y", "groups"), args, strict=False)) | kwargs
        split = self._tell(caller.location, lambda recorder: recorder.loop(caller, splitter, given))
        pairs = original(splitter, *args, **kwargs)
        return self._folds(split, pairs, own=True) if split else pairs

    def _folds(self, split: "Split", pairs: Any, own: bool) -> Any:
        def keep(pair: Any) -> None:
            try:
                split.keep(pair)
            except Exception as error:
                self.faults.setdefault(split.location, f"A fold could not be recorded ({describe(error)}).")

        def passing(pairs: Iterable[Any]) -> Iterator[Any]:
            # joblib may pull these on another thread.
            try:
                for pair in pairs:
                    keep(pair)
                    yield pair
            finally:
                split.finished |= own  # also when the script takes only the first folds
            split.exhausted = True
            if own and self._process:
                self._tell(split.location, lambda recorder: recorder.finish(split, None))

        if isinstance(pairs, list | tuple):
            for _ in passing(pairs):
                pass
        return passing(pairs) if inspect.isgenerator(pairs) or _is_plain_iterator(pairs) else pairs


def _is_plain_iterator(pairs: object) -> bool:
    return isinstance(pairs, Iterator) and type(pairs).__module__ in ("builtins", "itertools")


def _is_wanted(name: str, file: str) -> bool:
    package = name.partition(".")[0]
    if package == "cvaudit":
        return name.startswith("cvaudit.splitters.")
    if package in _MODEL_LIBRARIES or name in _FRAME_LIBRARIES:
        return True
    return name not in ("__main__", "__mp_main__") and not is_installed(file)


def _rows_and_labels(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    X = args[0] if args else kwargs.get("X", kwargs.get("raw_documents"))
    return X, args[1] if len(args) > 1 else kwargs.get("y")
