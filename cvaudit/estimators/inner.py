"""Finds the splits that an estimator makes inside `fit`, and takes their real folds."""

from dataclasses import dataclass, replace
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, LeaveOneOut, ParameterGrid, ParameterSampler, ShuffleSplit
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from cvaudit.data import Array, Facts, Fold, Folds, Step, Table
from cvaudit.estimators.folds import splitter_traits, take_folds
from cvaudit.knowledge import classes
from cvaudit.knowledge.classes import ClassName, InnerFolds

_HAND_ON = (
    *("CalibratedClassifierCV", "RFE", "RegressorChain", "SelectFromModel", "TransformedTargetRegressor"),
    *("MultiOutputClassifier", "MultiOutputRegressor"),
)


def routing_is_on() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def is_a(estimator: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def is_search(estimator: Any) -> bool:
    return type(estimator).__name__.endswith("SearchCV") or _listed_as(estimator, "searches") is not None


def _listed_as(estimator: Any, role: str) -> ClassName | None:
    names = (ClassName.of(kind) for kind in type(estimator).__mro__)
    return next((name for name in names if name.is_among(role)), None)


@dataclass
class Inner:
    """A step that splits its training rows again."""

    name: str  # its path, as `set_params` spells it
    estimator: Any
    around: list[tuple[str, Any]]  # what it is nested in, outermost first, and its name in each
    cv: Any  # as `cross_val_score` would take it
    traits: InnerFolds
    stops_early: bool = False

    @property
    def title(self) -> str:
        return Step(self.name, self.estimator, "labels").title

    @property
    def cv_parameter(self) -> str:
        return f"{self.name}__cv" if self.name else "cv"

    @property
    def needs_groups(self) -> bool:
        traits = splitter_traits(self.cv) or {}
        return bool(traits.get("groups") and not traits.get("forward"))

    @property
    def reads_groups(self) -> bool:
        traits = splitter_traits(self.cv)
        return hasattr(self.cv, "split") if traits is None else bool(traits.get("groups"))

    def groups_key(self) -> str | None:
        """Return the entry of `params` that reaches its splitter in the active routing mode, if any."""
        if routing_is_on():
            passed_on = all(_passes_groups(outer, name) for name, outer in self.around)
            return "groups" if passed_on and _consumes_groups(self.estimator) else None
        searches = is_search(self.estimator) or is_a(self.estimator, "RFECV")
        if not (searches or has_fit_parameter(self.estimator, "groups")):
            return None
        key = "groups"
        for name, outer in reversed(self.around):
            if is_a(outer, "Pipeline"):
                key = f"{name}__{key}"
            elif not _hands_on(outer, key):
                return None
        return key


def _hands_on(wrapper: Any, key: str) -> bool:
    """Whether, with routing off, an argument of a wrapper's fit reaches the estimator within."""
    if is_search(wrapper) or has_fit_parameter(wrapper, "groups"):
        return key != "groups"  # those it keeps for its own folds
    if type(wrapper).__module__.startswith("sklearn."):
        return is_a(wrapper, *_HAND_ON) and not is_a(wrapper, "RFECV")
    return _takes_any_argument(wrapper)


def _takes_any_argument(estimator: Any) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in signature(estimator.fit).parameters.values())


def refusal(facts: Facts) -> tuple[str, str] | None:
    """Say why `cross_val_score` refuses the way in which this call passes its groups, and what to pass."""
    in_params = not isinstance(facts.params.get("groups", ""), str | None)
    if facts.groups_argument is None or not (facts.groups_argument or in_params):
        return None
    if routing_is_on():
        if facts.groups_argument:
            return "metadata routing is on, so it takes no groups=", 'params={"groups": groups} instead'
        if facts.folds.traits and not facts.folds.traits.get("groups") and "groups" not in fit_params(facts):
            return "nothing in it reads the groups in params", "a group splitter as cv"
    elif in_params and not facts.groups_argument and facts.folds.traits.get("groups"):
        return "metadata routing is off, so params does not reach the splitter", "groups=groups"
    elif in_params and facts.estimator is not None and "groups" not in fit_params(facts):
        model = facts.estimator
        if is_a(model, "Pipeline") or not (_takes_any_argument(model)):
            return (
                "metadata routing is off, so params goes to a fit that takes no groups",
                "only groups=groups",
            )
    return None


def inner_splits(facts: Facts) -> list[Inner]:
    return splits_within(facts.estimator, max((len(fold.train) for fold in facts.folds.usable), default=0))


def splits_within(estimator: Any, rows: int = 0) -> list[Inner]:
    """`rows` is how many it is fitted on, which decides whether some models stop early."""
    if not hasattr(estimator, "get_params"):
        return []
    parts = {"": estimator} | estimator.get_params()
    found = []
    for name, part in parts.items():
        if isinstance(part, type) or not (hasattr(part, "fit") and hasattr(part, "get_params")):
            continue
        path = name.split("__") if name else []
        around = [(step, parts.get("__".join(path[:depth]))) for depth, step in enumerate(path)]
        if any(is_a(outer, "FrozenEstimator") for _, outer in around):
            continue
        settings: dict[Any, Any] = part.get_params(deep=False)
        if traits := _folds_made(part, settings):
            found.append(Inner(name, part, around, _splitter(traits), traits))
        elif (listed := _listed_as(part, "stops")) and classes.stopping_argument(listed, settings, rows):
            share = InnerFolds(float(settings["validation_fraction"]))
            found.append(Inner(name, part, around, _splitter(share), share, stops_early=True))
    return found


