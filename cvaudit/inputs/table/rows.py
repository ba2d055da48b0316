"""Reads the files of one audit into the rows that are audited."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cvaudit.errors import InputError
from cvaudit.facts.table import Array, find_column, literal
from cvaudit.inputs.table.read import Sheet, read_table
from cvaudit.model import Statement
from cvaudit.options import TableOptions
from cvaudit.words import count, listing


@dataclass
class Rows:
    frame: pd.DataFrame
    load: str
    statements: list[Statement]
    index_columns: list[str]  # saved row labels, which are no features
    training_rows: int  # those that came from the first file
    numbers: Array | None = None  # positions in the file, when rows were left out
    test: pd.DataFrame | None = None


def read_rows(options: TableOptions) -> Rows:
    first = read_table(options.data, options)
    rows = Rows(first.frame, first.load, first.statements, first.index_columns, len(first.frame))
    if options.holdout:
        _append_holdout(rows, _read_beside(first, options.holdout, options), options.holdout)
    if options.test:
        test = _read_beside(first, options.test, options)
        rows.test = test.frame
        rows.statements += test.statements
    _leave_out_unlabelled(rows, [find_column(name, list(rows.frame)) for name in options.target])
    return rows


def _read_beside(first: Sheet, path: str, options: TableOptions) -> Sheet:
    """Read a second table, with its columns named as in the first."""
    sheet = read_table(path, options, beside=first)
    names = {name.strip().casefold(): name for name in first.frame}
    renamed = {
        n: names[key] for n in sheet.frame if n not in first.frame and (key := n.strip().casefold()) in names
    }
    if renamed:
        sheet.frame = sheet.frame.rename(columns=renamed)
        sheet.load += f".rename(columns={renamed!r})"
    return sheet


def _append_holdout(rows: Rows, holdout: Sheet, path: str) -> None:
    if absent := [repr(n) for n in rows.frame if n not in holdout.frame and n not in rows.index_columns]:
        raise InputError(
            f"The hold-out {path} lacks {listing(absent)}. It needs the same columns, labels included;"
            " give rows without labels as --test."
        )
    rows.frame = pd.concat([rows.frame, holdout.frame], ignore_index=True)[list(rows.frame)]
    rows.load = f"pd.concat([{rows.load}, {holdout.load}], ignore_index=True)"
    rows.statements += holdout.statements


def _leave_out_unlabelled(rows: Rows, targets: list[str]) -> None:
    labelled = rows.frame[targets].notna().all(axis=1).to_numpy()
    if labelled.all():
        return
    if not labelled.any():
        raise InputError(f"No row has a value in {listing(map(repr, targets))}.")
    unlabelled = count(int((~labelled).sum()), "row")
    rows.statements.append(Statement("left out", f"Left out: {unlabelled} with no {listing(targets)}."))
    rows.numbers, rows.training_rows = np.flatnonzero(labelled), int(labelled[: rows.training_rows].sum())
    rows.frame = rows.frame[labelled].reset_index(drop=True)
    rows.load += f".dropna(subset={literal(targets)})"
