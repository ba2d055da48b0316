"""Operators: where statistics meet rows again, and where masks are made."""

import ast
import operator
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from cvaudit.static.containers import tidy
from cvaudit.static.facts import FitTaint, Origin, Site
from cvaudit.static.flow import Flow
from cvaudit.static.libraries.choosing import best_of_folds, compare_scores
from cvaudit.static.libraries.scoring import compare_with_labels
from cvaudit.static.libraries.series import subtracted
from cvaudit.static.libraries.statistics import applied
from cvaudit.static.marks import CHOOSES_COLUMNS, marked, taints
from cvaudit.static.paths import filled_in, text
from cvaudit.static.roles import names_best
from cvaudit.static.rows import ORDER, Side, Threshold, stacked
from cvaudit.static.values import (
    SOME_COLUMN,
    TABLE,
    Const,
    Data,
    Estimator,
    Function,
    Instance,
    Items,
    Value,
    all_but,
    as_data,
    carrying,
    column_names,
    combined,
    constant,
    origins_of,
)

_FOLDED: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_LONGEST_TEXT = 500


def truth(value: Value) -> bool | None:
    if isinstance(value, Estimator | Function) or (isinstance(value, Instance) and not value.dataset):
        return True
    return bool(value.value) if isinstance(value, Const) else None


def _folded(op: ast.AST, left: Value, right: Value) -> Const | None:
    if isinstance(left, Const) and isinstance(right, Const) and type(op) in _FOLDED:
        try:
            result = _FOLDED[type(op)](left.value, right.value)
        except (TypeError, ArithmeticError):
            return None
        too_big = len(result) > _LONGEST_TEXT if isinstance(result, str | bytes) else abs(result) > 1e18
        return None if too_big else Const(result, left.is_default or right.is_default)
    return None


def blend(values: Iterable[Value], site: Site, ignoring: tuple[str, ...] = ("total", "ranking")) -> Data:
    """Combine rows with statistics, of which the `ignoring` kinds leak nothing in this use."""
    tables = [as_data(value) for value in values]
    rows = [table for table in tables if not table.is_summary]
    if not rows:
        return combined(tables)
    origins = origins_of(table for table in tables if table.is_summary)
    kept = [origin for origin in origins if not (isinstance(origin, FitTaint) and origin.kind in ignoring)]
    result = combined(rows).plus(applied(kept, site))
    result.turn = combined(tables).turn
    return result


def _is_text(value: Value) -> bool:
    return isinstance(constant(value), str)


def _joined_text(op: ast.operator, left: Value, right: Value) -> Value:
    if isinstance(op, ast.Mod) and _is_text(left):
        return filled_in(
            re.split(r"%[-\d.]*[a-z]", constant(left)), right.items if isinstance(right, Items) else [right]
        )
    other = as_data(right if _is_text(left) else left)
    if other.column and not other.single and not other.words and other.certainty == TABLE:
        return other.like()  # a column of texts
    return text([left, "/" * isinstance(op, ast.Div), right])


def operate(flow: Flow, op: ast.operator, left: Value, right: Value, line: int) -> Value:
    if folded := _folded(op, left, right):
        return folded
    if isinstance(left, Items) and isinstance(right, Items) and isinstance(op, ast.Add):
        return tidy(Items(left.items + right.items, left.exact and right.exact))
    if isinstance(left, Items) and isinstance(op, ast.Mult) and as_data(right).is_summary:
        return Items(list(left.items), exact=False)
    if isinstance(op, ast.Sub) and isinstance(right, Items) and column_names(right):
        return all_but(left, right)
    if (
        _is_text(left)
        or _is_text(right)
        or all(getattr(each, "words", ()) and not as_data(each).rows for each in (left, right))
    ):
        return _joined_text(op, left, right)
    site = flow.site(line)
    scores = (
        []
        if isinstance(op, ast.Add)
        else compare_with_labels(flow, [left, right], site, isinstance(op, ast.Sub))
    )
    shifts = isinstance(op, ast.Add | ast.Sub)
    result = blend([left, right], site, ("total", "ranking", "extreme") if shifts else ("total", "ranking"))
    first, second = as_data(left), as_data(right)
    result.marks = marked(result.marks, scores)
    if isinstance(op, ast.Sub):
        result = subtracted(first, second, result, site)
    scales = isinstance(op, ast.Mult | ast.Div | ast.FloorDiv)
    result.is_share = not result.rows and (scales or first.is_share or second.is_share)
    result.counter = (first.counter or second.counter) if shifts else None
    if isinstance(op, ast.Add) and ((first.is_list and second.is_list) or (left.dataset and right.dataset)):
        result.rows, result.is_list = stacked([first.rows, second.rows]), True
    if isinstance(op, ast.BitAnd):
        result.picks = (first.picks + second.picks)[:8]
    elif isinstance(op, ast.BitOr) and first.picks:
        result.picks = (Side(first.picks[0].axis, result, result, site),)
    return result


