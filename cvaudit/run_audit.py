"""Audits each distinct split that a run recorded."""

import re
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from cvaudit.auditor import run_audit
from cvaudit.engine import Rules
from cvaudit.errors import InputError, describe
from cvaudit.facts.watched import WatchedFolds
from cvaudit.inputs.folds import undisturbed
from cvaudit.inputs.run.comparisons import find_rivals, question
from cvaudit.inputs.run.folds import folds_digest
from cvaudit.inputs.run.learning import parts
from cvaudit.inputs.run.lineage import Lineage
from cvaudit.inputs.run.recorder import Recorder
from cvaudit.inputs.run.records import Split
from cvaudit.inputs.run.setup import NothingToAudit, Structure, set_up
from cvaudit.measure.result import Measuring
from cvaudit.model import Audit, Location, NotChecked, Problem, Report, Statement
from cvaudit.words import count, listing

_MOST_AT_A_LINE, _MOST_ALIKE = 12, 4
_SHAPES_FOLDS = ("cv", "early_stopping", "func", "sampling_strategy")
_UNKNOWN_FEATURES = "It is not known which columns of the split table the model gets."


class SplitAuditor:
    def __init__(self, rules: Rules, structure: dict[str, Any], measuring: Measuring | None) -> None:
        self._rules, self._declared, self._measuring = rules, Structure(**structure), measuring
        self._report = Report()
        self._done: dict[Hashable, Audit | None] = {}
        self._audited: Counter[Hashable] = Counter()
        self._passed_over: Counter[Location] = Counter()
        self._also: dict[int, dict[Location, None]] = {}
        self._missing: list[dict[str, str]] = []

    def audit(self, recorder: Recorder, splits: list[Split]) -> None:
        lineage = Lineage(recorder.applications)
        with undisturbed(), np.errstate(all="ignore"):
            rivals = find_rivals(splits)
            for split in sorted(splits, key=lambda split: split not in rivals):
                try:
                    self._consider(split, rivals.get(split), lineage, recorder)
                except InputError as error:
                    if isinstance(error, NothingToAudit) or not any(self._declared):
                        self._skip(split, str(error))
                    else:
                        self._report.problems.append(Problem(str(split.location), str(error)))
                except Exception as error:  # one split's fault must not hide the findings of the others
                    self._skip(
                        split, f"Its audit crashed, which is a bug in cvaudit ({describe(error)}).", True
                    )

    def _skip(self, split: Split, reason: str, crashed: bool = False) -> None:
        entry = NotChecked(f"{split.call} at {split.location}: {reason}", "", split.location.path, crashed)
        if entry not in self._report.skipped:
            self._report.skipped.append(entry)

    def _consider(self, split: Split, rival: Location | None, lineage: Lineage, recorder: Recorder) -> None:
        if not split.pairs and (split.by_hand or split.splitter is None):
            raise NothingToAudit("It gave no folds.")
        # At one line, another seed is a repeat. At another line, only the very same folds are.
        asked = question(split), _what_matters(split)
        at_line, anywhere = (asked, split.location, _splitter_kind(split)), (asked, folds_digest(split))
        if at_line in self._done:
            return
        if not split.by_hand and (twin := self._done.get(anywhere)):
            self._done[at_line] = twin
            if twin.location and split.location[:3] != twin.location[:3]:
                self._also.setdefault(id(twin), {})[split.location] = None
            return
        alike = split.location, _splitter_kind(split), split.sketch.width, _what_matters(split)
        self._done[at_line] = None
        if self._audited[split.location] >= _MOST_AT_A_LINE or self._audited[alike] >= _MOST_ALIKE:
            self._passed_over[split.location] += 1
            return
        self._audited.update([split.location, alike])
        self._done[at_line] = self._done[anywhere] = audit = self._audit(split, rival, lineage, recorder)
        self._report.audits.append(audit)

    def _audit(self, split: Split, rival: Location | None, lineage: Lineage, recorder: Recorder) -> Audit:
        setup = set_up(split, lineage, recorder.frames.kept, self._declared)
        self._missing.append(setup.missing)
        facts = setup.facts
        assert isinstance(facts.folds, WatchedFolds)
        facts.folds.rival = rival
        blind = () if setup.features_known or facts.data.target is None else ("target-leak",)
        rules = tuple(rule for rule in self._rules if rule not in blind)
        audit = run_audit(facts, rules, None if split.is_row_numbers else self._measuring)
        audit.not_checked += [
            NotChecked(_UNKNOWN_FEATURES, rule, audit.path) for rule in blind if rule in self._rules
        ]
        audit.location = split.location._replace(label="split here")
        for advice in (audit.recommendation, *audit.recommendation.alternatives):
            if setup.frame and re.search(r"\bdf\b", advice.code or ""):
                advice.reason += (
                    f" Here df is the frame at {setup.frame} with all its columns, cut to the rows of X."
                )
        for finding in audit.findings:
            others = [location for location in finding.locations if location[:3] != split.location[:3]]
            is_step = finding.rule != "unstable-folds"
            finding.locations = [*finding.locations, audit.location] if is_step else [audit.location, *others]
            finding.path = finding.locations[0].path
        return audit

    def report(self, recorder: Recorder) -> Report:
        report = self._report
        report.audits.sort(key=_position)
        for audit in report.audits:
            assert audit.location
            location = audit.location._replace(label="")
            if also := self._also.get(id(audit)):
                audit.statements.append(
                    Statement("folds", f"The same rows and folds are used at {listing(also)}.")
                )
                for finding in audit.findings:
                    finding.locations += [each._replace(label="and here") for each in list(also)[:3]]
            repeats = recorder.repeats[location]
            if repeats.calls > 1:
                partly = self._passed_over[location] or repeats.recorded < repeats.calls
                text = f"This line split {count(repeats.calls, 'time')}; " + (
                    f"a sample of {self._audited[location]:,} of those splits was audited."
                    if partly
                    else "those that differ only in the seed or the model are audited as one."
                )
                audit.statements.append(Statement("sampled" if partly else "folds", text))
        for role in ("groups", "time"):
            if self._missing and all(role in missing for missing in self._missing):
                message = f"No split has the declared {role}. {self._missing[0][role]}"
                report.problems.append(Problem(report.audits[0].path if report.audits else "", message))
        if recorder.lost_steps and "fit-outside-folds" in self._rules:
            reason = "The run fitted more steps than can be remembered; the earliest were forgotten."
            report.skipped.append(NotChecked(reason, "fit-outside-folds"))
        if recorder.frames.lost:
            report.skipped.append(
                NotChecked("A frame was too large to remember; its dropped columns were not seen.")
            )
        return report


def _position(audit: Audit) -> tuple[str, int, int]:
    assert audit.location
    return audit.path, audit.location.cell or 0, audit.location.line


def _splitter_kind(split: Split) -> tuple[object, ...]:
    settings = split.params if split.kind == "hold-out" else getattr(split.splitter, "__dict__", {})
    plain = {k: v for k, v in settings.items() if k != "random_state" and isinstance(v, int | float | str)}
    return type(split.splitter), repr(plain), split.total, folds_digest(split) if _is_opaque(split) else None


def _is_opaque(split: Split) -> bool:
    """Whether only the folds themselves tell this splitter from another of its class."""
    return split.kind != "hold-out" and not hasattr(split.splitter, "random_state")


def _what_matters(split: Split) -> Hashable:
    """Return what the rules would see of the model, so that a loop over models is audited once."""
    inner = frozenset(
        type(part)
        for part in parts(split.estimator)
        if type(part).__name__ == "FrozenEstimator"
        or any(name in getattr(part, "__dict__", ()) for name in _SHAPES_FOLDS)
    )
    return inner, split.call == "cross_val_predict", split.scoring if isinstance(split.scoring, str) else None
