"""Candidates that validate as far from training as the model will predict."""

from collections.abc import Iterator

from cvaudit.data import Entity, Facts, TimeAxis
from cvaudit.infer.places import regions, splitter_arguments
from cvaudit.recommend.forward import forward_candidates
from cvaudit.recommend.grouped import group_candidates, linked_groups
from cvaudit.recommend.snippet import Candidate
from cvaudit.words import listing


def with_regions(facts: Facts, entities: list[Entity], time: TimeAxis | None) -> list[Entity]:
    """Add the clusters of places, if they must be held out. Forward folds may well keep their places."""
    places = facts.places
    if places is None or not places.rule_out_shuffling or (time and places.is_guess):
        return entities
    return [*entities, facts.data.once(regions, places)]


def spatial_candidates(
    facts: Facts, entities: list[Entity], time: TimeAxis | None, wanted: int
) -> Iterator[Candidate]:
    if (places := facts.places) is None or (held := with_regions(facts, entities, time)) is entities:
        return
    if time:
        yield from forward_candidates(time, held, wanted)
        return
    lines, given = linked_groups(entities)
    given["coords"] = places.code, places.coordinates
    if places.test is not None:
        given["test_coords"] = places.test_code, places.test
    others = "the test rows are" if places.like_test else "the rest of the area is"
    reason = f"Whole clusters of places are held out, so that validation is as far from training as {others}."
    reason += f" Each {listing(e.name for e in entities)} stays on one side." if entities else ""
    for folds in range(wanted, 1, -1):
        call = f"SpatialSplit(n_splits={folds}, {splitter_arguments(places, 'coords', 'test_coords')})"
        yield Candidate(f"SpatialSplit(n_splits={folds})", reason, f"{lines}cv = {call}", given)
    yield from group_candidates(facts, held, wanted)
