"""A throwaway view of the file system, in which a confined script can still save and read back its files.

It is a convenience, and protects nothing: a write that misses it is refused by the kernel.
"""

import builtins
import io
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any, NamedTuple

_MOST_ENTRIES, _MOST_COPIED_BYTES = 50_000, 500_000_000
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NOT_FILES = ("/dev/", "/proc/", "/sys/")

Listing = dict[str, tuple[int, int]]


class Written(NamedTuple):
    """What the first run did to its folder."""

    created: frozenset[str]
    modified: frozenset[str]


def list_files(folder: str) -> tuple[Listing, set[str]]:
    """Return the time and size of each entry, nearest first, and the folders that were listed in full."""
    found: Listing = {}
    waiting, listed = [folder], set()
    for current in waiting:
        if len(found) > _MOST_ENTRIES:
            break
        with suppress(OSError), os.scandir(current) as entries:
            for entry in entries:
                state = entry.stat(follow_symlinks=False)
                is_folder = entry.is_dir(follow_symlinks=False)
                found[entry.path] = state.st_mtime_ns, state.st_size
                is_own = entry.name not in (".git", "site-packages", "node_modules", "__pycache__")
                waiting += [entry.path] if is_folder and is_own else []
            listed.add(current)
    return found, listed


def written_since(folder: str, earlier: tuple[Listing, set[str]]) -> Written:
    (before, listed), (after, _) = earlier, list_files(folder)
    created = (path for path in after if path not in before and os.path.dirname(path) in listed)
    modified = (path for path, state in after.items() if before.get(path, state) != state)
    return Written(frozenset(created), frozenset(modified))


class Shadow:
    """Mirrors `/` under `root` with links, and makes a folder or a file its own once it is written to."""

    def __init__(self, root: str, written: Written) -> None:
        self._root, self._written = root, written
        self._own: set[str] = set()
        self._is_busy = False

    def enter(self, folder: str, copied: list[str]) -> None:
        """Move into the folder's mirror, as it was before the first run where that can be told."""
        self._own_folder(folder)
        for path in self._written.created:
            self._own_folder(os.path.dirname(path))
        for path in (*self._written.modified, *copied):  # a compiled library may write to these
            with suppress(OSError):
                if os.path.getsize(path) < _MOST_COPIED_BYTES:
                    self._own_file(path, keep=True)
        os.chdir(self._root + folder)
        self._redirect()

    def real(self, path: str) -> str:
        return path.removeprefix(self._root) or os.sep

    def was_saved(self, path: Any) -> bool:
        """Whether a file is one that the script wrote, and so no link."""
        if not isinstance(path, str | os.PathLike):
            return False
        return os.path.realpath(self.to_read(path)).startswith(self._root) and os.path.exists(path)

    def to_read(self, path: Any) -> Any:
        return self._mapped(path, lambda real: None)

    def _own_folder(self, folder: str) -> None:
        if folder in self._own:
            return
        mirror = self._root + folder.rstrip(os.sep)
        if folder != os.sep:
            self._own_folder(os.path.dirname(folder))
        if is_new := os.path.islink(mirror) or folder == os.sep:
            with suppress(FileNotFoundError):
                os.unlink(mirror)
            os.mkdir(mirror)
        with suppress(OSError):  # a folder that can be entered, but not listed
            for name in os.listdir(folder) if is_new else ():
                if (path := os.path.join(folder, name)) not in self._written.created:
                    os.symlink(path, os.path.join(mirror, name))
        if os.path.isdir(mirror):
            self._own.add(folder)

    def _own_file(self, path: str, keep: bool) -> None:
        self._own_folder(os.path.dirname(path))
        if os.path.islink(mirror := self._root + path) and os.path.isdir(mirror):
            self._own_folder(path)
        elif os.path.islink(mirror):
            source = os.path.realpath(mirror)
            os.unlink(mirror)
            shutil.copyfile(source if keep and os.path.exists(source) else os.devnull, mirror)

    def _mapped(self, path: Any, prepare: Callable[[str], None]) -> Any:
        if self._is_busy or not isinstance(path, str | os.PathLike) or not isinstance(os.fspath(path), str):
            return path
        if not os.fspath(path) or (real := self.real(os.path.abspath(path))).startswith(_NOT_FILES):
            return path
        self._is_busy = True
        try:
            prepare(real)
        finally:
            self._is_busy = False
        return self._root + real

    def _to_write(self, path: Any, keep: bool) -> Any:
        return self._mapped(path, partial(self._own_file, keep=keep))

    def _redirect(self) -> None:
        def divert(owner: Any, name: str, arguments: Callable[..., tuple[Any, ...]]) -> None:
            original = getattr(owner, name)

            def diverted(*args: Any, **kwargs: Any) -> Any:
                is_plain = args and all(value is None for key, value in kwargs.items() if "dir_fd" in key)
                return original(*(arguments(*args, **kwargs) if is_plain else args), **kwargs)

            setattr(owner, name, staticmethod(wraps(original)(diverted)))  # no method where a class holds it

        def opening(path: Any, *rest: Any, mode: str = "r", **_: Any) -> tuple[Any, ...]:
            mode = rest[0] if rest else mode
            writes = any(letter in mode for letter in "wax+")
            return self._to_write(path, "w" not in mode) if writes else self.to_read(path), *rest

        def opening_raw(path: Any, *rest: Any, flags: int = 0, **_: Any) -> tuple[Any, ...]:
            flags = rest[0] if rest else flags
            return self._to_write(path, not flags & os.O_TRUNC) if flags & _WRITING else self.to_read(
                path
            ), *rest

        def first(prepare: Callable[[str], None], path: Any, *rest: Any, **_: Any) -> tuple[Any, ...]:
            return self._mapped(path, prepare), *rest

        def in_folder(real: str) -> None:
            self._own_folder(os.path.dirname(real))

        def moving(source: Any, *targets: Any, **_: Any) -> tuple[Any, ...]:
            return self._to_write(source, True), *(self._to_write(each, False) for each in targets)

        divert(builtins, "open", opening)
        divert(io, "open", opening)
        divert(os, "open", opening_raw)
        divert(os, "chdir", partial(first, self._own_folder))
        for name in ("stat", "listdir"):
            divert(os, name, partial(first, lambda real: None))
        for name in ("mkdir", "remove", "unlink"):
            divert(os, name, partial(first, in_folder))
        for name in ("chmod", "utime", "truncate", "rmdir"):
            divert(os, name, partial(first, partial(self._own_file, keep=True)))
        for name in ("rename", "replace"):
            divert(os, name, moving)
        divert(shutil, "rmtree", partial(first, partial(self._own_file, keep=True)))
