"""The report, and one module a format. Each of those has `render(report)`, and sees only the Report."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING

from cvaudit.errors import FindingsError
from cvaudit.model import (
    RANK,
    Audit,
    FailOn,
    Finding,
    NotChecked,
    Notice,
    Outcome,
    Problem,
    Recommendation,
    VerdictKind,
)
from cvaudit.report.output import write_whole

if TYPE_CHECKING:
    from cvaudit.measure.result import Measurement


@dataclass(repr=False)
class Report:
    audits: list[Audit] = field(default_factory=list)
    files: list[Outcome] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[NotChecked] = field(default_factory=list)  # holds for the report as a whole
    command: str = ""
    notices: list[Notice] = field(default_factory=list)  # on the baseline
    needs_an_audit: bool = False  # a run that saw nothing has not done what was asked

    @property
    def outcomes(self) -> list[Outcome]:
        return [*self.audits, *self.files]

    @property
    def findings(self) -> list[Finding]:
        return [finding for outcome in self.outcomes for finding in outcome.findings]

    @property
    def not_checked(self) -> list[NotChecked]:
        return [entry for outcome in self.outcomes for entry in outcome.not_checked] + self.skipped

    @property
    def dismissed(self) -> list[Finding]:
        """The findings that a comment or the baseline accepts."""
        return [finding for outcome in self.outcomes for finding in outcome.dismissed]

    @property
    def verdict(self) -> VerdictKind:
        from cvaudit.report.verdict import judge

        return judge(self).kind

    @property
    def complete(self) -> bool:
        """Whether every input was read and no rule crashed."""
        return not self.problems and not any(entry.crashed for entry in self.not_checked)

    @property
    def ok(self) -> bool:
        """Whether the audit was completed with no warning and no error."""
        return self.exit_status() == 0

    @property
    def recommendation(self) -> Recommendation | None:
        return self.audits[0].recommendation if self.audits else None

    @property
    def shared_with_test(self) -> list[str]:
        """What test rows without labels share with the training rows. The folds may imitate it."""
        said = (text for audit in self.audits if audit.pictures for text in audit.pictures.shared_with_test)
        return list(dict.fromkeys(said))

    @property
    def measurement(self) -> Measurement | None:
        return self.audits[0].measurement if self.audits else None

    def exit_status(self, fail_on: FailOn = "warning") -> int:
        if not self.complete or (
            self.needs_an_audit and not (self.audits or self.findings or self.dismissed)
        ):
            return 2
        return int(any(RANK[finding.severity] >= RANK[fail_on] for finding in self.findings))

    def extend(self, other: Report) -> None:
        self.audits += other.audits
        self.files += other.files
        self.problems += other.problems
        self.skipped += other.skipped

    def raise_for_findings(self, fail_on: FailOn = "warning") -> None:
        if self.exit_status(fail_on):
            raise FindingsError(self.render("concise"))

    def to_text(self, verbose: bool = False) -> str:
        """Return what `print(report)` shows; with `verbose`, also the method and the state of every rule."""
        from cvaudit.report.text import render

        return render(self, verbose=verbose)

    def to_json(self, path: str | PathLike[str] | None = None) -> str:
        """Return the report as JSON text, and write it to `path` if one is given."""
        return self.render("json", path)

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the report as one offline page, and write it to `path` if one is given."""
        return self.render("html", path)

    def __repr__(self) -> str:
        return self.render("text")

    def _repr_html_(self) -> str:
        return self.render("jupyter")

    def render(self, output_format: str, path: str | PathLike[str] | None = None) -> str:
        """Return the report in a format, and write it to `path` if one is given."""
        text: str = import_module(f"cvaudit.report.{output_format}").render(self)
        if path is not None:
            write_whole(path, output_format, text)
        return text
