"""Methods of tables, columns and arrays. One that is not known works row by row."""

import ast
from collections.abc import Callable

from cvaudit.knowledge import calls as library
from cvaudit.static.containers import element_of
from cvaudit.static.facts import FitTaint
from cvaudit.static.flow import Call
from cvaudit.static.libraries.aggregation import aggregate, group, new_names
from cvaudit.static.libraries.arithmetic import blend, category_side, mask_of
from cvaudit.static.libraries.attributes import length
from cvaudit.static.libraries.choosing import top_of
from cvaudit.static.libraries.files import save
from cvaudit.static.libraries.indexing import columns, replace_marks, rows_at, without_columns, write
from cvaudit.static.libraries.scoring import compare_with_labels, scores_in
from cvaudit.static.libraries.series import along_series, indexed_by_time, two_sided
from cvaudit.static.libraries.slices import Slice
from cvaudit.static.libraries.splits import draw_rows, random_split, shuffled, split_of_dataset
from cvaudit.static.libraries.statistics import applied, is_row_wise, learn, summarise
from cvaudit.static.libraries.table_functions import (
    ANY_TABLE,
    cut_in_pieces,
    dataset,
    merge,
    picked_by,
    stack,
    table_summary,
)
from cvaudit.static.marks import CHOOSES_COLUMNS, marked, merged, taints
from cvaudit.static.pieces import flattened, gathered
from cvaudit.static.roles import names_augmentation, names_in, names_window
from cvaudit.static.rows import ORDER, Among, Side, narrowed, sides_of
from cvaudit.static.values import (
    NONE,
    SUMMARY,
    Const,
    Data,
    Function,
    Items,
    Value,
    all_but,
    as_data,
    carrying,
    column_names,
    combined,
    constant,
    marked_under,
    origins_of,
)

_KEEPS_MASK = ("astype", "to_numpy", "copy", "tolist", "to_list", "any", "all", "ravel", "flatten", "nonzero")


def table_method(table: Data, call: Call) -> Value:
    name = call.name
    if name == "size" and table.by is None:
        return length(table)
    if name in library.STATISTICS:
        return summarise(call, table, name, axis_position=0)
    if not table.rows and name in ("difference", "drop", "remove") and column_names(call.arg(0)):
        rest = all_but(table, call.arg(0))
        table.leaves_out = rest.leaves_out if name == "remove" else table.leaves_out
        return rest
    if role := library.METHODS.get(name):
        result = _METHODS[role](table, call)
    elif table.rows:
        result = table.like()
        result.rows = picked_by(table, [each for each in call.args if isinstance(each, Data)])
        result.picks = table.picks if name in _KEEPS_MASK else ()
        result.is_index, result.is_list = table.is_index, name in ("tolist", "to_list")
        if names_augmentation(name):
            result = result.plus([learn(call, table, "augmented", name)])
        if not table.marks and table.certainty < max((as_data(a).certainty for a in call.args), default=0):
            result = combined([table, *call.args])  # an unknown object at work on the user's table
    else:
        result = combined([table, *call.args])
        result.leaves_out = table.leaves_out
    if isinstance(result, Data) and result.certainty == SUMMARY and (names := new_names(call)):
        result.marks = marked_under({}, result.origins, Items(names))
    if (call.literal(None, "inplace") or name == "update") and isinstance(result, Data):
        table.rows = result.rows
        replace_marks(table, result.marks, isinstance(call.receiver_node, ast.Subscript))
        return NONE
    return result


def _fill(table: Data, call: Call) -> Value:
    if call.name == "replace":  # only what is written matters, not what is looked for
        given = [call.arg(1, "value") or call.arg(0, "to_replace") or NONE]
    else:
        given = call.values
    if call.literal(None, "method") in ("bfill", "backfill"):
        return two_sided(table, call, "backward fill")
    marks = table.marks
    for value in given:
        for taint in taints(applied(value.origins, call.site), "statistic", "total"):
            taint.fills = True
        if isinstance(value, Items) and value.keys is not None and table.column is None:
            for key, item in zip(value.keys, value.items, strict=False):
                marks = marked_under(marks, item.origins, key)
        else:
            filler = as_data(value)
            marks = marked(marks, filler.origins) if filler.is_summary else merged(marks, filler.marks)
    return table.like(marks)


