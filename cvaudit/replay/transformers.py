"""Scalers, encoders and the like. None is fitted: as a rule, its input stands for its output."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import Name, Spec
from cvaudit.replay.cells import filled, stand_in
from cvaudit.replay.frame import RECODED, Frame
from cvaudit.replay.operation import LISTED, Failure, Operation

_MOST_DUMMIES = 100  # of one column
_KEEP_ORDER = (
    "builtins.float",
    "builtins.str",
    "numpy.log",
    "numpy.log1p",
    "numpy.sqrt",
    "scipy.stats.zscore",
)


def recode(work: Operation) -> Frame:
    rows: Frame = work.args[0]
    return rows.holding(rows.values, RECODED)


def transform(work: Operation) -> Frame:
    rows, spec, method = work.args
    if not isinstance(spec, Spec):
        raise work.fail(f"{method} of an object that is out of sight")
    if spec.name in ("LabelEncoder", "OrdinalEncoder") and method != "inverse_transform" and not spec.options:
        return _numbered(rows)
    if spec.name in ("SimpleImputer", "Imputer") and not spec.args and not rows.doubt:
        return _imputed(rows, work.plain(spec.options))
    parts = spec.walk()
    used = columns_used(spec, list(rows.table.columns))
    table = rows.table if used is None else rows.table[used]
    table = filled(table) if any(part.name.endswith("Imputer") for part in parts) else table
    keeps = all(re.search(LISTED["classes"]["keep_columns"], part.name) for part in parts)
    recoded: Frame = rows.holding(table, RECODED, is_vague=rows.is_vague or not keeps or used is None)
    return recoded.as_array()


def _imputed(rows: Frame, options: dict[str, Any]) -> Frame:
    """The other cells stay as they are, so that the script can go on to filter by them."""
    marker, strategy = options.get("missing_values", np.nan), options.get("strategy", "mean")
    table = rows.table if pd.isna(marker) or marker == "NaN" else rows.table.replace(marker, np.nan)
    if strategy == "constant":
        table = table.fillna(
            {
                n: options.get("fill_value", 0 if c.dtype.kind == "f" else "missing_value")
                for n, c in table.items()
            }
        )
    elif strategy in ("mean", "median"):
        table = table.fillna(getattr(table, strategy)(numeric_only=True))
    return rows.holding(filled(table)).as_array()


def _numbered(rows: Frame) -> Frame:
    def codes(column: pd.Series) -> pd.Series:
        values = (
            column if column.dtype.kind in "iufbM" else column.astype(object).map(str, na_action="ignore")
        )
        return pd.Series(
            pd.factorize(values, sort=True, use_na_sentinel=False)[0], column.index, name=column.name
        )

    rows = rows if rows.is_column or rows.values.shape[1] > 1 else rows.column(0)
    return rows.holding(codes(rows.values) if rows.is_column else rows.values.apply(codes)).as_array()


def factorize(work: Operation) -> tuple[Frame, Failure]:
    rows: Frame = work.args[0]
    codes = pd.Series(
        pd.factorize(rows.values, sort=bool(work.options.get("sort")))[0], name=rows.values.name
    )
    return rows.holding(codes).as_array(), work.fail()


def columns_used(spec: Spec, names: list[Any]) -> list[Any] | None:
    """Return the columns that get past the first ColumnTransformer; None if the code does not show them."""
    chooser = next(
        (p for p in spec.walk() if p.name in ("ColumnTransformer", "make_column_transformer")), None
    )
    if chooser is None:
        return names
    is_class = chooser.name == "ColumnTransformer"
    entries = (
        (chooser.args[0] if chooser.args else chooser.options.get("transformers"))
        if is_class
        else chooser.args
    )
    if not isinstance(entries, list | tuple) or not all(isinstance(each, tuple | list) for each in entries):
        return None
    kept, listed = set(), set()
    for *_, step, columns in entries:
        if isinstance(columns, Failure | Frame | Spec | slice):
            return None
        chosen = {
            names[c] if isinstance(c, int | np.integer) and c not in names and c < len(names) else c
            for c in np.atleast_1d(np.array(columns, dtype=object))
        }
        listed |= chosen
        kept |= set() if step == "drop" else chosen
    keeps_rest = chooser.options.get("remainder", "drop") != "drop"
    return [name for name in names if name in kept or (keeps_rest and name not in listed)]


def dummies(work: Operation) -> Frame:
    rows: Frame = work.arg(0, "data")
    work.options.pop("data", None)
    given = work.options.pop("columns", None)
    if rows.is_column:
        if rows.doubt or rows.values.nunique() > _MOST_DUMMIES:
            return rows.holding(rows.table, RECODED)
        return rows.holding(
            work.call(lambda *args, **options: pd.get_dummies(rows.values, *args, **options)), is_array=False
        )
    texts = rows.values.select_dtypes(exclude=["number", "bool", "datetime"]).columns
    names = texts if given is None or isinstance(given, Failure) else work.plain(given)
    left = [name for name in names if name in rows.doubts or rows.values[name].nunique() > _MOST_DUMMIES]
    if left:
        work.options.pop("prefix", None)
    few = [name for name in names if name not in left]
    encoded = rows.holding(
        work.call(lambda *args, **options: pd.get_dummies(rows.values, *args, columns=few, **options))
    )
    return replace(encoded, doubts={**dict.fromkeys(left, RECODED), **encoded.doubts})


def apply(work: Operation) -> Frame:
    """A function of the script is never called, so only a few of a library's are known."""
    rows: Frame = work.args[0]
    function = work.arg(1, "func")
    name = function.dotted if isinstance(function, Name) else ""
    if isinstance(function, Spec):
        return replace(transform(Operation(work.step, [rows, function, "transform"], {})), is_array=False)
    if name in ("pandas.to_numeric", "pandas.to_datetime"):
        convert = partial(getattr(pd, name.removeprefix("pandas.")), errors="coerce")
        return rows.holding(convert(rows.values) if rows.is_column else rows.values.apply(convert))
    return recode(work) if name in _KEEP_ORDER else stand_in(work, rows)
