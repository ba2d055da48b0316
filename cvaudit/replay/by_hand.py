"""A hold-out that the script makes itself: it is told by the rows that a model is fitted and scored on."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.plan.steps import Span, Step, Use
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.combining import stacked
from cvaudit.replay.frame import Frame
from cvaudit.replay.held import Held, names_of
from cvaudit.replay.operation import Failure, Operation
from cvaudit.static.facts import Site

_FEWEST_UNSCORED = 10  # fewer rows are predicted only to show a prediction


class Cut(NamedTuple):
    """An expression that takes one part out of all the rows."""

    site: Site
    span: Span
    side: int  # 0 for training, and 1 for the rows that are held out
    is_array: bool


def held_by_hand(uses: list[Use], scored: Step, carrier: Carrier) -> Held | None:
    """`uses` are of one fit on the rows of `scored`. Return None if those rows are not held out."""
    use, fit = uses[0], uses[0].fit
    steps = [*dict.fromkeys([*fit.X.history(), *scored.history()])]
    train, test, truth = carrier.result([fit.X, scored, use.truth])
    if failure := next((each for each in (train, test) if isinstance(each, Failure)), None):
        if not use.truth or fit.X is scored:
            return None
        return _around_unknown_steps(uses, steps, carrier) or Held(fit.site, steps, failure)
    if not (isinstance(train, Frame) and isinstance(test, Frame) and len(train) and len(test)):
        return None
    is_one_table = train.origin is test.origin
    if np.isin(test.rows, train.rows).any() if is_one_table else train.context.equals(test.context):
        return None  # the linter says what that means
    trained = carrier.result(fit.y)
    if truth is None:
        truth = _own_labels(test, names_of(trained))
        if truth is None or not is_one_table or len(test) < _FEWEST_UNSCORED:
            return None  # a submission, say
    if use.X is None:  # a forecast is given no features
        train, test = (each.holding(each.table.iloc[:, :0]) for each in (train, test))
    return _held(uses, steps, (train, test), (trained, truth), carrier)


def _around_unknown_steps(uses: list[Use], steps: list[Step], carrier: Carrier) -> Held | None:
    """What is done to each side after a clean cut, as making batches of it, moves no row across."""
    train, truth = (_last_known(step, carrier) for step in (uses[0].fit.X, uses[0].truth) if step)
    if train is None or truth is None:
        return None
    names = names_of(truth)
    if train.origin is not truth.origin or np.isin(truth.rows, train.rows).any():
        return None
    labels = _own_labels(train, names), _own_labels(truth, names)
    bare = [rows.holding(rows.table.iloc[:, :0], is_vague=True) for rows in (train, truth)]
    return _held(uses, steps, (bare[0], bare[1]), labels, carrier) if all(labels) else None


def _last_known(step: Step, carrier: Carrier) -> Frame | None:
    """Return the rows that a step's result was made from, if it was made from no others."""
    if isinstance(known := carrier.result(step), Frame):
        return known
    lost = [each for each in step.history() if isinstance(carrier.result(each), Failure)]
    inputs = carrier.result([given for each in lost for given in each.inputs])
    frames = [rows for rows in inputs if isinstance(rows, Frame)]
    return frames[0] if frames and all(rows.has_rows_of(frames[0]) for rows in frames) else None


def _held(
    uses: list[Use], steps: list[Step], sides: tuple[Frame, Frame], labels: tuple[Any, Any], carrier: Carrier
) -> Held:
    fit, (train, test) = uses[0].fit, sides
    site, whole = _cut(fit.X, fit.site, train, test, carrier)
    if (rows := _together(fit.X, train, test)) is None:
        return Held(site, steps, Failure(site, "parts that have different columns"))
    order = np.arange(len(rows))
    if whole is not None:
        order = np.argsort(pd.Index(whole.rows).get_indexer(rows.rows), kind="stable")
    held = Held(site, steps, rows.take(order), is_stacked=whole is None, fits=[fit], uses=uses)
    if (stacked_labels := _together(fit.X, *labels)) and len(stacked_labels) == len(rows):
        held.labels = stacked_labels.take(order)
    held.pair = np.flatnonzero(order < len(train)), np.flatnonzero(order >= len(train))
    return held


def _own_labels(rows: Frame, names: list[str]) -> Frame | None:
    context = rows.context
    if not names or not set(names) <= set(context) or context[names].isna().any(axis=None):
        return None
    return replace(rows, values=context[names], doubts={})


def _together(step: Step, first: object, second: object) -> Frame | None:
    if not (isinstance(first, Frame) and isinstance(second, Frame)):
        return None
    if len(names_of(first)) != len(names_of(second)):
        return None
    # Their columns are matched by position, as the model matches them.
    return stacked(
        Operation(step, [], {}), [first.holding(first.table), second.holding(second.table).as_array()]
    )


def _cut(trained: Step, site: Site, train: Frame, test: Frame, carrier: Carrier) -> tuple[Site, Frame | None]:
    """Return where the training rows were set apart, and the last table that held both parts."""
    for step in reversed(trained.history()) if train.origin is test.origin else ():
        if isinstance(rows := carrier.result(step), Frame) and rows.origin is test.origin:
            if np.isin(test.rows, rows.rows).all():
                has_both = pd.Index(rows.rows).is_unique and np.isin(train.rows, rows.rows).all()
                return site, rows if has_both else None
            site = step.site
    return site, None


def cuts_of(held: Held, carrier: Carrier) -> list[Cut]:
    """Return nothing unless all that the model is fitted and scored on is cut from the audited rows."""
    whole = held.rows
    assert isinstance(whole, Frame)
    sides = [np.sort(whole.rows[side]) for side in held.pair]
    fit, use = held.fits[0], held.uses[0]
    needed = [step.history() for step in (fit.X, fit.y, use.rows, use.truth) if step]
    named = (step for each in held.variables.values() if each.has_table for step in each.history())
    cuts = {}
    for step in {*named}.union(*needed):
        source, part = carrier.result([step.args[0], step]) if step.span else (None, None)
        if step.span and isinstance(source, Frame) and isinstance(part, Frame) and source.has_rows_of(whole):
            for side in (n for n, rows in enumerate(sides) if np.array_equal(np.sort(part.rows), rows)):
                cuts[step] = Cut(step.site, step.span, side, source.is_array)
    is_once = len({cut[:2] for cut in cuts.values()}) == len(cuts)  # a function may cut for both sides
    return list(cuts.values()) if is_once and all(cuts.keys() & set(steps) for steps in needed) else []