def _drop(table: Data, call: Call) -> Value:
    labels = call.arg(0, "labels")
    if "columns" in call.options or is_row_wise(call.arg(1, "axis")) or column_names(labels):
        rest = table.like(without_columns(table, names := call.arg(None, "columns") or labels))
        rest.is_vague |= column_names(names) is None
        return rest.plus(taints(call.flow.guards, *CHOOSES_COLUMNS))
    own = sides_of(table.rows)
    gone = [side for side in sides_of(as_data(labels or call.arg(None, "index")).rows) if side not in own]
    return table.like(rows=narrowed(table.rows, [gone[0].opposite()] if len(gone) == 1 else []))


def _distinct(table: Data, call: Call) -> Value:
    """Note that one row an entity is left."""
    keys = table.by or frozenset(column_names(call.arg(0, "subset") or Const(table.column)) or ())
    taint = learn(call, table, "distinct", call.name)
    taint.columns = keys
    return table.plus([taint] if keys else [])


def _filter(table: Data, call: Call) -> Value:
    site, name = call.site, call.name
    if name in ("query", "between"):
        bounds = tuple(constant(value, value) for value in call.args)
        side = Side(ORDER, (name, bounds), (name, bounds), site)
        return table.like(rows=narrowed(table.rows, [side])) if name == "query" else mask_of(table, side)
    if name == "isin":
        among = call.arg(0, "values") or NONE
        if sides := [side for side in sides_of(as_data(among).rows) if side not in sides_of(table.rows)]:
            return mask_of(table, sides[-1])
        return mask_of(
            table,
            category_side(
                table, among if isinstance(among, Items) and len(among.items) == 1 else Among(among), site
            ),
        )
    side = category_side(table, "missing", site)
    return mask_of(table.like({}), side.opposite() if name.startswith("not") else side)


def _assign(table: Data, call: Call) -> Value:
    for origin in origins_of(call.values):
        if isinstance(origin, FitTaint) and origin.seen == ANY_TABLE:
            origin.seen = table.rows
    result = table.plus(origins_of(call.args))
    for name, value in call.options.items():
        if isinstance(value, Function):
            value = call.flow.invoke(value, call.passing(result))
        write(call.flow, result, Const(name) if name != "**" else Data(), value, "", call.node.lineno)
    return result


def _insert(table: Data, call: Call) -> Value:
    write(
        call.flow, table, call.arg(1, "column") or Data(), call.arg(2, "value") or NONE, "", call.node.lineno
    )
    return NONE


def _pop(table: Data, call: Call) -> Value:
    key = call.arg(0) or Data()
    if table.is_summary:
        return table.like()
    column = columns(table, key)
    if call.name == "pop":
        table.marks = without_columns(table, key)
    return column


def _rename(table: Data, call: Call) -> Value:
    mapping = call.arg(0, "columns", "mapper")
    if isinstance(mapping, Items) and mapping.keys and (new_names := column_names(Items(mapping.items))):
        renamed = dict(zip(map(constant, mapping.keys), new_names, strict=False))
        return table.like({renamed.get(column, column): origins for column, origins in table.marks.items()})
    return table.like(marked({}, table.origins))


def _rows(table: Data, call: Call) -> Value:
    row = element_of(table)
    if call.name == "itertuples":
        return Items([row], exact=False)
    if call.name != "iterrows" and table.column is None and not table.is_summary:
        row = columns(table, Data())
    label = element_of(table.like({}) if not table.is_summary else table)
    return Items([Items([label, row])], exact=False)


def _slice(table: Data, call: Call) -> Value:
    size = call.arg(0, "n") or Const(5)
    if constant(size) == 1 and table.is_ranked:
        return top_of(call.flow, table, Const(0), table.like(), call.site)
    if table.is_summary or table.by is not None:
        return table.like()
    key = Slice(NONE, size, NONE) if call.name == "head" else Slice(Data(), NONE, NONE)
    return rows_at(call.flow, table, key, call.node.lineno)


def _compare(table: Data, call: Call) -> Value:
    operands = [table, *call.values]
    return blend(operands, call.site).plus(compare_with_labels(call.flow, operands, call.site))


def _number(table: Data, call: Call) -> Value:
    return carrying(table.origins) if scores_in(table) else table.like()


def _reshape(table: Data, call: Call) -> Value:
    first = call.arg(0) or NONE
    first = first.items[0] if isinstance(first, Items) and first.items else first
    result = table.like()
    result.picks = table.picks
    if _cuts_segments(call, constant(first) == -1) and not taints(table.origins, "pieces", "series"):
        return cut_in_pieces(call, table)
    return flattened(call.flow, result) if constant(first) == -1 and not table.single else result


