"""Functions of numpy, pandas and scipy that make, stack and summarise tables."""

from collections.abc import Callable
from itertools import permutations

from cvaudit.static.facts import FitTaint
from cvaudit.static.flow import Call
from cvaudit.static.libraries.arithmetic import blend, category_side, mask_of
from cvaudit.static.libraries.indexing import Slice, rows_at
from cvaudit.static.libraries.scoring import compare_with_labels
from cvaudit.static.libraries.statistics import applied, is_row_wise, learn, summarise
from cvaudit.static.rows import Part, share, sides_of, stacked
from cvaudit.static.values import (
    NONE,
    TABLE,
    Data,
    Items,
    Ref,
    Value,
    as_data,
    carrying,
    column_names,
    combined,
    constant,
    marked_under,
    merged,
    origins_of,
)

ANY_TABLE = (Part(""),)  # the rows of a polars expression, until it is applied to a table
_SCORE_ENDINGS = ("loss", "accuracy", "equal", "mse", "mae", "auc")
_NOT_VALUES = ("columns", "index", "dtype", "maxlen", "num_classes", "size", "shape", "name")


def unknown_function(call: Call) -> Value:
    """Assume that it works row by row on the rows that it is given, or else that it makes new ones."""
    tables = [as_data(value) for value in call.args]
    tables += [as_data(value) for name, value in call.options.items() if name not in _NOT_VALUES]
    if with_rows := [table for table in tables if table.rows]:
        if call.name.lower().endswith(_SCORE_ENDINGS):
            compare_with_labels(call.flow, with_rows, call.site)
        return combined(with_rows)
    if origins := origins_of(tables):
        return carrying(origins)
    if any(table.is_share for table in tables) and call.name in ("ceil", "floor", "round"):
        return tables[0]
    return call.flow.new_table()


def read_table(call: Call) -> Value:
    table = call.flow.new_table(TABLE)
    whole = len(call.args) == 1 and not call.options.keys() & {"sheet_name", "skiprows", "nrows", "key"}
    if whole and call.name.startswith("read_") and isinstance(path := constant(call.args[0]), str):
        if saved := call.flow.saved.get(path):
            return saved.like()
        table.rows = (Part(path),)
    return table


def statistic(call: Call) -> Value:
    first = call.arg(0, "a", "X", "x")
    if not isinstance(first, Data) or (call.name in ("max", "min") and isinstance(call.arg(1), Data)):
        parts = combined(call.args)
        return parts if not isinstance(first, Items) or first.exact else carrying(parts.origins)
    return summarise(call, first, call.name, axis_position=1)


def _table(call: Call) -> Value:
    content = call.arg(0, "data")
    if isinstance(content, Items) and content.keys is not None:
        table = combined(content.items)
        table.marks, table.column = {}, None
        for key, value in zip(content.keys, content.items, strict=False):
            table.marks = marked_under(table.marks, value.origins, key)
        return table
    table = as_data(content).like()
    if call.name == "DataFrame":
        table.column, table.single = None, False
    if not table.rows and not table.marks and (index := as_data(call.arg(1, "index"))).is_index:
        table.rows, table.certainty = index.rows, index.certainty
    return table


def stack(call: Call, parts: list[Value], side_by_side: bool) -> Data:
    tables = [as_data(part) for part in parts]
    result = combined(tables)
    result.single = all(table.single for table in tables if table.rows) and result.single
    if side_by_side:
        result.column = None
        result.marks = {}
        for table in tables:  # a named column keeps what it learned to itself, so that it can be dropped
            own = table.column and table.column.isprintable() and table.marks.keys() == {None}
            result.marks = merged(result.marks, {table.column: table.marks[None]} if own else table.marks)
        return result
    result.rows = stacked(table.rows for table in tables if not table.is_summary) or result.rows
    return result.plus(_hand_resampling(call, tables))


def _hand_resampling(call: Call, tables: list[Data]) -> list[FitTaint]:
    """Find rows of one class that are stacked onto a table that already holds them."""
    for whole, copies in permutations([table for table in tables if table.rows][:4], 2):
        outer, inner = set(sides_of(whole.rows)), set(sides_of(copies.rows))
        if outer < inner and share(whole.rows, copies.rows) and all(s.picks_category for s in inner - outer):
            return [learn(call, copies, "resampling", "Oversampling")]
    return []


