"""Finds the files that are copies of each other: any file by its content, and images by their look."""

import hashlib
import os
import stat
import warnings
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.infer.images import looks, same_pictures, spectra
from cvaudit.infer.texts import linked
from cvaudit.options import IMAGE_SUFFIXES
from cvaudit.progress import progress

_BATCH = 64


class Comparison(NamedTuple):
    copies: Array  # one number for each file and its copies
    states: Array  # "", "missing", "blank", "unreadable", "enormous" or "needs Pillow"
    looks: Array | None  # zeros for a file that is no image; None when none is


def similar_files(paths: Iterable[Any], folder: Any = "") -> Array:
    """Return a group number for each file, to give to a group splitter. Copies get the same number.

    Resized, recompressed, mirrored and quarter-turned images count as copies, if Pillow is installed.
    `folder` is where the paths start: one for all, or one for each.
    """
    return compare_files(located(paths, folder)).copies


def located(paths: Iterable[Any], folder: Any) -> list[str]:
    """Return each file's full path, or "" where it has none."""
    paths = list(paths)
    folders = [folder] * len(paths) if isinstance(folder, str | os.PathLike) else folder
    return [
        "" if pd.isna(path) or pd.isna(home) else os.path.join(home, str(path).replace("\\", "/"))
        for home, path in zip(folders, paths, strict=True)
    ]


def compare_files(paths: list[str]) -> Comparison:
    rows, names = pd.factorize(np.array(paths, dtype=object))
    sizes = [_size(name) for name in names]
    # Only files of one size can be equal, which spares reading most of them twice.
    same_size, has_pillow = Counter(sizes), find_spec("PIL") is not None

    def read(batch: range) -> list[tuple[bytes | None, Array | str]]:
        return [_read(names[at], sizes[at], same_size[sizes[at]] > 1, has_pillow) for at in batch]

    batches = [range(start, min(start + _BATCH, len(names))) for start in range(0, len(names), _BATCH)]
    seen = []
    with (
        progress(f"Reading {len(names):,} files", len(names)) as task,
        warnings.catch_warnings(action="ignore"),
        ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool,
    ):
        for batch in pool.map(read, batches):
            seen += batch
            task.done += len(batch)
    states = np.array([look if isinstance(look, str) else "" for _, look in seen], dtype=object)
    contents = pd.factorize(np.array([digest for digest, _ in seen], dtype=object))[0]
    first = second = np.empty(0, dtype=int)
    numbers = None
    if len(images := np.flatnonzero([not isinstance(look, str) for _, look in seen])):
        frequencies, blank = spectra(np.array([seen[at][1] for at in images]))
        states[images[blank]] = "blank"
        own = looks(frequencies)
        numbers = np.zeros((len(names), own.shape[1]), dtype=own.dtype)
        numbers[images] = own
        first, second = (images[~blank][side] for side in same_pictures(frequencies[~blank]))
    hashed = np.flatnonzero((contents >= 0) & (states != "blank"))
    # Each content is one more node, which its files link to.
    first, second = np.r_[first, hashed], np.r_[second, len(names) + contents[hashed]]
    copies = linked(2 * len(names), first, second)[rows]
    unnamed = np.array(paths, dtype=object) == ""
    copies[unnamed] = 2 * len(names) + np.arange(unnamed.sum())
    return Comparison(pd.factorize(copies)[0], states[rows], None if numbers is None else numbers[rows])


def _size(path: str) -> int | None:
    """Return None for anything but a plain file, since a device or a pipe may never end."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _read(
    path: str, size: int | None, may_be_copied: bool, has_pillow: bool
) -> tuple[bytes | None, Array | str]:
    """Return a file's digest, and its thumbnail or else its state."""
    is_image, digest = path.lower().endswith(IMAGE_SUFFIXES), None
    if not size:
        return None, "missing" if size is None else "unreadable" if is_image else "blank"
    if may_be_copied:
        try:
            with open(path, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").digest()
        except OSError:
            return None, "unreadable"
    if not (is_image and has_pillow):
        return digest, "needs Pillow" * is_image
    from cvaudit.readers.images import thumbnail

    return digest, thumbnail(path)
