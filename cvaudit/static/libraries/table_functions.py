"""Functions of numpy, pandas and scipy that make, stack and summarise tables."""

from collections.abc import Callable
from copy import copy
from itertools import permutations

from cvaudit.knowledge import calls as library
from cvaudit.static.facts import FitTaint, Pieces
from cvaudit.static.flow import Call
from cvaudit.static.libraries.arithmetic import blend, category_side, mask_of
from cvaudit.static.libraries.files import same_call_same_rows
from cvaudit.static.libraries.indexing import rows_at
from cvaudit.static.libraries.scoring import compare_with_labels, scores_in
from cvaudit.static.libraries.slices import Slice
from cvaudit.static.libraries.statistics import applied, is_row_wise, learn, summarise
from cvaudit.static.marks import merged
from cvaudit.static.pieces import flattened, stacked_copies
from cvaudit.static.roles import names_augmentation, names_in, names_labels
from cvaudit.static.rows import ORDER, Part, Rows, narrowed, share, sides_of, stacked
from cvaudit.static.values import (
    NONE,
    Const,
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
    origins_of,
)

ANY_TABLE = (Part(""),)  # the rows of a polars expression, until it is applied to a table
_SCORE_ENDINGS = (
    "loss",
    "accuracy",
    "equal",
    "mse",
    "mae",
    "auc",
    "eq",
    "entropy",
    "logits",
    "criterion",
    "isclose",
)
_NOT_VALUES = ("columns", "index", "dtype", "maxlen", "num_classes", "size", "shape", "name")


def unknown_function(call: Call) -> Value:
    """Assume that it works row by row on the rows that it is given, or else that it makes new ones."""
    tables = [as_data(value) for value in call.args]
    tables += [as_data(value) for name, value in call.options.items() if name not in _NOT_VALUES]
    if with_rows := [table for table in tables if table.rows]:
        return _of_rows(call, with_rows)
    if origins := origins_of(tables):
        return carrying(origins)
    if any(table.is_share for table in tables) and call.name in ("ceil", "floor", "round"):
        return tables[0]
    is_repeatable = call.package not in library.PACKAGES and call.package != "builtins" and call.values
    if is_repeatable and call.package and all(isinstance(value, Const) for value in call.values):
        return same_call_same_rows(call, call.values)
    return call.flow.new_table()


def _of_rows(call: Call, tables: list[Data]) -> Data:
    result, is_plain = combined(tables), call.package in library.PACKAGES or call.package == "builtins"
    result.rows = picked_by(result, tables)
    is_score = call.name.lower().endswith(_SCORE_ENDINGS)
    if (is_score or not is_plain) and (scores := compare_with_labels(call.flow, tables, call.site, is_score)):
        return result.plus(scores) if is_plain else carrying([*scores, *origins_of(tables)])
    if names_augmentation(call.name):
        return result.plus([learn(call, result, "augmented", call.name)])
    if call.package and not is_plain and _gets_features_and_labels(call, tables):
        result = result.plus([learn(call, result, "unknown", call.name)])
    result.outputs = [table.plus(result.origins - origins_of(tables)) for table in tables]
    return result


def picked_by(table: Data, others: list[Data]) -> Rows:
    """Unknown code that is given a table and the positions of one part is taken to return that part."""
    sides = {side for each in others if not each.marks for side in sides_of(each.rows) if side.split} - {
        *sides_of(table.rows)
    }
    return narrowed(table.rows, sides) if len(sides) == 1 else table.rows


def _gets_features_and_labels(call: Call, tables: list[Data]) -> bool:
    spelled = [
        name
        for node in (*call.node.args[1:], *(each.value for each in call.node.keywords))
        for name in names_in(node)
    ]
    has_labels = any(
        map(names_labels, [*spelled, *call.options, *(table.column or "" for table in tables[1:])])
    )
    return has_labels and not tables[0].single and (len(tables) > 1 or any(map(names_labels, call.options)))


