"""Keeps a large table's columns in temporary files, mapped into an ordinary frame.

Whoever reads such a frame brings into memory only what they touch, and `release` lets go of that again.
So what passes over every column does it through `by_columns` or `each_column`.
"""

import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from cvaudit.progress import progress

CELLS_IN_MEMORY = 25_000_000
_FILE_BYTES = 256 << 20  # columns share a file, since each map holds a descriptor
_ALIGNMENT = 64
_FOLDS_HELD = 10  # the user's and the advice's, each as large as a column
_maps: weakref.WeakValueDictionary[int, mmap.mmap] = weakref.WeakValueDictionary()


def mapped(descriptor: int) -> mmap.mmap:
    content = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
    _maps[id(content)] = content
    return content


def release() -> None:
    """Drop the mapped pages from this process. The system keeps them for as long as it has room."""
    for reference in _maps.valuerefs() if hasattr(mmap, "MADV_DONTNEED") else ():
        if (content := reference()) is not None:
            content.madvise(mmap.MADV_DONTNEED)


def is_large(rows: int, columns: int) -> bool:
    return rows * columns > CELLS_IN_MEMORY


def column_runs(rows: int, columns: int) -> Iterator[slice]:
    """Cut the columns into runs that fit in memory, and release each when the next is asked for."""
    # A run is copied a few times on its way.
    step = max(CELLS_IN_MEMORY // (4 * rows), 1) if is_large(rows, columns) else max(columns, 1)
    for start in range(0, max(columns, 1), step):
        yield slice(start, min(start + step, columns))
        release()


def each_column(frame: pd.DataFrame) -> Iterator[tuple[Any, pd.Series]]:
    for run in column_runs(*frame.shape):
        yield from frame.iloc[:, run].items()


def by_columns(shape: tuple[int, int], make: Callable[[slice], pd.DataFrame]) -> pd.DataFrame:
    """Join what `make` gives, in two threads, for each run of columns. The first run gives the index."""
    runs, columns = list(column_runs(*shape)), shape[1]
    if len(runs) == 1:
        return make(runs[0])

    def made(run: slice, store: Store) -> pd.DataFrame:
        part = make(run)
        return store.frame(part) if is_large(len(part), columns) else part

    parts: list[pd.DataFrame] = []
    with (
        Store() as one,
        Store() as other,
        ThreadPoolExecutor(2) as pool,
        progress("columns", len(runs)) as task,
    ):
        for start in range(0, len(runs), 2):  # more at a time would cost memory, and hold Ctrl-C up
            parts += pool.map(made, runs[start : start + 2], (one, other))
            task.done = len(parts)
            release()
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1).set_axis(parts[0].index)


def take_rows(frame: pd.DataFrame, rows: Any) -> pd.DataFrame:
    """Return the rows at these positions, numbered from 0."""
    return by_columns(frame.shape, lambda run: frame.iloc[:, run].take(rows).reset_index(drop=True))


def stacked(frames: list[pd.DataFrame], names: list[str]) -> pd.DataFrame:
    """Return these columns of several tables, one below the other."""

    def stack(run: slice) -> pd.DataFrame:
        return pd.concat([frame.filter(names[run]) for frame in frames], ignore_index=True)[names[run]]

    return by_columns((sum(map(len, frames)), len(names)), stack)


def stored_positions(positions: NDArray[Any], rows: int) -> NDArray[Any]:
    """Return positions among this many rows. Those of a long table come from a file, in half the bytes."""
    if not is_large(rows, _FOLDS_HELD) or rows >= 2**31:
        return positions
    release()
    with Store(0) as store:
        return store.array(positions.astype(np.int32))


class Store:
    """Writes values to files without a name, which last as long as anything refers to the values."""

    def __init__(self, file_bytes: int = _FILE_BYTES) -> None:
        self._file_bytes = file_bytes
        self._file: Any = None
        self._view, self._used = memoryview(b""), 0

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()
        pa.default_memory_pool().release_unused()

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {at: self.column(column) for at, (_, column) in enumerate(frame.items())}
        return pd.DataFrame(columns, index=frame.index, copy=False).set_axis(frame.columns, axis=1)

    def column(self, column: pd.Series) -> pd.Series:
        """Numbers, plain dates and Arrow text are stored. Any other kind stays in memory."""
        if isinstance(column.array, pd.arrays.ArrowStringArray):
            # Taking rows from several chunks would join them each time.
            whole = pa.chunked_array([column.array.__arrow_array__().combine_chunks()])
            values = column.dtype.__from_arrow__(self.arrow(whole))
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufbMm":
            values = self.array(column.to_numpy())
        else:
            return column
        return pd.Series(values, index=column.index, name=column.name, copy=False)

    def array(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.frombuffer(self._bytes(np.ascontiguousarray(values).view(np.uint8).data), values.dtype)

    def arrow(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """The column's type must not be nested."""

        def stored(chunk: pa.Array) -> pa.Array:
            buffers = [pa.py_buffer(self._bytes(memoryview(b))) if b else b for b in chunk.buffers()]
            return pa.Array.from_buffers(chunk.type, len(chunk), buffers, chunk.null_count, chunk.offset)

        return pa.chunked_array(map(stored, column.chunks), column.type)

    def _bytes(self, content: memoryview) -> memoryview:
        if not content.nbytes:
            return content
        try:
            if self._used + content.nbytes > len(self._view):
                self._open(max(content.nbytes, self._file_bytes))
            self._file.seek(start := self._used)
            rest = content
            while rest.nbytes:
                rest = rest[self._file.write(rest) :]
        except OSError:  # no room on the disk, so the memory must do
            return content
        self._used += -(-content.nbytes // _ALIGNMENT) * _ALIGNMENT
        return self._view[start : start + content.nbytes]

    def _open(self, size: int) -> None:
        if self._file:
            self._file.close()
        self._view = memoryview(b"")
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._file.truncate(size)
        self._view, self._used = memoryview(mapped(self._file.fileno())), 0
