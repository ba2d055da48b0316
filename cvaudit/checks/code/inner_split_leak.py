from collections.abc import Iterator

from cvaudit.checks.code._shared import UNVERIFIED
from cvaudit.knowledge.classes import InnerFolds, inner_folds, stopping_argument
from cvaudit.model import Finding, Severity, Subject
from cvaudit.static.facts import CodeFacts, Split, spell
from cvaudit.static.rows import sides_of
from cvaudit.static.values import Const, Estimator, Splitter


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported: set[object] = set()
    for outer, estimator, has_groups in _nestings(facts):
        for inner in estimator.walk():
            causes = {(inner.name, inner.site), (inner.name, (outer.splitter or outer).site)}
            if (inner is outer.estimator and outer.kind == "search") or causes & reported:
                continue
            if verdict := _verdict(facts, outer, inner, has_groups):
                reported |= causes
                yield Finding(
                    "inner-split-leak",
                    *verdict,
                    evidence={"step": inner.name},
                    locations=[
                        facts.at(inner.site, "inner split here"),
                        facts.at(outer.site, "outer split here"),
                    ],
                    subject=Subject("inner folds", inner.name),
                )


def _nestings(facts: CodeFacts) -> Iterator[tuple[Split, Estimator, bool]]:
    """Yield each estimator that is fitted within folds, and whether its fit is given groups."""
    for split in facts.splits:
        if split.estimator:
            yield split, split.estimator, split.forwards_groups
    for training in facts.trainings:
        for side in sides_of(training.sample.rows):
            if side.split:
                yield side.split, training.estimator, training.has_groups


def _verdict(
    facts: CodeFacts, outer: Split, inner: Estimator, has_groups: bool
) -> tuple[Severity, str, str] | None:
    splitter = outer.splitter
    if splitter is None or not (splitter.uses_groups or splitter.forward):
        return None
    what = "the order of time" if splitter.forward else "the groups"
    if argument := stopping_argument(inner.of, inner.arguments):
        by_default = not stopping_argument(inner.of, inner.arguments, rows=0)
        off = False if argument == "early_stopping" else None
        when = ", above 10,000 rows," if by_default else ""
        return (
            "note",
            f"{inner.name}{when} stops early on a shuffled tenth of its rows, which ignores {what}. "
            "That harms the tuning, not the outer score.",
            f"Set {argument}={off}, and tune the number of rounds.",
        )
    cv = inner.options.get("cv")
    if not (folds := inner_folds(inner.of, inner.arguments)) or "**" in inner.options:
        return None
    groups = spell(outer.groups, "groups")
    passing = f'params={{"groups": {groups}}}'
    if outer.kind == "folds":
        passing = "the training part's groups to its fit"
    elif not facts.routes_metadata:
        passing = f"both groups={groups} and {passing}"
    if isinstance(cv, Splitter) and cv.uses_groups:
        if has_groups or outer.kind == "search":
            return None
        return (
            "error",
            f"The {cv.name} inside {inner.name} never receives the groups, so every fit will fail.",
            f"Pass {passing}.",
        )
    is_plain = cv is None or isinstance(cv, Const)
    if not is_plain and not (isinstance(cv, Splitter) and not (cv.forward and splitter.forward)):
        return None
    return (
        "note" if folds.built_in else "warning",
        f"{inner.name} makes its own folds, which ignore {what}.",
        _fix(inner, folds, splitter, passing),
    )


def _fix(inner: Estimator, folds: InnerFolds, outer: Splitter, passing: str) -> str:
    if not folds.groups or (outer.forward and folds.partition):
        return f"{inner.name} cannot take such a splitter. Make its inner folds in a loop of your own."
    if outer.forward:
        return f"Give it cv=TimeSeriesSplit(3) {UNVERIFIED}."
    if inner.of.is_among("searches"):
        return f"Give it cv=GroupKFold(3) {UNVERIFIED}, and pass {passing}."
    return f"Give it cv=GroupKFold(3) {UNVERIFIED}, turn metadata routing on, and pass the groups in params."
