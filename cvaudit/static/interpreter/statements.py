"""What each kind of statement does. A handler returns True when its block surely ends there."""

import ast
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from cvaudit.static.containers import grow
from cvaudit.static.facts import BestOf, Choice
from cvaudit.static.flow import Flow
from cvaudit.static.interpreter.binding import assign, each_turn
from cvaudit.static.interpreter.functions import define_class, define_function
from cvaudit.static.interpreter.modules import import_, import_from
from cvaudit.static.libraries.arithmetic import operate, truth
from cvaudit.static.libraries.choosing import chosen, guarding, show, summed_up
from cvaudit.static.libraries.indexing import without_columns
from cvaudit.static.libraries.scoring import scores_in
from cvaudit.static.libraries.series import without_period_statistics
from cvaudit.static.roles import names_batch, names_in, names_time
from cvaudit.static.values import NONE, Const, Data, Items, Value, as_data, carrying, constant


def _expression(flow: Flow, node: ast.Expr) -> None:
    value = flow.evaluate(node.value)
    acts = isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute) and node.value.args
    is_old_print = any(getattr(each, "id", "") == "print" for each in getattr(node.value, "elts", ()))
    if is_old_print or (not flow.stack and not acts):  # a notebook displays it
        show(flow, [value], flow.site(node.lineno))


def _assign(flow: Flow, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value is not None:
        value = flow.evaluate(node.value)
        if flow.guards and not isinstance(node.value, ast.Constant):
            best = [origin for origin in flow.guards if isinstance(origin, BestOf)]
            value = chosen(value, [*guarding(carrying(flow.guards)), *best])
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            assign(flow, target, value, node.value)


def _augment(flow: Flow, node: ast.AugAssign) -> None:
    old, operand = flow.evaluate(node.target), flow.evaluate(node.value)
    if isinstance(old, Items) and old.keys is None and isinstance(node.op, ast.Add):
        added = operand if isinstance(operand, Items) else Items([operand], exact=False)
        grow(flow, old, list(added.items), added.exact, is_spliced=True)
        return
    new = operate(flow, node.op, old, operand, node.lineno)
    if counted := scores_in(carrying(flow.guards)):  # `if predicted == actual: right += 1`
        new = as_data(new).plus(counted)
    if isinstance(old, Data) and old.parent and names_time(old.column or ""):
        old.parent.marks = without_period_statistics(old.parent).marks
    if isinstance(old, Data) and isinstance(new, Data) and old.rows:
        old.marks = new.marks  # arrays and tables change in place, for every alias
    elif isinstance(old, Const) and flow.open_ended and isinstance(new, Const):
        new = Data()
    assign(flow, node.target, new)


def _delete(flow: Flow, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript) and isinstance(table := flow.evaluate(target.value), Data):
            table.marks = without_columns(table, flow.evaluate(target.slice))


def _if(flow: Flow, node: ast.If, is_first_turn: bool = True) -> bool:
    test = _condition(flow, node.test)
    holds = truth(test)
    if holds is None:
        for choice in (origin for origin in test.origins if isinstance(origin, Choice)):
            if (
                choice.site == flow.site(choice.site.line)
                and node.lineno <= choice.site.line <= node.body[0].lineno
            ):
                is_sure = choice.is_kept or not choice.by_comparison  # as in `score == max(scores)`
                choice.is_kept = not _only_notes(node) and (is_sure or _keeps_something(node))
        leaves = flow.branches([node.body, node.orelse], test.origins)
    elif test.is_default:
        blocks = [node.orelse, node.body] if holds else [node.body, node.orelse]
        leaves = flow.branches(blocks, last_is_likely=True)
    else:
        leaves = flow.execute(node.body if holds else node.orelse)
    # `if best is None or score > best: best = score` shows what it does only in a later turn.
    goes_on = is_first_turn and flow.loops and not flow.is_spent and not guarding(test)
    if goes_on and (summed_up(test) or (holds is not None and flow.open_ended)) and _changes_own_test(node):
        return _if(flow, node, is_first_turn=False) and leaves
    return leaves


def _keeps_something(node: ast.If) -> bool:
    assigned = (each.value for each in node.body + node.orelse if isinstance(each, ast.Assign | ast.Return))
    return any(isinstance(value, ast.Name | ast.Tuple) for value in assigned)


def _only_notes(node: ast.If) -> bool:
    """Whether it just notes the best so far, which is no choice until that is put to some use."""
    first, *rest = node.body + node.orelse
    return (
        not rest
        and isinstance(first, ast.Assign)
        and getattr(first.targets[0], "id", "") in names_in(node.test)
    )


@lru_cache(maxsize=1024)
def _changes_own_test(node: ast.If) -> bool:
    tested = {name for name in names_in(node.test) if name != "self"}
    assignments = (each for each in (*node.body, *node.orelse) if isinstance(each, ast.Assign))
    return any(tested.intersection(names_in(target)) for each in assignments for target in each.targets)


def _match(flow: Flow, node: ast.Match) -> None:
    flow.evaluate(node.subject)
    flow.branches([*(case.body for case in node.cases), []])


def _for(flow: Flow, node: ast.For) -> None:
    each_turn(flow, node.target, node.iter, lambda: _turn(flow, node), _only_drops(node.body))
    flow.execute(node.orelse)


def _turn(flow: Flow, node: ast.For | ast.While) -> None:
    """Go through the body of a loop. In an open loop, a number that the body changes has no one value."""
    for name in _changed_in(node) if flow.loops[-1].is_open else ():
        if type(constant(flow.scope.get(name))) in (int, float):
            moving = Data()
            moving.turn, moving.is_carried = flow.loops[-1], True
            flow.scope.set(name, moving)
    if isinstance(node, ast.While):
        flow.evaluate(node.test)
    flow.execute(node.body)


@lru_cache(maxsize=1024)
def _changed_in(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Assign | ast.AugAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return [each.id for each in getattr(target, "elts", [target]) if isinstance(each, ast.Name)]
    return [
        name
        for block in ("body", "orelse")
        for each in getattr(node, block, ())
        for name in _changed_in(each)
    ]


def _only_drops(body: list[ast.stmt]) -> bool:
    """Whether a loop may just drop columns, which is cheap to follow name by name."""
    call = getattr(body[0], "value", None)
    drops = isinstance(call, ast.Call) and getattr(call.func, "attr", "") in ("drop", "pop")
    return len(body) == 1 and (drops or isinstance(body[0], ast.Delete))


def _while(flow: Flow, node: ast.While) -> None:
    with flow.looping(flow.site(node.lineno)) as loop:
        loop.is_over_batches = names_batch(node.test)
        _turn(flow, node)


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
    if flow.guards and isinstance(value, Const) and value is not NONE:  # the conditions pick the constant
        value = carrying(flow.guards)
    for choice in guarding(value) if flow.facts.choices else ():
        choice.is_kept = True
    flow.scope.results.append(value)
    return True


def _declare(flow: Flow, node: ast.Global | ast.Nonlocal) -> None:
    home = flow.scope.home if isinstance(node, ast.Global) else flow.scope.parent or flow.scope.home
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
    ast.Import: import_,
    ast.ImportFrom: import_from,
    ast.Global: _declare,
    ast.Nonlocal: _declare,
    ast.FunctionDef: _define,
    ast.AsyncFunctionDef: _define,
    ast.ClassDef: define_class,
    ast.Assert: _assert,
    **dict.fromkeys([ast.Raise, ast.Break, ast.Continue], lambda flow, node: True),
}
