"""One line a finding."""

from cvaudit.report import Report
from cvaudit.report.states import notices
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
    lines += [line(f"{notice.place}: notice {notice.message}") for notice in notices(report)]
    for audit in report.audits:
        splitter = "a random split, since none was given" if audit.lacks_a_split else audit.splitter
        lines.append(line(f"{title(audit)}: audited with {splitter}"))
        if audit.measurement:
            lines.append(line(f"{title(audit)}: {audit.measurement.summary}"))
    verdict = judge(report)
    lines.append(line((verdict.answer, verdict.tone), verdict.rest))
    return "".join(f"{each}\n" for each in lines)
