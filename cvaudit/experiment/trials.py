"""The experiment: which rows are changed, and which features may not move with them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.data.spans import spell_span
from cvaudit.experiment.changes import Style, changed, measurements
from cvaudit.experiment.comparison import Difference, compare
from cvaudit.experiment.timing import Timeline, choose_cuts, row_order, timeline, timelines
from cvaudit.experiment.values import Evaluation, Inconclusive, Movement, OutOfTime, Proof, Repeat
from cvaudit.model import Location, NotChecked
from cvaudit.words import listing

_MOST_FOLDS = 2


class Subject(NamedTuple):
    """An evaluation as it went on the unchanged table."""

    evaluation: Evaluation
    location: Location
    is_inner: bool = False  # a test part is held out around it, so only its labels matter


@dataclass(eq=False)
class Experiment:
    table: pd.DataFrame
    repeat: Repeat
    time: str | bool | None = None  # as declared
    gap: Any = None
    likely_times: Sequence[str] = ()
    keys: Sequence[str] = ()  # the columns that say whose row it is
    _runs: dict[Hashable, Mapping[Hashable, Evaluation] | Inconclusive] = field(default_factory=dict)

    def prove(self, subjects: Mapping[Hashable, Subject]) -> Proof:
        trials = [_Trial(self, key, subject) for key, subject in subjects.items()]
        for trial in trials:
            try:
                trial.run()
            except Inconclusive as why:
                trial.doubt(str(why))
        return Proof(
            tuple(movement for trial in trials for movement in trial.movements()),
            tuple(doubt for trial in trials for doubt in trial.doubts),
            sum(trial.compared for trial in trials),
            len(self._runs),
            next((spell_span(line.gap) for line in (*self.timelines, self.rows) if line.gap), ""),
        )

    @cached_property
    def timelines(self) -> list[Timeline]:
        if isinstance(self.time, str):
            return [timeline(self.table, self.time, self.gap)]
        return [] if self.time is False else list(timelines(self.table, self.likely_times, self.gap))

    @cached_property
    def rows(self) -> Timeline:
        return row_order(len(self.table), self.gap)

    def run(
        self, labels: dict[str, Array], others: dict[str, Array], style: Style
    ) -> Mapping[Hashable, Evaluation]:
        """Models of the same rows share their runs."""
        masks = (
            tuple(part) + tuple(mask.tobytes() for mask in list(part.values())[:1])
            for part in (labels, others)
        )
        if (key := (style, *masks)) not in self._runs:
            try:
                self._runs[key] = self.repeat(changed(self.table, labels, others, style))
            except OutOfTime:
                raise
            except Inconclusive as why:
                self._runs[key] = why
        if isinstance(result := self._runs[key], Inconclusive):
            raise result
        return result


class _Trial:
    """The runs for one evaluation."""

    def __init__(self, experiment: Experiment, key: Hashable, subject: Subject) -> None:
        self.doubts: list[NotChecked] = []
        self.compared = False
        self._experiment, self._key, self._subject = experiment, key, subject
        self._table, self._before = experiment.table, subject.evaluation
        self._found: dict[str, Movement] = {}  # by column
        self._unsteady: set[str] = set()
        # The table's position of each row that the model got, and the folds as positions among those.
        parts = [part.rows for part in self._before.parts if part.rows is not None]
        self._rows = np.concatenate(parts)
        whole = np.arange(len(self._rows))
        self._folds = self._before.folds or ((whole[: len(parts[0])], whole[len(parts[0]) :]),)
        self._nothing = np.zeros(len(self._table), dtype=bool)

    def doubt(self, reason: str) -> None:
        location = self._subject.location
        if (entry := NotChecked(reason, path=location.path, location=location)) not in self.doubts:
            self.doubts.append(entry)

    def run(self) -> None:
        self._control()
        experiment = self._experiment
        folds = [(self._in_table(train), self._held_out(train, test)) for train, test in self._folds]
        is_declared = isinstance(experiment.time, str)
        lines = (*experiment.timelines, experiment.rows)
        if time := next((line for line in lines if is_declared or line.is_followed_by(folds)), None):
            self._cut(time)
            return
        for train, test in self._folds[:_MOST_FOLDS]:
            self._hold_out(train, test)
            if self._found:
                break

    def movements(self) -> Iterator[Movement]:
        """Yield one for each line that makes features, and each way in which they move."""
        alike: dict[Hashable, list[Movement]] = defaultdict(list)
        for each in self._found.values():
            alike[each.what, each.with_labels, each.made].append(each)
        for group in alike.values():
            furthest = max(group, key=lambda each: np.inf if each.steps is None else each.steps)
            yield furthest._replace(columns=tuple(name for each in group for name in each.columns))

    def _in_table(self, positions: Array) -> Array:
        rows: Array = self._rows[positions]
        return np.unique(rows[rows >= 0])

    def _held_out(self, train: Array, test: Array) -> Array:
        trained, scored = self._in_table(train), self._in_table(test)
        # A model may be asked about all rows. Otherwise a row on both sides is a copy, and is held out.
        held = np.setdiff1d(scored, trained) if np.isin(trained, scored).all() else scored
        if not (len(trained) and len(held)):
            raise Inconclusive("No row of the table is held out from this model.")
        return held

    def _mask(self, rows: Array) -> Array:
        mask = self._nothing.copy()
        mask[rows] = True
        return mask

    def _control(self) -> None:
        """Tell randomness from dependence."""
        try:
            same = compare(self._before, self._after({}, {}, "up"), self._nothing, self._nothing)
        except OutOfTime:
            raise
        except Inconclusive:
            same = None
        if same is None or same.replaced:
            raise Inconclusive("Two runs on one table give the model other rows or columns. Seed them.")
        if same.moved:
            self._unsteady = set(same.moved)
            names = listing(map(self._shown, same.moved))
            self.doubt(f"Two runs on the same table differ in {names}. Seed what is random.")

    def _after(self, labels: dict[str, Array], others: dict[str, Array], style: Style) -> Evaluation:
        if (found := self._experiment.run(labels, others, style).get(self._key)) is None:
            raise Inconclusive("This line was not reached once the table was changed.")
        return found

    def _change(self, labels: Array, others: Array, style: Style, flags: bool = False) -> Difference | None:
        """Change the labels of some rows and the other values of some, more gently if that fails."""
        own, why = self._before.labels, ""
        fixed = {
            *own,
            *self._experiment.keys,
            *(name for line in self._experiment.timelines for name in line.columns),
        }
        by_label = dict.fromkeys(own if labels.any() else (), labels)
        attempts: list[tuple[Style, bool]] = [(style, flags), (style, False), ("within", False)]
        for how, with_flags in dict.fromkeys(attempts):
            by_value = dict.fromkeys(
                measurements(self._table, fixed, with_flags) if others.any() else (), others
            )
            if not (by_label or by_value):
                return None
            try:
                found = compare(self._before, self._after(by_label, by_value, how), labels, labels | others)
                if by_label and found.labels_moved is False:
                    raise Inconclusive("The changed labels did not reach the model, as when a cache is read.")
            except OutOfTime:
                raise
            except Inconclusive as error:
                why = why or str(error)
                continue
            self.compared = True
            return found._replace(moved={k: v for k, v in found.moved.items() if k not in self._unsteady})
        self.doubt(why)
        return None

    def _shown(self, name: str) -> str:
        return self._before.names.get(name, name)

    def _note(self, name: str, movement: Movement) -> None:
        """Keep for each column the gravest way in which it moves, and of those the furthest."""

        def gravity(each: Movement) -> tuple[bool, float]:
            # Once a training row moves, a scaler moves all rows. A cut that spares them tells the true reach.
            return each.with_labels, -np.inf if each.steps is None else each.steps

        shown = self._shown(name)
        made = None if movement.what == "choice" else self._before.made_at.get(shown)
        if name not in self._found or gravity(movement) > gravity(self._found[name]):
            self._found[name] = movement._replace(columns=(shown,), made=made)

    def _is_another_choice(self, found: Difference, with_labels: bool) -> bool:
        # Dummy columns come and go with the values, and say nothing of a choice.
        names = [
            name
            for name in found.replaced
            if with_labels or self._shown(name) in {*self._table, *self._before.made_at}
        ]
        if names and not any(each.what == "choice" and each.with_labels for each in self._found.values()):
            for name in names:
                self._note(name, Movement("choice", with_labels, (), self._subject.location))
        return bool(found.replaced)

    def _hold_out(self, train: Array, test: Array) -> None:
        held, at = self._mask(self._held_out(train, test)), self._subject.location
        if not self._before.labels:
            self.doubt("The labels are no column of the table, so they could not be changed.")
        found = self._change(held, self._nothing, "up")
        if found and not self._is_another_choice(found, True):
            for name in (name for name, moved in found.moved.items() if moved[train].any()):
                self._note(name, Movement("held out", True, (), at))
            if among_themselves := found.moved.keys() - self._found.keys():
                self._own_labels(test, {name: found.moved[name] for name in among_themselves})
        if self._subject.is_inner or any(each.what == "choice" for each in self._found.values()):
            return
        styles: tuple[Style, ...] = ("up", "down") if train is self._folds[0][0] else ("up",)
        for style in styles:
            found = self._change(self._nothing, held, style)
            if found and not self._is_another_choice(found, False):
                for name in (name for name, moved in found.moved.items() if moved[train].any()):
                    self._note(name, Movement("held out", False, (), at))

    def _own_labels(self, test: Array, moved: dict[str, Array]) -> None:
        """Held-out rows move with each other's labels. Only lags may, and to tell those takes a time axis."""
        if self._experiment.timelines:
            self._cut(self._experiment.timelines[0], labels_only=True)
            return
        for name, rows in moved.items():
            if name not in self._found and len(suspects := test[rows[test] & (self._rows[test] >= 0)]):
                row = suspects[len(suspects) // 2]
                found = self._change(self._mask(self._rows[[row]]), self._nothing, "up")
                for each in (each for each, mask in (found.moved.items() if found else ()) if mask[row]):
                    self._note(each, Movement("own", True, (), self._subject.location, steps=0))
        if left := [name for name in moved if name not in self._found]:
            self.doubt(
                f"The labels of other held-out rows move {listing(map(self._shown, left))}."
                " Name the time, to tell whether they are lags."
            )

    def _cut(self, time: Timeline, labels_only: bool = False) -> None:
        scored = self._in_table(np.concatenate([test for _, test in self._folds]))
        # What a model's steps learn from its own training rows is no leak, so those stay as they are.
        free = (
            ~self._mask(self._in_table(self._folds[0][0])) if len(self._before.parts) > 1 else ~self._nothing
        )
        cuts = choose_cuts(time, scored[free[scored]], self._table, self._before.labels)
        # A comparison or an extreme moves in only one direction.
        plan: list[tuple[int, Style]] = [(cut, "up") for cut in cuts]
        plan[1:1] = [(cut, "down") for cut in cuts[:2]]
        for cut, style in plan:
            later = free & (time.ranks > cut)
            first = time.first_unknown(cut) if self._before.labels_are_own else cut + 1
            labels = free & (time.ranks >= first) if self._before.labels else self._nothing
            others = self._nothing if labels_only or self._subject.is_inner else later
            found = self._change(labels, others, style, flags=bool(time.columns))
            if found is None or not (found.replaced or (early := self._too_early(found, time, cut))):
                continue
            by_labels = self._change(labels, self._nothing, style) if others.any() else found
            if by_labels and self._is_another_choice(by_labels, True):
                return
            if self._is_another_choice(found, False):
                continue
            with_labels = self._too_early(by_labels, time, cut) if by_labels else {}
            for name, rows in (early | with_labels).items():
                start = int(time.ranks[labels].min()) if name in with_labels else cut + 1
                if movement := self._describe(time, rows, start, name in with_labels):
                    self._note(name, movement)

    def _too_early(self, found: Difference, time: Timeline, cut: int) -> dict[str, Array]:
        """Return, for each feature, the rows at or before the cut that moved."""
        ranks = np.where(self._rows >= 0, time.ranks[self._rows], -1)
        at_cut = np.flatnonzero(ranks == cut)
        ends = at_cut[np.argsort(self._rows[at_cut])[[0, -1]]] if len(at_cut) else at_cut
        early = {}
        for name, moved in found.moved.items():
            # Rows of one date may have an order of their own, as hours do. Then the first has no lag there.
            if (moved & (ranks >= 0) & (ranks < cut)).any() or (len(ends) and moved[ends].all()):
                early[name] = np.flatnonzero(moved & (ranks >= 0) & (ranks <= cut))
        return early

    def _describe(self, time: Timeline, rows: Array, start: int, with_labels: bool) -> Movement | None:
        """`start` is the first time that was changed."""
        at, placed = self._subject.location, time.ranks[self._rows[self._rows >= 0]]
        earliest, opening = int(time.ranks[self._rows[rows]].min()), int(placed[placed >= 0].min())
        is_global = earliest < start and earliest - opening <= (start - opening) / 2
        if not time.columns:  # the order of the rows may mean nothing
            if is_global:
                return Movement("held out", with_labels, (), at)
            if not (with_labels or np.isin(rows, self._folds[0][0]).any()):
                return None
        if is_global:
            return Movement("ahead", with_labels, (), at)
        if earliest > start:
            return Movement("recent", True, (), at, None, time.between(start, earliest), start - earliest)
        what: Any = "own" if earliest == start else "ahead"
        return Movement(what, with_labels, (), at, None, time.between(earliest, start), start - earliest)
