"""Library objects that are built, fitted and then transform rows."""

from collections.abc import Callable

from cvaudit.knowledge import calls as library
from cvaudit.knowledge.classes import ClassName, class_in_source
from cvaudit.static.facts import Choice, FitTaint, Site
from cvaudit.static.flow import Call
from cvaudit.static.libraries import models
from cvaudit.static.libraries.attributes import Method, importances
from cvaudit.static.libraries.indexing import glimpse
from cvaudit.static.libraries.networks import TrainingStep, is_network, network_method
from cvaudit.static.libraries.statistics import learn
from cvaudit.static.libraries.table_functions import unknown_function
from cvaudit.static.libraries.trainers import trainer_method
from cvaudit.static.marks import NO_ORIGINS, taints
from cvaudit.static.rows import Rows
from cvaudit.static.values import (
    TABLE,
    Data,
    Estimator,
    Function,
    Instance,
    Items,
    Value,
    as_data,
    carrying,
    constant,
)

_FEATURES = ("X", "x", "raw_documents", "data")
_MOST_STEPS = 100


def construct(call: Call, name: str = "") -> Value:
    of = class_in_source("", name) if name else class_in_source(call.package, call.name)
    estimator = Estimator(call.site, of, call.args, call.options)
    first = as_data(call.arg(0) if isinstance(call.arg(0), Data) else None)
    known = estimator.learns or of.name.endswith(library.MODEL_ENDINGS)
    if of.name in library.NETWORK_WRAPPERS and call.args:
        return call.args[0]
    if not known and first.rows and (first.certainty == TABLE or first.marks or first.rows[0].sides):
        return unknown_function(call)  # a tensor, a loader or another wrapper of rows
    estimator.loops = call.flow.loops
    for loop in call.flow.loops:
        if any(value is variable for value in call.values for variable in loop.variables):
            estimator.tuned_in = loop
    if of.name == "SelectFromModel" and call.literal(None, "prefit"):
        estimator.learned = NO_ORIGINS.union(
            *(importances(child).origins for child in estimator.children if isinstance(child, Estimator))
        )
    return estimator


def estimator_method(estimator: Estimator, call: Call) -> Value | None:
    name, features = call.name, call.arg(0, *_FEATURES)
    if estimator.name.endswith("Trainer") and (result := trainer_method(estimator, call)):
        return result
    if name == "search" and "validation_data" in call.options:  # Keras Tuner
        models.train(estimator, call)
        watched = estimator.training.watches if estimator.training else []
        call.flow.facts.choices += [Choice(call.site, "the settings of the model", each) for each in watched]
        return estimator
    is_model = estimator.learns is None or estimator.of.is_among("models")
    if name == "fit_transform" and _is_unknown(estimator) and as_data(call.arg(1, "y")).rows:
        estimator.learned = frozenset([_unknown_step(estimator, call.site, call.flow.table(features).rows)])
        return as_data(features).plus(estimator.learned)
    if name == "transform" and _is_unknown(estimator) and (fit := estimator.training) and fit.sample.labels:
        estimator.learned = estimator.learned or frozenset(
            [_unknown_step(estimator, fit.site, fit.sample.rows)]
        )
    if name in (*models.FITS, "fit_transform", "fit_predict"):
        if features is not None and estimator.learns:
            transformed = _fit_step(estimator, call, call.flow.table(features), [_MOST_STEPS])
            if name not in models.FITS:
                return _output(estimator, features, transformed)
        if name not in models.FITS:
            return as_data(features).like()
        if is_model:
            models.train(estimator, call)
        return estimator
    if name in ("fit_resample", "fit_sample"):
        data = call.flow.table(features)
        taint = learn(call, data, "resampling", estimator.name)
        taint.step, taint.reads_labels = call.receiver_node, True
        call.flow.facts.resamplings.append(taint)
        return Items([data.plus([taint]), as_data(call.arg(1, "y")).like()])
    if (
        features
        and name in (*models.PREDICTS, *models.SCORES, "transform")
        and estimator.of.is_among("holders")
    ):
        features = _through_own_steps(estimator, call, as_data(features))
        call = call.passing(features, *call.args[1:])
    if is_model and name in models.PREDICTS + models.SCORES:
        return models.evaluate(estimator, call)
    if name == "transform" or (name in models.PREDICTS and estimator.of.is_among("clusterers")):
        return _output(estimator, features, as_data(features).plus(estimator.learned))
    if name in ("set_params", "set_output", "to", "cuda"):
        estimator.options = estimator.options | call.options
        return estimator
    if name in ("minimize", "apply_gradients"):
        return carrying([TrainingStep()])
    if name in ("get_support", "get_feature_names_out"):
        return carrying(taints(estimator.learned, "selector", "ranking"))
    if name in ("get_score", "get_fscore", "feature_importance", "get_feature_importance"):
        return importances(estimator)
    return network_method(estimator, call)


