"""Imports. A module of the project is gone through when something of it is first used."""

import ast
import os
from functools import partial

from cvaudit.errors import InputError
from cvaudit.knowledge import calls as library
from cvaudit.static.flow import Flow, Scope
from cvaudit.static.source.project import file_of
from cvaudit.static.source.reader import Source
from cvaudit.static.values import Const, Deferred, Module, Ref, Value

_MOST_MODULES = 200
_DATA_STARTS = ("X", "df", "data", "train", "test", "features")


def module_scope(flow: Flow, source: Source, name: str) -> Scope:
    scope = Scope(path=source.path)
    scope.names = {"__name__": Const(name), "__file__": Const(os.path.basename(source.path))}
    flow.facts.sources[source.path] = source
    return scope


def _scope_of(flow: Flow, module: Module) -> Scope:
    path, project = file_of(module.path), flow.project
    if path in flow.modules:
        return flow.modules[path]
    flow.modules[path] = Scope()
    if not os.path.isfile(path):
        return flow.modules[path]
    try:
        if len(flow.modules) > _MOST_MODULES:
            raise InputError("The script imports too many of the project's files to follow them all.")
        source = project.source(path)
    except InputError as error:
        flow.give_up(f"{project.shown(path)} is imported, but was not followed. {error}")
        return flow.modules[path]
    scope = flow.modules[path] = module_scope(flow, source, os.path.basename(module.path))
    with flow.at_top_of(scope):
        flow.execute(source.cells[0].statements)
    return scope


def resolved(value: Value) -> Value:
    return value.get() if isinstance(value, Deferred) else value


def starred(flow: Flow, scope: Scope, name: str, depth: int = 0) -> Value | None:
    """Return what a name means in a module, if the module or one that it imports everything from has it."""
    if name in scope.names:
        return resolved(scope.names[name])
    for module in reversed(scope.star_imports if depth < 4 else []):
        if isinstance(module, Module) and (found := starred(flow, _scope_of(flow, module), name, depth + 1)):
            return found
    return None


def member(flow: Flow, module: Module, name: str) -> Value:
    inner = None if module.path.endswith(".py") else flow.project.inside(module.path, name)
    found = starred(flow, _scope_of(flow, module), name)
    return found or (Module(inner) if inner else Ref(f".{name}"))


def find_module(flow: Flow, dotted: str, level: int = 0) -> Module | Ref:
    path = flow.project.module(dotted, level, os.path.abspath(flow.scope.path), flow.entry)
    return Module(path) if path else Ref("." * level + dotted)


def import_(flow: Flow, node: ast.Import) -> None:
    for alias in node.names:
        dotted = alias.name if alias.asname else alias.name.partition(".")[0]
        flow.scope.set(alias.asname or dotted, find_module(flow, dotted))


def import_from(flow: Flow, node: ast.ImportFrom) -> None:
    module = find_module(flow, node.module or "", node.level)
    for alias in node.names:
        if alias.name == "*":
            flow.scope.home.star_imports.append(module)
        else:
            flow.scope.set(alias.asname or alias.name, _imported(flow, module, alias.name))


def _imported(flow: Flow, module: Module | Ref, name: str) -> Value:
    if isinstance(module, Module):
        inner = None if module.path.endswith(".py") else flow.project.inside(module.path, name)
        return Deferred(partial(member, flow, module, name), Module(inner) if inner else Ref(f".{name}"))
    ref = Ref(f"{module.dotted}.{name}")
    is_known = ref.package in library.PACKAGES or library.is_known(ref.package, name)
    return flow.new_table() if not is_known and name.startswith(_DATA_STARTS) else ref
