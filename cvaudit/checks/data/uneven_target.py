import numpy as np

from cvaudit.checks.data import NO_FOLDS, NO_TARGET, Results
from cvaudit.data import Facts, Target
from cvaudit.model import Finding, NotApplicable, Subject
from cvaudit.words import figure

_MEAN_SHIFT = 0.25  # between the extreme folds, in standard deviations
_SPREAD_RATIO = 1.5
_QUANTILE_STRATA = (
    "Stratify on quantile bins of the target, as ContinuousStratifiedKFold(10, 'quantile') does."
)


def check(facts: Facts) -> Results:
    target, folds = facts.data.target, facts.folds
    if target is None:
        yield NO_TARGET
    elif target.is_classes:
        yield NotApplicable("The task is classification.")
    elif folds.traits.get("stratifies") and (finding := _stratified(facts, target)):
        yield finding
    elif not folds.usable:
        yield NO_FOLDS
    elif folds.is_exhaustive:
        yield NotApplicable("Leaving out single rows gives folds too small to have a distribution.")
    else:
        findings = (
            _uneven(facts, name, values) for name, values in zip(target.columns, target.values.T, strict=True)
        )
        yield from [finding for finding in findings if finding][:1]


def _stratified(facts: Facts, target: Target) -> Finding | None:
    folds = facts.folds
    sizes = np.unique(target.values[:, 0], return_counts=True)[1]
    # Whole numbers pass for classes. That works while most rows share their value with enough others.
    if not folds.failure and sizes[sizes < getattr(folds.cv, "n_splits", 2)].sum() < sizes.sum() / 2:
        return None
    effect = "fails on it" if folds.failure else "takes each value for a class of its own"
    return Finding(
        "uneven-target",
        "error",
        f"{target.columns[0]} is continuous, with {len(sizes):,} distinct values, and {folds.name} {effect}.",
        _QUANTILE_STRATA,
        target.columns,
        {"distinct_values": len(sizes)},
        cause="no-strata",
        covers=("splitter-fails",),
        subject=Subject("target", target.columns[0]),
    )


def _uneven(facts: Facts, name: str, values: np.ndarray) -> Finding | None:
    parts = [values[fold.test] for fold in facts.folds.usable]
    if len(parts) == 1:
        parts.append(values[facts.folds.usable[0].train])
    means, spreads = np.array([part.mean() for part in parts]), np.array([part.std() for part in parts])
    overall = values.std()
    if not overall:
        return None
    shift = float(np.ptp(means) / overall)
    if shift < _MEAN_SHIFT and spreads.max() <= _SPREAD_RATIO * spreads.min():
        return None
    expected = "This is expected of forward or group folds. Read the fold scores with it in mind."
    return Finding(
        "uneven-target",
        "note",
        f"The folds differ in {name}: its mean runs from {figure(means.min())} to {figure(means.max())}"
        f" ({shift:.2f} standard deviations),"
        f" and its spread from {figure(spreads.min())} to {figure(spreads.max())}.",
        expected if facts.differs_by_design else _QUANTILE_STRATA,
        [name],
        {"mean_shift": shift},
        cause="target-spread",
        subject=Subject("target", name),
    )
