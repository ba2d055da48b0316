"""Follows a table back through the steps that made it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvaudit.data import Array
from cvaudit.runtime.links import Link, link
from cvaudit.runtime.records import Application
from cvaudit.runtime.sketch import Sketch

_MOST_ANCESTORS = 60
_NEARLY_ALL = 0.99


class Ancestor(NamedTuple):
    application: Application
    rows: Array  # for each row of the table, its position in the step's input, or -1


class Lineage:
    def __init__(self, applications: list[Application]) -> None:
        self._applications = applications
        self._links: dict[tuple[bytes, bytes], Link | None] = {}

    def link(self, mine: Sketch, theirs: Sketch) -> Link | None:
        key = mine.digest, theirs.digest
        if key not in self._links:
            self._links[key] = link(mine, theirs)
        return self._links[key]

    def parents(self, table: Sketch, before: int) -> Iterator[tuple[Application, Link]]:
        """Yield the steps whose output is in a table, latest first."""
        explained: list[tuple[set[int], Array]] = []
        for step in reversed(self._applications):
            if step.order >= before or not (found := self.link(table, step.output)):
                continue
            columns, rows = set(found.columns), found.rows >= 0
            if any(columns <= done and covered[rows].all() for done, covered in explained):
                continue
            if self._resampled(table, step, found) if step.resamples else _shows_in(table, step, found):
                yield step, found
                if found.whole and rows.all():
                    return
                explained.append((columns, rows))

    def ancestors(self, table: Sketch, before: int) -> list[Ancestor]:
        found: list[Ancestor] = []
        waiting = [(table, np.arange(table.rows), before)]
        while waiting and len(found) < _MOST_ANCESTORS:
            child, rows, order = waiting.pop(0)
            for step, to_output in self.parents(child, order):
                if all(step is not ancestor.application for ancestor in found):
                    sources = through(rows, to_output.rows)
                    if step.resamples:
                        kept = self.link(step.output, step.source)
                        sources = through(sources, kept.rows) if kept else np.full(table.rows, -1)
                    found.append(Ancestor(step, sources))
                    waiting.append((step.source, sources, step.order))
        return found

    def seen_by_fit(self, ancestor: Ancestor) -> Array:
        """Return which rows of the table the step was fitted on."""
        step, rows = ancestor
        if step.fit is None or step.fit.source is step.source:
            return (rows >= 0) & (step.fit is not None)
        found = self.link(step.source, step.fit.source)
        return (rows >= 0) & (found.among()[rows] if found and found.whole else False)

    def rows_of(self, table: Sketch, other: Sketch, before: int) -> Array | None:
        """Return which rows of `table` are in `other`, also when steps lie between the two."""
        if found := self.link(table, other):
            return found.among()
        for step, rows in self.ancestors(other, before):
            if found := self.link(table, step.source):
                return found.among(rows)
        return None

    def _resampled(self, table: Sketch, step: Application, found: Link) -> bool:
        """Whether a table came out of a sampler, and not from the rows that went in."""
        if (found.rows >= 0).mean() < _NEARLY_ALL or step.output.digest == step.source.digest:
            return False
        if not (before := self.link(table, step.source)):
            return True
        here, there = before.counts()
        has_new_rows = bool((here > there).any())
        return has_new_rows or (step.output.rows < step.source.rows and table.rows > step.output.rows / 2)


def through(rows: Array, positions: Array) -> Array:
    """Look rows up in a further mapping. -1 stays -1."""
    return np.where(rows >= 0, positions[rows], -1)


def _shows_in(table: Sketch, step: Application, found: Link) -> bool:
    """Whether what a table shares with a step's output is that step's work, and not just its input."""
    source, output = step.source, step.output
    if source.rows != output.rows:
        return False
    shared = np.fromiter(found.columns.values(), int)
    changed = ~output.shares_columns(source)
    matched = found.rows[found.rows >= 0]
    if not changed.any():
        # It only chose columns, so the table must hold that very choice, and none of the others.
        chose = output.width < source.width and len(set(shared)) == output.width
        exact = found.whole or _lacks_the_rest(table, step)
        return chose and exact and len(matched) >= _NEARLY_ALL * table.rows
    if source.width == output.width and (source.row_keys[matched] == output.row_keys[matched]).all():
        return False  # only rows that it left as they were, as an imputer does with complete ones
    if found.whole:
        return True
    # Dummy columns and small whole numbers can be made in other ways.
    by_chance = (step.fit is not None and step.fit.composite) or not found.aligned
    return bool((changed & (output.fractional if by_chance else ~output.plain))[shared].any())


def _lacks_the_rest(table: Sketch, step: Application) -> bool:
    to_source = link(table, step.source)
    return to_source is not None and len(to_source.columns) == step.output.width
