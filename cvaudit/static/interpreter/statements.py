"""What each kind of statement does. A handler returns True when its block surely ends there."""

import ast
from collections.abc import Callable
from typing import Any

from cvaudit.knowledge import calls as library
from cvaudit.static.flow import Flow
from cvaudit.static.interpreter.binding import assign, each_turn
from cvaudit.static.interpreter.functions import define_class, define_function
from cvaudit.static.libraries.arithmetic import operate, truth
from cvaudit.static.libraries.indexing import without_columns
from cvaudit.static.libraries.scoring import show
from cvaudit.static.values import NONE, Const, Data, Items, Ref, Value, carrying


def _expression(flow: Flow, node: ast.Expr) -> None:
    value = flow.evaluate(node.value)
    acts = isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute) and node.value.args
    if not flow.stack and not acts:  # a notebook displays it
        show(flow, [value], flow.site(node.lineno))


def _assign(flow: Flow, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is not None:
        value = flow.evaluate(node.value)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(flow, target, value)


def _augment(flow: Flow, node: ast.AugAssign) -> None:
    old, operand = flow.evaluate(node.target), flow.evaluate(node.value)
    new = operate(flow, node.op, old, operand, node.lineno)
    if isinstance(old, Data) and isinstance(new, Data) and old.rows:
        old.marks = new.marks  # arrays and tables change in place, for every alias
    elif isinstance(old, Const) and flow.open_ended and isinstance(new, Const):
        new = Data()
    elif isinstance(old, Items) and isinstance(new, Items) and flow.open_ended:
        new.exact = False
    assign(flow, node.target, new)


def _delete(flow: Flow, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript) and isinstance(table := flow.evaluate(target.value), Data):
            table.marks = without_columns(table, flow.evaluate(target.slice))


def _if(flow: Flow, node: ast.If) -> bool:
    test = _condition(flow, node.test)
    if (holds := truth(test)) is not None:
        return flow.execute(node.body if holds else node.orelse)
    return flow.branches([node.body, node.orelse], test.origins)


def _match(flow: Flow, node: ast.Match) -> None:
    flow.evaluate(node.subject)
    flow.branches([*(case.body for case in node.cases), []])


def _for(flow: Flow, node: ast.For) -> None:
    each_turn(flow, node.target, node.iter, lambda: flow.execute(node.body), _only_drops(node.body))
    flow.execute(node.orelse)


def _only_drops(body: list[ast.stmt]) -> bool:
    """Whether a loop may just drop columns, which is cheap to follow name by name."""
    call = getattr(body[0], "value", None)
    drops = isinstance(call, ast.Call) and getattr(call.func, "attr", "") in ("drop", "pop")
    return len(body) == 1 and (drops or isinstance(body[0], ast.Delete))


def _while(flow: Flow, node: ast.While) -> None:
    with flow.looping(flow.site(node.lineno)):
        flow.evaluate(node.test)
        flow.execute(node.body)


def _with(flow: Flow, node: ast.With) -> bool:
    for item in node.items:
        value = flow.evaluate(item.context_expr)
        if item.optional_vars:
            assign(flow, item.optional_vars, value)
    return flow.execute(node.body)


def _try(flow: Flow, node: ast.Try) -> bool:
    leaves = flow.execute(node.body) or flow.execute(node.orelse)
    flow.branches([[], *(handler.body for handler in node.handlers)])
    return flow.execute(node.finalbody) or (leaves and not node.handlers)


def _return(flow: Flow, node: ast.Return) -> bool:
    value = flow.evaluate(node.value) if node.value else NONE
    if flow.guards and isinstance(value, Const):  # which constant it is depends on the conditions
        value = carrying(flow.guards)
    flow.scope.results.append(value)
    return True


def _import(flow: Flow, node: ast.Import) -> None:
    for alias in node.names:
        dotted = alias.name if alias.asname else alias.name.partition(".")[0]
        flow.scope.set(alias.asname or dotted, Ref(dotted))


def _import_from(flow: Flow, node: ast.ImportFrom) -> None:
    module = "." * node.level + (node.module or "")
    for alias in node.names:
        if alias.name == "*":
            flow.star_imports.append(module)
            continue
        ref = Ref(f"{module}.{alias.name}")
        value: Value = ref
        known = ref.package in library.PACKAGES or library.is_known(ref.package, ref.name)
        if not known and ref.name.startswith(("X", "df", "data", "train", "test", "features")):
            value = flow.new_table()
        flow.scope.set(alias.asname or alias.name, value)


def _declare(flow: Flow, node: ast.Global | ast.Nonlocal) -> None:
    home = flow.module if isinstance(node, ast.Global) else flow.scope.parent or flow.module
    flow.scope.outer |= dict.fromkeys(node.names, home)


def _define(flow: Flow, node: ast.FunctionDef) -> None:
    flow.scope.set(node.name, define_function(flow, node))


def _condition(flow: Flow, node: ast.expr) -> Value:
    reported = len(flow.facts.best_scores)
    value = flow.evaluate(node)
    del flow.facts.best_scores[reported:]  # testing a score is not reporting it
    return value


def _assert(flow: Flow, node: ast.Assert) -> None:
    _condition(flow, node.test)


STATEMENTS: dict[type, Callable[[Flow, Any], bool | None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _assign,
    ast.AugAssign: _augment,
    ast.Delete: _delete,
    ast.If: _if,
    ast.Match: _match,
    ast.For: _for,
    ast.AsyncFor: _for,
    ast.While: _while,
    ast.With: _with,
    ast.AsyncWith: _with,
    ast.Try: _try,
    ast.TryStar: _try,
    ast.Return: _return,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
    ast.Global: _declare,
    ast.Nonlocal: _declare,
    ast.FunctionDef: _define,
    ast.AsyncFunctionDef: _define,
    ast.ClassDef: define_class,
    ast.Assert: _assert,
    **dict.fromkeys([ast.Raise, ast.Break, ast.Continue], lambda flow, node: True),
}
