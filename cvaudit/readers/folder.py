"""Reads a folder such as data/train/cat/x.jpg as a table of path, class and part."""

import os
from itertools import islice, zip_longest

import pandas as pd

from cvaudit.data.table import literal
from cvaudit.errors import InputError
from cvaudit.options import MEDIA_SUFFIXES
from cvaudit.readers.limits import MOST_FILES
from cvaudit.readers.part_names import TEST, TRAINING, in_order, role
from cvaudit.readers.sheet import Sheet
from cvaudit.readers.tree import files_under, part_folders
from cvaudit.words import count

_ANNOTATIONS = {"mask", "masks", "label", "labels", "annotations", "ground_truth"}


def read_folder(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Return one row a file: its `path`, and where subfolders say so, its `class` and its `part`."""
    return folder_sheet(os.fspath(folder)).frame


def folder_sheet(folder: str) -> Sheet:
    named = part_folders(folder)
    under = (f"{part}/{name}" for part in named for name in files_under(os.path.join(folder, part)))
    found = list(islice(under if named else files_under(folder), MOST_FILES + 1))
    if len(found) > MOST_FILES:
        raise InputError(f"It holds more than the limit of {MOST_FILES:,} files. Audit a part of it.")
    if not found:
        raise InputError("It holds no files.")
    kept = [name for name in found if name.lower().endswith(MEDIA_SUFFIXES)] or found
    kept = [name for name in kept if _ANNOTATIONS.isdisjoint(name.lower().split("/")[:-1])] or kept
    by_depth = zip_longest(*(name.split("/")[:-1] for name in kept))
    levels = pd.DataFrame(dict(enumerate(by_depth)), index=range(len(kept)), dtype=object)
    frame = pd.DataFrame({"path": [os.path.join(folder, name).replace(os.sep, "/") for name in kept]})
    if (depth := 0 if named else _part_level(levels)) is not None:
        parts = levels.pop(depth)
        frame["part"] = parts.where(parts.isin(in_order(parts.dropna().unique())))
        # An archive often unpacks as train/train/.
        if depth + 1 in levels and (levels[depth + 1] == parts).groupby(parts).all().iloc[0]:
            levels = levels.drop(columns=depth + 1)
    varying = (level for _, level in levels.items() if level.nunique() > 1)
    if (labels := next(varying, None)) is not None:
        frame.insert(1, *_classes(labels, frame.get("part")))
    sheet = Sheet(frame.infer_objects(), f"cvaudit.read_folder({literal(folder)})", is_folder=True)
    others = f" Left out: {count(len(found) - len(kept), 'other file')}." * (len(kept) < len(found))
    sheet.say(f"Each of {count(len(kept), 'file')} is a row, in the order of their paths.{others}")
    return sheet


def _part_level(levels: pd.DataFrame) -> int | None:
    names = {depth: level.dropna().unique() for depth, level in levels.items()}
    return next((depth for depth, own in names.items() if 2 * len(in_order(own)) > len(own)), None)


def _classes(labels: pd.Series, parts: pd.Series | None) -> tuple[str, pd.Series]:
    """Subfolders are classes if they recur in each part. Else they may be patients, or a test/unknown/."""
    if parts is None:
        return "class", labels
    roles = parts.map({name: role(name) for name in parts.dropna().unique()})
    is_known = labels.isin(labels[roles == TRAINING].dropna())
    is_contest = (roles == TEST) & (labels[roles == TEST].nunique() < 2 and not is_known[roles == TEST].any())
    if labels[roles == TRAINING].nunique() > 1 and is_known[(roles > TRAINING) & ~is_contest].mean() < 0.5:
        return "folder", labels
    return "class", labels.mask(is_contest)
