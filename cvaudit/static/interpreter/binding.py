"""Assignment, unpacking and the turns of a loop."""

import ast
from collections.abc import Callable
from copy import copy

from cvaudit.static.containers import element_of, store_item, turns_of
from cvaudit.static.facts import Choice, Loop, Split
from cvaudit.static.flow import Flow, any_of
from cvaudit.static.libraries.indexing import subscript_parts, write
from cvaudit.static.libraries.scoring import as_named
from cvaudit.static.marks import marked
from cvaudit.static.parts import as_part, name_rows
from cvaudit.static.roles import names_batch, names_fold, names_in
from cvaudit.static.rows import Part, Side, narrowed, sides_of
from cvaudit.static.values import (
    NONE,
    TABLE,
    Const,
    Data,
    Deferred,
    Function,
    Instance,
    Items,
    Module,
    Value,
    as_data,
    constant,
    leaves,
)

_MOST_REPEATS = 64  # nested loops over short lists are gone through turn by turn, up to this many in all
_MOST_CONSTANTS = 12


def assign(flow: Flow, target: ast.expr, value: Value, source: ast.expr | None = None) -> None:
    """`source` is given for an assignment statement, whose names say what the value is meant to be."""
    if isinstance(target, ast.Tuple | ast.List):
        for each, item in zip(target.elts, _unpacked(flow, target, value), strict=True):
            assign(flow, each.value if isinstance(each, ast.Starred) else each, item, source)
        return
    if source and isinstance(target, ast.Name | ast.Attribute):
        name = target.id if isinstance(target, ast.Name) else target.attr
        value = as_named(flow, name, value, target.lineno)
        for origin in value.origins if flow.facts.choices and "best" in name.lower() else ():
            if isinstance(origin, Choice) and not origin.by_comparison:
                origin.is_kept = True
        if _may_pick_rows(flow, source):
            value = as_part(flow, name, value, target.lineno, _indexed(flow, source))
        name_rows(flow, name, value, target.lineno)
    if isinstance(target, ast.Name):
        flow.scope.set(target.id, value)
    elif isinstance(target, ast.Subscript):
        owner, key, accessor = subscript_parts(flow, target)
        if isinstance(owner, Data):
            write(flow, owner, key, value, accessor, target.lineno)
        elif isinstance(owner, Items):
            name_rows(flow, str(constant(key, "")), value, target.lineno)
            store_item(flow, owner, key, value)
    elif isinstance(target, ast.Attribute):
        set_attribute(flow, flow.evaluate(target.value), target.attr, value, target.lineno)


def _indexed(flow: Flow, source: ast.expr) -> Value | None:
    """Return the table in `table[key]` or `table.loc[key]`."""
    owner = source.value if isinstance(source, ast.Subscript) else None
    return flow.scope.get(getattr(owner.value if isinstance(owner, ast.Attribute) else owner, "id", ""))


def _may_pick_rows(flow: Flow, source: ast.expr) -> bool:
    """Whether an expression can choose rows in a way that goes unnoticed."""
    if isinstance(source, ast.Subscript):
        return not isinstance(source.slice, ast.Constant | ast.List) and not isinstance(
            source.value, ast.Call
        )
    if not isinstance(source, ast.Call):
        clauses = source.generators if isinstance(source, ast.ListComp) else []
        return len(clauses) > 1 or any(clause.ifs for clause in clauses)
    owner = source.func.value if isinstance(source.func, ast.Attribute) else source.func
    is_own = isinstance(flow.scope.get(getattr(owner, "id", "")), Function | Deferred | Module | Instance)
    return is_own and len(source.args) + len(source.keywords) > 1


def set_attribute(flow: Flow, owner: Value, name: str, value: Value, line: int) -> None:
    if isinstance(owner, Instance):
        earlier = owner.attributes.get(name)
        if earlier and earlier is not NONE and flow.edits is not None:
            flow.edits.append((owner.attributes, name, earlier))
        is_one_of_two = earlier and flow.branch and isinstance(value, Const)
        owner.attributes[name] = any_of([earlier, value]) if earlier and is_one_of_two else value
    elif isinstance(owner, Items) and owner.keys is not None:
        store_item(flow, owner, Const(name), Const(value.value, True) if isinstance(value, Const) else value)
    elif isinstance(owner, Data) and name == "columns":
        owner.marks, owner.is_vague = marked({}, owner.origins), True
    elif isinstance(owner, Data) and name not in ("index", "name"):
        write(flow, owner, Const(name), value, "", line)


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
    if data.single or not data.rows or data.is_predicted:
        return [data.like() for _ in range(wanted)]
    if data.outputs and len(data.outputs) == wanted:
        return list(data.outputs)
    # Unseen code made these, and may have split the rows among them.
    site, axis = flow.site(target.lineno), hash(data.rows)
    parts = [data.like(rows=narrowed(data.rows, [Side(axis, (i,), (i,), site)])) for i in range(wanted)]
    if data.certainty == TABLE and not data.marks and wanted == 2 and not data.rows[0].sides:
        is_named = not isinstance(table := data.rows[0].table, int)  # so that a second read gives the same
        parts = [data.like(rows=(Part((table, i)),) if is_named else flow.new_rows()) for i in range(wanted)]
    return list(parts)


def _changing(element: Value, loop: Loop, depth: int = 0) -> Value:
    if isinstance(element, Items) and element.exact and depth < 3:
        return Items([_changing(each, loop, depth + 1) for each in element.items], keys=element.keys)
    if isinstance(element, Data):
        element = copy(element)
        element.turn = loop
    return element


def _folds_in(turn: Value) -> Split | None:
    """Return the split of which a turn is one fold: it holds both of the split's sides."""
    sides = {
        side
        for leaf in leaves(turn)
        if isinstance(leaf, Data) and not leaf.single
        for side in sides_of(leaf.rows)
    }
    return next(
        (s.split for s in sides if s.split and s.split.kind == "folds" and s.opposite() in sides), None
    )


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
        loop.counts_folds = any(map(names_fold, names_in(target)))
        loop.is_over_batches = loop.is_open and (names_batch(iterable) or names_batch(target))
        for turn in [_changing(element_of(value), loop)] if turns is None else turns:
            loop.folds = _folds_in(turn)
            loop.variables = [turn, *turn.items] if isinstance(turn, Items) else [turn]
            assign(flow, target, turn)
            body()
            if flow.is_spent and turns:
                flow.give_up("The file has too many loops to follow every turn.")
                return False
    return turns is not None
