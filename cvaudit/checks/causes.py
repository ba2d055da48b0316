"""Makes one report of a run: one finding a cause, whether the run or the source code showed it."""

import ast
from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple

from cvaudit.checks.engine import out_of_reach
from cvaudit.knowledge import rules as catalog
from cvaudit.model import RANK, Audit, Finding, Location, NotChecked, Outcome, Report, Statement
from cvaudit.static.source.comments import Dismissals
from cvaudit.static.source.reader import Source
from cvaudit.words import listing

Sources = Callable[[str], Source | None]
Statements = Callable[[Location], Hashable]

SPLIT_HERE, SEARCHED_HERE = "split here", "searched here"
_ABOUT_A_STEP = ("fit-outside-folds", "resample-before-split")
# What the source suggests, and the findings of a run that have the same cause.
_SAME_CAUSE = {
    "groups-ignored": ("group-overlap",),
    "future-in-training": ("sorted-folds",),
    "inner-split-leak": ("group-overlap", "future-in-training"),
}


class Linted(NamedTuple):
    outcomes: list[Outcome]
    dismissed: list[Finding]  # by comments


def assemble(report: Report, linted: Linted | None, source: Sources) -> Report:
    """`linted` is None when no source code was read."""
    statement = cache(lambda location: _statement(location, source))
    report.audits = _without_repeats(report.audits)
    _dismiss(report.audits, source, linted.dismissed if linted else [], statement)
    if linted is None:
        return report
    for outcome in linted.outcomes:
        outcome.findings = [f for f in outcome.findings if not _absorbed(f, report.audits, statement)]
        outcome.passed = [rule for rule in outcome.passed if all(f.rule != rule for f in report.findings)]
    only_in_source = [finding for outcome in linted.outcomes for finding in outcome.findings]
    for audit in report.audits:
        now_in_reach = out_of_reach("data", catalog.rule_names(), audit.path)
        in_source = {"tuned-score-reported", *(entry.rule for entry in now_in_reach)}
        audit.not_checked = [
            entry for entry in audit.not_checked if entry.crashed or entry.rule not in in_source
        ]
        _add_from_source(audit, only_in_source, statement)
    # With no split observed, source code that looks clean is no all-clear.
    report.files = [each for each in linted.outcomes if report.audits or each.findings or each.not_checked]
    return report


def _add_from_source(audit: Audit, findings: list[Finding], statement: Statements) -> None:
    """Keep an audit from calling sound what the source code shows is not."""
    assert audit.location
    here = [f for f in findings if statement(audit.location) in map(statement, f.locations)]
    audit.passed = [rule for rule in audit.passed if all(finding.rule != rule for finding in here)]
    steps = [finding for finding in findings if finding.rule in _ABOUT_A_STEP and finding.is_alarm]
    if steps and audit.measurement and audit.measurement.proposed is not None:
        audit.measurement.remarks.append(
            f"What is done at {listing(finding.locations[0] for finding in steps)} cannot be replayed inside"
            " the folds, so any score that rests on it may still be too high."
        )


def _dismiss(audits: list[Audit], source: Sources, in_source: list[Finding], statement: Statements) -> None:
    @cache
    def dismissals(path: str) -> Callable[[Finding], bool]:
        return Dismissals(code) if (code := source(path)) else lambda _: False

    for audit in audits:
        for seen in list(audit.findings):
            # The linter may place the same finding on another line, such as where the splitter is made.
            elsewhere = any(f.rule == seen.rule and _one_cause(f, seen, statement) for f in in_source)
            if elsewhere or dismissals(seen.path)(seen):
                audit.findings.remove(seen)
                audit.statements.append(Statement("left out", f"A comment dismisses a {seen.rule} finding."))
                if all(other.rule != seen.rule for other in audit.findings):
                    advice = audit.recommendation
                    advice.remaining = [rule for rule in advice.remaining if rule != seen.rule]


