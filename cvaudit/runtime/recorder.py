"""Keeps copies and sketches of what the script does, in bounded time and memory."""

import copy
import itertools
import math
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.estimators.learning import held_steps, listed_learning
from cvaudit.model import Location
from cvaudit.runtime.callers import Caller
from cvaudit.runtime.copies import blank, shape_of, size_of, snapshot, some_rows
from cvaudit.runtime.frames import Frames
from cvaudit.runtime.records import Application, Fit, Repeats, Split, Training
from cvaudit.runtime.sketch import Sketch, sketch, tabular

MEGABYTE = 1_000_000
SPLIT_BYTES, STEP_BYTES = 500 * MEGABYTE, 250 * MEGABYTE
_MOST_STEPS, _MOST_WAITING, _MOST_TRAININGS, _MOST_LABELS = 200, 200, 6, 200
MOST_TURNS, _MOST_SPLITS = 50, 1000  # at one line: unlike turns that are audited, and calls that are compared
# A step that runs again and again with the same kind of input is followed for as many turns, or this far.
_MOST_CELLS = 20_000_000


class Recorder:
    def __init__(self, for_replay: bool, make_room: Callable[[], None]) -> None:
        self.splits: list[Split] = []
        self.applications: list[Application] = []
        self.frames = Frames()
        self.repeats: dict[Location, Repeats] = defaultdict(Repeats)
        self.unreadable: dict[Location, str] = {}  # splits whose rows could not be read
        self.lost_steps = False
        self._for_replay, self._make_room = for_replay, make_room
        self._order = itertools.count()
        self._fits: dict[int, tuple[weakref.ref[Any], Fit]] = {}
        self._listed: deque[Split] = deque(maxlen=5)  # folds that were listed, to be given as `cv`
        self._spent: Counter[object] = Counter()

    @contextmanager
    def working(self) -> Iterator[None]:
        with np.errstate(all="ignore"):
            yield

    def take_splits(self, unfinished: bool) -> list[Split]:
        # A long loop fills the queue, while the latest splits by hand may still await their model.
        held = self._recent_by_hand() if len(self.splits) > _MOST_WAITING else []
        taken = [split for split in self.splits if unfinished or (split.finished and split not in held)]
        self.splits = [split for split in self.splits if split not in taken]
        return taken

    def begin_again(self) -> None:
        """Follow every line anew, as for the next test."""
        self._spent.clear()
        self.repeats.clear()
        self.unreadable.clear()

    def _affordable(self, caller: Caller, X: Any, *kind: object) -> bool:
        shape = shape_of(X)
        key = (caller.route, shape[1:], int(shape[0] or 0).bit_length(), *kind)
        if self._spent[key] >= _MOST_CELLS:
            return False
        cells = X.nnz if hasattr(X, "tocsr") else math.prod(shape)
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
        if method == "fit" and hasattr(estimator, "predict"):
            self._train(caller, estimator, X, y)
        is_step = method != "fit" or hasattr(estimator, "transform")
        if not (is_step and self._affordable(caller, X, method, type(estimator)) and (source := sketch(X))):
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

    def _train(self, caller: Caller, estimator: Any, X: Any, y: Any) -> None:
        """Give the latest splits a line's first model, and the very last one each model of other columns."""
        columns, recent = _column_names(X, y), self._recent_by_hand()
        waiting = []
        for split in recent:
            here = [t.columns for t in split.trainings + split.turns if t.location == caller.location]
            if not here and len(split.trainings) < _MOST_TRAININGS:
                waiting.append((split, split.trainings))
            elif here and columns not in here and split is recent[-1]:
                if len(split.turns) < MOST_TURNS:
                    waiting.append((split, split.turns))
                else:
                    self.repeats[split.location].missed += 1
        if not waiting or tabular(y) is None or (source := sketch(X)) is None:
            return
        training = Training(
            next(self._order), caller.location, blank(estimator), source, snapshot(y), columns
        )
        for split, trainings in waiting:
            trainings.append(training)
            if split.y is None and split.pairs:
                split.y = snapshot(_all_labels(caller, split, y))

    def metric(self, name: str, labels: Any) -> None:
        for split in self._validated_by(labels):
            split.metrics[name] = None

    def prediction(self, X: Any) -> None:
        for split in self._validated_by(X):
            split.predicted = True

    @property
    def awaits_prediction(self) -> bool:
        return any(split.by_hand and not split.predicted for split in self.splits[-3:])

    def _validated_by(self, values: Any) -> list[Split]:
        rows = shape_of(values)[0]
        recent = (split for split in self._recent_by_hand() if split.pairs)
        return [split for split in recent if rows in (np.size(split.pairs[-1][1]), split.sketch.rows)]

    def _recent_by_hand(self) -> list[Split]:
        return [split for split in self.splits if split.by_hand][-3:]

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
        self._train(caller, search, X, y)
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
            self.frames.remember_variables(caller, X, found)
        split = Split(
            next(self._order), kind, call, caller.location, kept, found, snapshot(y), snapshot(groups)
        )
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
        if len(self.splits) > _MOST_WAITING or self._split_bytes() >= SPLIT_BYTES:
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
                if loop in self.splits and not loop.trainings:
                    self.splits.remove(loop)
                    loop.X, loop.pairs = None, loop.pairs[:1]
                    self._listed.append(loop)
                return

    def _split_bytes(self) -> int:
        tables = {id(split.X): split for split in self.splits}.values()
        return sum(size_of(s.X) + s.sketch.nbytes for s in tables) + sum(s.nbytes for s in self.splits)


def _column_names(X: Any, y: Any) -> Hashable:
    return tuple(tuple(getattr(each, "columns", [getattr(each, "name", None)])) for each in (X, y))


def _main_scorer(scoring: Any, refit: Any) -> Any:
    """Of several scorers, return the one that a search refits by, or else the first."""
    if isinstance(scoring, set | list | tuple):
        scoring = {name: name for name in (sorted(scoring) if isinstance(scoring, set) else scoring)}
    if not isinstance(scoring, dict):
        return scoring
    return scoring.get(refit) if isinstance(refit, str) else next(iter(scoring.values()), None)


def _all_labels(caller: Caller, split: Split, training_labels: Any) -> Any:
    """Find, among the script's variables, the labels whose training part a model was just given."""
    given = np.asarray(training_labels)
    trains = [train for train, _ in (split.pairs[-1], split.pairs[0]) if np.shape(train) == (len(given),)]
    for value in caller.variables():
        fits = isinstance(value, np.ndarray | pd.Series) and value.shape == (
            split.sketch.rows,
            *given.shape[1:],
        )
        if fits and any(np.array_equal(np.asarray(value)[train], given) for train in trains):
            return value
    return None
