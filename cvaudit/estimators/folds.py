"""Takes the real folds from any form of `cv`, and leaves the caller's objects as they were."""

import copy
import inspect
import random
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import LeaveOneOut, check_cv

from cvaudit.data import Array, Dataset, Fold, Folds
from cvaudit.data.store import stored_positions
from cvaudit.data.table import spread_rows
from cvaudit.errors import InputError, describe, quote
from cvaudit.knowledge import classes
from cvaudit.words import count

# Every fold costs time and memory in proportion to the rows, so these bound rows times folds.
_KEPT_POSITIONS = 20_000_000
_WALKED_POSITIONS = 50_000_000
_FEWEST_KEPT, _MOST_KEPT, _MOST_WALKED = 10, 1000, 20_000


@contextmanager
def undisturbed() -> Iterator[None]:
    """Run users' objects repeatably and quietly, then give the global random state back."""
    states = np.random.get_state(), random.getstate()
    np.random.seed(0)
    random.seed(0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


def splitter_traits(splitter: object) -> dict[str, Any] | None:
    return classes.splitter_traits(classes.ClassName.of(type(splitter)))


def take_folds(data: Dataset, cv: Any, groups: Any = None, estimator: Any = None) -> Folds:
    """Return the folds that `cross_val_score` would use. `groups` is what the splitter is given."""
    with undisturbed():
        if cv is None or isinstance(cv, Integral):
            folds = _from_splitter(data, _default_splitter(data, cv, estimator), groups)
            folds.given_as, folds.assumed = f"cv={cv}", cv is None
            return folds
        if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
            raise InputError(f"cv must be a number of folds, a splitter or index pairs; got {cv!r}.")
        return _from_splitter(data, cv, groups) if hasattr(cv, "split") else folds_from_pairs(data.rows, cv)


def folds_from_pairs(rows: int, pairs: Iterable[Any]) -> Folds:
    listed = pairs if isinstance(pairs, Sequence) else list(islice(pairs, _walked(rows)))
    taken = [_fold(int(n), listed[n], rows) for n in spread_rows(len(listed), _kept(rows))]
    name = count(len(listed), "index pair")
    return Folds(name, listed, taken, len(listed), rows, one_shot=isinstance(pairs, Iterator))


def name_splitter(splitter: Any) -> tuple[str, str]:
    """Return a splitter's name with its plain arguments, and the lines that make it again."""
    kind = type(splitter)
    arguments, plain = [], splitter_traits(splitter) is not None
    given = {**getattr(splitter, "__dict__", {}), **getattr(splitter, "cvargs", {})}
    for name, parameter in inspect.signature(kind.__init__).parameters.items():
        value = given.get(name, parameter.default)
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, int | float | str) or (
            name in ("time", "coords") and f"{name}={value!r}" in repr(splitter)
        ):
            if value != parameter.default or name == "n_splits":
                arguments.append(f"{name}={value!r}")
        elif value is not None and value is not parameter.empty:
            # Arrays may hold identifiers, and objects print their address.
            arguments.append(f"{name}=...")
            plain = False
    call = f"{kind.__name__}({', '.join(arguments)})"
    home = "cvaudit.splitters" if kind.__module__.startswith("cvaudit") else "sklearn.model_selection"
    return call, f"from {home} import {kind.__name__}\ncv = {call}" if plain else "cv = cv"


def _default_splitter(data: Dataset, cv: Any, estimator: Any) -> Any:
    if cv is not None and cv < 2:
        raise InputError(f"cv must be at least 2 folds; got {cv}.")
    target = data.target
    if target is None or not (target.is_classes if estimator is None else is_classifier(estimator)):
        return check_cv(cv)
    # One row of each class tells scikit-learn the kind of target as well as all the rows would.
    examples = data.y
    if target.values.ndim == 1:
        rows = np.empty(len(target.classes), dtype=int)
        rows[target.values] = np.arange(data.rows)
        examples = np.asarray(
            data.y.iloc[rows] if isinstance(data.y, pd.Series) else np.asarray(data.y)[rows]
        )
    return check_cv(cv, examples, classifier=True)


