"""The largest tables that are read. Past these comes a refusal, before the memory is spent."""

from cvaudit.errors import InputError

MOST_ROWS = 100_000_000
MOST_FILES = 2_000_000
MOST_COLUMNS = 100_000
MOST_CELLS = 2_000_000_000
MOST_WORKBOOK_CELLS = 100_000_000
MOST_TEXT_BYTES = 8 << 30
LONGEST_LINE = 16 << 20
# Real tables shrink up to about fifty times. The ratio only counts once they are large.
MOST_EXPANSION, ALWAYS_UNPACKED_BYTES = 200, 256 << 20
MOST_CELLS_PER_VALUE, ALWAYS_READ_WORKBOOK_CELLS, ALWAYS_READ_JSON_CELLS = 50, 5_000_000, 20_000_000


def check_shape(rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    sizes = (
        ("rows", rows, MOST_ROWS),
        ("columns", columns, MOST_COLUMNS),
        ("cells", rows * columns, most_cells),
    )
    for what, size, most in sizes:
        if size > most:
            raise InputError(f"It has {size:,} {what}, past the limit of {most:,}. Audit a part of it.")


def check_filled(rows: int, columns: int, filled: int, always_read: int, advice: str) -> None:
    """A reader holds the empty cells too, so a small file can fill the memory."""
    if rows * columns > max(always_read, filled * MOST_CELLS_PER_VALUE):
        raise InputError(
            f"It spans {rows:,} rows and {columns:,} columns, past the limit of {MOST_CELLS_PER_VALUE} cells"
            f" for each value. {advice}"
        )


def check_text_size(size: int, packed: int | None = None) -> None:
    if size > MOST_TEXT_BYTES:
        raise InputError(f"It holds more than the limit of {MOST_TEXT_BYTES >> 30} GiB of text. Use Parquet.")
    if packed is not None and size > max(ALWAYS_UNPACKED_BYTES, packed * MOST_EXPANSION):
        raise InputError(
            f"It unpacks to more than the limit of {MOST_EXPANSION} times its size. Unpack it first."
        )
