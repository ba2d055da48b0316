"""Finds the scripts and notebooks under a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from cvaudit.errors import InputError
from cvaudit.model import Problem
from cvaudit.options import CODE_SUFFIXES
from cvaudit.static.source.text import MEGABYTE, read_text

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NEVER_SOURCE = frozenset(["__pycache__", "node_modules", "site-packages"])
_MARKS_AN_ENVIRONMENT = frozenset(["pyvenv.cfg", "conda-meta"])


class Patterns:
    """Patterns in the syntax of .gitignore, relative to a folder."""

    def __init__(self, folder: str, lines: Iterable[str]) -> None:
        self._prefix = os.path.join(os.path.abspath(folder), "")
        self._spec: GitIgnoreSpec | None = None
        if lines := list(lines):
            from pathspec import GitIgnoreSpec

            self._spec = GitIgnoreSpec.from_lines(line for line in lines if _is_pattern(line))

    def verdict(self, absolute_path: str) -> bool | None:
        """Whether the path is left out; None if no pattern speaks of it. A folder ends in a separator."""
        if self._spec is None or not absolute_path.startswith(self._prefix):
            return None
        return self._spec.check_file(absolute_path.removeprefix(self._prefix)).include


def _is_pattern(line: str) -> bool:
    """git passes over a line that is no pattern, where pathspec would refuse the whole file."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _gitignore(folder: str, name: str = ".gitignore") -> list[Patterns]:
    try:
        return [Patterns(folder, read_text(os.path.join(folder, name), MEGABYTE).splitlines())]
    except InputError:
        return []


def _inherited(folder: str) -> list[Patterns]:
    """Return the patterns of the folders above, up to the root of the repository, outermost first."""
    found: list[Patterns] = []
    while not os.path.exists(os.path.join(folder, ".git")):
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return []
        found = _gitignore(folder) + found
    return _gitignore(folder, os.path.join(".git", "info", "exclude")) + found


def _is_ignored(path: str, ignores: list[Patterns]) -> bool:
    verdicts = (patterns.verdict(path) for patterns in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def walk(root: str, exclude: Patterns) -> Iterator[str | Problem]:
    top = os.path.abspath(root)
    inherited = _inherited(top)
    if _is_ignored(os.path.join(top, ""), inherited):  # asked for by name, so git's opinion is overruled
        inherited = []
    pending = [(os.path.normpath(root), top, inherited)]
    while pending:
        shown, folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield Problem(shown, f"The folder cannot be read: {error.strerror}.")
            continue
        names = {entry.name for entry in entries}
        if folder != top and names & _MARKS_AN_ENVIRONMENT:
            continue
        if ".gitignore" in names:
            ignores = ignores + _gitignore(folder)
        below = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name.startswith(".") or entry.name in _NEVER_SOURCE:
                continue
            if not is_folder and not entry.name.lower().endswith(CODE_SUFFIXES):
                continue
            path = os.path.join(entry.path, "") if is_folder else entry.path
            if exclude.verdict(path) or _is_ignored(path, ignores):
                continue
            name = entry.name if shown == os.curdir else os.path.join(shown, entry.name)
            if is_folder:
                below.append((name, entry.path, ignores))
            else:
                yield name
        pending += reversed(below)


def data_files(root: str) -> Iterator[str]:
    """Yield every other file of a project. Tables are often ignored by git, so that is not asked."""
    for folder, below, names in os.walk(root):
        is_foreign = folder != root and not _MARKS_AN_ENVIRONMENT.isdisjoint([*names, *below])
        below[:] = sorted(n for n in below if not (is_foreign or n.startswith(".") or n in _NEVER_SOURCE))
        yield from (os.path.join(folder, name) for name in sorted(names) if not is_foreign)
