"""Finds out what a step learns by fitting it on other rows and other labels, and seeing what moves."""

import copy
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from cvaudit.data.table import Array, spread_rows
from cvaudit.estimators.folds import undisturbed
from cvaudit.knowledge.classes import Learns

_MOST_ROWS = 400
_FEWEST_MEASURED_VALUES = 20  # a number with fewer may be a category's code
_SIDE_EFFECTS = ("os.remove", "os.rename", "os.system", "os.truncate", "socket.connect", "subprocess.Popen")
_guarded = threading.local()


def learns_by_experiment(step: Any, X: Any, y: Any) -> Learns:
    """Fit copies of the step. Whatever changes its output for the same rows, it learned from."""
    try:
        with without_side_effects():
            return _experiment(step, X, y)
    except Exception:  # any step may refuse these rows
        return "unknown"


def was_fitted_on(fitted: Any, X: Any, y: Any) -> bool | None:
    """Tell whether a step's state came from exactly these rows; None when that cannot be told."""
    try:
        rows = np.arange(X.shape[0] if hasattr(X, "shape") else len(X))
        probe = _take(X, spread_rows(len(rows), _MOST_ROWS))
        with without_side_effects():
            real = _response(fitted, probe)
            if not _same(real, _output(fitted, X, y, probe)):
                # Without a seed, a fit on the same rows ends in another state, so a difference shows nothing.
                return None if getattr(fitted, "random_state", 0) is None else False
            # Round numbers, such as pixel ranges and medians, would also match after a fit on other rows.
            is_counted = np.max(getattr(fitted, "n_samples_seen_", 0)) == len(rows)
            others = (
                _output(fitted, _take(X, half), _take(y, half), probe) for half in (rows[::2], rows[1::2])
            )
            return True if is_counted or not any(_same(real, other) for other in others) else None
    except Exception:  # any step may refuse these rows
        return None


def _experiment(step: Any, X: Any, y: Any) -> Learns:
    rows = spread_rows(X.shape[0] if hasattr(X, "shape") else len(X), _MOST_ROWS)
    X, y, rows = _take(X, rows), _take(y, rows), np.arange(len(rows))
    usual = _output(step, X, y, X)

    def moves(X_fit: Any, y_fit: Any) -> bool:
        return not _same(usual, _output(step, X_fit, y_fit, X))

    if moves(X, y):  # it is random beyond any seed
        return "unknown"
    generator = np.random.default_rng(0)
    if y is not None and any(moves(X, _take(y, generator.permutation(rows))) for _ in range(3)):
        return "labels"
    # Repeated rows shift every statistic but bring no new category. Stretched ones shift the extremes too.
    repeated = np.r_[rows, np.tile(generator.choice(rows, len(rows) // 20 + 1), 20)]
    if moves(_take(X, repeated), _take(y, repeated)):
        return "values"
    if hasattr(step, "transform") and moves(_stretched(X), y):
        return "values"
    try:
        return (
            "categories"
            if moves(*(_take(each, rows[: len(rows) // 8 + 2]) for each in (X, y)))
            else "nothing"
        )
    except (KeyError, ValueError):  # it met a category that it was not fitted on
        return "categories"


def _take(values: Any, rows: Array) -> Any:
    taken = None if values is None else _safe_indexing(values, rows)
    return taken.reset_index(drop=True) if isinstance(taken, pd.DataFrame | pd.Series) else taken


def _stretched(X: Any) -> Any:
    if isinstance(X, pd.DataFrame):
        return X.apply(_stretched).astype(X.dtypes)
    values = X.data if sparse.issparse(X) else np.asarray(X)
    is_measured = values.dtype.kind in "iuf" and len(np.unique(values)) > _FEWEST_MEASURED_VALUES
    return X * 3 if is_measured and not isinstance(X, list) else X


def _output(step: Any, X: Any, y: Any, probe: Any) -> Any:
    # A frozen step is its own clone, so the copy is made from the class.
    has_params = hasattr(step, "get_params")
    fresh = (
        type(step)(**clone(step.get_params(deep=False), safe=False)) if has_params else copy.deepcopy(step)
    )
    if has_params:
        unseeded = [name for name, value in fresh.get_params().items() if value is None]
        fresh.set_params(**{name: 0 for name in unseeded if name.endswith("random_state")})
    with undisturbed():
        given = copy.deepcopy([X] if y is None else [X, y])
        if not hasattr(fresh, "fit"):  # the probe's rows come first in any that it is fitted on
            return _as_frame(fresh.fit_transform(*given)).iloc[: np.shape(probe)[0]]
        fresh.fit(*given)
        return _response(fresh, probe)


def _response(fitted: Any, X: Any) -> pd.DataFrame:
    method = next(name for name in ("transform", "predict_proba", "predict") if hasattr(fitted, name))
    return _as_frame(getattr(fitted, method)(copy.deepcopy(X)))


def _as_frame(output: Any) -> pd.DataFrame:
    return pd.DataFrame(output.toarray() if sparse.issparse(output) else output)


def _same(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    try:
        pd.testing.assert_frame_equal(
            first, second, check_dtype=False, check_categorical=False, rtol=1e-6, atol=1e-9
        )
    except AssertionError:
        return False
    return True


@contextmanager
def without_side_effects() -> Iterator[None]:
    """A user's step may print, or save its state over the file that the real fit wrote."""
    _install_guard()
    _guarded.active = True
    try:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            yield
    finally:
        _guarded.active = False


@cache
def _install_guard() -> None:
    def guard(event: str, arguments: tuple[Any, ...]) -> None:
        writes = event in _SIDE_EFFECTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if writes and getattr(_guarded, "active", False):
            raise PermissionError("cvaudit's trial fits may change nothing.")

    sys.addaudithook(guard)
