from dataclasses import replace

import numpy as np

from cvaudit.checks.data import NO_FOLDS, NO_TARGET, Results
from cvaudit.data import Array, Facts, Target
from cvaudit.data.classes import fewest_support, stray_classes
from cvaudit.model import Finding, NotApplicable, Severity, Subject
from cvaudit.words import count, listing, numbered, percent

_RARE = 0.2  # of an even share: under 10% of the rows when there are two classes
_UNEVEN = 0.1  # a class's share of a fold, against its share of all folds
_STRATIFY = "Shuffle and stratify, so that each fold holds every class in its share."


def check(facts: Facts) -> Results:
    target, folds = facts.data.target, facts.folds
    if target is None:
        yield NO_TARGET
    elif not target.is_classes:
        yield NotApplicable("The task is regression.")
    elif folds.failure and folds.traits.get("stratifies"):
        yield _cannot_stratify(facts, target) or NO_FOLDS
    elif not folds.usable:
        yield NO_FOLDS
    elif folds.is_exhaustive:
        yield NotApplicable("Leaving out single rows gives folds too small to hold every class.")
    else:
        stray = stray_classes(facts)
        if lacking := _missing(facts, target, stray):
            lacking = replace(lacking, fixable_by_splitter=False, covers=("undefined-metric",))
        spread = _missing(facts, target, ~stray) or _uneven(facts, target)
        yield from filter(None, [lacking, spread, _too_few_neighbours(facts, target)])


def _finding(
    target: Target, severity: Severity, message: str, fix: str, classes: Array, cause: str
) -> Finding:
    evidence = {"classes": {target.classes[code]: int(target.totals[code]) for code in classes[:20]}}
    return Finding(
        "class-imbalance",
        severity,
        message,
        fix,
        target.columns,
        evidence,
        cause=cause,
        subject=Subject("target", target.columns[0]),
    )


def _with_counts(target: Target, classes: Array, support: Array, unit: str) -> str:
    named = listing(f"{target.classes[code]} ({count(support[code], unit)})" for code in classes)
    return f"{'class' if len(classes) == 1 else 'classes'} {named}"


def _fewer_folds(least: int) -> str:
    if least < 2:
        return (
            "Merge such a class with another or leave it out. If these are amounts, the task is regression."
        )
    return f"Use at most {least} stratified folds, or merge the rare classes."


def _cannot_stratify(facts: Facts, target: Target) -> Finding | None:
    wanted = getattr(facts.folds.cv, "n_splits", 2) if "KFold" in facts.folds.name else 2
    rare = np.flatnonzero(target.totals < wanted)
    if target.kind == "multilabel":
        rare, message = rare[:0], f"The target is multilabel, which {facts.folds.name} cannot stratify."
        fix = "Stratify on each row's rarest label."
    elif len(rare):
        named = _with_counts(target, rare, target.totals, "row")
        message, fix = (
            f"{facts.folds.name} fails: too few rows in {named}.",
            _fewer_folds(target.totals.min()),
        )
    else:
        return None
    return replace(_finding(target, "error", message, fix, rare, "rare-class"), covers=("splitter-fails",))


