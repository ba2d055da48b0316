"""Models: what they are trained on, what they watch while training, and what they predict."""

import ast
from collections.abc import Callable

from cvaudit.knowledge.classes import ClassName, Watching, watching
from cvaudit.static.facts import Choice, Evaluation, ModelInput, Training
from cvaudit.static.flow import Call
from cvaudit.static.libraries.attributes import history, own_member
from cvaudit.static.libraries.files import save
from cvaudit.static.libraries.scoring import scored
from cvaudit.static.libraries.splits import record_split, resolve_cv, sample_of
from cvaudit.static.marks import marked, taints
from cvaudit.static.rows import held_out_side, share
from cvaudit.static.values import (
    NONE,
    SOME_CLASS,
    Data,
    Estimator,
    Instance,
    Items,
    Splitter,
    Value,
    as_data,
    constant,
    is_given,
    leaves,
    literals,
)

FITS = ("fit", "partial_fit", "fit_generator", "train_on_batch")
PREDICTS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "predict_classes",
    "predict_generator",
    "predict_on_batch",
    "decision_function",
)
SCORES = ("score", "evaluate", "evaluate_generator", "test_on_batch")
_FEATURES = ("X", "x", "data", "generator", "dtrain", "train_set", "exog")


def train(estimator: Estimator, call: Call, position: int = 0) -> None:
    features, labels = call.arg(position, *_FEATURES), call.arg(position + 1, "y", "Y")
    if features is None:
        return
    estimator.is_network |= bool(call.options.keys() & {"epochs", "nb_epoch", "validation_data"})
    sample = sample_of(call, features, labels, call.node_of(position, *_FEATURES))
    training = record_training(estimator, call, sample)
    training.supervised = (
        is_given(labels) or position > 0 or sample.target is not None or estimator.is_network
    )
    training.has_groups = len(call.args) > 2 or any("groups" in name or name == "**" for name in call.options)
    if estimator.of.is_among("searches") and training.supervised:
        splitter = resolve_cv(call, estimator.options.get("cv"), "**" in estimator.options)
        split = record_split(call, "search", sample, splitter)
        split.name, split.estimator, split.model = estimator.name, estimator, call.receiver_node
        split.on_fixed_folds = isinstance(estimator.options.get("cv"), Items)
        if is_given(call.arg(2, "groups")):
            split.groups, split.group_column = (
                call.node_of(2, "groups"),
                as_data(call.arg(2, "groups")).column,
            )
    if is_given(call.arg(None, "validation_split")) and not is_given(call.arg(None, "validation_data")):
        split = record_split(call, "validation", sample, Splitter(call.site, "validation_split"))
        split.name = "validation_split"
    _stop_on_watched(estimator, call, training)
    for callback in leaves(call.arg(None, "callbacks") or NONE):
        if isinstance(callback, Instance) and (method := own_member(callback, "on_epoch_end")):
            callback.attributes["model"], logs = estimator, history(call.flow, training, call.site)
            with call.flow.looping(call.site):
                call.flow.invoke(method, call.passing(Data(), logs))


def model_of(owner: Data | Instance, call: Call) -> Estimator:
    """Return the model that an unknown object, or one of the user's own class, turns out to be."""
    if owner.model is None:
        owner.model = Estimator(call.site, SOME_CLASS, [], {})
        owner.model.loops = owner.loops if isinstance(owner, Instance) else None
    return owner.model


def record_training(estimator: Estimator, call: Call, sample: ModelInput) -> Training:
    training = estimator.training = Training(call.site, estimator, call.receiver_node, sample)
    training.branch, training.loops = call.flow.branch, call.flow.loops
    call.flow.facts.trainings.append(training)
    if estimator.is_network and estimator.loops is not None:
        fresh = (*estimator.loops, *estimator.reloaded_in)
        training.carried_across = next(
            (loop for loop in training.loops if (loop.folds or loop.counts_folds) and loop not in fresh), None
        )
    return training


def _stop_on_watched(estimator: Estimator, call: Call, training: Training) -> None:
    packages = [part.of.package for part in estimator.walk()]  # a search or a pipeline may hold the booster
    rules = watching(next((package for package in packages if package != "sklearn"), packages[0]))
    is_native = call.name == "train"
    given = call.arg(3 if is_native and call.package != "catboost" else None, *rules.rows) or NONE
    watched = [given]
    if isinstance(given, Items) and given.items:
        pairs = [item.items[0] for item in given.items if isinstance(item, Items) and item.items]
        is_one_pair = "validation_data" in call.options or not (
            pairs or is_native or "eval_X" in call.options
        )
        watched = given.items[:1] if is_one_pair else pairs or given.items
    for value in watched:
        if not (evaluation := watch(estimator, call, value)):
            continue
        if rules.decides == "last" and value is not watched[-1]:
            continue
        choice = Choice(call.site, "the stopping round", evaluation)
        choice.in_trial = call.flow.in_trial
        for callback in _callbacks(call):
            if "Checkpoint" in callback.name:
                save(call, callback.args[0] if callback.args else callback.options.get("filepath"), estimator)
        if _stops_early(estimator, call, rules):
            call.flow.facts.choices.append(choice)
        elif any(is_given(each.options.get("save_best_only")) for each in _validating_callbacks(call)):
            training.checkpoint = choice


