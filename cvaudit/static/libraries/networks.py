"""Networks in a loop of the user's own. The rows whose loss is propagated back are the training rows."""

from collections.abc import Callable

from cvaudit.knowledge import calls as library
from cvaudit.knowledge.classes import ClassName
from cvaudit.static.facts import Evaluation, FitTaint, Origin, Score
from cvaudit.static.flow import Call
from cvaudit.static.libraries.files import read_table, save
from cvaudit.static.libraries.models import model_of, record_evaluation, record_training
from cvaudit.static.libraries.scoring import scored
from cvaudit.static.libraries.splits import sample_of
from cvaudit.static.marks import marked
from cvaudit.static.roles import names_network
from cvaudit.static.rows import held_out_side
from cvaudit.static.values import (
    NONE,
    Data,
    Estimator,
    Instance,
    Items,
    Value,
    as_data,
    carrying,
    leaves,
    origins_of,
)


class TrainingStep(Origin):
    """An operation of a TensorFlow 1 graph that changes the weights."""


def is_network(value: Value, name: str = "") -> bool:
    if isinstance(value, Estimator):
        return value.is_network or names_network(name)
    if isinstance(value, Instance):
        is_layer = any(base.name in library.NETWORK_BASES for base in value.of.library_bases)
        return is_layer or bool(value.of.member("forward"))
    return isinstance(value, Data) and (bool(value.model and value.model.is_network) or names_network(name))


def network_of(value: Estimator | Instance | Data, call: Call) -> Estimator:
    network = value if isinstance(value, Estimator) else model_of(value, call)
    network.is_network = True
    return network


def new_network(call: Call) -> Estimator:
    network = Estimator(call.site, ClassName(call.package, call.name), call.args, call.options)
    network.is_network, network.loops = True, call.flow.loops
    return network


def call_network(callee: Estimator | Instance | Data, call: Call) -> Value:
    return forward_pass(network_of(callee, call), call)


def forward_pass(network: Estimator, call: Call) -> Value:
    tables = [leaf for leaf in map(as_data, leaves(Items(call.values))) if leaf.rows and not leaf.is_summary]
    if not tables:
        return carrying(origins_of(call.values))
    # A hidden state or a graph may come before the batch, but only the batch is of a named part.
    given = next(
        (each for each in tables if call.flow.facts.role_of(each.rows) or each.rows[0].sides), tables[0]
    )
    batch = given.like()
    batch.single = False
    sample = sample_of(call, batch, None, call.node_of(0))
    evaluation = record_evaluation(network, call, sample)
    learned = [origin for origin in sample.origins if isinstance(origin, FitTaint)]
    output = Data(sample.rows, marked({}, [evaluation, *learned]))
    output.single = given.single
    return output


def learn_from(call: Call, loss: Value) -> Value:
    """Turn the forward passes that a loss came from into training."""
    facts, origins = call.flow.facts, loss.origins
    passes = {each.evaluation for each in origins if isinstance(each, Score)}
    passes = passes or {each for each in origins if isinstance(each, Evaluation)}
    for evaluation in sorted(passes, key=lambda each: each.serial):
        network, rows = evaluation.model, evaluation.sample.rows
        is_held = held_out_side(rows) or facts.role_of(rows) in ("validation", "test")
        # One function often serves both phases, and only some flag that is out of sight keeps them apart.
        if not network or evaluation not in facts.evaluations or (is_held and network.training):
            continue
        facts.evaluations.remove(evaluation)
        training = record_training(network, call, evaluation.sample)
        training.model = None
        for earlier in facts.evaluations:
            if earlier.is_network and (earlier.training is None or earlier.parts):
                earlier.training, earlier.is_guess = training, True
    return NONE


def load_weights(network: Estimator, call: Call) -> Value:
    read_table(call)
    call.flow.facts.loads_weights = True
    network.reloaded_in = call.flow.loops
    if (training := network.training or call.flow.facts.last_network_training()) and training.checkpoint:
        network.training = training
        call.flow.facts.choices.append(training.checkpoint)
    return NONE


def _load_model(call: Call) -> Value:
    network = new_network(call)
    load_weights(network, call)
    return network


def network_method(owner: Estimator | Instance | Data, call: Call) -> Value | None:
    """Handle the methods that every network has. Return None for any other."""
    role = library.NETWORK_METHODS.get(call.name)
    if role == "mode" and any(as_data(value).rows for value in call.values):
        return None
    if role == "mode" or role == "weights":
        network_of(owner, call)
        return owner
    if role == "load":
        return load_weights(network_of(owner, call), call)
    if not is_network(owner):
        return None
    if role == "reset":
        network_of(owner, call).reloaded_in = call.flow.loops
    if role == "save":
        return save(call, call.arg(0, "filepath"), owner)
    return owner if role else None


def run_graph(call: Call, fetches: Value, fed: Value) -> Value:
    """Handle `session.run(fetches, feed_dict)`. A script's graph is taken to be one network."""
    tables = [table for table in map(as_data, leaves(fed)) if table.rows and not table.is_summary]
    if not tables:
        return Data()
    output = as_data(forward_pass(call.flow.graph, call.passing(*tables)))
    score = scored(call.flow, [output], call.site) if len(tables) > 1 else Data()
    if any(isinstance(origin, TrainingStep) for origin in fetches.origins):
        learn_from(call, output)
    return carrying(output.origins | score.origins)


NETWORK_FUNCTIONS: dict[str, Callable[[Call], Value]] = {"load_model": _load_model}
