"""Runs the selected checks on one input, isolates their crashes, and keeps one finding a cause."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module
from typing import Literal

from cvaudit.errors import describe
from cvaudit.knowledge import pages
from cvaudit.knowledge.pages import Rules
from cvaudit.model import RANK, Finding, NotApplicable, NotChecked, Outcome, Statement, covered_by
from cvaudit.words import lower_first

Kind = Literal["data", "code", "experiment"]
Result = Finding | NotChecked | NotApplicable | Statement

_OUT_OF_REACH = {
    "data": NotChecked("It needs source code: lint or run the script.", needs="code"),
    "code": NotChecked("It needs data: audit a table, or run the script.", needs="data"),
}
UNDER_A_RANDOM_SPLIT = "Under a random split, "
_NO_SPLIT = NotChecked(
    "No split was given, so no folds were judged. Give yours with --cv, --folds or --holdout.",
    hides_a_fault=True,
)


def out_of_reach(kind: Kind, rules: Rules, path: str) -> list[NotChecked]:
    """Return an entry for each rule that this kind of input cannot show."""
    others = (rule for rule in rules if kind not in pages.rule(rule).reads)
    return [_OUT_OF_REACH[kind]._replace(rule=rule, path=path) for rule in others]


def run_checks(
    kind: Kind,
    facts: object,
    path: str,
    rules: Rules,
    is_dismissed: Callable[[Finding], bool] = lambda _: False,
) -> Outcome:
    applied = tuple(rule for rule in rules if kind in pages.rule(rule).reads)
    results = [(rule, result) for rule in applied for result in _results(kind, rule, facts)]
    found = [
        replace(finding, path=finding.locations[0].path if finding.locations else path)
        for _, finding in results
        if isinstance(finding, Finding)
    ]
    kept, covered = _one_a_cause([finding for finding in found if not is_dismissed(finding)])
    doubts = [
        doubt._replace(rule=rule, path=doubt.location.path if doubt.location else path)
        for rule, doubt in results
        if isinstance(doubt, NotChecked)
    ]
    moot = [why._replace(rule=rule) for rule, why in results if isinstance(why, NotApplicable)]
    return Outcome(
        path,
        sorted(kept, key=lambda f: (f.cell or 0, f.line or 0, -RANK[f.severity], not f.fixable_by_splitter)),
        list(dict.fromkeys(doubts)),
        applied,
        list(dict.fromkeys(said for _, said in results if isinstance(said, Statement))),
        list(filter(is_dismissed, found)),
        [entry._replace(path=path) for entry in moot + covered],
        tuple(rule for rule in pages.rule_names() if rule not in rules and kind in pages.rule(rule).reads),
    )


def without_a_split(outcome: Outcome) -> Outcome:
    """Keep what a random split shows about the rows, and no judgement of folds that nobody chose."""
    idle = [rule for rule in outcome.rules if pages.rule(rule).needs_a_split]
    findings = [
        replace(f, message=UNDER_A_RANDOM_SPLIT + lower_first(f.message)) if f.fixable_by_splitter else f
        for f in outcome.findings
        if f.rule not in idle
    ]
    return replace(
        outcome,
        findings=findings,
        not_checked=[_NO_SPLIT._replace(rule=rule, path=outcome.path) for rule in idle or [""]]
        + [entry for entry in outcome.not_checked if entry.rule not in idle],
    )


def _results(kind: Kind, rule: str, facts: object) -> Iterable[Result]:
    try:
        yield from import_module(f"cvaudit.checks.{kind}.{rule.replace('-', '_')}").check(facts)
    except Exception as error:  # one rule's fault must not hide the other rules' findings
        yield NotChecked(f"The rule crashed, which is a bug in cvaudit ({describe(error)}).", crashed=True)


def _one_a_cause(findings: list[Finding]) -> tuple[list[Finding], list[NotApplicable]]:
    covering = [finding for finding in findings if finding.covers]
    kept, covers = [], {}
    for finding in findings:
        graver = (other for other in covering if RANK[other.severity] >= RANK[finding.severity])
        if cover := next((other for other in graver if finding.cause in other.covers), None):
            covers[finding.rule] = cover.rule
        else:
            kept.append(finding)
    silenced = sorted(covers.keys() - {finding.rule for finding in kept})
    return kept, [covered_by(covers[rule])._replace(rule=rule) for rule in silenced]
