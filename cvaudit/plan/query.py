"""Turns the text of `DataFrame.query` into steps. It is parsed, and never given to `eval`."""

import ast
import re
from functools import reduce
from typing import Any

from cvaudit.plan.plain import OPERATORS
from cvaudit.plan.planner import Planner
from cvaudit.plan.values import Planned

_VARIABLE = "_variable_"
_PARTS = re.compile(r"""("[^"]*"|'[^']*')|`([^`]*)`|([@&|])""")
# In a query, & and | bind as loosely as `and` and `or`.
_SIGNS = {"@": _VARIABLE, "&": " and ", "|": " or "}


def mask_of(flow: Planner, table: Planned, text: Any) -> Any:
    quoted: dict[str, str] = {}

    def respell(found: re.Match[str]) -> str:
        if found[2] is not None:
            quoted[name := f"_column_{len(quoted)}"] = found[2]
            return name
        return found[1] or _SIGNS[found[3]]

    def step(node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name() if node.id.startswith(_VARIABLE):
                return flow.give(ast.Name(node.id.removeprefix(_VARIABLE)))
            case ast.Name():
                return flow.planned("pick", table, quoted.get(node.id, node.id), options={"by": "getitem"})
            case ast.List() | ast.Tuple():
                return list(map(step, node.elts))
            case ast.UnaryOp():
                return apply(ast.Invert() if isinstance(node.op, ast.Not) else node.op, step(node.operand))
            case ast.BinOp():
                return apply(node.op, step(node.left), step(node.right))
            case ast.BoolOp():
                return all_of(list(map(step, node.values)), isinstance(node.op, ast.And))
            case ast.Compare():
                values = list(map(step, (node.left, *node.comparators)))
                return all_of(list(map(compare, node.ops, values, values[1:])), True)
        raise SyntaxError

    def apply(op: ast.AST, *operands: Any) -> Planned:
        if type(op) not in OPERATORS:
            raise SyntaxError
        return flow.planned(f"operator.{OPERATORS[type(op)]}", *operands)

    def all_of(masks: list[Any], are_all_needed: bool) -> Any:
        return reduce(lambda a, b: apply(ast.BitAnd() if are_all_needed else ast.BitOr(), a, b), masks)

    def compare(op: ast.cmpop, left: Any, right: Any) -> Planned:
        if not isinstance(op, ast.In | ast.NotIn) and not isinstance(right, list):
            return apply(op, left, right)
        among = flow.planned(".isin", left, right)
        return apply(ast.Invert(), among) if isinstance(op, ast.NotIn | ast.NotEq) else among

    try:
        return step(ast.parse(_PARTS.sub(respell, text).strip(), mode="eval").body)
    except (SyntaxError, TypeError, ValueError):
        return flow.unknown("this query")
