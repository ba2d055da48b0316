"""Splitters, and the calls that ask one for folds."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from cvaudit.errors import describe
from cvaudit.runtime.hooks import Hooks
from cvaudit.runtime.patches import Hook

if TYPE_CHECKING:
    from cvaudit.runtime.records import Split

T = TypeVar("T")

_VALIDATORS = (
    "cross_val_score",
    "cross_validate",
    "cross_val_predict",
    "learning_curve",
    "permutation_test_score",
    "validation_curve",
)


class Splitters:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self.draw: Hook = lambda original, /, *args, **kwargs: original(*args, **kwargs)  # the script's folds

    def visit(self, name: str, members: dict[str, Any]) -> None:
        if name == "sklearn.model_selection":
            self._hooks.function(members["train_test_split"], self._hold_out)
            for base in ("BaseCrossValidator", "BaseShuffleSplit"):
                self._hooks.patches.subclasses(members[base], self.visit_class)
            for each in _VALIDATORS:
                self._hooks.function(members[each], partial(self._validate, each, members[each]))

    def visit_class(self, owner: type) -> None:
        for base in owner.__mro__:  # a mixin may hold `split` and nothing else
            self._hooks.method(base, "split", self.split)

    def _hold_out(self, original: Any, /, *arrays: Any, **options: Any) -> Any:
        if not (arrays and (caller := self._hooks.caller())):
            return original(*arrays, **options)
        split = self._hooks.tell(caller.location, lambda recorder: recorder.hold_out(caller, arrays, options))
        return self.follow(split, partial(original, *arrays, **options))

    def _validate(self, name: str, function: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not (caller := self._hooks.caller()) or (given := by_name(function, args, kwargs)) is None:
            return original(*args, **kwargs)
        split = self._hooks.tell(caller.location, lambda recorder: recorder.validation(caller, name, given))
        return self.follow(split, partial(original, *args, **kwargs))

    def follow(self, split: "Split | None", call: Callable[[], T]) -> T:
        """Make a call that will ask a splitter for folds, and have those folds recorded."""
        if split is None:
            return call()
        hooks, result = self._hooks, None
        hooks.thread.awaited = split
        try:
            hooks.tell(split.location, lambda _: self.visit_class(type(split.cv)))
            with hooks.inside("validation"):
                result = call()
            return result
        finally:
            hooks.thread.awaited = None
            hooks.tell(split.location, lambda recorder: recorder.finish(split, result))

    def split(self, original: Any, splitter: Any, /, *args: Any, **kwargs: Any) -> Any:
        hooks = self._hooks
        awaited: Any = getattr(hooks.thread, "awaited", None)
        if awaited and hooks.is_listening() and awaited.expects(splitter):
            hooks.thread.awaited = None
            hooks.tell(awaited.location, lambda _: awaited.resolve(splitter))
            return self._folds(awaited, self.draw(original, splitter, *args, **kwargs), own=False)
        if hooks.is_inside("booster") or not (caller := hooks.caller()):
            return original(splitter, *args, **kwargs)
        given = dict(zip(("X", "y", "groups"), args, strict=False)) | kwargs
        split = hooks.tell(caller.location, lambda recorder: recorder.loop(caller, splitter, given))
        pairs = self.draw(original, splitter, *args, **kwargs)
        return self._folds(split, pairs, own=True) if split else pairs

    def _folds(self, split: "Split", pairs: Any, own: bool) -> Any:
        hooks = self._hooks

        def keep(pair: Any) -> None:
            try:
                split.keep(pair)
            except Exception as error:
                hooks.faults.setdefault(split.location, f"A fold could not be recorded ({describe(error)}).")

        def passing(pairs: Iterable[Any]) -> Iterator[Any]:
            # joblib may pull these on another thread.
            try:
                for pair in pairs:
                    keep(pair)
                    yield pair
            finally:
                split.finished |= own  # also when the script takes only the first folds
            split.exhausted = True
            if own and hooks.process:
                hooks.tell(split.location, lambda recorder: recorder.finish(split, None))

        if isinstance(pairs, list | tuple):
            for _ in passing(pairs):
                pass
        return passing(pairs) if inspect.isgenerator(pairs) or _is_plain_iterator(pairs) else pairs


def _is_plain_iterator(pairs: object) -> bool:
    return isinstance(pairs, Iterator) and type(pairs).__module__ in ("builtins", "itertools")


def by_name(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any] | None:
    """Return a call's arguments; None for a call that will itself say what is wrong with them."""
    try:
        return dict(inspect.signature(function).bind(*args, **kwargs).arguments)
    except TypeError:
        return None
