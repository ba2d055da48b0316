"""The options that `check` and `run` have in common."""

from collections.abc import Callable
from typing import Any

import click

from cvaudit.errors import InputError
from cvaudit.options import Declaration

Command = Callable[..., Any]


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


structure_options = _together(
    click.option(
        "--groups",
        metavar="COL[+COL]",
        multiple=True,
        help="These entities must be new at validation. + joins a composite key; repeat for several kinds.",
    ),
    click.option(
        "--time",
        metavar="COL[+COL]",
        help="Validation must come later than training. Parts go from most to least significant.",
    ),
    click.option(
        "--gap", metavar="SPAN", help="By at least this span: a duration such as 7D, or a count of times."
    ),
    click.option("--no-groups", is_flag=True, help="Entities do not matter here: do not look for them."),
    click.option("--no-time", is_flag=True, help="Time does not matter here: do not look for it."),
    click.option("--coords", metavar="COL+COL", help="The rows' places, such as lat+lon."),
    click.option("--no-coords", is_flag=True, help="Places do not matter here: do not look for them."),
)

measure_options = _together(
    click.option("--measure", is_flag=True, help="Fit models to find how far off the score is."),
    click.option(
        "--budget",
        metavar="SECONDS",
        type=click.FloatRange(min=0, min_open=True),
        default=60,
        help="The time that --measure and --prove may take. Default: 60.",
    ),
    click.option("--jobs", metavar="N", type=int, help="Fits to run at once, through joblib; -1: all cores."),
)

verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Also show the method, and the state of every rule."
)

report_options = _together(
    click.option("--html", metavar="FILE", help="Also write the HTML report."),
    click.option(
        "--output-format",
        type=click.Choice(["text", "concise", "json", "sarif", "github"]),
        help="What goes to standard output. Default: text.",
    ),
    click.option("--select", metavar="RULE[,RULE]", multiple=True, help="Apply only these rules."),
    click.option("--ignore", metavar="RULE[,RULE]", multiple=True, help="Do not apply these rules."),
    click.option(
        "--fail-on",
        type=click.Choice(["error", "warning", "never"]),
        help="The least severity that gives status 1. Default: warning.",
    ),
    click.option("--baseline", metavar="FILE", help="Fail only on findings that this file does not list."),
    click.option("--write-baseline", metavar="FILE", help="Accept today's findings, and list them here."),
    verbose_option,
)


def declaration(
    groups: tuple[str, ...],
    time: str | None,
    gap: str | None,
    no_groups: bool,
    no_time: bool,
    coords: str | None,
    no_coords: bool,
) -> Declaration:
    if groups and no_groups:
        raise InputError("--groups and --no-groups contradict each other.")
    if coords and no_coords:
        raise InputError("--coords and --no-coords contradict each other.")
    if (time or gap) and no_time:
        raise InputError(f"--{'time' if time else 'gap'} and --no-time contradict each other.")
    return Declaration(
        groups=False if no_groups else list(groups) or None,
        time=False if no_time else time,
        gap=gap,
        coords=False if no_coords else coords,
    )
