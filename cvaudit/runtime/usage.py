"""Works out the splits from what the models got: the rows that each was fitted on, stopped on and scored on.

A splitter's call only lends its name and its folds, where the models kept to them.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array, Fold
from cvaudit.data.folds import How, Reuse
from cvaudit.data.labels import restates
from cvaudit.estimators.learning import parts
from cvaudit.model import Location
from cvaudit.runtime.copies import stacked, take
from cvaudit.runtime.folds import recorded_folds
from cvaudit.runtime.frames import Remembered, same_labels
from cvaudit.runtime.lineage import Lineage
from cvaudit.runtime.placing import find_columns, place
from cvaudit.runtime.records import Prediction, Rows, Source, Split, Training, Use
from cvaudit.runtime.sketch import sketch

_MOST_FOLDS = 50


class _View(NamedTuple):
    """A prediction and the training behind it, as rows of one table."""

    prediction: Prediction
    table: Source
    trained: Array  # by the fit itself
    learned: Array  # which rows of the table this fit got, or one whose state it kept
    asked: Array
    seen: Array  # which of `asked` are among them


class _Cut(NamedTuple):
    """A fold that no splitter made."""

    training: Training
    view: _View
    train: Array
    test: Array
    reuses: list[Reuse]


class Usage:
    def __init__(self, lineage: Lineage, frames: list[Remembered]) -> None:
        self.unmatched: dict[Location, None] = {}  # fits that were scored on rows which could not be placed
        self._lineage = lineage
        self._frames = [Source(known.frame.set_axis(known.index)) for known in reversed(frames)]
        self._uses: dict[Split, list[Use]] = defaultdict(list)
        self._reuses: dict[Split, list[Reuse]] = defaultdict(list)
        self._cuts: dict[Hashable, list[_Cut]] = defaultdict(list)
        self._inner: set[Split] = set()  # folds that were listed, and given to a model as its `cv`
        self._folds: dict[Split, list[Fold]] = {}
        self._placed: dict[Hashable, Array | None] = {}

    def splits(self, drawn: list[Split], trainings: list[Training]) -> list[Split]:
        """Return a split for each set of columns that models were fitted on, and those that none used."""
        last_clean = max(
            (p.rows.order for t in trainings for p in t.predictions if _is_clean(t, p)), default=-1
        )
        fits = Counter((t.rows.location, t.rows.count, _digest(t.rows.y)) for t in trainings if t.stopped_on)
        for training in trainings:
            is_trial = fits[training.rows.location, training.rows.count, _digest(training.rows.y)] > 1
            self._follow(training, list(_stopping_reuses(training, last_clean, is_trial)))
        cut = [self._cut_split(cuts) for cuts in self._cuts.values()]
        # A splitter that was given only the ids or the dates has been applied by hand too.
        firsts = (cuts[0].training.rows for cuts in self._cuts.values())
        replaced = {split.drawn for split in cut} | {
            s for rows in firsts for s in rows.near if s.sketch.width == 1
        }
        found = []
        for split in dict.fromkeys([*drawn, *self._uses, *self._reuses]):
            kinds: dict[Hashable, list[Use]] = defaultdict(list)
            for use in self._uses.get(split, ()):
                kinds[use.columns].append(use)
            reuses = tuple({reuse.key: reuse for reuse in reversed(self._reuses.get(split, ()))}.values())
            if kinds:
                found += [replace(split, uses=uses, reuses=reuses) for uses in kinds.values()]
            elif reuses or not (split in replaced or split.used):
                found.append(replace(split, reuses=reuses) if reuses else split)
            split.used |= bool(kinds) or split in replaced or split in self._inner
        return sorted(
            [*found, *cut],
            key=lambda split: (split.uses[0].training.rows if split.kind == "rows" else split).order,
        )

    def _follow(self, training: Training, stopped: list[Reuse]) -> None:
        uses = {split: use for split in training.rows.near if (use := self._use(training, split))}
        listed = (split for split in training.rows.near if split.sketch.rows == training.rows.count)
        self._inner.update(split for split in listed if _has_listed_folds(training))
        views, is_judged = [], False
        for prediction in training.predictions:
            if split := next((s for s, use in uses.items() if self._keeps_to(use, s, prediction)), None):
                split.predicted, is_judged = True, is_judged or not prediction.watched
            elif prediction.is_sure and training.rows.y is not None:
                if view := self._view(training, prediction, may_stack=not uses):
                    views.append(view)
                elif prediction.scored and not uses and not _is_among(prediction.rows, training.rows):
                    self.unmatched[training.rows.location] = None
        is_judged |= any(not view.seen.any() and not view.prediction.watched for view in views)
        for split, use in uses.items():
            self._uses[split].append(use)
        if uses:
            self._reuses[list(uses)[-1]] += stopped
        for number, view in enumerate(views):
            if cut := self._judge(training, view, is_judged, [] if uses else stopped):
                # The turns of a loop are the folds of one split. A model's several scores are not.
                where = training.rows.location, training.rows.names, view.prediction.rows.location, number
                self._cuts[where, view.table].append(cut)

    def _use(self, training: Training, split: Split) -> Use | None:
        """Return the fold whose training part a model got, or some of it."""
        rows, folds = training.rows, self._usable(split)
        if rows.side and rows.side.split is split and not rows.side.is_test:
            return next((Use(training, f, direct=True) for f in folds if f.number == rows.side.fold), None)
        if rows.sketch is None or not folds or (rows.side and rows.count >= split.sketch.rows):
            return None
        positions = self._place(rows, split.source)
        trained = (
            self._lineage.rows_of(split.sketch, rows.sketch, rows.order)
            if positions is None
            else _mask(positions, split.sketch.rows)
        )
        for fold in sorted(folds, key=lambda fold: len(fold.train) != rows.count):
            if trained is not None and trained[fold.test].mean() < 0.05 and trained[fold.train].mean() > 0.2:
                return Use(training, fold, self._features(rows, split.source, positions))
            if positions is None and len(fold.train) == rows.count and _has_labels_of(training, split, fold):
                return Use(training, fold, self._features(rows, split.source, fold.train))
        return None

    def _features(self, rows: Rows, table: Source, positions: Array | None) -> tuple[int, ...] | None:
        """Return the columns that the script took by hand. A selector was given all of its own."""
        found = find_columns(rows, table, positions)
        return (
            None
            if not (found and rows.sketch) or any(self._lineage.parents(rows.sketch, rows.order))
            else found
        )

    def _keeps_to(self, use: Use, split: Split, prediction: Prediction) -> bool:
        """Whether a prediction is of the rows that its model's fold validates, and all are new to it."""
        rows, fold, training = prediction.rows, use.fold, use.training
        if training.earlier and (view := self._view(training, prediction, False)) and view.seen.any():
            return False
        if rows.side and rows.side.split is split:
            return rows.side.is_test and rows.side.fold == fold.number
        if rows.count == len(fold.test) and not (rows.sketch and _twins(rows, [training]).any()):
            return True
        if (positions := self._place(rows, split.source)) is None:
            return rows.count == len(fold.test) and not _is_among(rows, training.rows)
        return bool(_mask(fold.test, split.sketch.rows)[positions[positions >= 0]].all())

    def _usable(self, split: Split) -> list[Fold]:
        if split not in self._folds:
            self._folds[split] = recorded_folds(split).usable[:_MOST_FOLDS] if split.pairs else []
        return self._folds[split]

    def _place(self, rows: Rows, table: Source) -> Array | None:
        if (key := (rows, table)) not in self._placed:
            self._placed[key] = place(rows, table, self._lineage)
        return self._placed[key]

    def _tables(self, training: Training, rows: Rows) -> list[Source]:
        """Return the tables that some rows may be from: first those that have the model's columns."""
        near = [split.source for split in reversed(rows.near) if not split.is_row_numbers]
        names = set(training.rows.names or ())
        return sorted(
            [*near, *training.tables, *self._frames],
            key=lambda table: not names <= set(getattr(table.X, "columns", ())),
        )

    def _view(self, training: Training, prediction: Prediction, may_stack: bool) -> _View | None:
        rows = prediction.rows
        if rows.sketch is None or training.rows.sketch is None:
            return None
        is_training_score = rows.count == training.rows.count and _is_among(rows, training.rows)
        if is_training_score and not (rows.side and rows.side.is_test):
            return None
        for table in self._tables(training, rows):
            trained = self._place(training.rows, table)
            if trained is None or (asked := self._place(rows, table)) is None:
                continue
            placed = (self._place(each.rows, table) for each in training.history)
            learned = _mask(np.concatenate([each for each in placed if each is not None]), table.rows)
            # A row that was placed wrongly would not have the same values in both.
            seen = (learned[asked] & _twins(rows, training.history))[asked >= 0]
            return _View(prediction, table, trained, learned, asked[asked >= 0], seen)
        is_apart = may_stack and prediction.scored and not _is_among(rows, training.rows)
        return self._stacked_view(training, prediction) if is_apart else None

    def _stacked_view(self, training: Training, prediction: Prediction) -> _View | None:
        """Join the two sides where no table holds both, as when each has its own file."""
        sides = training.rows, prediction.rows
        homes = [self._home(rows, training) for rows in sides]
        X = stacked(*homes) if all(each is not None for each in homes) else None
        if X is None or not set(training.rows.names or ()) <= set(getattr(X, "columns", ())):
            X = None if any(rows.X is None for rows in sides) else stacked(*(rows.X for rows in sides))
        if X is None:
            return None
        trained, asked = np.split(np.arange(sum(rows.count for rows in sides)), [training.rows.count])
        table = Source(X, stacked=True)
        return _View(
            prediction, table, trained, _mask(trained, table.rows), asked, np.zeros(len(asked), dtype=bool)
        )

    def _home(self, rows: Rows, training: Training) -> Any:
        """Return these rows with the most columns that any frame gives them."""
        frames = [table for table in self._tables(training, rows) if isinstance(table.X, pd.DataFrame)]
        for table in sorted(frames, key=lambda table: -table.X.shape[1]):
            if (positions := self._place(rows, table)) is not None and positions.min() >= 0:
                return take(table.X, positions)
        return None

    def _judge(self, training: Training, view: _View, is_judged: bool, stopped: list[Reuse]) -> _Cut | None:
        """Record whether scored rows were trained on, and return the fold if no splitter made it."""
        prediction, seen = view.prediction, view.seen
        train, test = np.flatnonzero(view.learned), np.unique(view.asked[~seen])
        holder = self._holder(view) if seen.any() else None
        reuses = list(stopped)
        is_carried = bool(
            training.earlier and seen.any() and not np.isin(view.asked[seen], view.trained).any()
        )
        # Beside a score on new rows, or on rows that nothing marks as held out, it is a training score.
        is_claimed = (
            bool(holder) or not seen.all() or _is_tail(view) or (is_carried and self._refits(training, view))
        )
        if seen.any() and prediction.scored and is_claimed and (prediction.blended or not is_judged):
            how: How = "carried" if is_carried else "blended" if prediction.blended else "fitted"
            reuse = Reuse(how, training.rows.location, prediction.scored, int(seen.sum()), len(seen))
            if holder := holder or self._split_of(training):
                self._reuses[holder].append(reuse)
                return None
            reuses.append(reuse)
            if len(
                np.setdiff1d(train, view.asked)
            ):  # else all rows were asked about, and the new ones validate
                test = np.unique(view.asked)
        elif not (len(test) and self._is_evaluation(training, view, is_judged)):
            return None
        train = np.setdiff1d(train, test)
        return _Cut(training, view, train, test, reuses) if len(train) and len(test) else None

    def _is_evaluation(self, training: Training, view: _View, is_judged: bool) -> bool:
        """Whether the new rows of a prediction are a validation part."""
        if view.seen.any() and (is_judged or self._split_of(training)):
            return False  # all rows were asked about, beside the held-out ones
        if view.prediction.scored:
            return True
        # With labels for the rows, the script may have scored them by hand.
        labels = _labels(training, view) if view.prediction.is_direct else None
        return labels is not None and not pd.isna(take(labels, view.asked)).to_numpy().any()

    def _split_of(self, training: Training) -> Split | None:
        used = (
            s
            for s in reversed(training.rows.near)
            if any(u.training is training for u in self._uses.get(s, ()))
        )
        return next(used, None)

    def _holder(self, view: _View) -> Split | None:
        """Return the splitter's call that held out the rows of a prediction."""
        rows = view.prediction.rows
        if rows.side:
            return rows.side.split if rows.side.is_test else None
        for split in reversed(rows.near):
            sized = [fold for fold in self._usable(split) if len(fold.test) == rows.count]
            positions = self._place(rows, split.source) if sized else None
            if split.is_row_numbers and view.table.rows == split.sketch.rows:
                positions = view.asked
            if positions is not None and any(np.isin(positions[positions >= 0], f.test).all() for f in sized):
                return split
        return None

    def _refits(self, training: Training, view: _View) -> bool:
        """Whether a model goes over old rows again, as from fold to fold, and not through batches."""
        before = self._place(training.earlier.rows, view.table) if training.earlier else None
        return before is not None and bool(np.isin(before, view.trained).mean() > 0.3)

    def _cut_split(self, cuts: list[_Cut]) -> Split:
        distinct = {(cut.train.tobytes(), cut.test.tobytes()): cut for cut in reversed(cuts)}
        folds, first = list(distinct.values())[::-1], cuts[0]
        table, rows = first.view.table, first.training.rows
        used = np.flatnonzero(
            _mask(np.concatenate([side for c in folds for side in (c.train, c.test)]), table.rows)
        )
        X = table.X if len(used) == table.rows else take(table.X, used)
        found = table.sketch if X is table.X else sketch(X)
        assert found
        before = [step.order for step, _ in self._lineage.parents(found, rows.order) if not table.stacked]
        split = Split(max(before, default=-2) + 1, "rows", "The fit", rows.location, X, found)
        split.y = take(
            _gathered(cuts) if (labels := _labels(first.training, first.view)) is None else labels, used
        )
        split.y = None if split.y is None or pd.isna(split.y).to_numpy().any() else split.y
        split.stacked, split.predicted, split.exhausted = table.stacked, True, True
        for cut in folds:
            split.keep((np.searchsorted(used, cut.train), np.searchsorted(used, cut.test)))
        split.uses = [
            Use(cut.training, fold, self._features(cut.training.rows, table, cut.view.trained))
            for cut, fold in zip(folds, self._usable(split), strict=False)
        ]
        split.reuses = tuple({reuse.key: reuse for cut in reversed(cuts) for reuse in cut.reuses}.values())
        split.metrics = {name: None for cut in cuts for name in cut.view.prediction.metrics}
        sizes = rows.count, first.view.prediction.rows.count
        for drawn in reversed(rows.near):  # the models got as many rows as a splitter meant, but other ones
            if drawn not in self._uses and any(
                (len(f.train), len(f.test)) == sizes for f in self._usable(drawn)
            ):
                split.drawn, split.location, split.call = drawn, drawn.location, drawn.call
                split.groups = take(drawn.groups, used) if drawn.X is table.X else None
                break
        return split


