"""Turns held-out rows into the facts that a table audit has."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from cvaudit.data import Dataset, Facts, Folds
from cvaudit.data import Step as Preprocessing
from cvaudit.data.folds import Watched
from cvaudit.data.labels import restates
from cvaudit.data.split_rows import SplitRows, dataset_of
from cvaudit.data.step import Outside
from cvaudit.estimators.drawn import describe_by_hand, describe_hold_out
from cvaudit.estimators.folds import folds_from_pairs, take_folds
from cvaudit.knowledge.metrics import main_scorer
from cvaudit.model import Location, Statement
from cvaudit.options import Declaration
from cvaudit.plan.steps import READ, Spec, Step
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.cell_names import CellNames
from cvaudit.replay.columns import columns_of
from cvaudit.replay.frame import UNKNOWN, Frame
from cvaudit.replay.held import Held
from cvaudit.replay.operation import LISTED, NO_ROWS, Failure
from cvaudit.replay.resampling import oversampling, with_each_row_once
from cvaudit.replay.splitting import splitter_of
from cvaudit.replay.transformers import columns_used
from cvaudit.static.facts import Site
from cvaudit.words import listing


class Setup(NamedTuple):
    facts: Facts
    missing: dict[str, str]  # for a declaration that does not fit, why
    unsure_labels: str  # why the classes cannot be counted, if so
    rows: Frame


def set_up(
    held: Held, carrier: Carrier, declared: Declaration, no_estimate: str, locate: Callable[[Site], Location]
) -> Setup:
    """Raises Failure."""
    if isinstance(held.rows, Failure):
        raise held.rows
    if not len(held.rows):
        raise Failure(held.site, why=NO_ROWS)
    if sampling := oversampling(held, carrier):
        held = with_each_row_once(held)
    rows = cast(Frame, held.rows)
    labels, unsure = _labels(held, rows)
    model = carrier.result(held.model)
    if model and (used := columns_used(model, list(rows.table.columns))) != list(rows.table.columns):
        rows = rows.holding(rows.table[used] if used else rows.table, is_vague=rows.is_vague or not used)
    names = CellNames(held.steps, carrier)
    features, context, stand_ins = columns_of(rows, carrier.result(held.steps), labels, names)
    if labels is not None:
        labels = (
            labels.rename(names.safe(labels.name)) if labels.ndim == 1 else labels.rename(columns=names.safe)
        )
    groups = held.groups
    if isinstance(groups, Failure) or (isinstance(groups, Frame) and groups.doubt == UNKNOWN):
        raise Failure(held.site, "computed groups")
    groups = groups.table.iloc[:, 0].reset_index(drop=True) if isinstance(groups, Frame) else groups
    task = None if unsure else _task(model, labels)
    data, missing = dataset_of(SplitRows(held.site.path, features, labels, context, groups, task), declared)
    said = [*_how_followed(held, carrier, stand_ins), *data.statements]
    data = replace(data, stand_ins=frozenset(stand_ins), statements=tuple(dict.fromkeys(said)))
    folds = replace(_folds(held, data, carrier, groups), watched=Watched(no_estimate=no_estimate))
    metrics = dict.fromkeys(name for use in held.uses for name in use.metrics)
    if data.target and not data.target.is_classes:  # what `score` gives
        metrics = dict.fromkeys("r2" if name == "accuracy" else name for name in metrics)
    is_by_hand = held.split is None or held.split.is_by_hand
    scoring = main_scorer(metrics) if is_by_hand or not held.split else held.split.scoring
    facts = Facts(
        data,
        folds,
        steps=[_sampler(sampling, carrier, locate)] if sampling else [],
        has_original_rows=True,
        scoring=scoring if isinstance(scoring, str) and data.target else None,
        needs_partition=bool(held.split and held.split.call == "cross_val_predict"),
        features_known=not rows.is_vague,
        several_metrics=not isinstance(scoring, str) and (is_by_hand or scoring is not None),
    )
    if sampling:
        unsure = "The classes were resampled before the split, and only the original rows were audited."
    return Setup(facts, missing, unsure, rows)


def _labels(held: Held, rows: Frame) -> tuple[Any, str]:
    labels, unsure = held.labels, "The labels are computed in a way that is not followed. Use cvaudit run."
    if isinstance(labels, Failure):
        if labels.lacks == "column":  # so it is not the script's table
            raise labels
        source = labels.nearest
        if source is None or not source.is_column or len(source) != len(rows):
            return None, unsure
        labels = source.holding(source.values, UNKNOWN)
    if not isinstance(labels, Frame):
        return None, ""
    if len(labels) != len(rows):
        raise Failure(
            held.site, why="X and y differ in length, as far as they were followed. Use cvaudit run."
        )
    table = labels.table.reset_index(drop=True)
    if labels.doubt == UNKNOWN and table.isna().any(axis=None):
        return None, unsure
    if table.shape[1] > 1 and table.isin([0, 1]).all(axis=None) and table.sum(axis=1).eq(1).all():
        return table.idxmax(axis=1).rename("y"), ""  # one-hot classes
    return table.iloc[:, 0] if table.shape[1] == 1 else table, unsure * (labels.doubt == UNKNOWN)


def _task(model: Spec | None, labels: Any) -> str | None:
    names = [part.name for part in model.walk()] if model and labels is not None else []
    for task, kind in (("classification", "classifiers"), ("regression", "regressors")):
        if any(re.search(LISTED["classes"][kind], name) for name in names):
            is_possible = task == "classification" or all(
                d.kind in "iufb" for d in pd.DataFrame(labels).dtypes
            )
            return task if is_possible else None
    return None


def _folds(held: Held, data: Dataset, carrier: Carrier, groups: Any) -> Folds:
    if held.split is None:
        folds = folds_from_pairs(data.rows, [held.pair])
        describe_by_hand(folds, data, held.is_stacked)
        folds.from_files = held.is_stacked
        return folds
    if held.split.call == "train_test_split":
        folds = folds_from_pairs(data.rows, [held.pair])
        describe_hold_out(folds, data, carrier.result(held.split.folds).options)
        return folds
    work = carrier.operation(held.split.folds)
    try:
        splitter = splitter_of(work, work.options["cv"])
    except (TypeError, ValueError):
        raise Failure(held.site, "a splitter with these arguments") from None
    if (
        "Stratified" in type(splitter).__name__
        and isinstance(strata := work.options["y"], Frame)
        and len(strata) == data.rows
        and not restates(strata.table.iloc[:, 0], data.y)
    ):
        # The script stratifies by something else than its labels.
        own = take_folds(replace(data, y=strata.table.iloc[:, 0], target=None), splitter, groups)
        return replace(
            own, cv=[(fold.train, fold.test) for fold in own.taken], traits=own.traits | {"stratifies": False}
        )
    # The script's groups need not be the declared ones, nor in the order of the rows.
    are_declared = groups is not None and np.array_equal(groups, data.given_groups)
    return replace(take_folds(data, splitter, data.given_groups if are_declared else groups), assumed=False)


def _sampler(step: Step, carrier: Carrier, locate: Callable[[Site], Location]) -> Preprocessing:
    kind = step.args[2].name if step.op == "resample" else "Oversampling"
    outside = Outside(locate(step.site), len(carrier.operation(step).frames[0]), 1)
    return Preprocessing("", None, "resampling", outside=outside, kind=kind)


def _how_followed(held: Held, carrier: Carrier, stand_ins: list[str]) -> Iterator[Statement]:
    reads: list[Step] = [step for step in held.steps if step.op == READ]
    yield Statement(
        "read", f"The rows were read from {listing(dict.fromkeys(s.args[1]['shown'] for s in reads))}."
    )
    for step in held.steps:
        if remark := carrier.remarks.get(step):
            yield Statement("stand-in" if step.op == READ else "assumed", remark)
    if stand_ins:
        yield Statement(
            "assumed",
            f"The values of {listing(stand_ins)} were not worked out, so they were not searched for leaks.",
        )
