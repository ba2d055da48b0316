"""The file's own functions and classes, which are followed into at each call."""

import ast

from cvaudit.static.flow import Call, Flow, Scope, any_of
from cvaudit.static.values import (
    NO_ORIGINS,
    NONE,
    Class,
    Const,
    Data,
    Function,
    Instance,
    Items,
    Value,
    combined,
)

MOST_DEPTH = 20


def define_function(flow: Flow, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
    function, spec = Function(node, flow.scope, flow.cell), node.args
    pairs = [
        *zip(reversed(spec.posonlyargs + spec.args), reversed(spec.defaults), strict=False),
        *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
    ]
    function.defaults = {parameter.arg: flow.evaluate(default) for parameter, default in pairs if default}
    if not isinstance(node, ast.Lambda):
        function.decorators = {each.id for each in node.decorator_list if isinstance(each, ast.Name)}
        flow.functions.append(function)
    return function


def define_class(flow: Flow, node: ast.ClassDef) -> None:
    bases, outer = [flow.evaluate(base) for base in node.bases], flow.scope
    body = flow.scope = Scope(outer)
    try:
        flow.execute(node.body)
    finally:
        flow.scope = outer
    targets = [each.target for each in node.body if isinstance(each, ast.AnnAssign)]
    new = Class(node.name, bases, body.names, [each.id for each in targets if isinstance(each, ast.Name)])
    for member in body.names.values():
        if isinstance(member, Function) and member.scope is body:
            member.scope, member.owner = outer, new
    outer.set(node.name, new)


def instantiate(of: Class, call: Call) -> Instance:
    instance = Instance(of)
    if isinstance(initialiser := of.member("__init__"), Function):
        call_function(call.flow, initialiser, [instance, *call.args], call.options)
    else:  # a dataclass or a named tuple
        instance.attributes = dict(zip(of.fields, call.args, strict=False)) | call.options
    return instance


def call_function(flow: Flow, function: Function, args: list[Value], options: dict[str, Value]) -> Value:
    node = function.node
    if node in flow.stack:
        return combined(args)
    if len(flow.stack) >= MOST_DEPTH or (flow.is_spent and node in flow.called):
        flow.give_up("The file makes too many calls, or calls too deep, to follow them all.")
        return combined(args)
    scope = Scope(function.scope, function)
    scope.names = _parameters(flow, function, args, options)
    before = flow.scope, flow.cell, flow.guards
    flow.scope, flow.cell, flow.guards = scope, function.cell, NO_ORIGINS
    flow.called.add(node)
    flow.stack.append(node)
    try:
        if isinstance(node, ast.Lambda):
            return flow.evaluate(node.body)
        flow.execute(node.body)
        return any_of(reversed(scope.results)) if scope.results else NONE
    finally:
        flow.stack.pop()
        flow.scope, flow.cell, flow.guards = before


def _parameters(
    flow: Flow, function: Function, args: list[Value], options: dict[str, Value]
) -> dict[str, Value]:
    spec = function.node.args
    positional = [parameter.arg for parameter in spec.posonlyargs + spec.args]
    names = [*positional, *(parameter.arg for parameter in spec.kwonlyargs)]
    given = function.defaults | options | dict(zip(positional, args, strict=False))
    bound = {name: given.get(name) or flow.new_table() for name in names}
    if spec.vararg:
        bound[spec.vararg.arg] = Items(args[len(positional) :])
    if spec.kwarg:
        rest = {name: value for name, value in options.items() if name not in bound}
        bound[spec.kwarg.arg] = Items(list(rest.values()), keys=[Const(name) for name in rest])
    return bound


def call_unseen(flow: Flow, function: Function, instances: dict[Class, Instance]) -> None:
    """Go through a function that nothing in the file calls, with arguments about which nothing is known."""
    spec, owner = function.node.args, function.owner
    options: dict[str, Value] = {}
    for parameter in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs):
        default = function.defaults.get(parameter.arg)
        if default is None or default is NONE:
            options[parameter.arg] = given = flow.new_table()
            given.may_be_none = default is NONE
            flow.facts.given_tables.add(given.rows[0].table)
        elif isinstance(default, Const) and isinstance(default.value, bool):
            options[parameter.arg] = Data()
    args: list[Value] = []
    if owner and "staticmethod" not in function.decorators:
        args = [
            owner if "classmethod" in function.decorators else instances.setdefault(owner, Instance(owner))
        ]
    flow.branch = ((function, 0),)  # no telling what ran before it
    call_function(flow, function, args, options)
