"""Candidates that keep every entity on one side."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cvaudit.data import Array, Entity, Facts
from cvaudit.data.classes import rarest_support
from cvaudit.recommend.snippet import Candidate
from cvaudit.words import count, listing, plural

# Past this many groups, scikit-learn's balancing loops in Python for long, and chance balances well.
_MANY_GROUPS = 10_000
_MOST_CELLS = 10_000_000  # StratifiedGroupKFold keeps a number for each group and class
_LINKED = """\
links = OneHotEncoder().fit_transform(entities)
graph = sparse.bmat([[None, links], [links.T, None]])
groups = connected_components(graph)[1][: len(entities)]  # rows that share any entity"""
_CROSSED = """\
side = entities % {folds}
cv = [
    (np.flatnonzero((side != fold).all(axis=1)), np.flatnonzero((side == fold).all(axis=1)))
    for fold in range({folds})
]"""


def outermost(entities: list[Entity]) -> list[Entity]:
    """Leave out each entity that lies within another, as pupils do in schools."""
    kept: list[Entity] = []
    for entity in sorted((e for e in entities if e.repeats), key=lambda entity: entity.count):
        if not any(entity.lies_within(outer) for outer in kept):
            kept.append(entity)
    return kept


def entity_matrix(entities: list[Entity]) -> tuple[str, Array]:
    """Return the entities' numbers, one column a kind, with the expression that gives them."""
    parts = ", ".join(f"pd.factorize({entity.code}, sort=True)[0]" for entity in entities)
    return f"np.column_stack([{parts}])", np.column_stack([entity.codes for entity in entities])


def linked_groups(entities: list[Entity]) -> tuple[str, dict[str, tuple[str, Any]]]:
    """Return the lines and the given names that define `groups`, which keep all these entities whole."""
    if len(entities) > 1:
        return f"{_LINKED}\n", {"entities": entity_matrix(entities)}
    return "", {"groups": (entities[0].code, entities[0].codes)} if entities else {}


def group_candidates(facts: Facts, entities: list[Entity], wanted: int) -> Iterator[Candidate]:
    names = listing(entity.name for entity in entities)
    if len(entities) == 1:
        (entity,) = entities
        yield from _by_group(facts, entity.codes, wanted, names, {"groups": (entity.code, entity.codes)})
        return
    given = {"entities": entity_matrix(entities)}
    _, linked = Candidate("", "", f"{_LINKED}\ncv = None", given).run(None, None)
    if np.bincount(linked).max() <= facts.data.rows / 2:
        for candidate in _by_group(facts, linked, wanted, names, given):
            yield replace(candidate, body=f"{_LINKED}\n{candidate.body}")
    for folds in range(min(wanted, entities[0].count), 1, -1):
        yield Candidate(
            f"{folds} folds that hold out {names} together",
            f"Each fold validates where {names} are all new, and leaves out rows that mix old and new.",
            _CROSSED.format(folds=folds),
            given,
        )


def _by_group(
    facts: Facts, groups: Array, wanted: int, names: str, given: dict[str, tuple[str, Any]]
) -> Iterator[Candidate]:
    target, total = facts.data.target, int(groups.max()) + 1
    reason = f"Each {names} stays on one side, so the score holds for unseen {plural(names)}."
    if total <= wanted:
        call = "LeaveOneGroupOut()"
        yield Candidate(
            call,
            f"{reason} There are only {total} {plural(names)}, so each is left out in turn.",
            f"cv = {call}",
            given,
        )
    most, limit = min(wanted, total), ""
    classes = target is not None and target.is_classes
    if target and classes and (rarest := rarest_support(facts, groups) or most) < most:
        most = max(rarest, 2)
        limit = f" The rarest class is in {count(rarest, 'group')}, which allows {most} folds."
    own = facts.folds
    chose_strata = own.traits.get("stratifies") and not (own.given_as or own.assumed or total > _MANY_GROUPS)
    for folds in range(most, 1, -1):
        calls = [
            f"GroupKFold(n_splits={folds}{', shuffle=True, random_state=0' if total > _MANY_GROUPS else ''})"
        ]
        if target and classes and target.kind != "multilabel" and total * len(target.classes) <= _MOST_CELLS:
            calls.insert(0 if chose_strata else 1, f"StratifiedGroupKFold(n_splits={folds})")
        fewer = limit if folds == most else f" With more than {folds} folds, one would be short of a class."
        yield from (Candidate(call, reason + fewer, f"cv = {call}", given) for call in calls)
