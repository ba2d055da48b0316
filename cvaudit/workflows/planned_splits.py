"""Audits each distinct split of a plan."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.checks.causes import SEARCHED_HERE, SPLIT_HERE
from cvaudit.errors import InputError
from cvaudit.infer.similar import similar_rows
from cvaudit.knowledge import pages
from cvaudit.knowledge.pages import Rules
from cvaudit.measure.result import Measuring
from cvaudit.model import Audit, Finding, Followed, Location, NotChecked, Statement
from cvaudit.options import DataOptions
from cvaudit.plan.steps import Plan, Step
from cvaudit.recommend.script import in_script
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import Frame
from cvaudit.replay.held import Held
from cvaudit.replay.holders import Holders
from cvaudit.replay.operation import Failure, Operation
from cvaudit.replay.setup import Setup, set_up
from cvaudit.replay.uses import Uses
from cvaudit.static.source.reader import Source
from cvaudit.workflows.audit import audit_facts

_MOST_AT_A_LINE, _MOST_IN_A_SCRIPT = 3, 20


class PlanAuditor:
    def __init__(
        self,
        rules: Rules,
        data: DataOptions,
        locate: Callable[..., Location],
        source: Callable[[str], Source | None],
    ) -> None:
        self._rules, self._data, self._locate, self._source = rules, data, locate, source
        self._carrier, self._seconds_left = Carrier({"cvaudit.similar_rows": _similar_rows}), data.budget

    def peek(self, step: Step) -> Any:
        return self._carrier.peek(step)

    def forget_the_script(self) -> None:
        self._carrier.forget_steps()

    def audit(self, plan: Plan, in_code: list[Finding]) -> Followed:
        everything, followed = Uses(plan, self._carrier).held_out(), Followed()
        audits: dict[Hashable, tuple[Held, Audit]] = {}
        turns, missing = Counter[Location](), []
        for position, held in enumerate(everything):
            is_search = held.split is not None and held.split.call == "fit"
            at = self._locate(held.site, SEARCHED_HERE if is_search else SPLIT_HERE)
            turns[at] += 1
            if turns[at] > _MOST_AT_A_LINE or any(_repeats_a_fault(held, *each) for each in audits.values()):
                continue
            if len(audits) >= _MOST_IN_A_SCRIPT:
                followed.leave(f"Only a script's first {_MOST_IN_A_SCRIPT} splits are audited.", at, at)
                continue
            try:
                no_estimate = _why_no_estimate(held, everything)
                setup = set_up(held, self._carrier, self._data.declared, no_estimate, self._locate)
                missing.append(setup.missing)
                if (key := _gist(setup)) in audits:
                    audits[key] = audits[key][0], _also_at(audits[key][1], at)
                else:
                    audit = self._audit(setup, at, splits_left=len(everything) - position)
                    is_repeated = _is_repeated(held, everything)
                    audits[key] = held, self._in_script(audit, held, setup, in_code, is_repeated)
            except Failure as failure:
                followed.leave(failure.reason, self._locate(failure.site), at)
            except InputError as error:
                followed.leave(str(error), at, at)
        followed.audits = [_with_turns(a, turns[a.location]) for _, a in audits.values() if a.location]
        followed.tables = [step.args[1]["path"] for step in plan.reads if audits]
        for role, why in missing[0].items() if missing else ():
            followed.undeclared |= {role: why} if all(role in each for each in missing) else {}
        return followed

    def _audit(self, setup: Setup, at: Location, splits_left: int) -> Audit:
        unjudged = [
            rule for rule in self._rules if setup.unsure_labels and pages.rule(rule).needs_exact_labels
        ]
        rules = tuple(rule for rule in self._rules if rule not in unjudged)
        share, started = self._seconds_left / min(splits_left, 4), time.monotonic()
        measuring = Measuring(max(round(share, 1), 0.1), self._data.jobs) if self._data.measure else None
        audit = audit_facts(setup.facts, rules, measuring, at, self._data.draws)
        self._seconds_left -= time.monotonic() - started
        doubts = [NotChecked(setup.unsure_labels, rule, at.path) for rule in unjudged]
        return replace(
            audit,
            not_checked=audit.not_checked + doubts,
            switched_off=tuple(rule for rule in audit.switched_off if rule not in unjudged),
        )

    def _in_script(
        self, audit: Audit, held: Held, setup: Setup, in_code: list[Finding], is_repeated: bool
    ) -> Audit:
        audited, rows = setup.facts.data.table.frame, setup.rows
        X = self._carrier.result(held.split.arrays[0]) if held.split else rows
        X = X if isinstance(X, Frame) else rows
        is_named = held.split and not X.is_array and len(X) == len(rows)
        own = X.table.reset_index(drop=True) if is_named else {}
        columns = tuple(name for name in audited if name in own and audited[name].equals(own[name]))
        setting = audit.setting._replace(columns=columns, is_indexed=True)
        holders = Holders(audited, list(setup.facts.data.features), held, rows, self._carrier, is_repeated)
        with warnings.catch_warnings(action="ignore"):
            return in_script(replace(audit, setting=setting), self._source(audit.path), in_code, holders)


def _similar_rows(work: Operation) -> Frame:
    """Recommendations group rows with it, and the next check must follow them."""
    rows: Frame = work.args[0]
    return replace(rows, values=pd.Series(work.call(similar_rows, 0)), doubts={}).as_array()


def _is_repeated(held: Held, everything: list[Held]) -> bool:
    """Whether the lines of this split are also run for other rows."""

    def rows(each: Held) -> bytes:
        if not isinstance(each.rows, Frame):
            return b""
        return bytes((each.rows.rows if each.split else each.rows.rows[each.pair[1]]).tobytes())

    return any(other.site == held.site and rows(other) != rows(held) for other in everything)


def _repeats_a_fault(inner: Held, outer: Held, audit: Audit) -> bool:
    """Folds within a hold-out that is itself wrong would only show the same fault again."""
    is_inside = outer.split is not None and outer.split.folds in inner.steps and outer is not inner
    return is_inside and any(
        finding.is_alarm and finding.subject.kind == "structure" for finding in audit.findings
    )


def _why_no_estimate(held: Held, everything: list[Held]) -> str:
    if sum(other.site == held.site for other in everything) >= _MOST_AT_A_LINE:
        return "The hold-out is drawn many times." * (
            held.split is None or held.split.call == "train_test_split"
        )
    if held.split and held.split.call != "train_test_split":
        return ""
    for other in everything:
        is_folded = other.split is not None and other.split.call != "train_test_split"
        if (
            is_folded
            and isinstance(other.rows, Frame)
            and other.rows.origin is getattr(held.rows, "origin", None)
        ):
            return f"The hold-out is a final test, beside the folds on line {other.site.line}."
    return ""


def _gist(setup: Setup) -> Hashable:
    """Return what is equal for the same folds of the same rows, whatever the model."""
    facts = setup.facts
    sides = (np.asarray(side).tobytes() for fold in facts.folds.taken[:3] for side in (fold.train, fold.test))
    labels = facts.data.target and facts.data.target.values.tobytes()
    said = tuple(facts.data.statements)
    return facts.data.rows, tuple(facts.data.features), labels, facts.folds.name, facts.scoring, said, *sides


def _also_at(audit: Audit, at: Location) -> Audit:
    if audit.location and at[:3] == audit.location[:3]:
        return audit
    said = Statement("folds", f"The same rows and folds are used at {at}.")
    more = [at._replace(label="and here")]
    findings = [replace(f, locations=f.locations + more * (len(f.locations) < 4)) for f in audit.findings]
    return replace(audit, findings=findings, statements=[*dict.fromkeys([*audit.statements, said])])


def _with_turns(audit: Audit, turns: int) -> Audit:
    said = Statement(
        "sampled", f"This line splits {turns:,} times, and the first {_MOST_AT_A_LINE} were audited."
    )
    return replace(audit, statements=audit.statements + [said] * (turns > _MOST_AT_A_LINE))
