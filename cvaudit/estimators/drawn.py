"""Names the folds that a script draws without a splitter, and tells their traits."""

from numbers import Integral
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Dataset, Folds
from cvaudit.data.labels import restates
from cvaudit.estimators.folds import seed_fault
from cvaudit.knowledge.tables import table
from cvaudit.words import count


def _is_in_target_order(data: Dataset) -> bool:
    if data.target is None:
        return False
    steps = np.diff(data.target.values.reshape(data.rows, -1)[:, 0])
    if data.target.is_classes:
        return int(np.count_nonzero(steps)) < 2 * len(data.target.classes)
    return bool((steps >= 0).all() or (steps <= 0).all())


def describe_by_hand(folds: Folds, data: Dataset, is_stacked: bool) -> None:
    """`is_stacked`: the parts were never one table, so that their order here means nothing."""
    folds.name = f"{'a hold-out' if folds.total == 1 else count(folds.total, 'fold')} made by hand"
    if all(train.max() < test.min() for train, test in folds.cv) and not _is_in_target_order(data):
        folds.traits = {} if is_stacked else {"forward": True}


def describe_hold_out(folds: Folds, data: Dataset, given: dict[str, Any]) -> None:
    """`given` are the options of train_test_split."""
    options = {name: value for name, value in given.items() if value is not None}
    stratify, seed = options.get("stratify"), options.get("random_state")
    spelled = {
        name: str(value) if isinstance(value, Integral | float | np.floating) else "..."
        for name, value in options.items()
    }
    folds.name = f"train_test_split({', '.join(f'{name}={value}' for name, value in spelled.items())})"
    train, test = (len(side) for side in folds.cv[0])
    if not options.get("shuffle", True):
        # `shuffle=False` is how a series is cut, unless it is the target that the rows are in order of.
        folds.traits = {} if _is_in_target_order(data) else {"forward": True}
        folds.code = f"cv = [(np.arange({train}), np.arange({train}, {train + test}))]"
        return
    by_target = stratify is not None and np.ndim(stratify) == 1 and restates(pd.Series(stratify), data.y)
    kind = "StratifiedShuffleSplit" if by_target else "ShuffleSplit"
    folds.traits = dict(table("splitters")[kind])
    folds.unstable = seed_fault(SimpleNamespace(random_state=seed), folds.traits)
    if stratify is None or by_target:
        sizes = f"test_size={test}" + (f", train_size={train}" if train + test < data.rows else "")
        seeded = f", random_state={seed}" if isinstance(seed, Integral) else ""
        folds.code = f"from sklearn.model_selection import {kind}\ncv = {kind}(n_splits=1, {sizes}{seeded})"
