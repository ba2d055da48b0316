from collections.abc import Iterator

from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, Evaluation, Training, spell
from cvaudit.static.rows import Side, held_out_side, share, sides_of
from cvaudit.static.values import constant


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    # A part that some model learns from and is then judged elsewhere is a training part, whatever its place.
    training_parts = {
        side for training in facts.trainings if training.is_judged for side in sides_of(training.sample.rows)
    }
    for evaluation in facts.evaluations:
        training, side = (
            evaluation.training,
            held_out_side(evaluation.sample.rows) or facts.tail_side(evaluation.sample.rows),
        )
        if not training or not side or not evaluation.scored or training.site in reported:
            continue
        is_carried_over = _is_carried_over(training, evaluation, side)
        if not is_carried_over and (side in training_parts or not _has_seen(training, evaluation)):
            continue
        reported.add(training.site)
        model, held = spell(training.model, "The model"), spell(evaluation.sample.node, "the held-out part")
        rest = spell(side.split.parts[0], "") if side.split and side.split.parts else ""
        fix = f"Fit on {rest or 'the training part'} only. Refit on all rows after the scoring, if at all."
        if _is_from_another_split(training, evaluation):
            fix = "Make the second split from the training part of the first, not from the whole table."
        if is_carried_over:
            fix = "With warm_start, each fit keeps what earlier folds taught. Make a new model in each fold."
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


def _is_from_another_split(training: Training, evaluation: Evaluation) -> bool:
    own = sides_of(evaluation.sample.rows)
    return any(side.split and side not in own for side in sides_of(training.sample.rows))


def _is_carried_over(training: Training, evaluation: Evaluation, side: Side) -> bool:
    """Whether one forest is grown further in each fold. A linear model only starts from its old solution."""
    model = training.estimator
    if not side.split or side.split.kind != "folds" or constant(model.options.get("warm_start")) is not True:
        return False
    is_ensemble = any(word in model.name for word in ("Forest", "Trees", "Boosting", "Bagging"))
    return is_ensemble and model.loops is not None and model.loops == side.split.loops != evaluation.loops


def _has_seen(training: Training, evaluation: Evaluation) -> bool:
    if any(isinstance(origin, Evaluation) for origin in training.sample.origins):
        return False  # a fit to another model's predictions may be a mere description of them
    if not training.supervised or evaluation.branch[: len(training.branch)] != training.branch:
        return False
    if evaluation.branch[:1] != training.branch[:1] and evaluation.runs_unseen:
        return False
    if not share(training.sample.rows, evaluation.sample.rows):
        return False
    # Beside a real held-out score, the score of a part that was merged back is just a training score.
    return _is_from_another_split(training, evaluation) or not training.is_judged
