"""The map of the folds: the same few rows under the proposed and the recommended splitter."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array, Column, Dataset, Entity, Facts, Fold, Target, TimeAxis
from cvaudit.model import RANK, Finding
from cvaudit.report.pictures import harm, layout
from cvaudit.report.pictures.harm import Harms
from cvaudit.report.pictures.result import SPACE, TRAINS, UNUSED, VALIDATES, FoldMap, Lane, Lanes, Pair, Strip

_CLASS_COLOURS = 5


class View(NamedTuple):
    """One way to order the rows, and the fault that it brings out."""

    arrange: Callable[[Dataset, layout.Drawn], layout.Layout]
    harms: Callable[[Facts], Harms] = lambda facts: {}
    fault: str = ""
    at_fault: str = VALIDATES  # the side that is marked
    entity: Entity | None = None
    column: str = ""  # one more to show as a strip


def fold_map(proposed: Facts, recommended: Facts | None, findings: list[Finding]) -> FoldMap:
    data, sides = proposed.data, [proposed, *([recommended] if recommended else [])]
    view = _choose_view(proposed, recommended, findings)
    harms = [view.harms(facts) for facts in sides]
    drawn = [harm.drawn_folds(facts, found) for facts, found in zip(sides, harms, strict=True)]
    blocks, caption, ends = view.arrange(
        data, [(fold, found) for folds, found in zip(drawn, harms, strict=True) for fold in folds]
    )
    rows = np.concatenate(blocks)
    block_of = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
    cells = [
        np.array([_cells(fold, found, view.at_fault, rows, data.rows) for fold in folds])
        for folds, found in zip(drawn, harms, strict=True)
    ]
    order = _staircase(cells[-1], block_of) if view.entity else np.arange(len(rows))
    breaks = np.flatnonzero(np.diff(block_of[order])) + 1

    def lanes(side: int) -> Lanes:
        letters = np.insert(cells[side][:, order], breaks, SPACE, axis=1).tolist()
        texts = [harms[side][fold].text if fold in harms[side] else "" for fold in drawn[side]]
        listed = zip(drawn[side], letters, texts, strict=True)
        return Lanes(
            [Lane(f.number, "".join(line), text, f.name) for f, line, text in listed], sides[side].folds.total
        )

    strips = [
        strip._replace(levels=np.insert(strip.levels, breaks, -1).tolist())
        for strip in _strips(proposed, view, rows[order])
    ]
    fault = view.fault if any(harms) else ""
    return FoldMap(Pair(lanes(0), lanes(1) if recommended else None), strips, caption, fault, ends)


def _choose_view(proposed: Facts, recommended: Facts | None, findings: list[Finding]) -> View:
    alarms = sorted((f for f in findings if f.is_alarm), key=lambda finding: -RANK[finding.severity])
    if views := [view for finding in alarms if (view := _view_of(finding, proposed))]:
        # A panel has two faults, and its recommendation answers one of them.
        return next((view for view in views if recommended and not view.harms(recommended)), views[0])
    # With no fault to bring out, show the structure that the folds respect.
    if proposed.time and proposed.time_order and not harm.late_training(proposed.time, proposed):
        return _time_view(proposed.time)
    if whole := [entity for entity in proposed.entities if entity.repeats and proposed.keeps_whole(entity)]:
        return _entity_view(whole[0])
    return View(layout.by_file) if proposed.is_forward else _target_view(proposed.data.target)


def _view_of(finding: Finding, facts: Facts) -> View | None:
    data = facts.data
    if subject := harm.subject_of(finding, facts):
        view = _entity_view(subject) if isinstance(subject, Entity) else _time_view(subject)
        return view if harm.is_leak(finding) else View(view.arrange, entity=view.entity)
    kind, name = finding.subject
    target = data.target if data.target and name in data.target.columns else None
    if kind == "order":
        return _target_view(target)._replace(arrange=layout.by_file, column="" if target else name)
    if target and "classes" in finding.evidence and target.values.ndim == 1:
        return _target_view(target)._replace(harms=partial(harm.missing_classes, target))
    return _target_view(target) if target and not target.is_classes else None


def _entity_view(entity: Entity) -> View:
    twin = "a copy" if entity.kind == "copies" else f"the same {entity.name}"
    fault = f"Validation, with {twin} in training"
    return View(
        partial(layout.by_entity, entity=entity), partial(harm.shared_entities, entity), fault, entity=entity
    )


def _time_view(time: TimeAxis) -> View:
    return View(
        partial(layout.by_time, time=time), partial(harm.late_training, time), harm.late_means(time), TRAINS
    )


def _target_view(target: Target | None) -> View:
    if target is None or target.kind == "multilabel":
        return View(layout.by_file)
    if not target.is_classes:
        return View(partial(layout.by_target, target=target))
    fault = "Validation, of a class never trained on"
    return View(partial(layout.by_class, target=target), partial(harm.unseen_classes, target), fault)


def _cells(fold: Fold, harms: Harms, at_fault: str, rows: Array, rows_in_all: int) -> Array:
    validates = harm.among(fold.test, rows_in_all, rows)
    trains = ~validates if fold.is_complement else harm.among(fold.train, rows_in_all, rows)
    cells = np.where(validates, VALIDATES, np.where(trains, TRAINS, UNUSED))
    if fold in harms:
        cells[(cells == at_fault) & harms[fold].marks(rows)] = at_fault.upper()
    return cells


def _staircase(cells: Array, block_of: Array) -> Array:
    """Order whole blocks by the fold that validates them, so that sound group folds look like steps."""
    validates = (cells == VALIDATES) | (cells == VALIDATES.upper())
    first_fold = np.where(validates.any(axis=0), validates.argmax(axis=0), -1)
    typical = np.bincount(block_of, first_fold) / np.bincount(block_of)
    return np.lexsort((block_of, typical[block_of]))


def _strips(facts: Facts, view: View, rows: Array) -> Iterator[Strip]:
    data = facts.data
    if view.column:
        yield _rank_strip(view.column, sortable(data, view.column, rows))
    if entity := view.entity or next((entity for entity in facts.entities if entity.repeats), None):
        yield Strip(entity.name, "entities", pd.factorize(entity.codes[rows])[0].tolist(), [])
    if time := facts.time:
        strip = _rank_strip(time.name, time.values[rows])
        yield (
            strip
            if time.known is None
            else strip._replace(levels=np.where(time.known[rows], strip.levels, -1).tolist())
        )
    if (target := data.target) and not target.is_classes:
        values = target.values[rows, 0]
        heights = 9 * (values - values.min()) / (np.ptp(values) or 1)
        yield Strip(target.columns[0], "heights", heights.round().astype(int).tolist(), [])
    elif target:
        codes, levels = np.unique(target.values[rows].reshape(len(rows), -1)[:, 0], return_inverse=True)
        labels = [target.classes[code] for code in codes] if len(codes) <= _CLASS_COLOURS else []
        yield Strip(target.columns[0], "classes", levels.tolist(), labels)


def taken(data: Dataset, column: str, rows: Array) -> Column:
    return Column(column, data.table[column].values.take(rows), "")


def sortable(data: Dataset, column: str, rows: Array) -> Array:
    """Return a column at these rows as numbers. Categories count in their order of appearance."""
    part = taken(data, column, rows)
    codes: Array = part.codes if part.values.dtype.kind in "iufbMm" else pd.factorize(part.codes)[0]
    return codes


def ranks(values: Array) -> Array:
    """Return the share of the values that lie below each, with ties at their middle."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(values))


def _rank_strip(name: str, values: Array) -> Strip:
    return Strip(name, "heights", (ranks(values) * 10).astype(int).tolist(), [])
