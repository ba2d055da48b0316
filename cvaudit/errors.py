"""The exceptions that cvaudit raises on purpose."""

import sys
from collections.abc import Iterable
from contextlib import suppress


class CvauditError(Exception):
    """The base of every error below."""


class InputError(CvauditError, ValueError):
    """The audit cannot be done as asked. The message names the cause and the way out.

    The message may go into a report, so it holds no cell. Text that may hold one is the `detail`.
    """

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        if detail:
            self.add_note(detail)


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
    """Return what a report may say of an exception, and show the rest on standard error.

    Reports get shared, and anyone else's message may quote a cell: of that, they get only the type.
    """
    if isinstance(error, InputError):
        confide(details(error))
        return str(error)
    confide(quote(error))
    return type(error).__name__


def details(error: BaseException) -> str:
    return " ".join(getattr(error, "__notes__", ()))


def quote(error: BaseException) -> str:
    """Return someone else's exception as one short line. It may hold cells."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:500]}" if text else type(error).__name__


def confide(text: str) -> None:
    """Show text that may hold cells on standard error, and nowhere else."""
    if text:
        printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
        with suppress(OSError):  # a reader such as `head` has left
            print(f"cvaudit: {printable}", file=sys.stderr)
