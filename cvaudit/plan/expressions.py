"""What each kind of expression gives: a plain value where the code shows it, and else a step."""

import ast
import builtins
import os
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import PurePath
from typing import Any

from cvaudit.knowledge import calls as library
from cvaudit.plan import plain
from cvaudit.plan.access import attribute, item, key_of
from cvaudit.plan.binding import append, assign, each_turn
from cvaudit.plan.calls import evaluate_call
from cvaudit.plan.finding import ELSEWHERE
from cvaudit.plan.models import compared
from cvaudit.plan.planner import Planner
from cvaudit.plan.steps import span_of
from cvaudit.plan.values import Planned, bare, boxed, is_path, is_plain
from cvaudit.static.flow import Scope
from cvaudit.static.interpreter.functions import define_function
from cvaudit.static.interpreter.modules import resolved, starred
from cvaudit.static.values import Data, Ref, Value


def _name(flow: Planner, node: ast.Name) -> Any:
    if node.id == "__file__":
        return os.path.abspath(flow.scope.path).replace(os.sep, "/")
    if value := flow.scope.get(node.id) or starred(flow, flow.scope.home, node.id):
        return resolved(value)
    if hasattr(builtins, node.id):
        return Ref(f"builtins.{node.id}")
    if node.id in library.USUAL_ALIASES or library.is_known("", node.id) or node.id[0].isupper():
        return Ref(library.USUAL_ALIASES.get(node.id, f".{node.id}"))
    return flow.unknown(node.id)


def _subscript(flow: Planner, node: ast.Subscript) -> Any:
    owner, key, accessor = key_of(flow, node)
    found = item(flow, owner, key, accessor)
    if isinstance(owner, Planned) and isinstance(found, Planned):
        found.step.span = span_of(node)
    return found


def _sequence(flow: Planner, node: ast.List | ast.Tuple | ast.Set) -> Any:
    items: list[Any] = []
    for element in node.elts:
        value = flow.give(element)
        if isinstance(element, ast.Starred) and isinstance(value := flow.known(value), list | tuple | set):
            items += value
        else:
            items.append(flow.unknown("a starred value") if isinstance(element, ast.Starred) else value)
    if isinstance(node, ast.Set):
        with suppress(TypeError):
            return set(items)
    return tuple(items) if isinstance(node, ast.Tuple) else items


def _dict(flow: Planner, node: ast.Dict) -> Any:
    pairs = [
        (key and flow.known(flow.give(key)), flow.give(v))
        for key, v in zip(node.keys, node.values, strict=True)
    ]
    found: dict[Any, Any] = {}
    with suppress(TypeError):
        for written, (key, value) in zip(node.keys, pairs, strict=True):
            found |= {key: value} if written else value
        return found
    return flow.unknown("a dict")


