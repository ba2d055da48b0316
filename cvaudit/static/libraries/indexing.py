"""Reading and writing parts of a table: columns, slices, masks and lists of positions."""

import ast

from cvaudit.static.facts import FitTaint, ModelInput
from cvaudit.static.flow import Flow
from cvaudit.static.libraries.slices import Slice, piece_of, sliced
from cvaudit.static.libraries.statistics import applied, reads_column
from cvaudit.static.marks import CHOOSES_COLUMNS, NO_ORIGINS, Marks, marked, taints
from cvaudit.static.parts import name_rows
from cvaudit.static.pieces import gathered
from cvaudit.static.roles import Role, role_of_part
from cvaudit.static.rows import ORDER, ROLE, Side, narrowed, role_side, sides_of, token
from cvaudit.static.values import (
    OPAQUE,
    SOME_COLUMN,
    Const,
    Data,
    Items,
    Value,
    as_data,
    column_names,
    combined,
    constant,
    marked_under,
)

_ACCESSORS = ("loc", "iloc", "ix", "at", "iat")


class Axes(Items):
    """The key of `table[rows, columns]`."""


def subscript_parts(flow: Flow, node: ast.Subscript) -> tuple[Value, Value, str]:
    owner, accessor = node.value, ""
    if isinstance(owner, ast.Attribute) and owner.attr in _ACCESSORS:
        accessor, owner = owner.attr, owner.value
    value, key = flow.evaluate(owner), flow.evaluate(node.slice)
    if isinstance(node.slice, ast.Tuple) and isinstance(key, Items) and key.items:
        key = Axes(key.items)
    return value, key, accessor


def _keys(key: Value, accessor: str) -> tuple[Value | None, Value | None]:
    """Return the part of a key that picks rows, and the part that picks columns."""
    if isinstance(key, Axes):
        if not accessor and column_names(key):
            return None, Items(key.items)
        return key.items[0], key.items[1] if len(key.items) > 1 else None
    if accessor or isinstance(key, Slice):
        return key, None
    if isinstance(key, Data) and (key.picks or key.counter or not (key.is_summary or key.single)):
        return key, None
    return None, key


def read(flow: Flow, table: Data, key: Value, accessor: str, line: int) -> Data:
    if flow.loops and (piece := piece_of(flow, table, key.items if isinstance(key, Axes) else [key], line)):
        column_key = _keys(key, accessor)[1]
        return columns(piece, column_key) if column_key and not isinstance(column_key, Slice) else piece
    result = _read(flow, table, key, accessor, line)
    result.turn = combined([table, key]).turn if flow.loops else None
    return result


def _read(flow: Flow, table: Data, key: Value, accessor: str, line: int) -> Data:
    row_key, column_key = _keys(key, accessor)
    if table.counter and not table.single and isinstance(row_key, Slice):  # a list of row numbers
        flow.table(table).is_index = True
    if role := _part_named(table, column_key or row_key):
        part = table.like(rows=narrowed(table.rows, [role_side(role, flow.site(line))]))
        name_rows(flow, role, part, line)
        return part
    if table.is_summary:
        for name in column_names(column_key) or column_names(row_key) or ():
            reads_column(table, name)
        looked_up = table.plus(key.origins)
        looked_up.by, looked_up.parent = table.by, table
        if table.rows and isinstance(row_key, Slice):
            looked_up.rows = sliced(table.rows, row_key, flow.site(line))
        elif table.rows and isinstance(row_key, Data):
            looked_up.rows = narrowed(table.rows, row_key.picks or sides_of(row_key.rows))
        return looked_up
    if row_key is None and table.column and isinstance(constant(key), int) and not table.picks:
        return rows_at(flow, table, key, line)  # one element of a column
    result = table if column_key is None else columns(table, column_key)
    return result.like() if row_key is None and result is table else rows_at(flow, result, row_key, line)


def _part_named(table: Data, key: Value | None) -> Role | None:
    """Return the role of `archive["X_test"]` or `dataset["train"]`."""
    if not table.rows or table.single or any(side.axis == ROLE for side in sides_of(table.rows)):
        return None
    name = constant(key)
    return role_of_part(name) if isinstance(name, str) else None


def columns(table: Data, key: Value) -> Data:
    names = column_names(key)
    if names is None:
        kept = without_columns(table, Items([Const(name) for name in key.leaves_out]))
        result = table.like(marked(kept, taints(key.origins, *CHOOSES_COLUMNS)))
        result.picks = table.picks
        result.is_vague |= not key.leaves_out and not (isinstance(key, Slice) and key.low is key.high)
        if table.column is None and (isinstance(key, Const) or as_data(key).single):
            result.column = SOME_COLUMN
    elif isinstance(key, Items):
        result = table.like(_marks_of(table, names))
        result.column, result.is_vague = names[0] if len(names) == 1 else None, False
    else:
        result = table.like(marked({}, NO_ORIGINS.union(*_marks_of(table, names).values())))
        result.column = names[0]
        table.known_columns |= {names[0]}
    result.by, result.windowed = table.by, table.windowed
    result.parent = None if isinstance(key, Items) else table
    return result


