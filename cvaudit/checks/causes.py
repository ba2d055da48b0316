"""Joins what the data and the source code show, so that each cause has one finding."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cache

from cvaudit.knowledge import pages
from cvaudit.model import RANK, Audit, Finding, Location, NotApplicable, Outcome
from cvaudit.static.source.comments import Dismissals
from cvaudit.static.source.reader import Source

SPLIT_HERE, SEARCHED_HERE = "split here", "searched here"


class Causes:
    """`source` gives the code of a path, and `linted` is empty when no code was linted."""

    def __init__(self, source: Callable[[str], Source | None], linted: list[Outcome]) -> None:
        self._source, self._linted = source, linted
        self._statement = cache(lambda location: _statement(location, source(location.path)))
        self._dismissals = cache(lambda path: (code := source(path)) and Dismissals(code))

    def join(self, audits: list[Audit]) -> tuple[list[Audit], list[Outcome]]:
        audits = [self._without_dismissed(self._quoted(audit)) for audit in _without_repeats(audits)]
        if not self._linted:
            return list(map(without_a_promise, audits)), []
        seen = [finding for audit in audits for finding in audit.findings]
        fates: dict[int, Finding | NotApplicable] = {}  # what becomes of a finding on the data
        files = []
        for outcome in self._linted:
            kept = [static for static in outcome.findings if not self._is_absorbed(static, seen, fates)]
            silent = tuple(rule for rule in outcome.rules if all(finding.rule != rule for finding in seen))
            files.append(replace(outcome, findings=kept, rules=silent))
        only_in_code = [finding for outcome in files for finding in outcome.findings]
        return [self._beside_code(audit, fates, only_in_code) for audit in audits], files

    def _quoted(self, audit: Audit) -> Audit:
        """A running program knows its line, and only the source knows the whole statement."""

        def whole(place: Location) -> Location:
            code = self._source(place.path)
            return (
                place._replace(statement=code.location(place.line, place.cell).statement) if code else place
            )

        return replace(
            audit, findings=[replace(f, locations=list(map(whole, f.locations))) for f in audit.findings]
        )

    def _without_dismissed(self, audit: Audit) -> Audit:
        in_code = [finding for outcome in self._linted for finding in outcome.dismissed]
        kept, dismissed, twins = [], [], []
        for seen in audit.findings:
            # The linter may place the same finding on another line, such as where the splitter is made.
            if twin := next(
                (f for f in in_code if f.rule == seen.rule and self._is_one_cause(f, seen)), None
            ):
                twins.append(NotApplicable(f"It is dismissed at {twin.locations[0]}.", seen.rule, audit.path))
            elif (comments := self._dismissals(seen.path)) and comments(seen):
                dismissed.append(seen)
            else:
                kept.append(seen)
        gone = {finding.rule for finding in audit.findings} - {finding.rule for finding in kept}
        advice = replace(audit.recommendation, remaining=sorted({*audit.recommendation.remaining} - gone))
        moot = audit.not_applicable + twins
        return replace(audit, findings=kept, dismissed=dismissed, not_applicable=moot, recommendation=advice)

    def _is_one_cause(self, static: Finding, seen: Finding) -> bool:
        if seen.rule not in (static.rule, *pages.rule(static.rule).same_cause):
            return False
        if _is_a_search_seen_alone(static, seen) and seen.locations[0].label != SEARCHED_HERE:
            return False
        if static.subject.kind == "step" and not _is_trace(seen):
            # The linter looks inside a step of the user's own, while the run sees it called.
            places = [static.locations[0], *(p for p in static.locations if p.label == "called here")]
            is_own = static.locations[0].path != seen.locations[0].path
            return self._statement(seen.locations[0]) in map(
                self._statement, places if is_own else places[:1]
            )
        # Of a target that is computed from a feature, the linter knows only the target's name.
        names = seen.subject.name, seen.evidence.get("target")
        if static.subject.kind == seen.subject.kind == "feature" and static.subject.name in names:
            return True
        if _is_trace(seen) and RANK[seen.severity] > RANK[static.severity]:
            return False
        return not set(map(self._statement, static.locations)).isdisjoint(
            map(self._statement, seen.locations)
        )

    def _is_absorbed(
        self, static: Finding, seen: list[Finding], fates: dict[int, Finding | NotApplicable]
    ) -> bool:
        """Keep whichever says more of a finding in the code and those on the data of the same cause."""
        twins = [finding for finding in seen if self._is_one_cause(static, finding)]
        lesser = [twin for twin in twins if _is_trace(twin) or _is_a_search_seen_alone(static, twin)]
        for twin in (*lesser, *(finding for finding in seen if self._makes_its_column(static, finding))):
            fates[id(twin)] = NotApplicable(f"Covered by the finding at {static.locations[0]}.", twin.rule)
        if len(twins) == 1 and not lesser:
            better = twin = twins[0]
            same_split = self._statement(twin.locations[-1]) == self._statement(static.locations[-1])
            if static.subject.kind == "step" and same_split:
                better = replace(better, fix=static.fix)  # it has the user's own names
            # What the folds do to groups and time, only the data can tell.
            if RANK[static.severity] > RANK[twin.severity] and static.subject.kind != "structure":
                better = replace(better, severity=static.severity, message=static.message)
            fates[id(twin)] = better
        return len(lesser) < len(twins)

    def _makes_its_column(self, static: Finding, seen: Finding) -> bool:
        """Whether a leaking step in the code assigns a feature that the values show to leak."""
        if static.rule == seen.rule or not (static.taints_features and seen.subject.kind == "feature"):
            return False
        at, code = static.locations[0], self._source(static.path)
        targets = getattr(code and code.statement(at.line, at.cell), "targets", ())
        names = (getattr(getattr(target, "slice", None), "value", None) for target in targets)
        return RANK[static.severity] >= RANK[seen.severity] and any(name in seen.columns for name in names)

    def _beside_code(
        self, audit: Audit, fates: dict[int, Finding | NotApplicable], in_code: list[Finding]
    ) -> Audit:
        """Keep an audit from calling sound what the source code shows is not."""
        results = [fates.get(id(finding), finding) for finding in audit.findings]
        place = self._statement(audit.location)
        failed = {finding.rule for finding in in_code if place in map(self._statement, finding.locations)}
        steps = [f for f in in_code if any(at.path == audit.path for at in f.locations)]
        moved = [each._replace(path=audit.path) for each in results if isinstance(each, NotApplicable)]
        joined = replace(
            audit,
            findings=[each for each in results if isinstance(each, Finding)],
            not_checked=[entry for entry in audit.not_checked if entry.needs != "code"],
            not_applicable=audit.not_applicable + moved,
            rules=tuple(rule for rule in audit.rules if rule not in failed),
        )
        return without_a_promise(joined, steps)


def without_a_promise(audit: Audit, in_code: Iterable[Finding] = ()) -> Audit:
    """Withhold the expected score while a leak is left that the measurement did not take out."""
    left = [f for f in (*audit.findings, *in_code) if f.taints_features and "inflation" not in f.evidence]
    if not (left and audit.measurement):
        return audit
    first = left[0]
    leak = f"{first.rule} at {first.locations[0]}" if first.locations else first.rule
    return replace(audit, measurement=audit.measurement.without_a_promise(leak))


def _is_trace(seen: Finding) -> bool:
    """Whether the values show a step, whose line they do not tell."""
    return seen.subject.kind == "step" and seen.locations[0].label in (SPLIT_HERE, SEARCHED_HERE)


def _is_a_search_seen_alone(static: Finding, seen: Finding) -> bool:
    return static.subject.kind == "inner folds" and seen.rule != static.rule


def _without_repeats(audits: list[Audit]) -> list[Audit]:
    """Keep the gravest of the findings that repeat each other, and of a line's audits, those that add one."""

    def cause(finding: Finding, audit: Audit) -> Hashable:
        if finding.subject.kind == "splitter" and audit.folds > 1:
            return finding.rule, audit.splitter
        return finding.rule, finding.locations[0][:3], tuple(finding.columns), finding.evidence.get("step")

    gravest: dict[Hashable, Finding] = {}
    for key, finding in ((cause(f, audit), f) for audit in audits for f in audit.findings):
        if RANK[finding.severity] > RANK[gravest.setdefault(key, finding).severity]:
            gravest[key] = finding
    kept, lines = [], set()
    for audit in audits:
        firsts = [(finding, gravest[cause(finding, audit)]) for finding in audit.findings]
        own = [finding for finding, first in firsts if first is finding]
        repeats = [
            NotApplicable(f"Covered by the finding at {first.locations[0]}.", finding.rule, audit.path)
            for finding, first in firsts
            if first is not finding
        ]
        line = audit.location, audit.splitter.partition("(")[0]
        if own or line not in lines or audit.gaps:
            kept.append(replace(audit, findings=own, not_applicable=audit.not_applicable + repeats))
        lines.add(line)
    return kept


def _statement(location: Location, code: Source | None) -> Hashable:
    """Return what is equal for the lines of one statement, since a call can span several."""
    node = code and code.statement(location.line, location.cell)
    return location.path, location.cell, node.lineno if node else location.line


def once_for_a_table(audits: list[Audit]) -> list[Audit]:
    """A script that splits one table several times has each of its faults once, with all of those lines."""
    firsts: dict[Hashable, Finding] = {}
    kept = []
    for audit in audits:
        table = next((statement for statement in audit.statements if statement.kind == "read"), None)
        own: list[Finding] = []
        covered = []
        for finding in (replace(each, locations=list(each.locations)) for each in audit.findings):
            first = firsts.setdefault((table, finding.rule, finding.severity, finding.subject), finding)
            if first is finding or any(first is each for each in own) or finding.subject.kind == "step":
                own.append(finding)
                continue
            covered.append(
                NotApplicable(f"Covered by the finding at {first.locations[0]}.", finding.rule, audit.path)
            )
            if len(first.locations) < 4 and all(at[:3] != finding.locations[0][:3] for at in first.locations):
                first.locations.append(finding.locations[0]._replace(label="and here"))
        kept.append(replace(audit, findings=own, not_applicable=audit.not_applicable + covered))
    return kept