def _without_repeats(audits: list[Audit]) -> list[Audit]:
    """Keep the gravest of the findings that repeat each other, and of a line's audits, those that add one."""

    splitters = {id(f): audit.splitter for audit in audits if audit.folds > 1 for f in audit.findings}

    def cause(finding: Finding) -> Hashable:
        if finding.rule == "unstable-folds" and id(finding) in splitters:
            return finding.rule, splitters[id(finding)]
        return finding.rule, finding.locations[0][:3], tuple(finding.columns), finding.evidence.get("step")

    gravest: dict[Hashable, Finding] = {}
    for finding in (finding for audit in audits for finding in audit.findings):
        if RANK[finding.severity] > RANK[gravest.setdefault(cause(finding), finding).severity]:
            gravest[cause(finding)] = finding
    kept, lines = [], set()
    for audit in audits:
        repeated = [finding for finding in audit.findings if gravest[cause(finding)] is not finding]
        audit.findings = [finding for finding in audit.findings if gravest[cause(finding)] is finding]
        for finding in repeated:
            reason = f"It finds here what is reported at {gravest[cause(finding)].locations[0]}."
            audit.not_checked.append(NotChecked(reason, finding.rule, audit.path))
        line = audit.location, audit.splitter.partition("(")[0]
        if audit.findings or line not in lines or any(entry.crashed for entry in audit.not_checked):
            kept.append(audit)
        lines.add(line)
    return kept


def _is_trace(seen: Finding) -> bool:
    """Whether the values show a step, whose line the run does not know."""
    return seen.rule in _ABOUT_A_STEP and seen.locations[0].label in (SPLIT_HERE, SEARCHED_HERE)


def _one_cause(static: Finding, seen: Finding, statement: Statements) -> bool:
    if seen.rule != static.rule:
        in_a_search = seen.locations[0].label == SEARCHED_HERE
        if seen.rule not in _SAME_CAUSE.get(static.rule, ()) or (
            static.rule == "inner-split-leak" and not in_a_search
        ):
            return False
    if static.rule in _ABOUT_A_STEP and not _is_trace(seen):
        return statement(static.locations[0]) == statement(seen.locations[0])
    if _is_trace(seen) and RANK[seen.severity] > RANK[static.severity]:
        return False
    return not set(map(statement, static.locations)).isdisjoint(map(statement, seen.locations))


def _absorbed(static: Finding, audits: list[Audit], statement: Statements) -> bool:
    """Keep whichever says more of a finding from the source and the run's of the same cause."""
    twins = [
        (audit, seen) for audit in audits for seen in audit.findings if _one_cause(static, seen, statement)
    ]
    absorbed = False
    for audit, seen in twins:
        if _is_trace(seen) or (static.rule == "inner-split-leak" != seen.rule):
            audit.findings.remove(seen)
            reason = f"What it found is reported at {static.locations[0]}."
            audit.not_checked.append(NotChecked(reason, seen.rule, audit.path))
            continue
        absorbed = True
        if len(twins) > 1:
            continue
        if static.rule in _ABOUT_A_STEP and statement(seen.locations[1]) == statement(static.locations[-1]):
            seen.fix = static.fix  # it has the user's own names
        # Only the run can tell that folds happen to keep groups whole.
        if RANK[static.severity] > RANK[seen.severity] and static.rule != "groups-ignored":
            seen.severity, seen.message = static.severity, static.message
    return absorbed


def _statement(location: Location, source: Sources) -> Hashable:
    """Return what is equal for the lines of one statement, since a call can span several."""
    code = source(location.path)
    cell = next((cell for cell in (code.cells if code else ()) if cell.number == location.cell), None)
    starts = [
        node.lineno
        for top in (cell.statements if cell else ())
        for node in ast.walk(top)
        if isinstance(node, ast.stmt) and node.lineno <= location.line <= (node.end_lineno or 0)
    ]
    return location.path, location.cell, max(starts, default=location.line)
