from collections.abc import Iterator
from itertools import islice

from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, Evaluation, Training, spell
from cvaudit.static.roles import names_score, role_in
from cvaudit.static.rows import ORDER, ROLE, Rows, Side, held_out_side, is_drawn, share, sides_of
from cvaudit.static.values import Data, constant


def check(facts: CodeFacts) -> Iterator[Finding]:
    yield from _despite_a_split(facts)
    for shuffle, cut in dict(facts.reshuffles).items():
        yield Finding(
            "scored-on-training-rows",
            "error",
            "The dataset is shuffled anew on each pass, so take and skip hold out other rows in each epoch.",
            "Give shuffle reshuffle_each_iteration=False, or shuffle the training part after the cut.",
            locations=[facts.at(shuffle, "shuffled here"), facts.at(cut, "split here")],
        )
    yield from islice(_with_no_split(facts), 1)


def _with_no_split(facts: CodeFacts) -> Iterator[Finding]:
    if facts.splits or facts.judged or any(named.role != "train" for named in facts.named.values()):
        return
    for each in facts.evaluations:
        training, rows = each.training, each.sample.rows
        if not training or not training.sample.labels or training.sample.rows != rows or not each.scored:
            continue
        line = facts.at(each.scored, "scored here")
        # Generated and bundled data serve to illustrate, and their score is no claim.
        is_read = isinstance(table := rows[0].table, tuple) and str(table[0]).startswith("read_")
        is_plain = is_read and not each.is_guess and _has_seen(training, each)
        if is_plain and names_score(line.source.partition("#")[0]) and role_in(line.source) != "train":
            yield Finding(
                "scored-on-training-rows",
                "warning",
                "The only score is of the rows that the model was fitted on, so it says nothing of new rows.",
                "Hold some rows out, or cross-validate.",
                locations=[facts.at(training.site, "fitted here"), line],
            )


def _despite_a_split(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    # A part that some model learns from and is then judged elsewhere is a training part, whatever its place.
    training_parts = {
        side for training in facts.trainings if training.is_judged for side in sides_of(training.sample.rows)
    }
    for evaluation in facts.evaluations:
        training = evaluation.training
        if not training or not evaluation.scored or training.site in reported or evaluation.is_guess:
            continue
        if not (side := _side_set_apart(facts, training, evaluation)):
            continue
        is_carried_over = _is_carried_over(training, evaluation, side)
        is_fold_model = side in sides_of(training.sample.rows) and side not in sides_of(
            evaluation.sample.rows
        )
        if not is_carried_over and (
            (side in training_parts and not is_fold_model) or not _has_seen(training, evaluation)
        ):
            continue
        reported.add(training.site)
        model, held = spell(training.model, "The model"), spell(evaluation.sample.node, "the held-out part")
        rest = spell(side.split.parts[0], "") if side.split and side.split.parts else ""
        fix = f"Fit on {rest or 'the training part'} only. Refit on all rows after the scoring, if at all."
        if side.is_by_range and any(each.is_by_range for each in sides_of(training.sample.rows)):
            fix = "The two ranges overlap. Let the held-out one start where the training one ends."
        if _is_from_another_split(training, evaluation):
            fix = "Make the second split from the training part of the first, not from the whole table."
        if is_carried_over:
            fix = "Each fit keeps what the earlier folds taught. Make a new model in each fold."
        if is_fold_model:
            fix = "Let each model predict only the rows that were held out of it, and score those."
        yield Finding(
            "scored-on-training-rows",
            "error",
            f"{model} is fitted on rows of {held}, and then scored on {held} as if they were unseen.",
            fix,
            locations=[
                facts.at(training.site, "fitted here"),
                facts.at(evaluation.scored, "scored here"),
                facts.at(side.site, "split here"),
            ],
        )


def _side_set_apart(facts: CodeFacts, training: Training, evaluation: Evaluation) -> Side | None:
    """Return the cut which shows that the author takes the scored rows to be unseen."""
    rows, trained = evaluation.sample.rows, sides_of(training.sample.rows)
    if side := held_out_side(rows) or facts.tail_side(rows):
        return side
    if training.carried_across in evaluation.loops and evaluation.is_judged and sides_of(rows):
        return sides_of(rows)[-1]
    if (
        trained
        and (split := trained[-1].split)
        and (rows == split.sample.rows or _is_drawn_from(rows, split.sample.rows))
    ):
        return trained[-1]
    # A slice, a date mask or a sample that is called a test part, where no other kind of cut is in the way.
    differing = set(sides_of(rows)) ^ set(trained)
    last = next((side for side in reversed(sides_of(rows)) if side in differing), None)
    if (
        last is None
        or last.column
        or last.axis == ROLE
        or any(side.axis not in (ORDER, last.axis) for side in differing)
    ):
        return None
    return last if rows in facts.named and facts.named[rows].role != "train" else None


def _is_drawn_from(rows: Rows, whole: Rows) -> bool:
    return is_drawn(rows) and tuple(part._replace(sides=part.sides[:-1]) for part in rows) == whole


def _is_from_another_split(training: Training, evaluation: Evaluation) -> bool:
    own = sides_of(evaluation.sample.rows)
    return any(side.split and side not in own for side in sides_of(training.sample.rows))


def _is_carried_over(training: Training, evaluation: Evaluation, side: Side) -> bool:
    """Whether one network or forest is trained on in each fold. A linear model forgets where it started."""
    model = training.estimator
    if (loop := training.carried_across) and loop in evaluation.loops:
        return loop.folds is side.split and evaluation.is_judged
    if not side.split or side.split.kind != "folds" or constant(model.options.get("warm_start")) is not True:
        return False
    is_ensemble = any(word in model.name for word in ("Forest", "Trees", "Boosting", "Bagging"))
    return is_ensemble and model.loops is not None and model.loops == side.split.loops != evaluation.loops


def _has_seen(training: Training, evaluation: Evaluation) -> bool:
    if any(
        isinstance(origin, Evaluation)
        for origin in training.sample.origins | (training.sample.labels or Data()).origins
    ):
        return False  # a fit to another model's predictions may be a mere description of them
    if not training.supervised or evaluation.branch[: len(training.branch)] != training.branch:
        return False
    if evaluation.branch[:1] != training.branch[:1] and evaluation.runs_unseen:
        return False
    if not share(training.sample.rows, evaluation.sample.rows):
        return False
    # Beside a real held-out score, the score of a part that was merged back is just a training score.
    return (
        _is_from_another_split(training, evaluation)
        or is_drawn(evaluation.sample.rows)
        or not training.is_judged
    )
