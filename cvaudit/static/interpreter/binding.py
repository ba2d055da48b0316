"""Assignment, unpacking and the turns of a loop."""

import ast
from collections.abc import Callable

from cvaudit.static.containers import element_of, store_item, turns_of
from cvaudit.static.flow import Flow, any_of
from cvaudit.static.libraries.indexing import subscript_parts, write
from cvaudit.static.rows import Side, narrowed
from cvaudit.static.values import TABLE, Const, Data, Instance, Items, Value, as_data, marked

_MOST_REPEATS = 64  # nested loops over short lists are gone through turn by turn, up to this many in all
_MOST_CONSTANTS = 12


def assign(flow: Flow, target: ast.expr, value: Value) -> None:
    if isinstance(target, ast.Name):
        flow.scope.set(target.id, value)
    elif isinstance(target, ast.Tuple | ast.List):
        for each, item in zip(target.elts, _unpacked(flow, target, value), strict=True):
            assign(flow, each.value if isinstance(each, ast.Starred) else each, item)
    elif isinstance(target, ast.Subscript):
        owner, key, accessor = subscript_parts(flow, target)
        if isinstance(owner, Data):
            write(flow, owner, key, value, accessor, target.lineno)
        elif isinstance(owner, Items):
            store_item(flow, owner, key, value)
    elif isinstance(target, ast.Attribute):
        owner = flow.evaluate(target.value)
        if isinstance(owner, Instance):
            earlier = owner.attributes.get(target.attr)
            keeps = earlier is not None and flow.branch and isinstance(value, Const)
            owner.attributes[target.attr] = any_of([earlier, value]) if earlier and keeps else value
        elif isinstance(owner, Data) and target.attr == "columns":
            owner.marks = marked({}, owner.origins)
        elif isinstance(owner, Data) and target.attr not in ("index", "name"):
            write(flow, owner, Const(target.attr), value, "", target.lineno)


def _unpacked(flow: Flow, target: ast.Tuple | ast.List, value: Value) -> list[Value]:
    wanted = len(target.elts)
    if isinstance(value, Items):
        if value.split and value.exact:
            value.split.parts = target.elts
        items = value.keys or value.items
        star = next((i for i, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None)
        if value.exact and star is not None and len(items) >= wanted - 1:
            end = len(items) - (wanted - star - 1)
            return [*items[:star], Items(items[star:end]), *items[end:]]
        if value.exact and len(items) == wanted:
            return list(items)
        return [element_of(value)] * wanted
    data = as_data(value)
    if data.single or not data.rows:
        return [data.like() for _ in range(wanted)]
    # Unseen code made these, and may have split the rows among them.
    site, axis = flow.site(target.lineno), object()
    parts = [data.like(rows=narrowed(data.rows, [Side(axis, (i,), (i,), site)])) for i in range(wanted)]
    if data.certainty == TABLE and not data.marks and wanted == 2 and not data.rows[0].sides:
        parts = [data.like(rows=flow.new_rows()) for _ in range(wanted)]
    return list(parts)


def each_turn(
    flow: Flow, target: ast.expr, iterable: ast.expr, body: Callable[[], object], by_name: bool = False
) -> bool:
    """Run `body` for each item of a short list, or once for all. Return whether it was for each."""
    value = flow.evaluate(iterable)
    turns = turns_of(value)
    if turns is not None:
        plain = not by_name and all(isinstance(turn, Const) for turn in turns)
        if len(turns) * flow.repeats > _MOST_REPEATS or (plain and len(turns) > _MOST_CONSTANTS):
            turns = None
    with flow.looping(flow.site(iterable.lineno), None if turns is None else len(turns)) as loop:
        for turn in [element_of(value)] if turns is None else turns:
            loop.variables = [turn, *turn.items] if isinstance(turn, Items) else [turn]
            assign(flow, target, turn)
            body()
            if flow.is_spent and turns:
                flow.give_up("The file has too many loops to follow every turn.")
                return False
    return turns is not None
