"""The JSON report, schema 1."""

import json
import math
from dataclasses import asdict
from typing import Any

from cvaudit import __version__
from cvaudit.model import Audit, Finding, Recommendation
from cvaudit.report import Report


def render(report: Report) -> str:
    document = {
        "schema": 1,
        "version": __version__,
        "ok": report.ok,
        "findings": [_finding(finding) for finding in report.findings],
        "not_checked": [{"rule": e.rule, "path": e.path, "reason": e.reason} for e in report.not_checked],
        "audits": [_audit(audit) for audit in report.audits],
        "files": [outcome.path for outcome in report.files],
        "problems": [problem._asdict() for problem in report.problems],
    }
    return json.dumps(_finite(document), indent=2) + "\n"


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
    keys = ("splitter", "code", "load", "reason", "verified", "unchanged", "remaining")
    return {key: getattr(recommendation, key) for key in keys} | {
        "alternatives": [_recommendation(other) for other in recommendation.alternatives]
    }


def _audit(audit: Audit) -> dict[str, Any]:
    keys = ("path", "rows", "task", "target", "metric", "splitter", "splitter_assumed", "folds")
    return {key: getattr(audit, key) for key in (*keys, "groups", "time", "passed")} | {
        "line": audit.location and audit.location.line,
        "cell": audit.location and audit.location.cell,
        "statements": [statement._asdict() for statement in audit.notes],
        "recommendation": _recommendation(audit.recommendation),
        "cost": audit.cost and asdict(audit.cost),
        "measurement": audit.measurement and asdict(audit.measurement),
    }
