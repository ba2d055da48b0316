"""Which of a plan's splits a score rests on, and which rows, features and labels each of them has."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from cvaudit.data.table import is_prose
from cvaudit.plan.steps import READ, Fit, Plan, PlannedSplit, Step, Use
from cvaudit.replay.after_the_split import as_used
from cvaudit.replay.by_hand import held_by_hand
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import EXACT, UNKNOWN, Frame
from cvaudit.replay.held import MOST_CLASSES, Held, names_of
from cvaudit.replay.operation import Failure


class Uses:
    def __init__(self, plan: Plan, carrier: Carrier) -> None:
        self._plan, self._carrier, self._result = plan, carrier, carrier.result
        self._history = cache(lambda step: dict.fromkeys(step.history() if step else ()))

    def held_out(self) -> list[Held]:
        splits = [split for split in self._plan.splits if self._is_of_rows(split)]
        found = [self._by_library(split) for split in splits if self._counts(split)]
        found += self._by_hand(self._plan.uses, splits)
        return found or list(self._by_hand(self._plan.by_their_names, splits))

    def _by_hand(self, uses: list[Use], splits: list[PlannedSplit]) -> Iterator[Held]:
        alike: dict[tuple[Step, Step], list[Use]] = {}
        for use in sorted(uses, key=lambda use: use.truth is None):
            shared = self._history(use.fit.X).keys() & self._history(use.rows).keys()
            if use.rows and not any(split.folds in shared for split in splits):
                alike.setdefault((use.fit.X, use.rows), []).append(use)
        found = (held_by_hand(each, scored, self._carrier) for (_, scored), each in alike.items())
        return filter(None, found)

    def _fits(self, split: PlannedSplit) -> list[Fit]:
        """Where no model is in sight, the names of the parts are taken at their word."""
        for fits in (self._plan.fits, [use.fit for use in self._plan.by_their_names]):
            if own := [fit for fit in fits if split.folds in self._history(fit.X)]:
                return own
        return []

    def _uses(self, split: PlannedSplit) -> list[Use]:
        return [use for use in self._plan.uses if split.folds in self._history(use.rows)]

    def _before_the_split(self, part: Step | None, length: int) -> Frame | None:
        """Return all the rows of which a model got a part, where the split itself was not given them."""
        names = set(names_of(self._result(part)))
        earlier = reversed(self._result(list(self._history(part))))
        return next((each for each in earlier if names & set(names_of(each)) and len(each) == length), None)

    def _arrays(self, split: PlannedSplit) -> list[Any]:
        """Return X and the other arrays. A script may split the numbers of its rows, or give y first."""
        arrays: list[Any] = self._result(split.arrays)
        first, fits = arrays[0], self._fits(split) if split.is_by_hand else []
        if isinstance(first, Failure) or not hasattr(first, "__len__"):
            return arrays
        tables = [each for each in arrays if isinstance(each, Frame) and len(each) == len(first)]
        is_trained_on = not fits or set(names_of(first)) & set(names_of(self._result(fits[0].X)))
        if not is_trained_on and (whole := self._before_the_split(fits[0].X, len(first))):
            return [whole, *(each for each in tables if each is not whole)]
        if tables and tables[0] is not first:  # as when the only feature is the row's number
            return [tables[0].holding(tables[0].table.iloc[:, :0]), *tables]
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
            is_longer = isinstance(trained, Frame) and len(trained) > 2 * len(rows)
            return not is_longer or trained.origin is rows.origin
        is_one_column = rows.table.shape[1] == 1 and not others
        return not is_one_column or rows.table.iloc[:, 0].dtype.kind == "f" or is_prose(rows.table.iloc[:, 0])

    def _counts(self, split: PlannedSplit) -> bool:
        """A hold-out may only draw a sample, part the held-out rows once more, or go unused."""
        if split.call != "train_test_split":
            return True
        others = [other for other in self._plan.splits if other is not split and other.is_by_hand]
        if not self._fits(split):
            return not any(map(self._fits, others))
        held = (step for use in self._uses(split) for step in self._history(use.rows))
        is_scored = any(step.op == "side" and step.args == (split.folds, 1) for step in held)
        is_split_again = any(split.folds in self._history(other.arrays[0]) for other in others)
        return is_scored or not (is_split_again and self._plan.uses)

    def _by_library(self, split: PlannedSplit) -> Held:
        rows, *others = self._arrays(split)
        fits = self._fits(split) if split.is_by_hand else []
        steps = [step for each in (*split.arrays, split.folds) for step in self._history(each)]
        steps += [step for fit in fits[:1] for step in self._history(fit.X) if step.op == READ]
        held = Held(split.site, [*dict.fromkeys(steps)], rows, next(iter(others), None), split)
        if not isinstance(rows, Frame):
            unfollowed = Failure(split.site, "values that come from no table")
            return replace(held, rows=rows if isinstance(rows, Failure) else unfollowed)
        held.groups = self._result(split.groups)
        if split.call == "train_test_split":
            if isinstance(drawn := self._result(split.folds), Failure):
                return replace(held, rows=drawn)
            held.pair = drawn[:2]
        if split.is_by_hand:
            held.fits, held.uses = fits, self._uses(split)
            held.labels = self._labels(fits, rows, others) or held.labels
            targets: list[Any] = [names_of(held.labels), []]
            trained = [self._inputs(fit) for fit in fits if names_of(self._result(fit.y)) in targets]
            is_whole_table = not others or (split.call == "split" and not any(map(names_of, trained)))
            held.rows = _features(rows, trained, names_of(held.labels) if is_whole_table else None)
        if split.call == "train_test_split":
            held = as_used(held, self._carrier)
        return held

    def _inputs(self, fit: Fit) -> Any:
        """A forecast is fitted to its labels alone."""
        X = self._result(fit.X)
        return X.holding(X.table.iloc[:, :0]) if fit.X is fit.y and isinstance(X, Frame) else X

    def _labels(self, fits: list[Fit], rows: Frame, others: list[Any]) -> Frame | Failure | None:
        """Return, for all the rows, what the first model was fitted to."""
        fit = next((fit for fit in fits if isinstance(self._result(fit.y), Frame)), None)
        if fit is None:
            return None if others else next((self._result(fit.y) for fit in fits if fit.y), None)
        target = self._result(fit.y)
        names, whole = names_of(target), self._before_the_split(fit.y, len(rows))
        given = next((each for each in others if names_of(each) == names), whole)
        if given is None or not set(names) <= set(names_of(given)):
            return None
        labels: Frame = given.holding(given.table[names])
        # The script may have gone on to recode them, as into classes.
        before, after = (each.table.nunique().sum() for each in (labels, target))
        is_same = before <= 2 * after + 2 or after > MOST_CLASSES
        return labels.holding(labels.values, EXACT if is_same and target.doubt < UNKNOWN else UNKNOWN)


def _features(rows: Frame, trained: list[Any], labels: list[Any] | None) -> Frame:
    """Keep the columns that reach some model, under their own name or as its dummies.

    `labels` are given where the whole table was split, so that it may hold more than the features.
    """
    used = {str(name) for each in trained for name in names_of(each)}
    stems = {name[:end] for name in used for end, sign in enumerate(name) if sign in "_ "}
    kinds = zip(map(str, names_of(rows)), rows.table.dtypes, strict=True)
    kept = [name in used or (name in stems and dtype.kind != "f") for name, dtype in kinds]
    if (any(kept) or (trained and not used)) and all(isinstance(each, Frame) for each in trained):
        is_vague = any(each.is_vague for each in (rows, *trained))
        return rows.holding(rows.table.loc[:, kept], is_vague=is_vague)
    return (
        rows
        if labels is None
        else rows.holding(rows.table.drop(columns=labels, errors="ignore"), is_vague=True)
    )
