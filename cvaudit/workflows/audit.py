"""Takes one set-up through the checks, the recommendation and the pictures."""

from dataclasses import replace

import numpy as np

from cvaudit.checks.engine import out_of_reach, run_checks, without_a_split
from cvaudit.data import Facts, Folds
from cvaudit.estimators.folds import take_folds
from cvaudit.estimators.inner import fits_per_fold
from cvaudit.estimators.pipeline import default_scoring
from cvaudit.infer.discover import discover
from cvaudit.knowledge.pages import Rules
from cvaudit.measure.result import Cost, Measuring
from cvaudit.model import Audit, Finding, Location, Statement
from cvaudit.progress import progress
from cvaudit.recommend.nested import nest
from cvaudit.recommend.paste import with_paste
from cvaudit.recommend.search import recommend
from cvaudit.recommend.verify import Advice
from cvaudit.report.pictures import draw, tabulate
from cvaudit.report.pictures.result import Pictures
from cvaudit.words import count, listing


def audit_facts(
    facts: Facts,
    rules: Rules,
    measuring: Measuring | None = None,
    at: Location | None = None,
    draws: bool = True,
) -> Audit:
    """No model is fitted unless `measuring` is given. `at` is the splitting call, where there is one."""
    with progress(f"Auditing {facts.data.path}"):
        audit, facts, advice = _audit(facts, rules, at, draws)
    if measuring:
        from cvaudit.measure.measurement import measured

        with progress(f"Measuring {facts.data.path}", at_once=True):
            audit = measured(audit, facts, advice, rules, measuring)
    return with_paste(audit, facts)


def _audit(facts: Facts, rules: Rules, at: Location | None, draws: bool) -> tuple[Audit, Facts, Advice]:
    with progress("looking for groups, copies and time"):
        facts = replace(facts, structure=discover(facts.data))
    if facts.scoring is None and (own := default_scoring(facts.estimator)) not in ("accuracy", "r2"):
        facts = replace(facts, scoring=own) if isinstance(own, str) else facts  # a search scores its own way
    if lacks_a_split := facts.folds.assumed and facts.data.origin == "table" and at is None:
        facts = replace(facts, folds=_random_folds(facts))
    data, folds = facts.data, facts.folds
    with progress("checking the folds"):
        outcome = run_checks("data", facts, data.path, rules)
    with progress("verifying the advice"):
        advice = nest(recommend(facts, outcome, rules, is_chosen=not lacks_a_split), rules)
    outcome = without_a_split(outcome) if lacks_a_split else outcome
    outcome = replace(outcome, findings=advice.agreeing(outcome.findings))
    better = advice.facts if advice.facts and advice.facts.folds.usable else None
    pictures: Pictures | None
    if draws:
        pictures = draw(facts, advice.facts, outcome.findings)
    else:  # an audit that came from code is cached, and must load without numpy
        pictures = None if at else tabulate(facts, outcome.findings)
    audit = Audit(
        path=data.path,
        findings=[_placed(finding, at) for finding in outcome.findings] if at else outcome.findings,
        not_checked=outcome.not_checked + out_of_reach("data", rules, data.path),
        rules=outcome.rules,
        not_applicable=outcome.not_applicable,
        switched_off=outcome.switched_off,
        statements=[*data.statements, *facts.structure.statements, *_about_folds(facts), *outcome.statements],
        rows=data.rows,
        task=data.target.task if data.target else None,
        target=data.target.columns if data.target else [],
        metric=facts.metric,
        splitter=folds.name,
        splitter_assumed=folds.assumed,
        folds=folds.total,
        groups=[name for entity in facts.entities for name in entity.columns],
        time=facts.time.columns if facts.time else [],
        recommendation=advice.recommendation,
        location=at,
        lacks_a_split=lacks_a_split,
        from_python=data.origin == "python",
        cost=Cost(better.folds.total * fits_per_fold(better)) if better else None,
        pictures=pictures,
    )
    return audit, facts, advice


def _random_folds(facts: Facts) -> Folds:
    """Return the split that most people would make: scikit-learn's default, shuffled."""
    splitter = type(facts.folds.cv)(n_splits=5, shuffle=True, random_state=0)
    return replace(take_folds(facts.data, splitter), assumed=True)


def _placed(finding: Finding, at: Location) -> Finding:
    """The mistake comes first: the step if there is one, and else the split."""
    others = [place for place in finding.locations if place[:3] != at[:3]]
    places = [at, *others] if finding.subject.kind == "splitter" else [*finding.locations, at]
    return replace(finding, locations=places, path=places[0].path)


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
    elif parts := facts.data.parts:
        text = f"Each of {listing(parts.names[1:])} is validated against all the parts before it."
        statements += [Statement("folds", text)] * (folds.total > 1)
    elif (len(folds.usable) > 1 or facts.data.fold_column) and len(
        never := np.flatnonzero(folds.validated_in < 0)
    ):
        text = f"Never validated: {facts.data.name_rows(never)} ({len(never):,} of {folds.rows:,})."
        statements.append(Statement("folds", text))
    return statements
