"""The project's own functions and classes, which are followed into at each call."""

import ast

from cvaudit.static.facts import FitTaint, Site
from cvaudit.static.flow import Call, Flow, Scope, any_of
from cvaudit.static.libraries.attributes import own_member
from cvaudit.static.libraries.datasets import note_dataset
from cvaudit.static.libraries.settings import option, settings_in
from cvaudit.static.marks import NO_ORIGINS
from cvaudit.static.roles import names_augmentation, role_in
from cvaudit.static.values import (
    NONE,
    Class,
    Const,
    Data,
    Function,
    Instance,
    Items,
    Value,
    as_data,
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
        for decorator in node.decorator_list:
            if isinstance(decorator, ast.Call):
                function.defaults |= _given_by(flow, decorator, spec)
    return function


def _given_by(flow: Flow, decorator: ast.Call, spec: ast.arguments) -> dict[str, Value]:
    """Return the arguments that click or Hydra will pass."""
    name = getattr(decorator.func, "attr", "")
    if name not in ("option", "main"):
        return {}
    options = {each.arg: flow.evaluate(each.value) for each in decorator.keywords if each.arg}
    call = Call(flow, decorator, name, [flow.evaluate(each) for each in decorator.args], options)
    if name == "option":
        return dict([option(call)])
    written = f"{call.literal(None, 'config_path', '.')}/{call.literal(None, 'config_name')}"
    settings = settings_in(call, written.removesuffix(".yaml") + ".yaml")
    return {spec.args[0].arg: settings} if settings and spec.args else {}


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


def _is_mere_layers(of: Class) -> bool:
    """Whether a class only describes a network, so that nothing it builds need be followed."""
    methods = {name for name, each in (of.inherited | of.members).items() if isinstance(each, Function)}
    return "forward" in methods and all(
        name.startswith(("_", "forward", "init", "reset")) for name in methods - {"__call__"}
    )


def instantiate(of: Class, call: Call) -> Instance:
    instance = Instance(of)
    instance.loops = call.flow.loops
    arguments = call.options
    if _is_mere_layers(of):
        return instance
    if isinstance(initialiser := of.member("__init__"), Function):
        names = [parameter.arg for parameter in initialiser.node.args.args[1:]]
        arguments = initialiser.defaults | dict(zip(names, call.args, strict=False)) | call.options
        call_function(call.flow, initialiser, [instance, *call.args], call.options, call.site)
    else:  # a dataclass or a named tuple
        instance.attributes = dict(zip(of.fields, call.args, strict=False)) | call.options
        if finish := own_member(instance, "__post_init__"):
            call.flow.invoke(finish, call.passing())
    note_dataset(instance, call, arguments)
    return instance


def call_function(
    flow: Flow, function: Function, args: list[Value], options: dict[str, Value], site: Site | None = None
) -> Value:
    node = function.node
    if node in flow.stack:
        return combined(args)
    if len(flow.stack) >= MOST_DEPTH or (flow.is_spent and node in flow.called):
        flow.give_up("The file makes too many calls, or calls too deep, to follow them all.")
        return combined(args)
    if flow.steps < flow.reuses_calls_after:
        return _run(flow, function, args, options, site)
    # A large script calls the same helpers over and over, and the same rows tell nothing new.
    key = node, site, *map(_gist, (*args, *options.values()))
    if key not in flow.results:
        flow.results[key] = _run(flow, function, args, options, site)
    return flow.results[key]


def _gist(value: Value) -> object:
    if isinstance(value, Const):
        return role_in(value.value) if isinstance(value.value, str) else value.value is True
    if isinstance(value, Instance) and not value.attributes:
        return value  # it is being made
    return as_data(value).rows and tuple(
        part.sides or isinstance(part.table, int) or part for part in as_data(value).rows
    )


def _run(
    flow: Flow, function: Function, args: list[Value], options: dict[str, Value], site: Site | None
) -> Value:
    node, scope = function.node, Scope(function.scope, function)
    scope.names = _parameters(flow, function, args, options)
    before = flow.scope, flow.cell, flow.guards, flow.caller, flow.pinned_line
    extent = scope.path, node.lineno, node.end_lineno or node.lineno
    if scope.path != flow.scope.path:
        flow.caller, flow.pinned_line = site, 0
    if scope.path != flow.script:
        flow.facts.followed.add(extent)
    elif not flow.runs_unseen:
        flow.facts.run.add(extent)
    flow.scope, flow.cell, flow.guards = scope, function.cell, NO_ORIGINS
    flow.called.add(node)
    flow.stack.append(node)
    try:
        if isinstance(node, ast.Lambda):
            return flow.evaluate(node.body)
        flow.execute(node.body)
        result = scope.likely_result or (any_of(reversed(scope.results)) if scope.results else NONE)
        if isinstance(result, Data) and result.rows and names_augmentation(node.name):
            return result.plus(
                [FitTaint(site or flow.site(node.lineno), "augmented", node.name, result.rows)]
            )
        return result
    finally:
        flow.stack.pop()
        flow.scope, flow.cell, flow.guards, flow.caller, flow.pinned_line = before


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
        elif isinstance(default, Const):
            options[parameter.arg] = Const(default.value, is_default=True)
    args: list[Value] = []
    if owner and "staticmethod" not in function.decorators:
        args = [
            owner if "classmethod" in function.decorators else instances.setdefault(owner, Instance(owner))
        ]
    flow.branch = ((function, 0),)  # no telling what ran before it
    if owner and _is_mere_layers(owner):
        return
    if "trial" not in options:
        call_function(flow, function, args, options)
        return
    with flow.looping(flow.site(function.node.lineno)) as trials:
        trials.is_search = True
        call_function(flow, function, args, options)
