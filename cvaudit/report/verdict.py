"""The verdict: decided here alone, and the first line of every report."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from cvaudit.model import RANK, Audit, Finding, NotChecked, VerdictKind
from cvaudit.report import Report
from cvaudit.words import count, listing, lower_first, upper_first

Tone = Literal["error", "warning", "incomplete", "passed"]


class Verdict(NamedTuple):
    kind: VerdictKind
    tone: Tone
    answer: str  # can the score be trusted?
    rest: str  # ends the sentence
    caveats: tuple[str, ...] = ()  # the last sentences of `rest`: what else a failed audit left out

    def __str__(self) -> str:
        return f"{self.answer}{self.rest}"


def tally(findings: Iterable[Finding]) -> str:
    severities = Counter(finding.severity for finding in findings)
    return listing(count(severities[s], s) for s in ("error", "warning", "note") if severities[s])


def gravest(findings: Iterable[Finding]) -> Finding | None:
    """Return the first of the most severe warnings and errors."""
    return max((f for f in findings if f.is_alarm), key=lambda f: RANK[f.severity], default=None)


def gaps(report: Report) -> list[NotChecked]:
    """Return what could not be followed: the code before its table, and what has a line first."""
    found = [entry for outcome in report.outcomes for entry in outcome.gaps]
    found += [entry for entry in report.skipped if entry.is_gap]
    distinct = {(entry.location or entry.path, entry.reason): entry for entry in found}
    return sorted(distinct.values(), key=lambda entry: (entry.needs == "data", not entry.location))


def judge(report: Report) -> Verdict:
    stopped, set_aside = _stopped(report), _set_aside(report)
    unfollowed = [gap for gap in gaps(report) if not gap.crashed]
    assumed = {a.splitter: None for a in report.audits if a.splitter_assumed and not a.lacks_a_split}
    assumption = [f"Assumed {listing(assumed, 2)}, since no splitter was given"] if assumed else []
    if worst := gravest(report.findings):
        # That no split was given is in the answer itself.
        missed = [gap for gap in unfollowed if gap.location or not gap.hides_a_fault]
        return _failed(report, worst, (*set_aside, *stopped, *_places(missed), *assumption))
    seen = [outcome for outcome in report.outcomes if not outcome.is_empty]
    paths = {outcome.path for outcome in report.outcomes}
    if not (seen or stopped or any(gap.path or gap.location for gap in unfollowed)):
        files = listing(paths) if len(paths) == 1 else count(len(paths), "file")
        why = f"no split or scored model was found in {files}" if paths else "no code or table was found"
        reasons = " ".join(gap.reason for gap in unfollowed)
        return Verdict("empty", "incomplete", "Nothing to check", f". {reasons}" if reasons else _ending(why))
    left_out = [*stopped, *(_first_gap(gap, len(paths) > 1) for gap in unfollowed[:1])]
    left_out += _places(unfollowed, after=1)
    if not (left_out or set_aside or report.audits or any(o.evaluations or o.findings for o in seen)):
        left_out = [
            f"{seen[0].path} splits rows, but no model was seen to be scored on them. Try cvaudit run"
        ]
    if off := sorted({rule for outcome in seen for rule in outcome.switched_off}):
        set_aside.append(f"{listing(off) if len(off) < 3 else count(len(off), 'rule')} switched off")
    notes = tally(report.findings)
    if left_out or set_aside:
        ending = _ending(*left_out, *set_aside, notes, *assumption)
        return Verdict("partial", "incomplete", "Partly checked", ending)
    where = f" in {count(len({o.path for o in seen}), 'file')}" if report.files or len(paths) > 1 else ""
    first = f"{where}, with {notes}" if notes else where
    return Verdict("passed", "passed", "No fault found", ". ".join([first, *assumption]) + ".")


def _failed(report: Report, worst: Finding, caveats: tuple[str, ...]) -> Verdict:
    faulty = [outcome for outcome in report.outcomes if gravest(outcome.findings)]
    paths, counts = {each.path for each in report.outcomes if not each.is_empty}, tally(report.findings)
    scores = "this score" if len(paths) == 1 and len(report.audits) < 2 else "these scores"
    if len(faulty) == 1 and isinstance(faulty[0], Audit) and faulty[0].lacks_a_split:
        scores = f"a score from a random split of {'this table' if len(paths) == 1 else faulty[0].path}"
    if len(paths) > 1:
        counts += f", with faults in {len({o.path for o in faulty}):,} of {count(len(paths), 'file')}"
    if worst.severity == "error":
        return Verdict("failed", "error", f"Do not trust {scores}", _ending(counts, *caveats), caveats)
    return Verdict(
        "failed", "warning", f"{upper_first(scores)} may be off", _ending(counts, *caveats), caveats
    )


def _places(unfollowed: list[NotChecked], after: int = 0) -> list[str]:
    number = len({gap.location[:3] if gap.location else gap.path for gap in unfollowed}) - after
    places = count(number, "more place" if after else "place")
    return [f"{places} could not be followed: see -v"] if number > 0 else []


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
