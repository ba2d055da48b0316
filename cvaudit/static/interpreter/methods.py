"""Sends each call of a method to the code that knows its owner."""

import re

from cvaudit.knowledge import calls as library
from cvaudit.static.containers import container_method
from cvaudit.static.facts import Score
from cvaudit.static.flow import Call
from cvaudit.static.interpreter.modules import member
from cvaudit.static.libraries.attributes import own_member
from cvaudit.static.libraries.choosing import (
    Study,
    run_search,
    show,
)
from cvaudit.static.libraries.estimators import estimator_method
from cvaudit.static.libraries.files import join_path, listing, read_table
from cvaudit.static.libraries.models import (
    FITS,
    PREDICTS,
    SCORES,
    model_of,
)
from cvaudit.static.libraries.networks import (
    TrainingStep,
    call_network,
    is_network,
    learn_from,
    network_method,
    run_graph,
)
from cvaudit.static.libraries.registry import FUNCTIONS
from cvaudit.static.libraries.scoring import scores_in
from cvaudit.static.libraries.settings import Parser, parser_method
from cvaudit.static.libraries.slices import frame_of
from cvaudit.static.libraries.splits import make_folds, splitter_method
from cvaudit.static.libraries.table_functions import unknown_function
from cvaudit.static.libraries.table_methods import table_method
from cvaudit.static.marks import marked
from cvaudit.static.parts import as_part
from cvaudit.static.paths import filled_in
from cvaudit.static.pieces import gathered
from cvaudit.static.roles import names_in, names_network
from cvaudit.static.source.reader import parse
from cvaudit.static.source.text import PYTHON_MAGICS
from cvaudit.static.values import (
    OPAQUE,
    Class,
    Const,
    Data,
    Estimator,
    Instance,
    Items,
    Module,
    Ref,
    Splitter,
    Value,
    as_data,
    carrying,
    constant,
    origins_of,
)

_SAME_PATH = ("resolve", "absolute", "expanduser", "as_posix", "strip")
_LISTS_FILES = ("glob", "rglob", "iterdir")
_TEXT_METHODS = ("joinpath", *_SAME_PATH, *_LISTS_FILES)


def call_method(owner: Value, call: Call) -> Value:
    name = call.name
    if isinstance(owner, Ref):
        return call.flow.invoke(Ref(f"{owner.dotted[:200]}.{name}"), call)
    if isinstance(owner, Module):
        return call.flow.invoke(member(call.flow, owner, name), call)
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


def _text_method(owner: Value, call: Call) -> Value:
    if call.name == "format" and isinstance(template := constant(owner), str):
        return filled_in(re.split(r"\{[^{}]*\}", template), call.values)
    if call.name == "joinpath":
        return join_path([owner, *call.args])
    if call.name in _SAME_PATH:
        return owner
    if call.name in ("lower", "upper") and isinstance(word := constant(owner), str):
        return Const(getattr(word, call.name)(), owner.is_default)
    if call.name in _LISTS_FILES:
        return listing(call, join_path([owner, *call.args[:1]]))
    return as_data(call.arg(0)).like() if call.name == "join" else carrying(origins_of([owner, *call.values]))


def _other_method(owner: Estimator, call: Call) -> Value:
    """Handle a method that nothing describes. A meter keeps the scores that it is given, and returns them."""
    if role := library.function_role("", call.name):
        return FUNCTIONS[role](call)
    if owner.is_network and call.name == "forward":
        return call_network(owner, call)
    result = unknown_function(call)
    owner.learned = owner.learned.union(scores_in(result))
    kept = [origin for origin in owner.learned if isinstance(origin, Score)]
    return carrying(kept) if kept and not call.values else result


def _own_method(owner: Instance | Class, call: Call) -> Value:
    name, found = call.name, own_member(owner, call.name)
    if isinstance(owner, Class):
        return call.flow.invoke(found, call) if found else unknown_function(call)
    if name == "fit_transform" and found is None:  # inherited from TransformerMixin
        _own_method(owner, call.passing(*call.args, name="fit"))
        return _own_method(owner, call.passing(*call.args[:1], name="transform"))
    if found is None and name == "set_params":
        return owner
    if found is None and (result := network_method(owner, call)):
        return result
    if isinstance(found, Estimator | Instance | Data):  # `self.model(batch)`
        return call.flow.invoke(found, call)
    if name == "forward" and is_network(owner):
        return call_network(owner, call)
    watched = call.passing(*call.args, options=call.options)
    known = len(call.flow.facts.trainings), len(call.flow.facts.evaluations)
    result = call.flow.invoke(found, call) if found else None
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
        return FUNCTIONS[role](call)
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
    if name in library.REPORTING:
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
