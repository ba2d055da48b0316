"""Finds a model's rows, and the column of its labels, in the table as it was read.

The features may all have been computed since. So there are many guesses, and the labels confirm one.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.data.table import distinct_names, spread_rows
from cvaudit.experiment.values import Inputs
from cvaudit.runtime.copies import PROBES, some_rows, take
from cvaudit.runtime.lineage import Lineage, through
from cvaudit.runtime.placing import place
from cvaudit.runtime.records import Rows, Source
from cvaudit.runtime.sketch import sketch

_MOST_LEVELS, _FEWEST_CHANGES, _MOST_OUTPUTS, _MOST_LOOKED_UP = 12, 8, 5, 200
_BY_KEY = (-1, -1)  # in place of a feature and a column
_LEAST_SHARE = 0.4  # of a model's rows must be the table's; a sampler may have made the others


class Pick(NamedTuple):
    """Positions that the script may have taken rows by."""

    taken: Array
    rest: Array | None = None  # the other side, where a splitter gave one
    of: int | None = None  # how many rows they were taken from


class Reach(NamedTuple):
    """What is in the script's variables."""

    tables: list[Source]
    picks: list[Pick]


class Match(NamedTuple):
    rows: Array
    labels: tuple[str, ...] = ()
    labels_are_own: bool = True
    rest: Array | None = None  # the rows that were left when these were taken


class _Guess(NamedTuple):
    rows: Array
    is_sure: bool = False  # the values of the features bear it out
    rest: Array | None = None
    pairing: tuple[int, int] | None = None  # the feature that was looked up, and in which column


