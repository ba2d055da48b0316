"""Parses the `--cv` expression. Nothing in it is evaluated."""

import ast
import warnings
from typing import Any

from sklearn import model_selection

from cvaudit import splitters
from cvaudit.errors import InputError, quote, unknown
from cvaudit.knowledge.tables import table

LONGEST_EXPRESSION = 2000
_EXAMPLE = "Give 5, an expression such as 'KFold(5, shuffle=True, random_state=0)', or FILE.py:NAME."


def splitter_classes() -> dict[str, Any]:
    homes = (model_selection, splitters)
    return {name: vars(home)[name] for name in table("splitters") for home in homes if name in vars(home)}


def parse_splitter(spec: str) -> Any:
    """Return the number of folds or the splitter that the expression names."""
    if len(spec) > LONGEST_EXPRESSION:
        raise InputError(f"--cv is longer than {LONGEST_EXPRESSION:,} characters. {_EXAMPLE}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            node = ast.parse(spec.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"Cannot parse --cv {spec!r}. {_EXAMPLE}") from None
    if isinstance(node, ast.Constant) and (node.value is None or type(node.value) is int):
        return node.value
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not isinstance(call.func, ast.Name | ast.Attribute):
        raise InputError(f"--cv {spec!r} is not a splitter. {_EXAMPLE}")
    name = call.func.id if isinstance(call.func, ast.Name) else call.func.attr
    if name not in (classes := splitter_classes()):
        raise unknown("splitter", name, classes)
    try:
        arguments = [ast.literal_eval(argument) for argument in call.args]
        keywords = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise InputError(f"The arguments in --cv {spec!r} must be plain values. {_EXAMPLE}") from None
    try:
        return classes[name](*arguments, **keywords)
    except Exception as error:  # each splitter checks its arguments in its own way
        raise InputError(f"--cv {spec!r} is not valid ({quote(error)}).") from None
