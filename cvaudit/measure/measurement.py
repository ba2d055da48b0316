"""Says how far off a score is, and how noisy."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from cvaudit.checks.causes import without_a_promise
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
    proposed, recommended = _sides(audit, facts, advice, model)
    experiment = Experiment(proposed, recommended and _without_leaks(recommended, audit.findings), measuring)
    experiment.run()
    scoring = facts.scoring or default_scoring(model.estimator) or "its own score"
    found = Measurement(replace(facts, scoring=scoring).metric or "", model.name)
    _read_scores(found, experiment)
    _read_inflation(found, experiment)
    _read_tuning(found, experiment)
    sentences.explain(found, experiment, audit)
    findings = [_with_cost(finding, found, experiment) for finding in audit.findings]
    audit = replace(audit, measurement=found, metric=found.metric, findings=findings)
    if not any(step.outside for step in facts.steps):  # those may yet be replayed inside the folds
        audit = without_a_promise(audit)
    if not ((side := experiment.recommended) and (fits := side.scheme.done) and audit.cost):
        return audit
    seconds = np.mean([fit.seconds for fit in fits]) * side.facts.folds.total * experiment.plan.slowdown
    alternatives = [*audit.recommendation.alternatives, *filter(None, [_repeats(found, side, rules)])]
    return replace(
        audit,
        cost=audit.cost.timed(float(seconds), model.name, sampled=found.rows < experiment.rows),
        recommendation=replace(audit.recommendation, alternatives=alternatives),
    )


def _with_cost(finding: Finding, found: Measurement, experiment: Experiment) -> Finding:
    """The inflation is the cost of the leaking columns, or else of what the folds do to the rows."""
    if left_out := experiment.sides[-1].left_out:
        is_measured = finding.taints_features and bool(finding.columns) and {*finding.columns} <= {*left_out}
    else:
        is_measured = finding.subject.kind in ("structure", "order") and bool(experiment.controlled)
    if not is_measured or found.inflation is None:
        return finding
    aside = f" With {found.model}, its measured effect is negligible." if found.effect == "negligible" else ""
    evidence = finding.evidence | {"inflation": found.inflation, "effect": found.effect}
    return replace(finding, message=finding.message + aside, evidence=evidence)


def _impossible(facts: Facts, recommended: Facts | None) -> str:
    data = facts.data
    has_images = data.files is not None and data.files.looks is not None
    if not (facts.folds.usable or recommended):
        return "there is no usable fold."
    if facts.estimator is None and data.target is None:
        return "the built-in model needs a target."
    if facts.estimator is None and not (data.features or has_images or hasattr(data.X, "nnz")):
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


def _without_leaks(side: Side, findings: list[Finding]) -> Side:
    """Make each leaking column constant. Dropping it would break a pipeline that selects it by name."""
    data, model = side.facts.data, side.scheme.model
    leaks = [finding for finding in findings if finding.taints_features]
    columns = list(dict.fromkeys(name for finding in leaks for name in finding.columns))
    if not (leaks and all(finding.columns for finding in leaks) and {*columns} < {*data.features}):
        return side
    X = model.X
    if isinstance(X, np.ndarray) and X.shape[1:] == (len(data.features),):
        X = X.copy()
        for position in map(data.features.index, columns):
            X[:, position] = _typical(pd.Series(X[:, position]))
    elif isinstance(X, pd.DataFrame) and {*columns} <= {*X.columns}:
        X = X.assign(**{name: pd.Series(_typical(X[name]), X.index, X[name].dtype) for name in columns})
    elif type(X).__module__.startswith("polars") and {*columns} <= {*X.columns}:
        X = X.with_columns(X[name].drop_nulls().gather([0] * len(X)) for name in columns)
    else:
        return side
    scheme = replace(side.scheme, name="the recommended folds", model=replace(model, X=X), fits={})
    return Side(side.facts, scheme, left_out=columns)


def _typical(values: pd.Series) -> Any:
    return values.dropna().iloc[0] if values.notna().any() else values.iloc[0]


def _read_scores(found: Measurement, experiment: Experiment) -> None:
    fitter = experiment.fitter
    blocks = (experiment.blocks.numbers, experiment.sampled_blocks)
    found.rows, found.fits, found.seconds = int(experiment.plan.sample.sum()), fitter.count, fitter.spent
    found.scored_together = experiment.pools

    def read(side: Side) -> tuple[float | None, list[float], float | None, float | None, float | None]:
        scheme = side.scheme
        pooled = pooled_score(scheme.model, scheme.folds, scheme.done) if scheme.is_complete else None
        score = estimate([scheme], *blocks) if scheme.is_complete else None
        # Two models whose errors correlate at one half differ by as much chance as either one has.
        resolution = score and score.half_width(0.95)
        deviation = spread([scheme, *side.reshuffles])
        if resolution is not None and deviation is not None:
            resolution = max(resolution, 1.96 * deviation)
        resolution = resolution and min(resolution, found.limits[1] - found.limits[0])
        return scheme.score, scheme.scores, pooled, deviation, resolution or None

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
    if has_columns := bool(experiment.sides[-1].left_out):
        leaky, clean = (
            estimate([s.scheme], *blocks) if s.scheme.is_complete else None for s in experiment.sides
        )
        if leaky is None or clean is None:
            return
        inflation = leaky.minus(clean)
    found.inflation = float(inflation.value)
    found.interval = (
        found.bounded(inflation.interval()) if experiment.controlled or has_columns else (0.0, 0.0)
    )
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
