"""How each rule ended over all the inputs, and which dismissals do nothing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cvaudit.errors import unknown
from cvaudit.knowledge import pages
from cvaudit.model import Audit, Comment, Notice, Outcome, State
from cvaudit.report import Report
from cvaudit.report.wording import title
from cvaudit.words import listing

# A rule that ends differently on several inputs gets the first of these.
STATES: tuple[State, ...] = ("failed", "dismissed", "not checked", "passed", "not applicable")


class RuleState(NamedTuple):
    name: str
    state: State
    inputs: dict[State, list[str]]
    reasons: dict[str, list[str]]  # why it was not checked, or else why it does not apply; and where


def rule_states(report: Report) -> list[RuleState]:
    """Return every rule, in the order of STATES."""
    outcomes = [outcome for outcome in report.outcomes if not outcome.is_empty] or report.outcomes
    states = (_rule_state(name, outcomes, report) for name in pages.rule_names())
    return sorted(states, key=lambda rule: STATES.index(rule.state))


def _rule_state(name: str, outcomes: list[Outcome], report: Report) -> RuleState:
    inputs: dict[State, list[str]] = defaultdict(list)
    reasons: dict[State, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        if ended := outcome.state(name):
            inputs[ended[0]].append(title(outcome))
            for reason in ended[1]:
                reasons[ended[0]][reason].append(title(outcome))
    if not inputs:  # no input is of the kind that it reads
        if outcomes and outcomes[0].is_empty:
            return RuleState(name, "not applicable", {}, {"No split or scored model was found.": []})
        otherwise = "It is switched off." if outcomes else "No input was audited."
        reason = next((entry.reason for entry in report.skipped if entry.rule == name), otherwise)
        return RuleState(name, "not checked", {}, {reason: []})
    state = min(inputs, key=STATES.index)
    return RuleState(name, state, dict(inputs), dict(reasons["not checked"] or reasons[state]))


def notices(report: Report) -> list[Notice]:
    """Return what is to be said of comments and baseline entries that dismiss nothing."""
    said = (
        Notice(comment.location, message)
        for outcome in report.files
        for comment in outcome.comments
        for message in _idle(comment, outcome, report)
    )
    return [*dict.fromkeys(said), *report.notices]


def _idle(comment: Comment, home: Outcome, report: Report) -> Iterator[str]:
    for name in sorted((comment.rules or frozenset()) - set(pages.rule_names())):
        yield f"{unknown('rule', name, pages.rule_names())}".partition(" Choose from")[0]
    here = [outcome for outcome in report.outcomes if outcome.path == comment.location.path]
    used = {f.rule for f in report.dismissed if f.path == comment.location.path and comment.dismisses(f)}
    # A file of helpers is judged with the scripts that call them, which may not be in this report.
    if home.is_empty or (used and comment.rules is None):
        return
    idle = [
        name
        for name in pages.rule_names()
        if name not in used and (comment.rules is None or name in comment.rules)
        if any(outcome.judged(name) for outcome in here)
        if not any(gap.needs and "data" in pages.rule(name).reads for gap in home.gaps)
    ]
    if comment.rules is not None and idle:
        yield f"This comment dismisses {listing(idle)}, but there is no such finding here. Remove it."
    elif idle and not any(outcome.gaps or outcome.switched_off for outcome in here):
        seen = "" if any(isinstance(outcome, Audit) for outcome in here) else " in the code"
        yield f"This comment dismisses nothing{seen}. Remove it, or name its rule."
