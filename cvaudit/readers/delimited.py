"""Reads CSV and its relatives with pyarrow, and works out the pandas arguments that agree with it."""

import re
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cvaudit.data.store import Store, by_columns, is_large, release
from cvaudit.data.table import distinct_names, folded
from cvaudit.errors import InputError
from cvaudit.readers.content import Content, decode, is_binary, read_content
from cvaudit.readers.layout import SEPARATORS, Layout, find_layout, is_spaced, with_tabs
from cvaudit.readers.limits import LONGEST_LINE
from cvaudit.readers.numbers import decimal_mark
from cvaudit.readers.pieces import Types, cut, parse_pieces
from cvaudit.readers.sheet import Sheet, Wanted, pandas_call, to_frame
from cvaudit.readers.text_columns import (
    MISSING,
    are_numbers,
    may_be_codes,
    restore_missing,
    settle_codes,
    settle_text,
    text_columns,
)
from cvaudit.words import count

_HEAD = 1 << 16
_WIDE = 500
_STAND_IN = "\ufdd0"  # a code point that Unicode keeps out of texts
_DECIMALS = re.compile(r"(?=[^.]*\.)(-?\d+(\.\d+)?(e[-+]?\d+)?(\n|$))+")


class Parsed(NamedTuple):
    sheet: Sheet  # its `load` holds only the tidying, which follows the read call
    arguments: dict[str, Any]


def read_delimited(path: str, wanted: Wanted) -> Sheet:
    content = read_content(path)
    parsed = _parse_clean(content, wanted)
    if parsed is None:
        text, encoding = decode(content)
        if is_spaced(text[: _head_size(text)]):
            parsed = parse_text(with_tabs(text), wanted, separators="\t")
            parsed.arguments["sep"] = r"\s+"
        else:
            parsed = _parse_quoted_or_not(text, wanted)
        if encoding != "utf-8":
            parsed.arguments["encoding"] = encoding
    parsed.sheet.load = pandas_call("read_csv", path, parsed.arguments) + parsed.sheet.load
    return parsed.sheet


def _head_size(text: str) -> int:
    return LONGEST_LINE if text.count("\n", 0, _HEAD) < 6 else _HEAD


def _parse_quoted_or_not(text: str, wanted: Wanted) -> Parsed:
    """Tab-separated texts are often written without quoting, so that a quote is only a quote."""
    try:
        return parse_text(text, wanted)
    except InputError as error:
        if '"' not in text or "\t" not in text[:_HEAD]:
            raise
        try:
            parsed = parse_text(text.replace('"', _STAND_IN), wanted, separators="\t")
        except InputError:
            raise error from None
    parsed.sheet.frame = parsed.sheet.frame.replace(_STAND_IN, '"', regex=True)
    parsed.arguments["quoting"] = 3
    return parsed


def _parse_clean(content: Content, wanted: Wanted) -> Parsed | None:
    """Read a plain UTF-8 file without a copy of it; None when it needs more care."""
    size = _HEAD
    while size < min(len(content), LONGEST_LINE) and max(map(content[:size].count, (b"\n", b"\r"))) < 6:
        size *= 16
    head = bytes(content[:size])
    text = head.decode(errors="replace").removeprefix("\ufeff")
    if is_binary(head) or is_spaced(text):
        return None
    layout = find_layout(text, size >= len(content), wanted.named)
    if layout.padded or "\ufffd" in text[: layout.data_at]:
        return None
    offset = len(head[:3]) * head.startswith(b"\xef\xbb\xbf") + len(text[: layout.data_at].encode())
    pieces, quoted = cut(content, offset)
    try:
        return _parse(pieces, layout, wanted, quoted)
    except (pa.ArrowInvalid, InputError):
        return None


