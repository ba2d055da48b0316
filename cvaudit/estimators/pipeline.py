"""Walks an estimator: what each step learns, and which state survives `clone`."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, get_args

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils import _safe_indexing

from cvaudit.data import Dataset, Step
from cvaudit.data.step import Learns
from cvaudit.errors import InputError, quote
from cvaudit.estimators.folds import undisturbed
from cvaudit.estimators.inner import is_a, is_search
from cvaudit.knowledge.tables import table

Feed = Callable[[], Any]  # computes, on demand, what a step would be fitted on
_ROW_COUNTS = ("n_samples_seen_", "n_samples_", "n_samples_fit_")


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


def what_it_learns(estimator: Any) -> Learns:
    known = table("steps")
    for kind in type(estimator).__mro__:
        for learns in get_args(Learns):
            if kind.__name__ in known.get(learns, ()):
                found: Learns = learns
                return found
    if hasattr(estimator, "fit_resample"):
        return "resampling"
    return "labels" if hasattr(estimator, "predict") else "unknown"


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
        learns = what_it_learns(estimator)
        frozen = (frozen or _is_fitted(estimator)) and learns not in ("nothing", "categories")
        yield Step(name, estimator, learns, frozen, _saw(estimator, feed, y) if frozen else None)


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
    return bool(_learned(candidate))


def _learned(estimator: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(estimator).items() if name[-1] == "_" and name[0] != "_"}


def _saw(fitted: Any, feed: Feed, y: Any) -> bool | None:
    """Tell whether a step's state came from exactly these rows, by fitting a blank copy on them."""
    try:
        X = feed()
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        counts = [np.max(getattr(fitted, name)) for name in _ROW_COUNTS if hasattr(fitted, name)]
        if counts and counts[0] > rows:
            return None
        blank = type(fitted)(**clone(fitted.get_params(deep=False), safe=False)).fit(X, y)
    except Exception:  # any step may refuse these rows; the rule then says "not checked"
        return None
    same_count = bool(counts) and all(
        np.array_equal(getattr(fitted, name), getattr(blank, name))
        for name in _ROW_COUNTS
        if hasattr(fitted, name)
    )
    if counts and not same_count:
        return False
    # Round numbers, such as pixel ranges and medians, would also match after a fit on other rows.
    matches = [
        a.shape == b.shape and np.allclose(a, b, rtol=1e-6, atol=1e-12, equal_nan=True)
        for a, b in zip(_state(fitted), _state(blank), strict=False)
        if same_count or not np.allclose(a, np.round(a, 2), rtol=1e-9, equal_nan=True)
    ]
    if not matches and same_count and hasattr(fitted, "kneighbors"):
        return bool(np.allclose(fitted.kneighbors(X, 1)[0], blank.kneighbors(X, 1)[0]))
    # Without a seed, a fit on the same rows ends in another state, so a difference shows nothing.
    is_repeatable = getattr(fitted, "random_state", 0) is not None
    return any(matches) or (False if matches and is_repeatable else None)


def _state(estimator: Any) -> Iterator[np.ndarray]:
    learned = _learned(estimator) | {name: getattr(estimator, name, None) for name in ("idf_",)}
    if (tree := learned.get("tree_")) is not None and hasattr(tree, "impurity"):
        # Ties between features are broken at random, but the top of a tree is the same in every fit.
        yield np.r_[tree.threshold[:1], tree.impurity[:2], tree.n_node_samples[:2]]
    for _, value in sorted(learned.items()):
        for part in value[:3] if isinstance(value, list) else [value]:
            if (
                isinstance(part, np.ndarray)
                and part.dtype.kind == "f"
                and part.size
                and np.ptp(part) + (part.size == 1)
            ):
                yield part
            elif hasattr(part, "get_params"):
                yield from _state(part)
