"""The picture that proves a finding."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from cvaudit.data import Array, Entity, Facts, Fold, Target, TimeAxis
from cvaudit.data.table import spread_rows
from cvaudit.model import Finding
from cvaudit.report.pictures import harm, layout
from cvaudit.report.pictures.fold_map import ranks, sortable
from cvaudit.report.pictures.relation import relation
from cvaudit.report.pictures.result import (
    Box,
    ClassCell,
    ClassShares,
    EntitySides,
    Pair,
    Period,
    Proof,
    Spread,
    StepRow,
    Steps,
    Straddle,
    Timeline,
)

T = TypeVar("T")

_SAMPLE = 2000  # rows of one part of a fold
_MOST_CLASSES, _MOST_ENTITIES, _MOST_STEPS = 4, 30, 24


def proof(finding: Finding, proposed: Facts, recommended: Facts | None) -> Proof | None:
    data, (kind, column) = proposed.data, finding.subject
    if kind == "step":
        return _steps(proposed) if "step" in finding.evidence else None
    if kind == "feature" and data.target:
        return relation(finding, data, data.target)
    if not proposed.folds.usable:
        return None
    if subject := harm.subject_of(finding, proposed):
        return _leak(subject, proposed, recommended) if harm.is_leak(finding) else None
    if kind not in ("target", "order"):
        return None
    target = data.target
    if target is None or column not in target.columns:
        return _column_spread(column, proposed, recommended)
    if target.is_classes:
        return _class_shares(target, proposed)
    return _target_spread(column, target.values[:, target.columns.index(column)], proposed, recommended)


def _leak(subject: Entity | TimeAxis, proposed: Facts, recommended: Facts | None) -> Proof | None:
    # Folds that were recommended for another question are no contrast.
    if isinstance(subject, Entity):
        return _straddle(
            subject, proposed, recommended if recommended and recommended.keeps_whole(subject) else None
        )
    if recommended and harm.late_training(subject, recommended):
        recommended = None
    return _timeline(subject, proposed, recommended) if harm.orders(subject, proposed) else None


def _pair(side: Callable[[Facts], T], proposed: Facts, recommended: Facts | None) -> Pair[T]:
    return Pair(side(proposed), side(recommended) if recommended else None)


def _sample(rows: Array) -> Array:
    sample: Array = rows[spread_rows(len(rows), _SAMPLE)]
    return sample


def _steps(facts: Facts) -> Steps | None:
    steps = [StepRow(step.title, step.learns, not step.frozen) for step in facts.steps]
    steps.sort(key=lambda step: step.inside)
    return Steps(steps[:_MOST_STEPS]) if steps and not steps[0].inside else None


def _straddle(entity: Entity, proposed: Facts, recommended: Facts | None) -> Straddle:
    def worst(facts: Facts) -> tuple[Fold, list[int]]:
        harms = harm.shared_entities(entity, facts)
        fold = max(harms, key=lambda fold: harms[fold].share, default=facts.folds.usable[0])
        return fold, harms[fold].witnesses if harms else [fold.test[0]]

    witnesses = [row for facts in (proposed, recommended) if facts for row in worst(facts)[1]]
    chosen = np.union1d(layout.repeating(entity, _MOST_ENTITIES), entity.codes[witnesses])
    is_named = layout.named_sizes(entity) > 0

    def side(facts: Facts) -> EntitySides:
        fold = worst(facts)[0]
        train, test = (counts * is_named for counts in fold.counts(entity.codes, entity.sizes))
        both = (train > 0) & (test > 0)
        rows = zip(train[chosen].tolist(), test[chosen].tolist(), strict=True)
        ordered = sorted(rows, key=lambda pair: -pair[1] / max(sum(pair), 1))
        return EntitySides(fold.number, ordered, int(both.sum()), int(np.count_nonzero(test)))

    shown = layout.how_many(len(chosen), entity)
    caption = f"Each bar is the rows of one {entity.name}{shown}. One that crosses the line is on both sides."
    return Straddle(_pair(side, proposed, recommended), entity.name, caption)


def _timeline(time: TimeAxis, proposed: Facts, recommended: Facts | None) -> Timeline:
    first, last = layout.extreme_rows(time)
    origin = float(time.values[first])
    length = float(time.values[last]) - origin or 1.0

    def span(rows: Array, *exact: int) -> tuple[float, float]:
        values = time.values[time.dated(np.r_[rows, exact].astype(int))]
        return (float(values.min()) - origin) / length, (float(values.max()) - origin) / length

    def side(facts: Facts) -> list[Period]:
        harms, periods = harm.late_training(time, facts), []
        drawn = harm.drawn_folds(facts, harms)
        for order in (order for order in harm.orders(time, facts) if order.fold in drawn):
            fold, train, end = order.fold, _sample(order.fold.train), order.last_training_row
            found = harms.get(fold)
            periods.append(
                Period(
                    fold.number,
                    span(train, end),
                    span(_sample(fold.test), order.first_validation_row),
                    span(train[found.marks(train)], end) if found else None,
                    found.text if found else "",
                )
            )
        return periods

    caption = f"The span of each part along {time.name}."
    if proposed.data.rows > _SAMPLE:
        caption += " The end of training and the start of validation are exact; the rest is from a sample."
    ends = time.at(first), time.at(last)
    return Timeline(_pair(side, proposed, recommended), ends, harm.late_means(time), caption)


def _class_shares(target: Target, facts: Facts) -> ClassShares:
    train, test = facts.class_counts
    usable, totals = facts.folds.usable, target.totals
    unseen, absent = (train == 0) & (test > 0), test == 0
    codes = np.sort(np.lexsort((totals, ~absent.any(axis=0), ~unseen.any(axis=0)))[:_MOST_CLASSES])
    sizes = np.array([len(fold.test) for fold in usable])[:, None]
    off = np.abs(test[:, codes] / sizes - totals[codes] / facts.data.rows).max(axis=1)
    trouble = 2 * unseen[:, codes].any(axis=1) + absent[:, codes].any(axis=1) + off
    folds = {
        usable[i].number: [
            ClassCell(int(test[i, c]), float(test[i, c] / len(usable[i].test)), bool(train[i, c]))
            for c in codes
        ]
        for i in np.sort(np.argsort(-trouble, kind="stable")[: harm.MOST_FOLDS])
    }
    overall = [ClassCell(int(totals[c]), float(totals[c] / facts.data.rows), True) for c in codes]
    caption = "The classes in each validation part."
    if len(codes) < len(totals):
        caption += f" Of the {len(totals):,} classes, missing and rare ones are shown."
    if len(folds) < facts.folds.total:
        caption += f" These are the {len(folds)} least even of the {facts.folds.total:,} folds."
    return ClassShares([target.classes[code] for code in codes], overall, folds, caption)


def _target_spread(name: str, values: Array, proposed: Facts, recommended: Facts | None) -> Spread:
    def side(facts: Facts) -> Array:
        return np.array([_box(fold, values[_sample(fold.test)]) for fold in harm.drawn_folds(facts)])

    return _spread(name, _pair(side, proposed, recommended), proposed, None)


def _column_spread(name: str, proposed: Facts, recommended: Facts | None) -> Spread:
    """Draw ranks, since a feature's own values could identify something."""

    def side(facts: Facts) -> Array:
        folds = harm.drawn_folds(facts)
        parts = [_sample(fold.test) for fold in folds]
        rows = np.unique(np.concatenate([*parts, spread_rows(facts.data.rows, _SAMPLE)]))
        ranked = ranks(sortable(facts.data, name, rows))
        listed = zip(folds, parts, strict=True)
        return np.array([_box(fold, ranked[np.searchsorted(rows, part)]) for fold, part in listed])

    return _spread(f"the rank of {name}", _pair(side, proposed, recommended), proposed, ("first", "last"))


def _box(fold: Fold, values: Array) -> list[float]:
    ordered = np.sort(values)
    positions = np.array([0.05, 0.25, 0.5, 0.75, 0.95]) * (len(values) - 1)
    return [fold.number, *np.interp(positions, np.arange(len(values)), ordered), values.mean()]


def _spread(name: str, sides: Pair[Array], facts: Facts, ends: tuple[str, str] | None) -> Spread:
    values = np.concatenate([s[:, 1:] for s in (sides.proposed, sides.recommended) if s is not None])
    low, high = values.min(), values.max()

    def boxes(side: Array) -> list[Box]:
        return [Box(int(row[0]), *((row[1:] - low) / (high - low or 1)).tolist()) for row in side]

    caption = f"The spread of {name} in each validation part."
    if any(len(fold.test) > _SAMPLE for fold in facts.folds.usable):
        caption += f" Drawn from a sample of {_SAMPLE:,} rows a fold."
    pair = Pair(boxes(sides.proposed), None if sides.recommended is None else boxes(sides.recommended))
    return Spread(pair, ends or (_rounded(low), _rounded(high)), caption)


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"
