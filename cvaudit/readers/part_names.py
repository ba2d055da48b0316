"""Which files, folders or values are the parts of one split, by their names. Standard library only."""

import os
import re
from collections.abc import Iterable

TRAINING, VALIDATION, TEST = range(3)
_ROLES = {
    **dict.fromkeys(("train", "training", "trainval"), TRAINING),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev", "eval", "evaluation"), VALIDATION),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), TEST),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SHARD = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?")


def _role_of_word(word: str) -> int | None:
    return _ROLES.get(re.sub("(set|data)$", "", word.lower()))


def role(name: str) -> int | None:
    """Return which part a name such as "KDDTrain+" or "val2017" says, if it says just one."""
    roles = {_role_of_word(word) for word in _WORD.findall(name)} - {None}
    return roles.pop() if len(roles) == 1 else None


def in_order(names: Iterable[str]) -> list[str]:
    """Return the names that say a part, training first; none unless there is training and another."""
    roles = {name: said for name in names if (said := role(name)) is not None}
    is_split = TRAINING in roles.values() and len(set(roles.values())) > 1
    return sorted(roles, key=lambda name: (roles[name], name)) if is_split else []


def part_name(path: str) -> str:
    """Return a table's name without ending and shard number, or its folder's if that says the part."""
    folder, name = os.path.split(os.path.normpath(path))
    stem = _SHARD.sub("", re.sub(r"(\.\w+)?\.(gz|bz2|xz|zst|zip)$|\.\w+$", "", name))
    return next((each for each in (stem, name, os.path.basename(folder)) if role(each) is not None), stem)


def group_parts(paths: Iterable[str]) -> list[list[str]]:
    """Sort tables into splits, each with its training part first. Any other table stands alone.

    Parts belong together when the rest of their names is the same, or when only one is for training.
    """
    names = {path: part_name(path) for path in paths}
    trainings = {(os.path.dirname(path), name) for path, name in names.items() if role(name) == TRAINING}
    families: dict[object, list[str]] = {}
    for path, name in names.items():
        words = re.findall(rf"{_WORD.pattern}|\d+", _SHARD.sub("", os.path.splitext(path)[0]))
        rest = tuple(word for word in words if _role_of_word(word) is None)
        families.setdefault(path if role(name) is None else len(trainings) == 1 or rest, []).append(path)
    splits = []
    for family in families.values():
        order = in_order(names[path] for path in family)
        splits += (
            [sorted(family, key=lambda path: order.index(names[path]))] if order else [[p] for p in family]
        )
    return splits
