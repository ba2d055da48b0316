"""groupby, and the methods that take a function: apply, map, agg and transform."""

from cvaudit.knowledge import calls as library
from cvaudit.static.facts import FitTaint
from cvaudit.static.flow import Call
from cvaudit.static.libraries.arithmetic import blend
from cvaudit.static.libraries.statistics import applied, is_row_wise, summarise
from cvaudit.static.marks import merged
from cvaudit.static.values import (
    NONE,
    SOME_COLUMN,
    Const,
    Data,
    Function,
    Items,
    Ref,
    Value,
    as_data,
    carrying,
    constant,
    leaves,
    origins_of,
)


def group(table: Data, call: Call) -> Value:
    grouped, by = table.like(), call.arg(0, "by") or NONE
    if call.name == "resample":  # a coarser series, not a statistic
        grouped.windowed = True
        return grouped
    names = (constant(key) if isinstance(key, Const) else as_data(key).column for key in leaves(by))
    grouped.by = frozenset(name for name in names if isinstance(name, str))
    return grouped


def aggregate(table: Data, call: Call) -> Value:
    how = call.arg(0, "func", "arg")
    if how is None or isinstance(how, Const | Items | Ref):
        return _by_name(table, call)
    if isinstance(how, Data):  # a mapping
        return blend([table, carrying(how.origins)], call.site, ("ranking",))
    part = table.like()
    part.group_of = table.by
    by_row = is_row_wise(call.arg(1, "axis")) or call.name in ("map", "applymap", "progress_map")
    part.single |= table.by is None and (by_row or table.windowed or table.column is not None)
    if table.by is None and table.column is None and not part.single:
        part.column = SOME_COLUMN
    if call.name == "transform" and table.by is None:
        part.single = table.single
    extra = call.arg(None, "args")
    options = {name: value for name, value in call.options.items() if name not in ("axis", "args", "func")}
    inner = call.passing(part, *(extra.items if isinstance(extra, Items) else ()))
    inner.options = options
    answer = as_data(call.flow.invoke(how, inner))
    if table.by is not None:
        for taint in answer.origins - table.origins:
            if isinstance(taint, FitTaint):
                taint.columns, taint.keys = taint.columns | table.by, table.by
        if answer.is_summary and call.name != "transform":
            return summarise(call.passing(), table, "statistic").plus(answer.origins)
    elif answer.is_summary and not part.single and call.name != "transform":
        return answer
    result = table.like(answer.marks if table.column is None else merged(table.marks, answer.marks))
    applied(answer.origins, call.site)
    return result


def _by_name(table: Data, call: Call) -> Value:
    """Handle agg("mean"), transform(np.median), agg({"x": ["min", "max"]}) and map({...})."""
    given = leaves(Items(call.values))
    if call.name in ("map", "applymap") or (table.column and table.by is None and call.name == "apply"):
        keys = [key for value in call.values if isinstance(value, Items) for key in value.keys or ()]
        return table.plus(applied(origins_of([*given, *keys]), call.site))
    names = [each.name if isinstance(each, Ref) else constant(each) for each in given]
    statistics = [name for name in names if name in library.STATISTICS or name == "len"]
    if not statistics and call.name.startswith("agg") and any(isinstance(each, Function) for each in given):
        statistics = ["statistic"]
    if not statistics:
        how = call.arg(0, "func")
        return (
            call.flow.invoke(how, call.passing(table.like(), options=call.options))
            if isinstance(how, Ref)
            else table.like()
        )
    summary = summarise(call, table, statistics[0])
    for taint in summary.origins - table.origins:
        if isinstance(taint, FitTaint):
            keys = [key for value in call.values if isinstance(value, Items) for key in value.keys or ()]
            named = {name for name in (*names, *map(constant, keys)) if isinstance(name, str)}
            taint.columns |= named.difference(statistics)
    return table.plus(summary.origins) if call.name == "transform" else summary


def new_names(call: Call) -> list[Value]:
    """Return the names that a call gives to all the columns of a table of group statistics."""
    if call.name.startswith("agg") and not call.args:
        return [Const(name) for name in call.options if name != "**"]
    name = call.arg(None if call.name == "reset_index" else 0, "name")
    return [name] if isinstance(name, Const) and call.name in ("rename", "reset_index", "to_frame") else []
