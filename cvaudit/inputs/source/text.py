"""Reads the text of a script, a notebook or a pyproject.toml."""

import json
import os
import stat

from cvaudit.errors import InputError

CODE_SUFFIXES = (".py", ".pyw", ".ipy", ".ipynb")
MEGABYTE = 1_000_000
# These magics run the Python that follows them. Any other holds shell commands, HTML and so on.
PYTHON_MAGICS = ("time", "timeit", "capture", "prun", "memit", "px", "debug", "python", "python3")


def read_text(path: str, most_bytes: int) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError("It is not a regular file.")
        if status.st_size > most_bytes:
            raise InputError(f"It is over the limit of {most_bytes // MEGABYTE} MB for this kind of file.")
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from error
    # Bytes of a legacy encoding sit in comments and strings, where their exact letters do not matter.
    return content.decode(json.detect_encoding(content), "replace")
