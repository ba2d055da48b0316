"""A split that is already made, and the files that rows stand for."""

from typing import NamedTuple

import numpy as np

from cvaudit.data.table import Array, literal
from cvaudit.model import NotChecked


class Parts(NamedTuple):
    names: list[str]  # training first
    codes: Array  # each row's position in `names`, or -1
    column: str | None = None  # None when each part is a table of its own
    tidying: str = ""  # the calls that give its values one spelling
    own_rows: Array | None = None  # with no column, each row's position in its table
    given_as: str = ""  # or the expression that holds the labels

    @property
    def labels(self) -> Array:
        labels: Array = np.array([*self.names, "unused"], dtype=object)[self.codes]
        return labels

    @property
    def code(self) -> str:
        """The expression that gives the labels in a snippet."""
        if self.given_as:
            return self.given_as
        if self.column:
            return f"df[{literal(self.column)}]{self.tidying}"
        starts = np.flatnonzero(np.diff(self.codes, prepend=-2))
        sizes = np.diff(starts, append=len(self.codes)).tolist()
        return f"np.repeat({literal([self.names[code] for code in self.codes[starts]])}, {sizes})"

    def select(self, kept: Array) -> "Parts | None":
        """Return the parts of some rows; None unless training and another part are left."""
        left = np.unique(self.codes[kept & (self.codes >= 0)])
        if len(left) < 2 or left[0]:
            return None
        return self._replace(
            names=[self.names[code] for code in left],
            codes=np.where(self.codes[kept] < 0, -1, np.searchsorted(left, self.codes[kept])),
            own_rows=None if self.own_rows is None else self.own_rows[kept],
        )


class Files(NamedTuple):
    column: str
    paths: Array  # they hold ids, so they go into no report
    copies: Array  # one number for each file and its copies
    code: str  # the expression that gives those numbers in a snippet
    test_copies: Array  # the same numbers for the test rows
    doubts: tuple[NotChecked, ...] = ()  # about the files that could not be compared
    looks: Array | None = None  # numbers that describe each image, for the built-in model
