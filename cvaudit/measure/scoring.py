"""Fits one model on one fold, and scores it again without each block of rows. This runs in the workers."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from cvaudit.data import Array, Fold
from cvaudit.errors import quote
from cvaudit.estimators.inner import is_search, routing_is_on
from cvaudit.estimators.pipeline import default_scoring

_RESPONSES = ("predict", "predict_proba", "predict_log_proba", "decision_function")


@dataclass(eq=False)
class Model:
    """The arguments of `cross_val_score`, but for the folds."""

    name: str
    estimator: Any
    X: Any
    y: Any
    scoring: Any = None
    params: dict[str, Any] = field(default_factory=dict)
    routing: bool = field(default_factory=routing_is_on)
    most_rows: int | None = None  # what memory allows

    def __post_init__(self) -> None:
        self.X, self.y = indexable(self.X, self.y)


@dataclass
class Replay:
    """Stands in for a fitted model, so that a scorer can judge any of its predictions, by position."""

    tags: Any
    classes_: Any
    model: Any = None
    X: Any = None
    responses: dict[str, Any] = field(default_factory=dict)

    def __sklearn_tags__(self) -> Any:
        return self.tags

    def __getattr__(self, name: str) -> Any:
        if name not in _RESPONSES or not (name in self.responses or hasattr(self.model, name)):
            raise AttributeError(name)

        def respond(positions: Array) -> Any:
            if name not in self.responses:
                self.responses[name] = getattr(self.model, name)(self.X)
            whole = self.responses[name]
            if name != "predict" and isinstance(whole, list):  # one array an output
                return [part[positions] for part in whole]
            return _safe_indexing(whole, positions)

        respond.__name__ = name
        return respond


@dataclass
class Fit:
    score: float = np.nan
    without: Array | None = None  # the score without each block; NaN where it is undefined
    replay: Replay | None = None
    scorer: Any = None  # one that can judge the replay
    searched: float | None = None  # a search's best_score_
    own_score: float | None = None  # a search's score by its own metric, when another was asked for
    seconds: float = 0  # what `cross_val_score` would have taken
    all_seconds: float = 0
    error: str = ""  # the type of what the model raised
    error_text: str = ""  # it may quote a cell


def fit_and_score(model: Model, fold: Fold, blocks: Array, total: int, keep: bool, raises: bool) -> Fit:
    """`blocks` gives each validation row's block, of `total`. `keep` returns the predictions too."""
    start = time.perf_counter()
    try:
        with config_context(enable_metadata_routing=model.routing):
            for_fit, for_scorer = _routed(model)
            fitted = clone(model.estimator)
            fitted.fit(*_side(model, fold.train, fold.train), **_cut(for_fit, fold.train, _length(model.X)))
            validation = _side(model, fold.test, fold.train)
            fit = Fit(searched=getattr(fitted, "best_score_", None) if is_search(fitted) else None)
            weights = _cut(for_scorer, fold.test, _length(model.X))
            rescore = _scorer_of_rows(model, fitted, validation, weights, fit)
            fit.score = float(rescore(None))
            fit.seconds = time.perf_counter() - start
            if fit.searched is not None and model.scoring not in (None, default_scoring(fitted)):
                fit.own_score = float(fitted.score(*validation))
            with config_context(skip_parameter_validation=True):
                fit.without = _without_each_block(rescore, fit.score, blocks, total)
    except Exception as error:
        if raises:
            raise
        return Fit(error=type(error).__name__, error_text=quote(error))
    if keep and fit.replay:
        fit.replay.model = fit.replay.X = None
    else:
        fit.replay = fit.scorer = None
    fit.all_seconds = time.perf_counter() - start
    return fit


