"""Describes the folds that a script really got."""

import hashlib
from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd

from cvaudit.data import Dataset, Folds
from cvaudit.estimators.folds import folds_from_pairs, name_splitter, seed_fault, splitter_traits, take_folds
from cvaudit.knowledge.tables import table
from cvaudit.runtime.frames import restates
from cvaudit.runtime.records import Split
from cvaudit.words import count


def folds_digest(split: Split) -> bytes:
    digest = hashlib.blake2b(str(split.total).encode(), digest_size=16)
    for pair in split.pairs[:3]:
        digest.update(
            np.sort(pair[-1]).tobytes() if isinstance(pair[-1], np.ndarray) else repr(pair).encode()
        )
    return digest.digest()


def watched_folds(split: Split, data: Dataset, seen: Folds) -> Folds:
    """`seen` holds the recorded pairs."""
    folds, splitter = replace(seen, total=split.total, groups=split.groups), split.splitter
    if split.kind == "hold-out":
        _describe_hold_out(folds, split, data)
        return folds
    if split.kind == "rows":
        _describe_rows(folds, split, data)
    if splitter is None:
        return folds
    traits = splitter_traits(splitter)
    if not split.pairs or (traits is not None and split.total > len(split.pairs)):
        # It failed, or gave more folds than were kept. Asked again, it says why, or gives a fair sample.
        return replace(take_folds(data, splitter, split.groups), given_as=split.given_as)
    folds.name, code = name_splitter(splitter)
    folds.traits, folds.given_as = dict(traits or {}), split.given_as
    folds.unstable = "" if traits is None else seed_fault(splitter, traits)
    if data.target and not data.target.is_classes and folds.traits.pop("stratifies", False):
        return folds  # the script stratified by bins of its own
    if split.exhausted or split.total == getattr(splitter, "n_splits", None):
        folds.cv, folds.code = splitter, code
    else:
        folds.name = f"the first {'fold' if split.total == 1 else count(split.total, 'fold')} of {folds.name}"
    return folds


def recorded_folds(split: Split) -> Folds:
    return folds_from_pairs(split.sketch.rows, split.pairs)


def _is_in_target_order(data: Dataset) -> bool:
    if data.target is None:
        return False
    steps = np.diff(data.target.values.reshape(data.rows, -1)[:, 0])
    if data.target.is_classes:
        return int(np.count_nonzero(steps)) < 2 * len(data.target.classes)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _describe_rows(folds: Folds, split: Split, data: Dataset) -> None:
    kind = "a hold-out" if split.total == 1 else count(split.total, "fold")
    folds.name = f"{kind} made by hand"
    if split.drawn:
        folds.name = f"{kind} of other rows than {split.call} gave"
    if all(train.max() < test.min() for train, test in split.pairs) and not _is_in_target_order(data):
        folds.traits = {} if split.stacked else {"forward": True}


def _describe_hold_out(folds: Folds, split: Split, data: Dataset) -> None:
    options = {name: value for name, value in split.params.items() if value is not None}
    stratify, seed = options.get("stratify"), options.get("random_state")
    spelled = {
        name: str(value) if isinstance(value, Integral | float | np.floating) else "..."
        for name, value in options.items()
    }
    folds.name = f"train_test_split({', '.join(f'{name}={value}' for name, value in spelled.items())})"
    train, test = (len(side) for side in split.pairs[0])
    if split.splitter is None:
        # `shuffle=False` is how a series is cut, unless it is the target that the rows are in order of.
        folds.traits = {} if _is_in_target_order(data) else {"forward": True}
        folds.code = f"cv = [(np.arange({train}), np.arange({train}, {train + test}))]"
        return
    by_target = stratify is not None and np.ndim(stratify) == 1 and restates(pd.Series(stratify), data.y)
    kind = "StratifiedShuffleSplit" if by_target else "ShuffleSplit"
    folds.traits = dict(table("splitters")[kind])
    folds.unstable = seed_fault(split.splitter, folds.traits)
    if stratify is None or by_target:
        sizes = f"test_size={test}" + (f", train_size={train}" if train + test < data.rows else "")
        seeded = f", random_state={seed}" if isinstance(seed, Integral) else ""
        folds.code = f"from sklearn.model_selection import {kind}\ncv = {kind}(n_splits=1, {sizes}{seeded})"