def _is_unknown(estimator: Estimator) -> bool:
    return (
        bool(estimator.name)
        and estimator.learns is None
        and estimator.of.package not in library.DESCRIBED_PACKAGES
    )


def _unknown_step(step: Estimator, site: Site, seen: Rows) -> FitTaint:
    """A transformer that asks for the labels learns from them."""
    taint = FitTaint(site, "step", step.name, seen)
    taint.reads_labels = True
    return taint


def _through_own_steps(pipeline: Estimator, call: Call, data: Data) -> Data:
    """A function of the user's own runs anew on the rows to be predicted, and may learn from them."""
    for step in pipeline.walk()[:_MOST_STEPS]:
        if step.name == "FunctionTransformer" and isinstance(
            function := step.args[0] if step.args else step.options.get("func"), Function
        ):
            data = data.plus(call.flow.invoke(function, call.passing(data.like())).origins)
        for own in step.children:
            if isinstance(own, Instance) and own.of.member("transform"):
                output = call.flow.invoke(Method(own, "transform"), call.passing(data.like()))
                data = data.plus(
                    each for each in output.origins if isinstance(each, FitTaint) and each.seen == data.rows
                )
    return data


def _learns_when_made(call: Call) -> Value:
    """gensim's models take their texts when they are made."""
    model = Estimator(call.site, ClassName(call.package, call.name), [], {})
    if (texts := as_data(call.arg(0, "sentences", "documents", "corpus"))).rows:
        model.learned = frozenset([learn(call, texts, "step", call.name)])
    return model


def _permutation_importance(call: Call) -> Value:
    taint = learn(call, call.flow.table(call.arg(1, "X")), "ranking", "permutation importance")
    taint.reads_labels = True
    return carrying([taint])


def _fit_step(step: Estimator, call: Call, data: Data, allowance: list[int]) -> Data:
    """Fit a step, and return its output. `allowance` bounds the work on pipelines of pipelines."""
    allowance[0] -= 1
    output, earlier = data, step.learned if call.name == "partial_fit" else NO_ORIGINS
    if step.of.is_among("holders"):
        for child in step.children:
            if isinstance(child, Instance):
                fitted = call.flow.invoke(Method(child, "fit_transform"), call.passing(output.like()))
                output = output.plus(fitted.origins)
            elif allowance[0] > 0:
                output = _fit_step(child, call, output, allowance)
    elif step.name == "FunctionTransformer":
        function = step.args[0] if step.args else step.options.get("func")
        if isinstance(function, Function | Method):
            return data.plus(call.flow.invoke(function, call.passing(data.like())).origins)
    if (learns := step.learns) in ("values", "labels"):
        taint = learn(call, data, "selector" if step.of.is_among("selectors") else "step", step.name)
        taint.reads_labels = learns == "labels"
        taint.step, taint.data = call.receiver_node, call.node_of(0, *_FEATURES)
        output = output.plus([taint, *earlier])
    if output is not data:
        step.learned = output.origins - data.origins
    return data.plus(step.learned)


def _output(step: Estimator, given: Value | None, output: Data) -> Data:
    if isinstance(given, Data) and constant(step.options.get("copy")) is False:
        given.marks = output.marks
    glimpse(output)
    return output


def _clone(call: Call) -> Value:
    original = call.arg(0, "estimator") or Data()
    if isinstance(original, Estimator):
        copy = original.unfitted()
        if call.name != "clone":
            copy.learned, copy.training = original.learned, original.training
        copy.loops, copy.is_network = call.flow.loops, original.is_network
        return copy
    if isinstance(original, Items):
        return Items(list(original.items), original.exact, original.keys and list(original.keys))
    if isinstance(original, Instance) and is_network(original):
        twin = Instance(original.of)
        twin.attributes, twin.loops = dict(original.attributes), call.flow.loops
        return twin
    return original.like() if isinstance(original, Data) else original


ESTIMATOR_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "clone": _clone,
    "learns_when_made": _learns_when_made,
    "permutation_importance": _permutation_importance,
    "composite": lambda call: construct(call, "Pipeline"),
    "stopping": lambda call: Estimator(call.site, ClassName(call.package, call.name), [], {}),
}
