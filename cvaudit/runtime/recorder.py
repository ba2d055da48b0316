"""Keeps copies and sketches of what the script does, in bounded time and memory."""

import copy
import itertools
import math
import os
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data.table import spread_rows
from cvaudit.estimators.learning import held_steps, listed_learning
from cvaudit.model import Location
from cvaudit.runtime.callers import Caller
from cvaudit.runtime.copies import PROBES, blank, shape_of, size_of, snapshot, some_rows
from cvaudit.runtime.fit_calls import FitCall
from cvaudit.runtime.frames import Frames
from cvaudit.runtime.matrices import Matrices, native_folds
from cvaudit.runtime.records import (
    Application,
    Fit,
    Prediction,
    Repeats,
    Rows,
    Side,
    Site,
    Source,
    Split,
    Training,
)
from cvaudit.runtime.sketch import Sketch, sketch, tabular
from cvaudit.runtime.trainings import Trainings, repeat_rounds

MEGABYTE = 1_000_000
SPLIT_BYTES, STEP_BYTES = 500 * MEGABYTE, 250 * MEGABYTE
_MOST_STEPS, _MOST_WAITING, _MOST_PREDICTIONS, _MOST_LABELS, _MOST_TABLES = 200, 200, 20, 200, 12
MOST_TURNS, _MOST_SPLITS = 50, 1000  # at one line: unlike turns that are audited, and calls that are compared
# A step that runs again and again with the same kind of input is followed for as many turns, or this far.
_MOST_CELLS = 20_000_000


