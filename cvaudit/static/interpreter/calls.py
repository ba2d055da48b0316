"""Sends each call to the code that knows what it does."""

import ast
import re

from cvaudit.knowledge import calls as library
from cvaudit.static.containers import container_method
from cvaudit.static.facts import Choice, Score
from cvaudit.static.flow import Call, Flow
from cvaudit.static.interpreter.builtin_functions import BUILTINS
from cvaudit.static.interpreter.functions import call_function, instantiate
from cvaudit.static.interpreter.modules import member
from cvaudit.static.libraries.attributes import Method, own_member
from cvaudit.static.libraries.choosing import (
    CHOOSING_FUNCTIONS,
    Study,
    best_of_folds,
    choose,
    chosen,
    compare_scores,
    run_search,
    show,
)
from cvaudit.static.libraries.datasets import DATASET_FUNCTIONS, is_library_dataset
from cvaudit.static.libraries.estimators import ESTIMATOR_FUNCTIONS, construct, estimator_method
from cvaudit.static.libraries.files import FILE_FUNCTIONS, join_path, listing, read_table
from cvaudit.static.libraries.models import (
    FITS,
    MODEL_FUNCTIONS,
    PREDICTS,
    SCORES,
    model_of,
    unseen_scoring,
)
from cvaudit.static.libraries.networks import (
    NETWORK_FUNCTIONS,
    TrainingStep,
    call_network,
    is_network,
    learn_from,
    network_method,
    new_network,
    run_graph,
)
from cvaudit.static.libraries.scoring import SCORING_FUNCTIONS, metric, scores_in
from cvaudit.static.libraries.series import SERIES_FUNCTIONS, indexed_by_time
from cvaudit.static.libraries.settings import SETTINGS_FUNCTIONS, Parser, parser_method
from cvaudit.static.libraries.slices import frame_of
from cvaudit.static.libraries.splits import SPLIT_FUNCTIONS, make_folds, make_splitter, splitter_method
from cvaudit.static.libraries.table_functions import TABLE_FUNCTIONS, statistic, unknown_function
from cvaudit.static.libraries.table_methods import table_method
from cvaudit.static.parts import as_part
from cvaudit.static.paths import filled_in
from cvaudit.static.pieces import gathered
from cvaudit.static.roles import names_best, names_in, names_network, names_score
from cvaudit.static.source.reader import parse
from cvaudit.static.source.text import PYTHON_MAGICS
from cvaudit.static.values import (
    OPAQUE,
    Class,
    Const,
    Data,
    Estimator,
    Function,
    Instance,
    Items,
    Module,
    Partial,
    Ref,
    Splitter,
    Value,
    as_data,
    carrying,
    constant,
    marked,
    origins_of,
)

_ROLES = (
    CHOOSING_FUNCTIONS
    | DATASET_FUNCTIONS
    | FILE_FUNCTIONS
    | NETWORK_FUNCTIONS
    | SERIES_FUNCTIONS
    | SETTINGS_FUNCTIONS
    | TABLE_FUNCTIONS
    | SPLIT_FUNCTIONS
    | ESTIMATOR_FUNCTIONS
    | MODEL_FUNCTIONS
    | SCORING_FUNCTIONS
)
_DRAWING = ("matplotlib", "seaborn", "plotly")
_LOGGING = (
    "info",
    "debug",
    "warning",
    "write",
    "log",
    "log_metric",
    "log_metrics",
    "writerow",
    "echo",
    "success",
)
_TEXT_METHODS = (
    "joinpath",
    "resolve",
    "absolute",
    "expanduser",
    "as_posix",
    "strip",
    "glob",
    "rglob",
    "iterdir",
)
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
    result = _method(callee, call) if is_method else invoke(callee, call)
    if name not in _PICKS_BEST:
        return result
    best = best_of_folds(
        flow, [callee, *call.values], call.site, len(call.args) == 2 and names_best(node.args[0])
    )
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
        choice.is_kept |= call.name.startswith(("arg", "idx", "nanarg")) or "key" in call.options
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
        return _method(callee.owner, call)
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
        return _ROLES[role](call)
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
    if name in _LOGGING and (package == "tqdm" or package not in library.PACKAGES):
        show(call.flow, call.values, call.site)
    if name[:1].isupper():
        return construct(call)
    if name in FITS + PREDICTS + SCORES and package not in library.PACKAGES:  # an imported model
        imported = call.flow.scope.home.names.setdefault(ref.dotted.rpartition(".")[0] + " ", Data())
        return _method(imported, call)
    return unseen_scoring(call) or unknown_function(call)


def _read(call: Call) -> Value:
    if call.package == "torchvision" and not call.options.keys() & {"train", "split"}:
        call.options["train"] = (
            call.args.pop(1) if isinstance(call.literal(1, "train"), bool) else Const(True)
        )
    table = read_table(call)
    if isinstance(table, Data) and "index_col" in call.options:
        return indexed_by_time(table, call, call.options["index_col"])
    return table


def _text_method(owner: Value, call: Call) -> Value:
    if call.name == "format" and isinstance(template := constant(owner), str):
        return filled_in(re.split(r"\{[^{}]*\}", template), call.values)
    if call.name == "joinpath":
        return join_path([owner, *call.args])
    if call.name in ("resolve", "absolute", "expanduser", "as_posix", "strip"):
        return owner
    if call.name in ("lower", "upper") and isinstance(word := constant(owner), str):
        return Const(getattr(word, call.name)(), owner.is_default)
    if call.name in ("glob", "rglob", "iterdir"):
        return listing(call, join_path([owner, *call.args[:1]]))
    return as_data(call.arg(0)).like() if call.name == "join" else carrying(origins_of([owner, *call.values]))


