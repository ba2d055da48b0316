"""Rebuilds the script's preprocessing as steps that each fold can fit anew."""

from collections.abc import Collection
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils import _safe_indexing

from cvaudit.data import Array
from cvaudit.runtime.lineage import Lineage, through
from cvaudit.runtime.links import Link
from cvaudit.runtime.records import Application, Fit
from cvaudit.runtime.sketch import sketch, tabular


class Undone(NamedTuple):
    """A table as it was before some steps, and those steps."""

    X: Any
    y: Any
    steps: list[Any]
    fits: set[Fit]
    rows: Array | None  # after a sampler is undone: the row of the split that each became, or -1


def pipeline_of(steps: list[Application], model: Any, frozen: Collection[Fit | None] = ()) -> Any:
    """Join steps and a model. The `frozen` ones keep the state that the script gave them."""
    fits = [step.fit for step in steps if step.fit]
    parts = [
        FrozenEstimator(fit.fitted) if fit in frozen and fit.fitted is not None else fit.estimator
        for fit in fits
    ]
    return join(parts, model)


def join(parts: list[Any], model: Any) -> Any:
    if not parts:
        return model
    if not any(hasattr(part, "fit_resample") for part in parts):
        return make_pipeline(*parts, model)
    return import_module("imblearn.pipeline").make_pipeline(*parts, model)


def undo(X: Any, y: Any, leaks: set[Fit], before: int, lineage: Lineage) -> Undone:
    """Take steps off a table, latest first, until those that leak are off or one cannot be taken off."""
    best = now = Undone(X, y, [], set(), None)
    while not leaks <= now.fits and (table := sketch(now.X)):
        step, found = next(lineage.parents(table, before), (None, None))
        if not (step and found and step.fit and step.given):
            break
        earlier = _unsample(now, step, lineage) if step.resamples else _untransform(now, step, found)
        if earlier is None:
            break
        now, before = earlier._replace(fits=now.fits | {step.fit}), step.order
        best = now if step.fit in leaks else best
    return best


def _unsample(now: Undone, step: Application, lineage: Lineage) -> Undone | None:
    assert step.fit and step.given
    table = sketch(now.X)
    found = table and lineage.link(step.source, table)
    if not (found and found.whole):
        return None
    rows = found.rows if now.rows is None else through(found.rows, now.rows)
    return Undone(*step.given, [step.fit.estimator, *now.steps], now.fits, rows)


def _untransform(now: Undone, step: Application, found: Link) -> Undone | None:
    assert step.fit and step.given
    if (found.rows < 0).any():
        return None
    source = _safe_indexing(step.given[0], found.rows)
    forms = _safe_indexing(source, [0]), _safe_indexing(now.X, [0])
    if found.whole:
        return now._replace(X=source, steps=[Redone(step.fit.estimator, *forms), *now.steps])
    if sparse.issparse(now.X) or sparse.issparse(source):
        return None
    sides = [pd.DataFrame(tabular(side)).reset_index(drop=True) for side in (now.X, source)]
    X = pd.concat(sides, axis=1, ignore_index=True)
    return now._replace(X=X, steps=[Redone(step.fit.estimator, *forms, found.columns), *now.steps])


class Redone(BaseEstimator):  # type: ignore[misc]
    """A step, with its input and output in the containers that the script used.

    `takes` and `gives` are one-row examples of those. With `columns`, the step made only those columns of
    the table, and its own input stands to the right of the table.
    """

    def __init__(self, step: Any, takes: Any, gives: Any, columns: dict[int, int] | None = None) -> None:
        self.step, self.takes, self.gives, self.columns = step, takes, gives, columns

    def fit(self, X: Any, y: Any = None) -> "Redone":
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        self.step_ = clone(self.step, safe=False)
        given = self._input(X)
        if hasattr(self.step_, "fit_transform"):
            return self._output(X, self.step_.fit_transform(*([given] if y is None else [given, y])))
        return self._output(X, self.step_.fit(given, y).transform(given))

    def transform(self, X: Any) -> Any:
        return self._output(X, self.step_.transform(self._input(X)))

    @property
    def _width(self) -> int:
        return int(tabular(self.gives).shape[1])

    def _input(self, X: Any) -> Any:
        return _like(self.takes, X if self.columns is None else X.iloc[:, self._width :])

    def _output(self, X: Any, output: Any) -> Any:
        if self.columns is None:
            return _like(self.gives, output)
        table, made = X.iloc[:, : self._width].copy(), pd.DataFrame(_like(np.empty((1, 1)), output))
        for position, source in self.columns.items():
            table.isetitem(position, made.iloc[:, source].to_numpy())
        return _like(self.gives, table)


def _like(example: Any, values: Any) -> Any:
    if sparse.issparse(example):
        return sparse.csr_matrix(values)
    values = values.toarray() if sparse.issparse(values) else values
    if np.ndim(example) == 1:
        return np.asarray(values).ravel()
    if not isinstance(example, pd.DataFrame):
        return np.asarray(values)
    frame = pd.DataFrame(values)
    if frame.shape[1] == example.shape[1]:
        return frame.set_axis(example.columns, axis=1)
    return frame.set_axis(frame.columns.astype(str), axis=1)
