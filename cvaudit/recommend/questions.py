"""What the folds could be asked to show: how the model does on new entities, on later times, or both."""

from dataclasses import replace
from typing import NamedTuple

from cvaudit.data import Dataset, Entity, Facts, TimeAxis
from cvaudit.words import listing


class Question(NamedTuple):
    entities: list[Entity]
    time: TimeAxis | None
    condition: str = ""  # when this is the one to ask


def questions(facts: Facts) -> list[Question]:
    """Return one question, or two for a panel whose use is open, the likelier first."""
    data, time = facts.data, facts.data.time
    entities = [entity for entity in data.entities if entity.repeats and entity is not data.copies]
    guessed = [entity for entity in entities if entity.is_guess]
    if time is None or not entities or not (guessed or time.is_guess):
        return [Question(data.entities, time)]
    names = listing(entity.name for entity in entities)
    settled = [entity for entity in data.entities if entity not in guessed]
    new = Question(data.entities, None, f"For a new {names} in the same period:")
    later = Question(settled, time, f"For later rows of a known {names}:")
    both = Question(data.entities, time, f"For a new {names} at a later time:")
    if not time.is_guess:
        return [later, both]
    if not guessed:
        return [new, both]
    # A few entities followed for long are mostly forecast. Many, each seen a few times, are a sample.
    fewest = min(entity.count for entity in guessed)
    return [later, new] if facts.is_forward or data.rows / fewest >= fewest else [new, later]


def finer_questions(facts: Facts) -> list[Question]:
    """Return the question about a finer level, such as a new visit of a known patient."""
    data = facts.data
    return [
        Question(
            [entity.finer if other is entity else other for other in data.entities],
            None if data.time is None or data.time.is_guess else data.time,
            f"For a new {entity.finer.name} of a known {entity.name}:",
        )
        for entity in data.entities
        if entity.finer and entity.is_guess
    ]


def as_test_shows(data: Dataset) -> Dataset:
    """Return the data with each declaration that the test rows contradict put right."""
    entities, time = list(data.entities), data.time
    for subject, _, apart, contradicts in data.lessons:
        if contradicts and isinstance(subject, TimeAxis):
            time = subject if apart else None
        elif contradicts and isinstance(subject, Entity):
            entities = [*entities, subject] if apart else [e for e in entities if e is not subject]
    lessons = [lesson._replace(contradicts="") for lesson in data.lessons]
    return replace(data, entities=entities, time=time, lessons=lessons, given_groups=None, _memo={})
