"""Notices labels, groups or times that are in another order than the rows of X."""

from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Array, Column, Table
from cvaudit.data.table import spread_rows
from cvaudit.errors import InputError
from cvaudit.model import Statement

_MOST_ROWS, _MOST_COLUMNS = 30_000, 50


def check_alignment(table: Table, X: Any, **others: Any) -> list[Statement]:
    """scikit-learn pairs rows by position. Raise InputError where the indexes show that this is wrong.

    `reset_index` on one side looks just like a shuffle of the other, so then the values decide.
    """
    indexed = {n: v for n, v in {"X": X, **others}.items() if isinstance(v, pd.Series | pd.DataFrame)}
    if not indexed:
        return []
    first, statements = next(iter(indexed)), []
    index = indexed.pop(first).index
    columns = [table[table.names[at]] for at in spread_rows(len(table.names), _MOST_COLUMNS)]
    for role, given in indexed.items():
        if given.index.equals(index) or not given.size:
            continue
        values = Column(role, given if given.ndim == 1 else given.iloc[:, 0], "")
        source = _positions(index, given.index)
        rows = np.flatnonzero(source >= 0)
        by_position, by_label = values.codes[rows], values.codes[source[rows]]
        # An even shift is meant: it makes the next row's value the target.
        if (by_position == by_label).all() or not np.ptp(source[rows] - rows):
            continue
        fellows = [Column(n, v, "") for n, v in indexed.items() if v.ndim == 1 and v.index.equals(index)]
        own = [table[name] for name in table.names if name == values.values.name]
        witnesses = own or [column for column in columns + fellows if not _is_sorted(column, rows, source)]
        as_passed, realigned = (_likeness(witnesses, rows, codes) for codes in (by_position, by_label))
        is_reordered = len(rows) == len(index) and as_passed <= 2 * realigned + 1
        was_reset = any(side.equals(pd.RangeIndex(len(index))) for side in (index, given.index))
        if realigned > 2 * as_passed + 3 or (is_reordered and not was_reset):
            raise InputError(
                f"The index of {role} is in another order than that of {first}, but rows are paired by"
                f" position. Pass {role}.loc[{first}.index]; if the rows are in step, pass {role}.to_numpy()."
            )
        if is_reordered:
            text = f"{role} was paired with {first} by position, although its index is in another order."
            statements.append(Statement("assumed", text))
    return statements


def _positions(index: pd.Index, other: pd.Index) -> Array:
    """Return where each label stands in the other index, or -1. Repeats are matched in turn."""
    labels = np.split(pd.factorize(index.to_flat_index().append(other.to_flat_index()))[0], 2)
    own, theirs = (pd.MultiIndex.from_arrays([c, pd.Series(c).groupby(c).cumcount()]) for c in labels)
    return np.asarray(theirs.get_indexer(own))


def _is_sorted(column: Column, rows: Array, source: Array) -> bool:
    """A column by which either side is sorted agrees with anything else that is sorted."""
    orders = (np.diff(column.codes[order]) for order in (rows, rows[np.argsort(source[rows])]))
    return any((steps >= 0).all() or (steps <= 0).all() for steps in orders)


def _likeness(columns: list[Column], rows: Array, codes: Array) -> float:
    """Return by how many standard errors, past chance, rows with close codes are alike in these columns."""
    total, some = 0.0, spread_rows(len(rows), _MOST_ROWS)
    rows, codes = rows[some], codes[some]
    for column in columns:
        # Either may tell the other: a group fixes its label, but a label not its group.
        own = column.codes[rows]
        total += max(_follows(own, codes) - 3, _follows(codes, own) - 3, 0)
    return total


def _follows(values: Array, order: Array) -> float:
    mixed = np.random.default_rng(0).permutation(len(order))
    ordered, pairs = values[mixed[np.argsort(order[mixed], kind="stable")]], len(order) - 1
    if not ordered.std():
        return 0.0
    scores = (ordered - ordered.mean()) / ordered.std()
    # Neighbours show any kind of likeness. A trend shows a weak one sooner.
    products, trend = scores[1:] * scores[:-1], np.linspace(-1, 1, len(order)) * np.sqrt(3 / len(order))
    return float(max(products.sum() / np.sqrt(max(products @ products, pairs / 2)), abs(scores @ trend)))
