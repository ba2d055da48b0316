"""Makes one report of a run: one finding a cause, whether the run or the source code showed it."""

import ast
from collections.abc import Callable, Hashable
from functools import cache

from cvaudit.inputs.source.comments import Dismissals
from cvaudit.inputs.source.reader import Source
from cvaudit.model import RANK, Audit, Finding, Location, NotChecked, Outcome, Report, Statement

Sources = Callable[[str], Source | None]

_ABOUT_A_STEP = ("fit-outside-folds", "resample-before-split")
# What the source suggests, and the findings of a run that have the same cause.
_SAME_CAUSE = {"groups-ignored": ("group-overlap",), "future-in-training": ("sorted-folds",)}


def assemble(report: Report, linted: list[Outcome] | None, source: Sources) -> Report:
    """`linted` is None when no source code was read."""
    _dismiss(report.audits, source)
    report.audits = _without_repeats(report.audits)
    if linted is None:
        return report
    statement = cache(lambda location: _statement(location, source))
    for outcome in linted:
        outcome.findings = [f for f in outcome.findings if not _absorbed(f, report.audits, statement)]
        outcome.passed = [rule for rule in outcome.passed if all(f.rule != rule for f in report.findings)]
    for audit in report.audits:
        audit.not_checked = [
            entry for entry in audit.not_checked if "It needs source code" not in entry.reason
        ]
    # With no split observed, source code that looks clean is no all-clear.
    report.files = [each for each in linted if report.audits or each.findings or each.not_checked]
    return report


def _dismiss(audits: list[Audit], source: Sources) -> None:
    @cache
    def dismissals(path: str) -> Callable[[Finding], bool]:
        return Dismissals(code) if (code := source(path)) else lambda _: False

    for audit in audits:
        for finding in [finding for finding in audit.findings if dismissals(finding.path)(finding)]:
            audit.findings.remove(finding)
            audit.statements.append(Statement("left out", f"A comment dismisses a {finding.rule} finding."))


def _without_repeats(audits: list[Audit]) -> list[Audit]:
    """Keep the gravest of the findings that repeat each other, and of a line's audits, those that add one."""

    def cause(finding: Finding) -> Hashable:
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
            reason = f"It finds here what is reported at {finding.locations[0]}."
            audit.not_checked.append(NotChecked(reason, finding.rule, audit.path))
        line = audit.location, audit.splitter.partition("(")[0]
        if audit.findings or line not in lines or any(entry.crashed for entry in audit.not_checked):
            kept.append(audit)
        lines.add(line)
    return kept


def _absorbed(static: Finding, audits: list[Audit], statement: Callable[[Location], Hashable]) -> bool:
    """Fold a finding from the source into the run's finding of the same cause, if there is one."""
    about_a_step = static.rule in _ABOUT_A_STEP
    places = {statement(location) for location in static.locations[: 1 if about_a_step else None]}
    for audit in audits:
        for seen in audit.findings:
            if seen.rule != static.rule and seen.rule not in _SAME_CAUSE.get(static.rule, ()):
                continue
            is_trace = about_a_step and len(seen.locations) == 1
            if is_trace and statement(seen.locations[0]) in map(statement, static.locations):
                audit.findings.remove(seen)  # the source shows the line that left this trace in the values
                audit.not_checked.append(
                    NotChecked(f"What it found is reported at {static.locations[0]}.", seen.rule, audit.path)
                )
                return _absorbed(static, audits, statement)
            if places.isdisjoint(map(statement, seen.locations[: 1 if about_a_step else None])):
                continue
            if about_a_step and statement(seen.locations[1]) == statement(static.locations[-1]):
                seen.fix = static.fix  # it has the user's own names
            if RANK[static.severity] > RANK[seen.severity] and static.rule != "groups-ignored":
                seen.severity, seen.message = static.severity, static.message
            return True
    return False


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
