"""Keeps results between runs. One is used only while every look at the disk behind it gives the same answer.

An entry is JSON under a checksum, so that opening it runs nothing and damage is noticed.
"""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.machinery import PathFinder
from typing import Any, TypeVar, cast

from cvaudit import __version__, model
from cvaudit.knowledge import tables
from cvaudit.measure.result import Cost
from cvaudit.report import Report
from cvaudit.static.source.project import QUESTIONS, Project

FOLDER = ".cvaudit_cache"
_MOST_ENTRIES, _LARGEST_ENTRY = 500, 50_000_000
_LIBRARIES = ("numpy", "pandas", "pyarrow", "scipy", "sklearn")
_KINDS: dict[str, Any] = {"tuple": tuple, "frozenset": frozenset, "Report": Report, "Cost": Cost}
_KINDS |= {
    name: kind
    for name, kind in vars(model).items()
    if getattr(kind, "__module__", "") == model.__name__ and isinstance(kind, type)
}
_NOT_KEPT = ("cv", "groups")  # of a recommendation: they hold the rows' ids
T = TypeVar("T")


class Cache:
    """`settings` are all that a result depends on, besides its own subject and the project's files."""

    def __init__(self, project: Project, settings: object) -> None:
        self._project, self._settings = project, settings
        self._folder = os.path.join(project.root, FOLDER)
        project.is_cached = True

    def keeping(self, subject: object, compute: Callable[[], T]) -> T:
        if os.path.islink(self._folder):
            return compute()
        key = ascii((subject, self._settings, os.getcwd(), self._project.root, _installation()))
        name = hashlib.sha256(key.encode()).hexdigest()
        path = os.path.join(self._folder, name[:32])
        with suppress(OSError, ValueError):
            return cast(T, self._load(path, name))
        with self._project.noting_answers() as answers:
            result = compute()
        with suppress(OSError, ValueError):  # a folder that cannot be written to only costs time
            self._store(path, name, json.dumps([list(answers.items()), _encoded(result)]).encode())
        return result

    def _load(self, path: str, name: str) -> Any:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_ENTRY:
            raise ValueError
        with open(path, "rb") as file:
            checksum, _, content = file.read().partition(b"\n")
        if checksum != _checksum(name, content):
            raise ValueError
        answers, result = json.loads(content)
        if any(
            QUESTIONS[question](self._project, *asked) != answer for (question, *asked), answer in answers
        ):
            raise ValueError
        return _decoded(result)

    def _store(self, path: str, name: str, content: bytes) -> None:
        if not os.path.isdir(self._folder):
            os.mkdir(self._folder)
        with suppress(FileExistsError), open(os.path.join(self._folder, ".gitignore"), "x") as file:
            file.write("*\n")
        with open(draft := f"{path}.{os.getpid()}", "xb") as entry:
            entry.write(_checksum(name, content) + b"\n" + content)
        os.replace(draft, path)
        entries = [each for each in os.scandir(self._folder) if len(each.name.partition(".")[0]) == 32]
        if len(entries) > _MOST_ENTRIES:
            for old in sorted(entries, key=lambda each: each.stat().st_mtime)[: _MOST_ENTRIES // 2]:
                os.remove(old)


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).hexdigest().encode()


@cache
def _installation() -> tuple[object, ...]:
    """Return what changes with cvaudit's own files and its libraries, without importing those."""
    homes = (spec.origin for name in _LIBRARIES if (spec := PathFinder.find_spec(name)) and spec.origin)
    own = max(stamp for home in (os.path.dirname(model.__file__), tables.FOLDER) for stamp in _stamps(home))
    return __version__, sys.version, own, *(os.stat(home).st_ctime_ns for home in homes)


def _stamps(folder: str) -> Iterator[int]:
    for entry in os.scandir(folder):
        if not entry.is_dir():
            yield entry.stat().st_ctime_ns
        elif entry.name != "__pycache__":
            yield from _stamps(entry.path)


def _encoded(value: Any) -> Any:
    """Raises ValueError for what must not be kept."""
    kind = type(value).__name__
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return list(map(_encoded, value))
    if isinstance(value, dict | range):
        parts = value.items() if isinstance(value, dict) else (value.start, value.stop)
        return {kind: list(map(_encoded, parts))}
    if kind not in _KINDS or getattr(value, "crashed", False):
        raise ValueError
    if is_dataclass(value):
        names = [
            each.name for each in fields(value) if not (kind == "Recommendation" and each.name in _NOT_KEPT)
        ]
        return {kind: {name: _encoded(getattr(value, name)) for name in names}}
    return {kind: list(map(_encoded, value))}


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    ((kind, parts),) = value.items()
    if isinstance(parts, dict):
        return _KINDS[kind](**{name: _decoded(part) for name, part in parts.items()})
    build = {"dict": dict, "range": range, **_KINDS}[kind]
    return build(_decoded(parts)) if kind in ("dict", "tuple", "frozenset") else build(*_decoded(parts))
