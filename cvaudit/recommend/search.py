"""Finds a splitter that passes the same rules on the same data."""

import copy
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from cvaudit.checks.engine import run_checks
from cvaudit.data import Facts
from cvaudit.estimators.folds import splitter_traits, take_folds
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Outcome, Recommendation
from cvaudit.recommend.forward import forward_candidates
from cvaudit.recommend.grouped import group_candidates, outermost
from cvaudit.recommend.mixed import mixed_candidates, quantile_strata
from cvaudit.recommend.places import spatial_candidates
from cvaudit.recommend.questions import Question, as_test_shows, questions
from cvaudit.recommend.repair import repair_candidates
from cvaudit.recommend.snippet import Candidate, complete
from cvaudit.recommend.verify import Advice, judged, verify
from cvaudit.words import listing

_DEFAULT_FOLDS = 5
# Notes that another candidate may well avoid.
_AVOIDABLE = ("class-missing", "class-thin", "rare-class", "undefined-metric")
_MOST_AFTER_A_VALID_ONE = 3


def recommend(facts: Facts, outcome: Outcome, rules: Rules, is_chosen: bool = True) -> Advice:
    """Unless the splitter `is_chosen` by the user, there is nothing to keep."""
    uneven = any(finding.cause in ("target-spread", "no-strata") for finding in outcome.findings)
    if (advice := _unchanged(facts, outcome)).blockers:
        return _search(facts, rules, uneven)
    is_noisy = any(finding.cause == "one-hold-out" for finding in outcome.findings)
    if (
        is_noisy
        and not (facts.folds.is_fixed or facts.folds.watched)  # a script's hold-out has no use for folds
        and (steadier := _search(facts, rules, uneven)).recommendation.verified
    ):
        return steadier.but(reason=f"The hold-out is fair, but noisy. {steadier.recommendation.reason}")
    if not is_chosen:
        reason = "Nothing was found that ties these rows together, so shuffled folds will do."
        advice = advice.but(unchanged=False, reason=reason)
    advice, wanted = _seeded(facts, rules) or advice, _wanted_folds(facts)
    if (
        uneven
        and not (facts.differs_by_design or facts.structure.dependences)
        and facts.data.rows >= 2 * wanted
    ):
        return advice.beside(_best(facts, [quantile_strata(facts.data, wanted)], rules))
    return advice


def _unchanged(facts: Facts, outcome: Outcome) -> Advice:
    folds, entities = facts.folds, facts.data.declared.entities
    reads_groups = folds.groups is not None and (
        folds.traits.get("groups") or (not folds.traits and hasattr(folds.cv, "split"))
    )
    lines = f"groups = {entities[0].code}\n{folds.code}" if reads_groups and entities else folds.code
    own = "report.recommendation.cv  # the generator's folds" if folds.one_shot else "cv  # as you passed it"
    code = complete(re.sub(r"^cv = cv$", f"cv = {own}", lines, flags=re.MULTILINE))
    advice = judged(facts, outcome, code, "Keep this split." if folds.is_fixed else "Keep these folds.").but(
        unchanged=True
    )
    if not advice.recommendation.verified:
        advice = advice.but(reason="No rule objects to these folds, but the audit is incomplete.")
    if not reads_groups:
        return advice.but(groups=None)
    return advice.but(groups=entities[0].codes) if entities and entities[0].known is not None else advice


def _seeded(facts: Facts, rules: Rules) -> Advice | None:
    """Return a sound but unseeded splitter with a seed, so that the folds pasted are the folds audited."""
    if not (facts.folds.unstable and splitter_traits(facts.folds.cv)):
        return None
    splitter = copy.copy(facts.folds.cv)
    splitter.random_state = 0
    trial = replace(facts, folds=take_folds(facts.data, splitter, facts.folds.groups))
    advice = _unchanged(trial, run_checks("data", trial, facts.data.path, rules))
    reason = "Your splitter is sound. A seed makes its folds the same on every call."
    return None if advice.blockers else advice.but(unchanged=False, reason=reason)


