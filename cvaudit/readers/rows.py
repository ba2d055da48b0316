"""Reads the files of one audit into the rows that are audited."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cvaudit.data.dates import read_times
from cvaudit.data.spelling import PADDING, unpadded
from cvaudit.data.table import (
    DECODED,
    Array,
    Column,
    Table,
    decoded,
    find_column,
    folded,
    holds_bytes,
    literal,
)
from cvaudit.errors import InputError
from cvaudit.model import Statement
from cvaudit.options import TableOptions
from cvaudit.readers.read import read_table
from cvaudit.readers.sheet import Sheet, Wanted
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
    wanted = _wanted(options)
    first, holdout, test = _read_together(
        [options.data, options.holdout, options.test], wanted, options.date_order
    )
    assert first is not None
    _check_names(first.frame, options)
    rows = Rows(first.frame, first.load, first.statements, first.index_columns, len(first.frame))
    if holdout and options.holdout:
        _append_holdout(rows, holdout, options.holdout)
    for path, sheet in ((options.holdout, holdout), (options.test, test)):
        if sheet:
            rows.statements += [Statement(kind, f"{path}: {text}") for kind, text in sheet.statements]
    rows.test = test.frame if test else None
    labels = {folded(name) for name in (*options.target, *options.drop)}
    features = [name for name in first.frame if folded(name) not in labels]
    if (
        test
        and len(absent := [repr(name) for name in features if name not in test.frame]) > len(features) / 2
    ):
        raise InputError(
            f"The test table {options.test} lacks most of the columns, such as {listing(absent, 3)}."
        )
    _leave_out_unlabelled(rows, [find_column(name, list(rows.frame)) for name in options.target])
    return rows


def _check_names(frame: pd.DataFrame, options: TableOptions) -> None:
    """Where all is text, a first row of cells can pass for a header, so a report must not list the names."""
    if all(dtype.kind in "OT" for dtype in frame.dtypes):
        table = Table(frame.iloc[:0])
        for key in filter(
            None, (*options.target, *options.groups, *options.drop, options.time, options.folds)
        ):
            try:
                table.find_key(key)
            except InputError as error:
                raise InputError(
                    f"Unknown column {key!r}. Check it against the header row.", str(error)
                ) from None


def _wanted(options: TableOptions) -> Wanted:
    def columns(*keys: str | None) -> frozenset[str]:
        return frozenset(folded(name) for key in keys if key for name in (key, *key.split("+")))

    return Wanted(
        named=columns(*options.target, *options.groups, options.time, options.folds),
        keys=columns(*options.groups) - columns(options.time, *options.target),
        labels=frozenset(map(folded, options.target)),
        times=columns(options.time),
        dropped=frozenset(map(folded, options.drop)),
        dates_as_text=options.pipeline is not None,
        sheet=options.sheet,
        decimal=options.decimal,
    )


def _read_together(paths: list[str | None], wanted: Wanted, date_order: str | None) -> list[Sheet | None]:
    """Read the files of one audit so that a column has one name and one type in all of them."""
    sheets = [read_table(path, wanted) if path else None for path in paths]
    if not any(sheets[1:]):
        return sheets
    kinds: dict[str, set[str]] = {}
    for sheet in filter(None, sheets):
        for name, column in sheet.frame.items():
            if column.count():
                kinds.setdefault(folded(name), set()).add(
                    "O" if column.dtype.kind == "T" else column.dtype.kind
                )
    # The id 7 in one file must meet "7" in a file where the ids are text.
    if as_text := frozenset(name for name, seen in kinds.items() if "O" in seen and seen & set("iuf")):
        sheets = [read_table(path, replace(wanted, as_text=as_text)) if path else None for path in paths]
    present = list(filter(None, sheets))
    names = {folded(name): name for name in present[0].frame}
    for sheet in present:
        if renamed := {
            n: names[folded(n)] for n in sheet.frame if n not in present[0].frame and folded(n) in names
        }:
            sheet.apply(sheet.frame.rename(columns=renamed), f".rename(columns={literal(renamed)})")
        for name, column in sheet.frame.items():
            is_text = column.dtype.kind in "OT"
            if is_text and holds_bytes(column):
                sheet.convert({name: decoded(column)}, f"d[c]{DECODED}")
            elif folded(name) in as_text and column.dtype.kind in "iuf":
                sheet.convert(
                    {name: column.convert_dtypes().astype("string")}, 'd[c].convert_dtypes().astype("string")'
                )
            elif folded(name) in as_text and column.astype("string").str.endswith(".0").any():
                whole = column.replace(r"^(\d+)\.0$", r"\1", regex=True)
                sheet.convert({name: whole}, r'd[c].replace(r"^(\d+)\.0$", r"\1", regex=True)')
            elif is_text and "M" in kinds.get(folded(name), ()):
                dates = read_times(Column(name, column, "d[c]"), date_order)
                if dates and dates.are_dates and not dates.doubt:
                    sheet.convert({name: dates.values}, dates.code)
    for name in [name for name in names.values() if "O" in kinds.get(folded(name), ())]:
        sharing = [sheet for sheet in present if name in sheet.frame]
        if len(sharing) > 1 and (parts := unpadded([sheet.frame[name] for sheet in sharing])):
            for sheet, part in zip(sharing, parts, strict=True):
                sheet.convert(
                    {name: part}, rf'd[c].astype("string").str.replace(r"{PADDING}", r"\1", regex=True)'
                )
            present[0].say(f"The files differ in the leading zeros of {name!r}, so those were dropped.")
    return sheets


def _append_holdout(rows: Rows, holdout: Sheet, path: str) -> None:
    if absent := [repr(n) for n in rows.frame if n not in holdout.frame and n not in rows.index_columns]:
        raise InputError(
            f"The hold-out {path} lacks {listing(absent)}. It needs the same columns, labels included;"
            " give rows without labels as --test."
        )
    rows.frame = pd.concat([rows.frame, holdout.frame], ignore_index=True)[list(rows.frame)]
    rows.load = f"pd.concat([{rows.load}, {holdout.load}], ignore_index=True)"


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
