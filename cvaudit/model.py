"""What an audit produces. Standard library only, and nothing here holds a raw row."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from cvaudit.errors import FindingsError

if TYPE_CHECKING:
    from os import PathLike

    from cvaudit.measure.result import Cost, Measurement
    from cvaudit.report.pictures.result import Pictures

Severity = Literal["error", "warning", "note"]
FailOn = Literal["error", "warning", "never"]
RANK = {"note": 0, "warning": 1, "error": 2, "never": 3}


class Location(NamedTuple):
    """A line of code. Lines and cells count from 1; in a notebook, `line` counts within `cell`."""

    path: str
    line: int
    cell: int | None = None
    source: str = ""
    label: str = ""  # what happens there: "fitted here", "split here"

    def __str__(self) -> str:
        cell = "" if self.cell is None else f":cell {self.cell}"
        return f"{self.path}{cell}:{self.line}"


@dataclass
class Finding:
    rule: str
    severity: Severity
    message: str
    fix: str
    columns: list[str] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)  # plain JSON values
    locations: list[Location] = field(default_factory=list)  # the mistake first
    path: str = ""  # the engine fills it in
    # A finding is dropped when another, at least as severe, covers its cause.
    cause: str = ""
    covers: tuple[str, ...] = ()
    stays: bool = False  # about the data or the pipeline: no splitter removes it

    @property
    def line(self) -> int | None:
        return self.locations[0].line if self.locations else None

    @property
    def cell(self) -> int | None:
        return self.locations[0].cell if self.locations else None

    @property
    def is_alarm(self) -> bool:
        return self.severity != "note"


class NotChecked(NamedTuple):
    """Why a rule could not judge all of its input. A check gives the reason; the engine adds the rest."""

    reason: str
    rule: str = ""
    path: str = ""
    crashed: bool = False


class Statement(NamedTuple):
    """Something that the reader should know about how the audit was done."""

    kind: Literal["declared", "inferred", "assumed", "sampled", "left out", "read", "folds"]
    text: str


class Problem(NamedTuple):
    """An input that could not be audited as asked. It makes the exit status 2."""

    path: str
    message: str


@dataclass
class Outcome:
    """How every selected rule ended on one input."""

    path: str
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)


@dataclass
class Recommendation:
    """A splitter, or with `splitter` None, the reason why no valid one exists."""

    reason: str
    splitter: str | None = None
    code: str | None = None
    load: str | None = None
    verified: bool = False
    unchanged: bool = False  # the proposed splitter was sound
    remaining: list[str] = field(default_factory=list)  # rules that still fail under it
    alternatives: list[Recommendation] = field(default_factory=list)
    cv: Any = field(default=None, repr=False, compare=False)
    groups: Any = field(default=None, repr=False, compare=False)


@dataclass(kw_only=True)
class Audit(Outcome):
    """The outcome for one set of rows and folds."""

    rows: int
    task: str | None
    target: list[str]
    metric: str | None
    splitter: str
    splitter_assumed: bool
    folds: int
    groups: list[str]
    time: list[str]
    recommendation: Recommendation
    location: Location | None = None  # the splitting call, in a run
    cost: Cost | None = None
    measurement: Measurement | None = None
    pictures: Pictures | None = field(default=None, repr=False)


@dataclass(repr=False)
class Report:
    audits: list[Audit] = field(default_factory=list)
    files: list[Outcome] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[NotChecked] = field(default_factory=list)  # holds for the report as a whole
    command: str = ""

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
    def measurement(self) -> Measurement | None:
        return self.audits[0].measurement if self.audits else None

    def exit_status(self, fail_on: FailOn = "warning") -> int:
        if not self.complete:
            return 2
        return int(any(RANK[finding.severity] >= RANK[fail_on] for finding in self.findings))

    def extend(self, other: Report) -> None:
        self.audits += other.audits
        self.files += other.files
        self.problems += other.problems
        self.skipped += other.skipped

    def raise_for_findings(self, fail_on: FailOn = "warning") -> None:
        if self.exit_status(fail_on):
            raise FindingsError(self._render("concise"))

    def to_json(self, path: str | PathLike[str] | None = None) -> str:
        """Return the report as JSON text, and write it to `path` if one is given."""
        return self._render("json", path)

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the report as one offline page, and write it to `path` if one is given."""
        return self._render("html", path)

    def __repr__(self) -> str:
        return self._render("text")

    def _repr_html_(self) -> str:
        return self._render("jupyter")

    def _render(self, output_format: str, path: str | PathLike[str] | None = None) -> str:
        from cvaudit.report import render

        return render(self, output_format, path)