def _comprehension(flow: Planner, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Any:
    items: list[Any] = []

    def turn(depth: int) -> None:
        verdicts = [flow.holds(flow.give(test)) for test in node.generators[depth - 1].ifs] if depth else []
        if False in verdicts:
            return
        if None in verdicts:
            items.append(flow.unknown("a list that depends on a condition"))
        elif depth < len(node.generators):
            clause = node.generators[depth]
            each_turn(flow, clause.target, flow.give(clause.iter), lambda: turn(depth + 1))
        elif isinstance(node, ast.DictComp):
            append(flow, items, (flow.known(flow.give(node.key)), flow.give(node.value)))
        else:
            append(flow, items, flow.give(node.elt))

    outer = flow.scope
    flow.scope = Scope(outer, outer.function)
    try:
        turn(0)
    finally:
        flow.scope = outer
    with suppress(TypeError):
        return dict(items) if isinstance(node, ast.DictComp) else items
    return flow.unknown("a dict")


def operate(flow: Planner, op: ast.AST, *operands: Any) -> Any:
    name = plain.OPERATORS.get(type(op))
    if name in ("add", "truediv") and is_path(operands[1]) and _is_out_of_sight(operands[0]):
        return f"{ELSEWHERE}{operands[1]}" if name == "add" else PurePath(ELSEWHERE, operands[1])
    if name in ("add", "sub", "mod", "or_", "and_") and any(
        isinstance(o, list | set | str) for o in operands
    ):
        operands = tuple(map(flow.known, operands))
    if name and (all(map(is_plain, operands)) or (name == "add" and all(type(o) is list for o in operands))):
        with suppress(plain.Refused):
            return plain.operate(name, *operands)
        return flow.unknown("a calculation")
    if name in ("sub", "eq", "ne"):
        compared(flow, list(operands))
    return flow.planned(f"operator.{name}", *operands) if name else flow.unknown("an operator", *operands)


def _is_out_of_sight(value: Any) -> bool:
    return isinstance(value, Data | Ref) or (isinstance(value, Planned) and not value.step.has_table)


def _binary(flow: Planner, node: ast.BinOp) -> Any:
    # A sum of many terms is a deep tree, so go down its left side without recursion.
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = flow.give(chain[-1].left)
    for link in reversed(chain):
        value = operate(flow, link.op, value, flow.give(link.right))
    return value


def _unary(flow: Planner, node: ast.UnaryOp) -> Any:
    operand = flow.give(node.operand)
    if not isinstance(node.op, ast.Not):
        return operate(flow, node.op, operand)
    return flow.unknown("a condition") if (holds := flow.holds(operand)) is None else not holds


def _comparison(flow: Planner, left: Any, op: ast.cmpop, right: Any) -> Any:
    if isinstance(op, ast.Is | ast.IsNot):
        if any(map(_is_out_of_sight, (left, right))):
            return flow.unknown("a condition")
        return (left is right) == isinstance(op, ast.Is)
    if not isinstance(op, ast.In | ast.NotIn):
        return operate(flow, op, left, right)
    left, held = flow.known(left), list(right) if isinstance(right, dict) else right
    try:
        is_shown = is_plain(left) and is_plain(held)
        found = plain.operate("contains", held, left) if is_shown else flow.planned("contains", held, left)
    except plain.Refused:
        found = flow.unknown("a condition")
    holds = flow.holds(found)
    return found if holds is None else holds == isinstance(op, ast.In)


def _compare(flow: Planner, node: ast.Compare) -> Any:
    values = [flow.give(each) for each in (node.left, *node.comparators)]
    results = list(map(lambda *parts: _comparison(flow, *parts), values, node.ops, values[1:]))
    return reduce(lambda first, second: operate(flow, ast.BitAnd(), first, second), results)


def _boolean(flow: Planner, node: ast.BoolOp) -> Any:
    undecided, stops_at = [], isinstance(node.op, ast.Or)
    for each in node.values:
        if (holds := flow.holds(value := flow.give(each))) is None:
            undecided.append(value)
        elif holds == stops_at:
            # `setting or "data.csv"` falls back on its default.
            return value
    return flow.unknown("a condition", *undecided) if undecided else value


def _conditional(flow: Planner, node: ast.IfExp) -> Any:
    if (holds := flow.holds(test := flow.give(node.test))) is not None:
        return flow.give(node.body if holds else node.orelse)
    first, second = flow.give(node.body), flow.give(node.orelse)
    return flow.unknown("a condition", test) if flow.long_loop else flow.either(first, second)


def _text(flow: Planner, node: ast.JoinedStr) -> Any:
    parts = [
        flow.give(getattr(part, "value", part) if type(part) is ast.FormattedValue else part)
        for part in node.values
    ]
    is_formatted = any(getattr(part, "format_spec", None) for part in node.values)
    if is_formatted or any(isinstance(part, Planned) and part.step.has_table for part in parts):
        return flow.unknown("a formatted text")
    if all(map(is_plain, parts)):
        with suppress(plain.Refused):
            return plain.attempt("".join, map(str, parts))
    last = parts[-1]
    return (
        f"{ELSEWHERE}{last}" if is_path(last) and "." in str(last)[1:] else flow.unknown("a formatted text")
    )


def _named(flow: Planner, node: ast.NamedExpr) -> Any:
    assign(flow, node.target, value := flow.give(node.value))
    return value


def _yield(flow: Planner, node: ast.Yield | ast.YieldFrom) -> Any:
    flow.scope.likely_result = flow.unknown("a generator")
    return flow.scope.likely_result


def _slice(flow: Planner, node: ast.Slice) -> Any:
    return slice(*(part and flow.give(part) for part in (node.lower, node.upper, node.step)))


_GIVERS: dict[type, Callable[[Planner, Any], Any]] = {
    ast.Constant: lambda flow, node: node.value,
    ast.Name: _name,
    ast.Attribute: lambda flow, node: attribute(flow, flow.give(node.value), node),
    ast.Call: evaluate_call,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    ast.Dict: _dict,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.JoinedStr: _text,
    ast.NamedExpr: _named,
    ast.Lambda: define_function,
    **dict.fromkeys([ast.List, ast.Tuple, ast.Set], _sequence),
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp], _comprehension),
    **dict.fromkeys([ast.Yield, ast.YieldFrom], _yield),
    **dict.fromkeys([ast.Starred, ast.Await], lambda flow, node: flow.give(node.value)),
}


def _evaluate(flow: Planner, node: ast.expr) -> Value:
    return boxed(bare(_GIVERS[type(node)](flow, node)))


EXPRESSIONS = dict.fromkeys(_GIVERS, _evaluate)
