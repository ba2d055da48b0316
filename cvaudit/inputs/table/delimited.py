"""Reads CSV and its relatives with pyarrow, and works out the pandas arguments that agree with it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cvaudit.errors import InputError
from cvaudit.facts.table import folded
from cvaudit.inputs.table.content import Content, decode, is_binary, read_content
from cvaudit.inputs.table.layout import SEPARATORS, Layout, find_layout
from cvaudit.inputs.table.limits import LONGEST_LINE, check_shape
from cvaudit.inputs.table.numbers import DOTTED_THOUSANDS, decimal_mark
from cvaudit.inputs.table.sheet import Sheet, Wanted, pandas_call, to_frame
from cvaudit.words import count, listing

# What pandas reads as missing.
_MISSING = (
    *("", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None"),
    *("NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
)
_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,14})$"
_LONG_INTEGER = re.compile(r"^[+-]?\d{16,}$", re.MULTILINE)
_PADDED_OR_HEX = re.compile(r"^(0\d+|0[xX]\w+)$", re.MULTILINE)
_CLOCK, _DATE = re.compile(r"\d\d:\d\d"), re.compile(r"\d{4}-\d\d-\d\d")
_HEAD = 1 << 16


class Parsed(NamedTuple):
    sheet: Sheet  # its `load` holds only the tidying, which follows the read call
    arguments: dict[str, Any]


def read_delimited(path: str, wanted: Wanted) -> Sheet:
    content = read_content(path)
    parsed = _parse_clean(content, wanted)
    if parsed is None:
        text, encoding = decode(content)
        parsed = parse_text(text, wanted)
        if encoding != "utf-8":
            parsed.arguments["encoding"] = encoding
    parsed.sheet.load = pandas_call("read_csv", path, parsed.arguments) + parsed.sheet.load
    return parsed.sheet


def _parse_clean(content: Content, wanted: Wanted) -> Parsed | None:
    """Read a plain UTF-8 file without a copy of it; None when it needs more care."""
    size = _HEAD
    while size < min(len(content), LONGEST_LINE) and max(map(content[:size].count, (b"\n", b"\r"))) < 6:
        size *= 16
    head = bytes(content[:size])
    if is_binary(head):
        return None
    text = head.decode(errors="replace").removeprefix("\ufeff")
    layout = find_layout(text, size >= len(content), wanted.named)
    if layout.padded or "\ufffd" in text[: layout.data_at]:
        return None
    offset = len(head[:3]) * head.startswith(b"\xef\xbb\xbf") + len(text[: layout.data_at].encode())
    try:
        return _parse(pa.py_buffer(content)[offset:], layout, wanted, quoted=content.find(b'"', offset) >= 0)
    except pa.ArrowInvalid:
        return None


def parse_text(text: str, wanted: Wanted, separators: str = SEPARATORS) -> Parsed:
    """Read decoded text, one line after another, so that a fault can be given its line."""
    size = LONGEST_LINE if text.count("\n", 0, _HEAD) < 6 else _HEAD
    layout = find_layout(text[:size], size >= len(text), wanted.named, separators)
    body = text[layout.data_at :]
    if layout.padded:
        mark = re.escape(layout.separator)
        body = re.sub(rf'(?<![^{mark}\r\n]) *("(?:[^"]|"")*+")|(?<![^{mark}\r\n]) +', r"\1", body)
    ragged: list[Any] = []

    def skip_blank(row: Any) -> str:
        if not row.text.strip(f" \t{layout.separator}") and row.actual_columns < row.expected_columns:
            return "skip"
        ragged.append(row)
        return "error"

    try:
        parsed = _parse(pa.py_buffer(body.encode()), layout, wanted, '"' in body, skip_blank)
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise InputError(_ragged(ragged[0], body, text[: layout.data_at])) from None
    if layout.padded:
        parsed.arguments["skipinitialspace"] = True
    if re.search(rf"[\r\n][ {re.escape(layout.separator)}]+(?![^\r\n])", f"\n{body}"):
        parsed.sheet.apply('.dropna(how="all").reset_index(drop=True)')
    return parsed


def _ragged(row: Any, body: str, above: str) -> str:
    start = re.search(
        rf"(?<![^\r\n]){re.escape(row.text[:200])}(?:(?<=.{{200}})|(?![^\r\n]))", body, re.DOTALL
    )
    before = above + body[: start.start() if start else body.find(row.text)]
    line = len(re.findall(r"\r\n?|\n", before)) + 1
    is_last = row.actual_columns < row.expected_columns and body.rstrip().endswith(row.text.rstrip())
    cause = (
        "The file may be cut short, or end in a footnote." if is_last else "Check its separators and quotes."
    )
    fields = count(row.actual_columns, "field")
    return f"Line {line:,} has {fields}, but the others have {row.expected_columns}. {cause}"


def _parse(body: pa.Buffer, layout: Layout, wanted: Wanted, quoted: bool, on_ragged: Any = None) -> Parsed:
    if not layout.sample:
        raise InputError("It has a header, but no rows.")
    names, arguments = _names(layout)
    cells = {
        name: [cell for cell in column if cell not in _MISSING]
        for name, column in zip(
            names, zip(*(r for r in layout.sample if len(r) == len(names)), strict=True), strict=False
        )
    }
    texts = {name: "\n".join(column) for name, column in cells.items() if folded(name) not in wanted.keys}
    decimal = wanted.decimal or decimal_mark(texts.values()) or ("point" if layout.separator != ";" else None)
    by_comma = decimal == "comma" and not wanted.typed_cells
    as_text = set(_text_columns(names, cells, wanted, decimal))
    table = csv.read_csv(
        body,
        csv.ReadOptions(
            column_names=names, use_threads=on_ragged is None, block_size=_block_size(layout, on_ragged)
        ),
        csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=quoted, invalid_row_handler=on_ragged
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(as_text, pa.large_string()),
            null_values=_MISSING,
            true_values=["True", "TRUE", "true"],
            false_values=["False", "FALSE", "false"],
            decimal_point="," if by_comma else ".",
        ),
    )
    check_shape(table.num_rows, table.num_columns)
    if pa.binary() in (types := table.schema.types):
        raise pa.ArrowInvalid("not UTF-8")
    kept: set[str] = set()
    remarks, forced = [], []
    for position, (name, kind) in enumerate(zip(names, types, strict=True)):
        if kind == pa.null():
            table = table.set_column(position, name, table[position].cast(pa.float64()))
        elif kind in (pa.string(), pa.large_string()):
            if quoted:
                _refuse_swallowed_rows(name, table[position], layout)
            column, words = _settle_text(name, table[position], wanted)
            table = table.set_column(position, name, column)
            kept |= set(words)
            if column.type == kind and (name in as_text or (by_comma and _are_numbers(column))):
                forced.append(name)
            if words:
                remarks.append(
                    f"In {name!r}, {listing(map(repr, words))} is a value; only empty cells are missing."
                )
    if by_comma:
        arguments["decimal"] = ","
        remarks.append("Commas in numbers were read as decimal marks.")
    if forced:
        arguments["dtype"] = dict.fromkeys(forced, "string")
    if kept:
        arguments |= {"keep_default_na": False, "na_values": [word for word in _MISSING if word not in kept]}
    sheet = Sheet(to_frame(table), "", decimal=decimal)
    if layout.header_at:
        remarks.insert(0, f"The header is line {layout.header_at + 1}; what is above it was skipped.")
    for remark in remarks:
        sheet.say(remark)
    if len(names) > len(layout.header) and "index_col" in arguments:
        sheet.frame = sheet.frame.iloc[:, :-1]
    elif len(names) > len(layout.header):
        sheet.load += f".reset_index(names={names[0]!r})"
    if kept:
        _restore_missing(sheet, kept, wanted)
    return Parsed(sheet, arguments)


def _block_size(layout: Layout, careful: Any) -> int:
    """A row must fit in a block, and wide rows are converted faster many at a time."""
    return 2 * LONGEST_LINE if careful or layout.width > 500 else 1 << 22


def _names(layout: Layout) -> tuple[list[str], dict[str, Any]]:
    """Return the column names as pandas gives them, and its arguments for this layout."""
    arguments: dict[str, Any] = {} if layout.separator == "," else {"sep": layout.separator}
    if layout.header_at:
        arguments["skiprows"] = layout.header_at
    names = [name or f"Unnamed: {position}" for position, name in enumerate(layout.header)]
    if repeated := [
        name for name, times in Counter(filter(None, map(str.strip, names))).items() if times > 1
    ]:
        raise InputError(f"More than one column is named {repeated[0]!r}. Rename or remove one.")
    if layout.width == len(names) + 1 and all(len(row) == layout.width for row in layout.sample):
        if not any(row[-1] for row in layout.sample):
            return [*names, f"Unnamed: {len(names)}"], arguments | {"index_col": False}
        if len({row[0] for row in layout.sample}) == len(layout.sample) and "Unnamed: 0" not in names:
            return ["Unnamed: 0", *names], arguments  # R writes row names without a heading
    return names, arguments


def _text_columns(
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


def _settle_text(name: str, column: pa.ChunkedArray, wanted: Wanted) -> tuple[pa.ChunkedArray, list[str]]:
    """Mark the missing values, and return the words for "missing" that are ids or labels here."""
    key, words = folded(name), []
    missing = pc.is_in(column, pa.array(_MISSING, column.type))
    if pc.any(missing).as_py():
        if key in wanted.keys or (
            key in wanted.labels and not _are_numbers(column.filter(pc.invert(missing)))
        ):
            words = sorted(filter(None, pc.unique(column.filter(missing)).to_pylist()))
            missing = pc.equal(column, "")
        column = pc.if_else(missing, None, column)
    if (
        column.type == pa.large_string()
        and key not in wanted.as_text
        and _loses_nothing(column, key in wanted.keys)
    ):
        column = column.cast(pa.int64())
    return column, words


def _are_numbers(column: pa.ChunkedArray) -> bool:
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


def _restore_missing(sheet: Sheet, kept: set[str], wanted: Wanted) -> None:
    """pandas has one list of missing words for all columns, so `load` marks them again in the others."""
    special = wanted.keys | wanted.labels
    frame = sheet.frame
    gaps = [
        n
        for n in frame.columns[frame.isna().any()]
        if folded(n) not in special or frame[n].dtype.kind in "if"
    ]
    numbers = [name for name in gaps if frame[name].dtype.kind in "if"]
    masked = f"d[c].mask(d[c].isin({sorted(kept)}))"
    if numbers:
        plain = f"{masked}.replace(',', '.', regex=True)" if sheet.decimal == "comma" else masked
        sheet.convert(numbers, f"pd.to_numeric({plain})")
    if others := [name for name in gaps if name not in numbers]:
        sheet.convert(others, masked)


def _refuse_swallowed_rows(name: str, column: pa.ChunkedArray, layout: Layout) -> None:
    """A quote that is never closed takes the following rows into one cell."""
    broken = pc.or_(pc.match_substring(column, "\n"), pc.match_substring(column, "\r"))
    if layout.width < 2 or not pc.any(broken).as_py():
        return
    mark = re.escape(layout.separator).replace("\\\t", "\t")
    row = rf"[^{mark}\r\n]*({mark}[^{mark}\r\n]*){{{min(layout.width - 1, 900)}}}"
    # Prose puts a space after its commas; rows do not.
    swallowed = pc.and_(
        pc.match_substring_regex(column, rf"^[^\r\n]*([\r\n]+{row})+[\r\n]*$"),
        pc.invert(pc.match_substring(column, f"{layout.separator} ")),
    )
    if (position := pc.index(swallowed, True).as_py()) >= 0:
        raise InputError(
            f"A quote in column {name!r}, row {position:,}, is not closed, and takes in the next rows."
        )
