"""The report for a person at a terminal."""

from collections.abc import Iterator

from cvaudit.model import Audit, Finding, Recommendation, Report
from cvaudit.render.terminal import PLAIN, Screen, harmless
from cvaudit.render.verdict import judge
from cvaudit.render.wording import by_reason, standing, subject
from cvaudit.words import count, listing

_MOST_REASONS = 12
_LONGEST_SOURCE = 200


def render(report: Report, screen: Screen = PLAIN) -> str:
    verdict = judge(report)
    opening = f"{verdict.assumption} ".lstrip()
    lines = [screen.line(opening, (verdict.answer, verdict.tone), verdict.rest, hang=0)]
    alone = len(report.audits) == 1
    if alone and report.measurement:
        lines.append(screen.line((report.measurement.summary, "strong"), hang=0))
    for audit in report.audits:
        lines += _audit(audit, screen, with_score=not alone)
    for outcome in report.files:
        for finding in outcome.findings:
            lines += _finding(finding, screen)
    lines += _coverage(report, screen)
    return "".join(f"{line}\n" for line in lines)


def _audit(audit: Audit, screen: Screen, with_score: bool) -> Iterator[str]:
    yield ""
    yield screen.line((str(audit.location or audit.path), "strong"), f": {subject(audit)}, {audit.splitter}")
    measured = audit.measurement
    if measured and with_score:
        yield screen.line((measured.summary, "strong"), indent=2)
    for remark in [*(s.text for s in audit.statements), *(measured.remarks if measured else ())]:
        yield screen.line((remark, "quiet"), indent=2)
    for finding in audit.findings:
        yield from _finding(finding, screen)
    yield from _advice(audit.recommendation, "Recommended", screen, audit.cost.summary if audit.cost else "")
    for other in audit.recommendation.alternatives:
        yield from _advice(other, "Alternative", screen)


def _finding(finding: Finding, screen: Screen) -> Iterator[str]:
    yield ""
    yield screen.line((f"{finding.severity} [{finding.rule}]", finding.severity), f" {finding.message}")
    for place in finding.locations:
        source = place.source.strip()
        source = source if len(source) <= _LONGEST_SOURCE else f"{source[:_LONGEST_SOURCE]} ..."
        label = screen.paint(harmless(f"  <- {place.label}"), "quiet") if place.label else ""
        yield f"  {screen.paint(harmless(str(place)), 'strong')}: {harmless(source)}{label}"
    if finding.fix:
        yield screen.line(("Fix:", "strong"), f" {finding.fix}", indent=2, hang=0)


def _advice(advice: Recommendation, heading: str, screen: Screen, cost: str = "") -> Iterator[str]:
    yield ""
    if not advice.code:
        yield screen.line((advice.reason, "strong"), hang=0)
    elif advice.unchanged:
        yield screen.line((advice.reason, "passed"), f" ({standing(advice)})" if advice.remaining else "")
    else:
        yield screen.line((f"{heading}:", "passed"), f" {advice.splitter} ({standing(advice)})")
        yield screen.line(f"{advice.reason} {cost}".rstrip(), indent=2, hang=0)
        yield ""
        # Neither indented nor wrapped, so that it runs as it is pasted.
        yield from map(harmless, advice.code.splitlines())


def _coverage(report: Report, screen: Screen) -> Iterator[str]:
    """Count what passed, and give each reason for what was not checked once."""
    left_out = [f"{o.path}: {statement.text}" for o in report.files for statement in o.statements]
    if left_out:
        yield ""
        yield from (screen.line((text, "quiet")) for text in left_out[:_MOST_REASONS])
        if len(left_out) > _MOST_REASONS:
            yield screen.line((f"{len(left_out) - _MOST_REASONS:,} more are in the HTML report.", "quiet"))
    reasons = by_reason(report.not_checked)
    doubtful = {finding.rule for finding in report.findings} | {e.rule for e in report.not_checked}
    passed = {rule for outcome in report.outcomes for rule in outcome.passed} - doubtful
    counted = [f"{count(len(passed), 'rule')} passed."] if passed else []
    if counted or reasons:
        yield ""
        yield screen.line(" ".join([*counted, "Not checked:"] if reasons else counted))
    several = len({outcome.path for outcome in report.outcomes}) > 1
    for reason in reasons[:_MOST_REASONS]:
        what = ", ".join(reason.rules)
        if reason.paths and (several or not what):
            paths = listing(reason.paths) if len(reason.paths) < 3 else count(len(reason.paths), "file")
            what = f"{what} in {paths}" if what else paths
        yield screen.line((f"{what}: {reason.text}" if what else reason.text, "quiet"), indent=2)
    if len(reasons) > _MOST_REASONS:
        more = count(len(reasons) - _MOST_REASONS, "more reason")
        yield screen.line((f"{more}: see --output-format json or --html.", "quiet"), indent=2)