def negate(value: Value) -> Data:
    data = as_data(value)
    result = data.like()
    if len(data.picks) == 1:
        result.picks = (data.picks[0].opposite(),)
    elif data.picks:
        result.picks = tuple(Side(side.axis, result, result, side.site) for side in data.picks)
    return result


def mask_of(data: Data, side: Side) -> Data:
    mask = data.like()
    mask.picks = (side,)
    return mask


def category_side(data: Data, category: Hashable, site: Site) -> Side:
    """Return the rows where a column has one value, or is missing, or is in a list."""
    return Side(("column", data.column or SOME_COLUMN), (category,), (category,), site)


def compare(flow: Flow, node: ast.Compare) -> Value:
    operands = [flow.evaluate(each) for each in (node.left, *node.comparators)]
    (left, right, *more), op, site = operands, node.ops[0], flow.site(node.lineno)
    if not more and (folded := _folded(op, left, right)):
        return folded
    if isinstance(op, ast.Is | ast.IsNot) and isinstance(right, Const):
        known = isinstance(left, Estimator | Items | Instance) or (
            isinstance(left, Data) and bool(left.marks)
        )
        return Const(isinstance(op, ast.IsNot)) if known and right.value is None else Data()
    if isinstance(op, ast.In | ast.NotIn) and isinstance(left, Const) and isinstance(right, Items):
        names = column_names(Items(right.keys, right.exact) if right.keys else right)
        if names:
            return Const((left.value in names) == isinstance(op, ast.In), left.is_default or right.is_default)
    if isinstance(op, ast.In | ast.NotIn) and _is_text(left) and _is_text(right):
        return Const(
            (constant(left) in constant(right)) == isinstance(op, ast.In), left.is_default or right.is_default
        )
    if isinstance(op, ast.NotIn | ast.NotEq) and column_names(right) and not as_data(left).rows:
        return all_but(left, right)
    if isinstance(op, ast.In | ast.NotIn):
        return carrying(left.origins.union(taints(right.origins, *CHOOSES_COLUMNS)))
    is_equality = isinstance(op, ast.Eq | ast.NotEq)
    found: list[Origin] = []
    if is_equality:
        found += compare_with_labels(flow, operands, site)
    else:
        found += compare_scores(flow, operands, [node.left, *node.comparators], site)
        if (
            flow.loops
            and flow.facts.splits
            and (best := best_of_folds(flow, operands, site, by_comparison=True))
        ):
            found += best * names_best(node)
    result, data = blend(operands, site), as_data(left)
    result.marks = marked(result.marks, found)
    if found and not is_equality:  # which is better, and no longer by how much
        return carrying(found)
    if not result.rows:  # that a column is constant is nothing worth learning
        return (
            carrying(result.origins.difference(taints(result.origins, "spread"))) if is_equality else result
        )
    if is_equality and data.picks and constant(right) in (True, False):
        return data if constant(right) == isinstance(op, ast.Eq) else negate(data)
    bound = constant(right, right)
    below = Side(ORDER, None, Threshold(data.column, bound), site)
    side = category_side(data, bound, site) if is_equality else below
    result.picks = (side.opposite() if isinstance(op, ast.NotEq | ast.Gt | ast.GtE) else side,)
    return result
