"""What `owner.name` gives when it is not called."""

import ast

from cvaudit.static.facts import BestScore, FitTaint
from cvaudit.static.flow import Call, Flow
from cvaudit.static.libraries.indexing import columns
from cvaudit.static.libraries.statistics import reads_column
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
    taints,
)

_SAME_ROWS = ("values", "T", "str", "dt", "cat", "A", "codes", "data", "array")
_IMPORTANCES = ("feature_importances_", "coef_", "importances_mean")


class Method(Value):
    """A library object's method, passed on to be called later."""

    def __init__(self, owner: Value, name: str) -> None:
        self.owner, self.name = owner, name


def attribute(flow: Flow, owner: Value, node: ast.Attribute) -> Value:
    name = node.attr
    if isinstance(owner, Ref):
        return Ref(f"{owner.dotted[:200]}.{name}")
    if isinstance(owner, Instance | Class):
        member = own_member(owner, name)
        if isinstance(member, Partial) and "property" in getattr(member.callee, "decorators", ()):
            place = ast.copy_location(ast.Call(node, [], []), node)
            return flow.invoke(member, Call(flow, place, name, [], {}))
        if member is None and isinstance(owner, Instance):
            member = owner.attributes[name] = flow.new_table()
        return member or Data()
    if isinstance(owner, Estimator):
        return _fitted_attribute(flow, owner, node)
    if isinstance(owner, Data) and owner.model and name.endswith("_"):
        return _fitted_attribute(flow, owner.model, node)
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
    if name in ("size", "ndim", "dtype", "dtypes", "name"):
        return Data()
    if table.is_summary:
        if name not in (*_SAME_ROWS, "index", "columns"):
            reads_column(table, name)
        return table.like()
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
    if name == "best_score_" and training and training.estimator.of.is_among("searches"):
        flow.facts.best_scores.append(BestScore(flow.site(node.end_lineno or node.lineno), training))
    if name == "best_estimator_":
        inner = next((child for child in estimator.children if isinstance(child, Estimator)), None)
        best = inner.unfitted() if inner else Estimator(estimator.site, SOME_CLASS, [], {})
        best.training, best.learned = training, estimator.learned
        return best
    if name in _IMPORTANCES:
        return importances(estimator)
    if name == "labels_" and (fitted := taints(estimator.learned, "step")):
        return Data(fitted[0].seen).plus(fitted)
    return carrying(estimator.learned)


def importances(estimator: Estimator) -> Data:
    if (training := estimator.training) is None:
        return Data()
    taint = FitTaint(training.site, "ranking", "feature importance", training.sample.rows)
    taint.reads_labels = training.supervised
    return carrying([taint])
