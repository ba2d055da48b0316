"""Applies what the user declared to a table. Every way in ends here."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import get_scorer_names

from cvaudit.data import Column, Dataset
from cvaudit.data.keys import build_entity
from cvaudit.data.spans import parse_span
from cvaudit.data.spelling import DIFFERENCES, respell
from cvaudit.data.target import build_target
from cvaudit.data.timeline import build_time_axis
from cvaudit.errors import InputError, unknown
from cvaudit.model import Statement
from cvaudit.words import count, listing


@dataclass
class Declared:
    """None means that the structure is looked for, and an empty list that it does not matter."""

    groups: list[list[str]] | None = None
    time: list[str] | None = None
    gap: str | None = None
    task: str | None = None
    date_order: str | None = None


def check_scoring(scoring: Any) -> None:
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise unknown("scoring", scoring, get_scorer_names())
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise InputError("scoring must be one scorer: its name, or a callable.")


def declare(data: Dataset, labels: list[Column], declared: Declared, estimator: Any) -> None:
    """Fill in the dataset's target, entities and time axis."""
    if data.rows < 2:
        raise InputError(f"The data has {count(data.rows, 'row')}, and a split needs at least two.")
    if labels:
        _declare_target(data, labels, declared.task, estimator)
    data.find_groups, data.find_time = declared.groups is None, declared.time is None
    data.gap, data.date_order = declared.gap, declared.date_order
    for key in declared.groups or ():
        _declare_entity(data, [data.table[name] for name in key])
    if declared.gap is not None:
        parse_span(declared.gap, "The gap")
        if declared.time == []:
            raise InputError(f"A gap needs time, but {data.option('time')} says that time does not matter.")
    if declared.time:
        columns = [data.table[name] for name in declared.time]
        data.time, remarks = build_time_axis(columns, declared.gap, declared.date_order)
        data.statements += [
            Statement("declared", f"Validation must come later in {data.time.name}."),
            *remarks,
        ]
        if data.time.known is not None:
            rows = data.name_rows((~data.time.known).nonzero()[0])
            text = f"There is no time for {rows}: the time rules and forward folds leave them out."
            data.statements.append(Statement("left out", text))


def _declare_target(data: Dataset, labels: list[Column], task: str | None, estimator: Any) -> None:
    if task not in (None, "classification", "regression"):
        raise unknown("task", str(task), ["classification", "regression"])
    source = "the values" if task is None else ""
    if task is None and hasattr(estimator, "__sklearn_tags__"):
        if is_classifier(estimator):
            task, source = "classification", "the estimator"
        elif is_regressor(estimator):
            task, source = "regression", "the estimator"
    data.target = target = build_target(labels, task)
    for column in labels if target.is_classes else ():
        if respell(column):
            text = f"Some labels in {column.name} differ only in letter case, {DIFFERENCES}."
            data.statements.append(Statement("read", f"{text} They count as different classes."))
    text = f"The task is {target.task}, with {listing(target.columns)} as a {target.kind} target"
    if source:
        data.statements.append(Statement("inferred", f"{text} (judged from {source})."))
    else:
        data.statements.append(Statement("declared", f"{text}."))


def _declare_entity(data: Dataset, columns: list[Column]) -> None:
    as_spelled = entity = build_entity(columns)
    if data.given_groups is None:
        data.given_groups = columns[0].values if len(columns) == 1 else as_spelled.codes
    # The user's splitter tells "P1" from "p1 ". The audit does not, or that overlap would stay hidden.
    if any(respellings := [respell(column) for column in columns]):
        entity = build_entity([new or old for new, old in zip(respellings, columns, strict=True)])
        text = (
            f"In {entity.name}, {count(as_spelled.count - entity.count, 'id')} differed from another only in"
            f" letter case, {DIFFERENCES}. They count as the same."
        )
        data.statements.append(Statement("read", text))
    data.entities.append(entity)
    text = f"Each {entity.name} must be new at validation; there are {entity.count:,}."
    data.statements.append(Statement("declared", text))
    if entity.known is None:
        return
    if not entity.known.any():
        raise InputError(f"The group column {entity.name!r} is empty.")
    rows = data.name_rows((~entity.known).nonzero()[0])
    if not entity.repeats and entity.known.mean() <= 0.5:
        raise InputError(
            f"{entity.name} is missing in {rows}, and no value of it repeats. If each id stands only in its"
            " first row, fill it down."
        )
    text = (
        f"There is no {entity.name} for {rows}: they count as no overlap, and group folds keep them together."
    )
    data.statements.append(Statement("left out", text))
