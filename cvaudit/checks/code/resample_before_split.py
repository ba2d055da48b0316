from collections.abc import Iterator

from cvaudit.checks.code._shared import by_cause, is_folded, model_name, part_names
from cvaudit.model import Finding, Subject
from cvaudit.static.facts import CodeFacts, FitTaint, spell
from cvaudit.static.holdouts import Holdout


def check(facts: CodeFacts) -> Iterator[Finding]:
    pairs = [
        (taint, holdout)
        for holdout in facts.holdouts
        for taint in holdout.tainted_by_held_rows("resampling")
        if _rebalances(taint, holdout)
    ]
    for (taint, *_), holdout in by_cause(pairs):
        by = holdout.split.name if holdout.split and is_folded(holdout) else "the split"
        yield Finding(
            "resample-before-split",
            "error",
            f"{taint.name} comes before {by}, so the held-out rows are resampled too: they may have copies "
            "in training, and their class balance is not the real one.",
            _fix(taint, holdout),
            evidence={"sampler": taint.name},
            locations=[facts.at(taint.site, "resampled here"), facts.at(holdout.site, "split here")],
            subject=Subject("step"),
        )


def _rebalances(taint: FitTaint, holdout: Holdout) -> bool:
    """Drawing from the rows of one city is sampling. Drawing from those of one class is resampling."""
    if taint.reads_labels or holdout.target in taint.columns:
        return True
    return taint.name == "Oversampling" and bool(taint.columns)


def _fix(taint: FitTaint, holdout: Holdout) -> str:
    sampler = spell(taint.step, f"{taint.name}()") if taint.reads_labels else "RandomOverSampler()"
    if holdout.split and is_folded(holdout):
        model = model_name(holdout.split) if holdout.split.kind != "search" else "model"
        pipeline = f"imblearn.pipeline.make_pipeline({sampler}, {model})"
        return f"Give {holdout.split.name} the original rows, and {pipeline}."
    training, held = part_names(holdout)
    return f"Split first. Resample {training} only, and leave {held} as it is."
