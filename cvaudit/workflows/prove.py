"""Puts a script that has run to the experiment, by running it again."""

import sys
import time
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from cvaudit.checks.engine import run_checks
from cvaudit.checks.experiment import is_known
from cvaudit.errors import InputError, describe
from cvaudit.experiment.trials import Experiment, Subject
from cvaudit.experiment.values import Evaluation, Inconclusive, OutOfTime, Proof
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Finding, NotApplicable, NotChecked, Statement
from cvaudit.progress import Task, progress
from cvaudit.report import Report
from cvaudit.runtime.records import Lead, Site
from cvaudit.runtime.repeat.client import Repeater
from cvaudit.runtime.repeat.orders import Order, Trace
from cvaudit.runtime.repeat.reads import Table
from cvaudit.static.source.comments import Dismissals
from cvaudit.words import count
from cvaudit.workflows.watch import Watcher

_MOST_SITES = 8
_UNMATCHED = (
    "This model's rows were not found in any table that the script reads, so --prove had nothing to change."
    " Try cvaudit.audit_features."
)


class Prover:
    def __init__(self, repeater: Repeater, budget: float, structure: dict[str, Any]) -> None:
        self._repeater, self._structure = repeater, structure
        self._deadline, self._runs = time.monotonic() + budget, 0
        self._task = Task("")

    def prove(self, leads: dict[Site, Lead], report: Report) -> Proof:
        with progress("Proving", at_once=True) as self._task:
            return self._prove(leads, report)

    def _prove(self, leads: dict[Site, Lead], report: Report) -> Proof:
        followed = dict(list(leads.items())[:_MOST_SITES])
        doubts = [
            _doubt(leads[site], f"--prove tests only {_MOST_SITES} models.")
            for site in leads
            if site not in followed
        ]
        proofs = []
        try:
            first = self._repeat(Order({site: lead.predictions for site, lead in followed.items()}))
        except Inconclusive as why:
            return Proof(doubts=tuple(_doubt(lead, str(why)) for lead in followed.values()), runs=self._runs)
        by_table: dict[Hashable, list[Site]] = defaultdict(list)
        for site, lead in followed.items():
            if site in first.evaluations:
                by_table[first.tables[site].places].append(site)
            else:
                doubts.append(_doubt(lead, _stopped(first, "unchanged") if first.failure else _UNMATCHED))
        for sites in by_table.values():
            try:
                proofs.append(self._experiment(first, {site: leads[site] for site in sites}, report))
            except InputError as error:  # the declared time is of a later frame
                doubts += [
                    _doubt(leads[site], f"In the table as it is read: {describe(error)}") for site in sites
                ]
        return Proof(
            tuple(each for proof in proofs for each in proof.movements),
            (*doubts, *(each for proof in proofs for each in proof.doubts)),
            sum(proof.evaluations for proof in proofs),
            self._runs,
            next((proof.gap for proof in proofs if proof.gap), ""),
        )

    def _experiment(self, first: Trace, leads: dict[Site, Lead], report: Report) -> Proof:
        table = first.tables[next(iter(leads))]
        frame = table.frame.reset_index(drop=True)
        turns = {site: first.evaluations[site].turn for site in leads}

        def repeat(changed: pd.DataFrame) -> Mapping[Hashable, Evaluation]:
            names = [name for name in frame if not changed[name].equals(frame[name])]
            given = Table(changed.set_axis(table.frame.index), table.places)
            trace = self._repeat(Order(turns, given, names, first.tape))
            if trace.failure and not trace.evaluations:
                raise Inconclusive(_stopped(trace, "changed"))
            return trace.evaluations

        declared, times = self._structure.get("time"), ["+".join(a.time) for a in report.audits if a.time]
        is_read = not isinstance(declared, str) or all(name in frame for name in declared.split("+"))
        keys = [name for audit in report.audits for name in (*audit.groups, *audit.time)]
        experiment = Experiment(
            frame, repeat, declared if is_read else None, self._structure.get("gap"), times, keys
        )
        return experiment.prove(
            {
                site: Subject(first.evaluations[site], lead.location, lead.is_inner)
                for site, lead in leads.items()
            }
        )

    def _repeat(self, order: Order) -> Trace:
        self._task.label = f"Proving: repeat {self._runs + 1}"
        if not (self._runs or sys.stderr.isatty()):
            print("Proving: the script runs again on changed data.", file=sys.stderr)
        try:
            trace = self._repeater.repeat(order, self._deadline)
        except TimeoutError:
            raise OutOfTime(
                f"The budget ran out after {count(self._runs, 'repeat')}. Raise --budget."
            ) from None
        except KeyboardInterrupt:
            self._deadline = 0
            raise OutOfTime("The repeats were interrupted (Ctrl-C).") from None
        self._runs += 1
        if trace is None:
            raise Inconclusive("The script ended its process when it was run again.")
        return trace


def _stopped(trace: Trace, table: str) -> str:
    return (
        f"The script failed when run again on the {table} table, where it can reach no network and save files"
        f" only in a scratch folder. {trace.failure.partition(';')[0].removesuffix('.')}."
    )


def _doubt(lead: Lead, reason: str) -> NotChecked:
    return NotChecked(reason, path=lead.location.path, location=lead.location)


def with_proof(report: Report, proof: Proof, path: str, rules: Rules, watcher: Watcher) -> Report:
    """Add to a run's report what only the experiment found."""
    movements = (
        each._replace(made=at._replace(path=watcher.shown(at.path)))
        if (at := each.made) and not at.cell
        else each
        for each in proof.movements
    )
    proof = replace(proof, movements=tuple(movements))

    def is_dismissed(finding: Finding) -> bool:
        return bool((code := watcher.source(finding.path)) and Dismissals(code)(finding))

    outcome = run_checks("experiment", proof, path, rules, is_dismissed)
    known = [*report.findings, *report.dismissed]
    new: dict[Hashable, Finding] = {}  # several models may use one feature
    covered = {}
    for finding in outcome.findings:
        cause = finding.locations[0] if len(finding.locations) > 1 else tuple(finding.columns)
        if is_known(finding, known):
            covered[finding.rule] = NotApplicable("Covered by another finding.", finding.rule, path)
        else:
            new.setdefault((finding.rule, finding.severity, cause), finding)
    said = f"--prove tested {count(proof.evaluations, 'model')} in {count(proof.runs, 'repeat')}."
    code = next((each for each in report.files if each.path == path), None)
    joined = replace(
        code or outcome,
        findings=[*(code.findings if code else ()), *new.values()],
        dismissed=[*(code.dismissed if code else ()), *outcome.dismissed],
        not_checked=[*(code.not_checked if code else ()), *outcome.not_checked],
        not_applicable=[*(code.not_applicable if code else ()), *covered.values()],
        evaluations=max(code.evaluations if code else 0, proof.evaluations),
    )
    files = [joined, *(each for each in report.files if each is not code)]
    audits = [
        replace(each, statements=[*each.statements, Statement("folds", said)]) for each in report.audits[:1]
    ]
    return replace(
        report, audits=audits + report.audits[1:], files=files, skipped=[*report.skipped, *proof.doubts]
    )
