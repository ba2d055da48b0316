"""Reads a column as times, in the spellings that people use. Day and month are never guessed."""

import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from cvaudit.data import Column
from cvaudit.data.table import literal, spread_rows
from cvaudit.errors import InputError

_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d.*)?)?")
_NUMERIC_DATE = re.compile(r"(?P<date>\d{1,2}(?P<mark>[-/.] ?)\d{1,2}(?P=mark)(?P<year>\d{4}|\d\d))\b(.*)")
_DATE_LIKE = re.compile(r"\d+([-/.])\w+\1\d\d|\d [A-Za-z]{3,9} \d\d|[A-Za-z]{3,9} \d\d?, \d{4}")
_OFFSET = re.compile(r"\d:\d\d.*(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$")
_QUARTER = re.compile(r"\d{4}[- /]?Q[1-4]|Q[1-4][- /]?\d{4}", re.IGNORECASE)
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H.%M.%S", "%I:%M %p", "%I:%M:%S %p")
# Forms that pandas does not guess.
_NAMED_FORMS = ("%d-%b-%y", "%d %b %y", "%d%b%Y", "%b-%y", "%b %Y", "%b-%Y", "%B %Y", "%Y %b", "%Y-%b")
_MONTH_FORMS = ("%m/%Y", "%m.%Y", "%m-%Y", "%Y/%m", "%Y.%m", "%YM%m")


class AmbiguousDates(InputError):
    """Both day-first and month-first fit, and they order the rows differently."""


class Times(NamedTuple):
    values: pd.Series  # dates, or numbers that only give an order
    code: str  # the expression that gives them in a snippet, from text or from parsed values
    remark: str = ""  # a choice that the reader should know of
    exact: bool = True  # False when another reading gives the same order but other durations
    doubt: str = ""  # why these values cannot be trusted to order the rows

    @property
    def are_dates(self) -> bool:
        return bool(self.values.dtype.kind == "M")


