"""Puts a measurement into words."""

import math
from collections.abc import Iterator

from cvaudit.measure.estimate import unit
from cvaudit.measure.experiment import Experiment
from cvaudit.measure.result import Measurement
from cvaudit.measure.result import number as number
from cvaudit.measure.units import held_out
from cvaudit.model import Audit
from cvaudit.words import count, listing


def explain(found: Measurement, experiment: Experiment, audit: Audit) -> None:
    found.failure = _failure(experiment)
    found.summary = _summary(found, experiment, audit)
    ended = [found.failure] if found.failure and found.failure not in found.summary else []
    found.remarks = [*ended, *_together(experiment), *_inflation(found, experiment), *_cuts(experiment)]
    found.remarks += [*_folds(found, experiment), *_tuning(found), *_noise(found, experiment)]


def _failure(experiment: Experiment) -> str | None:
    if isinstance(experiment.fitter.stopped, KeyboardInterrupt):
        return f"The measurement was interrupted (Ctrl-C) after {count(experiment.fitter.count, 'fit')}."
    for side in experiment.sides:
        if side.scheme.failure:
            return f"The model failed in {side.scheme.failure}."
    if experiment.fitter.stopped and not any(side.scheme.done for side in experiment.sides):
        return f"Nothing was measured: no fit ended within {_budget(experiment)}. Give it a longer one."
    return None


def _summary(found: Measurement, experiment: Experiment, audit: Audit) -> str:
    by = f"{found.metric}, with {found.model}"
    proposed, recommended = found.proposed, found.recommended
    reports = "A random split reports" if audit.lacks_a_split else "These folds report"
    if proposed is None and recommended is None:
        if found.proposed_pooled is not None:
            return f"No single fold has a score; pooled, they give {number(found.proposed_pooled)} ({by})."
        if found.proposed_folds and not found.failure:
            return f"Nothing was measured: {found.metric} is undefined in every fold."
        return found.failure or "Nothing was measured: no fold could be scored."
    if proposed is None:
        assert recommended is not None
        return f"The proposed set-up gives no score; the recommended one gives {number(recommended)} ({by})."
    if recommended is None:
        return f"{reports} {number(proposed)} ({by}); there is no honest score to set against it."
    if experiment.proposed is experiment.recommended:
        return f"{reports} {number(proposed)} ({by})."
    return f"{reports} {number(proposed)}; {_where(experiment)} expect {number(recommended)} ({by})."


def _where(experiment: Experiment) -> str:
    assert experiment.recommended is not None
    side = experiment.recommended
    without = [f"without {listing(side.left_out, 3)}"] if side.left_out else []
    entity = held_out(side.facts)
    if without and experiment.sides[0].facts.folds is side.facts.folds:
        folds = []
    elif side.facts.is_forward:
        folds = ["on later rows"]
    elif not (entity and entity.columns):
        folds = ["under the recommended folds"]
    else:
        folds = ["on new groups" if entity.name.startswith("groups") else f"on a new {entity.name}"]
    return f"{' and '.join([*folds, *without])},"


def _together(experiment: Experiment) -> Iterator[str]:
    means = [number(side.scheme.mean) for side in experiment.sides if side.scheme.mean is not None]
    if experiment.pools and means:
        yield (
            "r2 is noisy over short windows of time, so each score pools the squared errors of its folds."
            f" The plain means, which cross_val_score gives, are {listing(means)}."
        )


