"""Turns numbers that were saved as text into numbers: marks, units and spreadsheet errors."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data.names import names_entity
from cvaudit.data.store import each_column
from cvaudit.data.table import Array, folded, spread_rows
from cvaudit.errors import InputError
from cvaudit.readers.sheet import Sheet, Wanted
from cvaudit.words import listing

DOTTED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})*|0")
TWO_COUNTS = re.compile(r"\d+\.(0|[1-9]\d{0,2})")
YEAR_AND_PERIOD = re.compile(r"(1[6-9]|2[01])\d\d\.([0-4]?\d|5[0-3])")
_GAPS = " \u00a0\u202f'\u2019"
_STYLES = {
    mark: rf"(?=.*\d)[-+]?(?:[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+|\d*)"
    rf"(?:[{point}]\d+)?(?:[eE][-+]?\d+)?"
    for mark, point, other in (("point", ".", ","), ("comma", ",", "."))
}
# A mark that cannot be one of thousands: not three digits after it, or no group of thousands before it.
_SETTLES = {
    mark: re.compile(
        rf"^\W?(?:\d[\d{other}{_GAPS}]*[{point}](?:\d\d?|\d{{4,}})|(?:0|\d{{4,}}|\d+[{other}{_GAPS}]\d{{3}})[{point}]\d+)"
        r"(?:[eE][-+]?\d+| ?[^\d\n]{1,4})?$",
        re.MULTILINE,
    )
    for mark, point, other in (("point", ".", ","), ("comma", ",", "."))
}
_AFFIXES = r"^([$€£¥]\s*)|(\s*[%$€£¥]|\s[^\W\d]{1,4})$"
_NEGATIVE = r"^(?:\((.+)\)|(.+)-|[\u2212-](.+))$"  # as accountants and typesetters write it
_NO_VALUE = r"#[A-Z/0]+[!?]?|N/?A|n/a|[-?.–]*"  # noqa: RUF001
_DIGITS = {"point": str.maketrans("", "", f",{_GAPS}"), "comma": str.maketrans(",", ".", f".{_GAPS}")}
_DIGITS_CODE = {
    "point": rf'.str.replace("[,{_GAPS}]", "", regex=True)',
    "comma": rf'.str.replace("[.{_GAPS}]", "", regex=True).str.replace(",", ".")',
}
_MOSTLY = 0.9


def decimal_mark(columns: Iterable[str]) -> str | None:
    """Return the mark that most columns settle on. Each is given as its values, one a line."""
    votes = dict.fromkeys(_SETTLES, 0)
    for text in columns:
        for mark, pattern in _SETTLES.items():
            votes[mark] += ("." if mark == "point" else ",") in text and bool(pattern.search(text))
        if max(votes.values()) >= 20:
            break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def are_codes(name: str, texts: Collection[str], wanted: Wanted) -> bool:
    """Whether a column's distinct texts are ids such as 1.1 and 1.10, or times such as 2024.9 and 2024.10."""
    if folded(name) in wanted.labels:
        return False
    if all(map(YEAR_AND_PERIOD.fullmatch, texts)):
        periods = {text[5:] for text in texts}
        short, padded = ({form.format(n) for n in range(1, 10)} & periods for form in ("{}", "0{}"))
        # A program that took them for numbers has dropped the zero of 10.
        lost = any({str(n - 1), str(n + 1)} <= periods and str(n) not in periods for n in range(10, 60, 10))
        is_time = folded(name) in wanted.times or (short and any(len(period) > 1 for period in periods))
        return bool(is_time and not (short and (padded or lost)))
    dotted = [text for text in texts if "." in text]
    merges = len({text.rstrip("0") for text in dotted}) < len(dotted)
    return merges and (names_entity(name) or all(map(TWO_COUNTS.fullmatch, texts)))


class _Cell(NamedTuple):
    digits: str  # without a sign or a unit
    negative: bool
    unit: str
    marks: tuple[str, ...]  # the decimal marks with which it is a number
    is_padded_or_long: bool


@lru_cache(1 << 16)  # the columns of a wide table share their values
def _cell(text: str) -> _Cell | None:
    text = unicodedata.normalize("NFKC", text.strip())
    if re.fullmatch(_NO_VALUE, text):
        return None
    unsigned = re.sub(_NEGATIVE, r"\1\2\3", text)
    digits, unit = re.sub(_AFFIXES, "", unsigned), re.search(_AFFIXES, unsigned)
    marks = tuple(mark for mark, style in _STYLES.items() if re.fullmatch(style, digits))
    return _Cell(
        digits, unsigned != text, unit[0] if unit else "", marks, bool(re.fullmatch(r"0\d+|\d{16,}", digits))
    )


