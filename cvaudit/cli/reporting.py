"""Delivers a report: standard output, standard error, the HTML file and the exit status."""

import shlex
import sys

import click

from cvaudit.model import FailOn
from cvaudit.report import Report, concise, text
from cvaudit.report.output import pipe_may_close
from cvaudit.report.terminal import escape_controls, screen_of

_FOR_PEOPLE = {"text": text.render, "concise": concise.render}


def show(output: str, err: bool = False) -> None:
    """Write to standard output or error. What its encoding lacks is escaped, as in a Python string."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    with pipe_may_close(stream):
        click.echo(output.encode(encoding, "backslashreplace").decode(encoding), nl=False, err=err)


def complain(message: str) -> None:
    show(f"{screen_of(sys.stderr).paint('error:', 'error')} {escape_controls(message)}\n", err=True)


def deliver(report: Report, output_format: str, html: str | None, fail_on: FailOn) -> int:
    """Show the report, and return the exit status."""
    report.command = shlex.join(["cvaudit", *sys.argv[1:]])
    for problem in report.problems:
        complain(f"{problem.path}: {problem.message}")
    if output_format in _FOR_PEOPLE:
        show(_FOR_PEOPLE[output_format](report, screen_of(sys.stdout)))
    else:
        show(report.render(output_format))
    if html:
        report.to_html(html)
        show(f"Wrote {escape_controls(html)}\n", err=True)
    return report.exit_status(fail_on)
