"""Sends each call to the code that knows what it does."""

import ast

from cvaudit.knowledge import calls as library
from cvaudit.static.containers import container_method
from cvaudit.static.flow import Call, Flow
from cvaudit.static.interpreter.builtin_functions import BUILTINS
from cvaudit.static.interpreter.functions import call_function, instantiate
from cvaudit.static.libraries.attributes import Method, own_member
from cvaudit.static.libraries.estimators import ESTIMATOR_FUNCTIONS, construct, estimator_method, model_of
from cvaudit.static.libraries.models import (
    FITS,
    MODEL_FUNCTIONS,
    PREDICTS,
    SCORES,
    forward_pass,
    unseen_scoring,
)
from cvaudit.static.libraries.scoring import SCORING_FUNCTIONS, choose, metric, show
from cvaudit.static.libraries.splits import SPLIT_FUNCTIONS, make_folds, make_splitter, splitter_method
from cvaudit.static.libraries.table_functions import TABLE_FUNCTIONS, read_table, statistic, unknown_function
from cvaudit.static.libraries.table_methods import table_method
from cvaudit.static.source.reader import parse
from cvaudit.static.source.text import PYTHON_MAGICS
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
    Splitter,
    Value,
    as_data,
    carrying,
    constant,
    origins_of,
)

_ROLES = TABLE_FUNCTIONS | SPLIT_FUNCTIONS | ESTIMATOR_FUNCTIONS | MODEL_FUNCTIONS | SCORING_FUNCTIONS
_DRAWING = ("matplotlib", "seaborn", "plotly")
_LOGGING = ("info", "debug", "warning", "write", "log_metric")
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
    if name in _PICKS_BEST and (choices := choose(flow, [callee, *call.values], call.site)):
        return as_data(result).plus(choices)
    return result


def invoke(callee: Value, call: Call) -> Value:
    if isinstance(callee, Ref):
        call.name = callee.name
        return _library_function(callee, call)
    if isinstance(callee, Function):
        return call_function(call.flow, callee, call.args, call.options)
    if isinstance(callee, Partial):
        call.args, call.options = callee.args + call.args, callee.options | call.options
        return invoke(callee.callee, call)
    if isinstance(callee, Method):
        call.name = callee.name
        return _method(callee.owner, call)
    if isinstance(callee, Class):
        return instantiate(callee, call)
    if isinstance(callee, Instance) and (method := own_member(callee, "__call__")):
        return invoke(method, call)
    if isinstance(callee, Instance) and callee.of.member("forward"):
        return forward_pass(model_of(callee, call), call)
    if isinstance(callee, Estimator) and callee.name == "Sequential":
        return forward_pass(callee, call)
    if isinstance(callee, Estimator) and callee.name.endswith("Loss"):
        return metric(call)
    return unseen_scoring(call) or unknown_function(call)


def _library_function(ref: Ref, call: Call) -> Value:
    package = call.package = ref.package
    name = ref.name
    if package in _DRAWING:
        return Data()
    if package in ("builtins", "functools", "itertools") and name in BUILTINS:
        return BUILTINS[name](call)
    if role := library.function_role(package, name):
        return _ROLES[role](call)
    if name in library.SPLITTERS:
        return make_splitter(call, ref)
    if name in library.STATISTICS and (package in library.PACKAGES or package == "builtins"):
        return statistic(call)
    if name.endswith(library.METRIC_ENDINGS) or ".metrics." in ref.dotted:
        return metric(call)
    if name.startswith(library.READER_STARTS):
        return read_table(call)
    if name in _LOGGING:
        show(call.flow, call.values, call.site)
    if name[:1].isupper():
        return construct(call)
    if name in FITS + PREDICTS + SCORES and package not in library.PACKAGES:  # an imported model
        imported = call.flow.module.names.setdefault(ref.dotted.rpartition(".")[0] + " ", Data())
        return _method(imported, call)
    return unseen_scoring(call) or unknown_function(call)


def _method(owner: Value, call: Call) -> Value:
    name = call.name
    if isinstance(owner, Ref):
        return _library_function(Ref(f"{owner.dotted[:200]}.{name}"), call)
    if isinstance(owner, Const):
        return as_data(call.arg(0)).like() if name == "join" else carrying(origins_of(call.values))
    if isinstance(owner, Splitter):
        return splitter_method(owner, call)
    if isinstance(owner, Estimator):
        return estimator_method(owner, call) or unknown_function(call)
    if isinstance(owner, Instance | Class):
        return _own_method(owner, call)
    if isinstance(owner, Items) and (result := container_method(owner, call)):
        return result
    return _data_method(as_data(owner), call)


def _own_method(owner: Instance | Class, call: Call) -> Value:
    name, member = call.name, own_member(owner, call.name)
    if isinstance(owner, Class):
        return invoke(member, call) if member else unknown_function(call)
    if name == "fit_transform" and member is None:  # inherited from TransformerMixin
        _own_method(owner, call.passing(*call.args, name="fit"))
        return _own_method(owner, call.passing(*call.args[:1], name="transform"))
    if member is None and name in ("to", "cuda", "cpu", "eval", "train", "set_params"):
        return owner
    watched = call.passing(*call.args, options=call.options)
    known = len(call.flow.facts.trainings), len(call.flow.facts.evaluations)
    result = invoke(member, call) if member else None
    wraps_model = known != (len(call.flow.facts.trainings), len(call.flow.facts.evaluations))
    if name in FITS + PREDICTS + SCORES and not wraps_model and not owner.of.member("transform"):
        as_model = estimator_method(model_of(owner, watched), watched)
        return owner if name in FITS else as_model or Data()
    return result or unknown_function(call)


def _data_method(data: Data, call: Call) -> Value:
    name, flow = call.name, call.flow
    has_rows = bool(as_data(call.arg(0, "X", "x")).rows)
    if name in FITS or (name in PREDICTS + SCORES and call.values):
        return estimator_method(model_of(data, call), call) or Data()
    if name == "split" and has_rows and not data.single and not data.column:
        return make_folds(None, call)
    if name in ("transform", "fit_transform", "inverse_transform") and has_rows:
        return unknown_function(call)
    if name in ("run_cell_magic", "run_line_magic", "magic"):
        return _magic(call)
    if name == "optimize" and isinstance(objective := call.arg(0, "func"), Function | Partial):
        with flow.looping(call.site):
            choose(flow, [invoke(objective, call.passing(Data()))], call.site)
    if name in _LOGGING:
        show(flow, call.values, call.site)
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
