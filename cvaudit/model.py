"""What each stage of an audit produces. Standard library only, and nothing here holds a raw row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from cvaudit.words import listing

if TYPE_CHECKING:
    from cvaudit.measure.result import Cost, Measurement
    from cvaudit.report.pictures.result import Pictures

Severity = Literal["error", "warning", "note"]
FailOn = Literal["error", "warning", "never"]
VerdictKind = Literal["failed", "passed", "partial", "empty"]
State = Literal["failed", "passed", "dismissed", "not applicable", "not checked"]
RANK = {"note": 0, "warning": 1, "error": 2, "never": 3}


class Location(NamedTuple):
    """A line of code. Lines and cells count from 1; in a notebook, `line` counts within `cell`."""

    path: str
    line: int
    cell: int | None = None
    source: str = ""
    label: str = ""  # what happens there: "fitted here", "split here"
    statement: str = ""  # all of it, where `source` is one of several lines

    def __str__(self) -> str:
        cell = "" if self.cell is None else f":cell {self.cell}"
        return f"{self.path}{cell}:{self.line}"


class Subject(NamedTuple):
    """What a finding is about, by name only."""

    kind: Literal[
        "folds",
        "splitter",  # how the folds are drawn, whatever they hold
        "structure",  # an entity or a time axis
        "order",  # the column that the rows are sorted by
        "target",
        "feature",
        "step",  # preprocessing or resampling
        "inner folds",
        "noise",
        "tuning",
    ] = "folds"
    name: str = ""


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    fix: str
    columns: list[str] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)  # plain JSON values
    locations: list[Location] = field(default_factory=list)  # the mistake first
    path: str = ""  # the engine fills it in
    subject: Subject = Subject()  # noqa: RUF009
    # A finding is dropped when another, at least as severe, covers its cause.
    cause: str = ""
    covers: tuple[str, ...] = ()
    fixable_by_splitter: bool = True
    in_baseline: bool = False  # of a dismissed finding: the baseline accepts it, and no comment

    @property
    def line(self) -> int | None:
        return self.locations[0].line if self.locations else None

    @property
    def cell(self) -> int | None:
        return self.locations[0].cell if self.locations else None

    @property
    def is_alarm(self) -> bool:
        return self.severity != "note"

    @property
    def taints_features(self) -> bool:
        """Whether it makes the score too high under any folds."""
        return self.is_alarm and self.subject.kind in ("feature", "step")


class NotChecked(NamedTuple):
    """A rule applies, and the evidence was out of reach. A check gives the reason; the engine adds the rest.

    The reason says what could not be followed, and then how to get it checked.
    """

    reason: str
    rule: str = ""
    path: str = ""
    crashed: bool = False
    needs: Literal["code", "data", ""] = ""  # the other kind of input, where only that can show it
    location: Location | None = None  # the line that could not be followed
    hides_a_fault: bool = False  # on data: more than a limit of the rule, so the verdict is partial

    @property
    def is_gap(self) -> bool:
        """Whether it rules out the verdict `passed`, as every entry on a code file does."""
        return bool(not self.rule or self.location or self.hides_a_fault or self.crashed)


class NotApplicable(NamedTuple):
    """A rule has nothing to judge, as a regression has no classes."""

    reason: str
    rule: str = ""
    path: str = ""


def covered_by(rule: str) -> NotApplicable:
    """Return the result of a check whose subject another rule speaks for."""
    return NotApplicable(f"Covered by {rule}.")


class Statement(NamedTuple):
    """Something that the reader should know about how the audit was done."""

    kind: Literal["declared", "inferred", "assumed", "sampled", "left out", "read", "folds", "stand-in"]
    text: str


class Comment(NamedTuple):
    """A comment that dismisses findings."""

    location: Location
    rules: frozenset[str] | None  # None: every rule
    lines: range | None  # those that it covers in its cell; None: the whole file

    def dismisses(self, finding: Finding) -> bool:
        is_here = self.lines is None or (finding.cell == self.location.cell and finding.line in self.lines)
        return is_here and (self.rules is None or finding.rule in self.rules)


class Notice(NamedTuple):
    """A comment or a baseline entry that does nothing. It changes neither the verdict nor the status."""

    place: Location | str
    message: str


class Problem(NamedTuple):
    """An input that could not be audited as asked. It makes the exit status 2."""

    path: str
    message: str


@dataclass(frozen=True)
class Outcome:
    """How every selected rule ended on one input."""

    path: str
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    rules: tuple[str, ...] = ()  # those that were applied
    statements: list[Statement] = field(default_factory=list)
    dismissed: list[Finding] = field(default_factory=list)  # by a comment or the baseline
    not_applicable: list[NotApplicable] = field(default_factory=list)
    switched_off: tuple[str, ...] = ()  # rules for this kind of input that were not selected
    evaluations: int = 0  # in a code file: the models that it scores on held-out rows
    splits: int = 0  # in a code file: the calls that hold rows out
    comments: tuple[Comment, ...] = ()

    @property
    def notes(self) -> list[Statement]:
        """The statements, and one for each rule that a comment dismissed."""
        rules = dict.fromkeys(finding.rule for finding in self.dismissed if not finding.in_baseline)
        return [
            *self.statements,
            *(Statement("left out", f"A comment dismisses a {r} finding.") for r in rules),
        ]

    @property
    def gaps(self) -> list[NotChecked]:
        """What could not be followed."""
        return self.not_checked

    @property
    def is_empty(self) -> bool:
        return not (self.evaluations or self.splits or self.findings or self.dismissed or self.not_checked)

    def state(self, rule: str) -> tuple[State, list[str]] | None:
        """Return how a rule ended here, and why. None if it judges another kind of input."""
        doubts = [entry.reason for entry in self.not_checked if entry.rule == rule]
        if any(finding.rule == rule for finding in self.findings):
            return "failed", []
        if any(finding.rule == rule for finding in self.dismissed):
            return "dismissed", []
        if doubts or rule in self.switched_off:
            return "not checked", doubts or ["It is switched off."]
        if reasons := [entry.reason for entry in self.not_applicable if entry.rule == rule]:
            return "not applicable", reasons
        if rule not in self.rules:
            return None
        # What hid an evaluation hid it from every rule. A missing table hides nothing of the code.
        if unseen := [entry.reason for entry in self.not_checked if not (entry.rule or entry.needs)]:
            return "not checked", unseen[:1]
        if self.splits and not self.evaluations:
            return "not checked", ["Rows are split, but no model was seen to be scored on them."]
        if self.is_empty:
            return "not applicable", ["No split or scored model was found."]
        return "passed", []

    def judged(self, rule: str) -> bool:
        """Whether the rule looked here, so that a finding which it did not make is gone."""
        hidden = any(not gap.needs and gap.rule in ("", rule) for gap in self.gaps)
        return rule in self.rules and not hidden

    @property
    def passed(self) -> list[str]:
        return [rule for rule in self.rules if self.state(rule) == ("passed", [])]


@dataclass(frozen=True)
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
    when: str = ""  # which use it is for, where that is open: "For a new patient in the same period:"
    # What people copy: `code` in the user's own names, from the read call to the call that uses it.
    paste: str | None = None
    mends_code: str = ""  # what else `paste` changes, such as "fit SelectKBest inside them"
    is_one_fold: bool = False  # `paste` replaces a hold-out, and so takes only the last fold
    cv: Any = field(default=None, repr=False, compare=False)
    groups: Any = field(default=None, repr=False, compare=False)

    @property
    def is_news(self) -> bool:
        """Whether it asks for any change."""
        return not self.unchanged or bool(self.mends_code)


class Setting(NamedTuple):
    """What a paste must know of the audited call, besides its folds."""

    columns: tuple[str, ...] = ()  # of X, if it names them
    withheld: tuple[Any, ...] = ()  # those that were named as groups or time, which the model does not get
    leaking: tuple[str, ...] = ()  # those that give the target away
    frozen: tuple[str, ...] = ()  # parameters of the model that hold a step which was fitted beforehand
    is_indexed: bool = False  # X has a pandas index
    is_routed: bool = False  # metadata routing is on

    @property
    def mends(self) -> str:
        left_out = [f"leave out {listing(self.leaking, 3)}"] if self.leaking else []
        return listing(left_out + [f"fit {listing(self.frozen)} inside the folds"] * bool(self.frozen))

    def without_leaks(self, X: str) -> str:
        if not (dropped := [*self.withheld, *self.leaking]):
            return X
        return f"{X}.drop({'columns=' * self.is_indexed}{dropped!r})"


@dataclass(frozen=True, kw_only=True)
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
    location: Location | None = None  # the splitting call, where the audit came from code
    lacks_a_split: bool = False  # a table came alone, so a random split was tried
    from_python: bool = False  # the rows were passed as objects, and have no file to name
    setting: Setting = field(default=Setting(), repr=False)
    cost: Cost | None = None
    measurement: Measurement | None = None
    pictures: Pictures | None = field(default=None, repr=False)

    @property
    def gaps(self) -> list[NotChecked]:
        return [entry for entry in self.not_checked if entry.is_gap]

    @property
    def is_empty(self) -> bool:
        return False

    def advising(self, change: Callable[[Recommendation], Recommendation]) -> Audit:
        """Return it with the recommendation and each alternative changed, where they have code."""
        advice = self.recommendation
        first, *others = (change(each) if each.code else each for each in (advice, *advice.alternatives))
        return replace(self, recommendation=replace(first, alternatives=others))


@dataclass
class Followed:
    """What came of following one script to its tables."""

    audits: list[Audit] = field(default_factory=list)
    gaps: list[tuple[NotChecked, Location]] = field(default_factory=list)  # each with the split that it hides
    undeclared: dict[str, str] = field(default_factory=dict)  # why a declared role fits none of its splits
    tables: list[str] = field(default_factory=list)  # the files that the audits read

    def leave(self, reason: str, place: Location, split: Location) -> None:
        self.gaps.append((NotChecked(reason, path=place.path, needs="data", location=place), split))
