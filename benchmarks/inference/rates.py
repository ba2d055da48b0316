"""Judges what was inferred against the labels, and prints the rates."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from corpus import Case

from cvaudit.data import Entity, Structure


class Judged(NamedTuple):
    case: Case
    faults: list[str]
    asks: bool  # whether there is a note that asks


def judge(case: Case, structure: Structure) -> Judged:
    """A table is right when all its labelled structure warns, by a listed column, and nothing else does."""
    faults, fair = [], case.defensible
    entities = [entity for entity in structure.entities if entity.kind != "copies"]
    if case.groups and not any(_is_listed(case, entity) for entity in entities):
        faults.append(f"entity {entities[0].columns}" if entities else "missed the entity")
    elif case.has_groups and not structure.entities:
        faults.append("missed the groups")
    elif not case.has_groups:
        for entity in entities:
            if not (set(entity.columns) <= fair if entity.columns else fair) and "<groups>" not in fair:
                faults.append(f"false groups {entity.columns or entity.related or entity.name}")
    if case.has_time and not structure.time and "<time>" not in fair:
        faults.append("missed the time")
    elif structure.time and not case.has_time and "<time>" not in fair:
        faults.append(f"false time {structure.time.columns}")
    return Judged(case, faults, bool(structure.possible))


def _is_listed(case: Case, entity: Entity) -> bool:
    """Holding out one part of a composite key keeps its entities whole too."""
    held_out = set(entity.columns)
    return bool(held_out) and any(held_out <= key for key in case.groups)


def print_rates(judged: Iterable[Judged], misses: bool = False) -> None:
    tables, right, asking = Counter(), Counter(), Counter()
    for case, faults, asks in judged:
        family = ("machine learning" if case.is_ml else "Rdatasets") if case.variant == "published" else "all"
        row = (case.variant, family, case.kind)
        tables[row] += 1
        right[row] += not faults
        asking[row] += asks
        if faults and misses:
            print(f"{case.source} {case.path} ({case.kind}, {case.variant}): {'; '.join(faults)}")
    print("| Variant | Tables | Kind | Right | With a note that asks |\n|---|---|---|---|---|")
    for row in sorted(tables, key=lambda row: (row[0] != "published", row)):
        print(f"| {' | '.join(row)} | {right[row]} of {tables[row]} | {asking[row]} |")
