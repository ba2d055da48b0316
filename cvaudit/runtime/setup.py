"""Turns a recorded split into the facts that a table audit has."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Dataset, Facts, Step, Table
from cvaudit.data.folds import Watched
from cvaudit.data.labels import label_columns
from cvaudit.data.objects import as_table, with_index
from cvaudit.data.split_rows import SplitRows, dataset_of
from cvaudit.data.table import is_prose, literal
from cvaudit.errors import InputError
from cvaudit.estimators.pipeline import walk_pipeline
from cvaudit.knowledge.metrics import main_scorer
from cvaudit.model import Statement
from cvaudit.options import Declaration
from cvaudit.runtime import by_hand
from cvaudit.runtime.context import Context, find_context
from cvaudit.runtime.folds import recorded_folds, watched_folds
from cvaudit.runtime.frames import Remembered
from cvaudit.runtime.lineage import Lineage
from cvaudit.runtime.outside import earlier_steps
from cvaudit.runtime.records import Application, Fit, Split, Use
from cvaudit.runtime.redo import pipeline_of
from cvaudit.words import count


class NothingToAudit(InputError):
    """The call was no split of rows."""


@dataclass
class Setup:
    facts: Facts
    order: int
    leaks: set[Fit]  # the steps that saw validation rows
    missing: dict[str, str]  # for a declaration that does not fit, why
    later: list[Application]  # the steps between the split and the model, which `facts.estimator` holds
    unfrozen: Any  # that estimator with every step fitted anew


@dataclass
class _Draft:
    """The parts of a set-up. For a split by hand they are corrected by what the script did next."""

    X: Any
    y: Any
    table: pd.DataFrame
    context: Context
    leaks: list[tuple[Application, Step]]
    model: Any
    later: list[Application] | None = field(default_factory=list)  # None: the model does not take X
    features_known: bool = True
    model_fold: int | None = None


def set_up(
    split: Split, lineage: Lineage, frames: list[Remembered], declared: Declaration, watched: Watched
) -> Setup:
    seen = recorded_folds(split)
    ancestors = lineage.ancestors(split.sketch, split.order)
    context = find_context(split, ancestors, frames)
    leaks = list(earlier_steps(ancestors, seen.usable, lineage))
    draft = _Draft(split.X, split.y, _named_table(split, context), context, leaks, split.estimator)
    if split.by_hand:
        _follow(draft, split, split.uses, lineage)
    data, missing = _dataset(split, draft, declared)
    fits = {step.fit for step, _ in draft.leaks if step.fit}
    model, later = (None, []) if draft.later is None else (draft.model, draft.later)
    watched = watched._replace(model_fold=draft.model_fold, reuses=split.reuses)
    scoring = (data.target and main_scorer(split.metrics)) if split.by_hand else split.scoring
    facts = Facts(
        data,
        replace(watched_folds(split, data, seen), watched=watched),
        pipeline_of(later, model, frozen=fits),
        [*_distinct(draft.leaks), *_steps_inside(model, data)],
        scoring,
        {} if split.by_hand else split.params,
        needs_partition=split.call == "cross_val_predict",
        groups_argument=split.groups_argument,
        features_known=draft.features_known,
        several_metrics=bool(split.metrics) and scoring is None,
    )
    unfrozen = pipeline_of(later, model)
    return Setup(facts, split.order, fits, missing, later, unfrozen)


def _follow(draft: _Draft, split: Split, uses: list[Use], lineage: Lineage) -> None:
    table, context, use = draft.table, draft.context, uses[0] if uses else None
    # The turns of a loop are alike, so each line's first model stands for them.
    firsts = {each.training.rows.location: each for each in reversed(uses)}.values()
    draft.leaks += [leak for each in firsts for leak in by_hand.later_steps(split, each, lineage)]
    draft.y = by_hand.find_labels(split, use, pd.concat([table, context.columns], axis=1))
    if draft.y is None and not (context.statements or uses) and _is_list_of_names(split, table):
        raise NothingToAudit(f"It splits {count(len(table), 'distinct value')}, such as ids, and not rows.")
    features, draft.features_known = _features(split, use, table, draft.y, lineage)
    if len(features) < split.sketch.width:
        if not split.is_row_numbers:
            others = table.drop(columns=table.columns[features])
            draft.context = context._replace(columns=_beside(others, context.columns))
        draft.table = table.iloc[:, features]
        draft.X = split.X.iloc[:, features] if isinstance(split.X, pd.DataFrame) else draft.table
    if use:
        draft.model, draft.model_fold = _unwrapped(use.training.estimator), use.fold.number
        draft.later = None if draft.model is None else by_hand.chain(split, use, len(features), lineage)


def _steps_inside(model: Any, data: Dataset) -> list[Step]:
    try:
        return walk_pipeline(model, data)
    except InputError:  # a model that is fitted by hand need not be one that scikit-learn can clone
        return []


def _unwrapped(estimator: Any) -> Any:
    """A search's own folds are audited where it is fitted."""
    return estimator.estimator if hasattr(estimator, "_run_search") else estimator


