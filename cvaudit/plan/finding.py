"""Finds the table that a path in the code means. Nothing outside the project is read unless it is named."""

import filecmp
import operator
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.parse import unquote

from cvaudit.plan.values import is_path
from cvaudit.static.source.project import Project
from cvaudit.static.source.text import MEGABYTE

LARGEST_TABLE = 100 * MEGABYTE  # on disk, unless it is named
ELSEWHERE = "\0"  # the part of a path that the code does not show
# The address of a file in a git repository ends with its path there.
_IN_A_REPOSITORY = re.compile(
    r"https://(?:raw\.githubusercontent|github)\.com/(?:[^/]+/){2}(?:raw/|blob/)?(?:refs/heads/)?[^/]+/([^?]+)"
)
_NAME_IT = "Name the table after the script on the command line, or use cvaudit run."


class Found(NamedTuple):
    path: str = ""  # empty if there is none
    remark: str = ""  # why there is none, or why it is this one
    is_named: bool = False


def base_name(written: str) -> str:
    return re.split(rf"[/\\{ELSEWHERE}]", written)[-1]


class Finder:
    """`named` are the tables on the command line, and `code` is the text of the script."""

    def __init__(self, project: Project, entry: str, named: Sequence[str] = (), code: str = "") -> None:
        self.project, self._entry, self._named = project, entry, named
        self._unused, self._code = list(named), code
        self._stand_ins: dict[str, str] = {}
        self.misses = 0

    def has(self, written: Any) -> bool:
        return is_path(written) and "." in base_name(str(written)) and bool(self._search(str(written)).path)

    def table(self, written: str) -> Found:
        name = base_name(written)
        same = [path for path in self._named if os.path.basename(path) == name]
        found = self._search(written)
        # One that the code mentions is kept for that read, unless this one would get no table.
        spare = [path for path in self._unused if os.path.basename(path) not in self._code]
        spare += [] if found.path or name else self._unused
        if not same and written not in self._stand_ins and spare:
            self._stand_ins[written] = spare[0]
        if same or written in self._stand_ins:
            path = same[0] if same else self._stand_ins[written]
            self._unused = [each for each in self._unused if each != path]
            remark = "" if same else f"{path} was named, so it stands for {name or 'the table that is read'}."
            return Found(os.path.abspath(path), remark, is_named=True)
        self.misses += not found.path
        if found.path and self.project.stamp(found.path)[0] > LARGEST_TABLE:
            limit = f"the limit of {LARGEST_TABLE // MEGABYTE} MB"
            return Found("", f"{self.project.shown(found.path)} is over {limit}. {_NAME_IT}")
        return found

    def _search(self, written: str) -> Found:
        shown, own = self.project.shown, _IN_A_REPOSITORY.match(written)
        for path in self.project.files_at(unquote(own[1]), self._entry) if own else ():
            return Found(path, f"The table's URL is never fetched, so the project's {shown(path)} was read.")
        if re.match(r"\w\w+:/", written):
            return Found("", f"The table is at a URL, which is never fetched. {_NAME_IT}")
        if not (name := base_name(written)):
            return Found("", f"The code does not show which file is read. {_NAME_IT}")
        if ELSEWHERE not in written and (paths := self.project.files_at(written, self._entry)):
            doubt = f"{shown(paths[0])} was read. If {shown(paths[-1])} is meant, name it."
            return Found(paths[0], doubt if len(paths) > 1 else "")
        candidates = _nearest(self.project.files_like(name), written)
        if not candidates:
            return Found("", f"{name} is not in the project. {_NAME_IT}")
        for path in candidates:
            self.project.stamp(path)  # a cached answer depends on each of them
        if not all(filecmp.cmp(candidates[0], other, shallow=False) for other in candidates[1:]):
            return Found("", f"The project has {len(candidates)} different files named {name}. {_NAME_IT}")
        path = candidates[0]
        return Found(path, f"The script's path leads nowhere here, so the project's {shown(path)} was read.")


def _nearest(paths: list[str], written: str) -> list[str]:
    """Keep the paths that end most like the written one."""

    def likeness(path: str) -> int:
        parts = [re.split(r"[/\\]", each)[::-1] for each in (path, written)]
        return len(list(takewhile(bool, map(operator.eq, *parts))))

    best = max(map(likeness, paths), default=0)
    return [path for path in paths if likeness(path) == best]
