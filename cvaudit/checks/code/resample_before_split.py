from collections.abc import Iterator
from functools import partial

from cvaudit.checks.code._shared import by_cause, is_folded, model_name, only_tunes, part_names, random_cuts
from cvaudit.model import Finding, Subject
from cvaudit.static.facts import CodeFacts, FitTaint, Site, spell_object
from cvaudit.static.holdouts import Holdout
from cvaudit.static.marks import taints
from cvaudit.static.roles import names_labels


def check(facts: CodeFacts) -> Iterator[Finding]:
    findings = (*_resampled_test_rows(facts), *_augmented_copies(facts), *_before_the_split(facts))
    yield from {finding.locations[0][:3]: finding for finding in findings}.values()


def _before_the_split(facts: CodeFacts) -> Iterator[Finding]:
    pairs = [
        (taint, holdout)
        for holdout in sorted(facts.holdouts, key=partial(only_tunes, facts))
        for taint in holdout.tainted_by_held_rows("resampling")
        if _rebalances(taint, holdout)
    ]
    for (taint, *_), holdout in by_cause(pairs):
        by = holdout.split.name if holdout.split and is_folded(holdout) else "the split"
        yield Finding(
            "resample-before-split",
            "note" if only_tunes(facts, holdout) and not facts.best_scores else "error",
            f"{taint.name} comes before {by}, so the held-out rows are resampled too: they may have copies "
            "in training, and their class balance is not the real one.",
            _fix(taint, holdout),
            evidence={"sampler": taint.name},
            locations=[facts.at(taint.site, "resampled here"), facts.at(holdout.site, "split here")],
            subject=Subject("step"),
        )


def _augmented_copies(facts: CodeFacts) -> Iterator[Finding]:
    reported: set[Site] = set()
    for site, name, sample in random_cuts(facts):
        copies = min(taints(sample.origins, "copies"), key=lambda each: each.serial, default=None)
        if copies and not {site, copies.site} & reported:
            reported |= {site, copies.site}
            yield Finding(
                "resample-before-split",
                "error",
                f"Augmented copies are made before {name}, so held-out rows have copies in training.",
                "Split the originals first. Augment the training part only.",
                evidence={"sampler": copies.name},
                locations=[facts.at(copies.site, "copied here"), facts.at(site, "split here")],
                subject=Subject("step"),
            )


def _resampled_test_rows(facts: CodeFacts) -> Iterator[Finding]:
    scored = {each.sample.rows for each in facts.judged}
    for taint in {
        each.site: each
        for each in facts.resamplings
        if facts.role_of(each.seen) == "test" or each.seen in scored
    }.values():
        yield Finding(
            "resample-before-split",
            "error",
            f"{taint.name} resamples the held-out rows, so the score is of rows that will never be met.",
            "Resample the training part only, and leave the held-out rows as they are.",
            evidence={"sampler": taint.name},
            locations=[facts.at(taint.site, "resampled here")],
            subject=Subject("step"),
        )


def _rebalances(taint: FitTaint, holdout: Holdout) -> bool:
    """Drawing from the rows of one city is sampling. Drawing from those of one class is resampling."""
    if taint.reads_labels or holdout.target in taint.columns:
        return True
    picked = {side for part in holdout.held.rows for side in part.sides if side.column in taint.columns}
    is_class_by_class = holdout.target is None and (len(picked) > 1 or any(map(names_labels, taint.columns)))
    return is_class_by_class or (taint.name == "Oversampling" and bool(taint.columns))


def _fix(taint: FitTaint, holdout: Holdout) -> str:
    sampler = spell_object(taint.step, f"{taint.name}()") if taint.reads_labels else "RandomOverSampler()"
    if holdout.split and is_folded(holdout):
        model = model_name(holdout.split) if holdout.split.kind != "search" else "model"
        pipeline = f"imblearn.pipeline.make_pipeline({sampler}, {model})"
        return f"Give {holdout.split.name} the original rows, and {pipeline}."
    training, held = part_names(holdout)
    return f"Split first. Resample {training} only, and leave {held} as it is."
