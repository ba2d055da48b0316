"""Works out what a script did with a hold-out or a loop: the model, its features and its labels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Fold, Folds, Step
from cvaudit.runtime.frames import restates
from cvaudit.runtime.lineage import Lineage
from cvaudit.runtime.outside import outside_step
from cvaudit.runtime.records import Application, Split, Training


class Use(NamedTuple):
    """A model that was fitted on the training part of a fold."""

    training: Training
    fold: Fold
    direct: bool = False  # it got those very rows of X, with no step in between


def find_uses(split: Split, folds: Folds, lineage: Lineage) -> list[Use]:
    uses = []
    for training in split.trainings:
        keys = training.source.row_keys
        sized = (fold for fold in folds.usable[:10] if len(fold.train) == len(keys))
        if fold := next((f for f in sized if np.array_equal(split.sketch.row_keys[f.train], keys)), None):
            uses.append(Use(training, fold, direct=True))
            continue
        trained_on = lineage.rows_of(split.sketch, training.source, training.order)
        for fold in folds.usable[:10]:
            if trained_on is None:
                fits = split.y is not None and _same(_take(split.y, fold), training.y)
            else:
                fits = trained_on[fold.test].mean() < 0.05 and trained_on[fold.train].mean() > 0.2
            if fits:
                uses.append(Use(training, fold))
                break
    return uses


def _take(values: Any, fold: Fold) -> Any:
    return values[fold.train] if hasattr(values, "tocsr") else np.asarray(values)[fold.train]


def _same(labels: Any, others: Any) -> bool:
    is_column = np.ndim(labels) in (1, 2) and np.size(labels) == len(labels)
    return is_column and restates(pd.Series(np.ravel(labels)), others)


def find_labels(split: Split, use: Use | None, table: pd.DataFrame) -> Any:
    """Return the labels of all rows. A whole table is often split with its target inside."""
    if use is None or (split.y is not None and _same(_take(split.y, use.fold), use.training.y)):
        return split.y
    columns = (values for _, values in table.iloc[:, -500:].items())
    return next(
        (column for column in columns if restates(column.take(use.fold.train), use.training.y)), split.y
    )


def find_features(split: Split, use: Use, candidates: list[int], lineage: Lineage) -> list[int] | None:
    """Return which columns of X reached the model; None when that cannot be told."""
    mine, source = split.sketch, use.training.source
    if use.direct:
        return list(range(mine.width))
    earlier = [
        step.source for step, _ in lineage.ancestors(source, use.training.order) if step.order > split.order
    ]
    for table in (source, *earlier):
        if not lineage.link(mine, table):
            continue
        if mine.names and table.names and set(table.names) <= set(mine.names):
            return [position for position, name in enumerate(mine.names) if name in set(table.names)]
        if table.width in (mine.width, len(candidates)):
            return list(range(mine.width)) if table.width == mine.width else candidates
    return None


def later_steps(split: Split, use: Use, lineage: Lineage) -> Iterator[tuple[Application, Step]]:
    """Yield the steps between the split and the model that were fitted on that fold's validation rows."""
    for step, _ in [] if use.direct else lineage.ancestors(use.training.source, use.training.order):
        if step.fit and not step.resamples:
            seen = lineage.rows_of(split.sketch, step.fit.source, step.order)
            if seen is not None and (found := outside_step(step.fit, seen, [use.fold])):
                yield step, found


def chain(split: Split, use: Use, width: int, lineage: Lineage) -> list[Application] | None:
    """Return the steps that lead from the features to the model; None if the script did more by hand."""
    if use.direct:
        return []
    steps: list[Application] = []
    table, before = use.training.source, use.training.order
    while True:
        step, found = next(lineage.parents(table, before), (None, None))
        to_split = lineage.link(split.sketch, table)
        if step is None or step.order < split.order or not (found and found.whole and step.fit):
            is_start = step is None or step.order < split.order
            unchanged = to_split and table.width == width and (to_split.whole or table.names is not None)
            return steps if is_start and unchanged else None
        steps.insert(0, step)
        table, before = step.source, step.order
