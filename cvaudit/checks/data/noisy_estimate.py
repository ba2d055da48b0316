import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.data import Array, Entity, Facts, Target
from cvaudit.model import Finding, NotApplicable, Subject
from cvaudit.words import count

_WIDEST = 0.02
_FEW_ROWS, _FEW_GROUPS, _FEW_OF_A_CLASS = 100, 20, 30
_TOO_FEW_ROWS, _TOO_FEW_GROUPS = 50, 5  # below these, the score says next to nothing
_MANY_FOLDS = 200
_WEIGH_CLASSES_ALIKE = ("balanced_accuracy", "roc_auc", "_macro")
_FOLLOW_THE_POSITIVES = ("f1", "recall", "precision", "jaccard", "average_precision")


class Precision(NamedTuple):
    """What validation rows are worth, in independent rows."""

    worth: float
    limit: str = ""  # why that is less than their number

    @property
    def half_width(self) -> float:
        """At 95%, for a share near one half; an R² near 0.7 has the same."""
        return min(1.96 * 0.5 / math.sqrt(self.worth), 0.5)


def check(facts: Facts) -> Results:
    folds = facts.folds
    if not folds.usable:
        yield NO_FOLDS
    elif folds.watched and folds.watched.no_estimate:
        yield NotApplicable(folds.watched.no_estimate)
    elif folds.total == 1:
        yield from _hold_out(facts, folds.usable[0].test)
    elif advice := next(_advice(facts), None):
        message, fix, evidence = advice
        yield Finding("noisy-estimate", "note", message, fix, evidence=evidence, subject=Subject("noise"))


def _hold_out(facts: Facts, rows: Array) -> Iterator[Finding]:
    precision = min(_precisions(facts, rows))
    evidence = {"validation_rows": len(rows), "half_width": precision.half_width}
    fix = "Cross-validate, so that the score rests on more rows."
    if precision.half_width > _WIDEST:
        is_only_cut = _is_the_only_cut(facts)
        groups = [len(np.unique(entity.codes[rows])) for entity in _held_out(facts)]
        is_tiny = len(rows) < _TOO_FEW_ROWS or any(number < _TOO_FEW_GROUPS for number in groups)
        yield Finding(
            "noisy-estimate",
            "warning" if is_tiny else "note",
            f"One hold-out of {count(len(rows), 'row')}{precision.limit} gives a score that may be off by"
            f" {precision.half_width:.3f} either way by chance alone (95%).",
            "Collect more times, so that there is room for more folds." if is_only_cut else fix,
            evidence=evidence,
            cause="" if is_only_cut else "one-hold-out",
            fixable_by_splitter=not is_only_cut,
            subject=Subject("noise"),
        )
    elif (target := facts.data.target) and target.is_classes:
        counts = target.counts(rows)
        if 0 < counts.min() < _FEW_OF_A_CLASS and len(counts) * _FEW_OF_A_CLASS * 2 < len(rows):
            rarest = target.name_classes(counts.argsort()[:1])
            message = (
                f"The hold-out has {count(int(counts.min()), 'row')} of {rarest}, too few to judge it by."
            )
            yield Finding("noisy-estimate", "note", message, fix, evidence=evidence, subject=Subject("noise"))


def _is_the_only_cut(facts: Facts) -> bool:
    """Whether time leaves no room for a second forward fold."""
    if (time := facts.time) is None or not facts.is_forward:
        return False
    (fold,) = facts.folds.usable
    trained, validated = (len(np.unique(time.ranks[time.dated(side)])) for side in (fold.train, fold.test))
    return trained + validated <= 2 or (bool(time.gap) and trained <= validated)


def _precisions(facts: Facts, rows: Array) -> Iterator[Precision]:
    yield Precision(len(rows))
    target, metric = facts.data.target, facts.metric or ""
    if target and target.kind in ("binary", "multiclass"):
        counts = target.counts(rows)
        present = counts[counts > 0]
        limit = f", {int(present.min()):,} of them in the rarest class,"
        if any(name in metric for name in _WEIGH_CLASSES_ALIKE):
            yield Precision(len(present) ** 2 / float((1 / present).sum()), limit)
        elif metric in _FOLLOW_THE_POSITIVES and target.kind == "binary" and counts[1]:
            yield Precision(int(counts[1]), f", {int(counts[1]):,} of them positive,")
    for entity in _held_out(facts):
        codes = np.unique(entity.codes[rows], return_inverse=True)[1]
        sizes = np.bincount(codes)
        # Kish's design effect: rows of one group are worth less the more alike they are.
        effect = 1 + ((sizes**2).sum() / len(rows) - 1) * _likeness(target, entity)
        yield Precision(len(rows) / effect, f" from {count(len(sizes), 'group')} ({entity.name})")


def _held_out(facts: Facts) -> list[Entity]:
    return [entity for entity in facts.entities if entity.repeats and facts.keeps_whole(entity)]


def _likeness(target: Target | None, entity: Entity) -> float:
    """Estimate the correlation of the target between two rows of one entity."""
    if target is None:
        return 1
    values = target.values.reshape(len(entity.codes), -1)[:, 0]
    values = (values == np.bincount(values).argmax() if target.is_classes else values).astype(float)
    means = np.bincount(entity.codes, values) / np.maximum(entity.sizes, 1)
    within = ((values - means[entity.codes]) ** 2).sum() / (len(values) - entity.count)
    return float(np.clip(1 - within / values.var(ddof=1), 0, 1)) if values.var() else 1


def _advice(facts: Facts) -> Iterator[tuple[str, str, dict[str, Any]]]:
    folds, held_out = facts.folds, _held_out(facts)
    fits = {"fits": folds.total}
    if folds.is_exhaustive or (folds.total > _MANY_FOLDS and not folds.traits.get("shuffles")):
        alone = ""
        if all(len(fold.test) == 1 for fold in folds.usable):
            classes = facts.metric == "accuracy"
            alone = ", each scored on one row" + (", so 0 or 1" if classes else "")
        yield (
            f"{folds.name} costs {count(folds.total, 'fit')}{alone}.",
            "Five or ten folds, repeated if need be, estimate the score as well for far fewer fits.",
            fits,
        )
    elif folds.is_sample:
        yield (
            f"{folds.name} costs {count(folds.total, 'fit')}.",
            "Ten repeats are nearly always enough.",
            fits,
        )
    if few := [entity for entity in held_out if entity.count < _FEW_GROUPS]:
        yield (
            f"The score rests on {count(few[0].count, 'group')} ({few[0].name}), however many rows they"
            " have, so other groups may well score differently.",
            "Report each fold's score beside the mean, and collect more groups if you can.",
            {"groups": few[0].count},
        )
    halves = all(fold.is_complement and len(fold.train) < 0.6 * folds.rows for fold in folds.usable)
    if folds.total == 2 and halves and not facts.is_forward:
        yield (
            "With 2 folds each model trains on half of the rows, so the score is pessimistic.",
            "Use 5 or 10 folds, if the groups and the classes allow it.",
            fits,
        )
    if not folds.is_sample and (validated := int((folds.validated_in >= 0).sum())) < _FEW_ROWS:
        half_width = Precision(validated).half_width
        yield (
            f"Only {count(validated, 'row')} are validated, so the score may be off by {half_width:.3f}"
            " either way by chance alone (95%).",
            "Report the score with its uncertainty, and do not rank models by small differences.",
            {"validation_rows": validated, "half_width": half_width},
        )
