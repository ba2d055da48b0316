"""Writes a file whole or not at all, and never over an input."""

import os
from collections.abc import Iterable

from cvaudit.errors import InputError


def refuse_to_overwrite(path: str | os.PathLike[str], inputs: Iterable[str]) -> None:
    if os.path.exists(path) and any(os.path.exists(i) and os.path.samefile(path, i) for i in inputs):
        raise InputError(f"{os.fspath(path)} is one of the inputs. Choose another file to write to.")


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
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
