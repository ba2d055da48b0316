"""`cvaudit demo`."""

import click

from cvaudit.cli.reporting import Delivery
from cvaudit.cli.shared_options import verbose_option
from cvaudit.report.output import check_output

REPORT_FILE = "cvaudit-demo.html"


@click.command()
@verbose_option
def demo(verbose: bool) -> int:
    """Audit an embedded example, and write its HTML report here.

    \b
    Example:
      cvaudit demo    # then open cvaudit-demo.html
    """
    check_output(REPORT_FILE, "html")
    from cvaudit.demo import audit_patients

    return Delivery(html=REPORT_FILE, fail_on="never", verbose=verbose).deliver(audit_patients())
