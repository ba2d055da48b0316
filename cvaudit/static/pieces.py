"""Rows that come from one source: windows, segments, patches and augmented copies."""

from collections.abc import Iterable

from cvaudit.static.facts import FitTaint, Loop, Origin, Pieces, Score
from cvaudit.static.flow import Flow
from cvaudit.static.marks import taints
from cvaudit.static.values import Data, Items, Value, as_data, origins_of


def gathered(flow: Flow, value: Value, made_in: tuple[Loop, ...], beside: Iterable[Value] = ()) -> Value:
    """Return a value as it is stored, turn after turn, in a container that was made within some loops.

    An image that was loaded within one turn, or a record that sums one subject up, is a row of a new table.
    """
    if not flow.loops or flow.loops[-1] in made_in:
        return value
    for score in value.origins if flow.facts.evaluations else ():
        if isinstance(score, Score) and flow.loops[-1] in score.loops:
            score.listed_in, score.is_averaged = flow.loops[-1], False
    crossed = [loop for loop in flow.loops if loop.is_open and loop not in made_in]
    if not crossed:
        return value
    if not (data := as_data(value)).rows:
        return data.like(rows=flow.new_rows()) if _sums_up_a_file(data, crossed[0]) else value
    swaps: dict[Origin, Origin] = {}
    for origin in data.origins:
        if not isinstance(origin, FitTaint) or origin.serial < crossed[0].serial:
            continue
        if isinstance(origin, Pieces) and (origin.depth or origin.loop not in made_in):
            swaps[origin] = origin.at_depth(origin.depth + 1)
        elif origin.kind == "augmented" and _has_twins(origin, crossed, beside):
            swaps[origin] = copies(origin)
    if not swaps and isinstance(value, Data) and _repeats_an_image(data, crossed, beside):
        return data.plus([FitTaint(crossed[-1].site, "copies", "A loop", data.rows)])
    if swaps:
        value = _with_swaps(value, swaps)
        data = as_data(value)
    loop, table = flow.loops[-1], data.rows[0].table
    is_new = isinstance(table, int) and table >= crossed[0].first_table and bool(swaps)
    is_new = is_new or (isinstance(table, int) and table >= loop.first_table and not data.rows[0].sides)
    is_record = (data.single or isinstance(value, Items)) and any(
        isinstance(origin, FitTaint) and origin.serial > loop.serial and _sums_up(origin)
        for origin in data.origins
    )
    if is_record or (is_new and isinstance(value, Data)):
        return data.like(rows=flow.new_rows())
    return value


def _sums_up_a_file(data: Data, loop: Loop) -> bool:
    """Whether a value is computed from nothing but summaries of what was loaded within the loop."""
    tables = [
        each.seen[0].table if isinstance(each, FitTaint) and each.seen else None for each in data.origins
    ]
    return bool(tables) and all(isinstance(table, int) and table >= loop.first_table for table in tables)


def _with_swaps(value: Value, swaps: dict[Origin, Origin]) -> Value:
    if isinstance(value, Items) and value.exact and not any(isinstance(each, Items) for each in value.items):
        return Items([_with_swaps(each, swaps) for each in value.items], keys=value.keys)
    return as_data(value).swapping(swaps) if isinstance(value, Data | Items) else value


def _sums_up(taint: FitTaint) -> bool:
    return taint.kind in ("statistic", "spread", "extreme", "total") and not taint.of_one


def _has_twins(augmented: FitTaint, crossed: list[Loop], beside: Iterable[Value]) -> bool:
    """Whether the same turn stores the original or another copy too, or an inner loop makes several."""
    if len(crossed) > 1 and not any(as_data(each).rows for each in crossed[-1].variables):
        return True
    others = [each for each in beside if as_data(each).rows]
    return any(augmented not in each.origins for each in others)


def _repeats_an_image(data: Data, crossed: list[Loop], beside: Iterable[Value]) -> bool:
    """Whether an inner loop stores one variant after another of a row that is stored already."""
    is_counted = not any(as_data(each).rows for each in crossed[-1].variables)
    is_stored = any(as_data(each).single and as_data(each).turn is data.turn for each in beside)
    return data.single and data.turn in crossed[:-1] and is_counted and is_stored


def copies(augmented: FitTaint) -> FitTaint:
    return FitTaint(augmented.site, "copies", augmented.name, augmented.seen)


def flattened(flow: Flow, data: Data) -> Data:
    """Return an array whose pieces were stacked, so that each piece is a row."""
    swaps: dict[Origin, Origin] = {
        origin: origin.at_depth(1)
        for origin in data.origins
        if isinstance(origin, Pieces)
        and (origin.depth > 1 or (not origin.depth and origin.loop in flow.loops))
    }
    return data.swapping(swaps) if swaps else data


def stacked_copies(tables: list[Data]) -> list[FitTaint]:
    """Find augmented rows that are stacked onto the table that they were made from."""
    whole = [table for table in tables if table.rows and not table.single]
    shared = frozenset.intersection(*(table.origins for table in whole)) if whole else frozenset()
    return [copies(each) for each in taints(origins_of(whole) - shared, "augmented")]