def _mask(positions: Array, rows: int) -> Array:
    mask = np.zeros(rows, dtype=bool)
    mask[positions[positions >= 0]] = True
    return mask


def _has_listed_folds(training: Training) -> bool:
    return any(isinstance(getattr(part, "cv", None), list | tuple) for part in parts(training.estimator))


def _digest(values: Any) -> bytes | None:
    return found.digest if (found := sketch(values)) else None


def _twins(rows: Rows, trainings: list[Training]) -> Array:
    """Return which rows have the values of a row that these fits got."""
    keys = np.concatenate([each.rows.keys for each in trainings])
    twins: Array = pd.Index(rows.keys).isin(keys)
    return twins


def _is_among(rows: Rows, others: Rows) -> bool:
    if rows.side and others.side and rows.side.split is others.side.split:
        return bool(_mask(others.side.positions, rows.side.split.sketch.rows)[rows.side.positions].all())
    if rows.count == others.count and np.array_equal(rows.keys, others.keys):
        return True
    is_coarse = len(pd.unique(others.keys)) < others.count / 2  # new rows would have these values too
    return not is_coarse and bool(pd.Index(rows.keys).isin(others.keys).all())


def _is_tail(view: _View) -> bool:
    """Whether the rows are the last of those that were trained on, which is how a slice holds out."""
    trained = np.unique(view.trained)
    return 1 < len(view.asked) <= len(trained) / 2 and np.array_equal(view.asked, trained[-len(view.asked) :])


