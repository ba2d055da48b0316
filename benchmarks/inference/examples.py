"""Turns a labelled table into the choices that the scorer learns from."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from corpus import Case

from cvaudit.infer.clock import find_clocks
from cvaudit.infer.discover import Search
from cvaudit.infer.hidden import Traits, find_sources
from cvaudit.infer.scorer import Signs

_WITHOUT_ID = ("no id", "remeasured")


class Choice(NamedTuple):
    """The candidates of one kind in one table. Where none is right, the right choice is silence."""

    kind: str
    case: Case
    signs: list[Signs]
    right: list[bool]


def choices(case: Case, search: Search) -> list[Choice]:
    """No weights are used here, so that no held-out label can reach the training through them."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        found = [*_entity(case, search), *_time(case, search), *_order(case, search), *_hidden(case, search)]
    light = replace(case, sources=None)
    # A table whose answer is not among the candidates says nothing about their signs.
    return [Choice(kind, light, signs, right) for kind, signs, right, exists in found if any(right) == exists]


Found = Iterator[tuple[str, list[Signs], list[bool], bool]]


def _is_id(case: Case, columns: list[str]) -> bool:
    return any(columns[0] in key for key in case.groups)


def _entity(case: Case, search: Search) -> Found:
    if case.groups or not (case.has_groups or "<groups>" in case.defensible):
        keys = [
            key for key in search.keys if _is_id(case, key.columns) or key.columns[0] not in case.defensible
        ]
        yield (
            "entity",
            [key.signs for key in keys],
            [_is_id(case, key.columns) for key in keys],
            bool(case.groups),
        )


def _time(case: Case, search: Search) -> Found:
    if "<time>" not in case.defensible and bool(case.time) == case.has_time:
        entities = [key for key in search.keys if _is_id(case, key.columns)] if case.groups else []
        clocks = find_clocks(search.sample, search.stamps, entities)
        right = [search.sample.names[clock.columns[0]] in case.time for clock in clocks]
        yield "time", [clock.signs for clock in clocks], right, case.has_time


def _order(case: Case, search: Search) -> Found:
    is_mixed = case.kind == "independent" or case.variant in _WITHOUT_ID
    if case.groups or case.time or (case.kind == "independent" and case.defensible):
        return
    yield "order", [search.in_file.signs], [not is_mixed], not is_mixed
    # A panel without id and time is a series of series, which both answers suit.
    if not is_mixed and case.variant not in ("blind", "no id or time"):
        yield "series", [search.in_file.signs], [case.has_time], case.has_time


def _hidden(case: Case, search: Search) -> Found:
    is_plain = case.kind == "independent" and not case.defensible and case.variant != "scrambled"
    if (is_plain or case.variant in _WITHOUT_ID) and not search.many_copies:
        found = find_sources(search.data, search.times)
        traits = [each for each in found if isinstance(each, Traits)]
        right = [_keeps_whole(each, case.sources) for each in traits]
        yield "traits", [each.signs for each in traits], right, not is_plain
        if is_plain or not any(right):  # else the traits answer for this table
            clusters = [each.signs for each in found if each not in traits]
            yield "clusters", clusters, [not is_plain] * len(clusters), not is_plain


def _keeps_whole(found: Traits, sources: np.ndarray | None) -> bool:
    if sources is None:
        return False
    levels = found.levels
    sources = sources[levels.sample.rows]
    order = np.argsort(sources, kind="stable")
    return bool((np.diff(levels.codes[order]) == 0)[np.diff(sources[order]) == 0].mean() > 0.6)
