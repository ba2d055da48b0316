"""Series: how far in time each value reaches."""

import ast
import math
from collections.abc import Callable

from cvaudit.knowledge import calls as library
from cvaudit.static.facts import FitTaint, Origin, Reach, Site
from cvaudit.static.flow import Call
from cvaudit.static.libraries.statistics import is_row_wise, learn
from cvaudit.static.marks import taints
from cvaudit.static.roles import names_time
from cvaudit.static.values import Const, Data, Value, as_data, column_names, constant


def _steps_ahead(call: Call) -> tuple[float, bool]:
    """Return how many rows ahead a method reads, and whether the code shows the very number."""
    if call.name in ("shift", "diff", "pct_change"):
        periods = constant(call.arg(0, "periods", "n") or Const(1))
        if not isinstance(periods, int):
            is_negative = isinstance(call.node_of(0, "periods", "n"), ast.UnaryOp)
            return (1 if is_negative else -(call.name == "shift")), False
        return (-periods if call.name == "shift" else max(-periods, 0)), True
    if call.literal(None, "center") is True:
        width = call.literal(0, "window")
        return (width // 2, True) if isinstance(width, int) else (1, False)
    return -(call.literal(None, "closed") in ("left", "neither")), True


def _moved(earlier: Reach, step: Reach) -> Reach:
    ahead = earlier.ahead + step.ahead if step.is_exact or step.ahead >= 0 else -1
    blamed = step if step.ahead > 0 else earlier
    moved = Reach(blamed.site, blamed.name, earlier.seen, earlier.column, ahead)
    moved.kind, moved.serial, moved.is_exact = (
        earlier.kind,
        earlier.serial,
        earlier.is_exact and step.is_exact,
    )
    return moved


def along_series(table: Data, call: Call) -> Value:
    """Handle shift, diff, rolling and their like."""
    if table.single or is_row_wise(call.arg(None, "axis")) or (call.name == "cumsum" and not table.column):
        return table.like()
    ahead, is_exact = _steps_ahead(call)
    step = Reach(call.site, call.name, table.rows, table.column, ahead)
    step.is_exact = is_exact
    # Only the furthest of one line's reaches matters. Keeping all would double them at each shift.
    reaches = sorted((each for each in table.origins if isinstance(each, Reach)), key=lambda each: each.ahead)
    furthest = {each.serial: _moved(each, step) for each in reaches}
    swaps: dict[Origin, Origin] = {each: furthest[each.serial] for each in reaches}
    result = table.swapping(swaps)
    if ahead < 0:
        result = without_period_statistics(result)
    if not taints(swaps.values(), "series") or table.column is None:
        result = result.plus([step])
    result.windowed = library.METHODS[call.name] == "window"
    return result


def without_period_statistics(table: Data) -> Data:
    """The mean of a month, once it is moved on to a later month, is of the past."""
    return table.without(
        each for each in taints(table.origins, "statistic") if any(map(names_time, each.keys))
    )


def subtracted(first: Data, second: Data, result: Data, site: Site) -> Data:
    """`column - column.shift(1)` holds the row's own value, and `column.cumsum() - column` no longer does."""
    if first.column is None or first.column != second.column:
        return result
    reaches = [each for each in first.origins ^ second.origins if isinstance(each, Reach)]
    if all(each in first.origins and each.ahead == 0 for each in reaches):
        past = Reach(site, "", first.rows, None, -1)
        return result.swapping({each: _moved(each, past) for each in reaches}) if reaches else result
    is_plain = not all(taints(each.origins, "series") for each in (first, second))
    if is_plain and all(each.ahead < 0 for each in reaches):
        return result.plus([Reach(site, "difference", first.rows, first.column, 0)])
    return result


def two_sided(table: Data, call: Call, name: str = "") -> Data:
    """Return a series each of whose values was computed from rows on both sides."""
    if table.single or not table.rows or is_row_wise(call.arg(None, "axis")):
        return table.like()
    reach = Reach(call.site, name or call.name, table.rows, table.column, math.inf)
    reach.kind = "two-sided"
    return table.plus([reach])


def _filter(call: Call) -> Value:
    series = next((table for table in map(as_data, call.values) if table.column and table.rows), None)
    return (
        two_sided(series, call) if series else as_data(call.arg(2 if "filtfilt" in call.name else 0)).like()
    )


def _decomposition(call: Call) -> Value:
    parts = two_sided(as_data(call.arg(0, "x", "endog")), call)
    parts.is_result = True
    return parts


def indexed_by_time(table: Data, call: Call, key: Value | None) -> Data:
    names = column_names(key) or []
    is_series = len(names) == 1 and names_time(names[0], exactly=True) and not table.is_summary
    return table.plus([learn(call, table, "series", f"ordered by {names[0]}")]) if is_series else table.like()


def _prices(call: Call) -> Value:
    table = call.flow.new_table()
    return table.plus([FitTaint(call.site, "series", "daily prices", table.rows)])


SERIES_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "decomposition": _decomposition,
    "prices": _prices,
    "two_sided": _filter,
}
