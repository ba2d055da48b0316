"""Finds the separator and the header in the first lines of a delimited file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from cvaudit.data.table import folded
from cvaudit.errors import InputError
from cvaudit.readers.limits import LONGEST_LINE, check_shape

SEPARATORS = "\t;|,"  # in a tie the rarer character wins, since commas also stand in numbers
_SNIFFED_ROWS, _SAMPLED_CELLS = 60, 20_000
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_NO_VALUE = re.compile(r"\W*|NA|N/A|NaN|null|None", re.IGNORECASE)
_SPACED_FIELD = re.compile(r'("(?:[^"]|"")*+"|\S+)[ \t]*([\r\n]?)|[ \t]+')


class Layout(NamedTuple):
    separator: str
    header_at: int  # rows above the header
    data_at: int  # characters before the first data row
    header: list[str]
    has_header: bool  # else `header` holds the columns' positions
    sample: list[list[str]]  # the first data rows, as text
    padded: bool  # a space follows each separator
    width: int  # fields in a data row


def find_layout(head: str, is_whole: bool, named: frozenset[str], separators: str = SEPARATORS) -> Layout:
    """`head` is the start of the file, and `named` the columns that the header should hold."""
    if not head.strip():
        raise InputError("The file is empty.")
    if not is_whole:
        head = head[: max(head.rfind("\n"), head.rfind("\r")) + 1]
        if not head:
            raise InputError(f"Its first line is longer than the limit of {LONGEST_LINE >> 20} MiB.")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    present = [mark for mark in separators if mark in head] or [separators[-1]]
    separator = max(present, key=lambda mark: _regularity(head, mark))
    stream = io.StringIO(head, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    rows = [(row, stream.tell()) for row in islice(reader, _SNIFFED_ROWS)]
    cells = [[cell.strip() for cell in row] for row, _ in rows]
    # A position that stands for a column may well be among the values.
    header_at = find_header(cells, frozenset(name for name in named if not name.isdecimal()))
    has_header = not _is_data(cells[header_at], cells[header_at + 1 :], named)
    while not has_header and header_at and _is_data(cells[header_at - 1], cells[header_at:], named):
        header_at -= 1  # a row with many gaps is no title
    start, data_at = rows[header_at - 1][1] if header_at else 0, rows[header_at][1]
    bare = re.sub(r'"[^"]*("|$)', "x", head[start : data_at + 2000])
    padded = bare.count(f"{separator} ") > bare.count(separator) / 2
    stream.seek(start)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=padded)
    check_shape(0, len(header := next(reader)))
    if not has_header:
        header, data_at = [str(position) for position in range(len(header))], stream.seek(start)
    sample = [
        row for row in islice(reader, max(_SAMPLED_CELLS // len(header), 5)) if any(map(str.strip, row))
    ]
    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else len(header)
    return Layout(separator, header_at, data_at, header, has_header, sample, padded, width)


def _is_data(row: list[str], below: list[list[str]], named: frozenset[str]) -> bool:
    """Whether a row is like those below it in most of the columns that can tell."""
    below = [other for other in below if len(other) == len(row) and other != row]
    if len(below) < 2 or (_counts_up(row) and not _counts_up(below[0])):
        return False
    votes = 0
    for cell, *column in islice(zip(row, *below, strict=True), 1000):
        values = [value for value in column if not _NO_VALUE.fullmatch(value)]
        numbers, own = _numbers(values), _numbers([cell])
        if _NO_VALUE.fullmatch(cell) or not values:
            continue
        if cell in values:
            votes += 1
        elif not own and folded(cell) in named:
            return False
        elif len(numbers) > 0.9 * len(values):
            reach = 3 * (max(numbers) - min(numbers)) or abs(numbers[0])
            fits = own and min(numbers) - reach <= own[0] <= max(numbers) + reach
            votes += 1 if fits else -1 if own else -3
        elif re.search(r"\d", cell) and _shape(cell) in map(_shape, values):
            votes += 1
        elif all(re.search(r"\d", value) for value in values) and not re.search(r"\d", cell):
            votes -= 1
    return votes > 0


def _numbers(cells: list[str]) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)]


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _counts_up(row: list[str]) -> bool:
    """Whether a row's numbers are headings: positions, years or wavelengths."""
    steps = [after - before for before, after in pairwise(_numbers(row))]
    if len(steps) >= 7:
        return min(steps) > 0 or max(steps) < 0
    return set(steps) == {1} and (len(steps) >= 3 or "0" in row[:2]) and len(steps) >= min(len(row) - 1, 2)


def is_spaced(head: str) -> bool:
    """Whether runs of spaces separate the columns."""
    head = "\n".join(lines := head.splitlines()[:_SNIFFED_ROWS])
    if " " not in head:
        return False
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    rows, others = (
        _regularity(with_tabs(head), "\t")[0],
        max(_regularity(head, mark)[0] for mark in SEPARATORS),
    )
    aligned = sum(bool(re.search(r"[^\s,;|]  +[^\s,;|]", line)) for line in lines) > len(lines) / 2
    return rows > len(lines) / 2 and (rows > 2 * others or (aligned and rows >= others))


def with_tabs(text: str) -> str:
    """Put one tab in place of each run of spaces between fields."""
    return _SPACED_FIELD.sub(lambda found: found[1] + (found[2] or "\t") if found[1] else "", f"{text}\n")


def _regularity(head: str, separator: str) -> tuple[int, int]:
    """Return how many of the first rows split into the same number of fields, and that number."""
    rows = islice(
        csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True), _SNIFFED_ROWS
    )
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))


def find_header(rows: Sequence[Sequence[str]], named: frozenset[str]) -> int:
    """Return the position of the row that names the columns, below any titles."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("The file is empty.")
    counts = sorted(count for count in filled if count)
    usual = counts[len(counts) * 3 // 4]
    wide = [at for at, count in enumerate(filled) if count > usual / 2]
    matches = [len(named & set(map(folded, rows[at]))) for at in wide] if named else [0]
    if max(matches):
        return max(
            (at for at, found in zip(wide, matches, strict=True) if found == max(matches)),
            key=lambda at: (filled[at] >= usual - 1, -at),
        )
    return next(at for at in wide if filled[at] >= usual - 1)
