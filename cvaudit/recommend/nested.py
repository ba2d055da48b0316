"""Repairs the folds that a search or another step makes inside the recommended ones."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from cvaudit.checks.engine import run_checks
from cvaudit.data import Facts
from cvaudit.data.spans import spell_span
from cvaudit.data.table import literal
from cvaudit.estimators.inner import Inner, inner_splits, is_a, routing_is_on
from cvaudit.knowledge.pages import Rules
from cvaudit.model import Finding
from cvaudit.recommend.grouped import outermost
from cvaudit.recommend.snippet import NESTED, tidy
from cvaudit.recommend.verify import Advice, alarming_rules
from cvaudit.splitters import ForwardSplit
from cvaudit.words import listing

_FUNCTION = """

def {name}(model, scoring=None, **params):
    model = clone(model).set_params({settings}){groups}
    {routing}return cross_val_score(model, X, y, scoring=scoring, {outer}, params=params)"""
_ROUTING = "with config_context(enable_metadata_routing=True):\n        "


class Repair(NamedTuple):
    """A splitter for the inner steps, and what they must be given as groups."""

    kind: Any
    arguments: dict[str, Any]
    groups: Any = None
    groups_code: str = ""

    def for_step(self, inner: Inner) -> tuple[Any, str]:
        asked = getattr(inner.cv, "n_splits", inner.cv)
        wanted = asked if isinstance(asked, int) and 2 <= asked <= 10 else 5
        arguments = self.arguments | {"n_splits": min(wanted, self.arguments["n_splits"])}
        spelled = ", ".join(f"{name}={literal(value)}" for name, value in arguments.items())
        return self.kind(**arguments), f"{self.kind.__name__}({spelled})"


def nest(advice: Advice, rules: Rules) -> Advice:
    """Add to the advice the call that keeps the inner folds honest too, proven by the same rules."""
    facts, recommendation = advice.facts, advice.recommendation
    if facts is None or recommendation.code is None or not facts.folds.usable:
        return advice
    faulty = _faulty(advice.findings)
    # The recommended call must pass the groups on, even where the user's call already did.
    steps = [inner for inner in inner_splits(facts) if inner.name in faulty or inner.needs_groups]
    if not steps or (not faulty and recommendation.unchanged and facts.data.origin != "table"):
        return advice
    for repair in _repairs(facts):
        able = [inner for inner in steps if _can_take(inner, repair)]
        for routing in dict.fromkeys([routing_is_on(), True]) if able else ():
            with config_context(enable_metadata_routing=routing):
                trial = _repaired(facts, able, repair)
                outcome = run_checks("data", trial, facts.data.path, rules)
            if _faulty(outcome.findings).isdisjoint(inner.name for inner in able):
                titles = listing(inner.title for inner in able)
                return Advice(recommendation, trial, tuple(outcome.findings), routing).but(
                    code=_snippet(recommendation.code, trial, able, repair, routing),
                    reason=f"{recommendation.reason} {NESTED}(model) also gives {titles} sound folds.",
                    unchanged=False,
                    remaining=alarming_rules(outcome),
                )
    return advice


def _faulty(findings: Iterable[Finding]) -> set[str]:
    return {f.subject.name for f in findings if f.subject.kind == "inner folds" and f.is_alarm}


def _repairs(facts: Facts) -> Iterator[Repair]:
    if facts.inner_time_matters:
        time = facts.time
        for most in (10, 2):
            if time is None or not time.gap:
                yield Repair(TimeSeriesSplit, {"n_splits": most})
            if time is not None and isinstance(time.gap, pd.Timedelta):
                gap = spell_span(time.gap).replace(",", "")
                yield Repair(ForwardSplit, {"n_splits": most, "gap": gap}, time.dates, time.dates_code)
            elif time is not None:
                arguments = {"n_splits": most, "groups_are_times": True} | (
                    {"gap": time.gap} if time.gap else {}
                )
                yield Repair(ForwardSplit, arguments, time.ranks, f'({time.code}).rank(method="dense")')
    elif facts.folds.groups is not None and facts.folds.traits.get("groups"):
        yield from (
            Repair(GroupKFold, {"n_splits": most}, facts.folds.groups, "groups") for most in (10, 3, 2)
        )
    elif entities := outermost(facts.inner_entities):
        for most in (10, 3, 2):
            yield Repair(GroupKFold, {"n_splits": most}, entities[0].codes, entities[0].code)


def _can_take(inner: Inner, repair: Repair) -> bool:
    if inner.stops_early or (inner.traits.partition and repair.kind is not GroupKFold):
        return False
    if is_a(inner.estimator, "TargetEncoder"):  # before scikit-learn 1.9 its cv is only a number
        return "params" in inspect.signature(inner.estimator.fit_transform).parameters
    return inner.traits.groups


def _repaired(facts: Facts, steps: list[Inner], repair: Repair) -> Facts:
    settings = {inner.cv_parameter: repair.for_step(inner)[0] for inner in steps}
    trial = replace(facts, estimator=clone(facts.estimator).set_params(**settings), groups_argument=None)
    keys = {key for inner in inner_splits(trial) if inner.reads_groups and (key := inner.groups_key())}
    kept = {key: value for key, value in facts.params.items() if key.rpartition("__")[2] != "groups"}
    return replace(
        trial, params=kept | dict.fromkeys(keys if repair.groups is not None else (), repair.groups)
    )


def _snippet(code: str, trial: Facts, steps: list[Inner], repair: Repair, routing: bool) -> str:
    settings = {inner.cv_parameter: repair.for_step(inner)[1] for inner in steps}
    keys = sorted(key for key in trial.params if key.rpartition("__")[2] == "groups")
    outer = "cv=cv" if routing else "cv=cv, groups=groups"
    if routing and trial.folds.groups is not None and repair.groups_code != "groups":
        outer = "cv=list(cv.split(X, y, groups))"  # routing would hand it the inner steps' groups
    turns_on = routing and not routing_is_on()
    function = _FUNCTION.format(
        name=NESTED,
        settings=", ".join(
            f"{name}={call}" if name.isidentifier() else f"**{{{literal(name)}: {call}}}"
            for name, call in settings.items()
        ),
        groups="".join(f"\n    params[{literal(key)}] = {repair.groups_code}" for key in keys),
        routing=_ROUTING if turns_on else "",
        outer=outer,
    )
    home = "cvaudit.splitters" if repair.kind is ForwardSplit else "sklearn.model_selection"
    imports = [
        f"from sklearn import clone{', config_context' * turns_on}",
        "from sklearn.model_selection import cross_val_score",
        f"from {home} import {repair.kind.__name__}",
    ]
    return tidy(*imports, f"{code}\n{function}")