def parse_text(text: str, wanted: Wanted, separators: str = SEPARATORS) -> Parsed:
    """Read decoded text, one line after another, so that a fault can be given its line."""
    size = _head_size(text)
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
        parsed = _parse([pa.py_buffer(body.encode())], layout, wanted, '"' in body, skip_blank)
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise InputError(_ragged(ragged[0], body, text[: layout.data_at])) from None
    if layout.padded:
        parsed.arguments["skipinitialspace"] = True
    if re.search(rf"[\r\n][ {re.escape(layout.separator)}]+(?![^\r\n])", f"\n{body}"):
        frame = parsed.sheet.frame.dropna(how="all").reset_index(drop=True)
        parsed.sheet.apply(frame, '.dropna(how="all").reset_index(drop=True)')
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
    return f"Line {line:,} has {fields}, but the header has {row.expected_columns}. {cause}"


def _parse(
    pieces: list[pa.Buffer], layout: Layout, wanted: Wanted, quoted: bool, on_ragged: Any = None
) -> Parsed:
    if not layout.sample:
        raise InputError("It has a header, but no rows.")
    names, arguments = _names(layout)
    numbered = f"It has no header row, so its columns are numbered from 0 to {len(names) - 1}."
    if not layout.has_header and any(re.search(r"[^\d+]", name) for name in wanted.named):
        raise InputError(f"{numbered} Give those numbers for names, or add a header.")
    sampled = zip(*(row for row in layout.sample if len(row) == len(names)), strict=True)
    cells = {n: [c for c in column if c not in MISSING] for n, column in zip(names, sampled, strict=False)}
    texts = {name: "\n".join(column) for name, column in cells.items() if folded(name) not in wanted.keys}
    decimal = wanted.decimal or decimal_mark(texts.values()) or ("point" if layout.separator != ";" else None)
    by_comma = decimal == "comma" and not wanted.typed_cells
    as_text = set(text_columns(names, cells, wanted, decimal))
    undecided = {n for n in cells if not by_comma and may_be_codes(n, cells[n], wanted)} - as_text
    as_text |= undecided
    types = dict.fromkeys(as_text, pa.large_string())
    if layout.width > _WIDE and on_ragged is None:
        # Guessing each column's type is most of a wide file's cost. A wrong hint means a careful second read.
        types = {name: pa.float64() for name, text in texts.items() if _DECIMALS.fullmatch(text)} | types
    table = parse_pieces(pieces, partial(_read, layout, names, by_comma, quoted, on_ragged), types)
    table, words = _settle(table, layout, wanted, quoted, undecided)
    frame = by_columns(table.shape, lambda run: to_frame(table.select(range(run.start, run.stop))))
    sheet = Sheet(frame, "", decimal=decimal)

    if layout.header_at:
        first = "header" if layout.has_header else "first row"
        sheet.say(f"The {first} is line {layout.header_at + 1}; what is above it was skipped.")
    if not layout.has_header:
        sheet.load = ".rename(columns=str)"
        sheet.say(numbered)
    elif len(set(headings := list(filter(None, layout.header)))) < len(headings):
        sheet.say("Columns that share a name were numbered as pandas does it: x, x.1, x.2.")
    if by_comma:
        arguments["decimal"] = ","
        sheet.say("Commas in numbers were read as decimal marks.")
    if forced := [n for n in words if n in as_text or (by_comma and are_numbers(table[n]))]:
        arguments["dtype"] = dict.fromkeys(forced if layout.has_header else map(int, forced), "string")
    if "index_col" in arguments:
        sheet.frame = sheet.frame.iloc[:, :-1]
    elif len(names) > len(layout.header):
        sheet.load += f".reset_index(names={names[0]!r})"
    if kept := {word for found in words.values() for word in found}:
        arguments |= {"keep_default_na": False, "na_values": [word for word in MISSING if word not in kept]}
        restore_missing(sheet, kept, words)
        for name in filter(words.get, words):
            sheet.say(f"In {name!r}, a word that pandas reads as missing, such as NA or None, is a value.")
    return Parsed(sheet, arguments)


