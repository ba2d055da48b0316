"""Finds, in a table of the script's, the very rows that a model was given."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.data.labels import restates
from cvaudit.data.table import spread_rows
from cvaudit.runtime.copies import PROBES, take
from cvaudit.runtime.lineage import Lineage, through
from cvaudit.runtime.links import link_by_names
from cvaudit.runtime.records import Rows, Source
from cvaudit.runtime.sketch import Sketch, sketch


def place(rows: Rows, table: Source, lineage: Lineage, least: float = 0.9) -> Array | None:
    """Return each row's position in the table, or -1. None if they are not its rows, or it cannot be told.

    `least` is the share of them that must be beyond doubt.
    """
    if rows.side and rows.side.split.X is table.X:
        return rows.side.positions
    if rows.sketch is None or table.sketch is None:
        return None
    guesses = list(_guesses(rows, table))
    for positions in guesses:
        if _has_equal_columns(rows, table, positions):
            return positions
    if (found := _by_values(rows.sketch, table.sketch, lineage, least)) is not None:
        # The rows in doubt are those in which the script filled or changed a value.
        agreeing = (each for each in guesses if (each == found)[found >= 0].all())
        return next(agreeing, _bridged(found))
    for step, sources in lineage.ancestors(rows.sketch, rows.order):
        if (found := _by_values(step.source, table.sketch, lineage, least)) is not None and (
            sources >= 0
        ).any():
            return through(sources, found)
    return next((positions for positions in guesses if _has_equal_labels(rows, table, positions)), None)


def find_columns(rows: Rows, table: Source, positions: Array | None) -> tuple[int, ...] | None:
    """Return the table's columns that an array is made of; None unless they are all there, unchanged."""
    if positions is None or rows.names or positions.min() < 0:
        return None
    mine, theirs = sketch(rows.probes), sketch(take(table.X, positions[spread_rows(rows.count, PROBES)]))
    if mine is None or theirs is None or mine.width >= theirs.width or not mine.shares_columns(theirs).all():
        return None
    first = {key: column for column, key in reversed(list(enumerate(theirs.column_keys)))}
    return tuple(sorted({first[key] for key in mine.column_keys}))


def _guesses(rows: Rows, table: Source) -> Iterator[Array]:
    if isinstance(table.X, pd.DataFrame) and table.X.index.is_unique:
        for index in rows.indexes:
            if (
                index.nlevels == table.X.index.nlevels
                and (found := table.X.index.get_indexer(index)).min() >= 0
            ):
                yield found
    if table.sketch and rows.count <= table.sketch.rows:
        yield np.arange(rows.count)
        yield np.arange(table.sketch.rows - rows.count, table.sketch.rows)


def _has_equal_columns(rows: Rows, table: Source, positions: Array) -> bool:
    mine, theirs = rows.probes, take(table.X, positions[spread_rows(rows.count, PROBES)])
    if isinstance(mine, pd.DataFrame) and isinstance(theirs, pd.DataFrame) and theirs.columns.is_unique:
        shared = [name for name in mine.columns if name in theirs.columns]
        mine, theirs = mine[shared], theirs[shared]
    a, b = sketch(mine), sketch(theirs)
    if a is None or b is None or (a.plain.all() and not a.names):
        return False
    return bool(a.shares_columns(b).all())


def _by_values(mine: Sketch, theirs: Sketch, lineage: Lineage, least: float) -> Array | None:
    found = lineage.link(mine, theirs)
    if not found and mine.rows > theirs.rows and mine.names and theirs.names:
        found = link_by_names(mine, theirs)  # copies have made a part longer than its table
    if not found or (found.certain >= 0).mean() < least:
        return None
    # A lag holds the values of the column that it was made from, in other rows.
    if not found.whole and mine.names and theirs.names:
        names = [(mine.names[a], theirs.names[b]) for a, b in found.columns.items()]
        if not any(a == b or not isinstance(a, str) for a, b in names):
            return None
    return found.certain


def _bridged(positions: Array) -> Array:
    """Place the rows between two placed ones, where just as many lie between those in the table."""
    steps = np.arange(len(positions))
    offsets = pd.Series(positions - steps).where(positions >= 0)
    return np.where(
        offsets.ffill() == offsets.bfill(), offsets.ffill().fillna(0).astype(int) + steps, positions
    )


def _has_equal_labels(rows: Rows, table: Source, positions: Array) -> bool:
    if rows.y is None or not isinstance(table.X, pd.DataFrame):
        return False
    probes = spread_rows(rows.count, PROBES)
    labels = np.asarray(rows.y)[probes]
    is_telling = int(np.count_nonzero(labels[1:] != labels[:-1])) >= 10
    columns = table.X.iloc[positions[probes], -200:].items()
    return is_telling and any(restates(column, labels) for _, column in columns)
