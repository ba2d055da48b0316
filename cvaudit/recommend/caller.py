"""Finds what the caller of `cvaudit.audit` calls its arguments."""

import ast
import linecache
from contextlib import suppress
from itertools import islice
from types import FrameType
from typing import Any

_POSITIONAL = ("estimator", "X", "y")
_ALSO_KEPT = ("n_jobs", "params", "verbose", "pre_dispatch", "error_score")
_LONGEST, _MOST_LITERALS = 120, 8


def as_written(frame: FrameType, given: dict[str, Any]) -> tuple[ast.Call, set[str]]:
    """Return the same call of `cross_val_score`, and the names that the caller uses."""
    variables = frame.f_globals | dict(frame.f_locals)
    written = _arguments(frame)
    spelled = {name: written[name] for name in _ALSO_KEPT if name in written}
    for name, value in given.items():
        is_quotable = name in written and _holds_no_cells(written[name])
        same = (key for key, each in variables.items() if each is value and not key.startswith("_"))
        if value is None or (name == "scoring" and isinstance(value, str)):
            spelled[name] = ast.Constant(value)
        else:
            spelled[name] = (
                written[name] if is_quotable else ast.Name(next(same, name.replace("estimator", "model")))
            )
    arguments = [spelled.pop(name) for name in _POSITIONAL]
    # A column's name is no argument for scikit-learn, and it is in the snippet already.
    are_arrays = (given.get(name) is not None and not _is_name(name, given[name]) for name in given)
    absent = {name for name, is_array in zip(given, are_arrays, strict=True) if not is_array}
    keywords = [ast.keyword(name, value) for name, value in spelled.items() if name not in absent]
    return ast.Call(ast.Name("cross_val_score"), arguments, keywords), set(variables)


def _is_name(role: str, value: Any) -> bool:
    are_names = isinstance(value, list | tuple) and len(value) <= 5 and all(type(v) is str for v in value)
    return role in ("groups", "time") and (value is False or isinstance(value, str) or are_names)


def _arguments(frame: FrameType) -> dict[str, ast.expr]:
    """Return the call's arguments from its source, if that is at hand."""
    first, last, start, end = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    lines = linecache.getlines(frame.f_code.co_filename, frame.f_globals)[(first or 1) - 1 : last or 0]
    own = [line.encode() for line in lines] or [b""]
    own[-1] = own[-1][:end]
    own[0] = own[0][start:]
    with suppress(SyntaxError, ValueError):
        call = ast.parse(b"(%s)" % b"".join(own), mode="eval").body
        if isinstance(call, ast.Call) and not any(isinstance(each, ast.Starred) for each in call.args):
            is_direct = ast.unparse(call.func).rpartition(".")[2] in ("audit", "cross_val_score")
            keywords = {each.arg: each.value for each in call.keywords if each.arg}
            return dict(zip(_POSITIONAL, call.args, strict=False)) | keywords if is_direct else {}
    return {}


def _holds_no_cells(node: ast.expr) -> bool:
    """Values that are typed into the call must not reach a report."""
    if isinstance(node, ast.List | ast.Tuple | ast.ListComp | ast.BinOp) or len(ast.unparse(node)) > _LONGEST:
        return False
    return sum(isinstance(each, ast.Constant) for each in ast.walk(node)) <= _MOST_LITERALS
