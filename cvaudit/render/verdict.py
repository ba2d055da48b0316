"""The one sentence that opens every report."""

from collections import Counter

from cvaudit.model import Report
from cvaudit.words import count, listing


def verdict(report: Report) -> str:
    severities = Counter(finding.severity for finding in report.findings)
    tally = listing(count(severities[s], s) for s in ("error", "warning", "note") if severities[s])
    if not report.complete:
        sentence = "The audit is incomplete" + (f", with {tally} so far." if tally else ".")
    elif severities["error"]:
        sentence = f"Do not trust this score: {tally}."
    elif severities["warning"]:
        sentence = f"This score may be off: {tally}."
    elif not report.outcomes:
        sentence = "Nothing was checked."
    else:
        sentence = "No fault found" + (f", with {tally}." if tally else ".")
    if assumed := [audit.splitter for audit in report.audits if audit.splitter_assumed]:
        return f"Assumed {assumed[0]}, since no splitter was given. {sentence}"
    return sentence
