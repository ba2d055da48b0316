from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.checks.data._overlap import count_overlap
from cvaudit.data import Entity, Facts, TimeAxis
from cvaudit.data.facts import time_order
from cvaudit.data.places import MUCH_FURTHER, Places
from cvaudit.data.spans import spell_span
from cvaudit.data.structure import TestSetRelation
from cvaudit.model import Finding, NotApplicable, NotChecked
from cvaudit.words import listing, percent

_HOW_GIVEN = {"python": "test=", "table": "--test", "run": "cvaudit check --test"}


def check(facts: Facts) -> Results:
    data = facts.data
    if data.test is None:
        yield NotApplicable(f"No test rows were given with {_HOW_GIVEN[data.origin]}.")
        return
    if doubt := facts.structure.doubt() or (None if facts.folds.usable else NO_FOLDS):
        yield doubt
        return
    for relation in facts.structure.test_relations:
        subject = relation.subject
        assert isinstance(subject, Entity | TimeAxis)
        compared = (
            _entity(facts, relation, subject)
            if isinstance(subject, Entity)
            else _time(facts, relation, subject)
        )
        yield from _findings(relation, *compared)
    if (
        (time := facts.time)
        and time.gap_like_test
        and facts.goes_forward
        and (short := facts.short_gaps(time))
    ):
        assert time.gap is not None
        yield Finding(
            "unlike-test",
            "warning",
            f"The folds are looser than the test rows: those start at least {spell_span(time.gap)} after the"
            f" training rows end, but validation starts {spell_span(min(short))} after.",
            "Leave the same gap before each validation part.",
            time.columns,
            {"direction": "looser", "gap": spell_span(time.gap), "shortest": spell_span(min(short))},
            subject=time.subject,
        )
    learned = [relation.subject for relation in facts.structure.test_relations]
    if (places := facts.places) and places.like_test:
        learned.append(places)
        yield from _too_far(facts, places)
    subjects = facts.structure.dependences
    if unknown := [s.name for s in subjects if s is not facts.structure.copies and s not in learned]:
        yield NotChecked(
            f"The test rows do not show how they stand to the training rows in {listing(unknown)}."
        )
    elif not set(data.test.names).intersection(data.table.names):
        yield NotChecked("The test rows share no column with the training rows.")


def _too_far(facts: Facts, places: Places) -> Results:
    """Folds that are too near are another rule's finding. Entities or time may explain the distance."""
    found, is_by_place = (
        facts.validation_distance or 0,
        not facts.is_forward and not facts.structure.test_relations,
    )
    if (
        is_by_place
        and not facts.data.test_is_own
        and found > 2 * MUCH_FURTHER * max(places.wanted, places.spacing)
    ):
        test = f"half of the test rows lie within {places.spell(places.wanted)} of a training row"
        folds = f"half of the validation rows are over {places.spell(found)} from any"
        yield from _findings(TestSetRelation(places, 0, False), True, test, folds)


def _entity(facts: Facts, relation: TestSetRelation, entity: Entity) -> tuple[bool, str, str]:
    """Return whether the folds keep the entity apart, what the test rows do, and what the folds do."""
    known = count_overlap(facts, entity).share
    apart = known < (0.02 if relation.apart else (1 - relation.share) / 2)
    test = f"{percent(1 - relation.share)} of the test rows have a {entity.name} that is in the training rows"
    return apart, test, f"{percent(known)} of validation rows do"


def _time(facts: Facts, relation: TestSetRelation, time: TimeAxis) -> tuple[bool, str, str]:
    orders = time_order(time, facts.folds)
    apart = bool(orders) and not any(order.later for order in orders)
    test = f"{percent(relation.share)} of the test rows come after the training rows in {time.name}"
    return apart, test, "every validation part does" if apart else "validation rows are mixed with them"


def _findings(relation: TestSetRelation, apart: bool, test: str, folds: str) -> Results:
    subject, option = relation.subject, relation.contradicts
    evidence = {"test_share": relation.share, "contradicts": option or None}
    drop = f"Leave out {option}, unless these test rows are not what the model will meet."
    # Where the test rows agree with what is known, folds that are too loose are the other rules' finding.
    if apart != relation.apart and (apart or option):
        direction = "stricter" if apart else "looser"
        fix = (
            "The score answers a harder question than the final one. Mix the rows as the test rows are mixed."
            if apart
            else "The score answers an easier question than the final one. Split as the test rows are split."
        )
        yield Finding(
            "unlike-test",
            "warning",
            f"The folds are {direction} than the test rows: {test}, but {folds}.",
            f"{fix} {drop}" if option else fix,
            subject.columns,
            evidence | {"direction": direction},
            subject=subject.subject,
        )
    elif option:
        message = f"The test rows contradict {option}: {test}."
        yield Finding(
            "unlike-test", "warning", message, drop, subject.columns, evidence, subject=subject.subject
        )
