"""What a fitted step of any kind has learned."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data.step import Learns

_STRONGEST_FIRST: tuple[Learns, ...] = ("resampling", "labels", "values", "unknown", "categories", "nothing")


def parts(estimator: Any) -> list[Any]:
    """Return an estimator and those inside it."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return [estimator]
    inside = estimator.get_params().values()
    return [estimator, *(part for part in inside if hasattr(part, "fit") and not isinstance(part, type))]


def children(estimator: Any) -> list[Any]:
    """Return the steps of a pipeline, a union or a column transformer."""
    state = vars(estimator)
    for name in ("steps", "transformer_list", "transformers_"):
        if isinstance(state.get(name), list):
            return [
                entry[1] for entry in state[name] if isinstance(entry, tuple) and hasattr(entry[1], "fit")
            ]
    return []


def learned(estimator: Any, labelled: bool) -> Learns:
    from cvaudit.estimators.pipeline import (
        what_it_learns,  # the script may not have imported scikit-learn yet
    )

    if steps := children(estimator):
        return min((learned(step, labelled) for step in steps), key=_STRONGEST_FIRST.index)
    learns = what_it_learns(estimator)
    if _is_told_everything(vars(estimator)):
        return "nothing"
    if learns == "unknown":
        return min(_from_state(estimator, labelled), key=_STRONGEST_FIRST.index, default="nothing")
    return "values" if learns == "labels" and not labelled else learns


def _is_told_everything(state: dict[str, Any]) -> bool:
    return (
        state.get("strategy") == "constant"
        or (state.get("with_mean") is False and state.get("with_std") is False)
        or (state.get("use_idf") is False and "vocabulary" not in state)
        or (state.get("vocabulary") is not None and not state.get("use_idf"))
        or isinstance(state.get("knots"), np.ndarray | list)
    )


def _from_state(estimator: Any, labelled: bool) -> Iterator[Learns]:
    """Judge a class that no table lists by what fitting left in it."""
    given = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    for name, value in vars(estimator).items():
        if hasattr(value, "fit") and not isinstance(value, type):
            if any(key.endswith("_") and key[0] != "_" for key in vars(value)) or children(value):
                yield learned(value, labelled)
        elif name not in given and name.endswith("_"):
            yield "values" if _holds_fractions(value) else "unknown"


def _holds_fractions(value: Any, depth: int = 2) -> bool:
    if isinstance(value, dict | list | tuple):
        items = list(value.values() if isinstance(value, dict) else value)[:50]
        return depth > 0 and any(_holds_fractions(item, depth - 1) for item in items)
    if not isinstance(value, float | np.floating | np.ndarray | pd.Series | pd.DataFrame):
        return False
    numbers = np.asarray(value)
    return numbers.dtype.kind == "f" and bool((numbers % 1 > 0).any())
