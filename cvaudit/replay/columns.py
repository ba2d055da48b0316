"""Gives the audit each column once, in the form that says most: as the table had it, before any encoding."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data.labels import label_columns
from cvaudit.data.table import distinct_names, spread_rows
from cvaudit.replay.cell_names import CellNames
from cvaudit.replay.frame import UNKNOWN, Frame, with_index_columns

_MOST_CONTEXT, _COMPARED_ROWS = 200, 2000


class Columns(NamedTuple):
    features: pd.DataFrame
    context: pd.DataFrame  # those that the script dropped, which may still hold ids and times
    stand_ins: list[str]  # features that hold only what they were computed from


def columns_of(rows: Frame, earlier: list[Any], labels: Any, cell_names: CellNames) -> Columns:
    """`earlier` are the results of the steps that led to these rows."""
    context, names = _context(rows, earlier), distinct_names(rows.table.columns)
    context = context.drop(columns=list(cell_names.dummies), errors="ignore")
    table = rows.table.set_axis(names, axis=1).reset_index(drop=True)
    doubts = rows.column_doubts
    unsure = [name for name, own in zip(names, rows.table, strict=True) if doubts.get(own) == UNKNOWN]
    useless = {name for name in unsure if not table[name].count()}
    useless |= {unsure[position] for position in label_columns(table[unsure], labels)}
    table = table.drop(columns=list(useless))
    others = context.drop(columns=context.columns[label_columns(context, labels)])
    sources = _sources(table, others, cell_names.dummies)
    uses = Counter(sources.values())
    renamed = {
        name: own
        for name, own in sources.items()
        if name != own and name not in unsure and uses[own] == 1 and table[name].equals(context[own])
    }
    sources = {name: own for name, own in sources.items() if name not in renamed}
    context = context.drop(columns=list(renamed.values()))
    kept = dict.fromkeys(sources.get(name, name) for name in table)
    features = {
        name: table[name] if name in table and name not in sources else context[name] for name in kept
    }
    exact = {sources.get(name, name) for name in table if name not in unsure}
    stand_ins = sorted({sources.get(name, name) for name in unsure} - exact)
    table, safe = pd.DataFrame(features, table.index) if sources else table, cell_names.safe
    return Columns(table.rename(columns=safe), context.rename(columns=safe), list(map(safe, stand_ins)))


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


def _sources(
    table: pd.DataFrame, context: pd.DataFrame, dummies: dict[str, tuple[str, ...]]
) -> dict[str, str]:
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
        elif parent := _parent(
            name, mine, [each for each in dummies.get(name, ()) if each in theirs], theirs
        ):
            sources[name] = parent
    return sources


def _codes(column: pd.Series) -> Any:
    return pd.factorize(column.astype(str) if column.dtype == object else column, use_na_sentinel=False)[0]


def _parent(dummy: str, flags: Any, candidates: list[str], table: pd.DataFrame) -> str | None:
    """Of the columns that were encoded together, find the one in which a dummy marks one value."""
    candidates = [name for name in candidates if dummy.startswith(f"{name}_")] or candidates
    if len(candidates) == 1:
        return candidates[0]
    marking = (n for n in candidates if min(table[n][flags == side].nunique() for side in (0, 1)) <= 1)
    return next(marking, None)
