"""Finds the steps that a script fits on all rows, and spells them fitted on the training rows only."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from cvaudit.recommend.spelling import Unspellable, argument, called_name
from cvaudit.recommend.split_site import SplitSite

_FITS = ("fit", "fit_transform", "fit_resample")


class LeakingStep(NamedTuple):
    code: str
    title: str
    resamples: bool
    overwrites_at: int | None  # the line that replaces the raw rows by its output, and so has to go


def traced_back(site: SplitSite, X: str, y: str) -> tuple[list[LeakingStep], str, str]:
    """Return the leaking steps that made X, in order, and the names of X and y before them."""
    leaky = {site.source.statement(at.line, at.cell) for at in site.leaks if at.path == site.at.path}
    calls = [call for node in filter(None, leaky) for call in ast.walk(node) if isinstance(call, ast.Call)]
    fits = [call.func for call in calls if called_name(call) in _FITS]
    fitted = {ast.unparse(fit.value) for fit in fits if isinstance(fit, ast.Attribute)}
    fitted |= {ast.unparse(node.targets[0]) for node in leaky if isinstance(node, ast.Assign)}
    steps: list[LeakingStep] = []
    for node in (node for node in reversed(site.earlier) if isinstance(node, ast.Assign)):
        target, value = node.targets[0], node.value
        outputs = [ast.unparse(each) for each in getattr(target, "elts", [target])]
        part = target if isinstance(target, ast.Subscript) and ast.unparse(target.value) == X else None
        if outputs[0] != X and not part:
            continue
        if not (isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute) and value.args):
            break
        step, raw, method = ast.unparse(value.func.value), argument(value, 0, "X"), value.func.attr
        if method not in ("transform", *_FITS[1:]) or step not in fitted or (part and raw != outputs[0]):
            break
        if isinstance(chained := value.func.value, ast.Call) and called_name(chained) == "fit":
            step = ast.unparse(getattr(chained.func, "value", chained))
        title = step.partition("(")[0]
        if part:
            columns = ast.unparse(part.slice)
            step = f'make_column_transformer(({step}, list({columns})), remainder="passthrough")'
        y = argument(value, 1, "y") if outputs[1:2] == [y] else y
        overwrites_at = node.lineno if raw == outputs[0] else None
        steps.insert(0, LeakingStep(step, title, method == "fit_resample", overwrites_at))
        if part:  # the transformer gives an array, in which an earlier step could not find its columns
            break
        X = raw
    return steps, X, y


def _imports(steps: list[LeakingStep]) -> list[str]:
    needs_columns = any(step.code.startswith("make_column_transformer") for step in steps)
    return ["from sklearn.compose import make_column_transformer"] * needs_columns


def in_a_pipeline(steps: list[LeakingStep], model: str, name: str) -> list[str]:
    home = "imblearn" if any(step.resamples for step in steps) else "sklearn"
    parts = ", ".join([*(step.code for step in steps), model])
    return [
        *_imports(steps),
        f"from {home}.pipeline import make_pipeline",
        f"{name} = make_pipeline({parts})",
    ]


def after_a_hold_out(steps: list[LeakingStep], statement: ast.stmt, spare: str) -> Iterator[str]:
    targets = getattr(statement, "targets", [None])
    parts = [ast.unparse(part) for part in getattr(targets[0], "elts", ())]
    if len(parts) < 2 or (len(parts) < 4 and any(step.resamples for step in steps)):
        raise Unspellable
    train, test = parts[:2]
    given = ", ".join([train, *parts[2:3]])
    yield from _imports(steps)
    for step in steps:
        if step.resamples:
            yield f"{given} = {step.code}.fit_resample({given})"
            continue
        own = step.code if step.code.isidentifier() else spare
        if own != step.code:
            yield f"{own} = {step.code}"
        yield f"{train}, {test} = {own}.fit_transform({given}), {own}.transform({test})"
