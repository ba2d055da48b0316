"""Finds the rows and columns of one sketched table in another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.data.table import spread_rows
from cvaudit.runtime.sketch import Sketch, key_rows

_PROBES = 24
_LEAST_SHARED = 0.5  # of the rows of the smaller table


@dataclass(eq=False)
class Link:
    """How "my" table stands to "their" table."""

    rows: Array  # for each of my rows, a row of theirs that equals it on `columns`, or -1
    columns: dict[int, int]  # my position: their position
    mine: Array  # a key for each row, comparable between the two tables
    theirs: Array
    whole: bool = False  # the same columns, in the same order
    aligned: bool = False  # the same rows, in the same order

    @cached_property
    def certain(self) -> Array:
        """`rows`, without those that could be any of several of theirs."""
        if self.aligned:
            return self.rows
        repeated = pd.Index(self.theirs).duplicated(keep=False)
        return np.where(repeated[self.rows], -1, self.rows)

    def counts(self, their_rows: Array | None = None) -> tuple[Array, Array]:
        """For each of my rows: how often it occurs in my table, and among these rows of theirs."""
        theirs = self.theirs if their_rows is None else self.theirs[their_rows[their_rows >= 0]]
        codes, distinct = pd.factorize(self.mine)
        found = pd.Index(distinct).get_indexer(theirs)
        return np.bincount(codes)[codes], np.bincount(found[found >= 0], minlength=len(distinct))[codes]

    def among(self, their_rows: Array | None = None) -> Array:
        """Return which of my rows are surely among these of theirs. Having a twin there is not enough."""
        if their_rows is None:
            return self._among_all
        return self._among(*self.counts(their_rows))

    @cached_property
    def _among_all(self) -> Array:
        return self._among(*self.counts())

    @staticmethod
    def _among(here: Array, there: Array) -> Array:
        is_coarse = (here == 1).mean() < 0.5  # other rows of the same kind would hold these values too
        mask: Array = there == here if is_coarse else there >= here
        return mask


def link(mine: Sketch, theirs: Sketch) -> Link | None:
    if mine.width == theirs.width:
        everything = dict(enumerate(range(mine.width)))
        if np.array_equal(mine.row_keys, theirs.row_keys):
            return Link(np.arange(mine.rows), everything, mine.row_keys, mine.row_keys, True, True)
        if found := _join(mine.row_keys, theirs.row_keys, everything):
            found.whole = True
            # Rows that a step left alone match as well, while the others differ in a few columns.
            if mine.rows != theirs.rows or (found.rows >= 0).all():
                return found
            return _aligned(mine, theirs) or found
    return _aligned(mine, theirs) or _by_values(mine, theirs)


def link_by_names(mine: Sketch, theirs: Sketch) -> Link | None:
    """Join two frames on the columns that have the same name."""
    kept = [{(each.names or [])[at]: n for n, at in enumerate(each.kept)} for each in (mine, theirs)]
    if not (pairs := {a: kept[1][name] for name, a in kept[0].items() if name in kept[1]}):
        return None
    keys = key_rows(mine.cells[:, list(pairs)]), key_rows(theirs.cells[:, list(pairs.values())])
    return _join(*keys, {int(mine.kept[a]): int(theirs.kept[b]) for a, b in pairs.items()})


def _join(mine: Array, theirs: Array, columns: dict[int, int]) -> Link | None:
    small, large = sorted((mine, theirs), key=len)
    if len(small) > 1000 and not pd.Index(large).isin(small[spread_rows(len(small), 50)]).any():
        return None
    if (index := pd.Index(theirs)).is_unique:  # which builds the table that the look-up needs
        rows = index.get_indexer(mine)
    else:
        first = np.flatnonzero(~index.duplicated())
        rows = np.append(first, -1)[index[first].get_indexer(mine)]
    return Link(rows, columns, mine, theirs) if (rows >= 0).sum() >= _LEAST_SHARED * len(small) else None


def _aligned(mine: Sketch, theirs: Sketch) -> Link | None:
    if mine.rows != theirs.rows:
        return None
    first = np.flatnonzero(~pd.Index(theirs.column_keys).duplicated())
    found = pd.Index(theirs.column_keys[first]).get_indexer(mine.column_keys)
    if not ((found >= 0) & ~mine.plain).any():
        return None
    columns = {int(column): int(first[found[column]]) for column in np.flatnonzero(found >= 0)}
    return Link(np.arange(mine.rows), columns, mine.row_keys, mine.row_keys, aligned=True)


def _by_values(mine: Sketch, theirs: Sketch) -> Link | None:
    """Pair columns by the values that they hold, and join on those."""
    if mine.rows <= theirs.rows:
        pairs = _pair_columns(mine, theirs)
    else:
        pairs = {a: b for b, a in _pair_columns(theirs, mine).items()}
    telling = [a for a in pairs if mine.fractional[mine.kept[a]]]
    # A column can hold the right values in the wrong rows, as one that was shifted does.
    for attempt in dict.fromkeys([tuple(pairs), tuple(telling), tuple(telling[:1])]):
        columns = {int(mine.kept[a]): int(theirs.kept[pairs[a]]) for a in attempt}
        if all(mine.plain[a] or theirs.plain[b] for a, b in columns.items()):
            continue
        keys = key_rows(mine.cells[:, list(attempt)]), key_rows(theirs.cells[:, [pairs[a] for a in attempt]])
        if (found := _join(*keys, columns)) and (telling or len(attempt) > 1):
            return found
    return None


def _pair_columns(small: Sketch, large: Sketch) -> dict[int, int]:
    """Return, as positions in `cells`, the column of `large` that holds each column's values."""
    sample = small.cells[spread_rows(small.rows, 8 * _PROBES)]
    probes = [pd.unique(column)[:_PROBES] for column in sample.T]
    if not probes or not large.cells.size:
        return {}
    wanted = pd.Index(np.unique(np.concatenate(probes)))
    found = wanted.get_indexer(large.cells.ravel())
    hits = np.flatnonzero(found >= 0)
    holds = np.zeros((len(wanted), len(large.kept)), dtype=bool)
    holds[found[hits], hits % len(large.kept)] = True
    pairs: dict[int, int] = {}
    for column, values in enumerate(probes):
        share = holds[wanted.get_indexer(values)].mean(axis=0)
        candidates = np.flatnonzero(share >= max(share.max(), 0.9)).tolist()
        name = small.names and small.names[small.kept[column]]
        named = [
            c
            for c in candidates
            if isinstance(name, str) and large.names and large.names[large.kept[c]] == name
        ]
        # A few small numbers are found in many columns, so only a name can pair them.
        chosen = named or (candidates if len(values) >= min(_PROBES, small.rows // 2) // 2 else [])
        if len(chosen) == 1 and chosen[0] not in pairs.values():
            pairs[column] = chosen[0]
    return pairs
