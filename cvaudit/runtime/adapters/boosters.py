"""The native interfaces of XGBoost, LightGBM and CatBoost: their matrices, `train`, `predict` and `cv`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from cvaudit.runtime.adapters.estimators import Estimators
from cvaudit.runtime.adapters.splitters import Splitters, by_name
from cvaudit.runtime.fit_calls import native_call, training_matrix
from cvaudit.runtime.hooks import Hooks

T = TypeVar("T")


class _Interface(NamedTuple):
    matrices: tuple[str, ...]
    cut: str  # the method that takes some rows of a matrix
    responses: tuple[str, ...]  # of its Booster


BOOSTERS = {
    "xgboost": _Interface(("DMatrix", "QuantileDMatrix"), "slice", ("predict", "inplace_predict")),
    "lightgbm": _Interface(("Dataset",), "subset", ("predict",)),
    "catboost": _Interface(("Pool",), "slice", ()),
}


class Boosters:
    def __init__(self, hooks: Hooks, estimators: Estimators, splitters: Splitters) -> None:
        self._hooks, self._estimators, self._splitters = hooks, estimators, splitters

    def visit(self, name: str, members: dict[str, Any]) -> None:
        if not (interface := BOOSTERS.get(name)):
            return
        for matrix in interface.matrices:
            self._hooks.method(members[matrix], "__init__", self._fill)
            self._hooks.method(members[matrix], interface.cut, self._cut)
        for method in interface.responses:
            self._hooks.method(members["Booster"], method, partial(self._estimators.predict, method))
        self._hooks.function(members["train"], partial(self._train, name, members["train"]))
        self._hooks.function(members["cv"], partial(self._cv, name, members["cv"]))

    def _is_nested(self) -> bool:
        return any(map(self._hooks.is_inside, ("booster", "score", "validation")))

    def _alone(self, call: Callable[[], T]) -> T:
        with self._hooks.inside("booster"):
            return call()

    def _fill(self, original: Any, matrix: Any, /, *args: Any, **kwargs: Any) -> None:
        hooks = self._hooks
        if not (self._is_nested() or hooks.is_routine()) and (caller := hooks.caller()) and caller.direct:
            given = dict(zip(("data", "label"), args, strict=False)) | kwargs
            held = given.get("data"), given.get("label"), given.get("group_id")
            hooks.tell(caller.location, lambda recorder: recorder.matrices.fill(matrix, *held))
        self._alone(partial(original, matrix, *args, **kwargs))

    def _cut(self, original: Any, matrix: Any, /, *args: Any, **kwargs: Any) -> Any:
        hooks, part = self._hooks, self._alone(partial(original, matrix, *args, **kwargs))
        rows = args[0] if args else kwargs.get("rindex", kwargs.get("used_indices"))
        if hooks.is_inside("booster"):
            if (sides := getattr(hooks.thread, "sides", None)) is not None:
                sides.append(rows)
        elif caller := hooks.caller():
            hooks.tell(caller.location, lambda recorder: recorder.matrices.cut(matrix, rows, part))
        return part

    def _train(self, package: str, function: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        if self._is_nested() or (given := by_name(function, args, kwargs)) is None:
            return original(*args, **kwargs)
        call = partial(self._alone, partial(original, *args, **kwargs))
        return self._estimators.train(partial(native_call, package, given), call)

    def _cv(self, package: str, function: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        hooks = self._hooks
        if not (caller := hooks.caller()) or (given := by_name(function, args, kwargs)) is None:
            return original(*args, **kwargs)
        matrix = training_matrix(given)
        split = hooks.tell(caller.location, lambda r: r.native_validation(caller, package, matrix, given))

        def call() -> Any:
            # It cuts a training and a validation matrix for each fold in turn, unless it is compiled.
            hooks.thread.sides = sides = list[Any]()
            try:
                return self._alone(partial(original, *args, **kwargs))
            finally:
                hooks.thread.sides = None
                if split:
                    hooks.tell(caller.location, lambda recorder: recorder.native_folds(split, sides, given))

        return self._splitters.follow(split, call)