class Recorder:
    def __init__(self, for_replay: bool, make_room: Callable[[], None]) -> None:
        self.splits: list[Split] = []
        self.applications: list[Application] = []
        self.frames, self.matrices, self.trainings = Frames(), Matrices(), Trainings()
        self.repeats: dict[Location, Repeats] = defaultdict(Repeats)
        self.unreadable: dict[Location, str] = {}  # splits whose rows could not be read
        # Lines that fit too often to be followed to the end, and whether they keep to a splitter's folds.
        self.unfollowed: dict[Location, bool] = {}
        self.lost_steps = False
        self._for_replay, self._make_room = for_replay, make_room
        self._order = itertools.count(0, 2)  # which leaves room for a split that no call made
        self._fits: dict[int, tuple[weakref.ref[Any], Fit]] = {}
        self._listed: deque[Split] = deque(maxlen=5)  # folds that were listed, to be given as `cv`
        self._spent: Counter[object] = Counter()
        self._sources: dict[int, tuple[weakref.ref[Any], bytes, Source]] = {}

    @contextmanager
    def working(self) -> Iterator[None]:
        with np.errstate(all="ignore"):
            yield

    def take(self, unfinished: bool) -> tuple[list[Split], list[Training]]:
        """Hand over what is ready to be audited, or with `unfinished` everything."""
        waiting = self.trainings.waiting
        # A long loop fills the queue, while the latest splits by hand may still await their model.
        held = self._recent_by_hand() if max(len(self.splits), len(waiting)) > _MOST_WAITING else []
        taken = [split for split in self.splits if unfinished or (split.finished and split not in held)]
        self.splits = [split for split in self.splits if split not in taken]
        # So may the latest models await their scores.
        done = [
            training
            for training in (waiting if unfinished else waiting[:-1])
            if unfinished or all(split.finished for split in training.rows.near)
        ]
        self.trainings.forget(done)
        self._sources.clear()
        return taken, done

    def begin_again(self) -> None:
        """Follow every line anew, as for the next test."""
        self._spent.clear()
        self.repeats.clear()
        self.unreadable.clear()
        self.unfollowed.clear()

    def _affordable(self, caller: Caller, X: Any, *kind: object, fits: bool, is_free: bool = False) -> bool:
        shape = shape_of(X)
        key = (caller.route, shape[1:], int(shape[0] or 0).bit_length(), *kind)
        if self._spent[key] >= _MOST_CELLS:
            if fits:
                in_loop = any(split.kind == "loop" and not split.finished for split in self.splits[-3:])
                is_alike = is_free or in_loop
                self.unfollowed[caller.location] = is_alike and self.unfollowed.get(caller.location, True)
            return False
        cells = 0 if is_free else X.nnz if hasattr(X, "tocsr") else math.prod(shape)
        self._spent[key] += max(cells, _MOST_CELLS // MOST_TURNS + 1)
        return True

    def frame(self, caller: Caller, frame: Any) -> None:
        if type(frame).__name__.endswith("DataFrame") and self._spent[caller.route, "frame"] < 4:
            self._spent[caller.route, "frame"] += 1
            self.frames.remember(frame, caller.location)

    def step(
        self, caller: Caller, method: str, estimator: Any, X: Any, y: Any
    ) -> Callable[[Any], None] | None:
        """Take a step's input, and return what takes its result."""
        fits = method != "transform"
        if fits:
            self._fits.pop(id(estimator), None)
        is_step = method != "fit" or hasattr(estimator, "transform")
        if not (
            is_step
            and self._affordable(caller, X, method, type(estimator), fits=fits)
            and (source := sketch(X))
        ):
            return None
        given = (snapshot(X), snapshot(y)) if self._for_replay and size_of(X) < STEP_BYTES else None

        listed = listed_learning(estimator) if fits and method != "fit_resample" else "resampling"
        listed = "values" if listed == "labels" and y is None else listed
        examples = None if listed else (some_rows(X), some_rows(y))

        def finish(result: Any) -> None:
            if fits:
                fitted = copy.deepcopy(estimator) if self._for_replay else None
                is_holder = bool(held_steps(estimator))
                self._fitted(
                    estimator,
                    Fit(blank(estimator), listed, caller.location, source, is_holder, fitted, examples),
                )
            if method != "fit":
                self._applied(estimator, source, result[0] if isinstance(result, tuple) else result, given)
            elif hasattr(estimator, "get_support") and (table := tabular(X)) is not None:
                # Scripts often pick the chosen columns themselves, without a call to `transform`.
                chosen = getattr(table, "iloc", table)[:, estimator.get_support(indices=True)]
                self._applied(estimator, source, chosen, given)

        return finish

    def _fitted(self, estimator: Any, fit: Fit) -> None:
        self._fits[id(estimator)] = weakref.ref(estimator), fit
        self._fits = {key: entry for key, entry in self._fits.items() if entry[0]() is not None}
        while (
            len(self._fits) > _MOST_STEPS or sum(f.source.nbytes for _, f in self._fits.values()) > STEP_BYTES
        ):
            del self._fits[next(iter(self._fits))]
            self.lost_steps = True

    def _applied(self, estimator: Any, source: Sketch, result: Any, given: tuple[Any, Any] | None) -> None:
        if (output := sketch(result)) is None:
            return
        reference, fit = self._fits.get(id(estimator), (lambda: None, None))
        fit = fit if reference() is estimator else None
        self.applications.append(Application(next(self._order), fit, source, output, given))
        if len(self.applications) > _MOST_STEPS or self._step_bytes() > STEP_BYTES:
            self._make_room()
            while len(self.applications) > _MOST_STEPS // 2 or self._step_bytes() > STEP_BYTES:
                del self.applications[0]
            self.lost_steps = True

    def _step_bytes(self) -> int:
        return sum(
            each.source.nbytes + each.output.nbytes + (size_of(each.given[0]) if each.given else 0)
            for each in self.applications
        )

    def train(self, caller: Caller, call: FitCall) -> Callable[[Any], None]:
        """Take the rows that a model is about to be fitted on, and return what takes the result."""
        X, y, _ = self.matrices.contents(call.X, call.y)
        earlier = None if call.continues is None else self.trainings.of(call.continues)
        training, watched = None, []
        if rows := self._rows(caller, X, y, fits=True):
            estimator = None if call.estimator is None else blank(call.estimator)
            training = Training(rows, estimator, earlier, *self._in_reach(caller, rows, X))
            for X_watched, y_watched, stops in call.watched:
                if each := self._rows(caller, *self.matrices.contents(X_watched, y_watched)[:2], of=training):
                    watched.append(Prediction(each, caller.location, watched=True))
                    training.stopped_on += [each] * stops

        def finish(result: Any) -> None:
            model = result if call.estimator is None else call.estimator
            self.trainings.register(model, training)
            if training:
                training.predictions += watched
                if training.stopped_on and call.estimator is not None:
                    training.rounds = repeat_rounds(training.estimator, model)
                self.trainings.waiting.append(training)
                self._keep_in_bounds()

        return finish

    def prediction(self, caller: Caller, model: Any, X: Any, y: Any) -> Callable[[Any], None] | None:
        """`y` is given when the model scores itself."""
        training = self.trainings.of(model) or self.trainings.like(model)
        if training is None or len(training.predictions) >= _MOST_PREDICTIONS:
            return None
        # A plot, or a test of importance, goes on to ask about rows that it made up.
        asked = (each.rows.location for each in training.predictions if not each.is_direct)
        if not caller.direct and caller.location in asked:
            return None
        if not (rows := self._rows(caller, *self.matrices.contents(X, y)[:2], of=training)):
            return None
        scored, is_sure = None if y is None else caller.location, training is self.trainings.of(model)
        prediction = Prediction(rows, scored, is_direct=caller.direct, is_sure=is_sure)
        training.predictions.append(prediction)
        if training not in self.trainings.waiting:
            self.trainings.waiting.append(training)
        return lambda result: self.trainings.answered(prediction, result)

    def _rows(
        self, caller: Caller, X: Any, y: Any, fits: bool = False, of: Training | None = None
    ) -> Rows | None:
        near = self._recent_by_hand()
        if (table := tabular(X)) is None:
            if (fits and y is not None) or hasattr(X, "get_label"):
                self.unreadable[caller.location] = (
                    f"Its rows are in a {type(X).__name__}, which cannot be read."
                )
            return None
        probes, names = some_rows(table), tuple(getattr(table, "columns", ()))
        side = self._side(near, table, probes)
        turn = near[-1].order if near else None
        if not self._affordable(caller, table, "model", fits, turn, names, fits=fits, is_free=bool(side)):
            return None
        indexes = [each.index for each in (X, y) if isinstance(each, pd.DataFrame | pd.Series)]
        rows = Rows(
            next(self._order), caller.location, table.shape[0], probes, snapshot(y), indexes, near, side
        )
        rows.site = self._site("fit", caller.location) if fits else None
        if not side:
            rows.sketch = sketch(table)
            is_apart = not (near or (of and of.rows.X is None)) and size_of(table) < STEP_BYTES
            rows.X = snapshot(table) if is_apart else None
        return rows

    def _site(self, call: str, at: Location) -> Site:
        self._spent[call, at] += 1
        return Site(call, os.path.basename(at.path), at.cell, at.line, self._spent[call, at])

    def _side(self, near: list[Split], table: Any, probes: Any) -> Side | None:
        """Recognise a side of a recent fold, unchanged, by a few of its rows."""
        keys = None
        for split in reversed(near):
            if table.shape[1] != split.sketch.width or (
                self.applications and self.applications[-1].order > split.order
            ):
                continue
            for number in range(len(split.pairs), max(len(split.pairs) - MOST_TURNS, 0), -1):
                for is_test, rows in enumerate(split.pairs[number - 1][:2]):
                    if np.shape(rows) == table.shape[:1] and rows.dtype.kind in "iu":
                        keys = getattr(sketch(probes), "row_keys", ()) if keys is None else keys
                        if np.array_equal(
                            split.sketch.row_keys.take(rows[spread_rows(len(rows), PROBES)], mode="wrap"),
                            keys,
                        ):
                            return Side(split, number, bool(is_test), rows)
        return None

    def _in_reach(self, caller: Caller, rows: Rows, X: Any) -> tuple[list[Source], list[Any]]:
        """Return the tables among the script's variables that may hold these rows, and columns as long."""
        if rows.y is None or (rows.side and all(split.y is not None for split in rows.near[-1:])):
            return [], []
        tables: dict[int, Source] = {}
        columns = {}
        for value in caller.variables():
            kind = type(value).__module__.partition(".")[0]
            shape = getattr(value, "shape", ()) if kind in ("numpy", "pandas", "polars", "scipy") else ()
            if not isinstance(shape, tuple) or not shape or shape[0] < rows.count:
                continue
            if shape[0] > rows.count and shape[1:] == np.shape(rows.y)[1:]:
                columns[id(value)] = snapshot(value) if kind == "polars" else value
            is_wide = len(shape) > 1 and (
                hasattr(value, "columns") or math.prod(shape[1:]) >= rows.probes.shape[1]
            )
            if is_wide and not rows.side and len(tables) < _MOST_TABLES:
                tables[id(value)] = self._source(value)
        if not rows.near and self._spent[caller.route, "variables"] < 2:
            self._spent[caller.route, "variables"] += 1
            self.frames.remember_variables(caller, X, rows.count)
        return sorted(tables.values(), key=lambda table: (-table.rows, table.X.shape[1])), list(
            columns.values()
        )

    def _source(self, value: Any) -> Source:
        """Return the same source for the same table. Its values are checked on use, so it is not copied."""
        mark = repr((value.shape, list(getattr(value, "columns", ()))[:1000])).encode()
        known = self._sources.get(id(value))
        if not (known and known[0]() is value and known[1] == mark):
            table = value.copy(deep=False) if isinstance(value, pd.DataFrame) else tabular(value)
            known = self._sources[id(value)] = weakref.ref(value), mark, Source(table)
        return known[2]

    def metric(self, caller: Caller, scorer: str | None, labels: Any, scores: Any) -> None:
        """`scorer` is None when a library calls the metric."""
        self.trainings.score(caller.location, scorer, labels, scores)
        for split in self._validated_by(labels):
            split.predicted = True
            split.metrics |= {} if scorer is None else {scorer: None}

    def _validated_by(self, values: Any) -> list[Split]:
        rows = shape_of(values)[0]
        recent = (split for split in self._recent_by_hand() if split.pairs)
        return [split for split in recent if rows in (np.size(split.pairs[-1][1]), split.sketch.rows)]

    def _recent_by_hand(self) -> list[Split]:
        """Return the latest few, and the loops around them that are still under way."""
        by_hand = [split for split in self.splits if split.by_hand]
        return [split for split in by_hand[:-3] if not split.finished][-2:] + by_hand[-3:]

    def hold_out(self, caller: Caller, arrays: tuple[Any, ...], options: dict[str, Any]) -> Split | None:
        stratify = options.get("stratify")
        others = [
            (table.shape[1], n) for n, each in enumerate(arrays) if n and (table := tabular(each)) is not None
        ]
        y = arrays[min(others)[1]] if others and min(others)[0] <= _MOST_LABELS else stratify
        y = stratify if any(stratify is each for each in arrays[1:]) else y
        if split := self._begin(caller, "hold-out", "train_test_split", arrays[0], y, None):
            split.params = options | {"stratify": snapshot(stratify)}
        return split

    def loop(self, caller: Caller, splitter: Any, given: dict[str, Any]) -> Split | None:
        X, y, groups = (given.get(name) for name in ("X", "y", "groups"))
        call = f"{type(splitter).__name__}.split"
        if X is not None and (split := self._begin(caller, "loop", call, X, y, groups)):
            split.cv = splitter
            split.resolve(splitter)
            return split
        return None

    def search(self, caller: Caller, search: Any, X: Any, y: Any, params: dict[str, Any]) -> Split | None:
        given = {name: getattr(search, name, None) for name in ("estimator", "cv", "scoring", "refit")}
        given |= {"X": X, "y": y, "params": params}
        if split := self.validation(caller, f"{type(search).__name__}.fit", given):
            split.kind, split.groups_argument = "search", None
            split.params.pop("groups", None)
        return split

    def validation(self, caller: Caller, call: str, given: dict[str, Any]) -> Split | None:
        params, cv, estimator = dict(given.get("params") or {}), given.get("cv"), given["estimator"]
        groups = params.get("groups") if given.get("groups") is None else given["groups"]
        if split := self._begin(caller, "validation", call, given["X"], given.get("y"), groups):
            split.cv, split.estimator, split.params = cv, blank(estimator), params
            split.given_as = f"cv={cv}" if cv is None or isinstance(cv, Integral) else ""
            split.scoring = _main_scorer(given.get("scoring"), given.get("refit"))
            split.groups_argument = given.get("groups") is not None
        return split

    def native_validation(
        self, caller: Caller, package: str, matrix: Any, given: dict[str, Any]
    ) -> Split | None:
        X, y, groups = self.matrices.contents(matrix)
        if split := self._begin(caller, "validation", f"{package}.cv", X, y, groups):
            split.cv = given.get("folds")
        return split

    def native_folds(self, split: Split, sides: list[Any], given: dict[str, Any]) -> None:
        native_folds(split, sides, given)

    def _begin(self, caller: Caller, kind: Any, call: str, X: Any, y: Any, groups: Any) -> Split | None:
        repeats = self.repeats[caller.location]
        repeats.calls += 1
        if repeats.calls > _MOST_SPLITS:
            repeats.missed += 1
            return None
        if (found := sketch(X)) is None:
            self.unreadable[caller.location] = f"Its rows are in a {type(X).__name__}, which cannot be read."
            return None
        self._keep_in_bounds()  # for the loops that the script left early
        if (twin := next((s for s in self.splits if s.sketch.digest == found.digest), None)) is not None:
            found, kept = twin.sketch, twin.X
        else:
            # What does not fit is not copied: it is audited as soon as its folds are known.
            kept = snapshot(X) if self._split_bytes() + size_of(X) < SPLIT_BYTES else X
            self.frames.remember_variables(caller, X, found.rows)
        split = Split(
            next(self._order), kind, call, caller.location, kept, found, snapshot(y), snapshot(groups)
        )
        split.site = None if split.by_hand else self._site(call, caller.location)
        self.splits.append(split)
        return split

    def finish(self, split: Split, result: Any) -> None:
        if split.kind == "hold-out" and not split.pairs and result:  # unshuffled, so no splitter was asked
            train, test = (shape_of(side)[0] for side in result[:2])
            split.keep((np.arange(train), np.arange(train, train + test)))
        elif not split.by_hand and split.splitter is None:
            self._inherit(split)
        split.finished = True
        split.cv = None
        self._keep_in_bounds()

    def _keep_in_bounds(self) -> None:
        if (
            max(len(self.splits), len(self.trainings.waiting)) > _MOST_WAITING
            or self._split_bytes() >= SPLIT_BYTES
        ):
            self._make_room()

    def _inherit(self, split: Split) -> None:
        """Treat `cv=splitter.split(...)` as one split: the call's, with that splitter and its groups."""
        for loop in reversed([*self._listed, *self.splits]):
            same = (
                loop.kind == "loop" and loop.sketch.rows == split.sketch.rows and loop.pairs and split.pairs
            )
            if same and np.array_equal(loop.pairs[0][1], split.pairs[0][1]) and loop.total == split.total:
                split.splitter = loop.splitter
                split.groups = loop.groups if split.groups is None else split.groups
                if loop in self.splits and not any(loop in t.rows.near for t in self.trainings.waiting):
                    self.splits.remove(loop)
                    loop.X, loop.pairs = None, loop.pairs[:1]
                    self._listed.append(loop)
                return

    def _split_bytes(self) -> int:
        tables = {id(split.X): split for split in self.splits}.values()
        records: list[Split | Training] = [*self.splits, *self.trainings.waiting]
        return sum(size_of(s.X) + s.sketch.nbytes for s in tables) + sum(each.nbytes for each in records)


def _main_scorer(scoring: Any, refit: Any) -> Any:
    """Of several scorers, return the one that a search refits by, or else the first."""
    if isinstance(scoring, set | list | tuple):
        scoring = {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}
    if not isinstance(scoring, dict):
        return scoring
    return scoring.get(refit) if isinstance(refit, str) else next(iter(scoring.values()), None)