def _method(owner: Value, call: Call) -> Value:
    name = call.name
    if isinstance(owner, Ref):
        return _library_function(Ref(f"{owner.dotted[:200]}.{name}"), call)
    if isinstance(owner, Module):
        return invoke(member(call.flow, owner, name), call)
    if isinstance(owner, Const) or (
        isinstance(owner, Data) and owner.words and not owner.rows and name in _TEXT_METHODS
    ):
        return _text_method(owner, call)
    if isinstance(owner, Parser) and (result := parser_method(owner, call)):
        return result
    if isinstance(owner, Study):
        return run_search(call, call.arg(0, "func"), owner)
    if fed := call.arg(1 if name == "run" and isinstance(call.arg(1), Items) else None, "feed_dict"):
        return run_graph(call, call.arg(0, "fetches") or owner, fed)
    if name in ("backward", "gradient") and not (isinstance(owner, Instance) and own_member(owner, name)):
        return learn_from(call, Items([owner, *call.args[:1]]))
    if isinstance(owner, Splitter):
        return splitter_method(owner, call)
    if isinstance(owner, Estimator):
        return estimator_method(owner, call) or _other_method(owner, call)
    if isinstance(owner, Instance | Class):
        return _own_method(owner, call)
    if isinstance(owner, Items) and name in ("append", "extend") and call.args and call.receiver_node:
        call.args[0] = as_part(
            call.flow, "_".join(names_in(call.receiver_node)[:1]), call.args[0], call.node.lineno
        )
    if isinstance(owner, Items) and (result := container_method(owner, call)):
        return result
    return _data_method(as_data(owner), call)


def _other_method(owner: Estimator, call: Call) -> Value:
    """Handle a method that nothing describes. A meter keeps the scores that it is given, and returns them."""
    if role := library.function_role("", call.name):
        return _ROLES[role](call)
    if owner.is_network and call.name == "forward":
        return call_network(owner, call)
    result = unknown_function(call)
    owner.learned = owner.learned.union(scores_in(result))
    kept = [origin for origin in owner.learned if isinstance(origin, Score)]
    return carrying(kept) if kept and not call.values else result


def _own_method(owner: Instance | Class, call: Call) -> Value:
    name, found = call.name, own_member(owner, call.name)
    if isinstance(owner, Class):
        return invoke(found, call) if found else unknown_function(call)
    if name == "fit_transform" and found is None:  # inherited from TransformerMixin
        _own_method(owner, call.passing(*call.args, name="fit"))
        return _own_method(owner, call.passing(*call.args[:1], name="transform"))
    if found is None and name == "set_params":
        return owner
    if found is None and (result := network_method(owner, call)):
        return result
    if isinstance(found, Estimator | Instance | Data):  # `self.model(batch)`
        return invoke(found, call)
    if name == "forward" and is_network(owner):
        return call_network(owner, call)
    watched = call.passing(*call.args, options=call.options)
    known = len(call.flow.facts.trainings), len(call.flow.facts.evaluations)
    result = invoke(found, call) if found else None
    wraps_model = known != (len(call.flow.facts.trainings), len(call.flow.facts.evaluations))
    if name in FITS + PREDICTS + SCORES and not wraps_model and not owner.of.member("transform"):
        as_model = estimator_method(model_of(owner, watched), watched)
        return owner if name in FITS else as_model or Data()
    return result or unknown_function(call)


def _data_method(data: Data, call: Call) -> Value:
    name, flow = call.name, call.flow
    has_rows = bool(as_data(call.arg(0, "X", "x")).rows)
    if data.is_result:
        return data
    if role := library.function_role("", name) if name in library.ALSO_METHODS else None:
        return _ROLES[role](call)
    if name in ("minimize", "apply_gradients"):
        return carrying([TrainingStep()])
    if (
        (not data.rows or data.certainty == OPAQUE)
        and not data.marks
        and (result := network_method(data, call))
    ):
        return result
    if (
        name in ("append", "extend", "update", "add_batch")
        and not data.rows
        and (kept := origins_of(call.values))
    ):
        data.marks = marked(data.marks, gathered(flow, carrying(kept), ()).origins)
    if call.values and names_network(name) and not data.marks and data.certainty == OPAQUE and has_rows:
        return call_network(data, call)  # `self.model(batch)`, where self is out of sight
    if name in FITS or (name in PREDICTS + SCORES and call.values):
        return estimator_method(model_of(data, call), call) or Data()
    if name == "split" and has_rows and not data.single and not data.column:
        return make_folds(None, call)
    if name in ("transform", "fit_transform", "inverse_transform") and has_rows:
        return unknown_function(call)
    if name in ("run_cell_magic", "run_line_magic", "magic"):
        return _magic(call)
    if name == "optimize":
        return run_search(call, call.arg(0, "func"), Study())
    if name in _LOGGING:
        show(flow, call.values, call.site)
    if name == "read" and data.is_video and flow.loops:
        return Items([Data(), frame_of(flow, data, call.site)])
    if name.startswith(("read_", "load", "fetch_")):
        return read_table(call)
    return table_method(data, call)


def _magic(call: Call) -> Value:
    """Follow the code that an exported notebook holds as the string of a timing magic."""
    flow, words = call.flow, [constant(argument) for argument in call.args]
    if not words or not all(isinstance(word, str) for word in words):
        return Data()
    if words[0].partition(" ")[0] not in PYTHON_MAGICS:
        return Data()
    code = words[-1] if call.name == "run_cell_magic" else "%" + " ".join(words)
    before, flow.pinned_line = flow.pinned_line, call.site.line
    try:
        flow.execute(parse(code))
    except SyntaxError:
        flow.give_up(f"The code inside the magic on line {call.site.line} cannot be parsed.")
    finally:
        flow.pinned_line = before
    return Data()
