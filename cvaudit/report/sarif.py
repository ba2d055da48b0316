"""SARIF 2.1.0, as GitHub code scanning reads it."""

import json
import os
from typing import Any
from urllib.parse import quote

from cvaudit import __version__
from cvaudit.knowledge import pages
from cvaudit.model import Finding, Location
from cvaudit.report import Report, states
from cvaudit.report.github import repository_path
from cvaudit.report.terminal import escape_controls


def render(report: Report) -> str:
    names = sorted({finding.rule for finding in report.findings})
    notices = [_notice("error", problem.path, problem.message) for problem in report.problems]
    notices += [
        _notice("note", str(getattr(n.place, "path", n.place)), n.message) for n in states.notices(report)
    ]
    notices += [
        _notice(
            "error" if entry.crashed else "note", entry.path, f"Not checked: {entry.rule}. {entry.reason}"
        )
        for entry in report.not_checked
        if entry.rule or entry.crashed or not entry.needs
    ]
    run = {
        "tool": {
            "driver": {"name": "cvaudit", "version": __version__, "rules": [_rule(name) for name in names]}
        },
        "invocations": [{"executionSuccessful": report.complete, "toolExecutionNotifications": notices}],
        "results": [_result(finding, names.index(finding.rule)) for finding in report.findings],
    }
    document = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(document, indent=2) + "\n"


def _rule(name: str) -> dict[str, Any]:
    page = pages.rule(name)
    return {
        "id": name,
        "shortDescription": {"text": page.summary},
        "fullDescription": {"text": " ".join(page.sections["Why it matters"].split())},
        "help": {"text": page.body, "markdown": page.body},
    }


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, braces are placeholders and [text](target) is a link."""
    text = escape_controls(text).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text}


def _place(location: Location) -> dict[str, Any]:
    path = repository_path(location.path)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    # A region is required. A table has no line, and a notebook's lines count within a cell.
    line = location.line if location.cell is None else 1
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}


def _in_cell(location: Location) -> str:
    return "" if location.cell is None else f"Cell {location.cell}, line {location.line}: "


def _result(finding: Finding, rule_index: int) -> dict[str, Any]:
    first, *others = finding.locations or [Location(finding.path, 1)]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(f"{_in_cell(first)}{finding.message} Fix: {finding.fix}"),
        "locations": [_place(first)],
        "relatedLocations": [
            {"id": number, "message": _message(_in_cell(other) + other.label), **_place(other)}
            for number, other in enumerate(others, start=1)
        ],
    }


def _notice(level: str, path: str, text: str) -> dict[str, Any]:
    return {
        "level": level,
        "message": _message(text),
        "locations": [_place(Location(path, 1))] if path else [],
    }