def _routed(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """Share out `params` between `fit` and the scorer, as `cross_val_score` does."""
    if not (model.routing and model.params):
        return model.params, {}
    router = MetadataRouter(owner="cross_validate")
    router.add(estimator=model.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
    scorer = check_scoring(model.estimator, model.scoring)
    router.add(scorer=scorer, method_mapping=MethodMapping().add(caller="fit", callee="score"))
    routed = process_routing(router, "fit", **model.params)
    return routed.estimator.fit, routed.scorer.score


def _length(values: Any) -> int | None:
    if shape := getattr(values, "shape", None):
        return int(shape[0])
    return len(values) if isinstance(values, list | tuple | range) else None


def _cut(params: dict[str, Any], rows: Array, of: int | None) -> dict[str, Any]:
    return {
        key: _safe_indexing(value, rows) if _length(value) == of else value for key, value in params.items()
    }


def _side(model: Model, rows: Array, train: Array) -> list[Any]:
    """Return X and, if there is one, y. A precomputed kernel keeps the columns of the training rows."""
    X = _safe_indexing(model.X, rows)
    if hasattr(model.estimator, "__sklearn_tags__") and get_tags(model.estimator).input_tags.pairwise:
        X = _safe_indexing(X, train, axis=1)
    return [X] if model.y is None else [X, _safe_indexing(model.y, rows)]


def _scorer_of_rows(model: Model, fitted: Any, given: list[Any], weights: dict[str, Any], fit: Fit) -> Any:
    """Return a function that scores some of the validation rows, or for None all of them."""
    scoring, length = model.scoring or default_scoring(fitted), _length(given[0])
    # scikit-learn's scorers only look at predictions, so one call to predict serves them all.
    replays = isinstance(scoring, str) or type(scoring).__module__.startswith("sklearn.")
    if replays and len(given) == 2 and not weights:
        X, y = given
        scorer = fit.scorer = get_scorer(scoring)
        judged = fit.replay = Replay(get_tags(fitted), getattr(fitted, "classes_", None), fitted, X)
        plain = hasattr(y, "iloc") and np.asarray(y.iloc[:1]).dtype.kind in "iufb"
        given = [np.arange(length or 0), np.asarray(y) if plain else y]  # arrays are quicker to cut
    else:
        judged, scorer = fitted, check_scoring(fitted, model.scoring)

    def rescore(rows: Array | None) -> Any:
        if rows is None:
            return scorer(judged, *given, **weights)
        return scorer(judged, *(_safe_indexing(part, rows) for part in given), **_cut(weights, rows, length))

    return rescore


def _without_each_block(rescore: Any, score: float, blocks: Array, total: int) -> Array:
    without = np.full(total, score)
    for block in np.unique(blocks[blocks >= 0]) if np.isfinite(score) else ():
        rows = np.flatnonzero(blocks != block)
        try:
            without[block] = rescore(rows) if len(rows) else np.nan
        except Exception:  # the block held all of a class, or the scorer takes whole folds only
            without[block] = np.nan
    return without


def pooled_score(model: Model, folds: list[Fold], fits: list[Fit]) -> float | None:
    """Score all out-of-fold predictions together; None when they cannot be joined."""
    replays = [fit.replay for fit in fits if fit.replay]
    if len(replays) < max(len(fits), 2):
        return None
    first = replays[0]
    try:
        joined = {}
        for name, response in first.responses.items():
            parts = [replay.responses[name] for replay in replays]
            if name != "predict" and not all(np.array_equal(r.classes_, first.classes_) for r in replays):
                return None
            by_output = name != "predict" and isinstance(response, list)
            joined[name] = (
                list(map(np.concatenate, zip(*parts, strict=True))) if by_output else np.concatenate(parts)
            )
        rows = np.concatenate([fold.test for fold in folds])
        pooled = Replay(first.tags, first.classes_, responses=joined)
        score = float(fits[0].scorer(pooled, np.arange(len(rows)), _safe_indexing(model.y, rows)))
    except (ValueError, TypeError):  # the metric is undefined even so
        return None
    return score if np.isfinite(score) else None
