"""Python's own functions."""

import ast
from collections.abc import Callable

from cvaudit.static.containers import element_of, turns_of
from cvaudit.static.flow import Call
from cvaudit.static.interpreter.binding import set_attribute
from cvaudit.static.interpreter.modules import find_module, member
from cvaudit.static.libraries.attributes import attribute, length
from cvaudit.static.libraries.choosing import show
from cvaudit.static.libraries.scoring import scores_in
from cvaudit.static.libraries.table_functions import counter
from cvaudit.static.pieces import gathered
from cvaudit.static.values import (
    NONE,
    Class,
    Const,
    Data,
    Instance,
    Items,
    Module,
    Partial,
    Value,
    as_data,
    carrying,
    constant,
)


def _print(call: Call) -> Value:
    show(call.flow, call.values, call.site)
    return NONE


def _copy(call: Call) -> Value:
    value = call.arg(0) or Items([])
    if isinstance(value, Data) and not (value.counter or value.by):
        listed = value.like()
        listed.is_ranked = call.name == "sorted"
        listed.is_list, listed.picks, listed.leaves_out = True, value.picks, value.leaves_out
        return listed
    if not isinstance(value, Items):
        return value
    copy = Items(list(value.items if value.keys is None else value.keys), value.exact)
    copy.split, copy.loops, copy.is_ranked = value.split, call.flow.loops, call.name == "sorted"
    return copy


def _zip(call: Call, iterables: list[Value] | None = None) -> Value:
    iterables = call.args if iterables is None else iterables
    turns = [turns_of(iterable) for iterable in iterables]
    if known := [each for each in turns if each is not None]:
        size = min(map(len, known))
        pairs = zip(turns, iterables, strict=True)
        columns = [each or [element_of(iterable)] * size for each, iterable in pairs]
        return Items([Items(list(row)) for row in zip(*columns, strict=False)])
    return Items([Items([element_of(iterable) for iterable in iterables])], exact=False)


def _enumerate(call: Call) -> Value:
    turns = turns_of(call.arg(0) or NONE) if len(call.values) == 1 else None
    numbers = Items([Const(number) for number in range(len(turns))]) if turns else counter(call)
    return _zip(call, [numbers, *call.args[:1]])


def _product(call: Call) -> Value:
    return Items([Items([element_of(iterable) for iterable in call.args])], exact=False)


def _dict(call: Call) -> Value:
    first = call.arg(0)
    if isinstance(first, Items) and first.keys is None:
        pairs = [pair.items for pair in first.items if isinstance(pair, Items) and len(pair.items) == 2]
        return Items([pair[1] for pair in pairs], first.exact, [pair[0] for pair in pairs])
    if first is not None:
        return first
    made = Items(list(call.options.values()), keys=[Const(name) for name in call.options])
    made.loops = call.flow.loops
    return made


def _default_dict(call: Call) -> Value:
    made = Items([], keys=[])
    made.makes_lists, made.loops = getattr(call.arg(0), "name", "") == "list", call.flow.loops
    made.exact = made.makes_lists
    return made


def _map(call: Call) -> Value:
    if len(call.args) < 2:
        return Data()
    with call.flow.looping(call.site):
        item = call.flow.invoke(call.args[0], call.passing(*map(element_of, call.args[1:])))
        return Items([gathered(call.flow, item, call.flow.loops[:-1])], exact=False)


def _number(call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, Data):
        return carrying(value.origins) if value.rows and scores_in(value) else value
    is_kept = isinstance(constant(value), str if call.name == "str" else int) or call.name == "str"
    return value if value and is_kept else as_data(value)


def _get_attribute(call: Call) -> Value:
    owner, name = call.arg(0) or NONE, call.literal(1, "name")
    if not isinstance(name, str):
        return Data()
    if isinstance(owner, Module):
        return member(call.flow, owner, name)
    return attribute(call.flow, owner, ast.copy_location(ast.Attribute(call.node, name), call.node))


def _set_attribute(call: Call) -> Value:
    if len(call.args) == 3 and isinstance(name := call.literal(1, "name"), str):
        set_attribute(call.flow, call.args[0], name, call.args[2], call.node.lineno)
    return NONE


def _import_module(call: Call) -> Value:
    name = call.literal(0, "name")
    return find_module(call.flow, name) if isinstance(name, str) and name[:1].isalpha() else Data()


def _super(call: Call) -> Value:
    scope = call.flow.scope
    function = scope.function
    parameters = function.node.args.args if function else []
    instance = scope.get(parameters[0].arg) if parameters else None
    if not function or not function.owner or not isinstance(instance, Instance):
        return Data()
    parent = Instance(Class("", [], function.owner.inherited, []))
    parent.attributes = {
        name: Partial(member, [instance], {}) for name, member in function.owner.inherited.items()
    }
    return parent


BUILTINS: dict[str, Callable[[Call], Value]] = {
    "len": lambda call: length(as_data(call.arg(0))),
    "zip": _zip,
    "enumerate": _enumerate,
    "product": _product,
    "defaultdict": _default_dict,
    **dict.fromkeys(["dict", "OrderedDict"], _dict),
    "map": _map,
    "next": lambda call: element_of(call.arg(0) or NONE),
    "super": _super,
    "getattr": _get_attribute,
    "setattr": _set_attribute,
    "import_module": _import_module,
    "vars": lambda call: call.arg(0) or Data(),
    "partial": lambda call: Partial(call.arg(0) or NONE, call.args[1:], call.options),
    **dict.fromkeys(["print", "display"], _print),
    **dict.fromkeys(["range", "xrange"], counter),
    **dict.fromkeys(["list", "tuple", "set", "sorted", "reversed", "iter"], _copy),
    **dict.fromkeys(["int", "float", "round", "str"], _number),
    **dict.fromkeys(["isinstance", "hasattr", "type", "get_ipython"], lambda call: Data()),
}