def statistic(call: Call) -> Value:
    first = call.arg(0, "a", "X", "x")
    is_list_of_rows = isinstance(first, Items) and not first.exact and call.literal(1, "axis") == 0
    if first and is_list_of_rows and not call.flow.loops and not first.is_predicted:
        first = as_data(first)
    if not isinstance(first, Data) or (call.name in ("max", "min") and isinstance(call.arg(1), Data)):
        parts = combined(call.args)
        for score in scores_in(parts) if call.name == "mean" else ():
            score.is_averaged = True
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
        for table in (
            _aligned(each, result.rows) for each in tables
        ):  # a named column keeps what it learned to itself, so that it can be dropped
            own = table.column and table.column.isprintable() and table.marks.keys() == {None}
            result.marks = merged(result.marks, {table.column: table.marks[None]} if own else table.marks)
        return result
    result.rows = stacked(table.rows for table in tables if not table.is_summary) or result.rows
    return flattened(call.flow, result).plus([*_hand_resampling(call, tables), *stacked_copies(tables)])


def _aligned(columns: Data, rows: Rows) -> Data:
    """Columns that are set beside a table are of its rows, wherever they seemed to come from."""
    own = columns.rows
    if (
        own == rows
        or len(own) != 1
        or own[0].sides
        or not isinstance(own[0].table, int)
        or columns.is_summary
    ):
        return columns
    moved = {each: copy(each) for each in columns.origins if isinstance(each, FitTaint) and each.seen == own}
    for taint in moved.values():
        taint.seen = rows
    return columns.swapping(dict(moved.items()))


def _hand_resampling(call: Call, tables: list[Data]) -> list[FitTaint]:
    """Find rows of one class that are stacked onto a table that holds them, or cut to match another."""
    for whole, copies in permutations([table for table in tables if table.rows][:4], 2):
        outer, inner = set(sides_of(whole.rows)), set(sides_of(copies.rows))
        if outer < inner and share(whole.rows, copies.rows) and all(s.picks_category for s in inner - outer):
            return [learn(call, copies, "resampling", "Oversampling")]
        extra = [side for side in sides_of(copies.rows) if side not in outer]
        is_other_class = (
            len(extra) == 2
            and extra[0].picks_category
            and any(side.axis == extra[0].axis for side in outer - inner)
        )
        if is_other_class and extra[1].axis == ORDER and extra[1].is_partition:  # the head of a class
            return [learn(call, copies, "resampling", "Undersampling")]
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
    if not isinstance(at, Items) and data.turn in call.flow.loops:  # one recording of many
        return cut_in_pieces(call, data)
    if not isinstance(at, Items) or is_row_wise(call.arg(2, "axis")):
        return data.like()
    edges = zip([NONE, *at.items], [*at.items, NONE], strict=True)
    return Items([rows_at(call.flow, data, Slice(low, high, NONE), call.node.lineno) for low, high in edges])


def _windows(call: Call) -> Value:
    data = as_data(call.arg(0, "data", "x"))
    return data.plus([learn(call, data, "series", "sliding window")])


def cut_in_pieces(call: Call, source: Value | None) -> Value:
    data = call.flow.table(source).like()
    data.single = False
    return data.plus(
        [Pieces(call.site, "patches" if "patch" in call.name else "segments", data.rows, None, 1)]
    )


def _blank(call: Call) -> Value:
    blank = Data()
    blank.turn = call.flow.loops[-1] if call.flow.loops else None
    return blank


def _dummies(call: Call) -> Value:
    table = as_data(call.arg(0, "data")).like()
    table.column = None
    return table


def dataset(call: Call) -> Value:
    bundle = as_data(call.arg(0, "data")).like()
    bundle.labels, bundle.single = as_data(call.arg(1, "label")), False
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
    "blank": _blank,
    "blend": lambda call: blend(call.values, call.site),
    "counter": _numbers,
    "cut_apart": _cut_apart,
    "dataset": dataset,
    "dummies": _dummies,
    "expression": lambda call: Data(ANY_TABLE),
    "generator": lambda call: Ref("numpy.random"),
    "merge": lambda call: merge(call, call.arg(0, "left"), call.arg(1, "right")),
    "missing": _missing,
    "pick": lambda call: rows_at(
        call.flow, as_data(call.arg(0, "X")), call.arg(1, "indices"), call.site.line
    ),
    "pieces": lambda call: cut_in_pieces(call, call.arg(0)),
    "same": lambda call: call.arg(0) or Data(),
    "stack": _stack,
    "step": _step,
    "table": _table,
    "table_summary": lambda call: table_summary(call, as_data(call.arg(0, "data"))),
    "tally": lambda call: summarise(call, as_data(call.arg(0)), "count"),
    "where": _where,
    "windows": _windows,
}
