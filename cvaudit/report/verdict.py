"""The one sentence that opens every report."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from cvaudit.model import RANK, Finding
from cvaudit.report import Report
from cvaudit.words import count, listing

Tone = Literal["error", "warning", "incomplete", "passed"]


class Verdict(NamedTuple):
    tone: Tone
    answer: str  # can the score be trusted?
    rest: str  # ends the sentence
    assumption: str = ""  # a sentence that goes first

    def __str__(self) -> str:
        return f"{self.assumption} {self.answer}{self.rest}".lstrip()


def tally(findings: Iterable[Finding]) -> str:
    severities = Counter(finding.severity for finding in findings)
    return listing(count(severities[s], s) for s in ("error", "warning", "note") if severities[s])


def gravest(findings: Iterable[Finding]) -> Finding | None:
    """Return the first of the most severe warnings and errors."""
    return max((f for f in findings if f.is_alarm), key=lambda f: RANK[f.severity], default=None)


def judge(report: Report) -> Verdict:
    assumed = dict.fromkeys(audit.splitter for audit in report.audits if audit.splitter_assumed)
    assumption = f"Assumed {listing(assumed, 2)}, since no splitter was given." if assumed else ""
    return _judge(report)._replace(assumption=assumption)


def verdict(report: Report) -> str:
    return str(judge(report))


def _judge(report: Report) -> Verdict:
    counts, paths = tally(report.findings), {outcome.path for outcome in report.outcomes}
    if not report.complete:
        causes = []
        if report.problems:
            causes.append(
                f"{count(len({p.path for p in report.problems}), 'input')} could not be audited as asked"
            )
        stopped = {entry.rule for entry in report.not_checked if entry.crashed}
        if "measurement" in stopped:
            causes.append("measuring did not finish")
        if stopped := stopped - {"measurement"}:
            causes.append(f"{count(len(stopped), 'check')} crashed")
        so_far = f" ({counts} so far)" if counts else ""
        return Verdict("incomplete", "The audit is incomplete", f": {listing(causes)}{so_far}.")
    if worst := gravest(report.findings):
        faulty = [outcome for outcome in report.outcomes if gravest(outcome.findings)]
        one = len(faulty) == len(paths) == 1
        if worst.severity == "error":
            tone: Tone = "error"
            answer = f"Do not trust {'this score' if one else 'these scores'}"
        else:
            tone, answer = "warning", f"{'This score' if one else 'These scores'} may be off"
        if len(paths) > 1:
            where = f"{len({outcome.path for outcome in faulty}):,} of {count(len(paths), 'file')}"
            return Verdict(tone, answer, f": {counts}, with faults in {where}.")
        return Verdict(tone, answer, f": {counts}.")
    if not counts and not any(outcome.passed for outcome in report.outcomes):
        return Verdict("incomplete", "Nothing was checked", ".")
    where = f" in {count(len(paths), 'file')}" if report.files or len(paths) > 1 else ""
    return Verdict("passed", "No fault found", f"{where}, with {counts}." if counts else f"{where}.")
