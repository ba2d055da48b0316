"""Choices made with scores: a comparison, a maximum, the top of a sorted list, or a search's objective."""

import ast
from collections.abc import Callable, Iterable

from cvaudit.static.facts import (
    BestOf,
    BestScore,
    Choice,
    Evaluation,
    Loop,
    ModelInput,
    Origin,
    Score,
    Site,
    Tuned,
)
from cvaudit.static.flow import Call, Flow
from cvaudit.static.libraries.scoring import scored, scores_in
from cvaudit.static.parts import name_rows
from cvaudit.static.roles import names_best, names_count, names_in, names_score, role_in
from cvaudit.static.rows import held_out_side, share
from cvaudit.static.values import (
    Const,
    Data,
    Function,
    Items,
    Partial,
    Value,
    as_data,
    carrying,
    leaves,
    origins_of,
)

SEVERAL_MODELS = "the best of several models"


def summed_up(value: Value) -> list[Score]:
    """Return the scores that a value holds as numbers, and not row by row."""
    return [
        score
        for leaf in leaves(value)
        for score in scores_in(leaf)
        if all(part.table != score.evaluation.sample.rows[0].table for part in as_data(leaf).rows)
    ]


def _candidates(flow: Flow, score: Score, by_comparison: bool) -> Loop | None:
    """Return the loop whose turns the choice is between."""
    running = [loop for loop in score.loops if loop in flow.loops]
    if by_comparison and running and running[-1] is flow.loops[-1]:
        return running[-1]
    return score.listed_in or (running[-1] if by_comparison and running else None)


def _what(score: Score, loop: Loop | None) -> str:
    evaluation = score.evaluation
    if loop and loop not in evaluation.loops and not evaluation.watched:
        return "the threshold"
    if loop and loop.is_search:
        return "the settings of the model"
    made_in = evaluation.training.estimator.loops if evaluation.training else None
    is_one_model = loop and (evaluation.watched or evaluation.is_network) and loop not in (made_in or ())
    return "the best epoch" if is_one_model else SEVERAL_MODELS


def _is_over_batches(loop: Loop, score: Score) -> bool:
    return loop.folds is None and any(
        as_data(each).rows == score.evaluation.sample.rows for each in loop.variables
    )


def choose(flow: Flow, values: Iterable[Value], site: Site, by_comparison: bool = False) -> list[Choice]:
    """Record that the best of some scores is picked here."""
    if not flow.facts.evaluations:
        return []
    choices: dict[object, Choice] = {}
    scores = {score for value in values for score in summed_up(value)}
    for score in sorted(scores, key=lambda score: (score.site, score.evaluation.serial)):
        evaluation, loop = score.evaluation, _candidates(flow, score, by_comparison)
        is_among_others = not _is_over_batches(loop, score) if loop else _has_rival(score, scores)
        is_along_curve = score.is_curve and not by_comparison
        if not is_along_curve and not (is_among_others and (not score.is_curve or loop in evaluation.loops)):
            continue
        choice = Choice(site, "the threshold" if is_along_curve else _what(score, loop), evaluation, score)
        choice.loop, choice.by_comparison, choice.in_trial = loop, by_comparison, flow.in_trial
        choice.is_kept = by_comparison or bool(loop and loop.is_search)
        choices.setdefault((choice.what, evaluation.sample.rows), choice)
        evaluation.scored = evaluation.scored or score.site
    flow.facts.choices += choices.values()
    return list(choices.values())


def compare_scores(flow: Flow, values: list[Value], nodes: list[ast.expr], site: Site) -> list[Choice]:
    """Record a choice where a score is compared with another, or with the best so far."""
    if not (flow.loops or flow.facts.evaluations) or any(isinstance(node, ast.Constant) for node in nodes):
        return []
    is_score = [bool(summed_up(value)) for value in values]
    is_running = any(map(names_best, nodes)) or any(as_data(value).is_carried for value in values)
    if not all(is_score) and not (is_running and (any(is_score) or any(map(names_best, nodes)))):
        return []
    meets_the_best = any("best" in name.lower() for node in nodes for name in names_in(node))
    scores = values if any(is_score) else [_by_its_name(flow, node, site, meets_the_best) for node in nodes]
    choices = choose(flow, scores, site, by_comparison=True)
    for choice in choices:
        choice.is_kept = is_running  # else it may only count wins, until it is seen to keep something
    return choices


def _by_its_name(flow: Flow, node: ast.expr, site: Site, meets_the_best: bool) -> Value:
    """Return the score that `val_loss` stands for, where the way from the predictions to it was lost."""
    spelled = "_".join(names_in(node))
    is_score = names_score(spelled, loosely=True) or (meets_the_best and spelled and not names_count(spelled))
    if not flow.loops or not is_score or names_best(node):
        return Data()
    role = role_in(spelled)
    recent = [
        each for each in flow.facts.evaluations[-20:] if flow.loops[-1] in each.loops and each.is_network
    ]
    held = [each for each in recent if flow.facts.role_of(each.sample.rows) in ("validation", "test")]
    own = [each for each in held if flow.facts.role_of(each.sample.rows) == role] or held
    if role == "test" and not own:
        own = [_unseen_test(flow, site)]
    if role == "train" or len({each.sample.rows for each in own}) != 1:
        return Data()
    return scored(flow, [carrying(own[-1:])], site)


