"""Lists, tuples, sets and dicts."""

from cvaudit.static.flow import Call, Flow, any_of
from cvaudit.static.marks import CHOOSES_COLUMNS, taints
from cvaudit.static.paths import named_setting
from cvaudit.static.pieces import flattened, gathered
from cvaudit.static.values import NONE, Const, Data, Items, Value, as_data, carrying, constant

MOST_ITEMS = 200


def turns_of(value: Value) -> list[Value] | None:
    """Return what a loop over the value goes through, if the code shows all of it."""
    if isinstance(value, Items) and value.exact and value.items:
        return list(value.items if value.keys is None else value.keys)
    return None


def element_of(value: Value) -> Value:
    """Return what stands for any one turn of a loop over the value."""
    if isinstance(value, Items):
        return _any_item(value.items if value.keys is None else value.keys)
    data = as_data(value)
    element = data.like()
    element.single, element.counter, element.transposed = True, data.counter, False
    if data.by is not None:
        element.single = False
        return Items([Data(), element])
    return element


def _any_item(items: list[Value]) -> Value:
    if len(items) > 1 and all(isinstance(item, Items) and item.exact for item in items):
        columns = zip(*(item.items for item in items if isinstance(item, Items)), strict=False)
        return Items([any_of(column) for column in columns], keys=getattr(items[0], "keys", None))
    return any_of(items)


def tidy(items: Items) -> Items:
    """Keep a container small, however often the code adds to it."""
    if len(items.items) > MOST_ITEMS:
        items.items, items.exact = [_any_item(items.items)], False
        items.keys = items.keys and [Data()]
    return items


def position_of(container: Items, key: Value) -> int | None:
    if container.keys is not None:
        wanted = constant(key, key)
        found = [
            i
            for i, each in enumerate(container.keys[: len(container.items)])
            if constant(each, each) == wanted
        ]
        return found[-1] if found else None
    index, size = constant(key), len(container.items)
    return index if container.exact and isinstance(index, int) and -size <= index < size else None


def item_at(container: Items, key: Value) -> Value:
    if (position := position_of(container, key)) is not None:
        return container.items[position]
    if container.makes_lists and container.keys is not None and len(container.keys) < MOST_ITEMS:
        if container.exact or not isinstance(key, Data):
            made = Items([])
            made.loops, container.exact = container.loops, container.exact and isinstance(key, Const)
            container.keys.append(key)
            container.items.append(made)
            return made
        return container.items[-1]
    if container.exact and container.keys is not None and isinstance(key, Const):
        return named_setting(str(key.value))  # code that is out of sight must have stored it
    item = _any_item(container.items)
    return item if key.origins <= item.origins else _with_key(item, key)


def _with_key(item: Value, key: Value) -> Value:
    if isinstance(item, Items) and item.exact:
        return Items(
            [each if isinstance(each, Items) else _with_key(each, key) for each in item.items], keys=item.keys
        )
    return as_data(item).plus(key.origins) if isinstance(item, Data | Const) else item


def store_item(flow: Flow, container: Items, key: Value, value: Value) -> None:
    if (position := position_of(container, key)) is not None:
        container.items[position] = value
        if flow.loops and not flow.loops[-1].is_open:
            gathered(flow, value, container.loops)
        return
    container.items.append(gathered(flow, value, container.loops))
    if container.keys is not None:
        container.keys.append(key)
    container.exact = container.exact and container.keys is not None and isinstance(key, Const)
    tidy(container)


def grow(flow: Flow, container: Items, added: list[Value], exact: bool, is_spliced: bool = False) -> None:
    # A name that is kept only when its column correlates well was chosen by that correlation.
    if chosen_by := taints(flow.guards, *CHOOSES_COLUMNS):
        added, exact = [*added, carrying(chosen_by)], False
    for item in added:
        stored = gathered(flow, item, container.loops, container.items[-3:])
        container.items.append(flattened(flow, stored) if is_spliced and isinstance(stored, Data) else stored)
    container.exact &= exact and not any(loop.is_open and loop not in container.loops for loop in flow.loops)
    tidy(container)


def container_method(container: Items, call: Call) -> Value | None:
    """Return None for a method that lists and dicts lack: the container stands in for an array."""
    name, first = call.name, call.arg(0) or NONE
    if container.keys is not None:
        return _dict_method(container, container.keys, call, first)
    if name in ("append", "add", "insert") and call.args:
        grow(call.flow, container, call.args[-1:], name != "insert")
    elif name in ("extend", "update"):
        added = first if isinstance(first, Items) else Items([first], exact=False)
        grow(call.flow, container, list(added.items), added.exact, is_spliced=True)
    elif name == "remove" and isinstance(first, Const) and not call.flow.guards:
        container.items = [item for item in container.items if constant(item, item) != first.value]
    elif name in ("remove", "discard"):
        grow(call.flow, container, [carrying(first.origins)], False)
    elif name == "pop":
        container.exact = False
        return _any_item(container.items)
    elif name == "copy":
        return Items(list(container.items), container.exact)
    elif name in ("index", "count"):
        return carrying(first.origins)
    elif name == "sort":
        container.is_ranked = True
    elif name not in ("reverse", "clear"):
        return None
    return NONE


def _dict_method(container: Items, keys: list[Value], call: Call, first: Value) -> Value:
    if (position := position_of(container, Const(call.name))) is not None:  # a setting that names a class
        return call.flow.invoke(container.items[position], call)
    if call.name in ("items", "iteritems"):
        pairs = zip(keys, container.items, strict=False)
        return Items([Items(list(pair)) for pair in pairs], container.exact)
    if call.name in ("keys", "values"):
        return Items(list(keys if call.name == "keys" else container.items), container.exact)
    if call.name == "copy":
        return Items(list(container.items), container.exact, list(keys))
    if call.name == "update" and isinstance(first, Items):
        for key, value in list(zip(first.keys or [], first.items, strict=False)):
            store_item(call.flow, container, key, value)
    if call.name == "setdefault" and len(call.args) == 2 and position_of(container, first) is None:
        store_item(call.flow, container, first, call.args[1])
    if call.name == "get" and len(call.args) == 2 and container.exact and isinstance(first, Const):
        return call.args[1] if position_of(container, first) is None else item_at(container, first)
    if call.name in ("get", "pop", "setdefault"):
        return item_at(container, first)
    return container  # a dict of datasets, mapped or shuffled
