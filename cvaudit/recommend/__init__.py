"""Finds a splitter that passes the same rules on the same data."""

import copy
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn import get_config

from cvaudit.checks.engine import Rules, run_checks
from cvaudit.data import Facts
from cvaudit.data.folds import splitter_traits
from cvaudit.estimators.folds import take_folds, undisturbed
from cvaudit.model import Finding, Outcome, Recommendation
from cvaudit.recommend.forward import forward_candidates
from cvaudit.recommend.grouped import group_candidates, outermost
from cvaudit.recommend.mixed import mixed_candidates, quantile_strata
from cvaudit.recommend.questions import Question, as_test_shows, finer_questions, questions
from cvaudit.recommend.snippet import Candidate, complete, for_polars
from cvaudit.words import listing

_DEFAULT_FOLDS = 5
# Notes that another candidate may well avoid.
_AVOIDABLE = ("class-missing", "class-thin", "rare-class", "undefined-metric")
_MOST_AFTER_A_VALID_ONE = 3


class Advice(NamedTuple):
    recommendation: Recommendation
    facts: Facts | None  # the set-up under the recommended folds


def recommend(facts: Facts, outcome: Outcome, rules: Rules) -> Advice:
    uneven = any(finding.rule == "uneven-target" for finding in outcome.findings)
    if _blockers(outcome):
        return _search(facts, rules, uneven)
    advice = _seeded(facts, rules) or _unchanged(facts, outcome)
    plain = not (facts.differs_by_design or facts.data.entities or facts.data.time)
    if uneven and plain and facts.data.rows >= 2 * _wanted_folds(facts):
        strata, _ = _best(facts, [quantile_strata(facts.data, _wanted_folds(facts))], rules)
        advice.recommendation.alternatives += [strata.recommendation] if strata else []
    return advice


def _blockers(outcome: Outcome) -> list[Finding]:
    """Return the warnings and errors that another splitter could remove."""
    return [finding for finding in outcome.findings if finding.is_alarm and not finding.stays]


def _audited(facts: Facts, outcome: Outcome, name: str, code: str, reason: str) -> Advice:
    recommendation = Recommendation(
        reason + _routing_remark(facts),
        name,
        for_polars(code) if type(facts.data.X).__module__.startswith("polars") else code,
        facts.data.load,
        verified=bool(facts.folds.usable) and not any(entry.crashed for entry in outcome.not_checked),
        remaining=sorted({finding.rule for finding in outcome.findings if finding.is_alarm}),
        cv=facts.folds.cv,
        groups=facts.folds.groups,
    )
    return Advice(recommendation, facts)


def _routing_remark(facts: Facts) -> str:
    if facts.folds.groups is None or not get_config()["enable_metadata_routing"]:
        return ""
    return ' Metadata routing is on, so pass the groups as params={"groups": groups}.'


def _unchanged(facts: Facts, outcome: Outcome) -> Advice:
    folds, entities = facts.folds, [entity for entity in facts.data.entities if entity.declared]
    reads_groups = folds.groups is not None and (
        folds.traits.get("groups") or (not folds.traits and hasattr(folds.cv, "split"))
    )
    lines = f"groups = {entities[0].code}\n{folds.code}" if reads_groups and entities else folds.code
    own = (
        "cv = report.recommendation.cv  # the generator's folds"
        if folds.one_shot
        else "cv = cv  # as you passed it"
    )
    code = complete(re.sub(r"^cv = cv$", own, lines, flags=re.MULTILINE))
    advice = _audited(facts, outcome, folds.name, code, "These folds are sound: keep them.")
    if not advice.recommendation.verified:
        advice.recommendation.reason = "No fault was found in these folds, but the audit is incomplete."
    advice.recommendation.unchanged = True
    if not reads_groups:
        advice.recommendation.groups = None
    elif entities and entities[0].known is not None:
        advice.recommendation.groups = entities[0].codes
    return advice


def _seeded(facts: Facts, rules: Rules) -> Advice | None:
    """Return a sound but unseeded splitter with a seed, so that the folds pasted are the folds audited."""
    if not (facts.folds.unstable and splitter_traits(facts.folds.cv)):
        return None
    splitter = copy.copy(facts.folds.cv)
    splitter.random_state = 0
    trial = replace(facts, folds=take_folds(facts.data, splitter, facts.folds.groups))
    if _blockers(outcome := run_checks("data", trial, facts.data.path, rules)):
        return None
    advice = _unchanged(trial, outcome)
    advice.recommendation.unchanged = False
    advice.recommendation.reason = "Your splitter is sound. A seed makes its folds the same on every call."
    return advice


