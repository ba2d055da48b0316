"""`cvaudit check`."""

from typing import Any

import click

from cvaudit.cli.reporting import deliver
from cvaudit.cli.shared_options import measure_options, report_options, structure_options
from cvaudit.engine import select_rules
from cvaudit.model import FailOn, Report
from cvaudit.options import TableOptions
from cvaudit.output import refuse_to_overwrite


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--target", metavar="COL", multiple=True, help="The label; repeat it for several labels.")
@click.option(
    "--cv",
    metavar="SPEC",
    help="5, 'KFold(5, shuffle=True, random_state=0)' or FILE.py:NAME. Default: as cv=None does.",
)
@click.option("--folds", metavar="COL", help="In place of --cv: a column of fold labels.")
@click.option("--holdout", metavar="FILE", help="In place of --cv: a table that is the validation part.")
@click.option("--pipeline", metavar="FILE.py:NAME", help="The estimator, or a function that returns it.")
@structure_options
@click.option("--test", metavar="FILE", help="The rows that the model will finally be scored on.")
@click.option("--drop", metavar="COL", multiple=True, help="A column that is not a feature.")
@click.option("--task", type=click.Choice(["classification", "regression"]), help="Default: inferred.")
@click.option("--scoring", metavar="NAME", help="A scikit-learn scorer. Default: accuracy or r2.")
@measure_options
@click.option("--write-folds", metavar="FILE", help="Save the recommended folds as a CSV table.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook. Default: the first with a table.")
@click.option(
    "--date-order",
    type=click.Choice(["day-first", "month-first", "year-first"]),
    help="How to read dates such as 01/02/2024, where the file does not settle it.",
)
@click.option(
    "--decimal",
    type=click.Choice(["point", "comma"]),
    help="How to read numbers such as 1,234, where the file does not settle it.",
)
@report_options
def check(
    paths: tuple[str, ...],
    html: str | None,
    output_format: str | None,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    fail_on: FailOn | None,
    **table_options: Any,
) -> int:
    """Audit tables and their folds.

    \b
    Examples:
      cvaudit check train.csv --target label
      cvaudit check visits.csv --target label --groups patient --cv 'KFold(5)'
      cvaudit check sales.parquet --target units --time date --gap 7D --html report.html
    """
    from cvaudit.table_audit import audit_table

    rules = select_rules(select, ignore)
    report = Report()
    for path in paths:
        options = TableOptions(path, **table_options)
        if html:
            refuse_to_overwrite(html, options.input_files)
        report.extend(audit_table(options, rules))
    return deliver(report, output_format or "text", html, fail_on or "warning")
