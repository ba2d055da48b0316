"""Follows one script to its tables, and audits its splits there."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cvaudit.errors import InputError, describe
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Finding, Followed, Location, NotChecked
from cvaudit.options import DataOptions
from cvaudit.plan.steps import MISSING, Plan
from cvaudit.static.facts import Site
from cvaudit.static.source.project import Project
from cvaudit.static.source.reader import Source
from cvaudit.workflows.startup import lasting_imports, one_blas_thread

if TYPE_CHECKING:
    from cvaudit.workflows.planned_splits import PlanAuditor

NO_TABLE = "The rows could not be traced to a table file, so only the code was checked. Use cvaudit run."
_TOO_MUCH = "The script does too much for its table to be followed. Use cvaudit run."


class Follower:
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

    def locate(self, site: Site, label: str = "") -> Location:
        source = self.source(site.path)
        return (
            source.location(site.line, site.cell or None, label) if source else Location(site.path, site.line)
        )

    def follow(self, path: str, held_out: Location | None, steps: list[Finding]) -> Followed:
        """`held_out` is where the linter saw a split, and `steps` are the leaking steps that it found."""
        from cvaudit.plan.making import make_plan

        followed = Followed()
        try:
            script = self._project.source(path)
            plan = make_plan(self._project, script, self._data.tables, lambda step: self.auditor.peek(step))
            if plan.reads:
                followed = self.auditor.audit(plan, steps)
            for reason, site, split in self._gaps(plan):
                followed.leave(reason, self.locate(site), self.locate(split))
        except Exception as error:  # one script's fault must not hide the findings of the others
            reason = f"Following its table crashed, which is a bug in cvaudit ({describe(error)})."
            place = held_out or Location(self._project.shown(path), 1)
            followed.gaps.append((NotChecked(reason, "", place.path, True, "data", place), place))
        if self._auditor:
            self._auditor.forget_the_script()
        if held_out and not (followed.audits or followed.gaps):
            followed.leave(NO_TABLE, held_out, held_out)
        return followed

    def _gaps(self, plan: Plan) -> Iterator[tuple[str, Site, Site]]:
        """Yield what is known without a look at a table: why, where, and which split it concerns."""
        if plan.stopped_at:
            yield _TOO_MUCH, plan.stopped_at, plan.stopped_at
        splits = [(split.site, split.arrays[0]) for split in plan.splits]
        for site, rows in [] if plan.reads else splits or [(fit.site, fit.X) for fit in plan.fits]:
            if missing := next((step for step in rows.history() if step.op == MISSING), None):
                yield missing.options["why"], missing.site, site
