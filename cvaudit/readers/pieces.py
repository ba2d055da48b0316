"""Parses delimited text a piece at a time, to the types that one pass over all of it would give."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from cvaudit.data.store import Store, is_large, release
from cvaudit.progress import progress
from cvaudit.readers.content import Content
from cvaudit.readers.limits import check_shape

PIECE_BYTES = 64 << 20
_LADDERS = (  # each type holds those before it
    [pa.int64(), pa.float64()],
    [pa.date32(), pa.timestamp("s"), pa.timestamp("ns")],
    [pa.timestamp("s", "UTC"), pa.timestamp("ns", "UTC")],
)
Types = dict[str, pa.DataType]
Parser = Callable[[pa.Buffer, Types], pa.Table]


def cut(content: Content, start: int) -> tuple[list[pa.Buffer], bool]:
    """Return the text in pieces that end at a line feed outside quotes, and whether it has any quote."""
    whole, pieces, quoted = pa.py_buffer(content), [], False
    while start < len(content):
        end, quotes = start, 0
        for stop in _line_ends(content, start + PIECE_BYTES):
            if content.find(b'"', end, stop) >= 0:
                quotes += int(np.count_nonzero(np.frombuffer(whole[end:stop], np.uint8) == ord('"')))
            end = stop
            if not quotes % 2:
                break
        pieces.append(whole[start:end])
        start, quoted = end, quoted or quotes > 0
        release()
    return pieces, quoted


def _line_ends(content: Content, start: int) -> Iterator[int]:
    """Yield ends ever further apart, since after a stray quote none may do."""
    step = 1
    while end := content.find(b"\n", start) + 1:
        yield end
        start, step = end + step, min(step + step // 4 + 1, PIECE_BYTES)
    yield len(content)


def parse_pieces(pieces: list[pa.Buffer], parse: Parser, types: Types) -> pa.Table:
    size = sum(map(len, pieces))
    with Store() as store, progress("text", size) as task:

        def parsed(piece: pa.Buffer, types: Types) -> pa.Table:
            table = parse(piece, types)
            if is_large(table.num_rows * size // max(len(piece), 1), table.num_columns):
                table = pa.table([store.arrow(column) for column in table.columns], schema=table.schema)
            task.done += len(piece)
            release()
            return table

        tables, rows = [], 0
        for piece in pieces:
            tables.append(table := parsed(piece, types))
            check_shape(rows := rows + table.num_rows, table.num_columns)
        # A late cell can widen its column, and then the other pieces are parsed again.
        widest = _widest(tables)
        try:
            return pa.concat_tables(
                table if table.schema.types == [*widest.values()] else parsed(piece, widest)
                for table, piece in zip(tables, pieces, strict=True)
            )
        except pa.ArrowInvalid:  # such as 0x1F, which is a whole number but no decimal one
            return parsed(pa.py_buffer(b"".join(pieces)), types)


def _widest(tables: list[pa.Table]) -> Types:
    """Return for each column the type that holds the cells of all pieces."""
    widest = {}
    for name, *kinds in zip(tables[0].column_names, *(t.schema.types for t in tables), strict=True):
        seen = set(kinds) - {pa.null()} or {pa.null()}
        holding = (max(seen, key=ladder.index) for ladder in _LADDERS if seen.issubset(ladder))
        widest[name] = seen.pop() if len(seen) == 1 else next(holding, pa.string())
    return widest
