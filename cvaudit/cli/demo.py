"""`cvaudit demo`."""

import click

from cvaudit.cli.reporting import deliver
from cvaudit.report.output import check_output

REPORT_FILE = "cvaudit-demo.html"


@click.command()
def demo() -> int:
    """Audit an embedded example, and write its HTML report here.

    \b
    Example:
      cvaudit demo    # then open cvaudit-demo.html
    """
    check_output(REPORT_FILE, "html")
    from cvaudit.demo import audit_patients

    return deliver(audit_patients(), "text", REPORT_FILE, fail_on="never")