def _wanted_folds(facts: Facts) -> int:
    folds = facts.folds
    asked = getattr(folds.cv, "n_splits", folds.total)
    return asked if isinstance(asked, int) and 3 <= asked <= 10 else _DEFAULT_FOLDS


def _search(facts: Facts, rules: Rules, uneven: bool) -> Advice:
    """Recommend folds for the likeliest question, and list the answers to the others."""
    followed = [lesson.contradicts for lesson in facts.data.lessons if lesson.contradicts]
    if followed:
        facts = replace(facts, data=as_test_shows(facts.data))
    answers = [_answer(facts, question, rules, uneven) for question in questions(facts)]
    first, *others = [advice for advice in answers if advice.facts] or answers[:1]
    first.recommendation.alternatives += [advice.recommendation for advice in others]
    for finer in finer_questions(facts) if first.facts else ():
        data = replace(facts.data, entities=finer.entities, time=finer.time, _memo={})
        if (advice := _answer(replace(facts, data=data), finer, rules, uneven)).facts:
            first.recommendation.alternatives.append(advice.recommendation)
    if followed:
        first.recommendation.reason += f" This follows the test rows, so leave out {listing(followed)}."
    return first


def _answer(facts: Facts, question: Question, rules: Rules, uneven: bool) -> Advice:
    data, wanted, entities = facts.data, _wanted_folds(facts), outermost(question.entities)
    if reason := _impossible(facts, question):
        return Advice(Recommendation(f"No valid split exists, because {reason}", load=data.load), None)
    if question.time is not None:
        candidates = forward_candidates(question.time, entities, wanted)
    elif entities:
        candidates = group_candidates(data, entities, wanted)
    else:
        candidates = mixed_candidates(data, wanted, uneven)
    advice, failure = _best(facts, candidates, rules)
    if advice is None:
        reason = f"No valid split exists, because every candidate fails. {failure}"
        return Advice(Recommendation(reason, load=data.load), None)
    advice.recommendation.reason = f"{question.condition} {advice.recommendation.reason}".strip()
    return advice


def _impossible(facts: Facts, question: Question) -> str:
    if lone := [entity.name for entity in question.entities if entity.count == 1]:
        return f"every row has the same {lone[0]}, so none can be new at validation. Collect more of them."
    if (time := question.time) is None:
        return ""
    if not np.ptp(time.values[time.dated(np.arange(facts.data.rows))]):
        return f"every row has the same {time.name}, so validation cannot come later."
    if facts.needs_partition:
        return (
            "this call needs every row validated once, and forward folds never validate the earliest rows."
            " Collect the predictions in a loop over forward folds instead."
        )
    return ""


def _best(facts: Facts, candidates: Iterable[Candidate], rules: Rules) -> tuple[Advice | None, str]:
    """Return the first candidate that passes, preferring one with no avoidable note, and why others fail."""
    first_valid, failure, spare = None, "", _MOST_AFTER_A_VALID_ONE
    nearest = None  # it removes the leak, and only the classes fall badly
    for candidate in candidates:
        if first_valid and (spare := spare - 1) < 0:
            break
        if (trial := _try(facts, candidate)) is None:
            continue
        outcome = run_checks("data", trial, facts.data.path, rules)
        if blockers := _blockers(outcome):
            if not nearest and all(finding.cause in _AVOIDABLE for finding in blockers):
                nearest = _audited(trial, outcome, candidate.name, candidate.code, candidate.reason)
                nearest.recommendation.verified = False
                nearest.recommendation.reason += " No folds that were tried hold every class."
            if not failure or blockers[0].rule != "broken-folds":
                failure = f"With {candidate.name}: {blockers[0].message} {blockers[0].fix}"
            continue
        advice = _audited(trial, outcome, candidate.name, candidate.code, candidate.reason)
        # Forward folds cannot choose their classes, so fewer of them would only be noisier.
        if trial.is_forward or not any(f.cause in _AVOIDABLE and not f.stays for f in outcome.findings):
            return advice, ""
        first_valid = first_valid or advice
    return first_valid or nearest, failure or "The data has too few rows or distinct times."


def _try(facts: Facts, candidate: Candidate) -> Facts | None:
    """Return the set-up under a candidate's folds; None when it cannot split these rows."""
    data = facts.data
    try:
        with undisturbed():
            cv, groups = candidate.run(np.empty((data.rows, 0)), data.y)
    except (ValueError, IndexError):  # too few rows or times for this many folds
        return None
    folds = take_folds(data, cv, groups)
    folds.name = candidate.name
    if not folds.taken or len(folds.usable) < len(folds.taken):
        return None
    return replace(facts, folds=folds)
