"""What the folds could be asked to show: how the model does on new entities, on later times, or both."""

from dataclasses import replace
from typing import NamedTuple

from cvaudit.data import Entity, Facts, Structure, TimeAxis
from cvaudit.words import listing


class Question(NamedTuple):
    entities: list[Entity]
    time: TimeAxis | None
    condition: str = ""  # when this is the one to ask


def questions(facts: Facts) -> list[Question]:
    """Return one question, or two for a panel whose use is open, the likelier first."""
    data, time = facts.data, facts.time
    entities = [
        entity for entity in facts.entities if entity.repeats and entity is not facts.structure.copies
    ]
    guessed = [entity for entity in entities if entity.is_guess]
    if time is None or not entities or not (guessed or time.is_guess):
        return [Question(facts.entities, time)]
    names = listing(entity.name for entity in entities)
    settled = [entity for entity in facts.entities if entity not in guessed]
    new = Question(facts.entities, None, f"For a new {names} in the same period:")
    later = Question(settled, time, f"For later rows of a known {names}:")
    both = Question(facts.entities, time, f"For a new {names} at a later time:")
    if not time.is_guess:
        return [later, both]
    if not guessed:
        return [new, both]
    # A few entities followed for long are mostly forecast. Many, each seen a few times, are a sample.
    fewest = min(entity.count for entity in guessed)
    return [later, new] if facts.is_forward or data.rows / fewest >= fewest else [new, later]


def as_test_shows(structure: Structure) -> Structure:
    """Return the structure with each declaration that the test rows contradict put right."""
    for subject, _, apart, contradicts in structure.test_relations:
        if contradicts:
            structure = structure.swapping(None, subject) if apart else structure.swapping(subject, None)
    return replace(
        structure, test_relations=tuple(each._replace(contradicts="") for each in structure.test_relations)
    )
