"""What each kind of statement does. A handler returns True when its block surely ends there."""

import ast
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from cvaudit.plan.access import key_of
from cvaudit.plan.binding import assign, each_turn
from cvaudit.plan.expressions import operate
from cvaudit.plan.planner import MOST_TURNS, Planner
from cvaudit.plan.values import Planned, bare, boxed
from cvaudit.static.interpreter import statements as linting

_EXITS = ("exit", "quit", "sys.exit", "st.stop", "parser.error")
# Definitions and imports mean the same to the linter.
_SHARED = (ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.FunctionDef, ast.ClassDef)


def _leave(flow: Planner, node: ast.stmt) -> bool:
    flow.leaving = type(node)
    return True


def _expression(flow: Planner, node: ast.Expr) -> bool:
    flow.give(node.value)
    called = getattr(node.value, "func", None)
    name = f"{getattr(getattr(called, 'value', None), 'id', '')}.{getattr(called, 'attr', '')}"
    return getattr(called, "id", name) in _EXITS and _leave(flow, node)


def _assign(flow: Planner, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is not None:
        value, flow.line = flow.give(node.value), node.lineno
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(flow, target, value)


def _augment(flow: Planner, node: ast.AugAssign) -> None:
    old = flow.give(node.target)
    new = operate(flow, node.op, old, flow.give(node.value))
    if isinstance(old, list) and isinstance(new, list):
        flow.editing(old)
        old[:] = new
    else:
        assign(flow, node.target, new)


def _delete(flow: Planner, node: ast.Delete) -> None:
    for target in (each for each in node.targets if isinstance(each, ast.Subscript)):
        owner, key, _ = key_of(flow, target)
        if isinstance(owner, Planned):
            flow.edit(owner, flow.planned(".drop", owner, options={"columns": key}))
        elif isinstance(owner, list | dict):
            flow.editing(owner)
            try:
                del owner[key]
            except (LookupError, TypeError):
                if isinstance(owner, list):
                    owner.append(flow.unknown("del"))


def _if(flow: Planner, node: ast.If) -> bool:
    if (holds := flow.holds(test := flow.give(node.test))) is not None:
        return flow.execute(node.body if holds else node.orelse)
    only_skips = not node.orelse and isinstance(node.body[0], ast.Break | ast.Continue)
    if (loop := flow.long_loop) and only_skips and isinstance(test, Planned):
        loop.skipped.append(test.step)
        return False
    added = len(loop.added) if loop else 0
    leaves = flow.one_of([partial(flow.execute, block) for block in (node.body, node.orelse)])
    if loop:  # there is no telling which turns add an item, nor which one
        loop.added[added:] = [
            (items, flow.unknown("a condition", test).step) for items, _ in loop.added[added:]
        ]
    return leaves


def _match(flow: Planner, node: ast.Match) -> bool:
    return flow.one_of([partial(flow.execute, block) for block in (*(c.body for c in node.cases), [])])


def _for(flow: Planner, node: ast.For) -> bool:
    return each_turn(
        flow, node.target, flow.give(node.iter), partial(flow.execute, node.body), _cuts_rows(node)
    )


@lru_cache(maxsize=256)
def _cuts_rows(node: ast.For) -> bool:
    return any(isinstance(each, ast.Slice) and each.lower and each.upper for each in ast.walk(node))


def _while(flow: Planner, node: ast.While) -> bool:
    before, flow.is_in_doubt = flow.is_in_doubt, False
    with flow.watching() as edits:
        for _ in range(MOST_TURNS):
            if (holds := flow.holds(flow.give(node.test))) is False:
                break
            flow.is_in_doubt |= holds is None
            if (flow.execute(node.body) and flow.leaving is not ast.Continue) or flow.is_in_doubt:
                break
        else:
            flow.is_in_doubt = True
    if flow.is_in_doubt:
        flow.doubt(edits)
    flow.is_in_doubt = before
    return False


def _with(flow: Planner, node: ast.With) -> bool:
    for each in node.items:
        value = flow.give(each.context_expr)
        if each.optional_vars:
            assign(flow, each.optional_vars, value)
    return flow.execute(node.body)


def _try(flow: Planner, node: ast.Try) -> bool:
    """A handler counts only where the body raises, or looks for a table that is not there."""
    misses = flow.finder.misses
    leaves = flow.execute(node.body)
    if node.handlers and leaves and flow.leaving is ast.Raise:
        leaves = flow.execute(node.handlers[0].body)
    elif node.handlers and flow.finder.misses > misses:
        flow.one_of([lambda: False, partial(flow.execute, node.handlers[0].body)])
    leaves, leaving = leaves or flow.execute(node.orelse), flow.leaving
    if flow.execute(node.finalbody):
        return True
    flow.leaving = leaving
    return leaves


def _return(flow: Planner, node: ast.Return) -> bool:
    value, earlier = node.value and flow.give(node.value), flow.scope.likely_result
    flow.scope.likely_result = boxed(flow.either(bare(earlier), value) if earlier else value)
    return _leave(flow, node)


_HANDLERS: dict[type, Callable[[Planner, Any], bool | None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _assign,
    ast.AugAssign: _augment,
    ast.Delete: _delete,
    ast.If: _if,
    ast.Match: _match,
    ast.For: _for,
    ast.While: _while,
    ast.With: _with,
    ast.Try: _try,
    ast.Return: _return,
    **dict.fromkeys([ast.Raise, ast.Break, ast.Continue], _leave),
    **{kind: linting.STATEMENTS[kind] for kind in _SHARED},
}


def _execute(flow: Planner, node: ast.stmt) -> bool | None:
    flow.line = node.lineno
    return _HANDLERS[type(node)](flow, node)


STATEMENTS = dict.fromkeys(_HANDLERS, _execute)
