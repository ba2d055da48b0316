"""The report for a person at a terminal."""

import re
from collections.abc import Iterator, Sequence

from cvaudit.model import RANK, Audit, Finding, NotChecked, Outcome, Recommendation
from cvaudit.report import Report
from cvaudit.report.terminal import PLAIN, Screen, escape_controls
from cvaudit.report.verdict import judge
from cvaudit.report.wording import by_reason, standing, subject, title
from cvaudit.words import count, listing

_MOST_ASIDES = 20
_SHORTEST_SOURCE, _LONGEST_SOURCE = 40, 200


def render(report: Report, screen: Screen = PLAIN) -> str:
    verdict = judge(report)
    opening = f"{verdict.assumption} ".lstrip()
    lines = [screen.line(opening, (verdict.answer, verdict.tone), verdict.rest, hang=0)]
    alone = len(report.audits) == 1
    if alone and report.measurement:
        lines.append(screen.line((report.measurement.summary, "strong"), hang=0))
    for audit in report.audits:
        lines += _audit(audit, screen, with_score=not alone)
    both = report.audits and report.files
    lines += _coverage(
        "On the data, " if both else "", report.audits, [] if report.files else report.skipped, screen
    )
    for outcome in report.files:
        for finding in outcome.findings:
            lines += _finding(finding, screen)
    if report.files:
        if said := [f"{o.path}: {statement.text}" for o in report.files for statement in o.notes]:
            lines += ["", "How the code was read:", *_asides(said, screen)]
        lines += _coverage("On the code, " if both else "", report.files, report.skipped, screen)
    return "".join(f"{line}\n" for line in lines)


def _audit(audit: Audit, screen: Screen, with_score: bool) -> Iterator[str]:
    yield ""
    yield screen.line((title(audit), "strong"), f": {subject(audit)}, {audit.splitter}")
    measured = audit.measurement
    if measured and with_score:
        yield screen.line((measured.summary, "strong"), indent=2)
    for finding in sorted(audit.findings, key=lambda finding: -RANK[finding.severity]):
        yield from _finding(finding, screen)
    yield from _advice(audit.recommendation, "Recommended", screen, audit.cost.summary if audit.cost else "")
    for other in audit.recommendation.alternatives:
        yield from _advice(other, "Alternative", screen)
    if said := [*(measured.remarks if measured else ()), *(s.text for s in audit.notes)]:
        yield from ("", "How it was audited:", *(screen.line((text, "quiet"), indent=2) for text in said))


def _finding(finding: Finding, screen: Screen) -> Iterator[str]:
    yield ""
    yield screen.line((f"{finding.severity} [{finding.rule}]", finding.severity), f" {finding.message}")
    for place in finding.locations:
        where, label = (
            escape_controls(f"{place}:"),
            escape_controls(f" {place.label}:") if place.label else "",
        )
        room = (
            max(screen.width - len(where + label) - 3, _SHORTEST_SOURCE) if screen.width else _LONGEST_SOURCE
        )
        source = escape_controls(place.source.strip())
        source = source if len(source) <= room else f"{source[: room - 4]} ..."
        yield f"  {screen.paint(where, 'strong')}{screen.paint(label, 'quiet')} {source}"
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
        if advice.load and not re.fullmatch(r'pd\.read_\w+\("[^"]*"\)', advice.load):
            yield escape_controls(f"# The audited rows: df = {advice.load}")
        yield from map(escape_controls, advice.code.splitlines())


def _coverage(
    heading: str, outcomes: Sequence[Outcome], skipped: list[NotChecked], screen: Screen
) -> Iterator[str]:
    """Count the rules that passed everywhere, and give each reason for what was not checked once."""
    entries = [e._replace(path=title(outcome)) for outcome in outcomes for e in outcome.not_checked] + skipped
    doubtful = {f.rule for outcome in outcomes for f in outcome.findings} | {e.rule for e in entries}
    passed = {rule for outcome in outcomes for rule in outcome.passed} - doubtful
    if not (passed or entries):
        return
    yield ""
    yield screen.line(f"{heading}{count(len(passed), 'rule')} passed.{' Not checked:' if entries else ''}")
    paths, lines = set(map(title, outcomes)), []
    for reason in by_reason(entries):
        what = [", ".join(reason.rules)] if reason.rules else []
        if reason.paths and set(reason.paths) != paths:
            what.append(listing(reason.paths) if len(reason.paths) < 3 else count(len(reason.paths), "place"))
        lines.append(f"{' in '.join(what)}: {reason.text}".removeprefix(": "))
    yield from _asides(lines, screen)


def _asides(lines: list[str], screen: Screen) -> Iterator[str]:
    if len(lines) > _MOST_ASIDES + 1:
        lines = [*lines[:_MOST_ASIDES], f"The HTML report has {len(lines) - _MOST_ASIDES:,} more."]
    return (screen.line((line, "quiet"), indent=2) for line in lines)
