"""Rebuilds the script's preprocessing as steps that each fold can fit anew."""

from collections.abc import Collection
from importlib import import_module
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from cvaudit.inputs.run.records import Application, Fit


def pipeline_of(steps: list[Application], model: Any, frozen: Collection[Fit | None] = ()) -> Any:
    """Join steps and a model. The `frozen` ones keep the state that the script gave them."""
    fits = [step.fit for step in steps if step.fit]
    parts = [FrozenEstimator(fit.fitted) if fit in frozen and fit.fitted else fit.estimator for fit in fits]
    return join(parts, model)


def join(parts: list[Any], model: Any) -> Any:
    if any(hasattr(part, "fit_resample") for part in parts):
        return import_module("imblearn.pipeline").make_pipeline(*parts, model)
    return make_pipeline(*parts, model) if parts else model
