"""The files around a script: which of them an import or a path names. Nothing outside the root is read."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, wraps
from itertools import islice
from typing import Any, TypeVar, cast

from cvaudit.errors import InputError
from cvaudit.knowledge import calls as library
from cvaudit.static.source.files import Patterns, data_files, walk
from cvaudit.static.source.reader import (
    MOST_CODE,
    MOST_NOTEBOOK,
    Source,
    is_notebook,
    read_source,
    uses_a_library,
)
from cvaudit.static.source.text import MEGABYTE, read_text

MOST_FILES = 5_000  # that are searched for a module, or for the callers of one
_MOST_DATA_FILES = 100_000  # that are searched for a table
_MOST_SEARCHED = 200 * MEGABYTE
_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*\)|[^\n#;]+)", re.MULTILINE
)
_MARKS_A_ROOT = ((".git",), ("pyproject.toml", "setup.py"))


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def root_of(folder: str) -> str:
    """Return the repository or package that holds a folder; else the working folder, or the folder itself."""
    folder = os.path.abspath(folder)
    for marks in _MARKS_A_ROOT:
        for each in _upwards(folder):
            if any(os.path.exists(os.path.join(each, mark)) for mark in marks):
                return each
    return os.getcwd() if _is_within(folder, os.getcwd()) else folder


Answers = dict[tuple[str | int, ...], Any]
Method = TypeVar("Method", bound=Callable[..., Any])
QUESTIONS: dict[str, Callable[..., Any]] = {}


def _question(method: Method) -> Method:
    """Mark a look at the disk. A cached result holds while all the answers behind it stay the same."""

    @wraps(method)
    def ask(project: "Project", *arguments: str | int) -> Any:
        if (key := (method.__name__, *arguments)) not in project.answers:
            outer, project.noted = project.noted, []  # what it asks in turn is covered by its own answer
            try:
                project.answers[key] = method(project, *arguments)
            finally:
                project.noted = outer
        for noted in project.noted:
            noted[key] = project.answers[key]
        return project.answers[key]

    QUESTIONS[method.__name__] = ask
    return cast(Method, ask)


class Project:
    """Its methods take and give absolute paths. A source's own path is as the user would write it."""

    def __init__(
        self, root: str, shows_absolute_paths: bool = False, names: Mapping[str, str] | None = None
    ) -> None:
        self._names = names or {}
        self.root, self._shows_absolute_paths = root, shows_absolute_paths
        self._sources: dict[str, Source] = {}
        self.is_cached = False  # so that the content of each file that is read must be noted
        self.answers: Answers = {}
        self.noted: list[Answers] = []
        self._scans: dict[str, tuple[bool, list[str]]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """Another process is not sent what this one has read and parsed."""
        return Project, (self.root, self._shows_absolute_paths, self._names), {"is_cached": self.is_cached}

    @contextmanager
    def noting_answers(self) -> Iterator[Answers]:
        self.noted.append({})
        try:
            yield self.noted[-1]
        finally:
            self.noted.pop()

    def shown(self, path: str) -> str:
        return self._names.get(path) or (path if self._shows_absolute_paths else os.path.relpath(path))

    def source(self, path: str) -> Source:
        """Raises InputError if the file cannot be read."""
        self.digest(path)
        if path not in self._sources:
            self._sources[path] = read_source(self.shown(path))
        return self._sources[path]

    def script(self, path: str) -> Source:
        """Like `source`, but not kept, and with no cells if neither it nor its imports can hold a model."""
        self.digest(path)
        return self._sources.get(path) or read_source(self.shown(path), lambda: self._reaches_models(path))

    @_question
    def digest(self, path: str) -> str:
        if not self.is_cached:
            return ""
        import hashlib

        with suppress(OSError, ValueError):
            if os.path.isfile(path) and os.path.getsize(path) <= MOST_NOTEBOOK:
                with open(path, "rb") as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()
        return ""

    @_question
    def stamp(self, path: str) -> list[int]:
        """Return a file's size, and then what changes when it is written."""
        with suppress(OSError):
            status = os.stat(path)
            return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        return [0]

    @_question
    def files(self) -> list[str]:
        found = islice(walk(self.root, Patterns(self.root, ())), MOST_FILES)
        return [path for path in found if isinstance(path, str)]

    @_question
    def _listing(self, folder: str) -> frozenset[str]:
        with suppress(OSError, ValueError):
            return frozenset(os.listdir(folder))
        return frozenset()

    def _holds(self, path: str) -> bool:
        return _is_within(os.path.realpath(path), os.path.realpath(self.root))

    def _folders_around(self, *paths: str) -> Iterator[str]:
        for path in paths:
            for folder in _upwards(os.path.dirname(path)):
                if not _is_within(folder, self.root):
                    break
                yield folder
                if "src" in self._listing(folder):
                    yield os.path.join(folder, "src")

    @_question
    def inside(self, folder: str, dotted: str) -> str | None:
        """Return the file of a module in a folder, or the folder of a package."""
        *packages, name = dotted.split(".")
        folder = os.path.join(folder, *packages)
        listing, path = self._listing(folder), os.path.join(folder, name)
        inner = self._listing(path) if name in listing else frozenset()
        if f"{name}.py" in listing and "__init__.py" not in inner:
            path += ".py"
        elif not any(each.endswith(".py") for each in inner):
            return None
        return path if self._holds(path) else None

    @_question
    def module(self, dotted: str, level: int, importer: str, entry: str) -> str | None:
        if level:
            folder = os.path.normpath(os.path.join(importer, *[os.pardir] * level))
            return self.inside(folder, dotted) if dotted else folder if self._holds(folder) else None
        package = dotted.partition(".")[0]
        if package in library.PACKAGES and package not in library.ALSO_LOCAL_NAMES:
            return None
        is_standard = package in sys.stdlib_module_names
        for folder in [os.path.dirname(entry)] if is_standard else self._folders_around(entry, importer):
            if (found := self.inside(folder, dotted)) and found != importer:
                return found
        if is_standard or package in library.PACKAGES:
            return None
        # Scripts add to sys.path in too many ways to follow, so take the nearest module of that name.
        return self._nearest(self._by_ending.get(dotted.replace(".", os.sep), []), importer)

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        endings: dict[str, list[str]] = {}
        for path in self.files():
            if path.endswith(".py"):
                found = path.removesuffix(f"{os.sep}__init__.py")
                parts = found.removesuffix(".py").split(os.sep)
                for start in range(self.root.count(os.sep), len(parts)):
                    if "__init__.py" not in self._listing(os.sep.join(parts[:start])):
                        endings.setdefault(os.sep.join(parts[start:]), []).append(found)
        return endings

    def _nearest(self, paths: list[str], to: str) -> str | None:
        others = (path for path in paths if path != to and self._holds(path))
        return max(others, key=lambda path: len(os.path.commonpath([path, to])), default=None)

    @_question
    def named_file(self, written: str, entry: str) -> str | None:
        """Return the file that a path in the code means, whichever folder the script is started in."""
        parts = written.replace("\\", "/").split("/")
        for start in range(len(parts)):
            for folder in self._folders_around(entry):
                path = os.path.normpath(os.path.join(folder, *parts[start:]))
                if os.path.isfile(path) and self._holds(path):
                    return path
        return None

    @_question
    def files_at(self, written: str, entry: str) -> list[str]:
        """Return what the whole of a path leads to from each folder, the script's own first."""
        folders = (*self._folders_around(entry), os.getcwd())
        paths = (os.path.normpath(os.path.join(folder, written.replace("\\", "/"))) for folder in folders)
        return [path for path in dict.fromkeys(paths) if os.path.isfile(path) and self._holds(path)]

    @_question
    def files_like(self, name: str) -> list[str]:
        """Return the files of this name, or else those whose name differs only as a download's may."""
        files = [
            path for path in self._other_files if _plain_name(name) & _plain_name(os.path.basename(path))
        ]
        files = [path for path in files if os.path.isfile(path) and self._holds(path)]
        return [path for path in files if os.path.basename(path) == name] or files

    @cached_property
    def _other_files(self) -> list[str]:
        return list(islice(data_files(self.root), _MOST_DATA_FILES))

    def _scan(self, path: str) -> tuple[bool, list[str]]:
        """Return whether a file uses a library of models, and which files it imports, without parsing."""
        self.digest(path)
        if path not in self._scans:
            try:
                if is_notebook(path):
                    text = "\n".join(cell.text for cell in self.source(path).cells)
                else:
                    text = read_text(path, MOST_CODE, is_python=True)
            except InputError:
                text = ""
            self._scans[path] = uses_a_library(text), list(self._imports(path, text))
        return self._scans[path]

    def _imports(self, path: str, text: str) -> Iterator[str]:
        for dots, module, listed in _IMPORT.findall(text):
            names = re.findall(r"(?:^|[,(])\s*([\w.]+)", listed)
            for dotted in [module] if dots or module else names:
                if (found := self.module(dotted, len(dots), path, path)) is None:
                    continue
                members = [] if found.endswith(".py") else [self.inside(found, name) for name in names]
                yield from (file_of(each) for each in (found, *members) if each)

    def imported_by(self, path: str) -> Iterator[str]:
        """Yield the file, and then those that it imports at any remove."""
        found = [path]
        for each in found:
            yield each
            found += [other for other in dict.fromkeys(self._scan(each)[1]) if other not in found]

    def _reaches_models(self, path: str) -> bool:
        return any(self._scan(each)[0] for each in self.imported_by(path))

    def mentioning(self, word: str, is_wanted: Callable[[bytes], bool]) -> Iterator[str]:
        """Yield the files in which a wanted line holds this word."""
        pattern = re.compile(rb"%s(?<!\w%s)" % ((re.escape(word.encode(errors="replace")),) * 2))
        for path, content in self._contents.items():
            starts = islice((found.start() for found in pattern.finditer(content)), 50)
            lines = (content[content.rfind(b"\n", 0, at) + 1 : at + 200].partition(b"\n")[0] for at in starts)
            if any(map(is_wanted, lines)):
                yield path

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        contents, allowance = {}, _MOST_SEARCHED
        for path in filter(os.path.isfile, self.files()):
            self.digest(path)
            with suppress(OSError), open(path, "rb") as file:
                contents[path] = file.read(min(MOST_CODE, allowance))
                allowance -= len(contents[path])
        return contents


def _plain_name(name: str) -> set[str]:
    """Spell "Heart Data (1).csv" and "heart_data.csv" alike, and "heart.data" as either of them."""
    stem, ending = os.path.splitext(name.casefold())
    letters = re.sub(r" ?\(\d\)$|[\W_]", "", stem)
    return {letters + ending, *([f"{letters}.csv", f"{letters}data.csv"] if ending == ".data" else [])}


def file_of(module: str) -> str:
    return module if module.endswith(".py") else os.path.join(module, "__init__.py")
