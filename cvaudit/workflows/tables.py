"""Audits a table file as the command line or the configuration asks."""

from concurrent.futures import Future
from dataclasses import replace
from threading import Thread

from cvaudit.errors import InputError, describe
from cvaudit.estimators.user_code import output_to_stderr
from cvaudit.knowledge.pages import Rules
from cvaudit.measure.result import Measuring
from cvaudit.model import Audit, NotApplicable, Problem
from cvaudit.options import TableOptions
from cvaudit.progress import progress
from cvaudit.readers.rows import Rows, read_rows
from cvaudit.report import Report
from cvaudit.workflows.startup import lasting_imports


def audit_table(options: TableOptions, rules: Rules, draws: bool = True) -> Report:
    # Importing scikit-learn takes as long as reading a million rows, so the two share the time.
    reading = _read_meanwhile(options)
    with lasting_imports():
        from cvaudit.report.fold_table import write_folds
        from cvaudit.workflows.audit import audit_facts
        from cvaudit.workflows.table_facts import facts_from_table

    measuring = Measuring(options.budget, options.jobs) if options.measure else None
    with output_to_stderr():
        rows = reading.result()
        # Folds that are given beside a split into parts are folds of its training part.
        has_both = rows.parts and (options.cv or (options.folds and not rows.parts.column))
        with progress(f"Splitting {options.data}"):
            facts = facts_from_table(options, rows.training() if has_both else rows)
        report = Report(audits=[audit := audit_facts(facts, rules, measuring, draws=draws)])
        if has_both:
            report.audits.append(
                _beside(audit, audit_facts(facts_from_table(options, rows), rules, measuring, draws=draws))
            )
        if options.write_folds:
            try:
                with progress(f"Writing {options.write_folds}"):
                    write_folds(options.write_folds, facts.data, audit.recommendation)
            except InputError as error:
                report.problems.append(Problem(options.data, describe(error)))
    return report


def _beside(folds: Audit, parts: Audit) -> Audit:
    """Leave out of the second audit what the first has found in the rows, whatever the split."""
    known = {(finding.rule, finding.subject) for finding in folds.findings if not finding.fixable_by_splitter}
    repeats = [f for f in parts.findings if not f.fixable_by_splitter and (f.rule, f.subject) in known]
    said = [NotApplicable("It is reported for the training part.", f.rule, parts.path) for f in repeats]
    findings = [finding for finding in parts.findings if finding not in repeats]
    return replace(parts, findings=findings, not_applicable=[*parts.not_applicable, *said])


def _read_meanwhile(options: TableOptions) -> Future[Rows]:
    reading: Future[Rows] = Future()

    def read() -> None:
        try:
            reading.set_result(read_rows(options))
        except BaseException as error:
            reading.set_exception(error)

    Thread(target=read, daemon=True).start()  # a pool would hold Ctrl-C up until the file is read
    return reading
