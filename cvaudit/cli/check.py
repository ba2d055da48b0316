"""`cvaudit check`."""

import os
from dataclasses import replace
from typing import Any

import click

from cvaudit.cli.reporting import Delivery
from cvaudit.cli.shared_options import declaration, measure_options, report_options, structure_options
from cvaudit.config import Config, ConfiguredAudit, load_config
from cvaudit.errors import InputError, describe
from cvaudit.knowledge.pages import Rules, select_rules
from cvaudit.model import NotChecked, Problem
from cvaudit.options import CODE_SUFFIXES, TABLE_SUFFIXES, DataOptions, TableOptions
from cvaudit.readers.part_names import group_parts
from cvaudit.readers.tree import holds_code, tables_in
from cvaudit.report import Report
from cvaudit.report.output import check_output
from cvaudit.workflows.startup import lasting_imports, one_blas_thread

_DECLARING = ("groups", "time", "gap", "no_groups", "no_time", "coords", "no_coords")
_MEASURING = ("measure", "budget", "jobs")
# These add to a configured audit; other options replace it.
_FOR_ANY_AUDIT = {*_MEASURING, "write_folds", "sheet", "date_order", "decimal"}


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--target", metavar="COL", multiple=True, help="The label; repeat it for several labels.")
@click.option(
    "--cv",
    metavar="SPEC",
    help="5, 'KFold(5, shuffle=True, random_state=0)' or FILE.py:NAME. Default: try a random split.",
)
@click.option("--folds", metavar="COL", help="In place of --cv: a column of fold labels.")
@click.option(
    "--holdout", metavar="FILE", multiple=True, help="A validation or test part; repeat it for several."
)
@click.option("--pipeline", metavar="FILE.py:NAME", help="The estimator, or a function that returns it.")
@structure_options
@click.option("--test", metavar="FILE", help="The rows that the model will finally be scored on.")
@click.option("--drop", metavar="COL", multiple=True, help="A column that is not a feature.")
@click.option("--task", type=click.Choice(["classification", "regression"]), help="Default: inferred.")
@click.option("--scoring", metavar="NAME", help="A scikit-learn scorer. Default: accuracy or r2.")
@measure_options
@click.option("--write-folds", metavar="FILE", help="Save the recommended folds as CSV, TSV or Parquet.")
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
@click.option(
    "--audits-only", is_flag=True, help="With no path: run the configured audits, and lint no code."
)
@click.option("--no-data", is_flag=True, help="Only lint: do not read the tables that the code reads.")
@click.option("--no-cache", is_flag=True, help="Neither use nor write .cvaudit_cache/.")
@click.option("--allow-import", is_flag=True, help="Let configured audits import the code that they name.")
@report_options
def check(
    paths: tuple[str, ...],
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    audits_only: bool,
    allow_import: bool,
    no_data: bool,
    no_cache: bool,
    **table_options: Any,
) -> int:
    """Check scripts and notebooks, with the tables that they read; or audit a table under given folds.

    With no path: the code under the current folder, and every audit in pyproject.toml.

    \b
    Examples:
      cvaudit check
      cvaudit check train.py analysis.ipynb src/
      cvaudit check train.py visits.csv --groups patient
      cvaudit check train.csv --target label
      cvaudit check train.csv val.csv test.csv --target label
      cvaudit check images/
      cvaudit check visits.csv --target label --groups patient --cv 'KFold(5)'
      cvaudit check sales.parquet --target units --time date --gap 7D --html report.html
    """
    config, defaults = load_config(), TableOptions("")
    delivery = Delivery.take(table_options, config)
    given = {key: value for key, value in table_options.items() if value != getattr(defaults, key)}
    if audits_only and paths:
        raise InputError("--audits-only takes no path.")
    held = {path: _tables(path, bool(given)) for path in paths}
    tables = [table for own in held.values() for table in own]
    code = (
        [path for path in paths if not held[path] or holds_code(path)]
        if paths or audits_only
        else [os.curdir]
    )
    audits = _audits(tables, config, given, allow_import) if tables or not paths else []
    reads_data = config.read_data and not no_data
    # An option that only a table can have asks for an audit of its own.
    are_joined = bool(code) and reads_data and given.keys() <= {*_DECLARING, *_MEASURING}
    if given and not audits and not are_joined:
        option = min(given, key=lambda key: key in (*_DECLARING, *_MEASURING)).replace("_", "-")
        raise InputError(f"--{option} is an option for a table, but none is named.")
    if "write_folds" in given and len(audits) > 1:
        raise InputError(
            f"--write-folds saves one audit's folds, but there are {len(audits)}. Name one table."
        )

    def rules(own_select: tuple[str, ...] = (), own_ignore: tuple[str, ...] = ()) -> Rules:
        if select:  # asked for by name, so no setting holds them back
            return select_rules(select, ignore)
        return select_rules(own_select or config.select, (*config.ignore, *own_ignore, *ignore))

    code_rules, report = rules(), Report()
    inputs = [path for audit in audits for path in audit.options.tables]
    if delivery.html:
        check_output(delivery.html, "html", inputs)
    for audit in audits:
        if audit.options.write_folds:
            check_output(audit.options.write_folds, "folds", inputs)
    if audits_only and not audits:  # no fault, or the hook would stop every commit until there is one
        report.skipped.append(NotChecked("pyproject.toml has no [[tool.cvaudit.audit]]."))
    if code:
        from cvaudit.workflows.project import check_paths

        data = DataOptions(draws=bool(delivery.html))
        if are_joined:
            declared = declaration(**{key: table_options[key] for key in _DECLARING})
            named = tuple(path for path in tables if path in paths and os.path.isfile(path))
            data = data._replace(tables=named, declared=declared, **{k: table_options[k] for k in _MEASURING})
        checked = check_paths(
            code, code_rules, data if reads_data else None, not no_cache, config.exclude, config.folder
        )
        report = checked.report
        audits = [
            audit for audit in audits if audit.options.target or audit.options.data not in checked.tables
        ]
    if audits and not any(audit.options.measure or audit.options.imports_code for audit in audits):
        one_blas_thread()
    for audit in audits:
        report.extend(_audit_table(audit.options, rules(audit.select, audit.ignore), bool(delivery.html)))
    return delivery.deliver(report)


