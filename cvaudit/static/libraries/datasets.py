"""Datasets and loaders: objects that stand for rows."""

from collections.abc import Callable

from cvaudit.knowledge import calls as library
from cvaudit.static.facts import FitTaint, Site
from cvaudit.static.flow import Call
from cvaudit.static.libraries.attributes import own_member
from cvaudit.static.libraries.files import part_asked_for, read_table, same_call_same_rows, save
from cvaudit.static.libraries.indexing import rows_at
from cvaudit.static.libraries.statistics import learn
from cvaudit.static.paths import text
from cvaudit.static.pieces import gathered
from cvaudit.static.roles import role_in
from cvaudit.static.rows import narrowed, role_side, sides_of
from cvaudit.static.values import (
    NONE,
    TABLE,
    Data,
    Estimator,
    Instance,
    Items,
    Value,
    as_data,
    constant,
    leaves,
)


def _item(instance: Instance, call: Call) -> Data:
    """Return the features of the items that a dataset gives, as a table."""
    method = (
        own_member(instance, "__getitem__")
        or own_member(instance, "__next__")
        or own_member(instance, "__iter__")
    )
    if method is None:
        return Data()
    with call.flow.looping(call.site) as loop:
        index = Data()
        index.single, index.turn, index.counter = True, loop, (NONE, NONE, NONE)
        parts = [as_data(leaf) for leaf in leaves(call.flow.invoke(method, call.passing(index)))]
        features = next((part for part in parts if not part.is_summary), Data())
        table = as_data(gathered(call.flow, features, call.flow.loops[:-1])).like()
    table.single, table.column, table.certainty = False, None, TABLE
    return table


def note_dataset(instance: Instance, call: Call, arguments: dict[str, Value]) -> None:
    """If an object of the user's own class is a dataset, work out which rows it holds."""
    of = instance.of
    is_named = any(
        name.endswith(library.DATASET_ENDINGS) for name in (of.name, *(b.name for b in of.library_bases))
    )
    is_sized = of.member("__len__") and (of.member("__getitem__") or of.member("__iter__"))
    if not is_named and not is_sized:
        return
    first_table, given = call.flow.tables + 1, [as_data(value) for value in call.values]
    table = _item(instance, call)
    cut = next((each for each in given if sides_of(each.rows)), None)
    is_own = not table.rows or (isinstance(serial := table.rows[0].table, int) and serial >= first_table)
    if is_own and not any(isinstance(origin, FitTaint) and not origin.of_one for origin in table.origins):
        source = cut or next((each for each in given if each.rows and each.certainty == TABLE), None)
        table = (
            source.plus(table.origins)
            if source
            else same_call_same_rows(call, call.values).plus(table.origins)
        )
    if cut and not set(sides_of(cut.rows)) & set(sides_of(table.rows)):
        table.rows = narrowed(table.rows, sides_of(cut.rows))
    instance.dataset = _named_part(arguments, table, call.site)


def _named_part(arguments: dict[str, Value], table: Data, site: Site) -> Data:
    """A dataset that is asked for its "test" part holds other rows, however its class picks them."""
    flags = {name: constant(value) for name, value in arguments.items() if role_in(name)}
    roles: list[str | None] = [
        role_in(word)
        for word in map(constant, arguments.values())
        if isinstance(word, str) and "/" not in word
    ]
    roles += [role_in(name) for name, flag in flags.items() if flag is True]
    roles += [
        "test" if role_in(name) == "train" else "train" for name, flag in flags.items() if flag is False
    ]
    if (role := next(filter(None, roles), None)) and not any(side.split for side in sides_of(table.rows)):
        return table.like(rows=narrowed(table.rows, [role_side(role, site)]))
    return table


def is_library_dataset(call: Call, dotted: str) -> bool:
    is_asked_for_part = any(role_in(word) for word in map(constant, call.args) if isinstance(word, str))
    is_unknown = call.package not in library.PACKAGES
    return ".datasets." in dotted or (
        is_unknown and is_asked_for_part and not call.name.endswith(library.MODEL_ENDINGS)
    )


def _loader(call: Call) -> Value:
    source = call.arg(0, "dataset", "data", "x", "dataframe")
    if isinstance(source, Estimator | Instance) and source.dataset is None:
        source.dataset = call.flow.new_table()
    first = source.items[0] if isinstance(source, Items) and source.exact and source.items else source
    table = call.flow.table(first).like()
    table.single = False
    picker = as_data(call.arg(1 if call.name == "Subset" else None, "indices", "sampler", "batch_sampler"))
    if call.name == "Subset" or (picker.rows != table.rows and sides_of(picker.rows)):
        table = rows_at(call.flow, table, call.flow.table(picker.like()), call.node.lineno)
        table.single = False
    if folder := call.arg(None, "save_to_dir"):
        save(call, text([folder, "/", Data()]), table.plus([learn(call, table, "copies", "Augmentation")]))
    return part_asked_for(call, table)


def _folder_of_images(call: Call) -> Value:
    table = read_table(call)
    if folder := call.arg(None, "save_to_dir"):
        copies = learn(call, as_data(table), "copies", "Augmentation")
        save(call, text([folder, "/", Data()]), as_data(table).plus([copies]))
    return table


DATASET_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "folder_of_images": _folder_of_images,
    "loader": _loader,
}
