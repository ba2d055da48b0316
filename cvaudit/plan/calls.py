"""Sends each call to the code that plans it. The project's own functions are followed into, never run."""

import ast
import os
from contextlib import suppress
from copy import copy
from pathlib import PurePath
from typing import Any

from cvaudit.knowledge import calls as library
from cvaudit.plan import files, models, plain
from cvaudit.plan.access import attribute
from cvaudit.plan.binding import append, write_through
from cvaudit.plan.draws import GENERATORS, draw
from cvaudit.plan.finding import ELSEWHERE
from cvaudit.plan.planner import Planner
from cvaudit.plan.query import mask_of
from cvaudit.plan.steps import span_of
from cvaudit.plan.values import Made, Opened, Pairs, Planned, Turns, bare, boxed, is_path, is_plain
from cvaudit.static.flow import Call
from cvaudit.static.interpreter.builtin_functions import BUILTINS
from cvaudit.static.interpreter.functions import call_function, instantiate
from cvaudit.static.libraries.attributes import own_member
from cvaudit.static.libraries.settings import Parser, option, read_settings
from cvaudit.static.values import Class, Function, Instance, Module, Partial, Ref, Value

_PASS_THROUGH = {"tqdm", "tqdm_notebook", "iter", "BytesIO", "StringIO"}
_PASS_THROUGH |= {"ConfigBox", "Box", "Munch", "EasyDict", "AttrDict"}
_DOWNLOADS = ("requests.get", "urllib.request.urlopen")
_LISTS = ("tolist", "to_list", "to_dict", "items", "keys")
# These only arrange the items that they are given, whatever those are.
_ARRANGE = ("list", "tuple", "dict", "enumerate", "zip", "reversed", "len")


def evaluate_call(flow: Planner, node: ast.Call) -> Any:
    func = node.func
    owner = flow.give(func.value if isinstance(func, ast.Attribute) else func)
    args, options = _arguments(flow, node)
    flow.line = func.end_lineno or node.lineno
    try:
        if isinstance(func, ast.Attribute):
            return _method(flow, node, owner, func, args, options)
        return _call(flow, node, owner, args, options)
    finally:
        flow.line = node.lineno


def invoke(callee: Value, call: Call) -> Value:
    assert isinstance(call.flow, Planner)
    options = {name: bare(value) for name, value in call.options.items()}
    return boxed(_call(call.flow, call.node, callee, list(map(bare, call.args)), options))


def _arguments(flow: Planner, node: ast.Call) -> tuple[list[Any], dict[str, Any]]:
    args: list[Any] = []
    options: dict[str, Any] = {}
    for argument in node.args:
        value = flow.give(argument)
        is_spread = isinstance(argument, ast.Starred)
        args += value if is_spread and isinstance(value, list | tuple) else [value]
    for keyword in node.keywords:
        value = flow.give(keyword.value)
        is_spread = not keyword.arg and isinstance(value, dict)
        options |= (
            {str(key): item for key, item in value.items()} if is_spread else {keyword.arg or "**": value}
        )
    return args, options


def _as_call(flow: Planner, node: ast.Call, args: list[Any], options: dict[str, Any]) -> Call:
    return Call(flow, node, "", list(map(boxed, args)), {name: boxed(each) for name, each in options.items()})


def _call(flow: Planner, node: ast.Call, callee: Any, args: list[Any], options: dict[str, Any]) -> Any:
    if isinstance(callee, Ref):
        return _library_function(flow, node, callee, args, options)
    if isinstance(callee, Partial):
        given = {name: bare(value) for name, value in callee.options.items()} | options
        return _call(flow, node, callee.callee, [*map(bare, callee.args), *args], given)
    if isinstance(callee, Function):
        call = _as_call(flow, node, args, options)
        return bare(call_function(flow, callee, call.args, call.options, call.site))
    if isinstance(callee, Class):
        return instantiate(callee, _as_call(flow, node, args, options))
    if isinstance(callee, Instance) and (method := own_member(callee, "__call__")):
        return _call(flow, node, method, args, options)
    return flow.unknown(getattr(node.func, "id", "a call"), *args)


