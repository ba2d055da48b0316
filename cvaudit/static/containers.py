"""Lists, tuples, sets and dicts."""

from cvaudit.static.flow import Call, Flow, any_of
from cvaudit.static.values import (
    CHOOSES_COLUMNS,
    NONE,
    Const,
    Data,
    Items,
    Value,
    as_data,
    carrying,
    constant,
    taints,
)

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
    element.single, element.counter = True, data.counter
    if data.by is not None:
        element.single = False
        return Items([Data(), element])
    return element


def _any_item(items: list[Value]) -> Value:
    if len(items) > 1 and all(isinstance(item, Items) and item.exact for item in items):
        columns = zip(*(item.items for item in items if isinstance(item, Items)), strict=False)
        return Items([any_of(column) for column in columns])
    return any_of(items)


def tidy(items: Items) -> Items:
    """Keep a container small, however often the code adds to it."""
    if len(items.items) > MOST_ITEMS:
        items.items, items.exact = [_any_item(items.items)], False
        items.keys = items.keys and [Data()]
    return items


def _position(container: Items, key: Value) -> int | None:
    if container.keys is not None:
        wanted = constant(key, key)
        return next((i for i, each in enumerate(container.keys) if constant(each, each) == wanted), None)
    index, size = constant(key), len(container.items)
    return index if container.exact and isinstance(index, int) and -size <= index < size else None


def item_at(container: Items, key: Value) -> Value:
    if (position := _position(container, key)) is not None:
        return container.items[position]
    item = _any_item(container.items)
    return item if key.origins <= item.origins or isinstance(item, Items) else _with_key(item, key)


def _with_key(item: Value, key: Value) -> Value:
    return as_data(item).plus(key.origins) if isinstance(item, Data | Const) else item


def store_item(flow: Flow, container: Items, key: Value, value: Value) -> None:
    if (position := _position(container, key)) is not None:
        container.items[position] = value
        return
    container.items.append(flow.collected(value))
    if container.keys is not None:
        container.keys.append(key)
    container.exact = container.exact and container.keys is not None and isinstance(key, Const)
    tidy(container)


def _grow(flow: Flow, container: Items, added: list[Value], exact: bool) -> None:
    # A name that is kept only when its column correlates well was chosen by that correlation.
    if chosen_by := taints(flow.guards, *CHOOSES_COLUMNS):
        added, exact = [*added, carrying(chosen_by)], False
    container.items += [flow.collected(item) for item in added]
    container.exact = container.exact and exact and not flow.open_ended
    tidy(container)


def container_method(container: Items, call: Call) -> Value | None:
    """Return None for a method that lists and dicts lack: the container stands in for an array."""
    name, first = call.name, call.arg(0) or NONE
    if container.keys is not None:
        return _dict_method(container, container.keys, call, first)
    if name in ("append", "add", "insert") and call.args:
        _grow(call.flow, container, call.args[-1:], name != "insert")
    elif name in ("extend", "update"):
        added = first if isinstance(first, Items) else Items([first], exact=False)
        _grow(call.flow, container, list(added.items), added.exact)
    elif name == "remove" and isinstance(first, Const) and not call.flow.guards:
        container.items = [item for item in container.items if constant(item, item) != first.value]
    elif name in ("remove", "discard"):
        _grow(call.flow, container, [carrying(first.origins)], False)
    elif name == "pop":
        container.exact = False
        return _any_item(container.items)
    elif name == "copy":
        return Items(list(container.items), container.exact)
    elif name in ("index", "count"):
        return carrying(first.origins)
    elif name not in ("sort", "reverse", "clear"):
        return None
    return NONE


def _dict_method(container: Items, keys: list[Value], call: Call, first: Value) -> Value:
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
    if call.name == "setdefault" and len(call.args) == 2 and _position(container, first) is None:
        store_item(call.flow, container, first, call.args[1])
    return item_at(container, first) if call.name in ("get", "pop", "setdefault") else Data()
