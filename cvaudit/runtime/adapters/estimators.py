"""Whatever has scikit-learn's `fit`, `transform` or `predict`, and the metrics that score it."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from cvaudit.knowledge.metrics import METRICS, scorer_name
from cvaudit.runtime.adapters.splitters import Splitters
from cvaudit.runtime.fit_calls import FitCall, estimator_call
from cvaudit.runtime.hooks import Hooks

T = TypeVar("T")

_RESPONSES = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score", "score_samples")


class Estimators:
    def __init__(self, hooks: Hooks, splitters: Splitters) -> None:
        self._hooks, self._splitters = hooks, splitters

    def visit(self, name: str, members: dict[str, Any]) -> None:
        if name == "sklearn.base":
            self._hooks.patches.subclasses(members["BaseEstimator"], self.visit_model)
            for mixin in ("ClassifierMixin", "RegressorMixin"):
                self._hooks.method(members[mixin], "score", partial(self.predict, "score"))
        elif name == "sklearn.metrics":
            for each in METRICS:
                self._hooks.function(members.get(each), partial(self._metric, each))

    def visit_class(self, owner: type, inherited: set[str]) -> None:
        if inherited & {"get_params", "fit_transform", "fit_resample"} or inherited >= {"fit", "predict"}:
            fit = self._search if "_run_search" in inherited else partial(self._fit, "fit")
            self._hooks.method(owner, "fit", fit)
            self._hooks.method(owner, "partial_fit", partial(self._fit, "partial_fit"))
            for method in ("fit_transform", "fit_resample", "transform"):
                self._hooks.method(owner, method, partial(self._step, method))
            for method in _RESPONSES:
                self._hooks.method(owner, method, partial(self.predict, method))

    def visit_model(self, owner: type) -> None:
        """Watch a class that no module announces, if it is a model."""
        inherited = {name for base in owner.__mro__ for name in vars(base)}
        if inherited >= {"fit", "predict"}:
            self.visit_class(owner, inherited)

    def _metric(self, name: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        hooks = self._hooks
        if not hooks.recorder or any(map(hooks.is_inside, ("score", "validation"))) or hooks.is_routine():
            return original(*args, **kwargs)
        with hooks.inside("score"):
            result = original(*args, **kwargs)
        # Whoever asks counts, since a script often scores through a scorer or a plot.
        if caller := hooks.caller(("cvaudit",)):
            given = [*args, *(value for key, value in kwargs.items() if key.startswith("y_"))]
            scorer = scorer_name(name, kwargs) if caller.direct else None
            hooks.tell(caller.location, lambda recorder: recorder.metric(caller, scorer, *given[:2]))
        return result

    def predict(self, method: str, original: Any, model: Any, /, *args: Any, **kwargs: Any) -> Any:
        hooks = self._hooks
        is_nested = any(map(hooks.is_inside, ("score", "validation", "booster")))
        if is_nested or not (hooks.recorder and hooks.recorder.trainings.may_know(model)):
            return original(model, *args, **kwargs)
        caller = None if hooks.is_routine() else hooks.caller(("cvaudit",))
        X, y = _rows_and_labels(args, kwargs)
        finish = caller and hooks.tell(
            caller.location,
            lambda recorder: recorder.prediction(caller, model, X, y if method == "score" else None),
        )
        with hooks.inside("score"):
            result = original(model, *args, **kwargs)
        if caller and finish:
            hooks.tell(caller.location, lambda _: finish(result))
        return result

    def train(self, describe: Callable[[], FitCall], call: Callable[[], T]) -> T:
        """Make a call that trains a model, and have its rows recorded if the call is the user's."""
        hooks = self._hooks
        caller = hooks.caller()
        finish = caller and hooks.tell(caller.location, lambda recorder: recorder.train(caller, describe()))
        result = call()
        if caller and finish:
            hooks.tell(caller.location, lambda _: finish(result))
        return result

    def _fit(self, method: str, original: Any, estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
        if self._hooks.is_inside(id(estimator)) or self._hooks.is_inside("booster"):
            return original(estimator, *args, **kwargs)
        step = partial(self._step, method, original, estimator, *args, **kwargs)
        if not any(hasattr(type(estimator), name) for name in ("predict", "score_samples")):
            return step()
        return self.train(
            lambda: estimator_call(estimator, method, *_rows_and_labels(args, kwargs), kwargs), step
        )

    def _step(self, method: str, original: Any, estimator: Any, /, *args: Any, **kwargs: Any) -> Any:
        hooks, finish, caller = self._hooks, None, None
        is_step = method != "partial_fit" and not hooks.is_inside(id(estimator))
        if is_step and not (method == "transform" and hooks.is_routine()) and (caller := hooks.caller()):
            X, y = _rows_and_labels(args, kwargs)
            # The input is taken first, since `copy=False` overwrites it.
            finish = hooks.tell(
                caller.location, lambda recorder: recorder.step(caller, method, estimator, X, y)
            )
        with hooks.inside(id(estimator)):
            result = original(estimator, *args, **kwargs)
        if caller and finish:
            hooks.tell(caller.location, lambda _: finish(result))
        return result

    def _search(self, original: Any, search: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not (caller := self._hooks.caller()):
            return original(search, *args, **kwargs)
        X, y = _rows_and_labels(args, kwargs)
        params = {name: value for name, value in kwargs.items() if name not in ("X", "y")}

        def fit() -> Any:
            split = self._hooks.tell(caller.location, lambda r: r.search(caller, search, X, y, params))
            return self._splitters.follow(split, partial(original, search, *args, **kwargs))

        return self.train(lambda: estimator_call(search, "fit", X, y, {}), fit)


def _rows_and_labels(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    X = args[0] if args else next((kwargs[n] for n in ("X", "data", "raw_documents") if n in kwargs), None)
    return X, args[1] if len(args) > 1 else kwargs.get("y")
