"""Reads one sheet of a workbook. Its cells go through the same parser as a CSV file's."""

import csv
import io
import os
import re
import zipfile
from dataclasses import replace
from typing import IO, Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cvaudit.data.table import folded
from cvaudit.errors import InputError, unknown
from cvaudit.readers.delimited import parse_text
from cvaudit.readers.limits import (
    ALWAYS_READ_WORKBOOK_CELLS,
    MOST_WORKBOOK_CELLS,
    check_filled,
    check_shape,
    check_text_size,
)
from cvaudit.readers.sheet import EXACT_IN_A_FLOAT, Sheet, Wanted, pandas_call
from cvaudit.words import listing

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^<>/]*><[^/]')


def read_workbook(path: str, wanted: Wanted) -> Sheet:
    check_size(path)
    with CalamineWorkbook.from_path(path) as book:
        chosen = _choose_sheet(book, wanted, has_merges=not path.lower().endswith(".ods"))
        name, rows = chosen.name, chosen.to_python(skip_empty_area=False)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cells, rows))
    sheet, arguments = parse_text(text.getvalue(), replace(wanted, typed_cells=True), separators=",")
    arguments.pop("skipinitialspace", None)
    sheet.load = (
        pandas_call("read_excel", path, {"sheet_name": name, "engine": "calamine", **arguments}) + sheet.load
    )
    sheet.say(f"Read the sheet {name!r}.")
    # A cell that is merged down several rows, as pandas writes an index, is stored in the first one only.
    ranges, header_at = chosen.merged_cell_ranges or (), arguments.get("skiprows", 0)
    if merged := sorted({left for (top, left), (bottom, _) in ranges if header_at < top < bottom}):
        names = [sheet.frame.columns[position] for position in merged if position < sheet.frame.shape[1]]
        remark = f"Merged cells in {listing(map(repr, names))} were filled down."
        sheet.convert({name: sheet.frame[name].ffill() for name in names}, "d[c].ffill()", remark)
    return sheet


def _cells(row: list[Any]) -> list[Any]:
    return [int(v) if type(v) is float and v.is_integer() and abs(v) < EXACT_IN_A_FLOAT else v for v in row]


def check_size(path: str) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_text_size(sum(entry.file_size for entry in archive.infolist()), os.path.getsize(path))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as part:
                    _check_extent(part)


def _check_extent(part: IO[bytes]) -> None:
    """Go by the cells themselves: the extent that a sheet states is optional, and counts bare formatting."""
    rows, filled, letters = 0, 0, {b"A"}
    while block := part.read(1 << 22):
        if cells := _FILLED_CELL.findall(block):
            rows, filled = max(rows, int(cells[-1][1])), filled + len(cells)
            letters |= {column for column, _ in cells}
    last = max(letters, key=lambda column: (len(column), column))
    columns = sum((code - 64) * 26**place for place, code in enumerate(reversed(last)))
    advice = f"Delete the stray cells in row {rows} or column {last.decode()}, or save the table as CSV."
    check_filled(rows, columns, filled, ALWAYS_READ_WORKBOOK_CELLS, advice)
    check_shape(rows, columns, MOST_WORKBOOK_CELLS)


def _choose_sheet(book: CalamineWorkbook, wanted: Wanted, has_merges: bool) -> CalamineSheet:
    """Return the named sheet, or else the first that has the named columns."""
    if wanted.sheet is None:
        sheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
        names = [entry.name for entry in sorted(sheets, key=lambda e: e.visible != SheetVisibleEnum.Visible)]
    elif not (names := [name for name in book.sheet_names if folded(name) == folded(wanted.sheet)]):
        raise unknown("sheet", wanted.sheet, book.sheet_names)
    best, best_fit = None, (0, 0)
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        if not sheet.height:
            continue
        top = sheet.to_python(nrows=60)
        found = max(len(wanted.named & {folded(str(cell)) for cell in row}) for row in top)
        if best is None or (found, sheet.height * sheet.width) > best_fit:
            best, best_fit = sheet, (found, sheet.height * sheet.width)
        if wanted.named and found == len(wanted.named) and sheet.width > 1 and sheet.height > 10:
            best = sheet
            break
    if best is None:
        raise InputError("The sheet is empty." if wanted.sheet else "Every sheet is empty.")
    return best
