"""Where in each fold a fault lies, and which folds are worth drawing."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cvaudit.data import Array, Entity, Facts, Fold, Target, TimeAxis
from cvaudit.data.facts import Order, time_order
from cvaudit.model import Finding
from cvaudit.words import percent

MOST_FOLDS = 10


class Harm(NamedTuple):
    share: float  # of the side at fault, counted on all its rows
    text: str
    witnesses: list[int]  # rows that show it, however small it is
    marks: Callable[[Array], Array]  # which of these rows would be at fault on that side


Harms = dict[Fold, Harm]


def drawn_folds(facts: Facts, harms: Harms | None = None) -> list[Fold]:
    """Return evenly spaced folds, with the worst among them."""
    usable = facts.folds.usable
    spaced = np.linspace(0, len(usable) - 1, min(len(usable), MOST_FOLDS)).round().astype(int)
    if harms:
        worst = usable.index(max(harms, key=lambda fold: harms[fold].share))
        spaced[np.abs(spaced - worst).argmin()] = worst
    return [usable[position] for position in spaced]


def subject_of(finding: Finding, facts: Facts) -> Entity | TimeAxis | None:
    subject = facts.structure.named(finding.subject)
    return subject if isinstance(subject, Entity | TimeAxis) else None


def is_leak(finding: Finding) -> bool:
    """Whether the folds mix what they should keep apart. Against test rows, they can also be too strict."""
    return "test_share" not in finding.evidence or finding.evidence.get("direction") == "looser"


def orders(time: TimeAxis, facts: Facts) -> list[Order]:
    return facts.time_order if time is facts.time else time_order(time, facts.folds)


def shared_entities(entity: Entity, facts: Facts) -> Harms:
    """Validation rows whose entity is also in training."""
    harms = {}
    for fold, rows in zip(facts.folds.usable, facts.shared_rows(entity), strict=True):
        if share := len(rows) / len(fold.test):
            witness = int(rows[len(rows) // 2])
            harms[fold] = Harm(share, percent(share), [witness], partial(among, rows, facts.data.rows))
    return harms


def among(many: Array, rows_in_all: int, rows: Array) -> Array:
    """Return which of a few rows are among many, in one pass over the many."""
    wanted = np.zeros(rows_in_all, dtype=bool)
    wanted[rows] = True
    return np.isin(rows, many[wanted[many]])


def unseen_classes(target: Target, facts: Facts) -> Harms:
    """Validation rows of a class that the training part lacks."""

    def is_unseen(unseen: Array, rows: Array) -> Array:
        marks: Array = unseen[target.values[rows]]
        return marks

    harms = {}
    for fold, train, test in zip(facts.folds.usable, *facts.class_counts, strict=True):
        if share := float(test[train == 0].sum() / len(fold.test)):
            marks = partial(is_unseen, train == 0)
            harms[fold] = Harm(share, percent(share), [int(fold.test[marks(fold.test).argmax()])], marks)
    return harms


def missing_classes(target: Target, facts: Facts) -> Harms:
    """The same, and folds that validate on no row of some class."""
    lacking = Harm(0, "lacks a class", [], lambda rows: np.zeros(len(rows), dtype=bool))
    listed = zip(facts.folds.usable, facts.class_counts[1], strict=True)
    return {fold: lacking for fold, test in listed if not test.all()} | unseen_classes(target, facts)


def late_training(time: TimeAxis, facts: Facts) -> Harms:
    """Training rows that do not come before validation, or not by the gap."""
    harms = {}
    for order in orders(time, facts):
        marks = partial(_is_late, time, order)
        witnesses = [order.first_validation_row, order.last_training_row]
        if share := (order.later + order.tied) / order.training_rows:
            harms[order.fold] = Harm(share, percent(share), witnesses, marks)
        elif marks(np.array([order.last_training_row]))[0]:
            harms[order.fold] = Harm(0, "gap", witnesses, marks)
    return harms


def late_means(time: TimeAxis) -> str:
    return "Training, within the gap or later" if time.gap else "Training, not before validation"


def _is_late(time: TimeAxis, order: Order, rows: Array) -> Array:
    start = order.first_validation_row
    late: Array = time.values[rows] >= time.values[start]
    if isinstance(time.gap, int):
        late |= time.ranks[start] - time.ranks[rows] < time.gap
    elif time.gap is not None and time.dates is not None:
        late |= np.asarray(time.dates.iloc[start] - time.dates.array[rows] < time.gap)
    return late