def _is_clean(training: Training, prediction: Prediction) -> bool:
    """Whether a score is on rows that neither taught the model nor stopped it."""
    if prediction.watched or not prediction.scored:
        return False
    return not any(_is_among(prediction.rows, rows) for rows in (*training.stopped_on, training.rows))


def _stopping_reuses(training: Training, last_clean: int, is_trial: bool) -> Iterator[Reuse]:
    if training.rows.order < last_clean:  # other rows gave a later score
        return
    for stop in (rows for rows in training.stopped_on if not _is_among(rows, training.rows)):
        for each in training.predictions:
            if each.scored and not each.watched and each.is_sure and _is_among(each.rows, stop):
                how: How = "stopped a trial" if is_trial else "stopped"
                yield Reuse(how, training.rows.location, each.scored, each.rows.count, each.rows.count)


def _has_labels_of(training: Training, split: Split, fold: Fold) -> bool:
    """Whether a model whose features cannot be recognised got the labels of a fold's training part."""
    known = [split.y] if split.y is not None else training.columns_in_reach
    sized = (labels for labels in known if np.shape(labels)[:1] == (split.sketch.rows,))
    return any(same_labels(take(labels, fold.train), training.rows.y) for labels in sized)


def _labels(training: Training, view: _View) -> pd.Series | pd.DataFrame | None:
    """Find the labels of all rows of a table: in a column, in a variable, or in the call that split it."""
    table, placed = view.table, view.trained >= 0
    given, positions = take(training.rows.y, np.flatnonzero(placed)), view.trained[placed]
    drawn = [split.y for split in training.rows.near if split.X is table.X]
    for labels in (*drawn, *training.columns_in_reach):
        if np.shape(labels)[:1] == (table.rows,) and np.array_equal(take(labels, positions), given):
            return pd.Series(labels) if np.ndim(labels) == 1 else pd.DataFrame(labels)
    columns = table.X.iloc[:, -500:].items() if isinstance(table.X, pd.DataFrame) else ()
    named = sorted(columns, key=lambda item: item[0] != getattr(given, "name", None))
    return next((column for _, column in named if restates(column.take(positions), given)), None)


def _gathered(cuts: list[_Cut]) -> pd.Series | None:
    """Put together the labels that the fits and the metrics got."""
    parts = [(cut.view.trained, cut.training.rows.y) for cut in cuts]
    parts += [(cut.view.asked, cut.view.prediction.rows.y) for cut in cuts]
    known = [pd.Series(np.ravel(y), at) for at, y in parts if y is not None and np.size(y) == len(at)]
    if not known:
        return None
    labels = pd.concat(known)
    labels = labels[~labels.index.duplicated() & (labels.index >= 0)]
    whole = labels.reindex(
        range(cuts[0].view.table.rows), fill_value=None if len(known) < 2 else labels.iloc[0]
    )
    return whole.rename(getattr(cuts[0].training.rows.y, "name", None))
