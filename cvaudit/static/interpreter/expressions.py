"""What each kind of expression gives."""

import ast
import builtins
from collections.abc import Callable
from typing import Any

from cvaudit.knowledge import calls as library
from cvaudit.knowledge.classes import class_in_source
from cvaudit.static.containers import item_at, tidy
from cvaudit.static.flow import Flow, Scope, any_of
from cvaudit.static.interpreter.binding import assign, each_turn
from cvaudit.static.interpreter.calls import evaluate_call
from cvaudit.static.interpreter.functions import define_function
from cvaudit.static.interpreter.modules import member, resolved, starred
from cvaudit.static.libraries.arithmetic import compare, negate, operate, truth
from cvaudit.static.libraries.attributes import History, attribute, own_member
from cvaudit.static.libraries.choosing import guarding, top_of
from cvaudit.static.libraries.indexing import read, subscript_parts
from cvaudit.static.libraries.scoring import scores_in
from cvaudit.static.libraries.slices import Slice
from cvaudit.static.marks import CHOOSES_COLUMNS, taints
from cvaudit.static.parts import name_rows
from cvaudit.static.paths import text
from cvaudit.static.pieces import gathered
from cvaudit.static.roles import role_of_part
from cvaudit.static.rows import sides_of
from cvaudit.static.values import (
    NONE,
    Const,
    Data,
    Estimator,
    Instance,
    Items,
    Module,
    Ref,
    Value,
    as_data,
    carrying,
    column_names,
    combined,
    constant,
    origins_of,
)

_BUILTINS = {*dir(builtins), "display", "get_ipython", "xrange"}


def _name(flow: Flow, node: ast.Name) -> Value:
    if (value := flow.scope.get(node.id)) is None:
        value = flow.scope.home.names[node.id] = _never_assigned(flow, node.id)
    value = resolved(value)
    if isinstance(value, Data):
        cuts = len(value.rows) * len(value.rows[0].sides) if value.rows else 0
        flow.steps += cuts + len(value.marks.get(None, ())) // 2 + len(value.marks) // 500
    elif isinstance(value, Items):
        flow.steps += len(value.items) * (4 if value.keys else 1) // 2
    return value


def _never_assigned(flow: Flow, name: str) -> Value:
    """Guess at a name that a star import, a skipped cell or another notebook defines."""
    if value := starred(flow, flow.scope.home, name):
        return value
    if name in _BUILTINS:
        return Ref(f"builtins.{name}")
    if name in library.USUAL_ALIASES:
        return Ref(library.USUAL_ALIASES[name])
    for module in flow.scope.home.star_imports:
        ref = Ref(f"{getattr(module, 'dotted', '')}.{name}".replace("pylab", "numpy"))
        if library.is_known(ref.package, name) or (ref.package == "numpy" and name in library.STATISTICS):
            return ref
    is_class = name[0].isupper() and name[1:2] not in "_" and not name.startswith("X") and name.isalnum()
    if (
        (is_class and not name.isupper())
        or library.step_learning(class_in_source("", name), {})
        or library.is_known("", name)
    ):
        return Ref(f".{name}")
    return Data(flow.new_rows())


def _attribute(flow: Flow, node: ast.Attribute) -> Value:
    owner = flow.evaluate(node.value)
    return member(flow, owner, node.attr) if isinstance(owner, Module) else attribute(flow, owner, node)


def _subscript(flow: Flow, node: ast.Subscript) -> Value:
    owner, key, accessor = subscript_parts(flow, node)
    if isinstance(owner, Instance) and not owner.dataset and (method := own_member(owner, "__getitem__")):
        return flow.call(method, node, key)
    if isinstance(owner, History):
        return owner.items[0] if str(constant(key, "val")).startswith("val") else Data()
    if (
        not isinstance(key, Const)
        and not column_names(key)
        and (role := _role_of_mask(node.slice, owner, as_data(key)))
    ):
        key = Const(role)
    return top_of(
        flow, owner, key, _item(flow, owner.dataset or owner, key, accessor, node), flow.site(node.lineno)
    )


