"""Inside a repeat: changes the table as it is read, keeps the folds, and takes the models' inputs."""

import random
from collections import Counter, deque
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from cvaudit.experiment.values import Evaluation
from cvaudit.model import Location
from cvaudit.runtime.adapters.tables import ANY_LIBRARY, FORMATS, FRAME_LIBRARIES
from cvaudit.runtime.callers import Caller, Locate
from cvaudit.runtime.columns import Assignments
from cvaudit.runtime.copies import shape_of, snapshot, some_rows
from cvaudit.runtime.observer import Observer
from cvaudit.runtime.recorder import Recorder
from cvaudit.runtime.records import Rows, Site, Source, Split, Training
from cvaudit.runtime.repeat import reads
from cvaudit.runtime.repeat.matching import Match, Matcher, Pick, Reach, as_inputs
from cvaudit.runtime.repeat.orders import Order, Trace
from cvaudit.runtime.repeat.shadow import Shadow
from cvaudit.runtime.sketch import sketch, tabular

_MOST_FOLDS, _MOST_TABLES, _MOST_READS = 200, 12, 50


class Tracer(Observer):
    def __init__(
        self, locate: Locate, order: Order, shadow: Shadow, stop: Callable[[Trace], NoReturn]
    ) -> None:
        super().__init__(locate, lambda: self._inputs)
        self._order, self._shadow, self._stop = order, shadow, stop
        self._reads = 0
        self._tape: list[Any] = []
        self._assignments = Assignments(self.patches, locate)
        self._inputs = _InputRecorder(order, self._assignments.lines, lambda: stop(self.trace()))
        self.splitters.draw = self._draw

    def trace(self, failure: str = "") -> Trace:
        inputs = self._inputs
        is_first = self._order.table is None
        faults = "".join(list(self.faults.values())[:1])
        return Trace(
            inputs.evaluations,
            inputs.tables if is_first else {},
            self._tape if is_first else [],
            failure or faults,
        )

    def visit_module(self, name: str, members: dict[str, Any]) -> None:
        readers: list[str] = []
        if name in FRAME_LIBRARIES:
            readers = [f"{how}_{each}" for how in ("read", "scan") for each in FORMATS]
            self._assignments.visit(name, members)
        elif name == "numpy":
            readers = ["load", "loadtxt", "genfromtxt"]
        elif name == "sklearn.datasets":
            readers = [each for each in members if each.startswith(("load_", "make_", "fetch_"))]
        for each in readers:
            self.function(members.get(each), partial(self._read, name == "polars"))
        super().visit_module(name, members)

    def _read(self, is_compiled: bool, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not self.caller((*ANY_LIBRARY, "numpy")) or self._reads >= _MOST_READS:
            return original(*args, **kwargs)
        is_saved = bool(args) and self._shadow.was_saved(args[0])
        if is_compiled and is_saved:
            args = self._shadow.to_read(args[0]), *args[1:]
        result = original(*args, **kwargs)
        if is_saved:  # it was made from another read, which is the one to change
            return result
        number, self._reads = self._reads, self._reads + 1
        is_lazy = type(result).__name__ == "LazyFrame"
        result = result.collect() if is_lazy else result
        self.tell(None, lambda _: self._take(result, number))
        return result.lazy() if is_lazy else result

    def _take(self, result: Any, number: int) -> None:
        if (table := self._order.table) is None:
            if (frame := reads.as_frame(result, number)) is not None:
                self._inputs.reads[number] = frame
            return
        for _, start, rows in (place for place in table.places if place[0] == number):
            reads.refill(result, number, table.frame[self._order.changed].iloc[start : start + rows])

    def _draw(self, original: Any, splitter: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Give the folds of the first repeat. From other labels, a stratified splitter would draw others."""
        rows, turn = shape_of(args[0] if args else kwargs.get("X"))[0], len(self._tape)
        if turn < len(self._order.tape) and self._order.tape[turn][0] == rows:
            self._tape.append(entry := self._order.tape[turn])
            np.random.set_state(entry[2])
            random.setstate(entry[3])
            drawn, rest = entry[1], iter(())
        else:
            rest = iter(original(splitter, *args, **kwargs))
            drawn = list(islice(rest, _MOST_FOLDS))
            self._tape.append((rows, drawn, np.random.get_state(), random.getstate()))
        self.tell(None, lambda _: self._inputs.folds_known(drawn))
        return chain(drawn, rest)


class _InputRecorder(Recorder):
    """Takes the features whole at the places that were asked for, and follows no score."""

    def __init__(self, order: Order, made_at: dict[str, Location], stop: Callable[[], NoReturn]) -> None:
        super().__init__(False, lambda: None)
        self.reads: dict[int, pd.DataFrame] = {}
        self.tables: dict[Site, reads.Table] = {}
        self.evaluations: dict[Hashable, Evaluation] = {}
        self._asked_for, self._made_at, self._stop = order, made_at, stop
        self._waiting = dict(order.sites)  # with the predictions that are still to come
        self._trained: dict[Site, tuple[Matcher, Match | None, Evaluation]] = {}
        self._open: Site | None = None  # a cross-validation whose folds are not yet known
        self._transformed: deque[tuple[Any, Any]] = deque(maxlen=10)  # the key of an output, and its input
        self._turns: Counter[Site] = Counter()

    def frame(self, *_: Any) -> None:
        pass

    def step(
        self, caller: Caller, method: str, estimator: Any, X: Any, y: Any
    ) -> Callable[[Any], None] | None:
        """Keep what went into a transformer, in which rows and columns are easier to tell."""
        if method not in ("transform", "fit_transform") or (given := snapshot(tabular(X))) is None:
            return None

        def finish(result: Any) -> None:
            if (output := sketch(some_rows(tabular(result)))) and shape_of(result)[0] == given.shape[0]:
                self._transformed.append((output.column_keys, given))

        return finish

    def _untransformed(self, rows: Rows) -> Rows:
        for keys, given in reversed(self._transformed):
            mine = sketch(rows.probes)
            if mine and given.shape[0] == rows.count and np.array_equal(keys, mine.column_keys):
                indexes = [*rows.indexes, *([given.index] if isinstance(given, pd.DataFrame) else [])]
                rows = replace(rows, X=given, probes=some_rows(given), indexes=indexes)
        return rows

    def metric(self, *_: Any) -> None:
        pass

    def _rows(
        self, caller: Caller, X: Any, y: Any, fits: bool = False, of: Training | None = None
    ) -> Rows | None:
        rows = super()._rows(caller, X, y, fits, of)
        site = of.rows.site if of else rows.site if rows else None
        if rows and site and site in self._waiting:
            rows.X, rows.side = snapshot(tabular(X)), None
            if of is None:
                self._train(site, caller, rows)
            else:
                self._ask(site, caller, rows)
                self._done(site, self._waiting[site] - 1)
        return rows

    def _begin(self, caller: Caller, kind: Any, call: str, X: Any, y: Any, groups: Any) -> Split | None:
        split = super()._begin(caller, kind, call, X, y, groups)
        if split and split.site and split.site in self._waiting:
            table = snapshot(tabular(X))
            indexes = [each.index for each in (X, y) if isinstance(each, pd.DataFrame | pd.Series)]
            near = [each for each in self._recent_by_hand() if each is not split]
            rows = Rows(
                0, caller.location, split.sketch.rows, some_rows(table), split.y, indexes, near, X=table
            )
            self._train(split.site, caller, rows)
            self._open = split.site
        return split

    def finish(self, split: Split, result: Any) -> None:
        super().finish(split, result)
        self.folds_known(split.pairs)

    def folds_known(self, pairs: list[Any]) -> None:
        if site := self._open:
            self._open = None
            if site in self._trained:
                evaluation = self._trained[site][2]
                everything = np.arange(evaluation.parts[0].X.shape[0])
                folds = tuple((everything[train], everything[test]) for train, test in pairs[:10])
                self.evaluations[site] = replace(evaluation, folds=folds)
            self._done(site, 0)

    def _done(self, site: Site, left: int) -> None:
        self._waiting[site] = left
        if left <= 0:
            del self._waiting[site]
        if not self._waiting:
            self._stop()

    def _train(self, site: Site, caller: Caller, rows: Rows) -> None:
        reach, given = _in_reach(caller, rows), self._asked_for.table
        plain = self._untransformed(rows)
        options = [
            (table, Matcher(table.frame)) for table in ([given] if given else reads.tables(self.reads))
        ]
        matches = [(table, matcher, matcher.match(plain, reach)) for table, matcher in options]
        if not (matches := [each for each in matches if each[2] or given]):
            return
        table, matcher, match = max(matches, key=lambda each: bool(each[2] and each[2].labels))
        names = {} if rows.names else matcher.names(rows, reach)
        if plain.names and not (names or rows.names) and len(plain.names) == rows.probes.shape[1]:
            names = {f"column {number}": str(name) for number, name in enumerate(plain.names)}
        evaluation = Evaluation(
            (as_inputs(rows, match.rows if match else None),), made_at=dict(self._made_at), names=names
        )
        if match:
            evaluation = replace(evaluation, labels=match.labels, labels_are_own=match.labels_are_own)
        self.tables[site], self._trained[site] = table, (matcher, match, evaluation)

    def _ask(self, site: Site, caller: Caller, rows: Rows) -> None:
        """Keep a model's last prediction of held-out rows, which is its final score."""
        self._turns[site] += 1
        if site not in self._trained:
            return
        matcher, trained, evaluation = self._trained[site]
        found = (
            match.rows
            if (match := matcher.match(self._untransformed(rows), _in_reach(caller, rows)))
            else None
        )
        if self._asked_for.table is None and trained:
            found = matcher.remainder(trained, rows.count) if found is None else found
            if found is None or not len(new := np.setdiff1d(found[found >= 0], trained.rows)):
                return
            if (
                self.tables[site].frame[list(trained.labels)].iloc[new].isna().all(axis=None)
                and trained.labels
            ):
                return
            if site in self.evaluations and np.isin(trained.rows, found).all():
                return
        elif self._waiting[site] > 1:
            return
        parts = *evaluation.parts, as_inputs(rows, found)
        self.evaluations[site] = replace(evaluation, parts=parts, turn=self._turns[site])


def _in_reach(caller: Caller, rows: Rows) -> Reach:
    tables = {id(split.X): Source(tabular(split.X)) for split in rows.near if not split.is_row_numbers}
    picks = [
        Pick(np.asarray(taken), np.asarray(rest), split.sketch.rows)
        for split in reversed(rows.near)
        for pair in split.pairs[-10:]
        for taken, rest in (pair[:2], pair[1::-1])
        if np.shape(taken) == (rows.count,) and taken.dtype.kind in "iu"
    ]
    for value in caller.variables():
        if type(value).__module__.partition(".")[0] not in ("numpy", "pandas", "polars"):
            continue
        shape = getattr(value, "shape", ())
        if not isinstance(shape, tuple) or not shape or shape[0] < rows.count:
            continue
        if len(shape) > 1 and len(tables) < _MOST_TABLES and (table := tabular(value)) is not None:
            tables[id(value)] = Source(table)
        elif len(shape) == 1 and (column := np.asarray(value)).dtype.kind == "b":
            picks += [
                Pick(np.flatnonzero(m), None, len(m)) for m in (column, ~column) if m.sum() == rows.count
            ]
        elif len(shape) == 1 and column.dtype.kind in "iu" and len(np.unique(column)) == shape[0]:
            # A permutation is cut in two.
            picks += [
                Pick(column[: rows.count], column[rows.count :] if shape[0] > rows.count else None),
                Pick(column[-rows.count :]),
            ]
    return Reach(list(tables.values()), picks)
