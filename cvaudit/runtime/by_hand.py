"""Works out what a script did with a hold-out or a loop: the model, its features and its labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Step
from cvaudit.data.labels import restates
from cvaudit.runtime.copies import take
from cvaudit.runtime.frames import same_labels
from cvaudit.runtime.lineage import Lineage
from cvaudit.runtime.outside import outside_step
from cvaudit.runtime.records import Application, Split, Use
from cvaudit.runtime.sketch import Sketch


def find_labels(split: Split, use: Use | None, table: pd.DataFrame) -> Any:
    """Return the labels of all rows. A whole table is often split with its target inside."""
    if (
        use is None
        or (given := use.training.rows.y) is None
        or (split.kind == "rows" and split.y is not None)
    ):
        return split.y
    if (
        split.y is not None
        and not hasattr(split.y, "tocsr")
        and same_labels(take(split.y, use.fold.train), given)
    ):
        return split.y
    for labels in use.training.columns_in_reach if split.y is None else ():
        if len(labels) == len(table) and np.array_equal(take(labels, use.fold.train), given):
            return labels
    columns = (values for _, values in table.iloc[:, -500:].items())
    return next((column for column in columns if restates(column.take(use.fold.train), given)), split.y)


def _sketch(use: Use) -> Sketch:
    assert use.training.rows.sketch
    return use.training.rows.sketch


def find_features(split: Split, use: Use, candidates: list[int], lineage: Lineage) -> list[int] | None:
    """Return which columns of X reached the model; None when that cannot be told."""
    mine = split.sketch
    if use.direct:
        return list(range(mine.width))
    if use.features:
        return list(use.features)
    source = _sketch(use)
    earlier = [
        step.source
        for step, _ in lineage.ancestors(source, use.training.rows.order)
        if step.order > split.order
    ]
    for table in (source, *earlier):
        if mine.names and table.names and (names := set(table.names)) <= set(mine.names):
            return [position for position, name in enumerate(mine.names) if name in names]
        if table.width in (mine.width, len(candidates)) and lineage.link(mine, table):
            return list(range(mine.width)) if table.width == mine.width else candidates
    return None


def later_steps(split: Split, use: Use, lineage: Lineage) -> Iterator[tuple[Application, Step]]:
    """Yield the steps between the split and the model that were fitted on that fold's validation rows."""
    for step, _ in [] if use.direct else lineage.ancestors(_sketch(use), use.training.rows.order):
        if step.fit and not step.resamples:
            seen = lineage.rows_of(split.sketch, step.fit.source, step.order)
            if seen is not None and (found := outside_step(step.fit, seen, [use.fold])):
                yield step, found


def chain(split: Split, use: Use, width: int, lineage: Lineage) -> list[Application] | None:
    """Return the steps that lead from the features to the model; None if the script did more by hand."""
    if use.direct:
        return []
    steps: list[Application] = []
    table, before = _sketch(use), use.training.rows.order
    while True:
        step, found = next(lineage.parents(table, before), (None, None))
        to_split = lineage.link(split.sketch, table)
        if step is None or step.order < split.order or not (found and found.whole and step.fit):
            is_start = step is None or step.order < split.order
            unchanged = table.width == width and (
                use.features or (to_split and (to_split.whole or table.names))
            )
            return steps if is_start and unchanged else None
        steps.insert(0, step)
        table, before = step.source, step.order
