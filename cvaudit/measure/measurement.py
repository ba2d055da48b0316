"""Says how far off a score is, and how noisy."""

import math
from dataclasses import replace

import numpy as np
from sklearn.pipeline import Pipeline

from cvaudit.data import Facts
from cvaudit.errors import describe
from cvaudit.estimators.inner import fit_params, is_search
from cvaudit.estimators.pipeline import default_scoring, final_step
from cvaudit.knowledge.pages import Rules
from cvaudit.measure import sentences
from cvaudit.measure.builtin import builtin_model
from cvaudit.measure.estimate import Estimate, effect, estimate, spread, unit
from cvaudit.measure.experiment import Experiment, Side
from cvaudit.measure.fitting import Scheme
from cvaudit.measure.result import Measurement, Measuring, Tuning
from cvaudit.measure.scoring import Model, pooled_score
from cvaudit.model import Audit, Finding, NotChecked, Recommendation
from cvaudit.recommend.repeats import repeated
from cvaudit.recommend.verify import Advice

_MOST_REPEATS = 10


def model_of(facts: Facts) -> Model:
    """Return the user's estimator as `cross_val_score` would fit it, or else the built-in model."""
    if facts.estimator is None:
        return builtin_model(facts)
    data = facts.data
    return Model(
        _name(facts.estimator), facts.estimator, data.model_input, data.y, facts.scoring, fit_params(facts)
    )


def _name(estimator: object) -> str:
    if isinstance(estimator, Pipeline):
        return f"the {_name(final_step(estimator))} pipeline"
    searched = is_search(estimator) and getattr(estimator, "estimator", None)
    return type(estimator).__name__ + (f" over {_name(searched)}" if hasattr(searched, "fit") else "")


def measured(audit: Audit, facts: Facts, advice: Advice, rules: Rules, measuring: Measuring) -> Audit:
    """Return the audit with its measurement, and with what follows from that for the cost and the advice."""
    try:
        audit = _measured(audit, facts, advice, rules, measuring)
        failure = audit.measurement.failure if audit.measurement else None
    except (Exception, SystemExit, KeyboardInterrupt) as error:  # a worker died, or cannot get the model
        if isinstance(error, KeyboardInterrupt):
            failure = "The measurement was interrupted (Ctrl-C)."
        elif measuring.error_score == "raise":
            raise
        else:
            failure = f"The measurement failed ({describe(error)})."
        audit = replace(
            audit, measurement=Measurement(audit.metric or "", "", failure=failure, summary=failure)
        )
    stopped = [NotChecked(failure, "measurement", audit.path, crashed=True)] if failure else []
    return replace(audit, not_checked=audit.not_checked + stopped)


def unmeasured(audit: Audit, reason: str) -> Audit:
    return replace(
        audit, measurement=Measurement(audit.metric or "", "", summary=f"Nothing was measured: {reason}")
    )


def _measured(audit: Audit, facts: Facts, advice: Advice, rules: Rules, measuring: Measuring) -> Audit:
    if reason := _impossible(facts, advice.facts):
        return unmeasured(audit, reason)
    model = model_of(facts)
    experiment = Experiment(*_sides(audit, facts, advice, model), measuring)
    experiment.run()
    scoring = facts.scoring or default_scoring(model.estimator) or "its own score"
    found = Measurement(replace(facts, scoring=scoring).metric or "", model.name)
    _read_scores(found, experiment)
    _read_inflation(found, experiment)
    _read_tuning(found, experiment)
    sentences.explain(found, experiment, audit)
    findings = [
        _with_cost(finding, found) if experiment.controlled else finding for finding in audit.findings
    ]
    audit = replace(audit, measurement=found, metric=found.metric, findings=findings)
    if not ((side := experiment.recommended) and (fits := side.scheme.done) and audit.cost):
        return audit
    seconds = np.mean([fit.seconds for fit in fits]) * side.facts.folds.total * experiment.plan.slowdown
    alternatives = [*audit.recommendation.alternatives, *filter(None, [_repeats(found, side, rules)])]
    return replace(
        audit,
        cost=audit.cost.timed(float(seconds), model.name, sampled=found.rows < experiment.rows),
        recommendation=replace(audit.recommendation, alternatives=alternatives),
    )


def _with_cost(finding: Finding, found: Measurement) -> Finding:
    """The inflation is the cost of what the folds do to the rows' structure and order."""
    if finding.subject.kind not in ("structure", "order") or found.inflation is None:
        return finding
    aside = f" With {found.model}, its measured effect is negligible." if found.effect == "negligible" else ""
    evidence = finding.evidence | {"inflation": found.inflation, "effect": found.effect}
    return replace(finding, message=finding.message + aside, evidence=evidence)


