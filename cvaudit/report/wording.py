"""What the page and the terminal say alike."""

from collections.abc import Iterable
from typing import NamedTuple

from cvaudit.model import Audit, NotChecked, Outcome, Recommendation
from cvaudit.words import count, listing


class Reason(NamedTuple):
    text: str
    rules: list[str]
    paths: list[str]


def by_reason(entries: Iterable[NotChecked]) -> list[Reason]:
    """Fold what was not checked into one entry a reason, with the crashes first."""
    grouped: dict[str, list[NotChecked]] = {}
    for entry in sorted(entries, key=lambda entry: not entry.crashed):
        grouped.setdefault(entry.reason, []).append(entry)
    return [
        Reason(text, _distinct(e.rule for e in alike), _distinct(e.path for e in alike))
        for text, alike in grouped.items()
    ]


def _distinct(names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name]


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
    left = f"; still to fix: {listing(advice.remaining)}" if advice.remaining else ""
    return f"verified on this data{left}"
