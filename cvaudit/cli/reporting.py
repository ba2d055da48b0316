"""Delivers a report: standard output, standard error, the HTML file and the exit status."""

import shlex
import sys

import click

from cvaudit.model import FailOn, Report
from cvaudit.render import render
from cvaudit.render.terminal import harmless


def complain(message: str) -> None:
    click.echo(f"error: {harmless(message)}", err=True)


def deliver(report: Report, output_format: str, html: str | None, fail_on: FailOn) -> int:
    """Show the report, and return the exit status."""
    report.command = shlex.join(["cvaudit", *sys.argv[1:]])
    for problem in report.problems:
        complain(f"{problem.path}: {problem.message}")
    click.echo(render(report, output_format), nl=False)
    if html:
        render(report, "html", html)
        click.echo(f"Wrote {harmless(html)}", err=True)
    return report.exit_status(fail_on)
