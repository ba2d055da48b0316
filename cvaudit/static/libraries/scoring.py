"""Follows predictions to their scores."""

from collections.abc import Callable, Iterable
from copy import copy

from cvaudit.static.facts import Choice, Evaluation, ModelInput, Score, Site
from cvaudit.static.flow import Call, Flow
from cvaudit.static.roles import names_score
from cvaudit.static.rows import Rows, held_out_side, sides_of
from cvaudit.static.values import Data, Items, Value, carrying, leaves, origins_of


def scores_in(value: Value) -> list[Score]:
    return [origin for origin in value.origins if isinstance(origin, Score)]


def _part(flow: Flow, evaluation: Evaluation, rows: Rows) -> Evaluation:
    """Return the evaluation of those rows alone, where all are predicted and only some are compared."""
    whole = evaluation.sample.rows
    if len(rows) != 1 or len(whole) != 1 or rows[0].table != whole[0].table:
        return evaluation
    added = [side for side in sides_of(rows) if side not in sides_of(whole)]
    if not any(side.sets_apart for side in added) or not {*sides_of(whole)} <= {*sides_of(rows)}:
        return evaluation
    if rows not in evaluation.parts:
        part = evaluation.parts[rows] = copy(evaluation)
        part.sample, part.parts, part.choices = evaluation.sample._replace(rows=rows), {}, {}
        part.scored, part.presumed = None, held_out_side(rows)
        flow.facts.evaluations.append(part)
    return evaluation.parts[rows]


def scored(
    flow: Flow, values: Iterable[Value], site: Site, is_curve: bool = False, is_sure: bool = True
) -> Data:
    """Return the score of the predictions among these values. One that is not sure counts once it chooses."""
    tables = [leaf for leaf in leaves(Items(list(values))) if isinstance(leaf, Data)]
    origins, scores = origins_of(tables), []
    predicted = {
        _part(flow, origin, table.rows)
        for table in tables
        for origin in table.origins
        if isinstance(origin, Evaluation)
    }
    for evaluation in predicted:
        scores.append(Score(site, evaluation, flow.loops, is_curve))
        if is_sure:
            evaluation.scored, evaluation.last_score = evaluation.scored or site, scores[-1]
            evaluation.choices |= {origin: site for origin in origins if isinstance(origin, Choice)}
    return carrying(scores or [origin for origin in origins if isinstance(origin, Score)])


def compare_with_labels(
    flow: Flow, operands: Iterable[Value], site: Site, is_sure: bool = True
) -> list[Score]:
    """Notice a score that is written by hand, such as `predicted - actual`."""
    if not flow.facts.evaluations:
        return []
    tables = [operand for operand in operands if isinstance(operand, Data) and operand.rows]
    predicted = [table for table in tables if table.is_predicted]
    return (
        scores_in(scored(flow, predicted, site, is_sure=is_sure)) if 0 < len(predicted) < len(tables) else []
    )


def as_named(flow: Flow, name: str, value: Value, line: int) -> Value:
    """What is computed from predictions and then called a loss or an accuracy is a score."""
    if not isinstance(value, Data) or not value.marks or not names_score(name) or not value.is_predicted:
        return value
    scores = scores_in(value) or scores_in(scored(flow, [value], flow.site(line)))
    for score in scores:
        score.evaluation.scored = score.evaluation.scored or score.site
    return carrying([*value.origins, *scores])


def metric(call: Call) -> Value:
    tables = [value for value in call.values if isinstance(value, Data) and value.rows]
    predicted = [table for table in tables if table.is_predicted]
    if len(predicted) == len(tables) > 1 and not predicted[0].origins & predicted[1].origins:
        return Data()  # two models agree
    if not predicted and len(tables) > 1:
        _presume_a_model(call, tables[1])
    return scored(call.flow, call.values, call.site)


def _presume_a_model(call: Call, guesses: Data) -> None:
    """Notice the score of a hand-written model on the tail of a table."""
    if side := call.flow.facts.tail_side(guesses.rows):
        evaluation = Evaluation(call.site, None, ModelInput(guesses.rows, guesses.origins, None))
        evaluation.scored, evaluation.presumed = call.site, side
        call.flow.facts.evaluations.append(evaluation)


def _curve(call: Call) -> Value:
    return Items([scored(call.flow, call.values, call.site, is_curve=True)] * 3)


SCORING_FUNCTIONS: dict[str, Callable[[Call], Value]] = {"curve": _curve, "metric": metric}
