from collections.abc import Iterator

from cvaudit.inputs.source.facts import Choice, CodeFacts, Evaluation, Site, spell
from cvaudit.inputs.source.holdouts import is_held_out
from cvaudit.inputs.source.rows import Rows, held_out_side, share
from cvaudit.model import Finding


def check(facts: CodeFacts) -> Iterator[Finding]:
    judged = [evaluation for evaluation in facts.evaluations if is_held_out(evaluation)]
    last_judged = {
        each.sample.rows: each.serial for each in judged if not facts.comes_from_caller(each.sample.rows)
    }
    reported: set[object] = set()
    for choice in [*facts.choices, *_choices_by_eye(judged)]:
        rows = choice.evaluation.sample.rows
        key = choice.site if choice.score is None and choice.evaluation.watched else (choice.what, rows)
        if key in reported or choice.site in reported or not is_held_out(choice.evaluation):
            continue
        if facts.comes_from_caller(rows) or _has_other_judge(choice.evaluation, last_judged):
            continue
        if (final := _final_score(choice, judged)) is None:
            continue
        reported |= {key, choice.site}
        held = spell(choice.evaluation.sample.node, "The held-out part")
        training = choice.evaluation.training
        rest = spell(training.sample.node if training else None, "the training rows")
        yield Finding(
            "test-set-reuse",
            "warning",
            f"{held} chooses {choice.what} and also gives the final score, which is therefore too good.",
            f"Choose on a validation part of {rest}, or by cross-validating it. Score the choice once.",
            evidence={"chooses": choice.what},
            locations=[facts.at(choice.site, "chosen here"), facts.at(final, "scored here")],
        )


def _has_other_judge(chooser: Evaluation, last_judged: dict[Rows, int]) -> bool:
    later = (rows for rows, serial in last_judged.items() if serial > chooser.serial)
    return any(not share(chooser.sample.rows, rows) for rows in later)


def _choices_by_eye(judged: list[Evaluation]) -> Iterator[Choice]:
    """A loop tries settings, and the user copies the best of them into the next cell."""
    for evaluation in judged:
        loop = evaluation.training and evaluation.training.estimator.tuned_in
        if loop and evaluation.scored and not evaluation.watched:
            yield Choice(evaluation.scored, "the best of several models", evaluation)


def _final_score(choice: Choice, judged: list[Evaluation]) -> Site | None:
    chooser = choice.evaluation
    if chooser.watched:
        assert chooser.training
        again = [each for each in chooser.training.evaluations if not each.watched]
        return next(
            (each.scored for each in again if each.scored and each.sample.rows == chooser.sample.rows), None
        )
    side = held_out_side(chooser.sample.rows)
    if (
        side
        and side.split
        and (side.split.kind == "folds" or set(side.split.loops) & set(chooser.loops[-1:]))
    ):
        return None  # the turns of the loop are scored on different rows
    for later in judged:
        if later.scored and later.sample.rows == chooser.sample.rows:
            if choice in later.choices:
                return later.choices[choice]
            if later.serial > chooser.serial and _is_the_winner(choice, later):
                return later.scored
    return choice.shown


def _is_the_winner(choice: Choice, later: Evaluation) -> bool:
    chooser = choice.evaluation
    if choice.what == "the threshold" or not chooser.training or not later.training or later.watched:
        return False
    loop = (
        chooser.training.estimator.tuned_in if choice.score is None else chooser.loops and chooser.loops[-1]
    )
    if loop in later.loops or later.training.estimator.tuned_in not in (None, loop):
        return False
    return later.training.estimator.name == chooser.training.estimator.name
