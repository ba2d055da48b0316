"""The note that asks, for structure whose signs are too weak for a warning."""

from collections.abc import Iterator

from cvaudit.checks.data._overlap import count_overlap
from cvaudit.data import Entity, Facts, TimeAxis
from cvaudit.data.facts import time_order
from cvaudit.model import Finding


def possible_groups(facts: Facts, rule: str, kind: str) -> Iterator[Finding]:
    data = facts.data
    for entity in facts.structure.possible:
        if not isinstance(entity, Entity) or entity.kind != kind or facts.is_forward:
            continue
        if (overlap := count_overlap(facts, entity)).share < 0.02:
            continue
        question = "Do several rows come from one source, such as a patient or a recording?"
        answer = "find its id and hold that out"
        if entity.columns:
            question = f"Will the model meet new values of {entity.name}? It may be an id."
            is_whole = not entity.pattern
            answer = f"pass {data.option('groups', entity.name)}" if is_whole else "hold that part out"
        yield Finding(
            rule,
            "note",
            f"{question} The signs are weak: {entity.evidence}. {overlap.opening} have a row of their group"
            " in training.",
            f"If so, {answer}. If not, pass {data.option('groups')}.",
            entity.columns or entity.related,
            overlap.evidence,
            cause="possible",
            fixable_by_splitter=False,
        )


def possible_time(facts: Facts, rule: str) -> Iterator[Finding]:
    data = facts.data
    for time in facts.structure.possible:
        if isinstance(time, TimeAxis) and any(order.later for order in time_order(time, facts.folds)):
            answer = f"pass {data.option('time', time.name)}" if time.columns else "use forward folds"
            yield Finding(
                rule,
                "note",
                f"Will the model predict later rows? Time may be given by {time.title}, and these folds train"
                f" on later rows. The signs are weak: {time.evidence}.",
                f"If so, {answer}. If not, pass {data.option('time')}.",
                time.columns,
                cause="possible",
                fixable_by_splitter=False,
            )
