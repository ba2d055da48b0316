"""How many folds the classes allow."""

import numpy as np

from cvaudit.data import Array, Dataset, Facts, Structure, Target

_LONG_TAIL = 10  # so many very rare classes cannot all be placed well
_RARE = 25  # rows or groups; chance alone puts a commoner class in every fold


def class_support(target: Target, groups: Array | None = None) -> Array:
    """Return the number of rows, or of groups, that each class has: no more folds can each hold it."""
    if groups is None:
        return target.totals
    classes = len(target.classes)
    pairs = (groups.astype(np.int64)[:, None] * classes + target.values.reshape(len(groups), -1)).ravel()
    cells = (int(groups.max()) + 1) * classes
    distinct = np.flatnonzero(np.bincount(pairs)) if cells <= 4 * len(pairs) else np.unique(pairs)
    return np.bincount(distinct % classes, minlength=classes)


def fewest_support(data: Dataset, structure: Structure) -> Array:
    """Return each class's support in the entity that has the fewest members, or else in rows."""
    assert data.target is not None
    fewest = min(structure.entities, key=lambda entity: entity.count, default=None)
    return class_support(data.target, fewest.codes if fewest else None)


def stray_classes(facts: Facts) -> Array:
    """Mark the classes that no folds can both train and validate on, and any long tail of rare ones."""
    support = facts.data.once(fewest_support, facts.structure)
    return np.asarray(support < (_RARE if np.count_nonzero(support < 5) > _LONG_TAIL else 2))


def rarest_support(facts: Facts, groups: Array | None = None) -> int | None:
    """Return how many folds the rarest class allows. Stray classes are lost under any number of folds."""
    assert facts.data.target is not None
    support = class_support(facts.data.target, groups)[~stray_classes(facts)]
    return int(support.min()) if len(support) else None
