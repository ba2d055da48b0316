"""Finds the columns that hold calendar time."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array, Column
from cvaudit.data.dates import AmbiguousDates, numbers_as_dates, read_times
from cvaudit.data.names import calendar_part, names_entity, names_time
from cvaudit.infer.sample import RankedSample

_YEARS = (1600, 2100)
_SPREADSHEET_DAYS = (18_264, 54_789)  # 1950 to 2050
_SERIAL = re.compile(r"([A-Za-z]+[ _-]?)\d+")


class Stamp(NamedTuple):
    """One column of a sample, read as time."""

    column: int
    kind: str  # "date", "year" or "counter"
    values: Array  # in days for dates, in years for years; NaN where missing

    @property
    def distinct(self) -> Array:
        return np.unique(self.values[~np.isnan(self.values)])


def find_stamps(sample: RankedSample) -> tuple[list[Stamp], dict[int, str]]:
    """Return the columns of dates and years, and those whose day and month cannot be told apart."""
    stamps, ambiguous = [], {}
    for column in range(len(sample.names)):
        if sample.levels[column] < 2 or sample.counts[column][0] > sample.size / 2:
            continue
        try:
            stamp = _from_numbers(sample, column) if sample.is_number(column) else _from_text(sample, column)
        except AmbiguousDates:
            ambiguous[column] = sample.names[column]
        else:
            stamps += [stamp] if stamp else []
    return stamps, ambiguous


def by_label(sample: RankedSample, column: int, values: Array) -> Array:
    """Spread one number a distinct value over the rows."""
    spread: Array = np.r_[np.nan, values][sample.codes[column]]
    return spread


def in_time_order(sample: RankedSample, stamp: Stamp) -> Array:
    """Number the times from 1, with 0 for a missing one."""
    if sample.is_number(stamp.column) or sample.values[stamp.column].dtype.kind == "M":
        return np.asarray(sample.codes[stamp.column])
    return np.where(np.isnan(stamp.values), 0, np.unique(stamp.values, return_inverse=True)[1] + 1)


def in_days(dates: pd.Series) -> Array:
    epoch = pd.Timestamp(0, tz=dates.dt.tz).as_unit(dates.dt.unit)  # nanoseconds end in the year 2262
    days: Array = ((dates - epoch).dt.total_seconds() / 86_400).to_numpy(dtype=float, na_value=np.nan)
    return days


def _from_text(sample: RankedSample, column: int) -> Stamp | None:
    name, labels = sample.names[column], pd.Series(sample.labels[column])
    if labels.dtype.kind in "bmc":
        return None
    if isinstance(labels.dtype, pd.CategoricalDtype):
        labels = labels.astype(labels.cat.categories.dtype)
    if len(labels) > 200 and not names_time(name) and _are_serial_numbers(labels.iloc[:: len(labels) // 20]):
        return None
    times = read_times(Column(name, labels, ""), sample.data.date_order)
    if times is None:
        return None
    if times.are_dates:
        # A clock time or a month's name alone is parsed into the year 1900, or into today.
        days = in_days(times.values)
        spans_days = (
            np.nanmax(days) - np.nanmin(days) >= 1 or labels.dtype.kind == "M" or len(str(labels[0])) > 15
        )
        is_calendar = spans_days and (times.values.dt.year != 1900).any()
        return Stamp(column, "date", by_label(sample, column, days)) if is_calendar else None
    numbers = times.values.to_numpy(dtype=float, na_value=np.nan)
    years, periods = np.divmod(numbers, 1000)
    if (
        _YEARS[0] <= years.min()
        and years.max() <= _YEARS[1]
        and periods.max() <= 53
        and years.min() < years.max()
    ):
        return Stamp(column, "year", by_label(sample, column, years + periods / max(periods.max(), 1)))
    return Stamp(column, "counter", by_label(sample, column, numbers)) if names_time(name) else None


def _are_serial_numbers(labels: pd.Series) -> bool:
    """Whether these read like "user_1042", all with one prefix. That is much quicker than to read them."""
    parts = [_SERIAL.fullmatch(str(label)) for label in labels]
    return all(parts) and len({part[1] for part in parts if part}) == 1


def _from_numbers(sample: RankedSample, column: int) -> Stamp | None:
    labels = sample.labels[column].astype(float)
    low, high = labels[0], labels[-1]
    if _YEARS[0] <= low and high <= _YEARS[1] and high >= 1800 and (high - low >= 1):
        return Stamp(column, "year", by_label(sample, column, labels))
    if 0 < low < high < 100 and calendar_part(sample.names[column]) == ("", "year") and low > 40:
        return Stamp(column, "year", by_label(sample, column, labels + 1900))
    if _SPREADSHEET_DAYS[0] <= low and high <= _SPREADSHEET_DAYS[1] and names_time(sample.names[column]):
        return Stamp(column, "date", by_label(sample, column, labels))
    if low < 10_000 or not sample.is_whole_numbers(column) or names_entity(sample.names[column]):
        return None
    if low >= 180_001 and high <= 210_012 and ((labels - 1) % 100 < 12).all() and len(labels) > 12:
        return Stamp(column, "year", by_label(sample, column, labels // 100 + labels % 100 / 12))
    is_short = high <= 991_231 and len(labels) > 31  # yymmdd
    whole = pd.Series(labels.astype(np.int64) + 19_000_000 * is_short)
    if (times := numbers_as_dates(Column("", whole, ""))) is None or times.values.hasnans:
        return None
    days = in_days(times.values)
    # Many identifiers have as many digits as seconds since 1970 do, but not this narrow a range.
    is_recent = days[0] >= 10_000 and days[-1] <= 23_000 and high - low >= 10 * len(labels)
    is_unix = is_recent and (1 < days[-1] - days[0] < 4600 or names_time(sample.names[column]))
    return Stamp(column, "date", by_label(sample, column, days)) if is_unix or 1e7 < whole[0] < 1e8 else None
