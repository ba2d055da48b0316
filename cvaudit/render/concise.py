"""One line a finding."""

from cvaudit.model import Report
from cvaudit.render.terminal import harmless
from cvaudit.render.verdict import verdict


def render(report: Report) -> str:
    lines = [
        f"{f.locations[0] if f.locations else f.path}: {f.severity} [{f.rule}] {f.message}"
        for f in report.findings
    ]
    lines += [f"{e.path}: not checked [{e.rule}] {e.reason}" for e in report.not_checked if e.crashed]
    lines += [f"{audit.path}: the folds are {audit.splitter}" for audit in report.audits]
    return "".join(f"{harmless(line)}\n" for line in [*lines, verdict(report)])
