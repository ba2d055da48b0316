"""Runs the selected checks on one input, isolates their crashes, and keeps one finding a cause."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any, Literal

from cvaudit import checks
from cvaudit.errors import describe
from cvaudit.knowledge import rules as catalog
from cvaudit.model import RANK, Finding, NotChecked, Outcome, Statement

Kind = Literal["data", "code"]
Check = Callable[[Any], Iterable[Finding | NotChecked | Statement]]
Rules = tuple[str, ...]

_NEEDS = {
    "data": "It needs source code: lint or run the script.",
    "code": "It needs data: audit a table, or run the script.",
}


def select_rules(select: Iterable[str] = (), ignore: Iterable[str] = ()) -> Rules:
    """Return the rules to apply. Each entry is a name, or several joined by commas."""

    def names(entries: Iterable[str]) -> set[str]:
        entries = [entries] if isinstance(entries, str) else entries
        return {catalog.known_rule(name) for entry in entries for name in entry.replace(",", " ").split()}

    return tuple(sorted((names(select) or set(catalog.rule_names())) - names(ignore)))


@cache
def _check(kind: Kind, rule: str) -> Check | None:
    module = rule.replace("-", "_")
    if not os.path.exists(os.path.join(checks.__path__[0], kind, f"{module}.py")):
        return None
    check: Check = import_module(f"cvaudit.checks.{kind}.{module}").check
    return check


def out_of_reach(kind: Kind, rules: Rules, path: str) -> list[NotChecked]:
    """Return an entry for each rule that this kind of input cannot show."""
    return [NotChecked(_NEEDS[kind], rule, path) for rule in rules if _check(kind, rule) is None]


def run_checks(
    kind: Kind, facts: object, path: str, rules: Rules, suppressed: Callable[[Finding], bool] | None = None
) -> Outcome:
    outcome = Outcome(path)
    for rule in rules:
        if (check := _check(kind, rule)) is None:
            continue
        passed = True
        for result in _results(check, facts):
            if isinstance(result, Statement):
                outcome.statements += [result] * (result not in outcome.statements)
            elif isinstance(result, NotChecked):
                outcome.not_checked.append(result._replace(rule=rule, path=path))
                passed = False
            elif suppressed and suppressed(result):
                outcome.statements.append(Statement("left out", f"A comment dismisses a {rule} finding."))
            else:
                outcome.findings.append(replace(result, path=path))
                passed = False
        if passed:
            outcome.passed.append(rule)
    _merge_causes(outcome)
    outcome.findings.sort(key=lambda f: (f.cell or 0, f.line or 0, -RANK[f.severity], f.stays))
    return outcome


def _results(check: Check, facts: object) -> Iterable[Finding | NotChecked | Statement]:
    try:
        yield from check(facts)
    except Exception as error:  # one rule's fault must not hide the other rules' findings
        yield NotChecked(f"The rule crashed, which is a bug in cvaudit ({describe(error)}).", crashed=True)


def _merge_causes(outcome: Outcome) -> None:
    covering = [finding for finding in outcome.findings if finding.covers]
    kept, covered_by = [], {}
    for finding in outcome.findings:
        covers = (
            other
            for other in covering
            if finding.cause in other.covers and RANK[other.severity] >= RANK[finding.severity]
        )
        if cover := next(covers, None):
            covered_by[finding.rule] = cover.rule
        else:
            kept.append(finding)
    outcome.findings = kept
    for rule in sorted(covered_by.keys() - {finding.rule for finding in kept}):
        reason = f"What it found has the same cause as the {covered_by[rule]} finding."
        outcome.not_checked.append(NotChecked(reason, rule, outcome.path))
