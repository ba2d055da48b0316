"""Follows predictions to their scores, and scores to the choices made with them."""

from collections.abc import Callable, Iterable

from cvaudit.static.facts import Choice, Evaluation, ModelInput, Score, Site
from cvaudit.static.flow import Call, Flow
from cvaudit.static.values import Data, Items, Value, carrying, origins_of


def scored(flow: Flow, values: Iterable[Value], site: Site, is_curve: bool = False) -> Data:
    """Return the score of the predictions among these values."""
    origins, scores = origins_of(values), []
    for evaluation in origins:
        if isinstance(evaluation, Evaluation):
            evaluation.scored = evaluation.scored or site
            evaluation.choices |= {origin: site for origin in origins if isinstance(origin, Choice)}
            evaluation.last_score = Score(site, evaluation, flow.loops, is_curve)
            scores.append(evaluation.last_score)
    return carrying(scores or [origin for origin in origins if isinstance(origin, Score)])


def compare_with_labels(flow: Flow, operands: Iterable[Value], site: Site) -> None:
    """Notice a score that is written by hand, such as `predicted - actual`."""
    tables = [operand for operand in operands if isinstance(operand, Data) and operand.rows]
    predicted = [table for table in tables if _is_predicted(table)]
    if len(tables) == 2 and len(predicted) == 1:
        scored(flow, predicted, site)


def choose(flow: Flow, values: Iterable[Value], site: Site, by_comparison: bool = False) -> list[Choice]:
    """Record that the best of some scores is picked here."""
    if not flow.facts.evaluations:
        return []
    choices: dict[object, Choice] = {}
    scores = [origin for origin in origins_of(values) if isinstance(origin, Score)]
    for score in sorted(scores, key=lambda score: (score.site, score.evaluation.serial)):
        evaluation = score.evaluation
        if score.is_curve and not by_comparison:
            what = "the threshold"
        elif score.loops and not score.is_curve:
            what = (
                "the threshold" if len(score.loops) > len(evaluation.loops) else "the best of several models"
            )
        else:
            continue
        choices.setdefault((what, evaluation.sample.rows), Choice(site, what, evaluation, score))
    for choice in choices.values():
        choice.by_comparison = by_comparison
    flow.facts.choices += choices.values()
    return list(choices.values())


def show(flow: Flow, values: Iterable[Value], site: Site) -> None:
    """Note that the best score of a loop is printed, now that the loop has ended."""
    if not flow.facts.choices:
        return
    origins = origins_of(values)
    for choice in flow.facts.choices[-20:]:
        score = choice.score
        if score and score.loops and score.loops[-1] not in flow.loops and score in origins:
            is_the_best = choice in origins or choice.by_comparison
            choice.shown = choice.shown or (site if is_the_best else None)


def metric(call: Call) -> Value:
    tables = [value for value in call.values if isinstance(value, Data) and value.rows]
    predicted = [table for table in tables if _is_predicted(table)]
    if len(predicted) == len(tables) > 1:  # two models' agreement
        return Data()
    if not predicted and len(tables) > 1:
        _presume_a_model(call, tables[1])
    return scored(call.flow, call.values, call.site)


def _is_predicted(table: Data) -> bool:
    return any(isinstance(origin, Evaluation) for origin in table.origins)


def _presume_a_model(call: Call, guesses: Data) -> None:
    """Notice the score of a hand-written model on the tail of a table."""
    if side := call.flow.facts.tail_side(guesses.rows):
        evaluation = Evaluation(call.site, None, ModelInput(guesses.rows, guesses.origins, None))
        evaluation.scored, evaluation.presumed = call.site, side
        call.flow.facts.evaluations.append(evaluation)


def _curve(call: Call) -> Value:
    return Items([scored(call.flow, call.values, call.site, is_curve=True)] * 3)


SCORING_FUNCTIONS: dict[str, Callable[[Call], Value]] = {"curve": _curve, "metric": metric}
