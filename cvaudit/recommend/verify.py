"""Runs a candidate, and audits its folds."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cvaudit.checks.engine import run_checks
from cvaudit.data import Facts
from cvaudit.data.store import release
from cvaudit.estimators.folds import take_folds, undisturbed
from cvaudit.estimators.inner import routing_is_on
from cvaudit.knowledge.pages import Rules
from cvaudit.model import RANK, Finding, Outcome, Recommendation
from cvaudit.recommend.snippet import WHAT_DF_IS, Candidate, for_polars


class Advice(NamedTuple):
    recommendation: Recommendation
    facts: Facts | None = None  # the set-up under the recommended folds
    findings: tuple[Finding, ...] = ()  # those of that set-up
    routing: bool = False  # its estimator needs metadata routing

    @property
    def blockers(self) -> list[Finding]:
        """The warnings and errors that another splitter could remove."""
        return [finding for finding in self.findings if finding.is_alarm and finding.fixable_by_splitter]

    def but(self, **changes: Any) -> "Advice":
        return self._replace(recommendation=replace(self.recommendation, **changes))

    def agreeing(self, findings: list[Finding]) -> list[Finding]:
        """Name the splitter in the fixes of what it removes. Those come first among equally grave ones."""
        advice, left = self.recommendation, {(each.rule, each.subject) for each in self.findings}
        if advice.unchanged or not self.facts:
            return findings
        removed = [
            f for f in findings if f.is_alarm and f.fixable_by_splitter and (f.rule, f.subject) not in left
        ]
        named = [replace(f, fix=f"Use {advice.splitter}. {f.fix}") for f in removed]
        return sorted([*named, *(f for f in findings if f not in removed)], key=lambda f: -RANK[f.severity])

    def beside(self, *others: "Advice | None") -> "Advice":
        alternatives = [other.recommendation for other in others if other and other.facts]
        return self.but(alternatives=[*self.recommendation.alternatives, *alternatives])


def judged(facts: Facts, outcome: Outcome, code: str, reason: str) -> Advice:
    """Return these folds as advice, verified if the outcome allows it."""
    folds = facts.folds
    if folds.groups is not None and routing_is_on():
        reason += ' Metadata routing is on, so pass the groups as params={"groups": groups}.'
    if facts.data.frame and re.search(r"\bdf\b", code):
        reason += f"{WHAT_DF_IS} {facts.data.frame} with all its columns, cut to the rows of X."
    code = for_polars(code) if type(facts.data.X).__module__.startswith("polars") else code
    recommendation = Recommendation(
        reason, folds.name, code, facts.data.load, cv=folds.cv, groups=folds.groups
    )
    advice = Advice(recommendation, facts, tuple(outcome.findings))
    is_whole = bool(folds.usable) and not any(entry.crashed for entry in outcome.not_checked)
    return advice.but(verified=is_whole and not advice.blockers, remaining=alarming_rules(outcome))


def alarming_rules(outcome: Outcome) -> list[str]:
    return sorted({finding.rule for finding in outcome.findings if finding.is_alarm})


def verify(facts: Facts, candidate: Candidate, rules: Rules) -> Advice | None:
    """Return None when the candidate cannot split these rows."""
    data = facts.data
    release()
    try:
        with undisturbed():
            cv, groups = candidate.run(np.empty((data.rows, 0)), data.y)
    except (ValueError, IndexError):  # too few rows or times for this many folds
        return None
    trial = replace(facts, folds=replace(take_folds(data, cv, groups), name=candidate.name))
    if not trial.folds.taken or len(trial.folds.usable) < len(trial.folds.taken):
        return None
    if isinstance(cv, list) and not trial.folds.is_sample:  # so that the positions are held only once
        cv[:] = [(fold.train, fold.test) for fold in trial.folds.taken]
    return judged(trial, run_checks("data", trial, data.path, rules), candidate.code, candidate.reason)