def _read(
    layout: Layout,
    names: list[str],
    by_comma: bool,
    quoted: bool,
    on_ragged: Any,
    body: pa.Buffer,
    types: Types,
) -> pa.Table:
    # A row must fit in a block, and wide rows are converted faster many at a time.
    in_one_go = on_ragged is not None or layout.width > _WIDE
    block_size = 2 * LONGEST_LINE if in_one_go else 1 << 22
    table = csv.read_csv(
        body,
        csv.ReadOptions(column_names=names, use_threads=not in_one_go, block_size=block_size),
        csv.ParseOptions(
            delimiter=layout.separator, newlines_in_values=quoted, invalid_row_handler=on_ragged
        ),
        csv.ConvertOptions(
            column_types=types,
            null_values=MISSING,
            true_values=["True", "TRUE", "true"],
            false_values=["False", "FALSE", "false"],
            decimal_point="," if by_comma else ".",
        ),
    )
    if pa.binary() in table.schema.types:
        raise pa.ArrowInvalid("not UTF-8")
    return table


def _settle(
    table: pa.Table, layout: Layout, wanted: Wanted, quoted: bool, undecided: set[str]
) -> tuple[pa.Table, dict[str, list[str]]]:
    """Return the table with its text settled, and each text column's words that are not "missing" there."""
    columns, words = dict(zip(table.column_names, table.columns, strict=True)), {}
    with Store() as store:
        for name, column in columns.items():
            if pa.types.is_null(kind := column.type):
                columns[name] = column.cast(pa.float64())
            elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
                if quoted:
                    _refuse_swallowed_rows(name, column, layout)
                columns[name], found = settle_text(name, column, wanted)
                if name in undecided and columns[name].type == kind:
                    columns[name] = settle_codes(name, columns[name], wanted)
                if columns[name].type == kind:
                    words[name] = found
                release()
            if columns[name] is not column and is_large(*table.shape):
                columns[name] = store.arrow(columns[name])
    return pa.table(columns), words


def _names(layout: Layout) -> tuple[list[str], dict[str, Any]]:
    """Return the column names as pandas gives them, and its arguments for this layout."""
    arguments: dict[str, Any] = {} if layout.separator == "," else {"sep": layout.separator}
    if layout.header_at:
        arguments["skiprows"] = layout.header_at
    if not layout.has_header:
        return layout.header, arguments | {"header": None}
    names = distinct_names(name or f"Unnamed: {position}" for position, name in enumerate(layout.header))
    if layout.width == len(names) - 1 and not layout.header[-1]:
        return names[:-1], arguments | {"usecols": range(layout.width)}  # the header ends in a separator
    if layout.width == len(names) + 1 and all(len(row) == layout.width for row in layout.sample):
        if not any(row[-1] for row in layout.sample):
            return [*names, f"Unnamed: {len(names)}"], arguments | {"index_col": False}
        if len({row[0] for row in layout.sample}) == len(layout.sample) and "Unnamed: 0" not in names:
            return ["Unnamed: 0", *names], arguments  # R writes row names without a heading
    return names, arguments


def _refuse_swallowed_rows(name: str, column: pa.ChunkedArray, layout: Layout) -> None:
    """A quote that is never closed takes the following rows into one cell."""
    broken = pc.or_(pc.match_substring(column, "\n"), pc.match_substring(column, "\r"))
    if layout.width < 2 or not pc.any(broken).as_py():
        return
    cells = pc.if_else(broken, pc.utf8_rtrim(column, "\r\n"), None)
    breaks = pc.count_substring_regex(cells, r"\r\n?|\n")
    # Each line that it took brings a row's separators. Prose puts a space after its commas; rows do not.
    marks = pc.subtract(*(pc.count_substring(cells, layout.separator + after) for after in ("", " ")))
    swallowed = pc.and_(pc.greater(breaks, 0), pc.greater_equal(marks, pc.multiply(breaks, layout.width - 1)))
    if (position := pc.index(swallowed, True).as_py()) >= 0:
        raise InputError(
            f"A quote in column {name!r}, row {position:,}, is not closed, and takes in the next rows."
        )