def _stack(call: Call) -> Value:
    first = call.arg(0, "objs", "tup", "arrays", "blocks")
    if call.name == "append":
        parts, axis = call.args[:2], call.arg(2, "axis")
    else:
        parts, axis = first.items if isinstance(first, Items) else call.args[:1], call.arg(1, "axis", "dim")
    result = stack(call, parts, call.name in ("hstack", "column_stack") or is_row_wise(axis))
    result.single &= not (isinstance(first, Items) and not first.exact) and call.name != "append"
    return result


def merge(call: Call, left: Value | None, right: Value | None) -> Data:
    first, second = as_data(left), as_data(right)
    main, other = (second, first) if first.is_summary and not second.is_summary else (first, second)
    result = main.like(merged(main.marks, other.marks))
    result.column = None
    applied(other.origins, call.site)
    if call.literal(None, "how") == "outer" and not call.options.keys() & {"on", "left_on", "left_index"}:
        result.rows = stacked([main.rows, other.rows])
    return result


def _bins(call: Call) -> Value:
    data, bins = as_data(call.arg(0, "x")), call.arg(1, "bins", "q")
    if call.name == "qcut" or isinstance(constant(bins), int):
        result = data.plus([learn(call, data, "statistic", "binning")] if data.rows else [])
    else:
        result = blend([data, bins or NONE], call.site, ("total", "ranking", "extreme"))
    return Items([result, carrying(result.origins)]) if call.literal(None, "retbins") else result


def _step(call: Call) -> Value:
    data = as_data(call.arg(0, "X", "a"))
    if not data.rows or is_row_wise(call.arg(None, "axis")):
        return data.like()
    return data.plus([learn(call, data, "statistic", "scaling")])


def _where(call: Call) -> Value:
    if len(call.args) == 1:
        return call.args[0]
    return blend(call.values, call.site, ("ranking",))


def _missing(call: Call) -> Value:
    data = as_data(call.arg(0))
    side = category_side(data, "missing", call.site)
    return mask_of(data.like({}), side.opposite() if call.name.startswith("not") else side)


def table_summary(call: Call, table: Data) -> Value:
    grouped = table.like()
    grouped.by = frozenset(name for value in call.values for name in column_names(value) or ())
    return summarise(call.passing(), grouped, "mean")


def _apply(call: Call) -> Value:
    data = as_data(call.arg(2, "arr"))
    part = data.like()
    part.single = is_row_wise(call.arg(1, "axis"))
    return blend([data, call.flow.invoke(call.arg(0) or NONE, call.passing(part))], call.site)


def _cut_apart(call: Call) -> Value:
    data, at = as_data(call.arg(0)), call.arg(1)
    if not isinstance(at, Items) or is_row_wise(call.arg(2, "axis")):
        return data.like()
    edges = zip([NONE, *at.items], [*at.items, NONE], strict=True)
    return Items([rows_at(call.flow, data, Slice(low, high, NONE), call.node.lineno) for low, high in edges])


def _windows(call: Call) -> Value:
    data = as_data(call.arg(0, "data", "x"))
    return data.plus([learn(call, data, "series", "sliding window")])


def _dummies(call: Call) -> Value:
    table = as_data(call.arg(0, "data")).like()
    table.column = None
    return table


def dataset(call: Call) -> Value:
    bundle = as_data(call.arg(0, "data")).like()
    bundle.target = as_data(call.arg(1, "label")).column
    return bundle


def counter(call: Call) -> Data:
    numbers = Data()
    bounds = call.args if call.name.endswith("range") else []
    padded = [NONE, *bounds, NONE] if len(bounds) == 1 else [*bounds, NONE, NONE, NONE]
    numbers.counter = padded[0], padded[1], padded[2]
    return numbers


def _numbers(call: Call) -> Value:
    """np.arange serves as a loop's counter and as a list of row positions."""
    numbers = counter(call)
    if origins := origins_of(call.values):
        return carrying(origins)
    return numbers


TABLE_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "apply": _apply,
    "bins": _bins,
    "blank": lambda call: Data(),
    "blend": lambda call: blend(call.values, call.site),
    "counter": _numbers,
    "cut_apart": _cut_apart,
    "dataset": dataset,
    "dummies": _dummies,
    "expression": lambda call: Data(ANY_TABLE),
    "generator": lambda call: Ref("numpy.random"),
    "merge": lambda call: merge(call, call.arg(0, "left"), call.arg(1, "right")),
    "missing": _missing,
    "same": lambda call: call.arg(0) or Data(),
    "stack": _stack,
    "step": _step,
    "table": _table,
    "table_summary": lambda call: table_summary(call, as_data(call.arg(0, "data"))),
    "tally": lambda call: summarise(call, as_data(call.arg(0)), "count"),
    "where": _where,
    "windows": _windows,
}
