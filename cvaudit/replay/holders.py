"""Finds, among a script's own names, a table that has some columns for exactly the rows of a split."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data.table import literal
from cvaudit.plan.finding import ELSEWHERE
from cvaudit.plan.steps import READ, Name, Spec, Step, leaves
from cvaudit.replay.by_hand import Cut, cuts_of
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import Frame
from cvaudit.replay.held import Held, names_of

_DATES = {"": {}, ", dayfirst=True": {"dayfirst": True}}
_MOST_LISTED = 30  # columns


class Holders(NamedTuple):
    """Gives expressions, whose values are compared with those that were audited."""

    audited: pd.DataFrame
    feature_names: list[str]
    held: Held
    rows: Frame
    carrier: Carrier
    is_repeated: bool  # the same lines also split other rows, or the same rows in other ways

    def having(self, names: set[str], X: str) -> str | None:
        """Return a table that has these columns for the rows of X."""
        wanted = self.audited[sorted(names & {*self.audited})]
        for code, table in self._aligned(X, {*wanted}):
            if not {*wanted} <= {*table.columns} and {*wanted} <= {*map(str, table.columns)}:
                code, table = f"{code}.rename(columns=str)", table.rename(columns=str)
            if not {*wanted} <= {*table.columns}:
                code, table = f"{code}.reset_index()", table.reset_index(allow_duplicates=True)
            if {*wanted} <= {*table.columns} and (dates := _parsing(table, wanted)) is not None:
                return code + dates
        return None

    def features(self, X: str, by_name: bool) -> str | None:
        """Return the features. X will do if it holds no more than them, in whatever coding."""
        given = self.carrier.result(self.held.split.arrays[0]) if self.held.split else None
        is_named = isinstance(given, Frame) and not given.is_array and names_of(given) == self.feature_names
        if is_named or (names_of(given) == names_of(self.rows) and not by_name):
            return X
        table = len(self.feature_names) <= _MOST_LISTED and self.having({*self.feature_names}, X)
        return f"{table}[{literal(self.feature_names)}]" if table else None

    def cuts(self) -> list[Cut]:
        return [] if self.is_repeated else cuts_of(self.held, self.carrier)

    def droppable(self, names: tuple[str, ...], steps_back: int) -> tuple[str, ...]:
        """Return those that X had by name some steps earlier, unless the features are picked from X later."""
        if not (split := self.held.split):
            return ()
        raw = split.arrays[0]
        for _ in range(steps_back):
            raw = next(iter(raw.inputs), raw)
        whole, given = self.carrier.result([split.arrays[0], raw])
        if not isinstance(given, Frame) or given.is_array or names_of(whole) != names_of(self.rows):
            return ()
        found = tuple(name for name in names if name in names_of(given))
        return found if len(found) < len(names_of(given)) else ()

    def _aligned(self, X: str, wanted: set[str]) -> Iterator[tuple[str, pd.DataFrame]]:
        own = self.carrier.result(self.held.variables.get(X))
        labels = own.values.index if isinstance(own, Frame) and not own.is_array else None
        for code, found in _tables(self.held, self.carrier):
            if (
                not isinstance(found, Frame)
                or found.is_array
                or found.is_column
                or found.doubts.keys() & wanted
            ):
                continue
            is_fixed = self.is_repeated and code not in self.held.variables
            if np.array_equal(found.rows, self.rows.rows) and not is_fixed:
                yield code, found.values
            elif (
                labels is not None and found.values.index.is_unique and labels.isin(found.values.index).all()
            ):
                yield f"{code}.loc[{X}.index]", found.values.loc[labels]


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
    code, table = "", table.reset_index(drop=True)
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
