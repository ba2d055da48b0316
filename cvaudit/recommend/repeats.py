"""Repeats of the recommended folds, for when one shuffle's luck is a real part of the noise."""

from dataclasses import replace

import numpy as np

from cvaudit.checks.engine import Rules, run_checks
from cvaudit.data import Facts
from cvaudit.estimators.folds import take_folds, undisturbed
from cvaudit.estimators.inner import inner_splits
from cvaudit.model import Recommendation
from cvaudit.recommend.grouped import outermost
from cvaudit.recommend.snippet import Candidate

_BY_GROUP = """\
shuffles = [GroupKFold(n_splits={folds}, shuffle=True, random_state=seed) for seed in range({repeats})]
cv = [fold for splitter in shuffles for fold in splitter.split(X, y, groups)]"""


def repeated(facts: Facts, repeats: int, reason: str, rules: Rules) -> Recommendation | None:
    """Return repeated folds of the same kind, if they pass the same rules."""
    data = facts.data
    # A snippet that also feeds the inner splitters is advice enough.
    if any(inner.reads_groups for inner in inner_splits(facts)) or not (
        candidate := _candidate(facts, repeats, reason)
    ):
        return None
    with undisturbed():
        cv, groups = candidate.run(np.empty((data.rows, 0)), data.y)
    outcome = run_checks("data", replace(facts, folds=take_folds(data, cv, groups)), data.path, rules)
    alarms = [finding for finding in outcome.findings if finding.is_alarm]
    if not all(finding.stays for finding in alarms) or any(entry.crashed for entry in outcome.not_checked):
        return None
    remaining = sorted({finding.rule for finding in alarms})
    return Recommendation(
        reason,
        candidate.name,
        candidate.code,
        data.load,
        verified=True,
        remaining=remaining,
        cv=cv,
        groups=groups,
    )


def _candidate(facts: Facts, repeats: int, reason: str) -> Candidate | None:
    folds, target = facts.folds.total, facts.data.target
    if not 2 <= folds <= 10:
        return None
    entities = outermost([entity for entity in facts.data.entities if facts.keeps_whole(entity)])
    if len(entities) == 1:
        body, given = (
            _BY_GROUP.format(folds=folds, repeats=repeats),
            {"groups": (entities[0].code, entities[0].codes)},
        )
        return Candidate(f"{repeats} shuffles of GroupKFold(n_splits={folds})", reason, body, given)
    stratified = "Stratified" if target and target.kind in ("binary", "multiclass") else ""
    call = f"Repeated{stratified}KFold(n_splits={folds}, n_repeats={repeats}, random_state=0)"
    return None if entities else Candidate(call, reason, f"cv = {call}")
