"""Draws the folds that the script's call would, with scikit-learn's own splitters."""

import inspect
from typing import Any, NamedTuple

import numpy as np

from cvaudit.data import Array
from cvaudit.estimators.splitter_spec import splitter_classes
from cvaudit.plan.steps import Spec, leaves
from cvaudit.replay.frame import UNKNOWN, Frame
from cvaudit.replay.operation import Failure, Operation

_MOST_FOLDS, _MOST_NUMBERS = 100_000, 50_000_000


class HoldOut(NamedTuple):
    train: Array
    test: Array
    options: dict[str, Any]  # those that were used


def hold_out(work: Operation) -> HoldOut:
    from sklearn.model_selection import train_test_split

    rows, options = work.args[0], dict(work.options)
    if "**" in options:
        raise work.fail("options that are out of sight")
    if any(isinstance(options.get(name), Failure) for name in ("test_size", "train_size")):
        work.remark = (
            "The code does not show the size of the hold-out, so scikit-learn's default was audited."
        )
        options |= {"test_size": None, "train_size": None}
    if (classes := options.get("stratify")) is not None:
        classes = classes.nearest if isinstance(classes, Failure) else classes
        options["stratify"] = (
            _strata(classes) if isinstance(classes, Frame) and len(classes) == len(rows) else None
        )
    is_seeded = type(options.get("random_state")) is int
    options = work.plain(options | {"random_state": options["random_state"] if is_seeded else None})
    seed = options["random_state"] if is_seeded or options.get("shuffle") is False else 0
    train, test = train_test_split(np.arange(len(rows)), **options | {"random_state": seed})
    return HoldOut(train, test, options)


def _strata(classes: Frame) -> Array | None:
    codes: Array = (
        classes.table.groupby(list(classes.table.columns), dropna=False, observed=True).ngroup().to_numpy()
    )
    # A stand-in may be finer than the classes themselves.
    return None if classes.doubt == UNKNOWN and np.bincount(codes).min() < 2 else codes


def splitter_of(work: Operation, cv: Any) -> Any:
    """Return the number of folds, the splitter or the pairs that a `cv` argument stands for."""
    if not isinstance(cv, Spec):
        if cv is None or isinstance(cv, int | np.integer):
            return cv
        if isinstance(cv, list) and cv and all(isinstance(each, tuple | list) for each in cv):
            return work.exact(cv)
        raise work.fail("folds that the script builds itself")
    if cv.name not in (classes := splitter_classes()):
        raise work.fail(cv.name)
    given = inspect.signature(classes[cv.name]).bind(*cv.args, **cv.options).arguments
    given = work.plain(
        given | {"random_state": None} if isinstance(given.get("random_state"), Failure | Spec) else given
    )
    if given.get("n_splits", 1) * given.get("n_repeats", 1) > _MOST_FOLDS:
        raise work.fail(f"more than {_MOST_FOLDS:,} folds")
    return classes[cv.name](**given)


def first_fold(work: Operation) -> tuple[Array, Array]:
    from cvaudit.estimators.folds import undisturbed

    y, groups = (work.options[name] for name in ("y", "groups"))
    y, groups = (_strata(each) if isinstance(each, Frame) else None for each in (y, groups))
    if not hasattr(splitter := splitter_of(work, work.options["cv"]), "split"):
        raise work.fail()  # only a library takes folds from a number or a list
    if library := work.options.get("like"):
        work.remark = f"{library} draws folds of its own, so scikit-learn's of the same kind were audited."
    with undisturbed():
        pair: tuple[Array, Array] = next(splitter.split(np.empty((len(work.args[0]), 0)), y, groups))
    return pair


def draw(work: Operation) -> Any:
    """Handle permutation, choice, and the functions that give a uniform number for each row."""
    generator = getattr(np.random, work.options.pop("generator"))(work.seed(work.options.pop("seed")))
    rows = work.args[0] if work.args and isinstance(work.args[0], Frame) else None
    work.args[:1] = [len(rows)] if rows else work.args[:1]
    sizes = [
        each for each in leaves(work.plain([work.args, work.options])) if isinstance(each, int | np.integer)
    ]
    if max(sizes, default=0) > _MOST_NUMBERS or (work.name == "rand" and len(sizes) > 1):
        raise work.fail()
    if np.ndim(work.options.get("size", 0)) or any(isinstance(each, tuple) for each in work.args):
        raise work.fail()
    drawn = work.call(getattr(generator, work.name), 0)
    return rows.take(drawn) if rows else drawn


def positions(work: Operation) -> Any:
    if any(abs(each) > _MOST_NUMBERS or each % 1 for each in work.plain(work.args)):
        raise work.fail()
    return np.arange(*work.args)


def blank(work: Operation) -> Any:
    """Splitters that need no X are often given zeros."""
    if np.prod(shape := work.plain(work.arg(0, "shape")), dtype=float) > _MOST_NUMBERS:
        raise work.fail()
    return np.zeros(shape) + (work.name == "ones")


def cut_apart(work: Operation) -> list[Any]:
    rows, cuts = work.args[0], work.plain(work.arg(1, "indices_or_sections"))
    if not isinstance(rows, Frame | np.ndarray) or np.max(cuts) > len(rows) or work.arg(2, "axis"):
        raise work.fail()
    parts = np.array_split(np.arange(len(rows)), cuts)
    return [rows.take(part) if isinstance(rows, Frame) else rows[part] for part in parts]
