from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn import clone, config_context
from sklearn.model_selection import GroupKFold

from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.data import Facts, Folds
from cvaudit.data.table import literal
from cvaudit.estimators.inner import (
    Inner,
    fit_params,
    inner_folds,
    inner_splits,
    is_a,
    routing_is_on,
    splits_within,
)
from cvaudit.model import Finding, NotChecked, Severity, Subject
from cvaudit.words import percent


class Leak(NamedTuple):
    what: str
    columns: list[str]
    share: float
    in_time: bool


def check(facts: Facts) -> Results:
    if facts.estimator is None:
        yield NotChecked("No pipeline was given.", needs="code")
    elif not facts.folds.usable:
        yield NO_FOLDS
    else:
        params = fit_params(facts)
        for inner in inner_splits(facts):
            yield from _judge(facts, inner, params)


def _judge(facts: Facts, inner: Inner, params: dict[str, Any]) -> Iterator[Finding | NotChecked]:
    key = inner.groups_key()
    groups = params.get(key or "")
    if inner.needs_groups and (fault := _undelivered(facts, inner, groups)):
        yield replace(
            _finding(inner, "error", fault, _delivery(inner), crashes=True), covers=("refused-call",)
        )
        return
    listed = isinstance(inner.cv, list | tuple) or is_a(inner.cv, "PredefinedSplit")
    if not (facts.inner_entities or facts.inner_time_matters or listed or inner.traits.partition):
        return
    usable, watched = facts.folds.usable, facts.folds.watched
    if listed and watched and watched.model_fold:  # a loop lists other positions in each turn
        usable = [fold for fold in usable if fold.number == watched.model_fold]
    # The first and the last, which under forward folds are the smallest and the largest.
    parts = [inner_folds(facts, inner, fold.train, groups) for fold in usable[:: max(len(usable) - 1, 1)]]
    for folds in parts:
        if folds.failure and not folds.traits:
            yield NotChecked(f"The splitter of {inner.title} could not be run alone ({folds.failure}).")
            return
        if fault := _crash(inner, folds):
            fix = "Give it a splitter that works on the training part of each outer fold."
            yield _finding(inner, "error", f"{inner.title} will fail: {fault}", fix, crashes=True)
            return
    within = replace(facts, folds=replace(parts[0], taken=[fold for part in parts for fold in part.taken]))
    if leak := next(_leaks(facts, within), None):
        how = "holds out shuffled rows to stop early" if inner.stops_early else _how(parts[0])
        found = _finding(
            inner,
            "note" if inner.stops_early or inner.traits.built_in else "warning",
            f"{inner.title} {how}: {percent(leak.share)} of {leak.what}.",
            _remedy(inner, leak),
            share=leak.share,
        )
        yield replace(found, columns=leak.columns)


def _how(folds: Folds) -> str:
    return f"splits each training part again, with {folds.name.replace(', random_state=0', '')}"


def _finding(inner: Inner, severity: Severity, message: str, fix: str, **evidence: Any) -> Finding:
    evidence = {"step": inner.name, **evidence}
    return Finding(
        "inner-split-leak",
        severity,
        message,
        fix,
        evidence=evidence,
        fixable_by_splitter=False,
        subject=Subject("inner folds", inner.name),
    )


def _undelivered(facts: Facts, inner: Inner, groups: Any) -> str:
    has = f"{inner.title} splits with {type(inner.cv).__name__}"
    if groups is None:
        return f"{has}, which never gets the groups, so every fit will fail."
    if routing_is_on() and facts.groups_argument:
        return f"{has}, and metadata routing is on, so a call with groups= will fail."
    if not routing_is_on() and facts.groups_argument is False and facts.folds.traits.get("groups"):
        return f"{has} and gets the groups, but the outer splitter does not, so the call will fail."
    return ""


def _delivery(inner: Inner) -> str:
    """Say how groups reach this step's splitter."""
    if not inner.traits.groups:
        return (
            "It takes no group splitter in either routing mode. Collect its inputs with"
            " cross_val_predict under a group splitter, and fit the final model on those."
        )
    if not _can_be_routed(inner):
        return "scikit-learn cannot pass it groups there, so fit it yourself, in a loop over the outer folds."
    if routing_is_on():
        return 'Pass params={"groups": groups} and no groups=, since metadata routing is on.'
    if key := inner.groups_key():
        return (
            f"Pass both groups=groups and params={{{literal(key)}: groups}}, since metadata routing is off."
        )
    return (
        "Groups reach it only after sklearn.set_config(enable_metadata_routing=True);"
        ' then pass params={"groups": groups} and no groups=.'
    )


def _can_be_routed(inner: Inner) -> bool:
    """Whether, with a group splitter as its cv, groups would reach it in the active mode or with routing."""
    whole = clone(inner.around[0][1] if inner.around else inner.estimator)
    whole.set_params(**{inner.cv_parameter: GroupKFold()})
    (same,) = (other for other in splits_within(whole) if other.name == inner.name)
    with config_context(enable_metadata_routing=True):
        routed = same.groups_key()
    return bool(routed or same.groups_key())


def _crash(inner: Inner, folds: Folds) -> str:
    if folds.failure:
        return f"{folds.name} cannot split a training part ({folds.failure})."
    if faulty := [fold for fold in folds.taken if fold.fault]:
        return f"within a training part, its fold {faulty[0].number} has {faulty[0].fault}."
    if inner.traits.partition and not folds.is_sample and (first := folds.taken[0]):
        validated = np.concatenate([fold.test for fold in folds.taken])
        once_each = len(np.unique(validated)) == len(validated)
        if not (once_each and np.isin(first.train, validated).all()):
            return f"it needs every row validated once, which {folds.name} does not do."
    return ""


def _leaks(outer: Facts, within: Facts) -> Iterator[Leak]:
    folds = within.folds.usable
    if outer.inner_time_matters:
        if time := outer.time:
            name, columns = f" in {time.name}", time.columns
            early = sum(order.later + order.tied for order in within.time_order)
        else:
            name, columns = "", []
            early = sum(int((fold.train > fold.test.min()).sum()) for fold in folds)
        if early:
            share = early / sum(len(fold.train) for fold in folds)
            yield Leak(f"its training rows come no earlier{name} than its validation", columns, share, True)
    for entity in outer.inner_entities:
        if shared := sum(map(len, within.shared_rows(entity))):
            share = shared / sum(len(fold.test) for fold in folds)
            yield Leak(
                f"its validation rows have their {entity.name} in training", entity.columns, share, False
            )


def _remedy(inner: Inner, leak: Leak) -> str:
    if inner.stops_early:
        return (
            "This harms the tuning, not the outer score. Turn early stopping off, and choose the number of"
            " rounds with folds like the outer ones."
        )
    if not leak.in_time:
        return "Give it a group splitter as cv. " * inner.traits.groups + _delivery(inner)
    if inner.traits.partition:
        return (
            "It needs every row validated once, which forward folds cannot do. Fit its first stage on"
            " earlier rows and its second on later ones, in your own code."
        )
    return "Give it a forward splitter as cv, so that it tunes on the past only."