def _missing(facts: Facts, target: Target, among: Array) -> Finding | None:
    train, test = (counts * among for counts in facts.class_counts)
    folds = facts.folds
    unseen = (train == 0) & (test > 0)
    side, absent = ("training", unseen) if unseen.any() else ("validation", (test == 0) & (train > 0))
    if not absent.any():
        return None
    classes = np.flatnonzero(absent.any(axis=0))
    classes = classes[np.argsort(target.totals[classes], kind="stable")]
    numbers = [fold.number for fold, row in zip(folds.usable, absent, strict=True) if row.any()]
    by_group = facts.differs_by_design and not facts.is_forward
    support, unit = (
        (facts.data.once(fewest_support, facts.structure), "group") if by_group else (target.totals, "row")
    )
    least = int(support[classes].min())
    too_rare = least < max(2, getattr(folds.cv, "n_splits", folds.total) if "KFold" in folds.name else 2)
    severity: Severity = "error"
    if side == "validation" and facts.differs_by_design:
        # A stratified splitter that leaves a class out has failed at what it was chosen for.
        severity = "warning" if folds.traits.get("stratifies") else "note"
    if side == "validation" and facts.is_forward and _periods_of_one_class(facts):
        severity = "warning"
    named = _with_counts(target, classes, support, unit)
    which = f"one of the {named}" if len(classes) > 1 else named
    message = f"The {side} part of {numbered('fold', numbers)} lacks {which}."
    if folds.is_fixed:
        parts = listing(fold.part for fold in folds.usable if fold.number in numbers)
        message = f"The training part, unlike {parts}, lacks" if unseen.any() else f"In {parts}, no row has"
        message += f" {which}."
    if facts.is_forward:
        fix = "Use fewer, longer periods, or merge the rare classes."
    else:
        fix = (
            _fewer_folds(least)
            if too_rare
            else "Stratify the group folds, or make fewer of them."
            if by_group
            else _STRATIFY
        )
    finding = _finding(target, severity, message, fix, classes, "rare-class" if too_rare else "class-missing")
    return replace(finding, evidence=finding.evidence | {"side": side, "folds": numbers})


def _periods_of_one_class(facts: Facts) -> bool:
    """Whether a validation part holds a single class, so that a constant guess can score perfectly."""
    test = facts.class_counts[1]
    return bool(((np.count_nonzero(test, axis=1) == 1) & (test.sum(axis=1) > 1)).any())


def _too_few_neighbours(facts: Facts, target: Target) -> Finding | None:
    """SMOTE and its relatives raise when a class has no more training rows than neighbours."""
    fewest = facts.class_counts[0].min(axis=0)
    for step in facts.steps:
        sampler = getattr(step.estimator, "smote", None) or step.estimator
        kind = type(sampler).__name__
        if step.learns != "resampling" or not ("SMOTE" in kind or kind == "ADASYN"):
            continue
        neighbours = getattr(sampler, "k_neighbors", None) or getattr(sampler, "n_neighbors", 5)
        needed = neighbours + 1 if isinstance(neighbours, int) else neighbours.n_neighbors
        if len(short := np.flatnonzero((fewest < needed) & (target.totals < target.totals.max()))):
            least = int(fewest[short].min())
            message = (
                f"{step.title} will fail: it needs {needed} rows of a class, and a training part has"
                f" {least} of {target.name_classes(short)}."
            )
            fix = f"Lower its neighbours to at most {least - 1}, or weight the classes instead."
            finding = _finding(
                target, "error", message, fix if least > 1 else "Weight the classes instead.", short, ""
            )
            return replace(finding, fixable_by_splitter=False)
    return None


def _uneven(facts: Facts, target: Target) -> Finding | None:
    test = facts.class_counts[1]
    sizes = np.array([len(fold.test) for fold in facts.folds.usable])[:, None]
    shares = target.totals / facts.data.rows
    expected = sizes * shares
    off = np.abs(test - expected) > 1.5  # stratified folds are off by up to a row
    rare = shares < _RARE / (len(shares) / len(target.columns))
    badly = off & rare & ((test < expected / 2) | (test > expected * 2))
    uneven = badly if badly.any() else off & (np.abs(test / sizes - shares) > _UNEVEN)
    if not uneven.any():
        return None
    classes = np.flatnonzero(uneven.any(axis=0))
    code = classes[np.argmin(shares[classes])]
    seen = test[:, code] / sizes[:, 0]
    spread = f"{percent(seen.min())} to {percent(seen.max())}" if len(seen) > 1 else percent(seen[0])
    overall = percent(shares[code])
    message = f"Class {target.classes[code]} is {overall} of the rows, but {spread} of a validation part."
    if facts.differs_by_design:
        fix = "This is expected of forward or group folds. Read the fold scores with it in mind."
        return _finding(
            target, "note", message, fix, classes, "class-thin" if badly.any() else "class-spread"
        )
    return _finding(target, "warning" if badly.any() else "note", message, _STRATIFY, classes, "class-spread")
