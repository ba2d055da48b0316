"""Workflow commands, which GitHub Actions shows as annotations."""

import os
from pathlib import Path

from cvaudit.model import Finding, Location
from cvaudit.report import Report
from cvaudit.report.states import notices
from cvaudit.report.terminal import escape_controls
from cvaudit.report.verdict import gaps, judge
from cvaudit.words import count, listing

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_SHOWN = 10  # of each level, in one step


def render(report: Report) -> str:
    lines = [_finding(finding) for finding in report.findings]
    lines += [_command("error", [problem.message], file=problem.path) for problem in report.problems]
    # A table that CI does not have is nothing to annotate a pull request with.
    for gap in (gap for gap in gaps(report) if gap.crashed or not gap.needs):
        lines.append(
            _aside("error" if gap.crashed else "notice", gap.location or gap.path, gap.reason, "Not checked")
        )
    lines += [
        _aside("notice", notice.place, notice.message, "Dismisses nothing") for notice in notices(report)
    ]
    hidden = {
        level: sum(x.startswith(f"::{level} ") for x in lines) - _MOST_SHOWN for level in _LEVELS.values()
    }
    if more := [count(number, f"more {level}") for level, number in hidden.items() if number > 0]:
        text = f"GitHub shows {_MOST_SHOWN} annotations of each level. This step's log has {listing(more)}."
        lines.insert(0, _command("notice", [text], file="", title="cvaudit"))  # first, so that it is shown
    # The runner also looks for commands in the middle of a line, in an older spelling.
    lines.append(escape_controls(str(judge(report))).replace("##[", "## ["))
    return "".join(f"{line}\n" for line in lines)


def repository_path(path: str) -> Path:
    """Return a path from the root of its repository, or else from the current folder, or else in full."""
    here, file = Path.cwd(), Path(os.path.abspath(path))
    spellings = file, Path(os.path.realpath(file.parent), file.name)
    # The current folder's repository goes first, since the file may be in a submodule of it.
    roots = [
        next((folder for folder in (start, *start.parents) if os.path.exists(folder / ".git")), None)
        for start in (here, file.parent)
    ]
    for root in filter(None, (*roots, os.environ.get("GITHUB_WORKSPACE"), here)):
        for spelling in spellings:
            if spelling.is_relative_to(root):
                return spelling.relative_to(root)
    return file


def _finding(finding: Finding) -> str:
    places = (place._replace(path=repository_path(place.path).as_posix()) for place in finding.locations)
    text = [finding.message, *(f"{place}: {place.label}" for place in places), f"Fix: {finding.fix}"]
    path = finding.locations[0].path if finding.locations else finding.path
    line = finding.line if finding.cell is None else None  # a line within a cell is not a line of the file
    return _command(_LEVELS[finding.severity], text, file=path, line=str(line or ""), title=finding.rule)


def _aside(level: str, place: Location | str, text: str, title: str) -> str:
    if isinstance(place, str):
        return _command(level, [text], file=place, title=title)
    return _command(level, [text], file=place.path, line="" if place.cell else str(place.line), title=title)


def _command(level: str, lines: list[str], file: str, **properties: str) -> str:
    properties = {"file": file and repository_path(file).as_posix(), **properties}
    spelled = (
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{level} {','.join(spelled)}::{'%0A'.join(map(_escaped, lines))}"


def _escaped(text: str) -> str:
    return escape_controls(text).replace("%", "%25")
