"""Turns time columns into one axis."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cvaudit.data import Array, Column, Dataset, TimeAxis
from cvaudit.data.dates import Times, numbers_as_dates, read_times
from cvaudit.data.keys import all_known
from cvaudit.data.spans import parse_span
from cvaudit.data.table import join_codes
from cvaudit.errors import InputError
from cvaudit.model import Statement


def build_time_axis(
    columns: list[Column], gap: str | None = None, date_order: str | None = None, evidence: str = ""
) -> tuple[TimeAxis, list[Statement]]:
    """Return the axis that these columns give together, and how they were read.

    Evidence marks the axis as inferred.
    """
    parts = [_times(column, date_order) for column in columns]
    names = [column.name for column in columns]
    known = all_known([p.values.notna().to_numpy() if p.values.hasnans else None for p in parts])
    if len(parts) == 1:
        values, code = _numbers(parts[0]), parts[0].code
    else:
        values = join_codes([np.unique(_numbers(part), return_inverse=True)[1] for part in parts])
        code = f"df.groupby([{', '.join(part.code for part in parts)}]).ngroup()"
    shown = [
        p.values if p.are_dates and p.values.dt.year.iloc[0] != 1900 else c.values
        for p, c in zip(parts, columns, strict=True)
    ]
    span = None if gap is None else parse_span(gap, "gap")
    dates = _dates(columns, parts) if isinstance(span, pd.Timedelta) else parts[0]
    axis = TimeAxis(name="+".join(names), columns=names, values=values, code=code, parts=shown, known=known)
    axis = replace(axis, gap=span, evidence=evidence)
    if dates.are_dates:
        axis = replace(axis, dates=dates.values, dates_code=dates.code)
    remarks = dict.fromkeys(part.remark for part in (*parts, dates) if part.remark)
    return axis, [Statement("read", remark) for remark in remarks]


def undated_rows(data: Dataset, time: TimeAxis) -> list[Statement]:
    if time.known is None:
        return []
    rows = data.name_rows(np.flatnonzero(~time.known))
    return [
        Statement(
            "left out", f"There is no time for {rows}: the time rules and forward folds leave them out."
        )
    ]


def _times(column: Column, date_order: str | None) -> Times:
    if column.known is not None and not column.known.any():
        raise InputError(f"The time column {column.name!r} is empty.")
    if times := read_times(column, date_order):
        if times.doubt:
            raise InputError(times.doubt)
        return times
    order = f" {date_order}" if date_order else ""
    raise InputError(
        f"The time column {column.name!r} holds neither numbers nor dates in one{order} format."
        " Write its times like 2024-01-31, and leave unknown ones empty.",
        _odd_value(column),
    )


def _odd_value(column: Column) -> str:
    texts = column.values.dropna().astype(str)
    shapes = texts.str.replace(r"\d+", "0", regex=True).str.replace(r"[^\W\d]+", "a", regex=True)
    row = (shapes != shapes.mode().iloc[0]).idxmax()
    return f"Row {row} has {texts[row][:40]!r}."


def _numbers(times: Times) -> Array:
    values: Array
    if times.are_dates:
        values = times.values.array.asi8
    elif times.values.dtype.kind in "iu":
        values = times.values.to_numpy(dtype=np.int64, na_value=0)
    else:
        values = times.values.to_numpy(dtype=float, na_value=0)
    return values


def _dates(columns: list[Column], parts: list[Times]) -> Times:
    """Return the calendar dates that a duration is measured on."""
    first = parts[0]
    if not first.exact:
        raise InputError(
            f"The dates in {columns[0].name!r} can be read day-first or month-first, and the gap depends"
            " on it. Say which with --date-order (date_order= in Python)."
        )
    if first.are_dates:
        return first
    if columns[0].is_number and (dates := numbers_as_dates(columns[0])):
        return dates
    fields = dict(zip(("year", "month", "day"), parts, strict=False))
    if len(fields) == 3:
        assembled = pd.to_datetime({key: part.values for key, part in fields.items()}, errors="coerce")
        if (
            assembled.count()
            == pd.concat([part.values for part in fields.values()], axis=1).notna().all(axis=1).sum()
        ):
            spelled = ", ".join(f'"{key}": {part.code}' for key, part in fields.items())
            return Times(assembled, f"pd.to_datetime({{{spelled}}})")
    raise InputError(
        f"The gap is a duration, but {columns[0].name!r} holds no dates."
        " Give the gap as a count of distinct times, such as 7."
    )
