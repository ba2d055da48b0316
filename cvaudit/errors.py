"""The exceptions that cvaudit raises on purpose."""

from collections.abc import Iterable


class CvauditError(Exception):
    """The base of every error below."""


class InputError(CvauditError, ValueError):
    """The audit cannot be done as asked. The message names the cause and the way out."""


class FindingsError(CvauditError, AssertionError):
    """Raised by `Report.raise_for_findings`."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among the known ones, suggesting the nearest."""
    from difflib import get_close_matches

    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_folded[nearest[0]]!r}?")
    options = [repr(option) for option in by_folded.values()]
    more = ", ..." if len(options) > 12 else "."
    return InputError(f"Unknown {kind} {name!r}. Choose from {', '.join(options[:12])}{more}")


def describe(error: BaseException) -> str:
    """Return someone else's exception as one short line."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:300]}" if text else type(error).__name__