def _wanted_folds(facts: Facts) -> int:
    folds = facts.folds
    asked = getattr(folds.cv, "n_splits", folds.total)
    if folds.watched and asked == len(folds.usable) == 1:  # one fold is to be about as large as the hold-out
        return min(max(round(folds.rows / len(folds.usable[0].test)), 3), 10)
    return asked if isinstance(asked, int) and 3 <= asked <= 10 else _DEFAULT_FOLDS


def _search(facts: Facts, rules: Rules, uneven: bool) -> Advice:
    """Recommend folds for the likeliest question, and list the answers to the others."""
    followed = [relation.contradicts for relation in facts.structure.test_relations if relation.contradicts]
    facts = replace(facts, structure=as_test_shows(facts.structure)) if followed else facts
    answers = [_answer(facts, question, rules, uneven) for question in questions(facts)]
    first, *others = [advice for advice in answers if advice.facts] or answers[:1]
    for entity in facts.entities if first.facts else ():
        if entity.finer and entity.is_guess:
            finer = replace(facts, structure=facts.structure.swapping(entity, entity.finer))
            condition = f"For a new {entity.finer.name} of a known {entity.name}:"
            others.append(_answer(finer, questions(finer)[0]._replace(condition=condition), rules, uneven))
        if entity.crossed and entity.is_guess:
            both = replace(facts, structure=facts.structure.swapping(None, entity.crossed))
            condition = f"For a new {entity.name} with a new {entity.crossed.name}:"
            others.append(_answer(both, Question(both.entities, None, condition), rules, uneven))
    follows = f" This follows the test rows, so leave out {listing(followed)}." if followed else ""
    return first.beside(*others).but(reason=first.recommendation.reason + follows)


def _answer(facts: Facts, question: Question, rules: Rules, uneven: bool) -> Advice:
    wanted, entities = _wanted_folds(facts), outermost(question.entities)
    if reason := _impossible(facts, question):
        return _no_split(facts, reason)
    if question.time is not None:
        candidates = forward_candidates(question.time, entities, wanted)
    elif entities:
        candidates = group_candidates(facts, entities, wanted)
    else:
        candidates = mixed_candidates(facts, wanted, uneven)
    candidates = chain(spatial_candidates(facts, entities, question.time, wanted), candidates)
    if not (advice := _best(facts, repair_candidates(facts, entities, question.time), rules)).facts:
        advice = _best(facts, candidates, rules)
    return (
        advice.but(
            reason=f"{question.condition} {advice.recommendation.reason}".strip(), when=question.condition
        )
        if advice.facts
        else advice
    )


def _no_split(facts: Facts, reason: str) -> Advice:
    return Advice(Recommendation(f"No valid split exists, because {reason}", load=facts.data.load))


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


def _best(facts: Facts, candidates: Iterable[Candidate], rules: Rules) -> Advice:
    """Return the first candidate that passes, preferring one with no avoidable note, or why all fail."""
    first_valid, failure, spare = None, "", _MOST_AFTER_A_VALID_ONE
    nearest = None  # it removes the leak, and only the classes fall badly
    for candidate in candidates:
        if first_valid and (spare := spare - 1) < 0:
            break
        if (advice := verify(facts, candidate, rules)) is None:
            continue
        if blockers := advice.blockers:
            if not nearest and all(finding.cause in _AVOIDABLE for finding in blockers):
                nearest = advice.but(
                    reason=f"{advice.recommendation.reason} No folds that were tried hold every class."
                )
            failure = f"With {candidate.name}: {blockers[0].message} {blockers[0].fix}"
            continue
        avoidable = any(
            finding.cause in _AVOIDABLE and finding.fixable_by_splitter for finding in advice.findings
        )
        # Forward folds cannot choose their classes, so fewer of them would only be noisier.
        if not avoidable or (advice.facts and advice.facts.is_forward):
            return advice
        first_valid = first_valid or advice
    failure = failure or "The data has too few rows or distinct times."
    return first_valid or nearest or _no_split(facts, f"every candidate fails. {failure}")