def _is_list_of_names(split: Split, table: pd.DataFrame) -> bool:
    if table.shape[1] != 1:
        return False
    values = table.iloc[:, 0]
    are_paths = values.dtype.kind == "O" and values.head(50).astype(str).str.contains(r"[/\\]").all()
    return not (split.sketch.fractional[0] or are_paths or is_prose(values)) and len(
        np.unique(split.sketch.row_keys)
    ) == len(table)


def _distinct(leaks: list[tuple[Application, Step]]) -> list[Step]:
    """Keep one step for each class and line, as when a loop scales one column at a time."""
    steps: dict[object, Step] = {}
    for application, step in leaks:
        assert isinstance(application.fit, Fit)
        steps.setdefault((application.fit.location, step.title), step)
    return list(steps.values())


def _beside(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([first, second.drop(columns=first.columns, errors="ignore")], axis=1)


def _named_table(split: Split, context: Context) -> pd.DataFrame:
    """Return X as a frame. An array's columns get the names that they had in the script's frames."""
    X = split.X
    if isinstance(X, pd.DataFrame) and len(set(map(str, X.columns))) < X.shape[1]:
        X = X.set_axis([f"{name}.{position}" for position, name in enumerate(X.columns)], axis=1)
    table = as_table(X).frame
    if all(isinstance(name, str) for name in split.sketch.names or [None]):
        return table
    renamed = {table.columns[position]: name for position, name in context.names.items()}
    renamed = {old: new for new, old in {new: old for old, new in renamed.items()}.items()}
    if set(renamed.values()) & (set(table.columns) - set(renamed)):
        return table
    # Whole numbers come back too, since an id that was scaled is still an id.
    originals = {
        name: context.columns[name]
        for name in renamed.values()
        if name in context.columns and context.columns[name].dtype.kind in "iub"
    }
    table = table.rename(columns=renamed)
    return table.assign(**originals) if originals else table


def _features(
    split: Split, use: Use | None, table: pd.DataFrame, y: Any, lineage: Lineage
) -> tuple[list[int], bool]:
    """Return the positions of the features in X, and whether that is more than a guess."""
    width = split.sketch.width
    if split.is_row_numbers:
        return [], False
    labels = label_columns(table, y) if not split.sketch.is_sparse and width <= 500 else []
    candidates = [position for position in range(width) if position not in labels]
    if use and (used := by_hand.find_features(split, use, candidates, lineage)) is not None:
        return used, True
    return candidates, not labels and width > 1


def _how_followed(split: Split) -> Iterator[Statement]:
    if split.stand_in:
        yield Statement("assumed", split.stand_in)
    if split.drawn:
        yield Statement(
            "folds",
            f"The model got other rows than {split.call} gave, and those are audited. Its folds are"
            " positions: apply them with .iloc, to the rows in the order that was split.",
        )
    if rounds := split.uses and split.uses[0].training.rounds:
        text = f"The model stopped early, so any refit of it runs for the same {count(rounds, 'round')}."
        yield Statement("assumed", text)


def _dataset(split: Split, draft: _Draft, declared: Declaration) -> tuple[Dataset, dict[str, str]]:
    context = draft.context
    split_rows = SplitRows(split.location.path, draft.table, draft.y, context.columns, split.groups)
    data, missing = dataset_of(split_rows, declared, draft.model)
    codes = data.table.codes | (as_table(split.X).codes if split.sketch.names is None else {})
    codes |= {name: f"df.reset_index()[{literal(name)}]" for name in context.from_index}
    whole = with_index(Table(data.table.frame, codes), draft.X)
    return replace(
        data,
        X=draft.X,
        table=whole,
        frame=context.origin,
        statements=(*_how_followed(split), *context.statements, *data.statements),
    ), missing