def _cuts_segments(call: Call, has_any_number_of_rows: bool) -> bool:
    """Whether a reshape is like `signal.reshape(-1, window)`, or `signal[: n * size].reshape(n, size)`."""
    sizes = {name for node in call.node.args for name in names_in(node)}
    end = getattr(getattr(call.receiver_node, "slice", None), "upper", None)
    is_trimmed = isinstance(end, ast.BinOp) and isinstance(end.op, ast.Mult) and sizes >= set(names_in(end))
    return is_trimmed or (has_any_number_of_rows and any(map(names_window, sizes)))


def _sort(table: Data, call: Call) -> Value:
    result = table.in_order()
    result.is_ranked = True
    if call.name in ("nlargest", "nsmallest") and call.literal(0, "n") == 1:
        return top_of(call.flow, result, Const(0), result, call.site)
    return indexed_by_time(result, call, call.arg(0, "by")) if call.name == "sort_values" else result


def _select(table: Data, call: Call) -> Value:
    """Handle `take`, `skip` and `select`, of pandas, of tf.data and of Hugging Face."""
    key = call.arg(0) or NONE
    if call.name == "skip":
        drawn = (each for each in taints(table.origins, "reshuffle") if each.seen == table.rows)
        call.flow.facts.reshuffles += [(each.site, call.site) for each in drawn]
    if isinstance(key, Data) and key.counter:
        key = Slice(key.counter[0], key.counter[1], NONE)
    elif call.name == "select" and not as_data(key).rows:
        return table.like()
    elif not isinstance(key, Items) and not as_data(key).rows and not as_data(key).picks:
        key = Slice(key, NONE, NONE) if call.name == "skip" else Slice(NONE, key, NONE)
    return rows_at(call.flow, table.like(), key, call.node.lineno)


def _shuffle(table: Data, call: Call) -> Value:
    """tf.data, whose method takes a buffer's size, shuffles anew on each pass unless told not to."""
    if not table.rows or as_data(call.arg(0)).rows:  # an unknown generator of random numbers
        return table.like()
    repeats = call.arg(0, "buffer_size") and call.literal(2, "reshuffle_each_iteration") is not False
    return shuffled(table, call).plus([learn(call, table, "reshuffle", call.name)] if repeats else [])


def _backward(table: Data, call: Call) -> Value:
    is_forward = call.literal(0, "method") in ("ffill", "pad")
    return table.like() if is_forward else two_sided(table, call)


def _append(table: Data, call: Call) -> Value:
    other = call.arg(0, "other") or NONE
    is_list = isinstance(other, Items) and other.keys is None
    added = other.items if isinstance(other, Items) and is_list else [gathered(call.flow, other, ())]
    result = stack(call, [table, *added], side_by_side=False)
    result.single = False
    return result


_METHODS: dict[str, Callable[[Data, Call], Value]] = {
    "aggregate": aggregate,
    "append": _append,
    "assign": _assign,
    "blend": lambda table, call: blend([table, *call.values], call.site),
    "dataset": lambda table, call: dataset(call),
    "distinct": _distinct,
    "drop": _drop,
    "fill": _fill,
    "filter": _filter,
    "group": group,
    "insert": _insert,
    "labels": lambda table, call: table.like() if table.is_summary else Data(),
    "merge": lambda table, call: merge(call, table, call.arg(0, "right", "other")),
    "pipe": lambda table, call: call.flow.invoke(
        call.arg(0) or NONE, call.passing(table, *call.args[1:], options=call.options)
    ),
    "pop": _pop,
    "random_split": lambda table, call: random_split(call.passing(table, *call.args)),
    "rename": _rename,
    "rows": _rows,
    "sample": lambda table, call: draw_rows(table, call, replaces=bool(call.literal(None, "replace"))),
    "save": lambda table, call: save(call, call.arg(0, "path", "path_or_buf"), table),
    "series": along_series,
    "backward": _backward,
    "compare": _compare,
    "hold_out": split_of_dataset,
    "index": lambda table, call: indexed_by_time(table, call, call.arg(0, "keys")),
    "number": _number,
    "reshape": _reshape,
    "slice": _slice,
    "pieces": lambda table, call: cut_in_pieces(call, table),
    "shuffle": _shuffle,
    "sort": _sort,
    "table_summary": lambda table, call: table_summary(call, table),
    "take": _select,
    "window": along_series,
}
