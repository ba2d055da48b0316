"""Delivers a report: standard output, standard error, the files and the exit status."""

import shlex
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from cvaudit.config import Config
from cvaudit.errors import InputError
from cvaudit.model import FailOn
from cvaudit.report import Report, concise, text
from cvaudit.report.output import pipe_may_close
from cvaudit.report.terminal import escape_controls, screen_of

if TYPE_CHECKING:
    from cvaudit.report.baseline import Baseline


def show(output: str, err: bool = False) -> None:
    """Write to standard output or error. What its encoding lacks is escaped, as in a Python string."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    with pipe_may_close(stream):
        click.echo(output.encode(encoding, "backslashreplace").decode(encoding), nl=False, err=err)


def complain(message: str) -> None:
    show(f"{screen_of(sys.stderr).paint('error:', 'error')} {escape_controls(message)}\n", err=True)


class Delivery(NamedTuple):
    """Where a report goes, and what makes it fail."""

    output_format: str = "text"
    html: str | None = None
    fail_on: FailOn = "warning"
    verbose: bool = False
    baseline: "Baseline | None" = None
    writes_baseline: bool = False

    @classmethod
    def take(cls, options: dict[str, Any], config: Config) -> "Delivery":
        """Remove its options from a command's. What cannot be done is refused before the work starts."""
        read, write = options.pop("baseline"), options.pop("write_baseline")
        if read and write:
            raise InputError("Give only one of --baseline and --write-baseline.")
        baseline = None
        if path := write or read or config.baseline:
            from cvaudit.report.baseline import read_baseline

            baseline = read_baseline(path, to_write=bool(write))
        settings = (options.pop(key) or getattr(config, key) for key in ("output_format", "html", "fail_on"))
        output_format, html, fail_on = settings
        return cls(output_format, html, fail_on, options.pop("verbose"), baseline, bool(write))

    @property
    def is_for_people(self) -> bool:
        return self.output_format in ("text", "concise")

    def deliver(self, report: Report) -> int:
        """Show the report, and return the exit status."""
        report.command = shlex.join(["cvaudit", *sys.argv[1:]])
        written = [self.html] if self.html else []
        if baseline := self.baseline:
            if self.writes_baseline:
                baseline = baseline.written_from(report)
                written.append(baseline.path)
            report = baseline.applied_to(report)
        for problem in report.problems:
            complain(f"{problem.path}: {problem.message}")
        if self.output_format == "text":
            show(text.render(report, screen_of(sys.stdout), self.verbose))
        elif self.output_format == "concise":
            show(concise.render(report, screen_of(sys.stdout)))
        else:
            show(report.render(self.output_format))
        if self.html:
            report.to_html(self.html)
        for path in written:
            show(f"Wrote {escape_controls(path)}\n", err=True)
        return report.exit_status(self.fail_on)
