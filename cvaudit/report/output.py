"""Writes a file whole or not at all, and only over an empty file or an earlier one of its kind."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from cvaudit.errors import InputError
from cvaudit.options import (
    CODE_SUFFIXES,
    COMPRESSED_SUFFIXES,
    PARQUET_SUFFIXES,
    SEPARATORS,
    WORKBOOK_SUFFIXES,
)

# For each kind of output, its name, and how it starts in every release.
_KINDS = {
    "html": (
        "an HTML report",
        r"<!doctype html>\s*<html[^>]*>\s*<head>\s*(<meta [^>]*>\s*)*"
        r'<title>[^<]* · cvaudit</title>\s*<link rel="icon" href="data:,">',
    ),
    "json": ("a JSON report", r'\{\s*"schema": \d+,\s*"version": "[^"]*",[^{\[]*"findings": \['),
    "baseline": ("a baseline", r'\{\s*"cvaudit_baseline": \d+,'),
    "folds": (
        "a table of folds",
        r"row([,\t|])fold(\1group)?(\1fold_\d+)*"
        r"(\n(\d+(\1-?\d+){1,2}(\1(unused|train|validation))*\n)+\Z"
        r"|(\1part\1old_part(\1old_row)?(\1path)?|\1path)\n\d+\1-?\d+\1)",
    ),
}


def check_output(path: str | os.PathLike[str], kind: str, inputs: Iterable[str] = ()) -> None:
    """Refuse a path where writing would lose or spoil something. `inputs` are files, or folders of parts."""
    path, (name, start) = os.fspath(path), _KINDS[kind]
    target = os.path.join(os.path.realpath(path), "")
    ending = os.path.splitext(path)[1].lower()
    if source := next((i for i in inputs if target.startswith(os.path.join(os.path.realpath(i), ""))), None):
        fault = f"it is inside the input {source}" if os.path.isdir(source) else "it is one of the inputs"
    elif os.path.isdir(path):
        fault = "it is a folder"
    elif os.path.isfile(path) and os.path.getsize(path) and not re.match(start, _head(path)):
        fault = f"it exists, and is not {name} that cvaudit wrote"
    elif kind == "folds" and ending not in ("", *SEPARATORS, *PARQUET_SUFFIXES):
        fault = f"folds are saved as .csv, .tsv or .parquet, not as {ending}"
    elif ending in (*CODE_SUFFIXES, *WORKBOOK_SUFFIXES, *COMPRESSED_SUFFIXES):
        fault = f"{name} cannot be saved as {ending}"
    else:
        return
    raise InputError(f"Cannot write {path}: {fault}. Choose another file.")


def _head(path: str) -> str:
    """Return a file's first whole lines, or a Parquet table's as CSV; nothing if it cannot be read."""
    try:
        if path.lower().endswith(PARQUET_SUFFIXES):
            from pyarrow.parquet import ParquetFile

            with ParquetFile(path) as table:
                return str(next(table.iter_batches(100)).to_pandas().to_csv(index=False, lineterminator="\n"))
        with open(path, encoding="utf-8", errors="replace") as file:
            return "".join(file.read(100_000).rpartition("\n")[:2])
    except (OSError, ValueError, StopIteration):
        return ""


def write_whole(path: str | os.PathLike[str], kind: str, content: str | bytes) -> None:
    check_output(path, kind)  # again, since the user's code may have made the file meanwhile
    target = os.path.realpath(path)
    # A device or a pipe, such as /dev/stdout, must not be replaced by a file.
    in_place = os.path.exists(path) and not os.path.isfile(path)
    draft = os.fspath(path) if in_place else f"{target}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb") as file:
            file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        if not in_place:
            if os.path.exists(target):
                os.chmod(draft, os.stat(target).st_mode)
            os.replace(draft, target)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from error
    finally:
        if not in_place and os.path.exists(draft):
            os.remove(draft)


@contextmanager
def pipe_may_close(stream: TextIO) -> Iterator[None]:
    """When a reader such as `head` has left, drop the rest of the stream and carry on."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
            raise
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
