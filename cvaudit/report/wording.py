"""What the page and the terminal say alike."""

from cvaudit.model import Audit, NotChecked, Outcome, Recommendation
from cvaudit.words import count, listing


def place(entry: NotChecked) -> str:
    """Return what goes before a reason: its line, or else its file."""
    where = str(entry.location or entry.path)
    return f"{where}: " if where not in ("", "X") and where not in entry.reason else ""


def title(outcome: Outcome) -> str:
    """Name an input: in a run, by the line that splits."""
    return str((isinstance(outcome, Audit) and outcome.location) or outcome.path)


def subject(audit: Audit) -> str:
    """Say what was audited, apart from the splitter."""
    task = f"{audit.task} of {listing(audit.target, 3)}" if audit.task else "no target"
    return f"{count(audit.rows, 'row')}, {task}"


def standing(advice: Recommendation) -> str:
    """Say whether the advice passed the rules itself."""
    if not advice.verified:
        return "not verified"
    beyond = "no splitter removes" if advice.mends_code else "still to fix:"
    left = f"; {beyond} {listing(advice.remaining)}" if advice.remaining else ""
    return f"verified on this data{left}"
