"""Workflow commands, which GitHub Actions shows as annotations."""

import os

from cvaudit.model import Finding, Report
from cvaudit.render.terminal import harmless
from cvaudit.render.verdict import verdict

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report) -> str:
    lines = [_finding(finding) for finding in report.findings]
    lines += [_command("error", [problem.message], file=problem.path) for problem in report.problems]
    lines += [
        _command("error" if entry.crashed else "notice", [entry.reason], file=entry.path, title="Not checked")
        for entry in report.not_checked
        if entry.crashed or not entry.rule
    ]
    # The runner also looks for commands in the middle of a line, in an older spelling.
    lines.append(harmless(verdict(report)).replace("##[", "## ["))
    return "".join(f"{line}\n" for line in lines)


def _finding(finding: Finding) -> str:
    text = [
        finding.message,
        *(f"{place}: {place.label}" for place in finding.locations),
        f"Fix: {finding.fix}",
    ]
    path = finding.locations[0].path if finding.locations else finding.path
    line = finding.line if finding.cell is None else None  # a line within a cell is not a line of the file
    return _command(_LEVELS[finding.severity], text, file=path, line=str(line or ""), title=finding.rule)


def _command(level: str, lines: list[str], file: str, **properties: str) -> str:
    if os.path.isabs(file) and file.startswith(os.path.join(os.getcwd(), "")):
        file = os.path.relpath(file)
    properties = {"file": file.replace(os.sep, "/").removeprefix("./"), **properties}
    spelled = (
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{level} {','.join(spelled)}::{'%0A'.join(map(_escaped, lines))}"


def _escaped(text: str) -> str:
    return harmless(text).replace("%", "%25")