def _from_splitter(data: Dataset, cv: Any, groups: Any) -> Folds:
    traits = splitter_traits(cv)
    name, code = name_splitter(cv)
    folds = Folds(name, cv, [], 0, data.rows, groups, code, traits=traits or {})
    if groups is not None and folds.traits.get("spatial"):
        folds.traits = folds.traits | {"groups": True}
    if groups is None and folds.traits.get("groups") and not folds.traits.get("forward"):
        raise InputError(f"{name} needs groups. Name their column with {data.option('groups', 'COL')}.")
    X, y, sees_cells = data.X, data.y, True
    if type(cv).__module__.startswith("sklearn."):
        # Sorted codes give the same folds as the values, many times faster.
        X = np.empty((data.rows, 0))
        y = data.target.values if data.target and data.target.values.ndim == 1 else y
        if (
            groups is not None
            and groups is data.given_groups
            and len(key := data.declared.entities[0].columns) == 1
        ):
            groups = data.table[key[0]].filled_codes
        sees_cells = any(
            np.asarray(given).dtype.kind not in "iu" for given in (y, groups) if given is not None
        )
    try:
        splitter = _private_copy(cv)
        folds.taken, folds.total = _walk(splitter, (X, y, groups), data.rows)
        for fold in folds.taken if folds.is_fixed else ():
            fold.part = str(cv.order[fold.number])
        if traits is None:
            folds.unstable = _second_call_fault(splitter, folds, (X, y, groups))
        else:
            folds.unstable = seed_fault(splitter, traits)
    except Exception as error:  # the rules explain why a splitter cannot split these rows
        folds.failure = describe(error) if sees_cells else quote(error)
    return folds


def _private_copy(splitter: Any) -> Any:
    """Copy a splitter, since splitting advances any random state that it holds."""
    try:
        return copy.deepcopy(splitter)
    except TypeError:  # it holds a lock, a generator or a connection
        return copy.copy(splitter)


def _kept(rows: int) -> int:
    return min(max(_KEPT_POSITIONS // rows, _FEWEST_KEPT), _MOST_KEPT)


def _walked(rows: int) -> int:
    return max(min(_WALKED_POSITIONS // rows, _MOST_WALKED), _kept(rows))


def _walk(splitter: Any, arguments: tuple[Any, ...], rows: int) -> tuple[list[Fold], int]:
    if type(splitter) is LeaveOneOut:
        everything = np.arange(rows)
        left_out = spread_rows(rows, _kept(rows))
        return [_fold(int(row), (np.delete(everything, row), [row]), rows) for row in left_out], rows
    total = int(splitter.get_n_splits(*arguments)) if hasattr(splitter, "get_n_splits") else 0
    # Repeats are alike, so the first ones are as good a sample as any.
    reach = _kept(rows) if hasattr(splitter, "n_repeats") or not total else _walked(rows)
    wanted = set(spread_rows(min(max(total, _kept(rows)), reach), _kept(rows)).tolist())
    taken, seen = [], 0
    for seen, pair in enumerate(islice(splitter.split(*arguments), reach + 1), start=1):
        if seen - 1 in wanted:
            taken.append(_fold(seen - 1, pair, rows))
    return taken, max(total, seen) if seen > reach else seen


def seed_fault(splitter: Any, traits: dict[str, Any]) -> str:
    """Say why a library's splitter gives other folds on each call, if it does."""
    shuffles = traits.get("shuffles") == "always" or getattr(splitter, "shuffle", False)
    if not shuffles or isinstance(splitter.random_state, Integral):
        return ""
    return "it has no seed" if splitter.random_state is None else "its seed is a RandomState object"


def _second_call_fault(splitter: Any, folds: Folds, arguments: tuple[Any, ...]) -> str:
    if not folds.usable:
        return ""
    first = folds.usable[0]
    again = next(islice(splitter.split(*arguments), first.number - 1, None), None)
    if again is not None and np.array_equal(np.sort(_fold(0, again, folds.rows).test), np.sort(first.test)):
        return ""
    return "two calls were compared"


def _fold(position: int, pair: Any, rows: int) -> Fold:
    try:
        train, test = (_positions(side, rows) for side in pair)
    except (TypeError, ValueError):
        raise InputError(
            f"Fold {position + 1} of cv is not a pair of training and validation rows."
        ) from None
    fold = Fold(position + 1, train, test)
    for name, side in (("training", train), ("validation", test)):
        if not len(side):
            fold.fault = f"an empty {name} part"
        elif side.dtype.kind != "i" or side.ndim != 1:
            fold.fault = f"a {name} part that is not a list of row positions"
        elif side.min() < 0 or side.max() >= rows:
            fold.fault = f"{name} positions outside 0 to {rows - 1:,}"
        if fold.fault:
            return fold
    in_train, in_test = np.zeros((2, rows), dtype=bool)
    in_train[train] = in_test[test] = True
    if both := int(np.count_nonzero(in_train & in_test)):
        fold.fault = f"{count(both, 'row')} on both sides"
    fold.is_complement = len(train) + len(test) == rows and bool((in_train ^ in_test).all())
    fold.train, fold.test = stored_positions(train, rows), stored_positions(test, rows)
    return fold


def _positions(side: Any, rows: int) -> Array:
    positions = np.arange(rows)[side] if isinstance(side, slice) else np.asarray(side)
    if positions.ndim == 0:
        raise TypeError
    if positions.dtype.kind == "b" and len(positions) == rows:
        return np.flatnonzero(positions)
    if positions.dtype.kind not in "iu":
        return positions
    positions = positions.astype(np.intp, copy=False)
    # As in any indexing, negative positions count from the end.
    return np.where(positions < 0, positions + rows, positions) if positions.min(initial=0) < 0 else positions
