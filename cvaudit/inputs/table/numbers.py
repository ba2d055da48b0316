"""Turns numbers that were saved as text into numbers: marks, units and spreadsheet errors."""

import re
from collections.abc import Iterable

import pandas as pd

from cvaudit.errors import InputError
from cvaudit.facts.table import folded, literal, spread_rows
from cvaudit.inputs.table.sheet import Sheet, Wanted
from cvaudit.words import listing

DOTTED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})*|0")
# As numbers, 2024.1 and 2024.10 would be one.
YEAR_AND_MONTH = re.compile(r"[12]\d{3}\.(0?[1-9]|1[012])")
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
_NO_VALUE = r"#[A-Z/0]+[!?]?|[-?.–]*"  # noqa: RUF001
_DIGITS = {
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


def read_numbers(sheet: Sheet, wanted: Wanted) -> None:
    frame, found = sheet.frame, dict[str, list[str]]()
    rows = spread_rows(len(frame), 50)
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in "OT" or dtype == "category" or folded(name) in wanted.keys | wanted.as_text:
            continue
        sample = [str(value) for value in frame[name].take(rows).dropna()]
        if folded(name) in wanted.times and all(map(YEAR_AND_MONTH.fullmatch, sample)):
            continue
        if sample and _looks_numeric(sample) and (expression := _conversion(sheet, name, wanted)):
            found.setdefault(expression, []).append(name)
    for expression, names in found.items():
        sheet.convert(names, expression, f"The text in {listing(map(repr, names))} was read as numbers.")


def _looks_numeric(sample: list[str]) -> bool:
    bare = [
        re.sub(_AFFIXES, "", re.sub(_NEGATIVE, r"\1\2\3", text.strip()))
        for text in sample
        if not re.fullmatch(_NO_VALUE, text.strip())
    ]
    fits = (sum(bool(re.fullmatch(style, text)) for text in bare) for style in _STYLES.values())
    return bool(bare) and max(fits) >= min(_MOSTLY * len(bare), max(len(bare) - 1, 1))


def _conversion(sheet: Sheet, name: str, wanted: Wanted) -> str | None:
    """Return the expression that gives a column's numbers; None when it should stay text."""
    column = sheet.frame[name].dropna().astype("string").str.strip().str.normalize("NFKC")
    values = column[~column.str.fullmatch(_NO_VALUE)].astype(object)
    unsigned = values.str.replace(_NEGATIVE, r"\1\2\3", regex=True)
    bare = unsigned.str.replace(_AFFIXES, "", regex=True)
    units = unsigned[bare != unsigned].str.extract(_AFFIXES).fillna("").sum(axis=1)
    if units.nunique() > 1 or bare.str.fullmatch(r"0\d+|\d{16,}").any():
        return None
    fits = {mark: bare.str.fullmatch(style).astype(bool) for mark, style in _STYLES.items()}
    marks = [mark for mark, fit in fits.items() if fit.all()]
    is_label = folded(name) in wanted.labels
    if not marks:
        row = max(fits.values(), key=pd.Series.sum).idxmin()
        if is_label and bare.nunique() > 20:
            raise InputError(f"The target {name!r} holds numbers, but row {row} has {values[row][:30]!r}.")
        sheet.say(f"Column {name!r} counts as text: it holds mostly numbers, but row {row} is none.")
        return None
    if len(marks) > 1 and (marked := bare.str.contains("[.,]")).any():
        if (mark := wanted.decimal or sheet.decimal) is None:
            row = marked.idxmax()
            raise InputError(
                f"In column {name!r}, {values[row]!r} (row {row}) may have a decimal or a thousands mark."
                " Say which with --decimal point or --decimal comma."
            )
        marks = [mark]
    if marks == ["comma"] and sheet.decimal == "point" and bare.nunique() < 10:
        return None  # answers such as "1,3" to a question with several choices
    if sheet.typed and values.str.isdecimal().all() and not (is_label and bare.nunique() > 20):
        return None  # whole numbers that were stored as text on purpose, such as codes
    text = 'd[c].astype("string").str.strip().str.normalize("NFKC")'
    if not (unsigned == values.str.removeprefix("-")).all():
        text += f'.astype(object).str.replace(r"{_NEGATIVE}", r"-\\1\\2\\3", regex=True)'
    if len(units):
        text += f'.str.replace({literal(units.iloc[0])}, "")'
    return f'pd.to_numeric({text}{_DIGITS[marks[0]]}, errors="coerce").astype(float)'
