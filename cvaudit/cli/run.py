"""`cvaudit run`."""

from typing import Any

import click

from cvaudit.cli.reporting import Delivery
from cvaudit.cli.shared_options import declaration, measure_options, report_options, structure_options
from cvaudit.config import load_config
from cvaudit.knowledge.pages import select_rules
from cvaudit.report.output import check_output


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("script")
@click.argument("arguments", metavar="[ARG]...", nargs=-1, type=click.UNPROCESSED)
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, as for python -m.")
@click.option(
    "--prove",
    is_flag=True,
    help="Run the script again with held-out labels and later rows changed, and see if the features move.",
)
@structure_options
@measure_options
@report_options
def run(
    script: str,
    arguments: tuple[str, ...],
    is_module: bool,
    prove: bool,
    measure: bool,
    budget: float,
    jobs: int | None,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    **declared: Any,
) -> int:
    """Run a script or a notebook, and audit the splits that it really makes.

    Options come before SCRIPT: whatever follows it belongs to the script.

    \b
    Examples:
      cvaudit run train.py --epochs 3
      cvaudit run --measure --html report.html analysis.ipynb
      cvaudit run --prove --gap 7D forecast.py
      cvaudit run --groups patient -m src.train
    """
    from cvaudit.measure.result import Measuring
    from cvaudit.runtime.program import Program
    from cvaudit.workflows.run import audit_script

    config = load_config()
    rules = select_rules(select or config.select, ignore if select else (*config.ignore, *ignore))
    delivery = Delivery.take(declared, config)
    if delivery.html:
        check_output(delivery.html, "html")
    measuring = Measuring(budget, jobs) if measure else None
    program, for_people = Program(script, arguments, is_module), delivery.is_for_people
    report = audit_script(
        program, rules, declaration(**declared)._asdict(), measuring, for_people, budget if prove else None
    )
    return delivery.deliver(report)
