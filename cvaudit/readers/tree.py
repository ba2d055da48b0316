"""What a named folder holds: code, the tables of a split, or files that are rows. Standard library only."""

import os
from collections.abc import Iterator
from itertools import islice

from cvaudit.options import CODE_SUFFIXES, MEDIA_SUFFIXES, PARQUET_SUFFIXES, TABLE_SUFFIXES
from cvaudit.readers.part_names import group_parts, in_order

_FEWEST_FILES = 10
_GLANCE = 1000  # files


def files_under(folder: str) -> Iterator[str]:
    """Yield the visible files, relative to the folder and in a fixed order. A linked folder is read once."""
    seen = set()
    for place, folders, files in os.walk(folder, followlinks=True):
        is_new = (real := os.path.realpath(place)) not in seen
        seen.add(real)
        folders[:] = sorted(name for name in folders if is_new and not name.startswith((".", "__")))
        start = os.path.relpath(place, folder).replace(os.sep, "/") + "/"
        yield from (start.removeprefix("./") + name for name in sorted(files) if is_new and name[0] != ".")


def _has(folder: str, suffixes: tuple[str, ...], among: int | None = None) -> bool:
    return any(name.lower().endswith(suffixes) for name in islice(files_under(folder), among))


def holds_code(folder: str) -> bool:
    return _has(folder, CODE_SUFFIXES)


def is_parquet_folder(folder: str) -> bool:
    is_named = os.path.normpath(folder).lower().endswith(PARQUET_SUFFIXES)
    return is_named or (_has(folder, PARQUET_SUFFIXES, _GLANCE) and not _has(folder, MEDIA_SUFFIXES, _GLANCE))


def part_folders(folder: str) -> list[str]:
    subfolders = next(os.walk(folder), ("", [], []))[1]
    parts = in_order(name for name in subfolders if "=" not in name)  # split=train is a column of Parquet
    # Among many classes, a bullet_train and a test_tube are no parts.
    return parts if 3 * len(parts) >= len(subfolders) or {"train", "test"} <= set(parts) else []


def tables_in(folder: str, has_options: bool) -> list[str]:
    """Return what there is to audit: the tables of a split, the folder itself as one table, or nothing."""
    if os.path.normpath(folder).lower().endswith(PARQUET_SUFFIXES):
        return [folder]
    parts = [os.path.join(folder, name) for name in part_folders(folder)]
    if parts and all(map(is_parquet_folder, parts)):
        return parts
    are_media = bool(parts) and all(_has(p, MEDIA_SUFFIXES, _GLANCE) and not holds_code(p) for p in parts)
    if holds_code(folder):
        return [folder] if are_media or (has_options and is_parquet_folder(folder)) else []
    beside = [os.path.join(place, name) for place in (folder, *parts) for name in _listed(place)]
    tables = [path for path in beside if path.lower().endswith(TABLE_SUFFIXES)]
    splits = [path for split in group_parts(tables) if len(split) > 1 for path in split]
    files = list(islice(files_under(folder), _GLANCE))
    media = sum(name.lower().endswith(MEDIA_SUFFIXES) for name in files)
    if splits and (has_options or not are_media):
        return splits
    if (parts and len(files) >= _FEWEST_FILES) or media >= max(_FEWEST_FILES, len(files) / 3):
        return [folder]
    return [folder] if has_options and is_parquet_folder(folder) else []


def _listed(folder: str) -> list[str]:
    """Return the files directly in a folder, unless they are so many that each is a row."""
    names = sorted(next(os.walk(folder), ("", [], []))[2])
    return (
        names
        if len(names) < _FEWEST_FILES or any("-of-" in name for name in names) or in_order(names)
        else []
    )