def _marks_of(table: Data, names: list[str]) -> Marks:
    if not table.marks:
        return table.marks
    # get_dummies turns "port" into "port_S" and so on.
    stems = [
        name[:end]
        for name in names
        if name not in table.marks
        for end, letter in enumerate(name)
        if letter == "_"
    ]
    return {column: table.marks[column] for column in (None, *names, *stems) if column in table.marks}


def without_columns(table: Data, key: Value | None) -> Marks:
    if key is None or (names := column_names(key)) is None:
        return marked(table.marks, taints(key.origins if key else (), *CHOOSES_COLUMNS))
    rest = dict(table.marks)
    for name in names:
        rest.pop(name, None)
    return rest


def rows_at(flow: Flow, table: Data, key: Value | None, line: int) -> Data:
    if key is None:
        return table
    result, site = table.like(), flow.site(line)
    result.is_index = table.is_index
    result.marks = marked(result.marks, taints(key.origins, "resampling"))
    shuffles = taints(key.origins, "shuffle")
    if drawn := shuffles or taints(
        key.origins - table.origins, "random"
    ):  # positions that were drawn at random
        first = min(drawn, key=lambda each: each.serial)
        result = result.plus([FitTaint(first.site, "shuffle", first.name, table.rows)])
    if isinstance(key, Slice):
        if table.single:
            return result
        result.rows = sliced(table.rows, key, site)
        flow.facts.slices.update(sides_of(result.rows)[-1:])
    elif isinstance(constant(key), str):  # one of the keys of a concat, or a period
        result.rows = narrowed(table.rows, [Side(ORDER, (constant(key),), (constant(key),), site)])
    elif (index := as_data(key)).picks:
        result.rows = narrowed(table.rows, index.picks)
    elif isinstance(key, Const) or (isinstance(key, Data) and (key.counter or key.single)):
        result.single, result.parent = True, table
    elif shuffles and not sides_of(index.rows):
        return result
    elif not index.is_index and index.rows == table.rows:  # as from argsort
        return table.in_order()
    elif index.is_index and len(table.rows) > 1 and any(part in table.rows for part in index.rows):
        result.rows = index.rows
    elif sides := sides_of(index.rows):
        result.rows = narrowed(table.rows, sides)
        glimpse(result)
    elif index.rows and index.certainty == OPAQUE and index.rows != table.rows:
        result.rows = narrowed(table.rows, [Side(ORDER, token(index.rows), token(index.rows), site)])
        result.parent = table  # the key may as well be a column's name
    return result


def glimpse(part: Data) -> None:
    """Remember a part of a split, in case the model that it goes to is out of sight."""
    for side in sides_of(part.rows)[-1:]:
        if side.split:
            side.split.glimpses.append(ModelInput(part.rows, part.origins, None))


def write(flow: Flow, table: Data, key: Value, value: Value, accessor: str, line: int) -> None:
    row_key, column_key = _keys(key, accessor)
    made_in = flow.loops[: flow.loops.index(table.turn) + 1] if table.turn in flow.loops else ()
    stored = gathered(flow, value, made_in)
    if not table.rows and not (new := as_data(value)).is_summary:
        is_record = new.single and not new.marks
        table.rows = flow.new_rows() if is_record else as_data(stored).rows
        table.certainty = new.certainty
    origins = stored.origins
    if isinstance(row_key, Data) and row_key.picks:  # which rows get the value was learned too
        origins |= frozenset(taints(row_key.origins, "statistic", "spread"))
    whole = row_key is None or (isinstance(row_key, Slice) and row_key.low is row_key.high)
    whole = whole and table.column is None and not flow.branch  # another arm may keep the old values
    if table.rows:
        applied(origins, flow.site(line))
    names = column_names(column_key)
    if names and whole and isinstance(value, Data):
        origins |= frozenset(_derivation(flow, table, value, names, line))
    marks = without_columns(table, column_key) if names and whole else table.marks
    if names and table.column not in (None, *names):  # it has several columns after all
        table.column, table.parent = (table.column, table.parent) if table.single else (None, None)
    replace_marks(table, marked_under(marks, origins, column_key), table.is_summary)


def _derivation(flow: Flow, table: Data, value: Data, names: list[str], line: int) -> list[FitTaint]:
    """Note, on both of them, that a column is computed row by row from another, as an encoded label is."""
    source = value.column
    is_own = value.origins - table.marks.get(source, NO_ORIGINS) - table.marks.get(None, NO_ORIGINS)
    if source in (None, SOME_COLUMN, *names) or value.rows != table.rows or value.is_summary or is_own:
        return []
    taint = FitTaint(flow.site(line), "derived", names[0], table.rows)
    taint.columns = frozenset([str(source)])
    if source in table.known_columns:
        table.marks = marked(table.marks, [FitTaint(taint.site, "source", names[0], table.rows)], source)
    return [taint]


def replace_marks(table: Data, marks: Marks, is_view: bool) -> None:
    """Edit a table in place. The edit of a column or another view reaches the table that it came from."""
    table.marks = marks
    if table.parent and (is_view or table.column or table.single):
        column = None if table.column == SOME_COLUMN else table.column
        added = table.origins - table.parent.marks.get(None, NO_ORIGINS)
        table.parent.marks = marked(table.parent.marks, added, column)
