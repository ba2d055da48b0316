from collections.abc import Iterator

from cvaudit.checks.code._shared import by_cause, is_folded, model_name, part_names
from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, Lesson, spell
from cvaudit.static.holdouts import Holdout


def check(facts: CodeFacts) -> Iterator[Finding]:
    pairs = [
        (lesson, holdout)
        for holdout in facts.holdouts
        for lesson in holdout.taught_by_held_rows("resampling")
        if _rebalances(lesson, holdout)
    ]
    for (lesson, *_), holdout in by_cause(pairs):
        by = holdout.split.name if holdout.split and is_folded(holdout) else "the split"
        yield Finding(
            "resample-before-split",
            "error",
            f"{lesson.name} comes before {by}, so the held-out rows are resampled too: they may have copies "
            "in training, and their class balance is not the real one.",
            _fix(lesson, holdout),
            evidence={"sampler": lesson.name},
            locations=[facts.at(lesson.site, "resampled here"), facts.at(holdout.site, "split here")],
        )


def _rebalances(lesson: Lesson, holdout: Holdout) -> bool:
    """Drawing from the rows of one city is sampling. Drawing from those of one class is resampling."""
    if lesson.reads_labels or holdout.target in lesson.columns:
        return True
    return lesson.name == "Oversampling" and bool(lesson.columns)


def _fix(lesson: Lesson, holdout: Holdout) -> str:
    sampler = spell(lesson.step, f"{lesson.name}()") if lesson.reads_labels else "RandomOverSampler()"
    if holdout.split and is_folded(holdout):
        model = model_name(holdout.split) if holdout.split.kind != "search" else "model"
        pipeline = f"imblearn.pipeline.make_pipeline({sampler}, {model})"
        return f"Give {holdout.split.name} the original rows, and {pipeline}."
    training, held = part_names(holdout)
    return f"Split first. Resample {training} only, and leave {held} as it is."
