"""The report for a person at a terminal: the verdict, the findings and the code to paste."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cvaudit.model import RANK, Audit, Finding, Recommendation
from cvaudit.report import Report, part_table
from cvaudit.report.states import notices, rule_states
from cvaudit.report.terminal import PLAIN, Screen, escape_controls
from cvaudit.report.verdict import gaps, gravest, judge
from cvaudit.report.wording import place, standing, subject, title
from cvaudit.words import count, listing

_MOST_ASIDES, _MOST_NOTICES, _MOST_PASTES = 20, 5, 3
_SHORTEST_SOURCE, _LONGEST_SOURCE = 40, 200


def render(report: Report, screen: Screen = PLAIN, verbose: bool = False) -> str:
    verdict = judge(report)
    opening = [screen.line((verdict.answer, verdict.tone), verdict.rest, hang=0)]
    opening += [screen.line((text, "strong"), hang=0) for text in report.shared_with_test]
    alone = report.audits[0] if len(report.audits) == 1 else None
    if alone and alone.measurement:
        opening.append(screen.line((alone.measurement.summary, "strong"), hang=0))
    if alone and not alone.from_python:
        opening.append(screen.line((_heading(alone), "quiet")))
    if alone and not verbose:
        opening += [screen.line((s.text, "quiet")) for s in alone.statements if s.kind == "left out"]
    stand_ins = (s.text for audit in report.audits for s in audit.statements if s.kind == "stand-in")
    opening += [screen.line((text, "quiet")) for text in dict.fromkeys(stand_ins)]
    blocks: list[Iterable[str]] = [opening]
    blocks += [
        part_table.lines(a.pictures.parts, screen) for a in report.audits if a.pictures and a.pictures.parts
    ]
    for finding in sorted(report.findings, key=lambda finding: -RANK[finding.severity]):
        blocks.append(_finding(finding, screen, name_the_table=len(report.outcomes) > 1))
    audits = sorted(report.audits, key=lambda a: -max((RANK[f.severity] for f in a.findings), default=-1))
    advised = [audit for audit in audits if verbose or _needs_advice(audit)]
    shown = advised if verbose else advised[:_MOST_PASTES]
    for audit in audits:
        blocks += _audit(audit, screen, verbose, not alone, with_advice=any(audit is each for each in shown))
    if more := len(advised) - len(shown):
        blocks.append([screen.line(f"-v gives the code for {count(more, 'more split')}.")])
    said = [f"{notice.place}: {notice.message}" for notice in notices(report)]
    blocks.append(_listed("", said, screen, None if verbose else _MOST_NOTICES))
    stopped = [f"{place(entry)}{entry.reason}" for entry in gaps(report) if entry.crashed]
    blocks.append(_listed("Not finished:", stopped, screen))
    if verbose:
        blocks += _details(report, screen)
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


def _heading(audit: Audit) -> str:
    splitter = "no split given" if audit.lacks_a_split else audit.splitter
    return f"{title(audit)}: {subject(audit)}, {splitter}"


def _needs_advice(audit: Audit) -> bool:
    advice = audit.recommendation
    is_accepted = audit.dismissed and not audit.findings and not advice.mends_code
    is_sound_script = audit.location and not advice.mends_code and not gravest(audit.findings)
    return advice.is_news and not (is_accepted or is_sound_script)


def _audit(
    audit: Audit, screen: Screen, verbose: bool, headed: bool, with_advice: bool
) -> Iterator[Iterable[str]]:
    advice, measured = audit.recommendation, audit.measurement
    lines = [screen.line((measured.summary, "strong"))] if headed and measured else []
    if with_advice:
        lines += _advice(advice, "Recommended", screen, verbose)
    if headed and (lines or verbose or not audit.location):
        lines.insert(0, screen.line((_heading(audit), "quiet")))
    yield lines
    if verbose:
        yield from (_advice(other, "Alternative", screen, verbose) for other in advice.alternatives)
        cost = [audit.cost.summary] if audit.cost else []
        said = [*(measured.remarks if measured else ()), *cost, *(s.text for s in audit.notes)]
        yield _listed("How it was audited:", said, screen, None)
    elif with_advice:
        others = [other for other in advice.alternatives if other.when]
        yield [screen.line(f"{other.when} {other.splitter}. -v gives the code.") for other in others]


def _finding(finding: Finding, screen: Screen, name_the_table: bool) -> Iterator[str]:
    table = f" {finding.path}:" if name_the_table and not finding.locations else ""
    yield screen.line(
        (f"{finding.severity} [{finding.rule}]", finding.severity), f"{table} {finding.message}"
    )
    for at in finding.locations:
        where, label = escape_controls(f"{at}:"), escape_controls(f" {at.label}:") if at.label else ""
        room = (
            max(screen.width - len(where + label) - 3, _SHORTEST_SOURCE) if screen.width else _LONGEST_SOURCE
        )
        source = escape_controls(at.source.strip())
        source = source if len(source) <= room else f"{source[: room - 4]} ..."
        yield f"  {screen.paint(where, 'strong')}{screen.paint(label, 'quiet')} {source}"
    if finding.fix:
        yield screen.line(("Fix:", "strong"), f" {finding.fix}", indent=2, hang=0)


def _advice(advice: Recommendation, heading: str, screen: Screen, verbose: bool) -> Iterator[str]:
    if not advice.code:
        yield screen.line((advice.reason, "strong"), hang=0)
        return
    if advice.unchanged and not advice.mends_code:
        yield screen.line((advice.reason, "passed"), f" ({standing(advice)})" if advice.remaining else "")
        return
    if advice.unchanged:
        yield screen.line((f"{heading}:", "passed"), f" keep your folds, and {advice.mends_code}.")
    else:
        when = f" {advice.when}" if advice.when and not verbose else ""
        also = f". The code will also {advice.mends_code}." if advice.mends_code else ""
        when += " hold out the last fold of" * advice.is_one_fold
        yield screen.line((f"{heading}:", "passed"), f"{when} {advice.splitter} ({standing(advice)}){also}")
        if verbose or not advice.verified:
            yield screen.line(advice.reason, indent=2, hang=0)
    # Neither indented nor wrapped, so that it runs as it is pasted.
    yield from map(escape_controls, filter(None, (advice.paste or advice.code).splitlines()))


def _details(report: Report, screen: Screen) -> Iterator[Iterable[str]]:
    said = [f"{o.path}: {statement.text}" for o in report.files for statement in o.statements]
    yield _listed("How the code was read:", said, screen)
    unfollowed = [f"{place(entry)}{entry.reason}" for entry in gaps(report) if not entry.crashed]
    yield _listed("Not followed:", unfollowed, screen, None)
    dismissed = [
        f"{f.locations[0] if f.locations else f.path}: {f.severity} [{f.rule}],"
        f" by {'the baseline' if f.in_baseline else 'a comment'}"
        for f in report.dismissed
    ]
    yield _listed("Dismissed:", dismissed, screen, None)
    by_state: dict[str, list[str]] = defaultdict(list)
    by_reason: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for rule in rule_states(report) if report.outcomes else ():
        by_state[rule.state].append(rule.name)
        for reason in rule.reasons if rule.state in ("not checked", "not applicable") else ():
            by_reason[rule.state][reason].append(rule.name)
    lines: list[str] = []
    for state, names in by_state.items():
        heading = f"{count(len(names), 'rule')} {state}:"
        reasons = [f"{', '.join(rules)}: {reason}" for reason, rules in by_reason[state].items()]
        lines += (
            _listed(heading, reasons, screen)
            if reasons
            else [screen.line(f"{heading} {listing(names, 99)}.")]
        )
    yield lines


def _listed(heading: str, lines: list[str], screen: Screen, most: int | None = _MOST_ASIDES) -> list[str]:
    if most and len(lines) > most + 1:
        lines = [*lines[:most], f"The HTML report has {len(lines) - most:,} more."]
    if not heading:
        return [screen.line(("notice", "note"), f" {line}") for line in lines]
    return [heading, *(screen.line((line, "quiet"), indent=2) for line in lines)] if lines else []
