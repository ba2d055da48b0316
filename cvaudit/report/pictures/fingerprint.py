"""A short digest that tells two tables apart, at the same cost whatever their size."""

import hashlib
from datetime import date
from typing import Any

import numpy as np

from cvaudit.data import Dataset
from cvaudit.data.table import spread_rows
from cvaudit.report.pictures.result import Fingerprint
from cvaudit.words import count

_RUNS, _RUN_ROWS, _MOST_COLUMNS = 4, 500, 50


def fingerprint(data: Dataset) -> Fingerprint:
    names = data.table.names
    digest = hashlib.sha256(ascii((data.rows, names)).encode())
    columns = [data.table[names[i]].values.array for i in spread_rows(len(names), _MOST_COLUMNS)]
    if hasattr(data.X, "nnz") and hasattr(data.X, "indices"):
        columns += [data.X.data, data.X.indices]
    if data.target:
        columns.append(data.target.values)
    for values in columns:
        for run in _runs(len(values)):
            digest.update(_as_bytes(values[run]))
    rows = "every row" if data.rows <= _RUNS * _RUN_ROWS else f"a sample of {count(_RUNS * _RUN_ROWS, 'row')}"
    among = f" in {_MOST_COLUMNS} of the columns" if len(names) > _MOST_COLUMNS else ""
    return Fingerprint(digest.hexdigest()[:16], f"the size, the column names and {rows}{among}")


def _runs(rows: int) -> list[slice]:
    """Return runs of rows, since picking single ones from an Arrow column first copies all of it."""
    if rows <= _RUNS * _RUN_ROWS:
        return [slice(None)]
    starts = (run * (rows - _RUN_ROWS) // (_RUNS - 1) for run in range(_RUNS))
    return [slice(start, start + _RUN_ROWS) for start in starts]


def _as_bytes(values: Any) -> bytes:
    array = np.asarray(values, dtype="datetime64[us]" if values.dtype.kind == "M" else None)
    if array.dtype != object:
        return array.tobytes()
    # Other objects may print their address, which changes from run to run.
    plain = [value if isinstance(value, (str, int, float, date)) else None for value in array.tolist()]
    return ascii(plain).encode()