def read_times(column: Column, date_order: str | None = None) -> Times | None:
    """Return the column as dates or ordered numbers, or None when its values have no order in time."""
    values = column.values
    if column.is_number:
        return _year_last(column, date_order) or Times(values, column.code, doubt=_lost_periods(column))
    if values.dtype.kind == "m":
        return Times(values.dt.total_seconds(), f"pd.to_timedelta({column.code}).dt.total_seconds()")
    if isinstance(values.dtype, pd.PeriodDtype):
        return Times(values.dt.to_timestamp(), f"{column.code}.dt.to_timestamp()")
    if values.dtype.kind == "M":
        return _Parser(column, values).parse(format="ISO8601", utc=values.dt.tz is not None)
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return Times(values.cat.codes.where(values.notna()), f"{column.code}.cat.codes.replace(-1, np.nan)")
    known = values if column.known is None else values[column.known]
    if not len(known):
        return None
    sample = known.iloc[spread_rows(len(known), 100)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _from_text(_Parser(column, sample), date_order) or _without_placeholders(
            column, sample, date_order
        )


def _without_placeholders(column: Column, sample: pd.Series, date_order: str | None) -> Times | None:
    """Read dates among which "unknown", "?" or "0000-00-00" stands for a missing one."""
    if sum(bool(_DATE_LIKE.search(str(text))) for text in sample) <= len(sample) / 2:
        return None
    is_date = column.values.astype("string").str.contains("[1-9]", na=True)
    if is_date.all():
        return None
    code = f'{column.code}.where({column.code}.astype("string").str.contains("[1-9]", na=True))'
    return read_times(Column(column.name, column.values.where(is_date), code), date_order)


def _lost_periods(column: Column) -> str:
    """Tell year.month and year.week from decimal years: above .53 lie only tenths, below .1 nothing."""
    if column.values.dtype.kind != "f" or not column.values.dropna().between(1800, 2100).all():
        return ""
    hundredths = column.values.dropna().unique().astype(float) % 1 * 100
    periods = hundredths.round()
    late = periods[periods % 10 > 0]
    if not np.allclose(hundredths, periods, rtol=0, atol=0.02) or not len(late) or periods.max() < 60:
        return ""
    if late.min() < 10 or late.max() > 53:
        return ""
    return (
        f"The times in {column.name!r} look like year.month or year.week, but were saved as decimal numbers,"
        " in which periods 1 and 10 are the same. Write them like 2024-01 or 2024-W01."
    )


def _in_one_century(times: Times, name: str) -> Times:
    """Place two-digit years: they run on from the longest stretch without any, or in the rows' order."""
    dates = times.values

    def up_to(end: int) -> Times:
        last = end + (2000 if end < 50 else 1900)
        if not (late := dates.dt.year > last).any():
            return times
        code = f"{times.code}.pipe(lambda t: t.mask(t.dt.year > {last}, t - pd.DateOffset(years=100)))"
        remark = f"The two-digit years in {name!r} were read as the hundred years up to {last}."
        return Times(dates.mask(late, dates - pd.DateOffset(years=100)), code, remark)

    in_rows = dates.dropna().dt.year.to_numpy(dtype=int) % 100
    years = np.unique(in_rows)
    gaps = np.diff(years, append=years[:1] + 100)
    if len(years) and (gaps > gaps.max() / 2).sum() == 1:
        return up_to(int(years[gaps.argmax()]))
    if not (dates.dt.year > pd.Timestamp.now().year).any():
        return times
    for step in (1, -1):
        if (placed := up_to(int(in_rows[::step][-1]))).values.dropna()[::step].is_monotonic_increasing:
            return placed
    return times._replace(
        doubt=f"The years in {name!r} have two digits, and the rows' order depends on their century."
        " Write them with four."
    )


def _year_last(column: Column, date_order: str | None) -> Times | None:
    """Read 3.2024, 37.2024 and 31012024, which pass for numbers but do not sort as numbers."""
    top = column.values.iloc[:50].dropna().to_numpy(dtype=float)
    if not len(top) or not (((top > 1) & (top < 54)).all() or ((top > 1e6) & (top < 32e6)).all()):
        return None
    numbers = column.values.dropna().to_numpy(dtype=float)
    months_only = top[0] < 54
    digits = numbers * 10_000 if months_only else numbers
    years = digits.round() % 10_000
    if not np.allclose(digits, digits.round(), rtol=0, atol=1e-6) or years.min() < 1900 or years.max() > 2100:
        return None
    if months_only and numbers.max() >= 13:
        code = f"({column.code} % 1 * 10_000).round() * 1000 + {column.code} // 1"
        return Times((column.values % 1 * 10_000).round() * 1000 + column.values // 1, f"({code})")
    scale, pattern = (10_000, r"^(.+)(....)$") if months_only else (1, r"^(.+)(..)(....)$")
    dotted = r"\1.\2" if months_only else r"\1.\2.\3"
    text = (
        (column.values * scale)
        .round()
        .astype("Int64")
        .astype("string")
        .str.replace(pattern, dotted, regex=True)
    )
    code = (
        f'(pd.to_numeric({column.code}) * {scale}).round().astype("Int64").astype("string")'
        f'.str.replace(r"{pattern}", r"{dotted}", regex=True)'
    )
    times = read_times(Column(column.name, text, code), date_order)
    return times if times and times.are_dates else None


def numbers_as_dates(column: Column) -> Times | None:
    """Return numbers such as 20240131, 45322 (a spreadsheet's serial) or 1706659200 as dates."""
    low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
    readings: list[tuple[float, float, str, dict[str, Any]]] = [
        (10_000, 80_000, "spreadsheet serial dates", {"unit": "D", "origin": "1899-12-30"}),
        (18_000_101, 21_001_231, "year, month and day", {"format": "%Y%m%d"}),
        (1e8, 5e9, "seconds since 1970", {"unit": "s"}),
        (1e11, 5e12, "milliseconds since 1970", {"unit": "ms"}),
        (1e14, 5e15, "microseconds since 1970", {"unit": "us"}),
        (1e17, 5e18, "nanoseconds since 1970", {"unit": "ns"}),
    ]
    for least, most, meaning, arguments in readings:
        if least <= low and high <= most and (times := _Parser(column, column.values).parse(**arguments)):
            return times._replace(remark=f"The numbers in {column.name!r} were read as {meaning}.")
    return None


class _Parser:
    """Tries arguments of `pd.to_datetime` on a few values first, and spells the call that worked."""

    def __init__(self, column: Column, sample: pd.Series) -> None:
        self.column, self.sample = column, sample.iloc[:100]
        self.values, self.code = column.values, column.code
        if isinstance(self.values.dtype, pd.CategoricalDtype):
            self.values, self.code = self.values.astype(object), f"{self.code}.astype(object)"
        if any(isinstance(text, str) and text != text.strip() for text in self.sample):
            self.values, self.sample = self.values.str.strip(), self.sample.str.strip()
            self.code = f'{self.code}.replace(r"^\\s+|\\s+$", "", regex=True)'
        self.texts = [str(value) for value in self.sample]

    def respelled(self, fields: str) -> "_Parser":
        """Write the ISO dates among others in those others' order, so that one format fits all."""
        pattern = r"^(\d{4})-(\d\d)-(\d\d)"
        values = self.values.astype("string").str.replace(pattern, fields, regex=True)
        code = f'{self.code}.astype("string").str.replace(r"{pattern}", r"{fields}", regex=True)'
        return _Parser(Column(self.column.name, values, code), values.loc[self.sample.index])

    def all_match(self, pattern: re.Pattern[str]) -> bool:
        return all(pattern.fullmatch(text) for text in self.texts)

    def parse(self, **arguments: Any) -> Times | None:
        arguments = {key: value for key, value in arguments.items() if value}
        try:
            if self.values.dtype.kind == "M":
                parsed = self.values
            else:
                pd.to_datetime(
                    self.sample.astype(object) if self.values.dtype == object else self.sample, **arguments
                )
                parsed = pd.to_datetime(self.values, **arguments)
        except (ValueError, TypeError, OverflowError):
            return None
        spelled = "".join(f", {key}={literal(value)}" for key, value in arguments.items())
        return Times(parsed, f"pd.to_datetime({self.code}{spelled})") if parsed.dtype.kind == "M" else None

    def first(self, formats: Sequence[str | None], **arguments: Any) -> Times | None:
        for form in filter(None, formats):
            if times := self.parse(format=form, **arguments):
                return _in_one_century(times, self.column.name) if "%y" in form else times
        return None


def _from_text(parser: _Parser, date_order: str | None) -> Times | None:
    texts = parser.texts
    utc = any(_OFFSET.search(text) for text in texts)
    if parser.all_match(_ISO):
        return parser.first(["ISO8601", "mixed"], utc=utc)
    if any(_NUMERIC_DATE.fullmatch(text) for text in texts) and not parser.all_match(
        re.compile(r"\d\d\.\d\d\.\d\d")
    ):
        return _numeric_dates(parser, date_order, utc)
    if parser.all_match(_QUARTER):
        return _extracted(parser, r"(\d{4})", r"[Qq](\d)")
    if any(len(text) > 40 for text in texts) or not all(
        re.search(r"\d", t) or _MONTH_NAME.match(t) for t in texts
    ):
        return None
    whole = all(re.search(r"\d{4}", text) for text in texts)
    named = all(_MONTH_NAME.search(text) for text in texts)
    year_first = parser.all_match(re.compile(r"\d{4}([/._-])\d{1,2}\1\d{1,2}\b.*|\d{8}([T ].*)?"))
    if whole and (named or year_first):
        guess = guess_datetime_format(texts[0])
        if times := parser.first([guess, *_NAMED_FORMS, "%Y_%m_%d", "mixed"], utc=utc):
            return times
    if any(_NUMERIC_DATE.fullmatch(text) for text in texts):
        return _numeric_dates(parser, date_order, utc) or parser.first(["%H.%M.%S"])
    if named:
        forms = [*_NAMED_FORMS, "%b", "%B"]
    else:
        forms = [*(_CLOCKS if ":" in texts[0] else _MONTH_FORMS)] if texts[0][0].isdigit() else []
    return parser.first(forms) or _counters(parser)


def _numeric_dates(parser: _Parser, date_order: str | None, utc: bool) -> Times | None:
    """Read dates such as 01/02/2024, whose order of fields only the whole column can settle."""
    match = next(filter(None, map(_NUMERIC_DATE.fullmatch, parser.texts)))
    mark, short = match["mark"], len(match["year"]) == 2
    year = "%y" if short else "%Y"
    orders = {"day-first": ("%d", "%m", year), "month-first": ("%m", "%d", year)}
    if short:
        orders["year-first"] = (year, "%m", "%d")
    readings: dict[str, Times] = {}
    for order, fields in orders.items():
        # With slashes or dots, a two-digit year comes first only when nothing else fits.
        if date_order not in (None, order) or (order == "year-first" and readings and mark != "-"):
            continue
        if times := _in_order(parser, mark.join(fields), order, utc):
            readings[order] = times
    if not readings:
        return None
    # Where every date is the first of a month, the other reading gives twelve days in January.
    order = min(readings, key=lambda order: readings[order].values.dt.day.max())
    chosen = readings.pop(order)
    others = [times.values for times in readings.values() if not times.values.equals(chosen.values)]
    if any(not other.rank().equals(chosen.values.rank()) for other in others):
        row = int((chosen.values.rank().fillna(0) != others[0].rank().fillna(0)).argmax())
        raise AmbiguousDates(
            f"The dates in {parser.column.name!r} can be read {' or '.join(sorted([order, *readings]))}, and"
            " the rows' order depends on it. Say which with --date-order (date_order= in Python).",
            f"Row {row} has {parser.column.values.iloc[row]!r}.",
        )
    doubt = "; the other reading gives the same order" if others else ""
    remark = f"The dates in {parser.column.name!r} were read {order}{doubt}. {chosen.remark}"
    return chosen._replace(remark=remark.strip(), exact=not others)


def _in_order(parser: _Parser, date: str, order: str, utc: bool) -> Times | None:
    zone = "%z" if utc else ""
    if "%Y" in date and any(map(_ISO.fullmatch, parser.texts)):
        parser = parser.respelled(date.replace("%Y", r"\1").replace("%m", r"\2").replace("%d", r"\3"))
    if times := parser.first([date, *(f"{date} {clock}{zone}" for clock in _CLOCKS)], utc=utc):
        return times
    # The clock varies. "mixed" swaps day and month where it must, so the dates are checked strictly first.
    dates = parser.values.dropna().astype(str).str.extract(f"^{_NUMERIC_DATE.pattern}")["date"]
    if pd.to_datetime(dates, format=date, errors="coerce").hasnans:
        return None
    times = parser.parse(
        format="mixed", dayfirst=order == "day-first", yearfirst=order == "year-first", utc=utc
    )
    return _in_one_century(times, parser.column.name) if times and "%y" in date else times


def _counters(parser: _Parser) -> Times | None:
    """Read "week 7" or "2024-W07": one frame of text around one number, or around a year and a number."""
    frames = {re.sub(r"\d+", "0", text) for text in parser.texts}
    if len(frames) > 1:
        return None
    if (numbers := frames.pop().count("0")) == 1:
        return _extracted(parser, r"(\d+)")
    if numbers == 2 and parser.all_match(re.compile(r"\D*[12]\d{3}\D+\d{1,3}\D*")):
        return _extracted(parser, r"(\d{4})", r"\d{4}\D+(\d+)")
    return None


def _extracted(parser: _Parser, *patterns: str) -> Times | None:
    text = parser.values.astype("string")
    numbers = [text.str.extract(pattern)[0].astype(float) for pattern in patterns]
    codes = [f'{parser.code}.astype("string").str.extract(r"{p}")[0].astype(float)' for p in patterns]
    values = numbers[0] if len(numbers) == 1 else numbers[0] * 1000 + numbers[1]
    if values.count() < parser.values.count():
        return None
    return Times(values, codes[0] if len(codes) == 1 else f"({codes[0]} * 1000 + {codes[1]})")
