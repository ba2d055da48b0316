"""Walks an estimator: what each step learns, and which state survives `clone`."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils import _safe_indexing

from cvaudit.data import Dataset, Step
from cvaudit.errors import InputError, quote
from cvaudit.estimators.experiment import learns_by_experiment, was_fitted_on
from cvaudit.estimators.folds import undisturbed
from cvaudit.estimators.inner import is_a, is_search
from cvaudit.estimators.learning import listed_learning

Feed = Callable[[], Any]  # computes, on demand, what a step would be fitted on


def walk_pipeline(estimator: Any, data: Dataset) -> list[Step]:
    if estimator is None:
        return []
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(
            f"The pipeline must be an estimator, with a fit method; got {type(estimator).__name__}."
        )
    with undisturbed():
        try:
            fresh = clone(estimator)
        except Exception as error:
            raise InputError("scikit-learn cannot clone the pipeline.", quote(error)) from error
        return list(_steps("", fresh, lambda: data.model_input, data.y))


def final_step(estimator: Any) -> Any:
    while getattr(estimator, "steps", None):
        estimator = estimator.steps[-1][1]
    return estimator


def default_scoring(estimator: Any) -> Any:
    """Return the scoring that the estimator's `score` amounts to; None when that is its own."""
    final = final_step(estimator)
    if is_search(final) and hasattr(final, "estimator"):
        scoring = final.scoring
        if isinstance(scoring, dict | list | tuple | set):
            chosen = final.refit if isinstance(final.refit, str) else None
            return scoring.get(chosen) if isinstance(scoring, dict) else chosen
        return scoring or default_scoring(final.estimator)
    score = getattr(type(final), "score", None)
    if score is ClassifierMixin.score or type(final).__name__.endswith("NeighborsClassifier"):
        return "accuracy"
    if is_a(final, "LogisticRegressionCV"):
        return "accuracy" if final.scoring in (None, "warn") else final.scoring  # "warn" is its default
    return "r2" if score is RegressorMixin.score else None


def _steps(name: str, estimator: Any, feed: Feed, y: Any, frozen: bool = False) -> Iterator[Step]:
    if not hasattr(estimator, "fit"):  # "passthrough", "drop" and None
        return
    if type(estimator).__name__ == "FrozenEstimator":
        yield from _steps(name, estimator.estimator, feed, y, frozen=True)
    elif children := list(_children(estimator, feed, y, frozen)):
        for child_name, child, child_feed in children:
            yield from _steps(f"{name}__{child_name}".strip("_"), child, child_feed, y, frozen)
    elif hidden := list(_fitted_within(estimator)):
        for fitted in hidden:
            yield from _steps(name, fitted, feed, y, frozen=True)
    else:
        yield _leaf(name, estimator, feed, y, frozen or _is_fitted(estimator))


def _leaf(name: str, estimator: Any, feed: Feed, y: Any, frozen: bool) -> Step:
    learns = listed_learning(estimator)
    if not frozen or learns in ("nothing", "categories"):
        return Step(name, estimator, learns or "unknown")
    try:
        X = feed()
    except Exception:  # an earlier step may refuse these rows
        return Step(name, estimator, learns or "unknown", frozen=True)
    if (learns := learns or learns_by_experiment(estimator, X, y)) in ("nothing", "categories"):
        return Step(name, estimator, learns)
    return Step(name, estimator, learns, True, was_fitted_on(estimator, X, y))


def _children(estimator: Any, feed: Feed, y: Any, frozen: bool) -> Iterator[tuple[str, Any, Feed]]:
    parts = vars(estimator)
    if "steps" in parts:
        for name, step in parts["steps"]:
            yield name, step, feed
            feed = cache(partial(_through, step, feed, y, frozen))
    elif "transformers" in parts:
        entries = parts.get("transformers_" if frozen else "transformers", ())
        for name, step, columns in entries:
            yield name, step, partial(_select, feed, columns)
        if not frozen:
            yield "remainder", parts.get("remainder"), partial(_remainder, feed, entries)
    elif "transformer_list" in parts:
        yield from ((name, step, feed) for name, step in parts["transformer_list"])
    elif not frozen and not hasattr(estimator, "get_support"):
        # Searches, ensembles and other wrappers. A selector's own model is part of the selector.
        named = [pair for pair in parts.get("estimators") or () if isinstance(pair, tuple)]
        yield from ((name, step, feed) for name, step in named)
        for name in ("estimator", "regressor", "final_estimator"):
            if hasattr(parts.get(name), "fit") and hasattr(estimator, "predict"):
                yield name, parts[name], feed


def _through(step: Any, feed: Feed, y: Any, frozen: bool) -> Any:
    if not hasattr(step, "transform"):
        return feed()
    return step.transform(feed()) if frozen else clone(step).fit_transform(feed(), y)


def _select(feed: Feed, columns: Any) -> Any:
    X = feed()
    return _safe_indexing(X, columns(X) if callable(columns) else columns, axis=1)


def _remainder(feed: Feed, entries: list[tuple[str, Any, Any]]) -> Any:
    from sklearn.compose import ColumnTransformer

    dropped = [(name, "drop", columns) for name, _, columns in entries]
    return ColumnTransformer(dropped, remainder="passthrough").fit_transform(feed())


def _fitted_within(estimator: Any) -> Iterator[Any]:
    """Yield the fitted estimators that a step's function or methods reach, which `clone` keeps."""
    function = getattr(estimator, "func", None)
    if function is None and not type(estimator).__module__.startswith(("sklearn.", "imblearn.")):
        function = getattr(type(estimator), "transform", None)
    reached = list((getattr(estimator, "kw_args", None) or {}).values())
    if isinstance(function, partial):
        reached += [*function.args, *function.keywords.values()]
        function = function.func
    reached.append(getattr(function, "__self__", None))
    if inspect.isfunction(function := function and inspect.unwrap(function)):
        variables = inspect.getclosurevars(function)
        reached += [
            *variables.nonlocals.values(),
            *variables.globals.values(),
            *(function.__defaults__ or ()),
        ]
    yield from filter(_is_fitted, reached)


def _is_fitted(candidate: Any) -> bool:
    if isinstance(candidate, type) or not (hasattr(candidate, "fit") and hasattr(candidate, "get_params")):
        return False
    if "steps" in vars(candidate):
        return any(_is_fitted(step) for _, step in candidate.steps)
    return any(name[-1] == "_" and name[0] != "_" for name in vars(candidate))