def _unseen_test(flow: Flow, site: Site) -> Evaluation:
    rows = flow.new_table()
    name_rows(flow, "test", rows, site.line)
    evaluation = Evaluation(site, None, ModelInput(rows.rows, rows.origins, None))
    evaluation.is_network, evaluation.loops = True, flow.loops
    flow.facts.evaluations.append(evaluation)
    return evaluation


def history_by_its_name(flow: Flow, history: Value, node: ast.expr, site: Site) -> Value:
    """Take `test_accuracies` at its name, where its rows were lost and seem to be the training rows."""
    spelled, scores = "_".join(names_in(node)), summed_up(history)
    is_lost = scores and all(flow.facts.role_of(each.evaluation.sample.rows) == "train" for each in scores)
    if not is_lost or role_in(spelled) != "test" or not names_score(spelled):
        return history
    score = Score(site, _unseen_test(flow, site), scores[0].loops, is_curve=False)
    score.listed_in = scores[0].listed_in
    return carrying([score])


def _has_rival(score: Score, scores: set[Score]) -> bool:
    own = score.evaluation
    return any(
        other.evaluation.training is not own.training and share(other.evaluation.sample.rows, own.sample.rows)
        for other in scores
    )


def best_of_folds(flow: Flow, values: Iterable[Value], site: Site, by_comparison: bool) -> list[BestOf]:
    """Notice the best of some scores that a loop cross-validated, which is a search written by hand."""
    tried = (each for each in origins_of(values) if isinstance(each, Tuned) and each.loop)
    return [BestOf(site, each) for each in tried if (each.loop in flow.loops) == by_comparison][:1]


def chosen(value: Value, choices: Iterable[Origin]) -> Value:
    """Return a value that is kept because of these choices."""
    if not (choices := list(choices)):
        return value
    if isinstance(value, Items):
        items = [chosen(each, choices) if isinstance(each, Data) else each for each in value.items]
        return Items(items, value.exact, value.keys and list(value.keys))
    if isinstance(value, Data) and not value.model:
        return value.plus(choices)
    return carrying(choices) if isinstance(value, Const) else value


def guarding(condition: Value) -> list[Choice]:
    return [origin for origin in condition.origins if isinstance(origin, Choice) and origin.by_comparison]


def top_of(flow: Flow, ranked: Value, key: Value, item: Value, site: Site) -> Value:
    """Return an item of a list, which is a choice if it is the first or the last of sorted scores."""
    key = key.items[0] if isinstance(key, Items) and key.items else key
    if not ranked.is_ranked or not isinstance(key, Const) or key.value not in (0, -1):
        return item
    choices = choose(flow, [ranked], site)
    for choice in choices:
        choice.is_kept = True
    return chosen(item, choices)


def show(flow: Flow, values: Iterable[Value], site: Site) -> None:
    """Note that a best score is printed or logged, now that all the candidates have been tried."""
    if not flow.facts.choices and not flow.facts.splits:
        return
    origins = origins_of(values)
    for best in origins:
        if isinstance(best, BestOf) and best.search in origins and best.search.loop not in flow.loops:
            flow.facts.best_scores.append(BestScore(site, "The best cross-validated score", best.search))
    shown = {origin.evaluation.sample.rows for origin in origins if isinstance(origin, Score)}
    for choice in origins:
        if isinstance(choice, Choice) and choice.evaluation.sample.rows in shown:
            choice.is_kept |= choice.by_comparison
            is_a_mere_extreme = choice.score and choice.score.is_curve and not choice.is_kept
            choice.shown = choice.shown or (None if choice.loop in flow.loops or is_a_mere_extreme else site)


class Study(Value):
    """The result of a search by Optuna, hyperopt or the like."""

    def __init__(self) -> None:
        self.best = Data()


def run_search(call: Call, objective: Value | None, study: Study) -> Value:
    flow = call.flow
    if not isinstance(objective, Function | Partial):
        return study
    with flow.looping(call.site) as loop:
        loop.is_search = True
        result = flow.invoke(objective, call.passing(Data()))
        for score in scores_in(result):
            score.listed_in = loop
    found = [origin for origin in result.origins if isinstance(origin, Score | Tuned)]
    sides = (held_out_side(score.evaluation.sample.rows) for score in scores_in(result))
    found += [
        Tuned(call.site, side.split.sample, None)
        for side in sides
        if side and side.split and side.split.kind == "folds"
    ]
    study.best = carrying([*found, *choose(flow, [carrying(found)], call.site)])
    return study


def study_attribute(flow: Flow, study: Study, name: str, site: Site) -> Value:
    if name in ("best_trial", "max"):
        return study
    if name not in ("best_value", "value", "fun"):
        return study.best.without(scores_in(study.best))
    for origin in study.best.origins:
        if isinstance(origin, Tuned):
            flow.facts.best_scores.append(BestScore(site, "The study's best value", origin))
    return study.best


def _search(call: Call) -> Value:
    study = Study()
    run_search(call, call.arg(0, "fn", "func", "f", "fun"), study)
    return study.best.without(scores_in(study.best)) if call.name == "fmin" else study


CHOOSING_FUNCTIONS: dict[str, Callable[[Call], Value]] = {"search": _search, "study": lambda call: Study()}
