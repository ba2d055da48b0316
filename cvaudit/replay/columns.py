"""Gives the audit each column once, in the form that says most: as the table had it, before any encoding."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data.labels import label_columns
from cvaudit.data.table import distinct_names, spread_rows
from cvaudit.replay.frame import UNKNOWN, Frame, with_index_columns

_MOST_CONTEXT, _COMPARED_ROWS = 200, 2000


class Columns(NamedTuple):
    features: pd.DataFrame
    context: pd.DataFrame  # those that the script dropped, which may still hold ids and times
    stand_ins: list[str]  # features that hold only what they were computed from


def columns_of(rows: Frame, earlier: list[Any], labels: Any) -> Columns:
    """`earlier` are the results of the steps that led to these rows."""
    context, names = _context(rows, earlier), distinct_names(rows.table.columns)
    table = rows.table.set_axis(names, axis=1).reset_index(drop=True)
    doubts = rows.column_doubts
    unsure = [name for name, own in zip(names, rows.table, strict=True) if doubts.get(own) == UNKNOWN]
    useless = {name for name in unsure if not table[name].count()}
    useless |= {unsure[position] for position in label_columns(table[unsure], labels)}
    table = table.drop(columns=list(useless))
    sources = _sources(table, context)
    uses = Counter(sources.values())
    renamed = {
        name: own
        for name, own in sources.items()
        if name != own and name not in unsure and uses[own] == 1 and table[name].equals(context[own])
    }
    sources = {name: own for name, own in sources.items() if name not in renamed}
    context = context.drop(columns=list(renamed.values()))
    features = {
        sources.get(name, name): context[sources[name]] if name in sources else table[name] for name in table
    }
    exact = {sources.get(name, name) for name in table if name not in unsure}
    stand_ins = sorted({sources.get(name, name) for name in unsure} - exact)
    return Columns(pd.DataFrame(features, table.index) if sources else table, context, stand_ins)


def _context(rows: Frame, earlier: list[Any]) -> pd.DataFrame:
    """Return the table's own columns, with any dates as the script parsed them."""
    parsed: dict[str, Any] = {}
    for each in (each for each in earlier if isinstance(each, Frame) and each.origin is rows.origin):
        has_dates = any(dtype.kind == "M" for dtype in (each.values.index.dtype, *each.table.dtypes))
        if has_dates and pd.Index(each.rows).is_unique and np.isin(rows.rows, each.rows).all():
            dates = with_index_columns(each.values).select_dtypes(["datetime", "datetimetz"])
            positions = pd.Index(each.rows).get_indexer(rows.rows)
            parsed |= {name: column.array[positions] for name, column in dates.items()}
    return rows.context.iloc[:, :_MOST_CONTEXT].assign(**parsed)


def _sources(table: pd.DataFrame, context: pd.DataFrame) -> dict[str, str]:
    """Return the table's column behind each feature that only renames it, numbers it or is a dummy of it.

    Beside its own source, such a feature would make that look like an id.
    """
    probes = spread_rows(len(table), _COMPARED_ROWS)
    own, theirs = table.take(probes), context.take(probes)
    candidates = [
        n for n in theirs if n not in own or (theirs[n].dtype.kind in "OTM" and own[n].dtype.kind in "iu")
    ]
    codes = {name: _codes(theirs[name]) for name in candidates}
    by_pattern = {each.tobytes(): name for name, each in reversed(codes.items()) if each.max() > 0}
    sources = {}
    for name in (name for name in own if name in codes or name not in theirs):
        mine = _codes(own[name])
        source = (
            name if name in codes and np.array_equal(mine, codes[name]) else by_pattern.get(mine.tobytes())
        )
        # Any two columns of distinct values pair off.
        if source and (mine.max() < len(mine) / 2 or source == name or own[name].equals(theirs[source])):
            if source == name or source not in own:
                sources[name] = source
        elif mine.max() <= 1 and (parent := _parent(name, mine, codes, theirs)) and parent not in own:
            sources[name] = parent
    return sources


def _codes(column: pd.Series) -> Any:
    return pd.factorize(column.astype(str) if column.dtype == object else column, use_na_sentinel=False)[0]


def _parent(dummy: str, flags: Any, codes: dict[str, Any], table: pd.DataFrame) -> str | None:
    """A dummy is named after its column, or after one of that column's values."""
    for name, own in codes.items():
        is_named = dummy.startswith(f"{name}_") or (
            table[name].dtype.kind in "OT" and table[name].eq(dummy).any()
        )
        if is_named and min(len(np.unique(own[flags == side])) for side in (0, 1)) <= 1:
            return name
    return None
