"""What `owner.name` gives when it is not called."""

import ast
import os

from cvaudit.static.containers import item_at, position_of
from cvaudit.static.facts import BestScore, FitTaint, Score, Site, Training, Tuned
from cvaudit.static.flow import Flow
from cvaudit.static.libraries.choosing import Study, study_attribute
from cvaudit.static.libraries.indexing import columns, read
from cvaudit.static.libraries.scoring import as_named
from cvaudit.static.libraries.statistics import reads_column
from cvaudit.static.marks import taints
from cvaudit.static.paths import named_setting
from cvaudit.static.roles import role_of_part
from cvaudit.static.values import (
    SOME_CLASS,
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
    as_data,
    carrying,
)

_SAME_ROWS = ("values", "T", "str", "dt", "cat", "A", "codes", "data", "array", "dataset", "real", "logits")
_IMPORTANCES = ("feature_importances_", "coef_", "importances_mean")


class Method(Value):
    """A library object's method, passed on to be called later."""

    def __init__(self, owner: Value, name: str) -> None:
        self.owner, self.name = owner, name


def attribute(flow: Flow, owner: Value, node: ast.Attribute) -> Value:
    name = node.attr
    if isinstance(owner, Ref) and (owner.package, name) == ("streamlit", "session_state"):
        return flow.session
    if isinstance(owner, Ref):
        return Ref(f"{owner.dotted[:200]}.{name}")
    if isinstance(owner, Instance | Class):
        member = own_member(owner, name)
        if isinstance(member, Partial) and "property" in getattr(member.callee, "decorators", ()):
            return flow.call(member, node)
        if member is None and isinstance(owner, Instance) and owner.model and name == "history":
            return _fitted_attribute(flow, owner.model, node)
        if member is None and isinstance(owner, Instance):
            member = owner.attributes[name] = flow.new_table()
            member.words, member.turn = named_setting(name).words, None
        return member or Data()
    if isinstance(owner, Study):
        return study_attribute(flow, owner, name, flow.site(node.lineno))
    if (
        isinstance(owner, Items)
        and owner.keys is not None
        and (owner.exact or position_of(owner, Const(name)))
    ):
        return item_at(owner, Const(name))  # settings, read as attributes
    if isinstance(owner, Const) or (isinstance(owner, Data) and owner.words and not owner.rows):
        return Const(os.curdir) if name in ("parent", "parents") else named_setting(name)
    if isinstance(owner, Estimator):
        return _fitted_attribute(flow, owner, node)
    if isinstance(owner, Data) and owner.model and (name.endswith("_") or name == "history"):
        return _fitted_attribute(flow, owner.model, node)
    if isinstance(owner, Data) and name == "loss":
        return as_named(flow, name, owner, node.lineno)
    if isinstance(owner, Data) and owner.rows and not owner.column and role_of_part(name):
        return read(flow, owner, Const(name), "", node.lineno)
    return _table_attribute(as_data(owner), name)


def own_member(owner: Instance | Class, name: str) -> Value | None:
    if isinstance(owner, Instance) and name in owner.attributes:
        return owner.attributes[name]
    of = owner.of if isinstance(owner, Instance) else owner
    member = of.member(name)
    if not isinstance(member, Function) or "staticmethod" in member.decorators:
        return member
    if "classmethod" in member.decorators:
        return Partial(member, [of], {})
    return Partial(member, [owner], {}) if isinstance(owner, Instance) else member


def length(data: Data) -> Data:
    size = Data()
    size.length_of = data.rows
    return size


def _table_attribute(table: Data, name: str) -> Value:
    if name == "shape":
        return Items([length(table), Data()])
    if name in ("size", "ndim", "dtype", "dtypes", "name", "style"):
        return Data()
    if table.is_summary:
        if name not in (*_SAME_ROWS, "index", "columns"):
            reads_column(table, name)
        view = table.like()
        view.parent = table
        return view
    if name == "columns":
        return carrying(taints(table.origins, "ranking", "selector"))
    if name == "index":
        index = table.like({})
        index.is_index, index.column = True, None
        return index
    if name in _SAME_ROWS or table.column:
        same = table.like()
        same.picks, same.transposed = table.picks, table.transposed != (name == "T")
        return same
    return columns(table, Const(name))


def _fitted_attribute(flow: Flow, estimator: Estimator, node: ast.Attribute) -> Value:
    name, training = node.attr, estimator.training
    if name in ("transform", "fit_transform", "predict", "predict_proba"):
        return Method(estimator, name)
    if name in ("history", "evals_result_") and training:
        return history(flow, training, flow.site(node.lineno))
    if name in ("module", "wv"):  # the network within a wrapper, or gensim's word vectors
        return estimator
    is_search = training and training.estimator.of.is_among("searches")
    tuned = [Tuned(training.site, training.sample, training.model)] if training and is_search else []
    if name == "best_score_" and tuned:
        flow.facts.best_scores.append(BestScore(flow.site(node.end_lineno or node.lineno), name, tuned[0]))
    if name == "best_params_":
        return carrying([*estimator.learned, *tuned])
    if name == "best_estimator_":
        inner = next((child for child in estimator.children if isinstance(child, Estimator)), None)
        best = inner.unfitted() if inner else Estimator(estimator.site, SOME_CLASS, [], {})
        best.training, best.learned = training, estimator.learned
        best.options = best.options | {"best_params_": carrying(tuned)}
        return best
    if name in _IMPORTANCES:
        return importances(estimator)
    if name == "labels_" and (fitted := taints(estimator.learned, "step")):
        return Data(fitted[0].seen).plus(fitted)
    return carrying(estimator.learned)


class History(Items):
    """The scores of each epoch. Only those whose names start with "val" are of held-out rows."""


def history(flow: Flow, training: Training, site: Site) -> Value:
    with flow.looping(site) as epochs:
        scores = [Score(site, each, flow.loops, is_curve=False) for each in training.watches]
    for score in scores:
        score.listed_in = epochs
    return History([carrying(scores)], exact=False)


def importances(estimator: Estimator) -> Data:
    if (training := estimator.training) is None:
        return Data()
    taint = FitTaint(training.site, "ranking", "feature importance", training.sample.rows)
    taint.reads_labels = training.supervised
    return carrying([taint])
