"""Sends each call to the code that knows what it does."""

import ast

from cvaudit.knowledge import calls as library
from cvaudit.static.facts import Choice
from cvaudit.static.flow import Call, Flow
from cvaudit.static.interpreter.builtin_functions import BUILTINS
from cvaudit.static.interpreter.functions import call_function, instantiate
from cvaudit.static.interpreter.methods import call_method
from cvaudit.static.libraries.attributes import Method, own_member
from cvaudit.static.libraries.choosing import (
    best_of_folds,
    choose,
    chosen,
    compare_scores,
    history_by_its_name,
    show,
)
from cvaudit.static.libraries.datasets import is_library_dataset
from cvaudit.static.libraries.estimators import construct
from cvaudit.static.libraries.files import read_table
from cvaudit.static.libraries.models import (
    FITS,
    PREDICTS,
    SCORES,
    unseen_scoring,
)
from cvaudit.static.libraries.networks import (
    call_network,
    is_network,
    new_network,
)
from cvaudit.static.libraries.registry import FUNCTIONS
from cvaudit.static.libraries.scoring import metric
from cvaudit.static.libraries.series import indexed_by_time
from cvaudit.static.libraries.splits import make_splitter
from cvaudit.static.libraries.table_functions import statistic, unknown_function
from cvaudit.static.roles import names_best, names_score, role_of_part
from cvaudit.static.values import (
    Class,
    Const,
    Data,
    Estimator,
    Function,
    Instance,
    Items,
    Partial,
    Ref,
    Value,
    carrying,
    constant,
)

_DRAWING = ("matplotlib", "seaborn", "plotly")
_GIVES_POSITION = ("arg", "idx", "nanarg")
_PICKS_BEST = ("max", "min", "argmax", "argmin", "idxmax", "idxmin", "nanargmax", "amax", "amin")


def evaluate_call(flow: Flow, node: ast.Call) -> Value:
    is_method = isinstance(node.func, ast.Attribute)
    callee = flow.evaluate(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
    name = node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")
    call = Call(flow, node, name, [], {})
    for argument in node.args:
        value = flow.evaluate(argument)
        if not isinstance(argument, ast.Starred):
            call.args.append(value)
        else:  # from an unknown source, most often X and y
            call.args += value.items if isinstance(value, Items) and value.exact else [value, Data()]
    for keyword in node.keywords:
        value = flow.evaluate(keyword.value)
        if keyword.arg:
            call.options[keyword.arg] = value
        elif isinstance(value, Items) and value.keys is not None and value.exact:
            call.options |= {str(constant(k)): v for k, v in zip(value.keys, value.items, strict=False)}
        else:
            call.options["**"] = value
    if name in _PICKS_BEST and len(call.args) == len(node.args) == 1:
        call.args[0] = history_by_its_name(flow, call.args[0], node.args[0], call.site)
    result = call_method(callee, call) if is_method else invoke(callee, call)
    if name not in _PICKS_BEST:
        return result
    best = best_of_folds(
        flow, [callee, *call.values], call.site, len(node.args) == 2 and names_best(node.args[0])
    )
    if best and name.startswith(_GIVES_POSITION) and isinstance(result, Data):  # which one, not its score
        result = result.without(each.search for each in best)
    return chosen(result, [*_picks(callee, call), *best])


def _picks(callee: Value, call: Call) -> list[Choice]:
    nodes = call.node.args
    if (
        len(nodes) == len(call.args) == 2
        and isinstance(callee, Ref)
        and not isinstance(nodes[1], ast.Constant)
    ):
        return compare_scores(call.flow, call.args, nodes, call.site)  # max(best, score)
    choices = choose(call.flow, [callee, *call.values], call.site)
    for choice in choices:
        choice.is_kept |= call.name.startswith(_GIVES_POSITION) or "key" in call.options
    return choices


def invoke(callee: Value, call: Call) -> Value:
    if isinstance(callee, Ref):
        call.name = callee.name
        return _library_function(callee, call)
    if isinstance(callee, Function):
        return call_function(call.flow, callee, call.args, call.options, call.site)
    if isinstance(callee, Partial):
        call.args, call.options = callee.args + call.args, callee.options | call.options
        return invoke(callee.callee, call)
    if isinstance(callee, Method):
        call.name = callee.name
        return call_method(callee.owner, call)
    if isinstance(callee, Class):
        call.name = callee.name
        if any(base.name.endswith("Trainer") for base in callee.library_bases):
            return construct(call, "Trainer")
        return instantiate(callee, call)
    if isinstance(callee, Instance) and (method := own_member(callee, "__call__")):
        return invoke(method, call)
    kind = (
        callee.name
        if isinstance(callee, Estimator)
        else callee.of.name
        if isinstance(callee, Instance)
        else ""
    )
    if isinstance(callee, Estimator) and "EarlyStop" in kind:  # its code is out of sight
        return carrying(choose(call.flow, call.args[:1], call.site, by_comparison=True))
    if names_score(kind) or names_score(call.name):
        return metric(call)
    if isinstance(callee, Estimator | Instance | Data) and is_network(callee, call.name):
        return call_network(callee, call)
    return unseen_scoring(call) or unknown_function(call)


def _library_function(ref: Ref, call: Call) -> Value:
    package = call.package = ref.package
    name = ref.name
    if package in _DRAWING:
        return Data()
    if package in ("builtins", "collections", "functools", "importlib", "itertools") and name in BUILTINS:
        return BUILTINS[name](call)
    if role := library.function_role(package, name):
        return FUNCTIONS[role](call)
    if name in library.SPLITTERS:
        return make_splitter(call, ref)
    if name in library.STATISTICS and (package in library.PACKAGES or package == "builtins"):
        return statistic(call)
    if name.endswith(library.METRIC_ENDINGS) or ".metrics." in ref.dotted:
        return metric(call)
    if name.startswith(library.READER_STARTS) or (
        name[:1].isupper() and is_library_dataset(call, ref.dotted)
    ):
        return _read(call)
    if library.NETWORKS.search(ref.dotted) and not name.endswith(("Loss", *library.NETWORK_WRAPPERS)):
        return new_network(call)
    if name in library.REPORTING and (package == "tqdm" or package not in library.PACKAGES):
        show(call.flow, call.values, call.site)
    if name[:1].isupper():
        return construct(call)
    if name in FITS + PREDICTS + SCORES and package not in library.PACKAGES:  # an imported model
        imported = call.flow.scope.home.names.setdefault(ref.dotted.rpartition(".")[0] + " ", Data())
        return call_method(imported, call)
    return unseen_scoring(call) or unknown_function(call)


def _read(call: Call) -> Value:
    if call.package == "torchvision" and not call.options.keys() & {"train", "split"}:
        call.options["train"] = (
            call.args.pop(1) if isinstance(call.literal(1, "train"), bool) else Const(True)
        )
    if call.name[:1].isupper() and (
        words := [each for each in call.args if role_of_part(str(constant(each, "")))]
    ):
        call.options.setdefault("split", words[0])
    table = read_table(call)
    if isinstance(table, Data) and "index_col" in call.options:
        return indexed_by_time(table, call, call.options["index_col"])
    return table
