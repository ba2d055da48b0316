"""Arranges a report into the parts of the page."""

from __future__ import annotations

import platform
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

from cvaudit import __version__
from cvaudit.checks.engine import UNDER_A_RANDOM_SPLIT
from cvaudit.knowledge import pages
from cvaudit.model import RANK, Audit, Finding, Location, Outcome
from cvaudit.report import Report
from cvaudit.report.states import RuleState, rule_states
from cvaudit.report.verdict import Verdict, gravest, judge
from cvaudit.report.wording import title
from cvaudit.words import lower_first, upper_first

if TYPE_CHECKING:
    from cvaudit.report.pictures.result import Proof

NOTHING_TO_CHECK = "with nothing to check"
_LONGEST_CAUSE = 140


class Card(NamedTuple):
    anchor: str
    finding: Finding
    proof: Proof | None
    drawn_at: str  # findings with the same picture share the first one's
    explained_at: str  # each rule is explained once, at its first finding


class Part(NamedTuple):
    """One audit, or one file with findings."""

    anchor: str
    title: str
    outcome: Outcome
    verdict: Verdict
    cards: list[Card]

    @property
    def is_audit(self) -> bool:
        return isinstance(self.outcome, Audit)


class RuleRow(NamedTuple):
    rule: RuleState
    summary: str
    status: str  # a severity, "passed", or for the other states "unchecked"
    anchor: str  # of its gravest finding


def parts(report: Report) -> list[Part]:
    """Return a part for each audit, and for each code file with findings: the gravest first."""
    explained: dict[str, str] = {}

    def part(anchor: str, own: Report) -> Part:
        audit = own.audits[0] if own.audits else None
        proofs = audit.pictures.proofs if audit and audit.pictures else {}
        cards: list[Card] = []
        for number, finding in enumerate(sorted(own.findings, key=lambda f: -RANK[f.severity]), 1):
            place, proof = f"{anchor}-finding-{number}", proofs.get((finding.rule, finding.subject))
            drawn_at = next((card.anchor for card in cards if card.proof == proof), place)
            cards.append(Card(place, finding, proof, drawn_at, explained.setdefault(finding.rule, place)))
        return Part(anchor, title(own.outcomes[0]), own.outcomes[0], judge(own), cards)

    shown = [Report(audits=[audit]) for audit in report.audits]
    for file in report.files:
        # What the code shows goes with the audit of the split that it spoils.
        own = [each for each in shown if each.audits and each.audits[0].path == file.path]
        left = file.findings
        for each in own:
            at = each.audits[0].location
            taken = [f for f in left if len(own) == 1 or (at and at[:3] in (p[:3] for p in f.locations))]
            each.files.append(replace(file, findings=taken))
            left = [finding for finding in left if finding not in taken]
        if left:
            shown.append(Report(files=[replace(file, findings=left)]))
    shown.sort(key=lambda own: -max((RANK[finding.severity] for finding in own.findings), default=-1))
    return [part(f"part-{number}", own) for number, own in enumerate(shown, 1)]


def other_files(report: Report) -> dict[str, list[str]]:
    """Sort the code files with no finding by what can be said of them. Audits speak for their scripts."""
    audited = {audit.path for audit in report.audits}
    sorted_out: dict[str, list[str]] = {
        "partly checked": [],
        "with no finding": [],
        NOTHING_TO_CHECK: [],
    }
    for file in report.files:
        if not file.findings and file.path not in audited:
            kind = judge(Report(files=[file])).kind
            sorted_out[list(sorted_out)[("partial", "passed", "empty").index(kind)]].append(file.path)
    return {said: paths for said, paths in sorted_out.items() if paths}


def unanswered(part: Part) -> Finding | None:
    """Return the gravest finding, unless the recommended splitter removes it."""
    worst = gravest(card.finding for card in part.cards)
    advice = part.outcome.recommendation if isinstance(part.outcome, Audit) else None
    if not (worst and advice and advice.code and not advice.unchanged):
        return worst
    is_removed = (
        worst.fixable_by_splitter and worst.subject.kind != "step" and worst.rule not in advice.remaining
    )
    return None if is_removed else worst


def cause(finding: Finding) -> tuple[str, str]:
    """Return a clause that can end the verdict, and what it leaves of the message."""
    first, rest, *_ = (
        *re.split(r"\. |: (?=[a-z\d])", finding.message.removeprefix(UNDER_A_RANDOM_SPLIT), maxsplit=1),
        "",
    )
    clause = re.sub(r" \([^()]*\)$", "", first.removesuffix("."))
    if len(clause) > _LONGEST_CAUSE:
        clause, rest = pages.rule(finding.rule).summary.removesuffix("."), finding.message
    return lower_first(clause), upper_first(rest)


def rule_rows(report: Report, shown: list[Part]) -> list[RuleRow]:
    """Return how each rule ended, the gravest first."""
    cards = sorted((card for part in shown for card in part.cards), key=lambda c: -RANK[c.finding.severity])
    rows = []
    for rule in rule_states(report):
        card = next((card for card in cards if card.finding.rule == rule.name), None)
        status = card.finding.severity if card else "passed" if rule.state == "passed" else "unchecked"
        rows.append(RuleRow(rule, pages.rule(rule.name).summary, status, card.anchor if card else ""))
    return sorted(rows, key=lambda row: -RANK.get(row.status, -1))


def in_reading_order(locations: list[Location]) -> Iterator[tuple[Location, bool]]:
    """Yield each place, and whether it is the mistake."""
    home = locations[0].path
    for place in sorted(locations, key=lambda p: (p.path != home, p.path, p.cell or 0, p.line)):
        yield place, place is locations[0]


def versions(report: Report) -> str:
    libraries = ("scikit-learn", "pandas", "numpy") if report.audits else ()
    named = [f"cvaudit {__version__}", f"Python {platform.python_version()}"]
    return ", ".join([*named, *(f"{name} {version(name)}" for name in libraries)])
