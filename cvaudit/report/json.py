"""The JSON report, schema 1."""

import json
import math
from dataclasses import asdict
from typing import Any

from cvaudit import __version__
from cvaudit.model import Audit, Finding, Location, NotApplicable, NotChecked, Recommendation, State
from cvaudit.report import Report
from cvaudit.report.states import notices


def render(report: Report) -> str:
    document = {
        "schema": 1,
        "version": __version__,
        "ok": report.ok,
        "verdict": report.verdict,
        "findings": [_finding(finding) for finding in report.findings],
        "dismissed": [
            _finding(finding) | {"by": "baseline" if finding.in_baseline else "comment"}
            for finding in report.dismissed
        ],
        "not_checked": [_not_checked(entry) for entry in (*report.not_checked, *_hidden_by_gaps(report))],
        "not_applicable": [entry._asdict() for entry in _in_state(report, "not applicable")],
        "audits": [_audit(audit) for audit in report.audits],
        "files": [outcome.path for outcome in report.files],
        "problems": [problem._asdict() for problem in report.problems],
        "notices": [_place(notice.place) | {"message": notice.message} for notice in notices(report)],
    }
    return json.dumps(_finite(document), indent=2) + "\n"


def _in_state(report: Report, wanted: State) -> list[NotApplicable]:
    # Most files of a project hold no model, and each would list every rule.
    outcomes = [outcome for outcome in report.outcomes if not outcome.is_empty] or report.outcomes[:1]
    return [
        NotApplicable(" ".join(ended[1]), rule, outcome.path)
        for outcome in outcomes
        for rule in (*outcome.rules, *outcome.switched_off)
        if (ended := outcome.state(rule)) and ended[0] == wanted
    ]


def _hidden_by_gaps(report: Report) -> list[NotChecked]:
    """Return the rules that were not checked and have no entry: those switched off, or behind a gap."""
    listed = {(entry.rule, entry.path) for entry in report.not_checked}
    return [NotChecked(*e) for e in _in_state(report, "not checked") if (e.rule, e.path) not in listed]


def _not_checked(entry: NotChecked) -> dict[str, Any]:
    return {"rule": entry.rule, "reason": entry.reason} | _place(entry.location or entry.path)


def _place(place: Location | str) -> dict[str, Any]:
    path, line, cell = (place, None, None) if isinstance(place, str) else place[:3]
    return {"path": path, "line": line, "cell": cell}


def _finite(value: Any) -> Any:
    """Replace NaN and the infinities, which JSON cannot hold, by null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _finding(finding: Finding) -> dict[str, Any]:
    keys = ("rule", "severity", "message", "fix", "path", "line", "cell", "columns", "evidence")
    return {key: getattr(finding, key) for key in keys} | {
        "locations": [location._asdict() for location in finding.locations]
    }


def _recommendation(recommendation: Recommendation) -> dict[str, Any]:
    keys = ("splitter", "code", "load", "paste", "reason", "verified", "unchanged", "remaining")
    return {key: getattr(recommendation, key) for key in keys} | {
        "alternatives": [_recommendation(other) for other in recommendation.alternatives]
    }


def _parts(audit: Audit) -> dict[str, Any] | None:
    if not (matrix := audit.pictures and audit.pictures.parts):
        return None
    return matrix._asdict() | {"pairs": [pair._asdict() for pair in matrix.pairs]}


def _audit(audit: Audit) -> dict[str, Any]:
    keys = ("path", "rows", "task", "target", "metric", "splitter", "splitter_assumed", "folds")
    return {key: getattr(audit, key) for key in (*keys, "groups", "time", "passed")} | {
        "line": audit.location and audit.location.line,
        "cell": audit.location and audit.location.cell,
        "statements": [statement._asdict() for statement in audit.notes],
        "recommendation": _recommendation(audit.recommendation),
        "parts": _parts(audit),
        "shared_with_test": audit.pictures.shared_with_test if audit.pictures else [],
        "cost": audit.cost and asdict(audit.cost),
        "measurement": audit.measurement and asdict(audit.measurement),
    }
