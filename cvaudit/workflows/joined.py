"""Joins the audits of the tables that scripts read with the linter's findings."""

import os
from dataclasses import replace
from functools import partial

from cvaudit.checks.causes import Causes, once_for_a_table
from cvaudit.model import Audit, Followed, NotChecked, Outcome, Problem
from cvaudit.options import Keep
from cvaudit.progress import progress
from cvaudit.report import Report
from cvaudit.workflows.following import NO_TABLE, Follower
from cvaudit.workflows.linking import Linted, Results, is_within, judged_elsewhere


def with_data(
    report: Report, results: Results, files: list[str], follower: Follower, keep: Keep
) -> tuple[Report, list[str]]:
    """`files` are those that were asked for. Also return the tables that were audited."""
    wanted, followed = set(files), dict[str, Followed]()
    scripts = [path for path, linted in results.items() if path in wanted or _calls_into(linted, wanted)]
    with progress("Following scripts to their tables", len(scripts)) as task:
        for path in scripts:
            followed[path] = _followed(path, results[path], follower, keep)
            task.done += 1
    audits = [
        audit
        for path, each in followed.items()
        for audit in each.audits
        if path in wanted or os.path.abspath(audit.path) in wanted
    ]
    callers = [path for path, each in followed.items() if each.audits or (each.gaps and path in wanted)]
    called = judged_elsewhere(results, callers)
    gaps = {
        results[path].outcome.path: _gaps(path, followed[path], called[path])
        for path in scripts
        if path in wanted
    }
    audits, outcomes = _joined(audits, report.files, follower)
    outcomes = [replace(each, not_checked=each.not_checked + gaps.get(each.path, [])) for each in outcomes]
    # The rules that only data shows are left out for the first reason, or else not at all.
    skipped = [] if audits else report.skipped
    if first := next((gap for own in gaps.values() for gap in own), None):
        skipped = [entry._replace(reason=first.reason, location=first.location) for entry in report.skipped]
    problems = report.problems + _misdeclared([each for each in followed.values() if each.audits])
    tables = [table for each in followed.values() for table in each.tables]
    return Report(audits, outcomes, problems, skipped), tables


def _misdeclared(audited: list[Followed]) -> list[Problem]:
    """A declared column need not be in each script's table, but it must be in some."""
    return [
        Problem(first.audits[0].path, f"No split has the declared {role}. {why}")
        for first in audited[:1]
        for role, why in first.undeclared.items()
        if all(role in each.undeclared for each in audited)
    ]


def _calls_into(linted: Linted, files: set[str]) -> bool:
    return any(os.path.abspath(path) in files for path, _, _ in linted.followed)


def _followed(path: str, linted: Linted, follower: Follower, keep: Keep) -> Followed:
    followed = Followed()
    if linted.reads_a_table:
        steps = [finding for finding in linted.outcome.findings if finding.subject.kind == "step"]
        subject = path, linted.held_out, [(finding.severity, finding.locations) for finding in steps]
        followed = keep(subject, partial(follower.follow, path, linted.held_out, steps))
    elif linted.held_out:
        followed.leave(NO_TABLE, linted.held_out, linted.held_out)
    return followed


def _gaps(path: str, followed: Followed, called: set[tuple[int, int]]) -> list[NotChecked]:
    """A helper's function has its real rows, or its real gap, where another script calls it."""
    gaps = (
        gap
        for gap, split in followed.gaps
        if gap.crashed or os.path.abspath(split.path) != path or not is_within(split.line, called)
    )
    return list(dict.fromkeys(gaps))


def _joined(
    audits: list[Audit], linted: list[Outcome], follower: Follower
) -> tuple[list[Audit], list[Outcome]]:
    joined, files = [], list(linted)
    for path in dict.fromkeys(audit.path for audit in audits):
        touching = [position for position, outcome in enumerate(files) if _touches(outcome, path)]
        causes = Causes(follower.source, [files[position] for position in touching])
        own, outcomes = causes.join([audit for audit in audits if audit.path == path])
        for position, outcome in zip(touching, outcomes, strict=True):
            files[position] = outcome
        joined += once_for_a_table(own)
    return joined, files


def _touches(outcome: Outcome, path: str) -> bool:
    findings = (*outcome.findings, *outcome.dismissed)
    return outcome.path == path or any(place.path == path for each in findings for place in each.locations)
