"""Reads the formats that store their own types: Parquet, Feather and JSON Lines."""

import io
import os
import re
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cvaudit.data.store import by_columns
from cvaudit.errors import InputError
from cvaudit.readers.content import Content, decode, read_content
from cvaudit.readers.limits import ALWAYS_READ_JSON_CELLS, check_filled, check_shape
from cvaudit.readers.sheet import EXACT_IN_A_FLOAT, Sheet, Wanted, pandas_call, to_frame

_KEY = re.compile(rb'"([^"\n]*+)(?<!\\)"\s*:')
_BLOCK, _SAMPLED_BLOCKS = 1 << 16, 32
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
Reader = Callable[[list[str] | None], pa.Table]  # gives at least these columns, or all


def read_parquet(path: str, wanted: Wanted) -> Sheet:
    if os.path.isdir(path):
        from pyarrow import dataset

        parts = dataset.dataset(path, format="parquet", partitioning="hive")
        if not parts.files:
            raise InputError("The folder holds no Parquet files.")
        return _sheet(parts.to_table, parts.schema, parts.count_rows(), "read_parquet", path, {})
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        metadata, schema = file.metadata, file.schema_arrow

    def read(columns: list[str] | None) -> pa.Table:
        with ParquetFile(path, metadata=metadata) as own:  # threads cannot share one
            return own.read(columns)

    return _sheet(read, schema, metadata.num_rows, "read_parquet", path, {})


def read_feather(path: str, wanted: Wanted) -> Sheet:
    from pyarrow import dataset

    file = dataset.dataset(path, format="feather")
    return _sheet(file.to_table, file.schema, file.count_rows(), "read_feather", path, {})


def check_stored_shape(path: str, file_format: str) -> None:
    from pyarrow import dataset

    stored = dataset.dataset(path, format=file_format)
    check_shape(stored.count_rows(), len(stored.schema))


def read_json(path: str, wanted: Wanted) -> Sheet:
    from pyarrow import json

    _check_keys(content := read_content(path))
    arguments: dict[str, Any] = {"lines": True, "dtype": False}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        arguments["convert_dates"] = False  # later versions take that from `dtype`
    try:
        table = json.read_json(pa.BufferReader(pa.py_buffer(content)))
        table.validate(full=True)
    except pa.ArrowInvalid:  # one array, another encoding, or a column of mixed types
        text, encoding = decode(content)
        arguments["lines"] = not text.lstrip().startswith("[")
        frame = _parse_json(text, arguments)
        check_shape(*frame.shape)
        marked = "utf-8-sig" if encoding == "utf-8" else encoding
        return Sheet(frame, pandas_call("read_json", path, arguments | {"encoding": marked}), decimal="point")
    if _has_long_ids(table) or content.find(b"\n") < 0:  # pandas' own parser needs line feeds
        arguments = {"lines": True, "engine": "pyarrow"}
    elif content[:3] == b"\xef\xbb\xbf":
        arguments["encoding"] = "utf-8-sig"
    return _sheet(lambda _: table, table.schema, table.num_rows, "read_json", path, arguments)


def _check_keys(content: Content) -> None:
    """Each key becomes a column of all rows. A large file is judged by blocks from all over it."""
    step = max(_BLOCK, len(content) // _SAMPLED_BLOCKS)
    sample = b"".join(content[at : at + _BLOCK] for at in range(0, len(content), step))
    keys, scale = _KEY.findall(sample.replace(b"\0", b"")), len(content) / len(sample)
    rows, filled = int(sample.count(b"{") * scale), int(len(keys) * scale)
    advice = "Each key becomes a column, so give the rows the same keys."
    check_filled(rows, len(set(keys)), filled, ALWAYS_READ_JSON_CELLS, advice)


def _parse_json(text: str, arguments: dict[str, Any]) -> pd.DataFrame:
    import json

    try:
        return pd.read_json(io.StringIO(text), **arguments)
    except ValueError:
        # pandas does not say where; the standard parser does.
        for number, piece in enumerate(text.split("\n") if arguments["lines"] else [text]):
            try:
                json.loads(piece.strip() or "{}")
            except json.JSONDecodeError as error:
                raise InputError(f"Line {number + error.lineno:,} is not valid JSON ({error.msg}).") from None
        raise


def _has_long_ids(table: pa.Table) -> bool:
    """Whether a column has both gaps and integers that pandas' floats would round."""
    gappy = (column for column in table.columns if pa.types.is_integer(column.type) and column.null_count)
    return any(max(abs(v or 0) for v in pc.min_max(c).as_py().values()) >= EXACT_IN_A_FLOAT for c in gappy)


def _frame(read: Reader, schema: pa.Schema, rows: int, nullable: bool = False) -> tuple[pd.DataFrame, bool]:
    """Return the table, and whether long ids made its whole numbers nullable."""
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if name in schema.names]
    names, long_ids = [name for name in schema.names if name not in index], []

    def convert(run: slice) -> pd.DataFrame:
        if names[run] == names:
            table = read(None)
        else:
            table = read(chosen := names[run] + index * (not run.start)).select(chosen)
        long_ids.append(has_them := nullable or _has_long_ids(table))
        return table.to_pandas(types_mapper=_NULLABLE.get) if has_them else to_frame(table)

    # Columns that share a name cannot be asked for one by one.
    frame = by_columns((rows if len(set(names)) == len(names) else 0, len(names)), convert)
    return (frame, long_ids[0]) if len(set(long_ids)) == 1 else _frame(read, schema, rows, nullable=True)


def _sheet(
    read: Reader, schema: pa.Schema, rows: int, reader: str, path: str, arguments: dict[str, Any]
) -> Sheet:
    check_shape(rows, len(schema))
    frame, is_nullable = _frame(read, schema, rows)
    if is_nullable:
        arguments["dtype_backend"] = "numpy_nullable"
    sheet = Sheet(frame, pandas_call(reader, path, arguments), decimal="point", typed=reader != "read_json")
    index = frame.index
    if any(name is not None and name not in frame for name in index.names) or index.dtype.kind not in "iu":
        sheet.apply(frame.reset_index(), ".reset_index()")
        sheet.index_columns = [str(name) for name in sheet.frame if name not in frame]
    elif not index.equals(pd.RangeIndex(len(frame))):
        sheet.apply(frame.reset_index(drop=True), ".reset_index(drop=True)")
    return sheet
