"""Takes one set-up through the checks, the recommendation and the pictures."""

from dataclasses import replace

import numpy as np

from cvaudit.checks.engine import Rules, out_of_reach, run_checks
from cvaudit.data import Facts
from cvaudit.estimators.inner import fits_per_fold
from cvaudit.estimators.pipeline import default_scoring
from cvaudit.infer.discover import discover
from cvaudit.measure.result import Cost, Measuring
from cvaudit.model import Audit, Statement
from cvaudit.recommend import recommend
from cvaudit.recommend.nested import nest
from cvaudit.report.pictures import draw
from cvaudit.words import count


def run_audit(facts: Facts, rules: Rules, measuring: Measuring | None = None) -> Audit:
    """No model is fitted unless `measuring` is given."""
    discover(facts)
    if facts.scoring is None and (own := default_scoring(facts.estimator)) not in ("accuracy", "r2"):
        facts = replace(facts, scoring=own) if isinstance(own, str) else facts  # a search scores its own way
    data, folds = facts.data, facts.folds
    outcome = run_checks("data", facts, data.path, rules)
    advice = nest(recommend(facts, outcome, rules), rules)
    audit = Audit(
        path=data.path,
        findings=outcome.findings,
        not_checked=outcome.not_checked + out_of_reach("data", rules, data.path),
        passed=outcome.passed,
        statements=[*data.statements, *_about_folds(facts), *outcome.statements],
        rows=data.rows,
        task=data.target.task if data.target else None,
        target=data.target.columns if data.target else [],
        metric=facts.metric,
        splitter=folds.name,
        splitter_assumed=folds.assumed,
        folds=folds.total,
        groups=[name for entity in data.entities for name in entity.columns],
        time=data.time.columns if data.time else [],
        recommendation=advice.recommendation,
        pictures=draw(facts, advice.facts, outcome.findings),
    )
    if advice.facts and advice.facts.folds.usable:
        audit.cost = Cost(advice.facts.folds.total * fits_per_fold(advice.facts))
    if measuring:
        from cvaudit.measure.measurement import measure

        measure(audit, facts, advice, rules, measuring)
    return audit


def _about_folds(facts: Facts) -> list[Statement]:
    folds, statements = facts.folds, []
    if folds.given_as:
        text = f"{folds.given_as} resolves to {folds.name}, which does not shuffle."
        statements.append(Statement("assumed" if folds.assumed else "folds", text))
    if facts.scoring is None and facts.metric:
        statements.append(Statement("assumed", f"The metric is {facts.metric}, scikit-learn's default."))
    if folds.is_sample:
        text = f"A sample of {len(folds.taken):,} of the {count(folds.total, 'fold')} was audited."
        statements.append(Statement("sampled", text))
    elif len(folds.usable) > 1 and len(never := np.flatnonzero(folds.validated_in < 0)):
        text = f"Never validated: {facts.data.name_rows(never)} ({len(never):,} of {folds.rows:,})."
        statements.append(Statement("folds", text))
    return statements
