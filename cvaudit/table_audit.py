"""Audits a table file as the command line or the configuration asks."""

from cvaudit.auditor import run_audit
from cvaudit.engine import Rules
from cvaudit.errors import InputError
from cvaudit.fold_table import write_folds
from cvaudit.inputs.table.setup import facts_from_table
from cvaudit.inputs.user_code import output_to_stderr
from cvaudit.measure.result import Measuring
from cvaudit.model import Problem, Report
from cvaudit.options import TableOptions
from cvaudit.output import refuse_to_overwrite


def audit_table(options: TableOptions, rules: Rules) -> Report:
    if options.write_folds:
        refuse_to_overwrite(options.write_folds, options.input_files)
    measuring = Measuring(options.budget, options.jobs) if options.measure else None
    with output_to_stderr():
        facts = facts_from_table(options)
        report = Report(audits=[audit := run_audit(facts, rules, measuring)])
        if options.write_folds:
            try:
                write_folds(options.write_folds, facts.data, audit.recommendation)
            except InputError as error:
                report.problems.append(Problem(options.data, str(error)))
    return report
