"""Finds a table's column of paths, and the folder that they start from."""

import os
import re
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from cvaudit.data.store import each_column
from cvaudit.options import MEDIA_SUFFIXES
from cvaudit.readers.part_names import role

_ENDING = re.compile(r"[^\n\0]*\w\.[A-Za-z][A-Za-z0-9]{1,4}")
_GLANCE, _MOST_FOLDERS = 20, 200


def path_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns whose values look like file names, images and sounds first."""
    found = {}
    names = frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]][:200]
    for name, column in each_column(frame[names]):
        texts = _some(column)
        if 2 * len(set(texts)) > len(texts) and all(_ENDING.fullmatch(text) for text in texts):
            found[name] = are_media(column)
    return sorted(found, key=lambda name: (not found[name], "mask" in name.lower()))


def are_media(paths: pd.Series) -> bool:
    return all(text.lower().endswith(MEDIA_SUFFIXES) for text in _some(paths))


def _some(values: pd.Series) -> list[str]:
    return [str(value) for value in values.iloc[:: len(values) // _GLANCE + 1].dropna()]


def home_of(paths: pd.Series, table: str, part: str) -> str | None:
    """Return where the paths start: here, beside the table or in a folder near it, that of its part first."""
    beside, texts = os.path.dirname(table), [text.replace("\\", "/") for text in _some(paths)]
    near = sorted(islice(_folders(beside, 2), _MOST_FOLDERS), key=lambda folder: not _is_for(folder, part))
    for home in ("", beside, *near):
        if 2 * sum(os.path.isfile(os.path.join(home, text)) for text in texts) > len(texts):
            return home.replace(os.sep, "/")
    return None


def _is_for(folder: str, part: str) -> bool:
    return any(role(name) == role(part) for name in folder.split(os.sep)[-2:] if role(name) is not None)


def _folders(start: str, depth: int) -> Iterator[str]:
    names = sorted(next(os.walk(start or os.curdir), ("", [], []))[1])
    inside = [os.path.join(start, name) for name in names if not name.startswith(".")]
    yield from inside
    for folder in inside if depth > 1 else ():
        yield from _folders(folder, depth - 1)
