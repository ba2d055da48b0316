"""Finds the separator and the header in the first lines of a delimited file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from cvaudit.errors import InputError
from cvaudit.facts.table import folded
from cvaudit.inputs.table.limits import LONGEST_LINE, check_shape

SEPARATORS = "\t;|,"  # in a tie the rarer character wins, since commas also stand in numbers
_SNIFFED_ROWS, _SAMPLED_CELLS = 60, 20_000


class Layout(NamedTuple):
    separator: str
    header_at: int  # rows above the header
    data_at: int  # characters before the first data row
    header: list[str]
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
    header_at = find_header([row for row, _ in rows], named)
    start, data_at = rows[header_at - 1][1] if header_at else 0, rows[header_at][1]
    bare = re.sub(r'"[^"]*("|$)', "x", head[start : data_at + 2000])
    padded = bare.count(f"{separator} ") > bare.count(separator) / 2
    stream.seek(start)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=padded)
    check_shape(0, len(header := next(reader)))
    sample = [
        row for row in islice(reader, max(_SAMPLED_CELLS // len(header), 5)) if any(map(str.strip, row))
    ]
    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else len(header)
    return Layout(separator, header_at, data_at, header, sample, padded, width)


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