def _method(
    flow: Planner, node: ast.Call, owner: Any, func: ast.Attribute, args: list[Any], options: dict[str, Any]
) -> Any:
    name = func.attr
    if isinstance(owner, Ref | Module) or (isinstance(owner, Instance | Class) and own_member(owner, name)):
        return _call(flow, node, bare(attribute(flow, owner, func)), args, options)
    if isinstance(owner, Instance) and name == "fit_transform" and own_member(owner, "transform"):
        _call(flow, node, own_member(owner, "fit"), args, options)
        return _call(flow, node, own_member(owner, "transform"), args[:1], {})
    if isinstance(owner, Parser):
        return _parser_method(owner, name, _as_call(flow, node, args, options))
    if isinstance(owner, Made) and owner.name in GENERATORS:
        return draw(flow, owner, name, args, options)
    if isinstance(owner, Made) or (isinstance(owner, Value) and name in models.METHODS):
        return models.method(flow, owner, name, args, options)
    if isinstance(owner, Planned):
        return _table_method(flow, node, owner, func, args, options)
    if isinstance(owner, PurePath) and name in ("open", "read_text"):
        return Opened(str(owner))
    if isinstance(owner, PurePath) and name in ("exists", "is_file"):
        return files.exists(flow, owner)
    if isinstance(owner, Opened):
        return owner
    return (
        flow.unknown(name, *args)
        if isinstance(owner, Value)
        else _plain_method(flow, owner, name, args, options)
    )


def _plain_method(flow: Planner, owner: Any, name: str, args: list[Any], options: dict[str, Any]) -> Any:
    if isinstance(owner, list) and name == "append" and len(args) == 1:
        return append(flow, owner, args[0])
    is_container = isinstance(owner, list | dict | set)
    if is_container and name in plain.EDITS_IN_PLACE:
        flow.editing(owner)
    keeps_last = isinstance(owner, dict | list) and name in ("get", "setdefault", "insert") and len(args) == 2
    known = [*map(flow.known, args[: 1 if keeps_last else None]), *args[1:] * keeps_last]
    if all(is_plain(each) or isinstance(each, list | dict) for each in known[: 1 if keeps_last else None]):
        with suppress(plain.Refused):
            if is_plain(options) and (is_container or is_plain(known)):
                return plain.method(owner, name, known, options)
    if isinstance(owner, list) and name in plain.EDITS_IN_PLACE and not is_plain([known, options]):
        owner.append(flow.unknown(name))
    if isinstance(owner, list) and name in ("tolist", "to_list"):  # it was an index or an array
        return owner
    return flow.planned(f".{name}", owner, *args, options=options)


def _table_method(
    flow: Planner,
    node: ast.Call,
    table: Planned,
    func: ast.Attribute,
    args: list[Any],
    options: dict[str, Any],
) -> Any:
    name, in_place = func.attr, options.pop("inplace", False) is True
    if name == "pipe" and args:
        return _call(flow, node, args[0], [table, *args[1:]], options)
    if name == "assign" and any(isinstance(each, Function) for each in options.values()):
        for column, value in options.items():
            made = _call(flow, node, value, [table], {}) if isinstance(value, Function) else value
            table = flow.planned(".assign", table, options={column: made})
        return table
    if name in files.WRITERS:
        return files.write(flow, table, args, options)
    if name == "query" and args:
        result = flow.planned("pick", table, mask_of(flow, table, args[0]), options={"by": "getitem"})
    else:
        result = flow.planned(f".{name}", table, *args, options=options)
    result.step.span = span_of(node)
    if name == "pop" and args:
        result = flow.planned("pick", table, args[0], options={"by": "getitem"})
        flow.edit(table, flow.planned(".drop", table, options={"columns": args[0]}))
    elif in_place or name in ("insert", "update", "sort", "fill", "remove", "extend"):
        flow.edit(table, result)
        write_through(flow, func.value, table)
        return None
    return flow.known(result) if name in _LISTS else result


