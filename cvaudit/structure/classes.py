"""How many folds the classes allow."""

import numpy as np

from cvaudit.facts import Array, Dataset, Target


def class_support(target: Target, groups: Array | None = None) -> Array:
    """Return the number of rows, or of groups, that each class has: no more folds can each hold it."""
    if groups is None:
        return target.totals
    classes = len(target.classes)
    pairs = (groups.astype(np.int64)[:, None] * classes + target.values.reshape(len(groups), -1)).ravel()
    cells = (int(groups.max()) + 1) * classes
    distinct = np.flatnonzero(np.bincount(pairs)) if cells <= 4 * len(pairs) else np.unique(pairs)
    return np.bincount(distinct % classes, minlength=classes)


def support_in_groups(data: Dataset) -> Array:
    assert data.target is not None
    fewest = min(data.entities, key=lambda entity: entity.count)
    return class_support(data.target, fewest.codes)
