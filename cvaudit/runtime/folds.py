"""Describes the folds that a script really got."""

import hashlib
from dataclasses import replace

import numpy as np

from cvaudit.data import Dataset, Folds
from cvaudit.estimators.drawn import describe_by_hand, describe_hold_out
from cvaudit.estimators.folds import folds_from_pairs, name_splitter, seed_fault, splitter_traits, take_folds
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
        describe_hold_out(folds, data, split.params)
        return folds
    if split.kind == "rows":
        describe_by_hand(folds, data, split.stacked)
        if split.drawn:
            folds.name = folds.name.replace("made by hand", f"of other rows than {split.call} gave")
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
