"""Hand-written learning: means, extremes, counts and correlations of rows."""

from collections.abc import Iterable

from cvaudit.knowledge import calls as library
from cvaudit.static.facts import FitTaint, Origin, Pieces, Score, Site
from cvaudit.static.flow import Call
from cvaudit.static.marks import marked, taints
from cvaudit.static.rows import sides_of
from cvaudit.static.values import SOME_COLUMN, SUMMARY, Const, Data, Items, Value, as_data, carrying, constant

_NO_AXIS_ARGUMENT = ("describe", "percentile", "quantile", "value_counts", "nanpercentile", "nanquantile")


def applied(origins: Iterable[Origin], site: Site) -> list[Origin]:
    """Note where statistics reach rows, so that a mean and a deviation used together are one finding."""
    listed = list(origins)
    for origin in listed:
        if isinstance(origin, FitTaint) and origin.applied is None:
            origin.applied = site
    return listed


def learn(call: Call, data: Data, kind: str, name: str) -> FitTaint:
    taint = FitTaint(call.site, kind, name, data.rows)
    taint.branch, taint.of_one, taint.keys = (
        call.flow.branch,
        data.single or data.transposed,
        data.by or frozenset(),
    )
    masks = [side.column for side in sides_of(data.rows) if side.picks_category]
    columns = {data.column, *(data.by or ()), *masks} - {SOME_COLUMN}
    taint.columns = frozenset(column for column in columns if column)
    return taint


def is_row_wise(axis: Value | None) -> bool:
    if isinstance(axis, Items):
        return all(constant(item) != 0 for item in axis.items)
    return isinstance(axis, Const) and axis.value not in (0, None, "index", "rows")


def summarise(call: Call, data: Data, name: str, axis_position: int | None = None) -> Data:
    kind = library.STATISTICS.get(name, "statistic")
    axis = call.arg(None if name in _NO_AXIS_ARGUMENT or kind == "ranking" else axis_position, "axis", "dim")
    if scores := [origin for origin in data.origins if isinstance(origin, Score)]:
        for score in scores if name == "mean" else ():
            score.is_averaged = True
        if data.rows and not is_row_wise(axis):
            return carrying(origin for origin in data.origins if not isinstance(origin, FitTaint))
    if data.windowed or not data.rows or (is_row_wise(axis) and not data.transposed):
        return data.like()
    if data.single:
        return data.plus([learn(call, data, kind, name)] if kind == "statistic" and not data.picks else [])
    for pieces in data.origins:
        if isinstance(pieces, Pieces) and pieces.depth == 1 and call.flow.open_ended:
            pieces.at_depth(2)  # a summary of one source's pieces
    if data.by is not None:
        return _table_of_groups(call, data, learn(call, data, "statistic", f"group {name}"))
    if data.picks:  # counting missing values or matches
        return carrying(origin for origin in data.origins if not isinstance(origin, FitTaint))
    taint = learn(call, data, kind, name)
    taint.of_one &= not is_row_wise(axis)
    if name == "value_counts":
        return _table_of_groups(call, data, taint)
    if kind == "ranking":
        other = as_data(call.args[-1] if call.args else None)
        taint.columns |= {other.column} if other.column else set()
        taint.reads_labels = "corr" not in name and not name.endswith("r")
        return carrying([taint])
    # What the rows had learned before is reported where they themselves reach a model.
    earlier = data.origins if data.is_summary else [o for o in data.origins if not isinstance(o, FitTaint)]
    return carrying([*earlier, taint])


def _table_of_groups(call: Call, data: Data, taint: FitTaint) -> Data:
    """One row a group. Splitting that table leaks nothing; mapping it back onto the rows does."""
    table = call.flow.new_table(SUMMARY)
    table.marks = marked({}, [taint, *(data.origins if data.is_summary else ())])
    return table


def reads_column(summary: Data, column: str) -> None:
    """Note that a column was picked from a summary, as the target is from a correlation matrix."""
    for taint in taints(summary.origins, "ranking", "statistic"):
        if taint.kind == "ranking" or taint.name.startswith("group "):
            taint.columns |= {column}
