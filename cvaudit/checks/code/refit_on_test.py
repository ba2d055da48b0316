from collections.abc import Iterator

from cvaudit.checks.code._shared import LEARNING, by_cause, part_names
from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, spell
from cvaudit.static.values import lessons


def check(facts: CodeFacts) -> Iterator[Finding]:
    pairs = [
        (lesson, holdout)
        for holdout in (*facts.holdouts, *facts.submissions)
        for lesson in holdout.taught_by_held_rows_alone(*LEARNING)
        # Filling a few gaps of a submission from its own rows touches no score, and hardly a prediction.
        if holdout.is_judged or lesson.kind in ("step", "selector")
    ]
    for (lesson, *_), holdout in by_cause(pairs):
        assert holdout.training
        training, held = part_names(holdout)
        held = spell(lesson.data, held)
        if lesson.kind in ("step", "selector"):
            step = spell(lesson.step, "the fitted step")
            message = f"{lesson.name} is fitted on the held-out rows"
            fix = f"Fit on {training} only, and call {step}.transform({held}) here."
            if step == "the fitted step":
                fix = f"Keep the {lesson.name} that was fitted on {training}, and call its transform here."
        else:
            message = f"The {lesson.name} is computed from the held-out rows"
            fix = f"Compute it once, from {training}, and apply that same result to {held}."
        twins = [
            each.site for each in lessons(holdout.training.origins, lesson.kind) if each.name == lesson.name
        ]
        second = facts.at(holdout.site, "split here" if holdout.is_cut else "used here")
        if twins and min(twins) != lesson.site:
            second = facts.at(min(twins), "first fitted here")
        yield Finding(
            "refit-on-test",
            "warning",
            f"{message}, so they are prepared differently from the rows that the model learned from.",
            fix,
            columns=sorted(lesson.columns),
            evidence={"steps": [lesson.name]},
            locations=[facts.at(lesson.site, "fitted on held-out rows here"), second],
        )
