"""Measures what preprocessing outside the folds cost, by doing it again inside them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvaudit.data import Facts
from cvaudit.data.objects import dataset_from_objects
from cvaudit.estimators.folds import folds_from_pairs, take_folds
from cvaudit.measure.estimate import Estimate, effect, estimate, unit
from cvaudit.measure.experiment import score_models
from cvaudit.measure.fitting import Scheme
from cvaudit.measure.measurement import model_of
from cvaudit.measure.result import Measurement, Measuring
from cvaudit.measure.scoring import Model
from cvaudit.measure.sentences import number
from cvaudit.model import Audit
from cvaudit.runtime.lineage import Lineage
from cvaudit.runtime.records import Fit
from cvaudit.runtime.redo import Undone, join, undo
from cvaudit.runtime.setup import Setup
from cvaudit.words import listing


class Replayed(NamedTuple):
    honest: Scheme
    cost: float
    half_width: float | None
    rows: int


def replayed(audit: Audit, setup: Setup, lineage: Lineage, measuring: Measuring) -> Audit:
    """Make the audit's honest score one with the steps inside the folds, or say why it cannot be."""
    if audit.measurement is None or audit.measurement.proposed is None or audit.measurement.failure:
        return audit
    found = replace(audit.measurement, remarks=list(audit.measurement.remarks))
    audit = replace(audit, measurement=found)
    facts, leaks = _under_the_advice(setup.facts, audit), setup.leaks
    leaky = model_of(facts)
    inside = {step.fit for step in setup.later if step.fit in leaks}
    undone = undo(leaky.X, leaky.y, leaks - inside, setup.order, lineage)
    done = (undone.fits | inside) & leaks
    if left := leaks - done:
        found.remarks.append(
            f"{_names(left)} cannot be replayed inside the folds, since the script changed the rows or the"
            " columns by hand in between. What that costs was not measured."
        )
    if not done:
        return audit
    model = setup.unfrozen if inside else leaky.estimator
    # Parameters for `fit` are named after the steps of the user's own pipeline.
    honest = replace(leaky, estimator=join(undone.steps, model), X=undone.X, y=undone.y, params={})
    result = _compare(facts, replace(leaky, params={}), honest, undone, measuring, found.scored_together)
    if isinstance(result, str):
        found.remarks.append(f"{_names(done)} cannot be replayed inside the folds: {result}")
        return audit
    _tell(found, result, _names(done), audit)
    places, cost = {fit.location[:3] for fit in done}, {"inflation": result.cost}
    findings = [
        replace(f, evidence=f.evidence | cost) if f.locations[0][:3] in places else f for f in audit.findings
    ]
    return replace(audit, findings=findings)


def _names(fits: set[Fit]) -> str:
    return listing(sorted({type(fit.estimator).__name__ for fit in fits}))


def _under_the_advice(facts: Facts, audit: Audit) -> Facts:
    advice = audit.recommendation
    if advice.unchanged or advice.cv is None:
        return facts
    folds = take_folds(facts.data, advice.cv, advice.groups)
    return replace(facts, folds=folds) if folds.usable else facts


def _compare(
    facts: Facts, leaky: Model, honest: Model, undone: Undone, measuring: Measuring, pools: bool
) -> Replayed | str:
    """Return the result, or why there is none."""
    if undone.rows is None:
        schemes, experiment = score_models(facts, [leaky, honest], measuring, pools)
        experiments = [experiment, experiment]
    else:  # the two have other rows, and so other folds
        half = replace(measuring, budget=measuring.budget / 2)
        runs = [
            score_models(facts, [leaky], half, pools),
            score_models(_before_sampling(facts, undone), [honest], half, pools),
        ]
        schemes, experiments = [run[0][0] for run in runs], [run[1] for run in runs]
    if failure := schemes[0].failure or schemes[1].failure:
        return f"it failed in {failure}."
    before, after = (
        estimate([scheme], experiment.blocks.numbers, experiment.sampled_blocks)
        if scheme.is_complete
        else None
        for scheme, experiment in zip(schemes, experiments, strict=True)
    )
    if before is None or after is None:
        return "no score was ready within the budget."
    width = before.minus(after).half_width(0.9) if undone.rows is None else _joint_width(before, after)
    sample = experiments[1].plan.sample
    return Replayed(schemes[1], before.value - after.value, width, 0 if sample.all() else int(sample.sum()))


def _joint_width(*independent: Estimate) -> float | None:
    widths = [width for each in independent if (width := each.half_width(0.9)) is not None]
    return math.hypot(*widths) if len(widths) == len(independent) else None


def _before_sampling(facts: Facts, undone: Undone) -> Facts:
    """Split the original rows as the resampled ones were."""
    assert undone.rows is not None
    task = facts.data.target.task if facts.data.target else None
    data = dataset_from_objects(None, undone.X, undone.y, groups=False, time=False, task=task, origin="run")
    if facts.folds.traits and not facts.folds.traits.get("groups") and hasattr(facts.folds.cv, "split"):
        return Facts(data, take_folds(data, facts.folds.cv))
    pairs = [
        tuple(np.flatnonzero(np.isin(undone.rows, side)) for side in (fold.train, fold.test))
        for fold in facts.folds.usable
    ]
    return Facts(data, folds_from_pairs(data.rows, pairs))


def _tell(found: Measurement, result: Replayed, steps: str, audit: Audit) -> None:
    assert found.proposed is not None and result.honest.score is not None
    scale, width = unit(found.metric, found.proposed, result.honest.score), result.half_width
    own = None if width is None else (result.cost - width, result.cost + width)
    # What the folds themselves add was measured against a control; the steps' cost comes on top.
    found.inflation = (found.inflation or 0) + result.cost
    if width is not None:
        low, high = found.interval or (0, 0)
        width = math.hypot(width, (high - low) / 2)
    found.interval = found.bounded(
        None if width is None else (found.inflation - width, found.inflation + width)
    )
    found.effect = effect(found.inflation, found.interval, scale)
    found.recommended, found.recommended_folds = result.honest.score, result.honest.scores
    found.recommended_pooled = None
    how = f"with {steps} inside the folds"
    if not audit.recommendation.unchanged:
        how = f"under the recommended ones, and with {steps} inside them"
    found.summary = (
        f"These folds report {number(found.proposed)}; {how}, expect"
        f" {number(found.recommended)} ({found.metric}, with {found.model})."
    )
    cost = f"Running {steps} outside the folds adds {number(result.cost)}"
    cost += f" (approximate 90% interval {number(own[0])} to {number(own[1])})" if own else ""
    cost += f", on a sample of {result.rows:,} rows" if result.rows else ""
    cost += ", which is negligible here." if effect(result.cost, own, scale) == "negligible" else "."
    found.remarks = [cost, *found.remarks]