def _folds_made(part: Any, settings: dict[Any, Any]) -> InnerFolds | None:
    if is_a(settings.get("estimator"), "FrozenEstimator"):
        return None
    if listed := _listed_as(part, "folds"):
        return classes.inner_folds(listed, settings)
    # Any other class that has a `cv` is taken to use it as a search does.
    has_folds = "cv" in settings and (settings["cv"] is not None or type(part).__name__.endswith("CV"))
    return classes.inner_folds(ClassName("sklearn", "GridSearchCV"), settings) if has_folds else None


def _splitter(folds: InnerFolds) -> Any:
    if isinstance(folds.cv, float):
        return ShuffleSplit(1, test_size=folds.cv if folds.cv < 1 else int(folds.cv), random_state=0)
    if isinstance(folds.cv, Integral) and folds.shuffles:
        return KFold(folds.cv, shuffle=True, random_state=0)
    return LeaveOneOut() if isinstance(folds.cv, str) else folds.cv


def _consumes_groups(estimator: Any) -> bool:
    try:
        routing = get_routing_for_object(estimator)
        return any(routing.consumes(method, ["groups"]) for method in ("fit", "fit_transform"))
    except NotImplementedError:
        return False


def _passes_groups(outer: Any, name: str) -> bool:
    """Whether routing takes groups through to this part, which varies with the version."""
    try:
        routed = process_routing(outer, "fit", groups=())
    except (AttributeError, NotImplementedError, TypeError, ValueError):
        return False
    return name not in routed or any("groups" in given for given in routed[name].values())


def fit_params(facts: Facts) -> dict[str, Any]:
    """Return what the estimator's `fit` gets: `params`, less groups that only the outer folds read."""
    estimator, params = facts.estimator, dict(facts.params)
    keys = {key for inner in inner_splits(facts) if inner.reads_groups and (key := inner.groups_key())}
    if facts.data.origin == "table" and facts.data.given_groups is not None:
        # The command line has no `params`, so declared groups go to every splitter that can take them.
        params = dict.fromkeys(keys, facts.data.given_groups) | params
    if "groups" in params and "groups" not in keys:
        named = estimator is not None and has_fit_parameter(estimator, "groups")
        if not (_consumes_groups(estimator) if routing_is_on() else named):
            del params["groups"]
    return params


def inner_folds(facts: Facts, inner: Inner, rows: Array, groups: Any) -> Folds:
    """Return the folds that a step makes of these training rows, as positions in the whole table."""
    data = facts.data
    reads_X = hasattr(inner.cv, "split") and not type(inner.cv).__module__.startswith("sklearn.")
    part = replace(
        data,
        table=Table(pd.DataFrame(index=pd.RangeIndex(len(rows)))),
        X=_safe_indexing(data.model_input, rows) if reads_X else None,
        y=None if data.y is None else _safe_indexing(data.y, rows),
        target=data.target and replace(data.target, values=data.target.values[rows]),
        given_groups=None,
    )
    # A selector stratifies when the model that it wraps is a classifier.
    judge = inner.estimator if is_classifier(inner.estimator) else getattr(inner.estimator, "estimator", None)
    folds = take_folds(
        part,
        inner.cv,
        None if groups is None else _safe_indexing(groups, rows),
        inner.estimator if judge is None else judge,
    )
    taken = [f if f.fault else Fold(f.number, rows[f.train], rows[f.test]) for f in folds.taken]
    return replace(folds, taken=taken, rows=data.rows)


def fits_per_fold(facts: Facts) -> int:
    """Count the fits that one fit of the estimator comes to, with those of its searches."""
    fits: dict[str, int] = {}
    searches = [inner for inner in inner_splits(facts) if is_search(inner.estimator)]
    for inner in sorted(searches, key=lambda inner: -len(inner.around)):
        within = [fits.pop(name) for name in list(fits) if name.startswith(f"{inner.name}__".lstrip("_"))]
        rounds = _candidates(inner.estimator) * _fold_count(facts, inner)
        fits[inner.name] = (rounds + bool(getattr(inner.estimator, "refit", True))) * (sum(within) or 1)
    return sum(fits.values()) or 1


def _candidates(search: Any) -> int:
    try:
        if hasattr(search, "param_grid"):
            return len(ParameterGrid(search.param_grid))
        return len(ParameterSampler(search.param_distributions, search.n_iter))
    except (AttributeError, TypeError, ValueError):  # another library's search, or a malformed grid
        return int(getattr(search, "n_iter", None) or getattr(search, "n_trials", None) or 1)


def _fold_count(facts: Facts, inner: Inner) -> int:
    if not hasattr(inner.cv, "split"):
        return int(inner.cv) if isinstance(inner.cv, Integral) else len(inner.cv)
    rows = facts.folds.usable[0].train
    groups = facts.entities[0].codes[rows] if facts.entities else None
    try:
        return int(inner.cv.get_n_splits(np.empty((len(rows), 0)), None, groups))
    except Exception:  # the user's own splitter may need more than this
        return 1
