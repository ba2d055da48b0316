"""Attributes and subscripts."""

import ast
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from cvaudit.plan import plain
from cvaudit.plan.finding import ELSEWHERE
from cvaudit.plan.planner import Planner
from cvaudit.plan.values import Made, Opened, Pairs, Planned, Turns, bare, is_plain
from cvaudit.static.interpreter.modules import member
from cvaudit.static.libraries.attributes import own_member
from cvaudit.static.roles import names_columns
from cvaudit.static.values import Class, Function, Instance, Module, Partial, Ref

_ACCESSORS = {"loc": "loc", "at": "loc", "ix": "loc", "iloc": "iloc", "iat": "iloc"}


def attribute(flow: Planner, owner: Any, node: ast.Attribute) -> Any:
    name = node.attr
    if isinstance(owner, Module):
        return member(flow, owner, name)
    if isinstance(owner, Ref):
        return None if name == "newaxis" else Ref(f"{owner.dotted[:200]}.{name}")
    if isinstance(owner, Instance | Class) and (found := own_member(owner, name)):
        callee = found.callee if isinstance(found, Partial) else None
        is_property = isinstance(callee, Function) and callee.decorators & {"property", "cached_property"}
        return flow.call(found, node) if is_property else found
    if isinstance(owner, Made) and name in (
        "best_estimator_",
        "steps",
        "named_steps",
        "fit_transform",
        "transform",
    ):
        return owner
    if isinstance(owner, Opened):
        return owner
    if isinstance(owner, dict) and name in owner:  # settings
        return owner[name]
    if isinstance(owner, PurePath) and name in plain.PATH_ATTRIBUTES:
        return list(owner.parents) if name == "parents" else getattr(owner, name)
    if isinstance(owner, Planned):
        return flow.planned(f"@{name}", owner)
    # Such as the kind of a dtype, or the year of a date.
    return flow.planned(f"@{name}", owner) if is_plain(owner) else flow.unknown(name)


def key_of(flow: Planner, node: ast.Subscript) -> tuple[Any, Any, str]:
    """Return the owner and the key of a subscript, and "loc", "iloc" or "getitem"."""
    inner, accessor = node.value, "getitem"
    if isinstance(inner, ast.Attribute) and inner.attr in _ACCESSORS:
        accessor, inner = _ACCESSORS[inner.attr], inner.value
    owner, key = flow.give(inner), flow.give(node.slice)
    is_open = accessor == "getitem" and isinstance(owner, Planned) and not is_plain(key)
    if is_open and (names_columns(node.slice) or _holds_a_name(key)):
        accessor = "columns"  # whatever they are, the rows stay
    return owner, key, accessor


def _holds_a_name(key: Any) -> bool:
    """Whether it is a list with a text in it, which no mask is."""
    is_sum = isinstance(key, Planned) and key.step.op == "operator.add"
    lists = [each for each in (key.step.args if is_sum else [key]) if isinstance(each, list)]
    return any(isinstance(each, str) for listed in lists for each in listed)


def item(flow: Planner, owner: Any, key: Any, accessor: str = "getitem") -> Any:
    if isinstance(owner, Pairs):
        return owner if isinstance(key, slice) else owner[0]
    if isinstance(owner, Ref) and owner.dotted in ("numpy.c_", "numpy.r_"):
        return flow.planned("numpy.column_stack" if owner.name == "c_" else "numpy.concatenate", key)
    if isinstance(owner, Planned) and owner.step.op == "google.upload" and isinstance(key, str):
        return f"{ELSEWHERE}{key}"  # Colab keeps each file under its name
    is_filled_by_a_loop = isinstance(owner, list) and owner and isinstance(owner[0], Turns)
    if isinstance(owner, Planned) or is_filled_by_a_loop:
        return flow.planned("each" if flow.long_loop else "pick", owner, key, options={"by": accessor})
    if isinstance(key, slice):
        key = slice(*map(flow.known, (key.start, key.stop, key.step)))
    if isinstance(owner, str | list | tuple | dict | range) and is_plain(key := flow.known(key)):
        with suppress(plain.Refused):
            return bare(plain.operate("getitem", owner, key))
    if isinstance(owner, dict) and owner and all(isinstance(each, Made) for each in owner.values()):
        return next(iter(owner.values()))  # one of several models
    return owner if isinstance(owner, Made) else flow.unknown("a subscript", key)
