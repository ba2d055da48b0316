"""Oversampling before the split is one fault. Any others are looked for in the original rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cvaudit.plan.steps import Step
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import Frame
from cvaudit.replay.held import MOST_CLASSES, Held


def oversampling(held: Held, carrier: Carrier) -> Step | None:
    """Return the step that made rows up, or that drew some of the split's rows more than once."""
    for step in held.steps:
        if step.op.endswith(("resample", ".sample")) and isinstance(drawn := carrier.result(step), Frame):
            repeats = isinstance(held.rows, Frame) and _has_repeats(drawn) and _has_repeats(held.rows)
            if repeats or drawn is carrier.result(step.args[0]):
                return step
    stacks = (step for step in held.steps if step.op == "pandas.concat")
    if not _repeats_some_classes(held):
        return None
    return next(
        (s for s in stacks if isinstance(rows := carrier.result(s), Frame) and _has_repeats(rows)), None
    )


def _repeats_some_classes(held: Held) -> bool:
    rows, labels = held.rows, held.labels
    if not (isinstance(rows, Frame) and isinstance(labels, Frame) and len(rows) == len(labels)):
        return False
    classes = labels.table.iloc[:, 0]
    return bool(0 < classes[pd.Index(rows.rows).duplicated()].nunique() < classes.nunique() <= MOST_CLASSES)


def _has_repeats(rows: Frame) -> bool:
    return not pd.Index(rows.rows).is_unique


def with_each_row_once(held: Held) -> Held:
    assert isinstance(held.rows, Frame)
    total, firsts = len(held.rows), np.flatnonzero(~pd.Index(held.rows.rows).duplicated())
    labels, groups = (
        each.take(firsts) if isinstance(each, Frame) and len(each) == total else each
        for each in (held.labels, held.groups)
    )
    sides = held.pair and [np.flatnonzero(np.isin(firsts, side)) for side in held.pair]
    return replace(
        held, rows=held.rows.take(firsts), labels=labels, groups=groups, pair=sides and tuple(sides)
    )
