"""Applies what the user declared to a table. Every way in ends here."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import get_scorer_names

from cvaudit.data import Column, Dataset, Dependence, Entity, Structure, Target
from cvaudit.data.keys import build_entity
from cvaudit.data.places import build_places
from cvaudit.data.spans import parse_span
from cvaudit.data.spelling import DIFFERENCES, respell
from cvaudit.data.target import build_target
from cvaudit.data.timeline import build_time_axis, undated_rows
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
    coords: list[str] | None = None


def check_scoring(scoring: Any) -> None:
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise unknown("scoring", scoring, get_scorer_names())
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise InputError("scoring must be one scorer: its name, or a callable.")


def declare(data: Dataset, labels: list[Column], declared: Declared, estimator: Any) -> Dataset:
    """Return the dataset with its target, entities and time axis."""
    if data.rows < 2:
        raise InputError(f"The data has {count(data.rows, 'row')}, and a split needs at least two.")
    target, said = _target(labels, declared.task, estimator) if labels else (None, [])
    keys = [[data.table[name] for name in key] for key in declared.groups or ()]
    found: list[tuple[Dependence, list[Statement]]] = [_entity(data, columns) for columns in keys]
    if declared.gap is not None:
        parse_span(declared.gap, "The gap")
        if declared.time == []:
            raise InputError(f"A gap needs time, but {data.option('time')} says that time does not matter.")
    if declared.time:
        time, remarks = build_time_axis(
            [data.table[n] for n in declared.time], declared.gap, declared.date_order
        )
        said_so = Statement("declared", f"Validation must come later in {time.name}.")
        found.append((time, [said_so, *remarks, *undated_rows(data, time)]))
    if declared.coords:
        found.append((build_places(data.table, declared.coords), []))
    waived = frozenset(role for role in ("groups", "time", "coords") if getattr(declared, role) == [])
    given = None if not keys else keys[0][0].values if len(keys[0]) == 1 else build_entity(keys[0]).codes
    return replace(
        data,
        target=target,
        declared=Structure(tuple(dependence for dependence, _ in found), waived),
        given_groups=given if data.given_groups is None else data.given_groups,
        gap=declared.gap,
        date_order=declared.date_order,
        statements=(*data.statements, *said, *(each for _, statements in found for each in statements)),
    )


def selects_by_name(estimator: Any, column: object) -> bool:
    """Whether a ColumnTransformer in the estimator asks for this column."""
    parts = [estimator, *(estimator.get_params().values() if hasattr(estimator, "get_params") else ())]
    entries = [entry for part in parts for entry in getattr(part, "transformers", ()) if entry[1] != "drop"]
    listed = ([chosen] if isinstance(chosen, str) else chosen for *_, chosen in entries)
    return any(column in list(names) for names in listed if hasattr(names, "__iter__"))


def _target(labels: list[Column], task: str | None, estimator: Any) -> tuple[Target, list[Statement]]:
    if task not in (None, "classification", "regression"):
        raise unknown("task", str(task), ["classification", "regression"])
    source = "the values" if task is None else ""
    if task is None and hasattr(estimator, "__sklearn_tags__"):
        if is_classifier(estimator):
            task, source = "classification", "the estimator"
        elif is_regressor(estimator):
            task, source = "regression", "the estimator"
    target, said = build_target(labels, task), []
    for column in filter(respell, labels if target.is_classes else ()):
        text = f"Some labels in {column.name} differ only in letter case, {DIFFERENCES}."
        said.append(Statement("read", f"{text} They count as different classes."))
    text = f"The task is {target.task}, with {listing(target.columns)} as a {target.kind} target"
    said.append(
        Statement("inferred", f"{text} (judged from {source}).")
        if source
        else Statement("declared", f"{text}.")
    )
    return target, said


def _entity(data: Dataset, columns: list[Column]) -> tuple[Entity, list[Statement]]:
    as_spelled = entity = build_entity(columns)
    said = []
    # The user's splitter tells "P1" from "p1 ". The audit does not, or that overlap would stay hidden.
    if any(respellings := [respell(column) for column in columns]):
        entity = build_entity([new or old for new, old in zip(respellings, columns, strict=True)])
        merged = f"In {entity.name}, {count(as_spelled.count - entity.count, 'id')} differed from another"
        said.append(
            Statement("read", f"{merged} only in letter case, {DIFFERENCES}. They count as the same.")
        )
    said.append(
        Statement("declared", f"Each {entity.name} must be new at validation; there are {entity.count:,}.")
    )
    if entity.known is None:
        return entity, said
    if not entity.known.any():
        raise InputError(f"The group column {entity.name!r} is empty.")
    rows = data.name_rows((~entity.known).nonzero()[0])
    if not entity.repeats and entity.known.mean() <= 0.5:
        raise InputError(
            f"{entity.name} is missing in {rows}, and no value of it repeats. If each id stands only in its"
            " first row, fill it down."
        )
    text = f"There is no {entity.name} for {rows}: they count as no overlap, and stay in one fold."
    return entity, [*said, Statement("left out", text)]
