"""Knows which call trained a live model, and which of its predictions a metric was given."""

import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.data.table import spread_rows
from cvaudit.knowledge.classes import ClassName, watching
from cvaudit.model import Location
from cvaudit.runtime.copies import shape_of, snapshot
from cvaudit.runtime.fit_calls import last_step, settings_of
from cvaudit.runtime.records import Prediction, Training

_PROBES, _RECENT = 300, 60


class Trainings:
    def __init__(self) -> None:
        self.waiting: list[Training] = []
        self._models: dict[int, tuple[weakref.ref[Any], Training | None]] = {}
        self._latest: dict[type, Training] = {}  # of each class, for a model that was copied or loaded again
        self._recent: deque[Prediction] = deque(maxlen=_RECENT)

    def may_know(self, model: Any) -> bool:
        return id(model) in self._models or type(model) in self._latest

    def of(self, model: Any) -> Training | None:
        return self._models[id(model)][1] if id(model) in self._models else None

    def like(self, model: Any) -> Training | None:
        return None if id(model) in self._models else self._latest.get(type(model))

    def register(self, model: Any, training: Training | None) -> None:
        """A model whose latest fit was not recorded is registered too, so that it is taken for no other."""
        models = self._models
        for each in _ways_to_predict(model):
            key = id(each)
            with suppress(TypeError):  # it cannot be referred to weakly
                models[key] = weakref.ref(each, lambda _, key=key: models.pop(key, None)), training  # type: ignore[misc]
        if training:
            self._latest[type(model)] = training

    def forget(self, done: list[Training]) -> None:
        gone = set(done)
        self.waiting = [each for each in self.waiting if each not in gone]
        self._latest = {kind: each for kind, each in self._latest.items() if each not in gone}
        self._recent = deque((p for p in self._recent if not any(p in t.predictions for t in gone)), _RECENT)

    def answered(self, prediction: Prediction, result: Any) -> None:
        if not prediction.scored and (output := _probes(result)) is not None:
            prediction.output = output
            self._recent.append(prediction)

    def score(self, location: Location, scorer: str | None, labels: Any, scores: Any) -> None:
        """Find by their values the predictions that a metric got: one, a mean of several, or pooled ones."""
        if (given := _probes(scores)) is None:
            return
        rows = shape_of(scores)[0]
        alike = [each for each in reversed(self._recent) if each.rows.count == rows]
        found = next(([each] for each in alike if _follows(given, each.output)), None) or _blend(given, alike)
        if (
            not found and (swapped := _probes(labels)) is not None
        ):  # the arguments are often the wrong way round
            found, labels = next(([p] for p in alike if np.array_equal(swapped, p.output)), []), scores
        for each in found:
            each.scored, each.blended = each.scored or location, each.blended or len(found) > 1
            each.metrics |= {} if scorer is None else {scorer: None}
            each.rows.y = snapshot(labels) if each.rows.y is None else each.rows.y
        parts = [
            p for p in self._recent if p.rows.count < rows and not p.scored and p.output.dtype.kind == "f"
        ]
        if parts and not found and given.dtype.kind == "f":
            pooled = pd.Index(np.asarray(scores, dtype=np.float32).ravel())
            for each in parts:
                values = np.unique(each.output[:, -1].astype(np.float32))
                if len(values) > 5 and pd.Index(values).isin(pooled).all():
                    each.scored = location


def _ways_to_predict(model: Any) -> Iterator[Any]:
    """Yield a model, and those inside it that a script may call in its place."""
    yield model
    state = getattr(model, "__dict__", {})
    for inner in (state.get("best_estimator_"), state.get("_Booster"), last_step(model)):
        if inner is not None and inner is not model:
            yield from _ways_to_predict(inner)


def _probes(values: Any) -> Array | None:
    """Return the same few rows of any predictions of one length, as columns."""
    if not (hasattr(values, "__array__") or isinstance(values, list)) or not (rows := shape_of(values)[0]):
        return None
    try:
        probes: Array = np.asarray(values)[spread_rows(rows, _PROBES)]
    except (ValueError, TypeError, IndexError, RuntimeError):  # one array an output, or a tensor
        return None
    return probes.reshape(len(probes), -1)


def _follows(given: Array, output: Array) -> bool:
    """Whether scores are these predictions, also after a threshold, a change of scale or an argmax."""
    if given.shape == output.shape and (given == output).all():
        return True
    if output.dtype.kind in "iufb" and given.dtype.kind in "iufb":
        ordered = given[np.lexsort((given[:, -1], output[:, -1])), -1].astype(float)
        ties = np.diff(np.sort(output[:, -1]).astype(float)) == 0
        steps = np.diff(ordered)
        if (steps >= 0).all() and steps.any() and not steps[ties].any():
            return True
    classes = output.argmax(axis=1) if output.shape[1] > 1 and output.dtype.kind == "f" else output[:, -1]
    codes = pd.factorize(classes)[0]
    return bool(0 < codes.max() < len(codes) / 4 and np.array_equal(codes, pd.factorize(given[:, -1])[0]))


def _blend(given: Array, alike: list[Prediction]) -> list[Prediction]:
    """Return the latest predictions of one line, if the scores are their mean."""
    for place in dict.fromkeys(each.rows.location for each in alike):
        line = [each for each in alike if each.rows.location == place and each.output.dtype.kind in "iuf"]
        line = [each for each in line if each.output.shape == line[0].output.shape]
        sums = list(accumulate(each.output.astype(float) for each in line))
        for number, total in enumerate(sums[1:], start=2):
            if _follows(given, total) or (given.dtype.kind == "f" and _is_near(given, total / number)):
                return line[:number]
    return []


def _is_near(given: Array, mean: Array) -> bool:
    return bool(np.allclose(given[:, -1], mean[:, -1], rtol=1e-4))


def repeat_rounds(copy: Any, fitted: Any) -> int | None:
    """Make the unfitted copy of a booster that stopped early need no rows to stop on. Return its rounds."""
    copy, fitted = last_step(copy), last_step(fitted)
    package, settings = ClassName.of(type(fitted)).package, settings_of(copy)
    if copy is fitted:
        return None
    if package == "lightgbm":
        rounds = fitted.best_iteration_
    else:  # these count from 0
        best = getattr(fitted, "best_iteration", getattr(fitted, "best_iteration_", None))
        rounds = None if best is None else best + 1
    if not rounds:
        return None
    rules = watching(package)
    off = [name for name in (*rules.settings, rules.unless, "od_type", "callbacks") if settings.get(name)]
    spellings = ("iterations", "num_iterations", "num_boost_round", "num_trees", "n_estimators")
    length = next((name for name in spellings if settings.get(name)), "n_estimators")
    for name in off:
        vars(copy).get("_init_params", {}).pop(name, None)  # CatBoost takes None for a value
    copy.set_params(**dict.fromkeys([] if package == "catboost" else off), **{length: int(rounds)})
    return int(rounds)