def _impossible(facts: Facts, recommended: Facts | None) -> str:
    data = facts.data
    if not (facts.folds.usable or recommended):
        return "there is no usable fold."
    if facts.estimator is None and data.target is None:
        return "the built-in model needs a target."
    if facts.estimator is None and not data.features and not hasattr(data.X, "nnz"):
        return "no column is left as a feature."
    return ""


def _sides(audit: Audit, facts: Facts, advice: Advice, model: Model) -> tuple[Side | None, Side | None]:
    def side(name: str, setup: Facts, fitted: Model) -> Side:
        return Side(setup, Scheme(f"the {name} folds", fitted, setup.folds.usable, keeps_predictions=True))

    proposed = side("proposed", facts, model) if facts.folds.usable else None
    if (better := advice.facts) is None or not better.folds.usable:
        return proposed, None
    if better.estimator is facts.estimator:
        return proposed, proposed if better.folds is facts.folds else side("recommended", better, model)
    repaired = replace(model, estimator=better.estimator, params=better.params, routing=advice.routing)
    crashes = any(finding.evidence.get("crashes") for finding in audit.findings)
    return None if crashes else proposed, side("recommended", better, repaired)


def _read_scores(found: Measurement, experiment: Experiment) -> None:
    fitter = experiment.fitter
    blocks = (experiment.blocks.numbers, experiment.sampled_blocks)
    found.rows, found.fits, found.seconds = int(experiment.plan.sample.sum()), fitter.count, fitter.spent

    def read(side: Side) -> tuple[float | None, list[float], float | None, float | None, float | None]:
        scheme = side.scheme
        pooled = pooled_score(scheme.model, scheme.folds, scheme.done) if scheme.is_complete else None
        score = estimate([scheme], *blocks) if scheme.is_complete else None
        # Two models whose errors correlate at one half differ by as much chance as either one has.
        resolution = score and score.half_width(0.95)
        deviation = spread([scheme, *side.reshuffles])
        if resolution is not None and deviation is not None:
            resolution = max(resolution, 1.96 * deviation)
        return scheme.mean, scheme.scores, pooled, deviation, resolution or None

    if experiment.proposed:
        found.proposed, found.proposed_folds, found.proposed_pooled, found.spread, found.resolution = read(
            experiment.proposed
        )
    if experiment.recommended:
        (
            found.recommended,
            found.recommended_folds,
            found.recommended_pooled,
            found.recommended_spread,
            found.recommended_resolution,
        ) = read(experiment.recommended)


def _read_inflation(found: Measurement, experiment: Experiment) -> None:
    """Sum, for each side, how far its score is from that of its own fold sizes with the rows permuted."""
    if found.proposed is None or found.recommended is None:
        return
    blocks = (experiment.blocks.numbers, experiment.sampled_blocks)
    inflation = Estimate(0, np.zeros(len(blocks[1])))
    for side in experiment.controlled:
        real = estimate([side.scheme], *blocks) if side.scheme.is_complete else None
        control = estimate([scheme for scheme in side.controls if scheme.is_complete], *blocks)
        if real is None or control is None:
            return
        inflation = inflation.minus(
            control.minus(real) if side is experiment.proposed else real.minus(control)
        )
    found.inflation = float(inflation.value)
    found.interval = inflation.interval() if experiment.controlled else (0.0, 0.0)
    found.effect = effect(
        found.inflation, found.interval, unit(found.metric, found.proposed, found.recommended)
    )


def _read_tuning(found: Measurement, experiment: Experiment) -> None:
    nested = experiment.sides[-1].scheme
    if not (experiment.search and experiment.search.done and nested.is_complete and nested.done):
        return
    if (best := experiment.search.done[0].searched) is not None:
        scores = [fit.score if fit.own_score is None else fit.own_score for fit in nested.done]
        found.tuning = Tuning(float(best), float(np.mean(scores)))


def _repeats(found: Measurement, side: Side, rules: Rules) -> Recommendation | None:
    """Repeats remove only the luck of the shuffle, so they help when that is a real part of the noise."""
    luck, resolution = found.recommended_spread, found.recommended_resolution
    enough = max(0.0025 * unit(found.metric, found.recommended), (resolution or 0) / 12)
    if luck is None or luck < 2 * enough:
        return None
    repeats = min(math.ceil((luck / enough) ** 2), _MOST_REPEATS)
    reason = (
        f"Averaging {repeats} shuffles cuts the luck of the shuffle from {sentences.number(luck)} to about"
        f" {sentences.number(luck / math.sqrt(repeats))}, for {repeats} times the fits."
    )
    return repeated(side.facts, repeats, reason, rules)