def _role_of_mask(node: ast.expr, owner: Value, key: Data) -> str | None:
    """Return the part that `output[graph.val_mask]` picks, where only its name tells."""
    name = node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
    is_unknown = (
        isinstance(owner, Data)
        and not key.single
        and not any(s.sets_apart or s.is_by_value for s in sides_of(key.rows))
    )
    return role_of_part(name) if is_unknown and not key.counter and not key.picks else None


def _item(flow: Flow, owner: Value, key: Value, accessor: str, node: ast.Subscript) -> Value:
    if isinstance(owner, Items):
        if isinstance(key, Slice):
            bounds = [constant(bound, "") for bound in (key.low, key.high)]
            if owner.exact and all(isinstance(bound, int | None) for bound in bounds):
                return Items(owner.items[bounds[0] : bounds[1]])
            if owner.exact or not as_data(owner).rows:
                return Items(list(owner.items), exact=False)
        elif (
            owner.keys is not None
            or owner.exact
            or owner.split
            or not as_data(key).rows
            or as_data(key).single
        ):
            return item_at(owner, key)
        owner = as_data(owner)
    if isinstance(owner, Data):
        return read(flow, owner, key, accessor, node.lineno)
    if isinstance(owner, Ref) and owner.package == "numpy":  # np.c_[a, b]
        return combined([key])
    if isinstance(owner, Estimator) and as_data(key).rows:  # a word's vector, or a text's topics
        return as_data(key).plus(owner.learned)
    if isinstance(owner, Estimator):  # a step of a pipeline, or one total of a meter
        return carrying(owner.learned) if scores_in(carrying(owner.learned)) else owner
    return carrying(key.origins)


def _sequence(flow: Flow, node: ast.List | ast.Tuple | ast.Set) -> Value:
    result = Items([])
    result.loops = flow.loops
    for element in node.elts:
        value = flow.evaluate(element)
        if isinstance(element, ast.Starred):
            spread = value if isinstance(value, Items) else Items([value], exact=False)
            result.items += spread.items
            result.exact &= spread.exact
        else:
            result.items.append(value)
    return tidy(result)


def _dict(flow: Flow, node: ast.Dict) -> Value:
    keys: list[Value] = []
    result = Items([], keys=keys)
    result.loops = flow.loops
    for key, item in zip(node.keys, node.values, strict=True):
        value = flow.evaluate(item)
        if key is None and isinstance(value, Items) and value.keys is not None:
            keys += value.keys
            result.items += value.items
        else:
            keys.append(flow.evaluate(key) if key else Data())
            result.exact &= isinstance(keys[-1], Const) or key is not None
            name_rows(flow, str(constant(keys[-1], "")), value, item.lineno)
            result.items.append(value)
    return tidy(result)


