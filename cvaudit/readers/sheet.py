"""A table as it was read, with the pandas call that gives the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from cvaudit.data.table import literal
from cvaudit.model import Statement
from cvaudit.readers.content import spell_source

EXACT_IN_A_FLOAT = 2**53


@dataclass(frozen=True)
class Wanted:
    """What the audit will ask of a table. Column names are folded."""

    named: frozenset[str] = frozenset()  # every column that an option names
    keys: frozenset[str] = frozenset()  # ids, which stay what they are
    labels: frozenset[str] = frozenset()
    times: frozenset[str] = frozenset()
    dropped: frozenset[str] = frozenset()
    as_text: frozenset[str] = frozenset()  # text in another file of this audit, so text here too
    dates_as_text: bool = False  # the user's own pipeline will get the columns, as pandas gives them
    typed_cells: bool = False  # a workbook, whose real numbers have no decimal mark to choose
    sheet: str | None = None
    decimal: str | None = None


@dataclass
class Sheet:
    frame: pd.DataFrame
    load: str
    statements: list[Statement] = field(default_factory=list)
    index_columns: list[str] = field(default_factory=list)  # saved row labels, which are no features
    decimal: str | None = None  # "point" or "comma", where the file settles it

    typed: bool = False  # the format stores each column's type
    is_folder: bool = False  # its rows are files

    def apply(self, frame: pd.DataFrame, call: str, remark: str = "") -> None:
        """Take a tidied frame, and add to `load` the method call that gives it."""
        self.frame = frame
        self.load += call
        if remark:
            self.say(remark)

    def convert(self, columns: Mapping[str, Any], expression: str, remark: str = "") -> None:
        """Replace columns by what an expression of `d[c]` gives."""
        # Assigning them one by one is quadratic.
        frame, new = self.frame, pd.DataFrame(columns, index=self.frame.index)
        frame = pd.concat([frame.drop(columns=new.columns), new], axis=1)[frame.columns]
        self.apply(frame, conversion_call(list(columns), expression), remark)

    def say(self, remark: str) -> None:
        self.statements.append(Statement("read", remark))


def conversion_call(names: list[str], expression: str) -> str:
    return f".pipe(lambda d: d.assign(**{{c: {expression} for c in {literal(names)}}}))"


def pandas_call(reader: str, path: str, arguments: dict[str, Any]) -> str:
    spelled = "".join(f", {name}={literal(value)}" for name, value in arguments.items())
    return f"pd.{reader}({spell_source(path)}{spelled})"


def to_frame(table: pa.Table) -> pd.DataFrame:
    # One block a column spares a copy of every number, but makes wide frames slow.
    return table.to_pandas(date_as_object=False, split_blocks=table.num_columns < 100)
