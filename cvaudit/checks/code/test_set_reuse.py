from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from cvaudit.model import Finding
from cvaudit.static.facts import Choice, CodeFacts, Evaluation, Site, spell
from cvaudit.static.rows import Rows, held_out_side, share

_MOST_LATER = 200  # evaluations to look through after a choice


def check(facts: CodeFacts) -> Iterator[Finding]:
    by_rows: dict[Rows, list[Evaluation]] = defaultdict(list)
    for evaluation in facts.judged:
        if not facts.comes_from_caller(evaluation.sample.rows):
            by_rows[evaluation.sample.rows].append(evaluation)
    latest_first = sorted(
        (each[-1] for each in by_rows.values() if not each[-1].watched), key=lambda each: -each.serial
    )
    reported: set[object] = set()
    for choice in [*facts.choices, *_choices_by_eye(facts.judged)]:
        rows = choice.evaluation.sample.rows
        key = choice.site if choice.score is None and choice.evaluation.watched else (choice.what, rows)
        if key in reported or choice.site in reported or not choice.evaluation.is_judged:
            continue
        if rows not in by_rows or _has_other_judge(choice.evaluation, latest_first):
            continue
        if (final := _final_score(choice, by_rows[rows])) is None:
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


def _has_other_judge(chooser: Evaluation, latest_first: list[Evaluation]) -> bool:
    later = takewhile(lambda each: each.serial > chooser.serial, latest_first[:_MOST_LATER])
    return any(not share(chooser.sample.rows, each.sample.rows) for each in later)


def _choices_by_eye(judged: list[Evaluation]) -> Iterator[Choice]:
    """A loop tries settings, and the user copies the best of them into the next cell."""
    for evaluation in judged:
        loop = evaluation.training and evaluation.training.estimator.tuned_in
        if loop and evaluation.scored and not evaluation.watched:
            yield Choice(evaluation.scored, "the best of several models", evaluation)


def _final_score(choice: Choice, on_same_rows: list[Evaluation]) -> Site | None:
    chooser = choice.evaluation
    start = bisect_left(on_same_rows, chooser.serial, key=lambda each: each.serial)
    scored = [each for each in on_same_rows[start : start + _MOST_LATER] if each.scored and not each.watched]
    if chooser.watched:
        return next((each.scored for each in scored if each.training is chooser.training), None)
    side = held_out_side(chooser.sample.rows)
    if (
        side
        and side.split
        and (side.split.kind == "folds" or set(side.split.loops) & set(chooser.loops[-1:]))
    ):
        return None  # the turns of the loop are scored on different rows
    for later in scored:
        if choice in later.choices:
            return later.choices[choice]
        if later is not chooser and _is_the_winner(choice, later):
            return later.scored
    last = chooser.last_score
    if choice.what == "the threshold" and choice.by_comparison and last and last.loops == chooser.loops:
        return last.site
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
    was_kept = choice.by_comparison and loop in later.training.loops
    return was_kept or later.training.estimator.name == chooser.training.estimator.name