def _tables(path: str, has_table_options: bool) -> list[str]:
    if os.path.isdir(path):
        return tables_in(path, has_table_options)
    name = path.lower()
    return [path] * (
        name.endswith(TABLE_SUFFIXES) or (has_table_options and not name.endswith(CODE_SUFFIXES))
    )


def _audits(
    tables: list[str], config: Config, given: dict[str, Any], allow_import: bool
) -> list[ConfiguredAudit]:
    """Return the audits of the named tables, or with none named, all the configured ones."""
    splits = group_parts(tables)
    if given.keys() - _FOR_ANY_AUDIT:
        return [
            _with_parts(ConfiguredAudit(TableOptions(path, **given), (), ()), rest) for path, *rest in splits
        ]
    audits = [] if tables else list(config.audits)
    for path, *rest in splits:
        own = [
            audit for audit in config.audits if os.path.abspath(audit.options.data) == os.path.abspath(path)
        ]
        audits += [_with_parts(audit, rest) for audit in own or [ConfiguredAudit(TableOptions(path), (), ())]]
    for audit in audits:
        if audit.options.imports_code and not allow_import:
            raise InputError(
                f"The configured audit of {audit.options.data} imports code, which runs it. "
                "If you trust this project, pass --allow-import."
            )
    return [audit._replace(options=replace(audit.options, **given)) for audit in audits]


def _with_parts(audit: ConfiguredAudit, parts: list[str]) -> ConfiguredAudit:
    known = set(map(os.path.abspath, audit.options.tables))
    holdout = (*(path for path in parts if os.path.abspath(path) not in known), *audit.options.holdout)
    return audit._replace(options=replace(audit.options, holdout=holdout))


def _audit_table(options: TableOptions, rules: Rules, draws: bool) -> Report:
    with lasting_imports():
        from cvaudit.workflows.tables import audit_table

    try:
        return audit_table(options, rules, draws)
    except InputError as error:
        return Report(
            problems=[Problem(options.data, describe(error).removeprefix(f"Cannot read {options.data}. "))]
        )