class Matcher:
    def __init__(self, table: pd.DataFrame) -> None:
        self._table, self._source, self._lineage = table, Source(table), Lineage([])
        self._pairing: tuple[int, int] | None = None  # one that the labels have confirmed
        self._numbers = np.column_stack([_as_numbers(column) for _, column in table.items()])

    def match(self, rows: Rows, reach: Reach) -> Match | None:
        outputs = [] if rows.y is None else list(np.asarray(rows.y).reshape(rows.count, -1).T[:_MOST_OUTPUTS])
        for guess in self._guesses(rows, reach, outputs[:1]):
            if (guess.rows >= 0).mean() < _LEAST_SHARE:
                continue
            labels = [self._label_column(guess, y, getattr(rows.y, "name", None)) for y in outputs]
            if labels and labels[0]:
                self._pairing = guess.pairing
                return Match(guess.rows, tuple(dict.fromkeys(filter(None, labels))), True, guess.rest)
            if outputs and (melted := self._melted(guess, outputs[0])):
                self._pairing = guess.pairing
                return Match(guess.rows, melted, True, guess.rest)
            if guess.is_sure:
                holders = tuple(name for y in outputs[:1] for name in self._holders(y))
                return Match(guess.rows, holders[:1], False, guess.rest)
        return None

    def remainder(self, trained: Match, count: int) -> Array | None:
        """Guess the rows of a prediction, when nothing in it tells. Too late a guess blames nothing."""
        if trained.rest is not None and len(trained.rest) == count:
            return trained.rest
        later = np.arange(trained.rows.max() + 1, len(self._table))
        return later[-count:] if len(later) >= count and trained.rest is None else None

    def names(self, rows: Rows, reach: Reach) -> dict[str, str]:
        """Return the names that the columns of an array have in some frame."""
        mine = sketch(rows.probes)
        names: dict[str, str] = {}
        for table in (self._source, *reach.tables):
            if mine and isinstance(table.X, pd.DataFrame) and (found := self._place(rows, table)) is not None:
                theirs = sketch(take(table.X, found[spread_rows(rows.count, PROBES)]))
                known = dict(zip(theirs.column_keys, table.X.columns, strict=True)) if theirs else {}
                names = {
                    f"column {n}": known[k]
                    for n, k in enumerate(mine.column_keys)
                    if isinstance(known.get(k), str)
                } | names
        return names

    def _place(self, rows: Rows, table: Source) -> Array | None:
        return place(rows, table, self._lineage, _LEAST_SHARE)

    def _guesses(self, rows: Rows, reach: Reach, labels: list[Array]) -> Iterator[_Guess]:
        size = len(self._table)
        if (found := self._place(rows, self._source)) is not None:
            yield _Guess(found, self._is_unchanged(rows, self._source, found))
        bases, picks = [np.arange(size)], list(reach.picks)
        for table in reach.tables:
            found, base = self._place(rows, table), None
            if isinstance(table.X, pd.DataFrame):
                as_rows = Rows(0, rows.location, table.rows, some_rows(table.X), None, [table.X.index], [])
                as_rows.sketch = table.sketch
                if (base := self._place(as_rows, self._source)) is not None:
                    bases.append(base)
                is_known = base is not None and self._is_unchanged(as_rows, self._source, base)
                if found is not None and base is not None:
                    yield _Guess(through(found, base), is_known and self._is_unchanged(rows, table, found))
                if found is not None and base is None and (keyed := self._by_key(table.X)) is not None:
                    yield _Guess(through(found, keyed), self._pairing == _BY_KEY, None, _BY_KEY)
            if found is not None and found.min() >= 0:
                picks.append(Pick(found, None, table.rows))
        for index in rows.indexes if self._table.index.is_unique else ():
            if index.nlevels == self._table.index.nlevels:
                yield _Guess(self._table.index.get_indexer(index))
            if index.dtype.kind in "iu":
                picks.append(Pick(index.to_numpy()))
        for pick in (*picks, Pick(np.arange(rows.count), np.arange(0), rows.count)):
            # Lags cost a series its first rows, and a target that lies ahead its last.
            ends = [np.arange(size - pick.of, size), np.arange(pick.of)] if pick.of and pick.of < size else []
            for base in (*bases, *ends):
                if len(base) == pick.of or (
                    pick.of is None and 0 <= pick.taken.min() <= pick.taken.max() < len(base)
                ):
                    rest = np.delete(base, pick.taken) if pick.rest is None else base[pick.rest]
                    yield _Guess(base[pick.taken], rest=rest if len(rest) else None)
        for base in bases[1:]:
            if len(base) > rows.count:
                yield _Guess(base[: rows.count], rest=base[rows.count :])
                yield _Guess(base[-rows.count :], rest=base[: -rows.count])
        for y in labels:
            yield from self._by_labels(y)
        yield from self._by_features(rows)

    def _by_key(self, frame: pd.DataFrame) -> Array | None:
        """Place the rows of a reshaped frame by a date or an id that tells the table's rows apart."""
        for name in frame.columns.intersection(self._table.columns) if frame.columns.is_unique else ():
            keys = self._table[name]
            if frame[name].dtype.kind == "M" and keys.dtype.kind == "O":
                keys = pd.to_datetime(keys, errors="coerce")
            if keys.is_unique and (found := pd.Index(keys).get_indexer(frame[name])).min() >= 0:
                return np.asarray(found)
        return None

    def _melted(self, guess: _Guess, y: Array) -> tuple[str, ...]:
        """Return the columns of a wide table, one for each series, that together hold the labels."""
        if y.dtype.kind not in "iuf" or guess.rows.min() < 0 or len(pd.unique(y)) <= _MOST_LEVELS:
            return ()
        holds = self._numbers[guess.rows] == y[:, None]
        is_series = holds.sum(axis=0) > 0.5 * len(np.unique(guess.rows))
        return tuple(self._table.columns[is_series]) if holds[:, is_series].any(axis=1).all() else ()

    def _by_features(self, rows: Rows) -> Iterator[_Guess]:
        """Look one feature up, which finds the real rows among any that were made up."""
        if hasattr(rows.X, "tocsr"):
            return
        known = self._numbers[:, :_MOST_LOOKED_UP].astype(np.float32)
        for feature, (_, column) in enumerate(pd.DataFrame(rows.X).iloc[:, :_MOST_OUTPUTS].items()):
            values = _as_numbers(column).astype(np.float32)
            held = np.isin(known, values).sum(axis=0)
            for position in (
                np.flatnonzero(held >= _LEAST_SHARE * rows.count) if column.dtype.kind == "f" else ()
            ):
                pairing = feature, int(position)
                yield _Guess(_look_up(values, known[:, position]), pairing == self._pairing, None, pairing)

    def _by_labels(self, y: Array) -> Iterator[_Guess]:
        """Look the labels themselves up: as one run of a column, or one by one."""
        for name in self._holders(y, least=2):
            codes, levels = pd.factorize(_comparable(self._table[name].to_numpy()))
            wanted = pd.Index(levels).get_indexer(_comparable(y))
            start = codes.astype(np.int64).tobytes().find(wanted.astype(np.int64).tobytes())
            if start >= 0 and not start % 8:
                yield _Guess(np.arange(len(y)) + start // 8)
            yield _Guess(_look_up(wanted, codes))

    def _holders(self, y: Array, least: int = _MOST_LEVELS) -> Iterator[str]:
        """Yield the columns that hold the values of these labels, in whatever rows."""
        values = pd.unique(_comparable(y[spread_rows(len(y), 50)]))
        if len(values) >= least and values.dtype.kind == "f":
            has_first = (self._numbers.astype(np.float32) == values[0]).any(axis=0)
            for position in np.flatnonzero(has_first):
                if np.isin(values, self._numbers[:, position].astype(np.float32)).all():
                    yield self._table.columns[position]

    def _is_unchanged(self, rows: Rows, table: Source, positions: Array) -> bool:
        """Whether a telling column is in both under one name, or every column of an array is."""
        probes = positions[spread_rows(rows.count, PROBES)]
        placed = np.flatnonzero(probes >= 0)
        mine, theirs = sketch(take(rows.probes, placed)), sketch(take(table.X, probes[placed]))
        if mine is None or theirs is None:
            return False
        if not (mine.names and theirs.names and isinstance(mine.names[0], str)):
            return bool(mine.shares_columns(theirs).all())
        return not set(zip(mine.names, mine.column_keys, strict=True)).isdisjoint(
            zip(theirs.names, theirs.column_keys, strict=True)
        )

    def _label_column(self, guess: _Guess, y: Array, name: Any) -> str | None:
        """Return the column that gives these labels: as it is, recoded, rescaled, or by a threshold."""
        placed = np.flatnonzero(guess.rows >= 0)
        probes = placed[spread_rows(len(placed), PROBES)]
        labels, columns = _as_numbers(pd.Series(y[probes])), self._numbers[guess.rows[probes]]
        classes, changes = len(np.unique(labels)), np.count_nonzero(np.diff(labels))
        is_whole = len(guess.rows) == len(self._table)
        is_telling = changes >= _FEWEST_CHANGES and not (np.diff(labels) >= 0).all()
        if classes < 2 or not (guess.is_sure or is_whole or is_telling):
            return None
        order = np.argsort(columns, axis=0)
        rises, steps = (
            np.diff(np.take_along_axis(columns, order, axis=0), axis=0),
            np.diff(labels[order], axis=0),
        )
        steps[np.isnan(rises)] = 0  # the script may have filled what is missing
        levels = (rises > 0).sum(axis=0) + 1
        is_function = ~((rises == 0) & (steps != 0)).any(axis=0) & (np.isnan(columns).mean(axis=0) < 0.5)
        is_monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
        fits = np.flatnonzero(
            is_function
            & (is_monotone | (levels <= max(_MOST_LEVELS, classes if classes < len(labels) / 4 else 0)))
        )
        is_equal = np.isclose(columns[:, fits], labels[:, None], rtol=1e-6).all(axis=0)
        ranked = sorted(zip(self._table.columns[fits] != name, ~is_equal, levels[fits], -fits, strict=True))
        return str(self._table.columns[-ranked[0][-1]]) if ranked else None


def as_inputs(rows: Rows, positions: Array | None) -> Inputs:
    X = rows.X
    if not hasattr(X, "tocsr"):
        X = pd.DataFrame(X).infer_objects().reset_index(drop=True)
        X = X.set_axis(
            distinct_names(X.columns) if rows.names else [f"column {n}" for n in X.columns], axis=1
        )
    return Inputs(X, None if rows.y is None else np.asarray(rows.y), positions)


def _look_up(values: Array, column: Array) -> Array:
    """Return the one row of a column that holds each value, or -1."""
    single = np.flatnonzero(~pd.Index(column).duplicated(keep=False))
    return np.asarray(np.append(single, -1)[pd.Index(column[single]).get_indexer(values)])


def _as_numbers(column: pd.Series) -> Array:
    column = column.infer_objects()
    if column.dtype.kind in "iufb":
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    codes = pd.factorize(column.astype(str).where(column.notna()), sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def _comparable(values: Array) -> Array:
    return values.astype(np.float32) if values.dtype.kind in "iufb" else values
