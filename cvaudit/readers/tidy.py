"""Takes out what is no part of the table: empty rows and columns, a row of units, a total."""

import re

import numpy as np
import pandas as pd

from cvaudit.data.spelling import DIFFERENCES, is_text, respelled
from cvaudit.data.store import column_runs, take_rows
from cvaudit.data.table import Array, Column, distinct_names, folded, literal
from cvaudit.errors import InputError
from cvaudit.readers.numbers import read_numbers
from cvaudit.readers.sheet import EXACT_IN_A_FLOAT, Sheet, Wanted
from cvaudit.words import count

_UNNAMED = re.compile(r"Unnamed: \d+|__index_level_\d+__")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)


def tidy(sheet: Sheet, wanted: Wanted) -> None:
    _names(sheet)
    _empty_rows(sheet)
    if not len(sheet.frame):
        raise InputError("It has a header, but no rows.")
    _unnamed_columns(sheet, wanted)
    texts = [name for name, dtype in sheet.frame.dtypes.items() if dtype.kind in "OT"]
    trimmed = _repeated_headers(sheet, texts) | _total_row(sheet, texts) | _units_row(sheet, texts)
    if trimmed and (
        whole := [n for n in texts if _plain_integers(sheet.frame[n]) and folded(n) not in wanted.as_text]
    ):
        sheet.convert(
            {n: pd.to_numeric(sheet.frame[n].astype(object)) for n in whole},
            "pd.to_numeric(d[c].astype(object))",
        )
    read_numbers(sheet, wanted)
    for name in (name for name in sheet.frame if folded(name) in wanted.named):
        if name in texts and folded(name) in wanted.labels | wanted.keys and (sheet.frame[name] == "").any():
            sheet.convert({name: sheet.frame[name].mask(sheet.frame[name] == "")}, 'd[c].mask(d[c] == "")')
        if folded(name) in wanted.labels:
            _labels(sheet, name)
        if folded(name) in wanted.keys:
            _refuse_rounded_ids(sheet.frame[name])


def _names(sheet: Sheet) -> None:
    names = [str(name).strip() or f"Unnamed: {at}" for at, name in enumerate(sheet.frame.columns)]
    if (distinct := distinct_names(names)) != names:
        sheet.apply(sheet.frame.set_axis(distinct, axis=1), f".set_axis({literal(distinct)}, axis=1)")
    elif names != list(sheet.frame.columns):
        spelled = '[str(c).strip() or f"Unnamed: {i}" for i, c in enumerate(d)]'
        sheet.apply(sheet.frame.set_axis(names, axis=1), f".pipe(lambda d: d.set_axis({spelled}, axis=1))")


def _keep_rows(sheet: Sheet, kept: Array, call: str, remark: str) -> None:
    sheet.apply(take_rows(sheet.frame, np.flatnonzero(kept)), f"{call}.reset_index(drop=True)", remark)


def _empty_rows(sheet: Sheet) -> None:
    frame = sheet.frame
    # Most tables have a full column among their first few, which spares a look at every cell.
    if not all(column.hasnans for _, column in frame.iloc[:, :5].items()):
        return
    empty = np.ones(len(frame), dtype=bool)
    for run in column_runs(*frame.shape):
        empty &= frame.iloc[:, run].isna().all(axis=1).to_numpy()
    if empty.any():
        _keep_rows(sheet, ~empty, '.dropna(how="all")', f"Skipped {count(int(empty.sum()), 'empty row')}.")


def _unnamed_columns(sheet: Sheet, wanted: Wanted) -> None:
    frame, dropped = sheet.frame, []
    unnamed = [name for name in frame if _UNNAMED.fullmatch(name) and folded(name) not in wanted.named]
    for name in unnamed:
        if folded(name) in wanted.dropped:
            sheet.index_columns.append(name)
        elif frame[name].isna().all():
            dropped.append(name)
        elif set(frame.columns[: frame.columns.get_loc(name)]) <= set(unnamed):
            counts_rows = (
                frame[name].dtype.kind in "iuf"
                and (frame[name] % 1 == 0).all()
                and pd.Index(frame[name]).is_unique
            )
            (dropped if counts_rows else sheet.index_columns).append(name)
            sheet.say("The unnamed first column was taken for row labels, not for a feature.")
    if dropped:
        sheet.apply(frame.drop(columns=dropped), f".drop(columns={literal(dropped)})")


def _repeated_headers(sheet: Sheet, texts: list[str]) -> bool:
    """Files that were joined end to end keep each one's header, which turns every column into text."""
    frame = sheet.frame
    if len(texts) < max(frame.shape[1], 2):
        return False
    if not (repeats := frame.iloc[:, :2].eq(list(frame.columns[:2])).all(axis=1)).any():
        return False
    call = ".loc[lambda d: ~d.iloc[:, :2].eq(list(d.columns[:2])).all(axis=1)]"
    _keep_rows(sheet, ~repeats, call, f"Skipped {count(int(repeats.sum()), 'repeat')} of the header.")
    return True


def _total_row(sheet: Sheet, texts: list[str]) -> bool:
    frame = sheet.frame
    for name in texts[:3]:
        word = frame[name].iloc[-1]
        if isinstance(word, str) and _TOTAL.fullmatch(word.strip()) and (frame[name] == word).sum() == 1:
            sheet.apply(frame.iloc[:-1], ".iloc[:-1]", "The last row was left out: it is a total.")
            return True
    return False


def _units_row(sheet: Sheet, texts: list[str]) -> bool:
    """Tell a row of units by its words at the top of columns that otherwise hold numbers."""
    frame = sheet.frame
    if len(frame) < 6 or not texts:
        return False
    top = frame.iloc[0]
    if any(pd.notna(value) and re.search(r"^\W?\d|\d{3}|^[?.]$", str(value)) for value in top):
        return False
    if any((frame[name].iloc[1:1000] == top[name]).any() for name in texts if isinstance(top[name], str)):
        return False  # a label or an id that other rows have too
    below = (frame[name].iloc[1:30].dropna() for name in texts if pd.notna(top[name]))
    if not any(
        len(values) and all(re.fullmatch(r"-?[\d.,]+", str(value)) for value in values) for values in below
    ):
        return False
    _keep_rows(
        sheet,
        np.arange(len(frame)) > 0,
        ".iloc[1:]",
        "The row below the header was left out: it holds units or notes.",
    )
    return True


def _plain_integers(column: pd.Series) -> bool:
    return bool(column.dropna().map(str).astype("string").str.fullmatch(r"0|-?[1-9]\d{0,14}").all())


def _labels(sheet: Sheet, name: str) -> None:
    column = Column(name, sheet.frame[name], "d[c]")
    if is_text(column) and (merged := respelled(column, fold_case=False)):
        sheet.convert(
            {name: merged.values},
            merged.code,
            f"In {name!r}, {count(len(column.labels) - len(merged.labels), 'label')} differed from another"
            f" only in {DIFFERENCES}, and was merged with it. Do the same before you train.",
        )


def _refuse_rounded_ids(column: pd.Series) -> None:
    if column.dtype.kind == "f" and column.abs().max() >= EXACT_IN_A_FLOAT:
        raise InputError(
            f"The ids in {column.name!r} are stored as floating-point numbers too long to be exact, so"
            " different ids may have merged. Save them as text."
        )
