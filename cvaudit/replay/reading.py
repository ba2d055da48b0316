"""Reads a table as the script's own call would, since its rows and columns must be the script's."""

import io
import os
from typing import Any

import numpy as np
import pandas as pd

from cvaudit import options as suffixes
from cvaudit.errors import InputError
from cvaudit.readers.content import read_content
from cvaudit.readers.limits import check_shape
from cvaudit.readers.read import read_table
from cvaudit.readers.sheet import Wanted
from cvaudit.replay.frame import Frame
from cvaudit.replay.operation import LISTED, Failure, Operation

_BY_ENDING = {
    "read_parquet": suffixes.PARQUET_SUFFIXES,
    "read_feather": suffixes.FEATHER_SUFFIXES,
    "read_excel": suffixes.WORKBOOK_SUFFIXES,
    "read_json": suffixes.JSON_SUFFIXES,
}
_NUMPY_NAMES = {
    "comments": "comment",
    "max_rows": "nrows",
    "skip_header": "skiprows",
    "skip_footer": "skipfooter",
}


def read(work: Operation) -> Frame:
    reader, source = work.args
    path = source["path"]
    options = _options(work, reader)
    try:
        is_other_format = _reader_for(path) != _reader_for(source["written"])
        table = read_table(path, Wanted()).frame if is_other_format else _read(reader, path, options)
        check_shape(*table.shape)
    except InputError as error:
        raise work.fail(why=f"{source['shown']} was not read. {str(error).replace(path, 'it')}") from None
    except (OSError, ValueError, LookupError, TypeError) as error:
        why = f"{source['shown']} cannot be read as the script reads it ({type(error).__name__})."
        raise work.fail(why=why) from None
    rows = Frame.of(table)
    return rows if reader.startswith("read_") else rows.as_array()


def _reader_for(path: str) -> str:
    name, ending = os.path.splitext(path.lower())
    name = name if ending in suffixes.COMPRESSED_SUFFIXES else name + ending
    return next((reader for reader, endings in _BY_ENDING.items() if name.endswith(endings)), "read_csv")


def _options(work: Operation, reader: str) -> dict[str, Any]:
    given = {name: value for name, value in work.options.items() if name not in LISTED["reading"]["ignored"]}
    if not reader.startswith("read_"):
        given = {"header": None, "comment": "#"} | {_NUMPY_NAMES.get(n, n): v for n, v in given.items()}
        given["sep"] = given.pop("delimiter", None) or r"\s+"
    if given.pop("delim_whitespace", False):
        given["sep"] = r"\s+"
    if given.pop("error_bad_lines", True) is False:
        given["on_bad_lines"] = "skip"
    if reader == "read_table" and "delimiter" not in given:
        given.setdefault("sep", "\t")
    if stray := given.keys() - set(LISTED["reading"]["options"]):
        raise work.fail(f"the option {min(stray)} of {reader}")
    if not isinstance(given.get("parse_dates"), bool) and np.ndim(given.get("parse_dates") or []) != 1:
        raise work.fail(f"dates that {reader} joins from several columns")
    options: dict[str, Any] = work.plain(given)
    return options


def _read(reader: str, path: str, options: dict[str, Any]) -> pd.DataFrame:
    if reader in ("read_parquet", "read_feather"):
        from cvaudit.readers.typed import check_stored_shape

        check_stored_shape(path, reader.removeprefix("read_"))
        return getattr(pd, reader)(path, **options)
    if reader == "read_excel":
        from cvaudit.readers.workbook import check_size

        check_size(path)
        if isinstance(options.get("sheet_name", 0), list | None):
            raise InputError("Several sheets are read at once.")
        return pd.read_excel(path, engine="calamine", **options)
    content = io.BytesIO(read_content(path))
    return pd.read_json(content, **options) if reader == "read_json" else pd.read_csv(content, **options)


def write(work: Operation) -> Frame:
    if not isinstance(rows := work.args[0], Frame) or work.options.get("header", True) is not True:
        raise rows if isinstance(rows, Failure) else work.fail("a file that the script writes")
    table = rows.table[work.plain(work.options["columns"])] if "columns" in work.options else rows.table
    if work.options.get("index", True):
        table = table.reset_index(names=[name or "Unnamed: 0" for name in table.index.names])
    return rows.holding(table.reset_index(drop=True), is_array=False)


def read_again(work: Operation) -> Frame:
    rows, options = work.args[0], _options(work, "read_csv")
    if options.keys() & {"header", "names", "nrows", "skiprows", "skipfooter", "usecols"}:
        raise work.fail("a file that the script writes")
    table = rows.values
    if work.args[1] not in ("read_csv", "read_table", "read_excel"):  # these formats store the index as one
        table = table.drop(columns="Unnamed: 0", errors="ignore")
    if (index := options.get("index_col", False)) is not False and index is not None:
        table = table.set_index(table.columns[index] if isinstance(index, int) else index)
    result: Frame = rows.holding(table)
    return result
