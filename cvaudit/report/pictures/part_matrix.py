"""What each part of a split shares with each part before it, and what a contest's test rows share."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np

from cvaudit.data import Array, Entity, Facts, Target, TimeAxis
from cvaudit.data.parts import Parts
from cvaudit.data.places import MUCH_FURTHER, Places
from cvaudit.model import Finding, Subject
from cvaudit.report.pictures.result import PartMatrix, PartPair
from cvaudit.words import count, percent, plural

Compare = Callable[[Array, Array], tuple[str, bool]]  # the rows of an earlier and a later part
_MOST_ENTITIES = 3


def part_matrix(facts: Facts, parts: Parts, findings: list[Finding]) -> PartMatrix:
    rows = [np.flatnonzero(parts.codes == part) for part in range(len(parts.names))]
    alarming = {finding.subject for finding in findings if finding.is_alarm}
    columns, pairs = list(_columns(facts)), []
    for earlier, later in combinations(range(len(rows)), 2):
        cells = [compare(rows[earlier], rows[later]) for _, _, compare in columns]
        faults = [
            is_off and subject in alarming
            for (_, is_off), (_, subject, _) in zip(cells, columns, strict=True)
        ]
        pairs.append(PartPair(parts.names[later], parts.names[earlier], [text for text, _ in cells], faults))
    sizes = {name: len(own) for name, own in zip(parts.names, rows, strict=True)}
    return PartMatrix(sizes, [heading for heading, _, _ in columns], pairs)


def _columns(facts: Facts) -> Iterator[tuple[str, Subject | None, Compare]]:
    copies, target = facts.structure.copies, facts.data.target
    for entity in [each for each in facts.entities if each is not copies][:_MOST_ENTITIES]:
        yield f"same {entity.name}", entity.subject, partial(_shared, entity)
    if copies:
        yield "copies", copies.subject, partial(_shared, copies)
    elif not facts.structure.doubt():
        yield "copies", None, lambda earlier, later: ("none", False)
    if facts.time:
        yield "not later", facts.time.subject, partial(_not_later, facts.time)
    if facts.places:
        yield "distance", facts.places.subject, partial(_distance, facts.places)
    if target and target.is_classes:
        yield "classes", Subject("target", target.columns[0]), partial(_classes, target)


def _share(rows: int, among: int) -> tuple[str, bool]:
    return f"{percent(rows / among)} ({rows:,})" if rows else "none", bool(rows)


def _shared(entity: Entity, earlier: Array, later: Array) -> tuple[str, bool]:
    known = later if entity.known is None else later[entity.known[later]]
    is_seen = np.bincount(entity.codes[earlier], minlength=entity.count) > 0
    return _share(int(is_seen[entity.codes[known]].sum()), len(later))


def _not_later(time: TimeAxis, earlier: Array, later: Array) -> tuple[str, bool]:
    before, after = time.values[time.dated(earlier)], time.values[time.dated(later)]
    return _share(int((after <= before.max()).sum()), len(later)) if len(before) else ("no times", False)


def _distance(places: Places, earlier: Array, later: Array) -> tuple[str, bool]:
    if not len(found := places.sites.validation_distances([(earlier, later)])):
        return "no places", False
    return places.spell(median := float(np.median(found))), places.wanted > MUCH_FURTHER * median


def _classes(target: Target, earlier: Array, later: Array) -> tuple[str, bool]:
    before, after = target.counts(earlier), target.counts(later)
    new, lacking = int(((before == 0) & (after > 0)).sum()), int(((before > 0) & (after == 0)).sum())
    if new or lacking:
        return ", ".join([f"{new:,} new"] * bool(new) + [f"{lacking:,} missing"] * bool(lacking)), True
    apart = round(100 * float(np.abs(before / len(earlier) - after / len(later)).max()))
    return f"{count(apart, 'point')} apart" if apart else "same shares", apart > 10


def shared_with_test(facts: Facts) -> Iterator[str]:
    """Folds imitate a contest's test rows, so no rule objects to the entities that those share."""
    for subject, new, *_ in facts.structure.test_relations:
        if isinstance(subject, Entity) and new <= 0.99 and not facts.data.test_is_own:
            yield (
                f"{percent(1 - new).capitalize()} of the test rows have their {subject.name} in the training"
                f" rows, so a score on them does not hold for unseen {plural(subject.name)}."
            )