def read_numbers(sheet: Sheet, wanted: Wanted) -> None:
    found: dict[str, dict[str, Array]] = {}
    rows, kept = spread_rows(len(sheet.frame), 50), wanted.keys | wanted.as_text
    for name, column in each_column(sheet.frame):
        if (
            column.dtype.kind not in "OT"
            or isinstance(column.dtype, pd.CategoricalDtype)
            or folded(name) in kept
        ):
            continue
        sample = np.asarray(column.array.take(rows))
        cells = list(filter(None, (_cell(str(value)[:100]) for value in sample[pd.notna(sample)])))
        fitting = max(sum(mark in cell.marks for cell in cells) for mark in _STYLES)
        is_numeric = cells and fitting >= min(_MOSTLY * len(cells), max(len(cells) - 1, 1))
        if is_numeric and (conversion := _conversion(sheet, name, column, wanted)):
            found.setdefault(conversion[1], {})[name] = conversion[0]
    for expression, columns in found.items():
        sheet.convert(columns, expression, f"The text in {listing(map(repr, columns))} was read as numbers.")


def _conversion(sheet: Sheet, name: str, column: pd.Series, wanted: Wanted) -> tuple[Array, str] | None:
    """Return a column's numbers and the expression that gives them; None when it should stay text."""
    codes, distinct = (
        column.array.astype("string").factorize() if column.dtype == object else column.array.factorize()
    )
    texts = distinct.tolist()
    cells = {code: cell for code, cell in enumerate(map(_cell, texts)) if cell}
    units, levels = (
        {cell.unit for cell in cells.values()} - {""},
        len({cell.digits for cell in cells.values()}),
    )
    if len(units) > 1 or any(cell.is_padded_or_long for cell in cells.values()):
        return None
    if are_codes(name, [texts[code] for code in cells], wanted):
        return None
    misfits = {mark: [code for code, cell in cells.items() if mark not in cell.marks] for mark in _STYLES}
    marks = [mark for mark in _STYLES if not misfits[mark]]
    is_target = folded(name) in wanted.labels and levels > 20

    def example(code: int) -> str:
        return f"Row {(codes == code).argmax()} has {texts[code][:30]!r}."

    if not marks:
        row = (codes == (code := min(misfits.values(), key=len)[0])).argmax()
        if is_target:
            raise InputError(f"The target {name!r} holds numbers, but row {row} is none.", example(code))
        sheet.say(f"Column {name!r} counts as text: it holds mostly numbers, but row {row} is none.")
        return None
    if len(marks) > 1 and (
        marked := [code for code, cell in cells.items() if re.search("[.,]", cell.digits)]
    ):
        if (mark := wanted.decimal or sheet.decimal) is None:
            raise InputError(
                f"The numbers in column {name!r} may have a decimal or a thousands mark."
                " Say which with --decimal point or --decimal comma.",
                example(marked[0]),
            )
        marks = [mark]
    if marks == ["comma"] and sheet.decimal == "point" and levels < 10:
        return None  # answers such as "1,3" to a question with several choices
    if sheet.typed and not is_target and all(texts[code].strip().isdecimal() for code in cells):
        return None  # whole numbers that were stored as text on purpose, such as codes
    numbers, digits = np.full(len(texts) + 1, np.nan), _DIGITS[marks[0]]  # the last is for the missing ones
    numbers[list(cells)] = [
        float(c.digits.translate(digits)) * (-1 if c.negative else 1) for c in cells.values()
    ]
    text = 'd[c].astype("string").str.strip().str.normalize("NFKC").astype(object)'
    if any(cell.negative and texts[code][0] != "-" for code, cell in cells.items()):
        text += f'.str.replace(r"{_NEGATIVE}", r"-\\1\\2\\3", regex=True)'
    if units:
        text += r'.str.replace(r"[%$€£¥]|\s[^\W\d]+$", "", regex=True)'
    return numbers[codes], f'pd.to_numeric({text}{_DIGITS_CODE[marks[0]]}, errors="coerce").astype(float)'