def watch(estimator: Estimator, call: Call, held: Value) -> Evaluation | None:
    """Record that some rows are scored after each round of the training that has just been recorded."""
    training, data = estimator.training, as_data(held)
    if not training or not data.rows or share(data.rows, training.sample.rows):
        return None
    evaluation = record_evaluation(estimator, call, sample_of(call, data, None, None))
    evaluation.scored, evaluation.watched = call.site, True
    training.watches.append(evaluation)
    return evaluation


def _stops_early(estimator: Estimator, call: Call, rules: Watching) -> bool:
    settings = {
        name: value for part in estimator.walk() for name, value in part.options.items()
    } | call.options
    for params in (call.arg(0, "params"), call.arg(1)) if call.name == "train" else ():
        if isinstance(params, Items) and params.keys:
            settings |= {
                str(constant(key)): item for key, item in zip(params.keys, params.items, strict=False)
            }
    return rules.stops(
        literals(settings), [each.name for each in _validating_callbacks(call, *estimator.walk())]
    )


def _validating_callbacks(call: Call, *more: Estimator) -> list[Estimator]:
    found = (*_callbacks(call), *more)
    return [each for each in found if str(constant(each.options.get("monitor"), "val")).startswith("val")]


def _callbacks(call: Call) -> list[Estimator]:
    return [each for each in leaves(call.arg(None, "callbacks") or NONE) if isinstance(each, Estimator)]


def record_evaluation(estimator: Estimator, call: Call, sample: ModelInput) -> Evaluation:
    evaluation = Evaluation(call.site, estimator.training, sample)
    evaluation.model, evaluation.is_network = estimator, estimator.is_network
    if (
        estimator.is_network and estimator.training is None
    ):  # a copy, a wrapper or a part of the one that learned
        evaluation.training, evaluation.is_guess = call.flow.facts.last_network_training(), True
    evaluation.presumed = held_out_side(sample.rows)
    evaluation.loops, evaluation.branch = call.flow.loops, call.flow.branch
    evaluation.runs_unseen = call.flow.runs_unseen
    call.flow.facts.evaluations.append(evaluation)
    return evaluation


def evaluate(estimator: Estimator, call: Call) -> Value:
    features = call.arg(0, *_FEATURES)
    if features is None:
        return Data()
    sample = sample_of(call, features, None, call.node_of(0, *_FEATURES))
    source = taints(sample.origins, "pieces", "copies")
    predictions = Data(sample.rows, marked({}, [record_evaluation(estimator, call, sample), *source]))
    return scored(call.flow, [predictions], call.site) if call.name in SCORES else predictions


def _boosted_training(call: Call) -> Value:
    booster = Estimator(call.site, ClassName(call.package, ""), [], {})
    position = int(call.package != "catboost")
    features = call.arg(position, "dtrain", "train_set", "pool")
    if features is not None:
        training = record_training(
            booster, call, sample_of(call, features, None, call.node_of(position, *_FEATURES))
        )
        training.model = None
        _stop_on_watched(booster, call, training)
    return booster


def _regression(call: Call) -> Value:
    """statsmodels takes the labels and the features when the model is made."""
    model = Estimator(call.site, ClassName(call.package, call.name), [], {})
    sample = sample_of(call, call.arg(1, "exog"), call.arg(0, "endog"), call.node_of(1, "exog"))
    record_training(model, call, sample).model = None
    return model


def unseen_scoring(call: Call) -> Value | None:
    """Unseen code that is given a fitted model, other rows and their labels is taken to score the model."""
    model, features, labels = call.arg(0), as_data(call.arg(1)), as_data(call.arg(2))
    if not isinstance(model, Estimator) or not model.training or not labels.rows or not features.rows:
        return None
    if share(model.training.sample.rows, features.rows):
        return None
    return evaluate(model, call.passing(features, name="score"))


def _neighbours(call: Call) -> Value:
    """The distances from some rows to others are the predictions of a nearest-neighbour model."""
    queries, known = as_data(call.arg(0, "X")), as_data(call.arg(1, "Y"))
    if not queries.rows or not known.rows or share(queries.rows, known.rows) or queries.single:
        return queries.like()
    model = Estimator(call.site, SOME_CLASS, [], {})
    record_training(model, call, sample_of(call, known, None, call.node_of(1))).model = None
    return evaluate(model, call.passing(queries, name="predict"))


def _display(call: Call) -> Value:
    model = call.arg(0, "estimator")
    if isinstance(model, Estimator) and len(call.args) > 2:
        scoring = call.passing(call.args[1], name="score")
        scoring.node = ast.copy_location(ast.Call(call.node.func, call.node.args[1:], []), call.node)
        evaluate(model, scoring)
    return Data()


MODEL_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "boosted_training": _boosted_training,
    "display": _display,
    "neighbours": _neighbours,
    "regression": _regression,
}
