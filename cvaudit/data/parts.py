"""A split that is already made, and the files that rows stand for."""

from typing import NamedTuple

import numpy as np

from cvaudit.data.table import Array
from cvaudit.model import NotChecked


class Parts(NamedTuple):
    names: list[str]  # training first
    codes: Array  # each row's position in `names`, or -1
    code: str  # the expression that gives each row's name in a snippet
    column: str | None = None  # None when each part is a table of its own
    own_rows: Array | None = None  # then, each row's position in its table

    @property
    def labels(self) -> Array:
        labels: Array = np.array([*self.names, "unused"], dtype=object)[self.codes]
        return labels


class Files(NamedTuple):
    column: str
    paths: Array  # they hold ids, so they go into no report
    copies: Array  # one number for each file and its copies
    code: str  # the expression that gives those numbers in a snippet
    test_copies: Array  # the same numbers for the test rows
    doubts: tuple[NotChecked, ...] = ()  # about the files that could not be compared