def _inflation(found: Measurement, experiment: Experiment) -> Iterator[str]:
    if found.proposed is None or found.recommended is None or experiment.proposed is experiment.recommended:
        return
    if not (experiment.controlled or experiment.sides[-1].left_out):
        same = experiment.sides[0].facts.folds is experiment.sides[1].facts.folds
        yield (
            "The outer folds inflate nothing: the difference comes from tuning on the repaired inner folds."
            if same
            else "Both splits are random, so the difference is chance and fold size, not inflation."
        )
        return
    if found.inflation is None:
        yield "The control could not be scored, so part of that difference may be chance or fold size."
        return
    size = number(found.inflation)
    verdict = {
        "optimistic": f"The score is optimistic: the leak adds {size}",
        "pessimistic": f"The score is pessimistic: the inflation is {size}",
        "negligible": f"The measured effect is negligible: an inflation of {size}",
    }.get(found.effect or "", f"The inflation cannot be told from chance: {size}")
    if found.interval:
        low, high = map(number, found.interval)
        verdict += f" (approximate 90% interval {low} to {high}, resampling {experiment.blocks.name})"
    if experiment.sides[-1].left_out:
        yield f"{verdict}."
        return
    yield f"{verdict}, after allowing for what any change of folds does to a score."


def _budget(experiment: Experiment) -> str:
    return f"the budget of {experiment.fitter.measuring.budget:g} s"


def _cuts(experiment: Experiment) -> Iterator[str]:
    plan, cuts = experiment.plan, []
    if not any(side.scheme.done for side in experiment.sides):
        return
    failed = any(side.scheme.failure for side in experiment.sides)
    stopped_by_user = isinstance(experiment.fitter.stopped, KeyboardInterrupt)
    if experiment.repeats_cut and not failed:
        cuts.append("repeats were cut")
    if not plan.sample.all():
        rows = f"{int(plan.sample.sum()):,} of {experiment.rows:,} rows"
        cuts.append(f"the scores come from a sample of {rows}, taken as {experiment.sampled_by}")
    for side in experiment.sides:
        if not side.scheme.failure and (done := len(side.scheme.done)) < side.facts.folds.total:
            name = side.scheme.name.removeprefix("the ")
            cuts.append(f"{done:,} of the {side.facts.folds.total:,} {name} were scored")
    if cuts:
        why = "To fit in memory" if plan.for_memory else f"To keep to {_budget(experiment)}"
        yield f"{'Because of the interruption' if stopped_by_user else why}, {listing(cuts)}."


def _folds(found: Measurement, experiment: Experiment) -> Iterator[str]:
    for side in experiment.sides:
        scheme = side.scheme
        pooled = found.proposed_pooled if side is experiment.proposed else found.recommended_pooled
        if failed := [fit.error for fit in scheme.done if fit.error]:
            yield f"The model failed in {len(failed):,} of {scheme.name} ({failed[0]}); error_score is used."
        if scheme.mean is None:
            continue
        if undefined := sum(not math.isfinite(score) for score in scheme.scores):
            yield (
                f"{found.metric} is undefined in {undefined:,} of {scheme.name}. The mean leaves those out,"
                " where that of cross_val_score would be NaN."
            )
        if pooled is not None and abs(pooled - scheme.mean) > 0.02 * unit(found.metric, pooled, scheme.mean):
            yield (
                f"Under {scheme.name}, the pooled out-of-fold predictions score {number(pooled)}, where the"
                f" mean of the fold scores is {number(scheme.mean)}."
            )


def _tuning(found: Measurement) -> Iterator[str]:
    if tuning := found.tuning:
        gap = tuning.best_score - tuning.nested
        yield (
            f"The search's best_score_ is {number(tuning.best_score)}, and the nested estimate"
            f" {number(tuning.nested)} (a gap of {number(gap)}). Report the nested one: best_score_ is"
            " too high on average, even when one run shows no gap."
        )


def _noise(found: Measurement, experiment: Experiment) -> Iterator[str]:
    def both(proposed: float | None, recommended: float | None) -> str:
        if experiment.proposed is experiment.recommended:
            return "" if proposed is None else number(proposed)
        named = ((proposed, "proposed"), (recommended, "recommended"))
        return listing(
            f"{number(value)} under the {name} folds" for value, name in named if value is not None
        )

    if spreads := both(found.spread, found.recommended_spread):
        yield f"Over reshuffles, the score's standard deviation is {spreads}."
    if resolutions := both(found.resolution, found.recommended_resolution):
        yield f"The smallest detectable difference between two models is about {resolutions}."
