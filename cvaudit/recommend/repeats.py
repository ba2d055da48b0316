"""Repeats of the recommended folds, for when one shuffle's luck is a real part of the noise."""

from cvaudit.data import Facts
from cvaudit.estimators.inner import inner_splits
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Recommendation
from cvaudit.recommend.grouped import outermost
from cvaudit.recommend.snippet import Candidate
from cvaudit.recommend.verify import verify

_BY_GROUP = """\
shuffles = [GroupKFold(n_splits={folds}, shuffle=True, random_state=seed) for seed in range({repeats})]
cv = [fold for splitter in shuffles for fold in splitter.split(X, y, groups)]"""


def repeated(facts: Facts, repeats: int, reason: str, rules: Rules) -> Recommendation | None:
    """Return repeated folds of the same kind, if they pass the same rules."""
    # A snippet that also feeds the inner splitters is advice enough.
    if any(inner.reads_groups for inner in inner_splits(facts)):
        return None
    advice = (candidate := _candidate(facts, repeats, reason)) and verify(facts, candidate, rules)
    return advice.recommendation if advice and advice.recommendation.verified else None


def _candidate(facts: Facts, repeats: int, reason: str) -> Candidate | None:
    folds, target = facts.folds.total, facts.data.target
    if not 2 <= folds <= 10 or facts.folds.is_fixed:
        return None
    entities = outermost([entity for entity in facts.entities if facts.keeps_whole(entity)])
    if len(entities) == 1:
        body, given = (
            _BY_GROUP.format(folds=folds, repeats=repeats),
            {"groups": (entities[0].code, entities[0].codes)},
        )
        return Candidate(f"{repeats} shuffles of GroupKFold(n_splits={folds})", reason, body, given)
    stratified = "Stratified" if target and target.kind in ("binary", "multiclass") else ""
    call = f"Repeated{stratified}KFold(n_splits={folds}, n_repeats={repeats}, random_state=0)"
    return None if entities else Candidate(call, reason, f"cv = {call}")
