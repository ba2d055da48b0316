"""Reads the text of a script, a notebook or a pyproject.toml."""

import json
import os
import stat
import tokenize

from cvaudit.errors import InputError

MEGABYTE = 1_000_000
# These magics run the Python that follows them. Any other holds shell commands, HTML and so on.
PYTHON_MAGICS = ("time", "timeit", "capture", "prun", "memit", "px", "debug", "python", "python3")


def read_text(path: str, most_bytes: int, is_python: bool = False) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError("It is not a regular file.")
        if status.st_size > most_bytes:
            raise InputError(f"It is over the limit of {most_bytes // MEGABYTE} MB for this kind of file.")
        if is_python:
            with tokenize.open(path) as script:
                # Stray bytes sit in comments and strings, where their exact letters do not matter.
                return script.buffer.read().decode(script.encoding, "replace")
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from error
    except (SyntaxError, LookupError, UnicodeError):
        raise InputError("Python cannot decode it. Save it as UTF-8, or correct its coding line.") from None
    return content.decode(json.detect_encoding(content), "replace")
