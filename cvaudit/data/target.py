"""What kind of target the labels are."""

import numpy as np

from cvaudit.data import Column, Target
from cvaudit.errors import InputError
from cvaudit.words import count

_MOST_PLAIN_CLASSES = 20


def build_target(columns: list[Column], task: str | None) -> Target:
    names = [column.name for column in columns]
    for column in columns:
        if column.known is not None:
            missing = count(int((~column.known).sum()), "row")
            raise InputError(f"The target {column.name!r} is missing in {missing}. Leave those rows out.")
    if task == "regression" or (task is None and not all(map(_looks_like_classes, columns))):
        return Target(names, "continuous", np.column_stack([_numbers(column) for column in columns]))
    if len(columns) > 1:
        starts = np.cumsum([0, *(len(column.labels) for column in columns)])
        codes = np.column_stack([column.codes for column in columns]) + starts[:-1]
        classes = [f"{column.name}={label}" for column in columns for label in column.labels]
        return Target(names, "multilabel", codes, classes)
    (column,) = columns
    if len(column.labels) == 1:
        raise InputError(f"The target {column.name!r} has one class only, so there is nothing to predict.")
    classes = [repr(label) if isinstance(label, str) else str(label) for label in column.labels]
    return Target(names, "binary" if len(classes) == 2 else "multiclass", column.codes, classes)


def _looks_like_classes(column: Column) -> bool:
    if not column.is_number:
        return True
    if column.values.dtype.kind == "f" and not (column.numbers == np.round(column.numbers)).all():
        return False
    sizes = np.bincount(column.codes)
    if len(sizes) <= 2:
        return True
    if sizes.mean() < 2 or (len(sizes) > _MOST_PLAIN_CLASSES // 2 and _are_grades(sizes)):
        return False
    # Class numbers are mostly consecutive. Past a few, only even sizes tell them from counts or ages.
    span = float(column.labels[-1]) - float(column.labels[0]) + 1
    if len(sizes) <= _MOST_PLAIN_CLASSES:
        if column.labels[0] == 0 and _tails_off(sizes):
            return False
        return len(sizes) <= _MOST_PLAIN_CLASSES // 2 or span <= 1.25 * len(sizes)
    numbered = span == len(sizes) and column.labels[0] in (0, 1)
    return bool(numbered and np.quantile(sizes, 0.1) >= max(2, sizes.mean() / 2))


def _are_grades(sizes: np.ndarray) -> bool:
    """Whether the values are too thin to be classes, or neighbours are about as common, as on a scale."""
    if sizes.min() < 3 and sizes.mean() < 10:
        return True
    scale = sizes[1:]  # the lowest grade often stands for "absent"
    swing = scale - scale.mean()
    is_smooth = swing[1:] @ swing[:-1] > 0.5 * swing @ swing
    return bool(is_smooth and scale.argmax() > 0 and scale.max() > 4 * scale.min())


def _tails_off(sizes: np.ndarray) -> bool:
    """Whether the sizes rise to one peak and then dwindle, as those of counts do."""
    peak, steps, noise = int(sizes.argmax()), np.diff(sizes), 2 * np.sqrt(sizes[1:] + sizes[:-1])
    one_peak = (steps[:peak] > -noise[:peak]).all() and (steps[peak:] < noise[peak:]).all()
    return bool(len(sizes) >= 7 and peak > 0 and one_peak and sizes[-2:].max() < sizes[peak] / 8)


def _numbers(column: Column) -> np.ndarray:
    try:
        numbers = column.numbers
    except (TypeError, ValueError):
        raise InputError(f"The target {column.name!r} holds text, so it is no regression target.") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"The target {column.name!r} holds infinite values. Leave those rows out.")
    return numbers
