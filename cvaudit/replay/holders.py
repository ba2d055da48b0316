"""Finds, among a script's own names, a table that has some columns for exactly the rows of a split."""

import os
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cvaudit.data.table import literal
from cvaudit.plan.finding import ELSEWHERE
from cvaudit.plan.steps import READ, Name, Spec, Step, leaves
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import Frame
from cvaudit.replay.held import Held

_DATES = {"": {}, ", dayfirst=True": {"dayfirst": True}}


def holder_of(wanted: pd.DataFrame, X: str, held: Held, rows: Frame, carrier: Carrier) -> str | None:
    """Return the expression for it. Its values are compared with those that were audited."""
    own = carrier.result(held.variables.get(X))
    for code, found in _tables(held, carrier):
        if (
            not isinstance(found, Frame)
            or found.is_array
            or found.is_column
            or found.doubts.keys() & {*wanted}
        ):
            continue
        if len(found) != len(rows) or not np.array_equal(found.rows, rows.rows):
            is_labelled = isinstance(own, Frame) and not own.is_array and found.values.index.is_unique
            if not is_labelled or not own.values.index.isin(found.values.index).all():
                continue
            code, found = (
                f"{code}.loc[{X}.index]",
                found.take(found.values.index.get_indexer(own.values.index)),
            )
        table = found.values
        if not {*wanted} <= {*table.columns}:
            code, table = f"{code}.reset_index()", table.reset_index(allow_duplicates=True)
        if {*wanted} <= {*table.columns} and (
            parsing := _parsing(table.reset_index(drop=True), wanted)
        ) is not None:
            return code + parsing
    return None


def _tables(held: Held, carrier: Carrier) -> Iterator[tuple[str, object]]:
    """The variables that lead to the split come first, and last the file itself."""
    steps = set(held.steps)
    for name, step in sorted(held.variables.items(), key=lambda pair: pair[1] not in steps):
        if step.has_table and not step.prediction and (step in steps or steps.intersection(step.history())):
            yield name, carrier.result(step)
    yield from (
        (_read_call(step, carrier), carrier.result(step)) for step in held.steps if _is_spelled_out(step)
    )


def _is_spelled_out(step: Step) -> bool:
    is_plain = not any(isinstance(each, Step | Name | Spec) for each in leaves(step.options))
    return step.op == READ and step.args[0].startswith("read_") and is_plain


def _read_call(step: Step, carrier: Carrier) -> str:
    reader, source = step.args
    is_portable = not (os.path.isabs(source["written"]) or ELSEWHERE in source["written"])
    path = source["written"] if is_portable else source["shown"]
    options = "".join(f", {name}={value!r}" for name, value in carrier.result(step.options).items())
    return f"pd.{reader}({literal(path)}{options})"


def _parsing(table: pd.DataFrame, wanted: pd.DataFrame) -> str | None:
    """Return the call that turns its texts into the wanted dates; None if the values differ otherwise."""
    code = ""
    for name, values in wanted.items():
        if table[name].equals(values):
            continue
        for spelled, options in _DATES.items() if values.dtype.kind == "M" else ():
            if pd.to_datetime(table[name], errors="coerce", **options).eq(values).all():
                code += _assigning(name, f"lambda d: pd.to_datetime(d[{literal(name)}]{spelled})")
                break
        else:
            return None
    return code


def _assigning(name: str, value: str) -> str:
    return f".assign({name}={value})" if name.isidentifier() else f".assign(**{{{literal(name)}: {value}}})"