def _comprehension(flow: Flow, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
    result = Items([], keys=[] if isinstance(node, ast.DictComp) else None)
    result.loops = flow.loops

    def turn(depth: int, conditions: list[Value]) -> None:
        if depth:
            conditions = [*conditions, *map(flow.evaluate, node.generators[depth - 1].ifs)]
            if any(truth(condition) is False for condition in conditions):
                return
        if depth < len(node.generators):
            clause = node.generators[depth]
            result.exact &= each_turn(flow, clause.target, clause.iter, lambda: turn(depth + 1, conditions))
            return
        if isinstance(node, ast.DictComp) and result.keys is not None:
            result.keys.append(flow.evaluate(node.key))
        item = gathered(
            flow, flow.evaluate(node.value if isinstance(node, ast.DictComp) else node.elt), result.loops
        )
        if chosen_by := taints(origins_of(conditions), *CHOOSES_COLUMNS):
            item = as_data(item).plus(chosen_by)
        result.items.append(item)
        result.leaves_out = result.leaves_out.union(*(condition.leaves_out for condition in conditions))

    outer = flow.scope
    flow.scope = Scope(outer, outer.function)
    try:
        turn(0, [])
    finally:
        flow.scope = outer
    return tidy(result)


def _binary(flow: Flow, node: ast.BinOp) -> Value:
    # A sum of many terms is a deep tree, so go down its left side without recursion.
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = flow.evaluate(chain[-1].left)
    for link in reversed(chain):
        value = operate(flow, link.op, value, flow.evaluate(link.right), link.lineno)
    return value


def _unary(flow: Flow, node: ast.UnaryOp) -> Value:
    operand = flow.evaluate(node.operand)
    if isinstance(node.op, ast.Not) and (holds := truth(operand)) is not None:
        return Const(not holds, operand.is_default)
    if isinstance(node.op, ast.USub) and isinstance(number := constant(operand), int | float):
        return Const(-number, operand.is_default)
    return negate(operand)


def _boolean(flow: Flow, node: ast.BoolOp) -> Value:
    undecided, is_default = [], False
    for each in node.values:
        value = flow.evaluate(each)
        is_default |= value.is_default
        value = Const(value.value, is_default) if isinstance(value, Const) and is_default else value
        if (holds := truth(value)) is None:
            undecided.append(value)
        elif holds == isinstance(node.op, ast.Or):
            return any_of([*undecided, value]) if holds else value
    if isinstance(node.op, ast.And) and any(each.leaves_out for each in undecided):
        both = carrying(origins_of(undecided))
        both.leaves_out = both.leaves_out.union(*(each.leaves_out for each in undecided))
        return both
    return any_of(undecided) if undecided else value


def _conditional(flow: Flow, node: ast.IfExp) -> Value:
    test = flow.evaluate(node.test)
    if (holds := truth(test)) is not None:
        value = flow.evaluate(node.body if holds else node.orelse)
        return Const(value.value, True) if isinstance(value, Const) and test.is_default else value
    for choice in guarding(test):
        choice.is_kept |= isinstance(node.body, ast.Name)
    value = any_of([flow.evaluate(node.body), flow.evaluate(node.orelse)])
    return value.plus(test.origins) if isinstance(value, Data) and not value.rows else value


def _text(flow: Flow, node: ast.JoinedStr) -> Value:
    return text([flow.evaluate(part) for part in node.values])


def _slice(flow: Flow, node: ast.Slice) -> Value:
    low, high, step = (flow.evaluate(part) if part else NONE for part in (node.lower, node.upper, node.step))
    return Slice(low, high, step, node)


def _named(flow: Flow, node: ast.NamedExpr) -> Value:
    value = flow.evaluate(node.value)
    assign(flow, node.target, value)
    return value


def _yield(flow: Flow, node: ast.Yield | ast.YieldFrom) -> Value:
    value = flow.evaluate(node.value) if node.value else NONE
    flow.scope.results.append(Items([value], exact=False) if isinstance(node, ast.Yield) else value)
    return Data()


EXPRESSIONS: dict[type, Callable[[Flow, Any], Value]] = {
    ast.Constant: lambda flow, node: NONE if node.value is None else Const(node.value),
    ast.Name: _name,
    ast.Attribute: _attribute,
    ast.Call: evaluate_call,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Dict: _dict,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: compare,
    ast.IfExp: _conditional,
    ast.JoinedStr: _text,
    ast.NamedExpr: _named,
    ast.Lambda: define_function,
    **dict.fromkeys([ast.List, ast.Tuple, ast.Set], _sequence),
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp], _comprehension),
    **dict.fromkeys([ast.Yield, ast.YieldFrom], _yield),
    **dict.fromkeys(
        [ast.Starred, ast.Await, ast.FormattedValue], lambda flow, node: flow.evaluate(node.value)
    ),
}
