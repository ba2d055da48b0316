"""Decides which columns of a delimited file stay text, and which words in them mean "missing"."""

import re
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from cvaudit.data.names import names_entity
from cvaudit.data.store import each_column
from cvaudit.data.table import folded
from cvaudit.readers.numbers import DOTTED_THOUSANDS, TWO_COUNTS, YEAR_AND_PERIOD, are_codes
from cvaudit.readers.sheet import Sheet, Wanted, conversion_call

# What pandas reads as missing.
MISSING = (
    *("", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None"),
    *("NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
)
_MISSING = pa.array(MISSING)
_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,14})(\.0)?$"
_LONG_INTEGER = re.compile(r"^[+-]?\d{16,}$", re.MULTILINE)
_PADDED_OR_HEX = re.compile(r"^(0\d+|0[xX]\w+)$", re.MULTILINE)
_DECIMAL = re.compile(r"^\d+\.\d+$", re.MULTILINE)
_CLOCK, _DATE = re.compile(r"\d\d:\d\d"), re.compile(r"\d{4}-\d\d-\d\d")


def text_columns(
    names: list[str], cells: dict[str, list[str]], wanted: Wanted, decimal: str | None
) -> Iterator[str]:
    """Yield the columns that must not be converted before they have been looked at."""
    for name in names:
        column = cells.get(name) or [""]
        text = "\n".join(column)
        if (
            folded(name) in wanted.keys | wanted.as_text
            or _LONG_INTEGER.search(text)
            or (_PADDED_OR_HEX.search(text) and all(cell.isalnum() for cell in column))
            or _CLOCK.match(column[0])
            or (wanted.dates_as_text and _DATE.match(column[0]))
            or (decimal != "point" and "." in text and all(map(DOTTED_THOUSANDS.fullmatch, column)))
        ):
            yield name


def may_be_codes(name: str, sample: list[str], wanted: Wanted) -> bool:
    """Whether only the whole column can tell these decimal numbers from ids or times."""
    if folded(name) in wanted.times and all(map(YEAR_AND_PERIOD.fullmatch, sample)):
        return True
    # The few sampled rows of a wide table would leave most columns open.
    if len(sample) >= 20 and all(map(TWO_COUNTS.fullmatch, sample)):
        return True
    return bool(_DECIMAL.search("\n".join(sample))) and names_entity(name)


def settle_codes(name: str, column: pa.ChunkedArray, wanted: Wanted) -> pa.ChunkedArray:
    if not are_codes(name, pc.unique(column).drop_null().to_pylist(), wanted):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
    return column


def settle_text(name: str, column: pa.ChunkedArray, wanted: Wanted) -> tuple[pa.ChunkedArray, list[str]]:
    """Mark the missing values, and return the words for "missing" that are ids or labels here."""
    key, words = folded(name), []
    missing = pc.is_in(column, _MISSING)
    if pc.any(missing).as_py():
        if key in wanted.keys | wanted.labels:
            words = sorted(filter(None, pc.unique(column.filter(missing)).to_pylist()))
            if key not in wanted.keys:
                words = _label_words(words, column.filter(pc.invert(missing)))
            missing = pc.and_not(missing, pc.is_in(column, pa.array(words, pa.string())))
        column = pc.if_else(missing, None, column)
    if (
        column.type == pa.large_string()
        and key not in wanted.as_text
        and _loses_nothing(column, key in wanted.keys)
    ):
        column = _without_point(column).cast(pa.int64())
    return column, words


def _label_words(words: list[str], others: pa.ChunkedArray) -> list[str]:
    """None may stand beside mild. NA is R's missing value, except among codes such as EU and AS."""
    if are_numbers(others):
        return []
    among_codes = pc.all(pc.match_substring_regex(others, "^[A-Z]{2}$")).as_py()
    return [word for word in words if word == "None" or (word == "NA" and among_codes)]


def _without_point(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """pandas writes the id 7 as 7.0 once its column has a gap."""
    has_point = pc.any(pc.ends_with(column, ".0")).as_py()
    return pc.replace_substring_regex(column, r"\.0$", "") if has_point else column


def are_numbers(column: pa.ChunkedArray) -> bool:
    return bool(
        (pc.mean(pc.match_substring_regex(column[:1000], r"^\W{0,2}\d[\d.,\s]*\D{0,4}$")).as_py() or 0) > 0.9
    )


def _loses_nothing(column: pa.ChunkedArray, is_key: bool) -> bool:
    """Whether integers can stand for this text: ids keep their zeros, and no two values may merge."""
    pattern = _PLAIN_INTEGER if is_key else r"^-?\d{1,15}$"
    if not pc.all(pc.match_substring_regex(column[:100], pattern)).as_py():
        return False
    distinct = pc.unique(column).drop_null()
    if not pc.all(pc.match_substring_regex(distinct, pattern)).as_py():
        return False
    return is_key or len(pc.unique(distinct.cast(pa.int64()))) == len(distinct)


def restore_missing(sheet: Sheet, kept: set[str], words: dict[str, list[str]]) -> None:
    """pandas has one list of missing words for all columns, so `load` marks them again in the others."""
    frame, found = sheet.frame, dict[str, list[str]]()
    for name in [name for name, column in each_column(frame) if column.hasnans]:
        if missing := sorted(kept.difference(words.get(name, ()))):
            masked = f"d[c].mask(d[c].isin({missing}))"
            if frame[name].dtype.kind in "if":
                masked += ".replace(',', '.', regex=True)" * (sheet.decimal == "comma")
                masked = f"pd.to_numeric({masked})"
            found.setdefault(masked, []).append(name)
    sheet.load += "".join(conversion_call(names, masked) for masked, names in found.items())