def _parser_method(parser: Parser, name: str, call: Call) -> Any:
    """An option has its default. One that must be given is out of sight."""
    assert parser.keys is not None
    if name in ("add_argument", "add_option"):
        key, default = option(call)
        is_optional = str(call.literal(0, "")).startswith("-") and not call.literal(None, "required")
        given = call.arg(None, "default") or call.arg(None, "action")
        parser.keys.append(boxed(key))
        parser.items.append(
            boxed(None) if is_optional and not given else call.arg(None, "default") or default
        )
    parsed = dict(zip(map(bare, parser.keys), map(bare, parser.items), strict=True))
    return {"parse_args": parsed, "parse_known_args": (parsed, [])}.get(name, parser)


def _library_function(
    flow: Planner, node: ast.Call, ref: Ref, args: list[Any], options: dict[str, Any]
) -> Any:
    package, name = ref.package, ref.name
    role, first = library.function_role(package, name), args[0] if args else None
    if package in ("matplotlib", "seaborn", "plotly") or ref.dotted == "builtins.print":
        return None
    if name in _PASS_THROUGH and args:
        return first
    if (reading := files.read(flow, ref, args, options)) is not None:
        return reading
    if role == "settings" and (isinstance(first, Opened) or is_path(first)):
        written = first.path if isinstance(first, Opened) else str(first)
        return read_settings(flow, written.replace(ELSEWHERE, "/"), dict) or flow.unknown(name)
    if (role == "open" or ref.dotted in _DOWNLOADS) and is_path(first):
        return Opened(str(first))
    if role in ("parser", "namespace"):
        return Parser([], keys=[]) if role == "parser" else options
    if role == "clone":
        return Planned(first.step) if isinstance(first, Planned) else copy(first)
    if ref.dotted.startswith("numpy.random."):
        return draw(flow, None, name, args, options)
    if role == "shuffle_in_place":
        return draw(flow, Made(package, GENERATORS[0], [], {}), name, args, options)
    if package in ("os", "pathlib"):
        return _path_function(flow, ref, args, options)
    if ref.dotted == "builtins.super":
        return BUILTINS["super"](_as_call(flow, node, args, options))
    if package in ("builtins", "math"):
        return _builtin(flow, ref, args, options)
    if (planned := models.function(flow, ref, args, options)) is not None:
        return planned
    if role == "pick" and len(args) == 2 and not options:
        return flow.planned("pick", *args, options={"by": "iloc"})
    if name in ("shuffle", "resample") and len(args) > 1:  # one draw for all of them
        return [flow.planned(f"{package}.{name}", each, options=options) for each in args]
    return flow.planned(f"{package}.{name}", *args, options=options)


def _path_function(flow: Planner, ref: Ref, args: list[Any], options: dict[str, Any]) -> Any:
    if ref.name in ("getcwd", "cwd"):
        folder = os.path.dirname(flow.entry).replace(os.sep, "/")
        return folder if ref.package == "os" else PurePath(folder)
    if ref.name in ("exists", "isfile") and args:
        return files.exists(flow, args[0])
    if ref.name in ("getenv", "get") and len(args) == 2:  # the default of a variable of the environment
        return args[1]
    parts = [each if is_path(each) else ELSEWHERE for each in args]
    with suppress(plain.Refused):
        return plain.function(ref.dotted, parts, options)
    return flow.unknown(ref.name)


def _builtin(flow: Planner, ref: Ref, args: list[Any], options: dict[str, Any]) -> Any:
    name, first = ref.name, args[0] if args else None
    if isinstance(first, Pairs) and name in ("list", "next"):
        return first if name == "list" else first[0]
    is_long = isinstance(first, Planned) or (isinstance(first, list) and any(type(i) is Turns for i in first))
    if name in ("len", "int", "float", "round", "abs") and is_long:
        return flow.planned(ref.dotted, *args)
    if name == "slice" and 0 < len(args) < 4:
        return slice(*args)
    if name == "isinstance" and len(args) == 2 and isinstance(args[1], Ref):
        if is_plain(first) and args[1].package == "builtins":
            return type(first).__name__ == args[1].name
        return flow.planned(ref.dotted, *args)
    known = list(map(flow.items, args))
    are_containers = name in _ARRANGE and not any(isinstance(each, Value) for each in known)
    if is_plain([known, options]) or are_containers:
        with suppress(plain.Refused):
            return plain.function(ref.dotted, known, options)
        return flow.unknown(name)
    return flow.planned(ref.dotted, *args, options=options)
