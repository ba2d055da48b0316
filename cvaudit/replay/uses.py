"""Which of a plan's splits a score rests on, and which rows, features and labels each of them has."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data.table import is_prose
from cvaudit.plan.steps import READ, Fit, Plan, PlannedSplit, Spec, Step, Use
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import EXACT, UNKNOWN, Frame
from cvaudit.replay.operation import Failure, Operation
from cvaudit.replay.tables import stacked
from cvaudit.static.facts import Site


@dataclass
class Held:
    """Rows that the script holds out. Where it does so by hand, there is no `split`."""

    site: Site
    steps: list[Step]  # all that leads to it
    rows: Frame | Failure
    labels: Frame | Failure | None = None
    split: PlannedSplit | None = None
    pair: Any = None  # the training and the held-out positions of a hold-out
    is_stacked: bool = False  # its two parts were never one table
    groups: Any = None
    fits: list[Fit] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)

    @property
    def variables(self) -> dict[str, Step]:
        return self.split.variables if self.split else self.fits[0].variables

    @property
    def model(self) -> Spec | None:
        return (self.split and self.split.model) or next((fit.model for fit in self.fits if fit.model), None)


class Uses:
    def __init__(self, plan: Plan, carrier: Carrier) -> None:
        self._plan, self._result = plan, carrier.result
        self._history = cache(lambda step: dict.fromkeys(step.history()))

    def held_out(self) -> Iterator[Held]:
        splits = [split for split in self._plan.splits if self._is_of_rows(split)]
        yield from (self._by_library(split) for split in splits if self._counts(split))
        by_hand = {}
        for use in (use for use in self._plan.uses if use.truth):
            shared = self._history(use.fit.X).keys() & self._history(use.X or use.truth).keys()
            if not any(split.folds in shared for split in splits):
                by_hand.setdefault((use.fit.X, use.X or use.truth), []).append(use)
        for (_, scored), uses in by_hand.items():
            yield from self._by_hand(uses, scored)

    def _fits(self, split: PlannedSplit) -> list[Fit]:
        return [fit for fit in self._plan.fits if split.folds in self._history(fit.X)]

    def _named_fit(self, split: PlannedSplit) -> list[Fit]:
        """Where no model is in sight, take the names of the parts at their word."""
        X, y = (self._plan.named.get(role) for role in "xy")
        return [Fit(split.site, None, X, y, {})] if X and split.folds in self._history(X) else []

    def _before_the_split(self, part: Step | None, length: int) -> Frame | None:
        """Return all the rows of which a model got a part, where the split itself was not given them."""
        names = _names(self._result(part))
        earlier = [each for each in self._result(list(self._history(part)) if part else []) if _names(each)]
        whole = [each for each in reversed(earlier) if len(each) == length and set(names) & set(_names(each))]
        return whole[0] if whole else None

    def _uses(self, split: PlannedSplit) -> list[Use]:
        rows = ((use, use.X or use.truth) for use in self._plan.uses)
        return [use for use, scored in rows if scored and split.folds in self._history(scored)]

    def _arrays(self, split: PlannedSplit) -> list[Any]:
        """Return X and what follows it. A script may split the numbers of its rows, or only its labels."""
        arrays: list[Any] = self._result(split.arrays)
        first, fits = arrays[0], self._fits(split) if split.is_by_hand else []
        if isinstance(first, Failure) or not hasattr(first, "__len__"):
            return arrays
        is_trained_on = not fits or set(_names(first)) & set(_names(self._result(fits[0].X)))
        if not is_trained_on and (whole := self._before_the_split(fits[0].X, len(first))):
            return [whole, *(each for each in arrays[len(arrays) > 1 :] if isinstance(each, Frame))]
        labels = next((each for each in arrays[1:] if isinstance(each, Frame)), None)
        if not isinstance(first, Frame) and labels and len(labels) == len(first):
            return [labels.holding(labels.table.iloc[:, :0]), *arrays[1:]]  # as when X is the row number
        return arrays

    def _is_of_rows(self, split: PlannedSplit) -> bool:
        """A script may split its ids, and then take their rows by hand."""
        rows, *others = self._arrays(split)
        if isinstance(rows, Failure) or not split.is_by_hand:
            return True
        if not isinstance(rows, Frame):
            return False
        if fits := self._fits(split):
            trained = self._result(fits[0].X)
            return (
                not isinstance(trained, Frame)
                or len(trained) <= 2 * len(rows)
                or trained.origin is rows.origin
            )
        is_one_column = rows.table.shape[1] == 1 and not others
        return not is_one_column or rows.table.iloc[:, 0].dtype.kind == "f" or is_prose(rows.table.iloc[:, 0])

    def _counts(self, split: PlannedSplit) -> bool:
        """A hold-out may only draw a sample, part the held-out rows once more, or go unused."""
        if split.call != "train_test_split" or not self._plan.fits:
            return True
        others = (other for other in self._plan.splits if other is not split and other.is_by_hand)
        if not self._fits(split):
            return bool(self._named_fit(split)) or not any(map(self._fits, others))
        held = (step for use in self._uses(split) for step in self._history(use.X or use.truth))
        is_scored = any(step.op == "side" and step.args == (split.folds, 1) for step in held)
        return is_scored or not any(split.folds in self._history(other.arrays[0]) for other in others)

    def _by_library(self, split: PlannedSplit) -> Held:
        steps = [
            *dict.fromkeys(step for each in (*split.arrays, split.folds) for step in self._history(each))
        ]
        rows, *others = self._arrays(split)
        if not isinstance(rows, Frame | Failure):
            rows = Failure(split.site, "values that come from no table")
        steps += [step for fit in self._fits(split)[:1] for step in self._history(fit.X) if step.op == READ]
        held = Held(split.site, steps, rows, next(iter(others), None), split)
        held.groups = self._result(split.groups)
        if split.call == "train_test_split" and isinstance(rows, Frame):
            drawn = self._result(split.folds)
            rows, held.pair = (drawn, None) if isinstance(drawn, Failure) else (rows, drawn[:2])
        if not split.is_by_hand or isinstance(rows, Failure):
            return replace(held, rows=rows)
        held.fits, held.uses = self._fits(split) or self._named_fit(split), self._uses(split)
        given = [each for each in (rows, *others) if isinstance(each, Frame) and len(each) == len(rows)]
        if len(given) == 1 and held.fits and (whole := self._before_the_split(held.fits[0].y, len(rows))):
            given += [whole] * (_names(whole) == _names(self._result(held.fits[0].y)))
        trained = [(self._result(fit.X), self._result(fit.y)) for fit in held.fits]
        target = next((y for _, y in trained if isinstance(y, Frame)), None)
        held.labels = (
            _labels(given, target)
            or held.labels
            or next((y for _, y in trained if isinstance(y, Failure)), None)
        )
        # A library's hold-out may be given y first.
        rows = next((each for each in given if each is not held.labels), rows)
        held.rows = _features(
            rows, [X for X, y in trained if _names(y) in (_names(target), [])], held.labels, len(given)
        )
        return held

    def _by_hand(self, uses: list[Use], scored: Step) -> Iterator[Held]:
        use, fit = uses[0], uses[0].fit
        steps = [*dict.fromkeys([*self._history(fit.X), *self._history(scored)])]
        train, test = self._result([fit.X, scored])
        if failure := next((each for each in (train, test) if isinstance(each, Failure)), None):
            if fit.X is not scored:
                yield Held(fit.site, steps, failure)
            return
        if not (isinstance(train, Frame) and isinstance(test, Frame) and len(train) and len(test)):
            return
        if train.origin is test.origin and np.isin(test.rows, train.rows).any():
            return  # the linter says what that means
        work = Operation(fit.X, [], {})
        site, whole = self._cut(fit, scored, train, test)
        test = test if use.X else replace(test, values=train.values.iloc[:0].reindex(range(len(test))))
        try:
            rows = stacked(work, [train, test.as_array() if _names(test) != _names(train) else test])
        except ValueError:
            yield Held(site, steps, Failure(site, "parts that have different columns"))
            return
        labels = self._result([fit.y, use.truth])
        fit_together = all(isinstance(y, Frame) for y in labels) and list(map(len, labels)) == [
            len(train),
            len(test),
        ]
        y = (
            stacked(work, [_as_table(labels[0]), _as_table(labels[1]).as_array()])
            if fit_together and len(_names(labels[0])) == len(_names(labels[1]))
            else None
        )
        if fit.X is fit.y:  # a series that is forecast has no features
            rows = rows.holding(rows.table.iloc[:, :0])
        order = (
            np.arange(len(rows))
            if whole is None
            else np.argsort(pd.Index(whole.rows).get_indexer(rows.rows), kind="stable")
        )
        pair = np.flatnonzero(order < len(train)), np.flatnonzero(order >= len(train))
        yield Held(
            site, steps, rows.take(order), y and y.take(order), None, pair, whole is None, None, [fit], uses
        )

    def _cut(self, fit: Fit, scored: Step, train: Frame, test: Frame) -> tuple[Site, Frame | None]:
        """Return where the training rows were set apart, and the last table that held both parts."""
        whole, site = None, fit.site
        for step in reversed(self._history(fit.X)):
            if not isinstance(rows := self._result(step), Frame) or rows.origin is not test.origin:
                continue
            if train.origin is test.origin and np.isin(test.rows, rows.rows).all():
                whole = (
                    rows if pd.Index(rows.rows).is_unique and np.isin(train.rows, rows.rows).all() else None
                )
                break
            site = step.site
        return site, whole


def _names(rows: Any) -> list[Any]:
    return list(rows.table.columns) if isinstance(rows, Frame) else []


def _as_table(rows: Frame) -> Frame:
    return rows.holding(rows.table)


def _labels(given: list[Frame], target: Frame | None) -> Frame | None:
    """Find what the model was fitted to among the arrays that were split."""
    if target is None:
        return given[1] if len(given) > 1 else None
    if own := next((each for each in given[::-1] if _names(each) == _names(target)), None):
        return replace(own, doubts={None: UNKNOWN}) if target.doubt == UNKNOWN and own.is_column else own
    holder = next((each for each in given if set(_names(target)) <= set(_names(each))), None)
    if holder is None or len(given) > 1:
        return given[1] if len(given) > 1 else None
    labels = holder.holding(holder.table[_names(target)])
    # The script may have gone on to recode them, as into classes.
    is_same = (
        labels.table.nunique().sum() <= 1.5 * target.table.nunique().sum() + 2 and target.doubt < UNKNOWN
    )
    return labels.holding(labels.values, EXACT if is_same else UNKNOWN)


def _features(rows: Frame, trained: list[Any], labels: Any, arrays: int) -> Frame:
    """Keep the columns that reach some model, under their own name or as its dummies."""
    used = {str(name) for each in trained for name in _names(each)}
    stems = used | {name[:end] for name in used for end, sign in enumerate(name) if sign in "_ "}
    kept = [
        name
        for name in _names(rows)
        if str(name) in used or (str(name) in stems and rows.table[name].dtype.kind != "f")
    ]
    if kept and all(isinstance(each, Frame) for each in trained):
        return rows.holding(
            rows.table[kept], is_vague=rows.is_vague or any(each.is_vague for each in trained)
        )
    if arrays > 1:
        return rows
    return rows.holding(rows.table.drop(columns=_names(labels), errors="ignore"), is_vague=True)
