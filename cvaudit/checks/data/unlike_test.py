from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.checks.data._overlap import count_overlap
from cvaudit.data import Entity, Facts, TimeAxis
from cvaudit.data.dataset import Lesson
from cvaudit.data.facts import time_order
from cvaudit.data.spans import spell_span
from cvaudit.model import Finding, NotChecked
from cvaudit.words import listing, percent


def check(facts: Facts) -> Results:
    data = facts.data
    if data.test is None:
        yield NotChecked(f"No test rows were given with {'test=' if data.origin == 'python' else '--test'}.")
        return
    if doubt := data.doubts.get("unlike-test") or (None if facts.folds.usable else NO_FOLDS):
        yield doubt
        return
    for lesson in data.lessons:
        subject = lesson.subject
        compared = (
            _entity(facts, lesson, subject) if isinstance(subject, Entity) else _time(facts, lesson, subject)
        )
        yield from _findings(lesson, *compared)
    if (
        (time := data.time)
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
        )
    learned = [lesson.subject for lesson in data.lessons]
    subjects: list[Entity | TimeAxis | None] = [*data.entities, data.time]
    if unknown := [s.name for s in subjects if s and s is not data.copies and s not in learned]:
        yield NotChecked(
            f"The test rows do not show how they stand to the training rows in {listing(unknown)}."
        )
    elif not set(data.test.names).intersection(data.table.names):
        yield NotChecked("The test rows share no column with the training rows.")


def _entity(facts: Facts, lesson: Lesson, entity: Entity) -> tuple[bool, str, str]:
    """Return whether the folds keep the entity apart, what the test rows do, and what the folds do."""
    known = count_overlap(facts, entity).share
    apart = known < (0.02 if lesson.apart else (1 - lesson.share) / 2)
    test = f"{percent(1 - lesson.share)} of the test rows have a {entity.name} that is in the training rows"
    return apart, test, f"{percent(known)} of validation rows do"


def _time(facts: Facts, lesson: Lesson, time: TimeAxis) -> tuple[bool, str, str]:
    orders = time_order(time, facts.folds)
    apart = bool(orders) and not any(order.later for order in orders)
    test = f"{percent(lesson.share)} of the test rows come after the training rows in {time.name}"
    return apart, test, "every validation part does" if apart else "validation rows are mixed with them"


def _findings(lesson: Lesson, apart: bool, test: str, folds: str) -> Results:
    subject, option = lesson.subject, lesson.contradicts
    evidence = {"test_share": lesson.share, "contradicts": option or None}
    drop = f"Leave out {option}, unless these test rows are not what the model will meet."
    # Where the test rows agree with what is known, folds that are too loose are the other rules' finding.
    if apart != lesson.apart and (apart or option):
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
        )
    elif option:
        message = f"The test rows contradict {option}: {test}."
        yield Finding("unlike-test", "warning", message, drop, subject.columns, evidence)
