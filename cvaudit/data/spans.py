"""Spans of time, and the other arguments that the splitters share."""

import re
from datetime import timedelta
from numbers import Integral

import numpy as np
import pandas as pd

from cvaudit.data import Array
from cvaudit.errors import InputError
from cvaudit.words import count


def parse_span(span: object, name: str) -> pd.Timedelta | int:
    """Return a duration, or a count of distinct times."""
    if isinstance(span, Integral | str) and str(span).strip().isdecimal():
        return int(str(span))
    duration = None
    if isinstance(span, timedelta | np.timedelta64):
        duration = pd.Timedelta(span)
    # pandas would read "1M" as a minute and a bare "1.5" as nanoseconds.
    elif isinstance(span, str) and re.search(r"[a-zA-Z:]", span) and not re.search(r"\d\s*[mM]\s*$", span):
        try:
            duration = pd.Timedelta(re.sub(r"(?<=[\d ])[dwHS]\b", lambda unit: unit[0].swapcase(), span))
        except (ValueError, OverflowError):
            duration = None
    if duration is None or not duration >= pd.Timedelta(0):
        raise InputError(
            f"{name} must be a duration such as '7D', '12h' or '30min', or a count of distinct times;"
            f" got {span!r}. Give months in days."
        )
    return duration


def group_codes(groups: object) -> Array:
    codes: Array = pd.factorize(pd.Series(groups), sort=True)[0]
    if codes.min() < 0:
        raise InputError("groups holds missing values.")
    return codes


def at_least(least: int, name: str, value: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}; got {value!r}.")
    return value


def spell_span(span: pd.Timedelta | int) -> str:
    if isinstance(span, int):
        return count(span, "distinct time")
    for unit in ("day", "hour", "minute", "second"):
        whole, rest = divmod(span, pd.Timedelta(1, unit))
        if not rest:
            return count(whole, unit)
    return str(span)
