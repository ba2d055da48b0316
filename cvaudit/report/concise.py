"""One line a finding."""

from cvaudit.report import Report
from cvaudit.report.terminal import PLAIN, Screen
from cvaudit.report.verdict import judge
from cvaudit.report.wording import title


def render(report: Report, screen: Screen = PLAIN) -> str:
    line = screen._replace(width=None).line
    lines = [
        line(
            (f"{f.locations[0] if f.locations else f.path}:", "strong"),
            (f" {f.severity} [{f.rule}]", f.severity),
            f" {f.message}",
        )
        for f in report.findings
    ]
    lines += [line(f"{e.path}: not checked [{e.rule}] {e.reason}") for e in report.not_checked if e.crashed]
    for audit in report.audits:
        lines.append(line(f"{title(audit)}: audited with {audit.splitter}"))
        if audit.measurement:
            lines.append(line(f"{title(audit)}: {audit.measurement.summary}"))
    verdict = judge(report)
    lines.append(line(f"{verdict.assumption} ".lstrip(), (verdict.answer, verdict.tone), verdict.rest))
    return "".join(f"{each}\n" for each in lines)
