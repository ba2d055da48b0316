"""Assignment, unpacking and the turns of a loop."""

import ast
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cvaudit.plan import plain
from cvaudit.plan.access import key_of
from cvaudit.plan.planner import MOST_TURNS, LongLoop, Planner
from cvaudit.plan.values import Pairs, Planned, Turns, boxed, is_plain
from cvaudit.static.values import Instance

# A longer count is gone through once: as a rule it is over rows or epochs, or over windows if it cuts slices.
_MOST_COUNTED, _MOST_CUTS = 40, 10


def assign(flow: Planner, target: ast.expr, value: Any) -> None:
    if isinstance(target, ast.Name):
        flow.bind(target.id, value)
    elif isinstance(target, ast.Tuple | ast.List):
        for each, part in zip(target.elts, _unpacked(flow, target, value), strict=True):
            assign(flow, each.value if isinstance(each, ast.Starred) else each, part)
    elif isinstance(target, ast.Subscript):
        _set_item(flow, target, value)
    elif isinstance(target, ast.Attribute):
        owner = flow.give(target.value)
        if isinstance(owner, Planned):
            flow.edit(owner, flow.planned("set_attribute", owner, target.attr, value))
        elif isinstance(owner, Instance | dict):
            flow.editing(names := owner if isinstance(owner, dict) else owner.attributes)
            names[target.attr] = value if isinstance(owner, dict) else boxed(value)


def _set_item(flow: Planner, target: ast.Subscript, value: Any) -> None:
    owner, key, accessor = key_of(flow, target)
    if isinstance(owner, Planned):
        flow.edit(owner, flow.planned("put", owner, key, value, options={"by": accessor}))
        inner = target.value
        write_through(
            flow,
            inner.value if isinstance(inner, ast.Attribute) and accessor.endswith("loc") else inner,
            owner,
        )
    elif isinstance(owner, list | dict):
        flow.editing(owner)
        with suppress(plain.Refused):
            plain.operate("setitem", owner, flow.known(key), value)


def write_through(flow: Planner, node: ast.expr, edited: Planned) -> None:
    """Before pandas 3, an edit of `df["age"]` reached `df`, and scripts that make one mean it to."""
    if not isinstance(node, ast.Attribute | ast.Subscript) or not isinstance(
        node.value, ast.Name | ast.Attribute
    ):
        return
    key = getattr(node, "slice", ast.Constant(""))
    is_column = isinstance(key, ast.Constant | ast.Name) and isinstance(flow.known(flow.give(key)), str | int)
    if is_column and isinstance(flow.give(node.value), Planned):
        assign(flow, node, edited)


def _unpacked(flow: Planner, target: ast.Tuple | ast.List, value: Any) -> list[Any]:
    wanted = len(target.elts)
    star = next((n for n, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None)
    value = value if star is None else flow.items(value)
    if isinstance(value, list | tuple):
        if star is not None and len(value) >= wanted - 1:
            end = len(value) - (wanted - star - 1)
            return [*value[:star], list(value[star:end]), *value[end:]]
        if len(value) == wanted:
            return list(value)
    if isinstance(value, Planned) and star is None:
        return [flow.planned("unpack", value, position) for position in range(wanted)]
    return [flow.unknown("an assignment to several names") for _ in range(wanted)]


def append(flow: Planner, items: list[Any], value: Any) -> None:
    if loop := flow.long_loop:
        step = flow.planned(
            "turns", Planned(loop.turns), value, [Planned(each) for each in loop.skipped]
        ).step
        loop.added.append((items, step))
    else:
        flow.editing(items)
        items.append(value)


def _short(flow: Planner, iterable: Any, cuts_rows: bool) -> list[Any] | None:
    if isinstance(iterable, Planned) and iterable.step.op == ".groupby":
        keys = flow.known(flow.planned("keys", iterable))
        are_few = isinstance(keys, list) and len(keys) <= MOST_TURNS
        return [(key, flow.planned(".get_group", iterable, key)) for key in keys] if are_few else None
    items = flow.items(iterable)
    if not isinstance(items, list | tuple | set | dict | range | str):
        return None
    if isinstance(items, range):
        return None if items[_MOST_CUTS if cuts_rows else _MOST_COUNTED :] else list(items)
    if len(items) > MOST_TURNS or any(isinstance(each, Turns) for each in items):
        return None
    return sorted(items, key=repr) if isinstance(items, set) else list(items)


def each_turn(
    flow: Planner, target: ast.expr, iterable: Any, body: Callable[[], object], cuts_rows: bool = False
) -> bool:
    """Go through the body for each item, or once for all. Return whether it surely leaves the function."""
    before, line, leaves = (flow.is_in_doubt, flow.long_loop), flow.line, False
    turns = _short(flow, iterable, cuts_rows)
    if turns is None:
        is_count = isinstance(counted := flow.known(iterable), range)
        every = flow.planned("count" if is_count else "items", counted if is_count else iterable)
        flow.long_loop = None if flow.long_loop else LongLoop(every.step)
    loop = flow.long_loop if turns is None else None
    flow.is_in_doubt = turns is None or _holds_folds(turns)
    try:
        with flow.watching() as edits:
            for turn in [every if loop else flow.unknown("a loop")] if turns is None else turns:
                assign(flow, target, turn)
                if body() and flow.leaving is not ast.Continue:
                    leaves = flow.leaving is not ast.Break and turns is not None
                    break
        flow.line = line
        if flow.is_in_doubt:
            # A name that the loop has just bound keeps its value.
            flow.doubt({key: pair for key, pair in edits.items() if turns is None or "step" in pair[1]})
    finally:
        flow.is_in_doubt, flow.long_loop = before
    added = loop.added if loop else []
    for items, step in added:
        is_once = sum(other is items for other, _ in added) == 1
        flow.editing(items)
        items.append(Turns(step if is_once else flow.unknown("a list that a loop fills", Planned(step)).step))
    return leaves


def _holds_folds(turns: list[Any]) -> bool:
    """Only the first fold is gone through, so what the loop writes into a table is not all of it."""
    if len(turns) != 1 or is_plain(turns[0]) or not isinstance(turn := turns[0], tuple):
        return isinstance(turns, Pairs)
    last = turn[-1][-1] if isinstance(turn[-1], tuple) and turn[-1] else turn[-1]
    return isinstance(last, Planned) and last.step.op == "side"
