"""The report for a person at a terminal."""

from collections.abc import Iterator

from cvaudit.model import Audit, Finding, Report
from cvaudit.render.terminal import harmless
from cvaudit.render.verdict import verdict
from cvaudit.words import count


def render(report: Report) -> str:
    lines = [verdict(report)]
    for audit in report.audits:
        lines += _audit(audit)
    for outcome in report.files:
        for finding in outcome.findings:
            lines += _finding(finding)
    if report.not_checked:
        lines += ["", "Not checked:"]
        lines += [f"  {entry.rule or entry.path}: {entry.reason}" for entry in report.not_checked]
    return "".join(f"{harmless(line)}\n" for line in lines)


def _finding(finding: Finding) -> Iterator[str]:
    yield ""
    yield f"{finding.severity} [{finding.rule}] {finding.message}"
    for location in finding.locations:
        yield f"  {location}: {location.source.strip()}  <- {location.label}"
    yield f"  Fix: {finding.fix}"


def _audit(audit: Audit) -> Iterator[str]:
    if audit.measurement:
        yield audit.measurement.summary
        yield from (f"  {remark}" for remark in audit.measurement.remarks)
    yield ""
    yield f"{audit.path}: {count(audit.rows, 'row')}, {audit.task or 'no target'}, {audit.splitter}"
    yield from (f"  {statement.text}" for statement in audit.statements)
    for finding in audit.findings:
        yield from _finding(finding)
    for advice in (audit.recommendation, *audit.recommendation.alternatives):
        yield ""
        if advice.code:
            yield f"Recommended: {advice.splitter} ({'verified' if advice.verified else 'not verified'})"
        yield advice.reason
        yield from (f"    {line}" for line in (advice.code or "").splitlines())
