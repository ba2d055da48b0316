"""Audits each distinct split that a run recorded."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from cvaudit.checks.causes import SEARCHED_HERE, SPLIT_HERE
from cvaudit.data.folds import Watched
from cvaudit.errors import InputError, describe
from cvaudit.estimators.folds import undisturbed
from cvaudit.estimators.learning import parts
from cvaudit.knowledge.pages import Rules
from cvaudit.measure.result import Measuring
from cvaudit.model import Audit, Location, NotChecked, Problem, Statement
from cvaudit.options import Declaration
from cvaudit.report import Report
from cvaudit.runtime.comparisons import find_rivals, question
from cvaudit.runtime.lineage import Lineage
from cvaudit.runtime.recorder import MOST_TURNS, Recorder
from cvaudit.runtime.records import Lead, Site, Split, Training
from cvaudit.runtime.setup import NothingToAudit, Setup, set_up
from cvaudit.runtime.sketch import sketch
from cvaudit.runtime.usage import Usage
from cvaudit.words import count, listing
from cvaudit.workflows.audit import audit_facts

_ENOUGH_DRAWS = 3
_SHAPES_FOLDS = ("cv", "early_stopping", "func", "sampling_strategy")


class SplitAuditor:
    def __init__(
        self,
        rules: Rules,
        structure: dict[str, Any],
        measuring: Measuring | None,
        trains_unseen: Callable[[], bool],
    ) -> None:
        self._trains_unseen = trains_unseen
        self._rules, self._declared, self._measuring = rules, Declaration(**structure), measuring
        self._report = Report()
        self.leads: dict[Site, Lead] = {}
        self._done: dict[Hashable, Audit | None] = {}
        self._audited: Counter[Location] = Counter()
        self._also: dict[int, dict[Location, None]] = {}
        self._missing: list[dict[str, str]] = []
        self._draws: dict[Hashable, set[int]] = defaultdict(set)
        self._folded: dict[int, Location] = {}  # where so many rows were cross-validated
        self._tested: set[int] = set()  # the sizes of the training parts of scored hold-outs
        self._unused: dict[Location, Split] = {}  # no model was seen to use them
        self._seconds_left, self._lines_left = measuring.budget if measuring else 0, 1

    def audit(self, recorder: Recorder, drawn: list[Split], trainings: list[Training]) -> None:
        lineage = Lineage(recorder.applications)
        with undisturbed(), np.errstate(all="ignore"):
            splits = self._as_used(recorder, drawn, trainings, lineage)
            rivals = find_rivals(splits)
            for split in splits:
                self._draws[split.location, split.sketch.digest].add(_folds(split))
                if split.total > 1:
                    self._folded.setdefault(split.sketch.rows, split.location)
            self._tested |= {
                np.size(s.pairs[0][0]) for s in splits if s.total == 1 and s.predicted and s.pairs
            }
            splits = sorted(splits, key=lambda split: split not in rivals)
            for position, split in enumerate(splits):
                self._lines_left = len({later.location for later in splits[position:]})
                try:
                    self._consider(split, rivals.get(split), lineage, recorder)
                except InputError as error:
                    if isinstance(error, NothingToAudit) or not any(self._declared):
                        self._skip(split, describe(error))
                    else:
                        message = f"{split.call} at {split.location}: {describe(error)}"
                        self._report.problems.append(Problem(split.location.path, message))
                except Exception as error:  # one split's fault must not hide the findings of the others
                    self._skip(
                        split, f"Its audit crashed, which is a bug in cvaudit ({describe(error)}).", True
                    )

    def _as_used(
        self, recorder: Recorder, drawn: list[Split], trainings: list[Training], lineage: Lineage
    ) -> list[Split]:
        usage = Usage(lineage, recorder.frames.kept)
        try:
            splits = usage.splits(drawn, trainings)
        except Exception as error:  # the folds that were drawn can still be audited
            reason = f"Following the models crashed, which is a bug in cvaudit ({describe(error)})."
            self._report.skipped.append(NotChecked(reason, crashed=True))
            return drawn
        for location in usage.unmatched:
            self._leave(location, "The rows that this model was scored on could not be matched to its table.")
        return splits

    def _leave(self, location: Location, reason: str) -> None:
        if (entry := NotChecked(reason, path=location.path, location=location)) not in self._report.skipped:
            self._report.skipped.append(entry)

    def _skip(self, split: Split, reason: str, crashed: bool = False) -> None:
        entry = NotChecked(f"{split.call} at {split.location}: {reason}", "", split.location.path, crashed)
        if entry not in self._report.skipped:
            self._report.skipped.append(entry)

    def _consider(self, split: Split, rival: Location | None, lineage: Lineage, recorder: Recorder) -> None:
        if not split.pairs and (split.by_hand or split.splitter is None):
            raise NothingToAudit("It gave no folds.")
        # At one line, another seed is a repeat. At another line, only the very same folds are.
        model = tuple(use.columns for use in split.uses[:1]), tuple(reuse.key for reuse in split.reuses)
        asked = question(split), _what_matters(split), model
        at_line, anywhere = (asked, split.location, _splitter_kind(split)), (asked, _folds(split))
        if at_line in self._done:
            return
        if split.kind not in ("hold-out", "loop") and (twin := self._done.get(anywhere)):
            self._done[at_line] = twin
            if twin.location and split.location[:3] != twin.location[:3]:
                self._also.setdefault(id(twin), {})[split.location] = None
            return
        self._done[at_line] = None
        if self._audited[split.location] >= MOST_TURNS:
            recorder.repeats[split.location].missed += 1
            return
        self._audited[split.location] += 1
        self._done[at_line] = self._done[anywhere] = audit = self._audit(split, rival, lineage, recorder)
        self._report.audits.append(audit)

    def _audit(self, split: Split, rival: Location | None, lineage: Lineage, recorder: Recorder) -> Audit:
        watched = Watched(rival, self._why_no_estimate(split))
        if split.by_hand and not (split.uses or split.reuses or self._folds_beside(split)):
            self._unused[split.location] = split
        setup = set_up(split, lineage, recorder.frames.kept, self._declared, watched)
        self._missing.append(setup.missing)
        self._keep_leads(split)
        measuring = None if split.is_row_numbers else self._share_of_budget(setup)
        at = split.location._replace(label=SEARCHED_HERE if split.kind == "search" else SPLIT_HERE)
        started = time.monotonic()
        audit = audit_facts(setup.facts, self._rules, measuring, at)
        if self._measuring:
            from cvaudit.measure.measurement import unmeasured
            from cvaudit.measure.replay import replayed

            if not measuring:
                return unmeasured(
                    audit, "only row numbers were split." if split.is_row_numbers else "the budget was spent."
                )
            audit = replayed(audit, setup, lineage, measuring) if setup.leaks else audit
            self._seconds_left -= time.monotonic() - started
            if audit.measurement and "interrupted" in (audit.measurement.failure or ""):
                self._seconds_left = 0
        return audit

    def _keep_leads(self, split: Split) -> None:
        is_inner = split.sketch.rows in self._tested
        if split.site and not (is_inner and split.kind == "search"):
            self.leads[split.site] = Lead(split.location, 0, is_inner)
        asked = [
            use.training for use in split.uses if use.training.predictions and use.training.rows.y is not None
        ]
        for training in reversed({each.rows.location: each for each in reversed(asked)}.values()):
            if site := training.rows.site:
                self.leads.setdefault(site, Lead(training.rows.location, len(training.predictions), is_inner))

    def _folds_beside(self, split: Split) -> Location | None:
        sizes = split.sketch.rows, np.size(split.pairs[0][0]) if split.pairs else 0
        found = (self._folded[rows] for rows in sizes if rows in self._folded and split.total == 1)
        return next(found, None)

    def _why_no_estimate(self, split: Split) -> str:
        if split.total != 1:
            return ""
        if beside := self._folds_beside(split):
            return f"The hold-out is a final test, beside the folds at {beside}."
        if len(self._draws[split.location, split.sketch.digest]) >= _ENOUGH_DRAWS:
            return "The hold-out is drawn many times."
        return "" if split.predicted or self._trains_unseen() else "No model was scored on the hold-out."

    def _share_of_budget(self, setup: Setup) -> Measuring | None:
        if self._measuring is None or self._seconds_left <= 0:
            return None
        share = self._seconds_left / min(max(self._lines_left, 1), 4) / (2 if setup.leaks else 1)
        return replace(self._measuring, budget=max(round(share, 1), min(share, 0.1)))

    def _with_repeats(self, audit: Audit, recorder: Recorder) -> Audit:
        assert audit.location
        also, said = list(self._also.get(id(audit), ())), []
        if also:
            said.append(Statement("folds", f"The same rows and folds are used at {listing(also)}."))
        if (calls := recorder.repeats[audit.location._replace(label="")].calls) > 1:
            text = f"This line split {calls:,} times; those that differ only in the seed or the model"
            said.append(Statement("folds", f"{text} are audited as one."))
        places = [each._replace(label="and here") for each in also[:3]]
        findings = [replace(finding, locations=finding.locations + places) for finding in audit.findings]
        return replace(audit, findings=findings, statements=audit.statements + said)

    def report(self, recorder: Recorder) -> Report:
        report = self._report
        report.audits = [
            self._with_repeats(audit, recorder) for audit in sorted(report.audits, key=_position)
        ]
        for location, repeats in recorder.repeats.items():
            if repeats.missed:
                reason = (
                    f"{location}: The loop is too long. {count(repeats.missed, 'turn')} went unaudited,"
                    " and may have other columns, rows, labels, groups or folds."
                )
                report.skipped.append(NotChecked(reason, "", location.path))
        for location, split in self._unused.items():
            if not (split.used or self._trains_unseen()):
                self._leave(location, "No model was seen to use this split, so it was audited as drawn.")
        for location, keeps_to_folds in recorder.unfollowed.items():
            reason = (
                f"fits too often to be followed beyond its first {MOST_TURNS} turns, or 20 million cells."
            )
            if not keeps_to_folds:
                self._leave(location, f"This line {reason}")
            elif report.audits:  # the splitter's folds were all audited
                said = Statement("sampled", f"The line at {location} {reason}")
                report.audits[-1] = replace(
                    report.audits[-1], statements=[*report.audits[-1].statements, said]
                )
        for role in ("groups", "time", "coords"):
            if self._missing and all(role in missing for missing in self._missing):
                message = f"No split has the declared {role}. {self._missing[0][role]}"
                report.problems.append(Problem(report.audits[0].path if report.audits else "", message))
        if recorder.lost_steps:
            reason = "The run fitted more steps than can be remembered; the earliest were forgotten."
            report.skipped.append(NotChecked(reason))
        if recorder.frames.lost:
            report.skipped.append(
                NotChecked("A frame was too large to remember; its dropped columns were not seen.")
            )
        return report


def _position(audit: Audit) -> tuple[str, int, int]:
    assert audit.location
    return audit.path, audit.location.cell or 0, audit.location.line


def _folds(split: Split) -> int:
    """Return what is equal for the very same folds, training sides included."""
    sides = (side for pair in split.pairs for side in pair)
    return hash((split.total, *(hash(repr(s) if isinstance(s, slice) else s.tobytes()) for s in sides)))


def _splitter_kind(split: Split) -> tuple[object, ...]:
    """Return what is equal for folds that differ only in the seed."""
    settings = split.params if split.kind == "hold-out" else getattr(split.splitter, "__dict__", {})
    if split.kind != "hold-out" and "random_state" not in settings:  # only its folds tell it from another
        return type(split.splitter), _folds(split)
    plain = {k: v for k, v in settings.items() if k != "random_state" and isinstance(v, Real | str)}
    arrays = tuple((name, found.digest) for name, value in settings.items() if (found := sketch(value)))
    return type(split.splitter), repr(plain), arrays, split.total, type(settings.get("random_state"))


def _what_matters(split: Split) -> Hashable:
    """Return what the rules would see of the model, so that a loop over models is audited once."""
    inner = frozenset(
        type(part)
        for part in parts(split.estimator)
        if type(part).__name__ == "FrozenEstimator"
        or any(name in getattr(part, "__dict__", ()) for name in _SHAPES_FOLDS)
    )
    return inner, split.call == "cross_val_predict", split.scoring if isinstance(split.scoring, str) else None
