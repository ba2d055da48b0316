"""The verdict: decided here alone, and the first line of every report."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from cvaudit.model import RANK, Finding, NotChecked, VerdictKind
from cvaudit.report import Report
from cvaudit.words import count, listing, lower_first

Tone = Literal["error", "warning", "incomplete", "passed"]


class Verdict(NamedTuple):
    kind: VerdictKind
    tone: Tone
    answer: str  # can the score be trusted?
    rest: str  # ends the sentence
    assumption: str = ""  # a sentence that goes first
    caveats: tuple[str, ...] = ()  # the sentences of `rest` that say what else a failed audit left out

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


def gaps(report: Report) -> list[NotChecked]:
    """Return what could not be followed: what has a line first, and the code before its table."""
    found = [entry for outcome in report.outcomes for entry in outcome.gaps]
    found += [entry for entry in report.skipped if entry.is_gap]
    distinct = {(entry.location or entry.path, entry.reason): entry for entry in found}
    return sorted(distinct.values(), key=lambda entry: (not entry.location, entry.needs == "data"))


def _judge(report: Report) -> Verdict:
    counts, paths = tally(report.findings), {outcome.path for outcome in report.outcomes}
    set_aside, stopped = _set_aside(report), _stopped(report)
    if worst := gravest(report.findings):
        faulty = [outcome for outcome in report.outcomes if gravest(outcome.findings)]
        one = len(faulty) == len(paths) == 1
        if worst.severity == "error":
            tone: Tone = "error"
            answer = f"Do not trust {'this score' if one else 'these scores'}"
        else:
            tone, answer = "warning", f"{'This score' if one else 'These scores'} may be off"
        if len(paths) > 1:
            counts += f", with faults in {len({o.path for o in faulty}):,} of {count(len(paths), 'file')}"
        return Verdict(
            "failed", tone, answer, _ending(counts, *set_aside, *stopped), caveats=(*set_aside, *stopped)
        )
    unfollowed = [gap for gap in gaps(report) if not gap.crashed]
    seen = [outcome for outcome in report.outcomes if not outcome.is_empty]
    if not (seen or stopped or any(gap.path or gap.location for gap in unfollowed)):
        files = listing(paths) if len(paths) == 1 else count(len(paths), "file")
        why = f"no split or scored model was found in {files}" if paths else "no code or table was found"
        return Verdict(
            "empty", "incomplete", "Nothing to check", _ending(*[g.reason for g in unfollowed] or [why])
        )
    left_out = [*stopped, *(_first_gap(gap, len(paths) > 1) for gap in unfollowed[:1])]
    if more := len({gap.location or gap.path for gap in unfollowed}) - 1 if unfollowed else 0:
        left_out.append(f"{count(more, 'more place')} could not be followed")
    if not (left_out or report.audits or report.findings or any(each.evaluations for each in seen)):
        left_out += (
            []
            if set_aside
            else [f"{seen[0].path} splits rows, but no model was seen to be scored on them. Try cvaudit run"]
        )
    if off := sorted({rule for outcome in seen for rule in outcome.switched_off}):
        set_aside.append(f"{listing(off) if len(off) < 3 else count(len(off), 'rule')} switched off")
    if left_out or set_aside:
        return Verdict("partial", "incomplete", "Partly checked", _ending(*left_out, *set_aside, counts))
    where = f" in {count(len({o.path for o in seen}), 'file')}" if report.files or len(paths) > 1 else ""
    return Verdict(
        "passed", "passed", "No fault found", f"{where}, with {counts}." if counts else f"{where}."
    )


def _ending(*parts: str) -> str:
    first, *others = (part.removesuffix(".") for part in parts if part)
    return ". ".join([f": {lower_first(first)}", *others]) + "."


def _first_gap(gap: NotChecked, name_the_file: bool) -> str:
    place = str(gap.location or (gap.path if name_the_file else ""))
    return f"at {place}, {lower_first(gap.reason)}" if place and place not in gap.reason else gap.reason


def _set_aside(report: Report) -> list[str]:
    accepted = sum(finding.in_baseline for finding in report.dismissed)
    numbers = {"dismissed": len(report.dismissed) - accepted, "accepted by the baseline": accepted}
    return [f"{count(number, 'finding')} {how}" for how, number in numbers.items() if number]


def _stopped(report: Report) -> list[str]:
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
    return [f"The audit is incomplete, since {listing(causes)}"] if causes else []
