"""Audits the tables that scripts read, and joins the findings with the linter's."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from cvaudit.checks.causes import Causes, once_for_a_table
from cvaudit.errors import InputError, describe
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Audit, Finding, Location, NotChecked, Problem
from cvaudit.options import DataOptions
from cvaudit.plan.steps import MISSING, Plan, Step
from cvaudit.report import Report
from cvaudit.static.source.project import Project
from cvaudit.static.source.reader import Source
from cvaudit.workflows.linking import Results
from cvaudit.workflows.startup import lasting_imports, one_blas_thread

if TYPE_CHECKING:
    from cvaudit.workflows.planned_splits import PlanAuditor

# A script's audits, why any of its splits were not audited and where those are, and the tables that it read.
Followed = tuple[list[Audit], list[tuple[NotChecked, Location]], list[Problem], list[str]]


_NO_TABLE = "The rows could not be traced to a table file, so only the code was checked. Use cvaudit run."


class _Follower:
    def __init__(self, project: Project, rules: Rules, data: DataOptions) -> None:
        self._project, self._rules, self._data = project, rules, data
        self._auditor: PlanAuditor | None = None

    @property
    def auditor(self) -> "PlanAuditor":
        """pandas is imported only once a table has been found."""
        if self._auditor is None:
            if not self._data.measure:
                one_blas_thread()
            with lasting_imports():
                from cvaudit.workflows.planned_splits import PlanAuditor
            self._auditor = PlanAuditor(self._rules, self._data, self.locate, self.source)
        return self._auditor

    def source(self, path: str) -> Source | None:
        try:
            return self._project.source(os.path.abspath(path))
        except InputError:
            return None

    def locate(self, site: Any, label: str = "") -> Location:
        source = self.source(site.path)
        return (
            source.location(site.line, site.cell or None, label) if source else Location(site.path, site.line)
        )

    def follow(self, path: str, first: Location | None, in_code: list[Finding]) -> Followed:
        from cvaudit.plan.making import make_plan

        try:
            plan = make_plan(
                self._project,
                self._project.source(path),
                self._data.tables,
                lambda step: self.auditor.peek(step),
            )
            audits, gaps, problems = (
                self.auditor.audit(plan, in_code)
                if plan.reads
                else ([], list(self._without_a_table(plan)), [])
            )
        except Exception as error:  # one script's fault must not hide the findings of the others
            reason = f"Following its table crashed, which is a bug in cvaudit ({describe(error)})."
            place = first or Location(self._project.shown(path), 1)
            return [], [(_gap(reason, place)._replace(crashed=True), place)], [], []
        finally:
            if self._auditor:
                self._auditor.forget_the_script()
        if plan.stopped_at:
            place = self.locate(plan.stopped_at)
            gaps.append(
                (
                    _gap("The script does too much for its table to be followed. Use cvaudit run.", place),
                    place,
                )
            )
        elif first and not (audits or gaps or problems):
            gaps.append(
                (
                    _gap(_NO_TABLE, first),
                    first,
                )
            )
        return audits, gaps, problems, [step.args[1]["path"] for step in plan.reads if audits]

    def _without_a_table(self, plan: Plan) -> Iterator[tuple[NotChecked, Location]]:
        scored = [(fit.site, fit.X) for fit in plan.fits]
        for site, rows in [(split.site, split.arrays[0]) for split in plan.splits] or scored:
            history: list[Step] = rows.history()
            if missing := next((step for step in history if step.op == MISSING), None):
                yield _gap(missing.options["why"], self.locate(missing.site)), self.locate(site)


def _gap(reason: str, place: Location) -> NotChecked:
    return NotChecked(reason, path=place.path, needs="data", location=place)


def with_data(
    report: Report,
    project: Project,
    results: Results,
    files: list[str],
    rules: Rules,
    data: DataOptions,
    keep: Callable[..., Any],
) -> tuple[Report, list[str]]:
    """Also return the named tables that stood for a script's own."""
    follower, wanted = _Follower(project, rules, data), set(files)
    audits: list[Audit] = []
    gaps: list[tuple[str, NotChecked, Location]] = []
    used: set[str] = set()
    for path, linted in results.items():
        if wanted.isdisjoint([path, *(os.path.abspath(each) for each, _, _ in linted.followed)]):
            continue
        steps = [finding for finding in linted.outcome.findings if finding.subject.kind == "step"]
        if linted.reads_a_table:
            subject = path, linted.held_out, [(finding.severity, finding.locations) for finding in steps]
            found, missed, problems, tables = keep(
                subject, partial(follower.follow, path, linted.held_out, steps)
            )
        elif linted.held_out:
            found, missed, problems, tables = (
                [],
                [(_gap(_NO_TABLE, linted.held_out), linted.held_out)],
                [],
                [],
            )
        else:
            continue
        audits += [audit for audit in found if not wanted.isdisjoint([path, os.path.abspath(audit.path)])]
        gaps += [(linted.outcome.path, gap, split) for gap, split in missed if path in wanted]
        report.problems += problems
        used.update(tables)
    # A helper's split has its real rows where a script calls it.
    done = {audit.location[:3] for audit in audits if audit.location}
    gaps = [(path, gap, split) for path, gap, split in gaps if gap.crashed or split[:3] not in done]
    report = _joined(report, audits, follower) if audits else report
    report.files = [
        replace(
            each,
            not_checked=[*each.not_checked, *dict.fromkeys(g for path, g, _ in gaps if path == each.path)],
        )
        for each in report.files
    ]
    if gaps:
        first = gaps[0][1]
        report.skipped = [
            entry._replace(reason=first.reason, location=first.location) for entry in report.skipped
        ]
    return report if gaps else replace(report, skipped=[]), [
        path for path in data.tables if os.path.abspath(path) in used
    ]


def _joined(report: Report, audits: list[Audit], follower: _Follower) -> Report:
    files, joined = list(report.files), []
    for path in dict.fromkeys(audit.path for audit in audits):
        touching = [
            position
            for position, outcome in enumerate(files)
            if path
            in (
                outcome.path,
                *(at.path for f in (*outcome.findings, *outcome.dismissed) for at in f.locations),
            )
        ]
        causes = Causes(follower.source, [files[position] for position in touching])
        own, outcomes = causes.join([audit for audit in audits if audit.path == path])
        for position, outcome in zip(touching, outcomes, strict=True):
            files[position] = outcome
        joined += once_for_a_table(own)
    return replace(report, audits=joined, files=files)
