"""Rows on their way to a split: their values, where each came from, and how far the values can be trusted."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.data.objects import index_levels
from cvaudit.data.table import distinct_names

# A RECODED column holds the values from before a scaler or an encoder. An UNKNOWN one holds those that
# it was computed from, or nothing. Neither may decide which rows are kept.
EXACT, RECODED, UNKNOWN = range(3)
MOST_CELLS = 500_000_000


@dataclass(frozen=True, eq=False)
class Frame:
    values: pd.DataFrame | pd.Series
    origin: pd.DataFrame  # the table whose rows these are, with the columns that were dropped since
    rows: Array  # positions in it
    doubts: Mapping[Hashable, int] = field(default_factory=dict)  # by column; a Series has it under None
    is_array: bool = False  # to the script, its columns have no names
    is_vague: bool = False  # the script kept only some of these columns
    per_turn: Literal["", "row", "window"] = ""  # what the script sees of it in each turn of a long loop

    @staticmethod
    def of(values: pd.DataFrame | pd.Series, context: pd.DataFrame | None = None) -> Frame:
        """Return a new table. `context` holds more columns of the same rows."""
        table = with_index_columns(values)
        if context is not None:
            table = pd.concat([table, context.drop(columns=table.columns, errors="ignore")], axis=1)
        return Frame(values, table, np.arange(len(values)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_column(self) -> bool:
        return isinstance(self.values, pd.Series)

    @property
    def table(self) -> pd.DataFrame:
        return self.values.to_frame() if self.is_column else self.values

    @property
    def context(self) -> pd.DataFrame:
        return self.origin.take(self.rows).reset_index(drop=True)

    @property
    def doubt(self) -> int:
        return max(self.doubts.values(), default=EXACT)

    @property
    def column_doubts(self) -> dict[Hashable, int]:
        return dict.fromkeys(self.table.columns, self.doubt) if self.is_column else dict(self.doubts)

    @property
    def exact(self) -> pd.DataFrame:
        return self.values.drop(columns=[name for name, doubt in self.doubts.items() if doubt])

    def holding(self, values: pd.DataFrame | pd.Series, doubt: int = EXACT, **changes: Any) -> Frame:
        """Return other values of the same rows. What was in doubt under a column's name stays so."""
        doubts: dict[Hashable, int] = {}
        if isinstance(values, pd.Series):
            doubts = {None: max(doubt, self.doubt)}
        elif doubt or self.doubt:
            own = self.doubt if self.is_column else EXACT
            doubts = {name: max(doubt, self.doubts.get(name, own)) for name in values.columns}
        return replace(self, values=values, doubts={name: n for name, n in doubts.items() if n}, **changes)

    def column(self, position: int) -> Frame:
        doubts: dict[Hashable, int] = {None: self.doubts.get(self.values.columns[position], EXACT)}
        return replace(self, values=self.values.iloc[:, position], doubts=doubts, is_vague=False)

    def take(self, positions: Any) -> Frame:
        taken = replace(self, values=self.values.iloc[positions], rows=self.rows[positions])
        return taken.as_array() if self.is_array else taken

    def as_array(self) -> Frame:
        return replace(self, values=self.values.reset_index(drop=True), is_array=True)

    def numbered(self) -> pd.Series:
        """Return each row's position under its label, for an operation on the index to pick from."""
        return pd.Series(np.arange(len(self)), index=self.values.index)

    def has_rows_of(self, other: Frame) -> bool:
        return self.origin is other.origin and np.array_equal(self.rows, other.rows)


def with_index_columns(values: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """Return a table with text names and numbered rows, in which a telling index has become columns."""
    table = values.to_frame() if isinstance(values, pd.Series) else values
    table = table.set_axis(distinct_names(table.columns), axis=1).reset_index(drop=True)
    levels = {name: at for name, at in index_levels(values.index).items() if name not in table}
    return table.assign(**{name: values.index.get_level_values(at).array for name, at in levels.items()})


def is_blank(values: object) -> bool:
    """Whether it is a table that the script has made to fill."""
    return isinstance(values, pd.DataFrame | pd.Series) and bool(values.isna().all(axis=None))
