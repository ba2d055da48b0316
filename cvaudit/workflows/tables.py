"""Audits a table file as the command line or the configuration asks."""

from concurrent.futures import Future
from threading import Thread

from cvaudit.errors import InputError, describe
from cvaudit.estimators.user_code import output_to_stderr
from cvaudit.knowledge.pages import Rules
from cvaudit.measure.result import Measuring
from cvaudit.model import Problem
from cvaudit.options import TableOptions
from cvaudit.readers.rows import Rows, read_rows
from cvaudit.report import Report
from cvaudit.workflows.startup import lasting_imports


def audit_table(options: TableOptions, rules: Rules) -> Report:
    # Importing scikit-learn takes as long as reading a million rows, so the two share the time.
    reading = _read_meanwhile(options)
    with lasting_imports():
        from cvaudit.report.fold_table import write_folds
        from cvaudit.workflows.audit import audit_facts
        from cvaudit.workflows.table_facts import facts_from_table

    measuring = Measuring(options.budget, options.jobs) if options.measure else None
    with output_to_stderr():
        facts = facts_from_table(options, reading.result())
        report = Report(audits=[audit := audit_facts(facts, rules, measuring)])
        if options.write_folds:
            try:
                write_folds(options.write_folds, facts.data, audit.recommendation)
            except InputError as error:
                report.problems.append(Problem(options.data, describe(error)))
    return report


def _read_meanwhile(options: TableOptions) -> Future[Rows]:
    reading: Future[Rows] = Future()

    def read() -> None:
        try:
            reading.set_result(read_rows(options))
        except BaseException as error:
            reading.set_exception(error)

    Thread(target=read, daemon=True).start()  # a pool would hold Ctrl-C up until the file is read
    return reading
