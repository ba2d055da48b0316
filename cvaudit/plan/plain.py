"""Numbers, texts, lists and paths, which the plan works out on the spot. Only what is listed here is done."""

import ast
import builtins
import operator
import posixpath
import re
from collections.abc import Callable
from numbers import Integral
from pathlib import PurePath, PurePosixPath
from typing import Any

from cvaudit.knowledge.tables import table
from cvaudit.plan.values import LONGEST

_LISTED: dict[str, list[str]] = table("operations")["python"]
EDITS_IN_PLACE = frozenset(_LISTED["edits"])
PATH_ATTRIBUTES = frozenset(_LISTED["path_attributes"])
OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
_WIDE_FIELD = re.compile(r"[%:][^}]{0,8}?(\d{4}|[*{])|\{[^}:]*[.\[]")


class Refused(Exception):
    """The operation is not listed, or would cost too much. The script might have failed here too."""


def attempt(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    try:
        result = function(*args, **options)
        if hasattr(result, "__next__") or type(result).__name__.startswith("dict_"):
            result = list(result)
        if hasattr(result, "__len__") and not isinstance(result, range) and len(result) > LONGEST:
            raise Refused
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise Refused from None
    return result


def refuse_growth(name: str, operands: tuple[Any, ...]) -> None:
    """A few characters of code can ask for a number or a text that fills the memory."""
    whole = [abs(int(each)) for each in operands if isinstance(each, Integral)]
    sizes = [len(each) for each in operands if isinstance(each, str | bytes | list | tuple)]
    if (
        any(number.bit_length() > 256 for number in whole)
        or (name in ("pow", "round") and len(whole) == 2 and whole[1] > 256)
        or (name == "mul" and whole and sizes and whole[0] * sizes[0] > LONGEST)
        or (name in ("replace", "join") and len(sizes) > 1 and sizes[0] * max(sizes[1:]) > 100 * LONGEST)
        or (name in ("mod", "format") and isinstance(operands[0], str) and _WIDE_FIELD.search(operands[0]))
    ):
        raise Refused


def operate(name: str, *operands: Any) -> Any:
    refuse_growth(name, operands)
    return attempt(getattr(operator, name), *operands)


def method(owner: Any, name: str, args: list[Any], options: dict[str, Any]) -> Any:
    if isinstance(owner, PurePath) and name in ("resolve", "absolute", "expanduser"):
        return owner
    if name not in _LISTED["methods"] and name not in EDITS_IN_PLACE:
        raise Refused
    if not isinstance(owner, str | list | tuple | set | dict | PurePath) or not hasattr(owner, name):
        raise Refused
    refuse_growth(name, (owner, *args))
    return attempt(getattr(owner, name), *map(_bounded, args), **options)


def function(dotted: str, args: list[Any], options: dict[str, Any]) -> Any:
    package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
    if package == "builtins" and name in _LISTED["builtins"]:
        refuse_growth(name, tuple(args))
        args = args if name == "len" else list(map(_bounded, args))
        result = attempt(getattr(builtins, name), *args, **options)
        return _ordered(result) if name == "list" and args and isinstance(args[0], set) else result
    if package == "math" and name in _LISTED["math"]:
        import math

        return attempt(getattr(math, name), *args)
    if package == "pathlib" and name.endswith("Path"):
        return attempt(lambda: PurePosixPath(*(str(each).replace("\\", "/") for each in args)))
    if package == "os" and name in ("abspath", "realpath", "expanduser", "fspath") and args:
        return str(args[0])
    if package == "os" and name in _LISTED["paths"]:
        return attempt(getattr(posixpath, name), *(str(each).replace("\\", "/") for each in args))
    raise Refused


def _ordered(items: list[Any]) -> list[Any]:
    """A set's order changes from one process to the next, and a report must not."""
    return sorted(items, key=repr)


def _bounded(value: Any) -> Any:
    if isinstance(value, range) and value[LONGEST:]:
        raise Refused
    return value
