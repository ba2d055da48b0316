"""Looks for the groups, the copies and the time axis that nobody declared."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset, Dependence, Entity, Structure, TimeAxis
from cvaudit.data.names import names_entity
from cvaudit.data.spans import parse_span
from cvaudit.data.timeline import build_time_axis, undated_rows
from cvaudit.errors import InputError, describe
from cvaudit.infer.calendar import find_stamps
from cvaudit.infer.clock import Clock, clock_of, find_clocks, within_time
from cvaudit.infer.copies import find_copies
from cvaudit.infer.entities import Key
from cvaudit.infer.hidden import Clusters, Traits, are_the_classes, blocks, find_sources
from cvaudit.infer.key_search import find_keys, key_entity, with_partner
from cvaudit.infer.neighbours import REGION_ROWS, fine_features
from cvaudit.infer.nesting import climb, lies_within
from cvaudit.infer.parts import with_parts
from cvaudit.infer.places import with_places
from cvaudit.infer.resemblance import Levels
from cvaudit.infer.sample import RankedSample, overview, searched_columns
from cvaudit.infer.scorer import Candidate, ranked
from cvaudit.infer.serial import RowSequence
from cvaudit.model import NotChecked, Statement
from cvaudit.words import listing

MANY_COPIES = 0.02  # of the rows; fewer do not move a score enough to change the folds for them
_RUN_ROWS = 5000


def discover(data: Dataset) -> Structure:
    """Return what was declared together with what is found, and a statement for each guess."""
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return with_places(data, with_parts(data, Search(data).run()))
    except InputError:
        raise
    except Exception as error:  # what was declared can still be audited
        reason = f"The search for structure crashed, which is a bug in cvaudit ({describe(error)})."
        return replace(data.declared, doubts={"all": NotChecked(reason, crashed=True)})


class Search:
    """The candidates of each kind, and the choice among them."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.declared, self.whole = data, data.declared, data.once(overview)
        # A declared column that repeats nothing is a mistake, and the real entity is still to be found.
        self.given = [entity for entity in self.declared.entities if entity.repeats]
        self.find_groups = "groups" not in self.declared.waived and not self.given
        self.find_time = "time" not in self.declared.waived and self.declared.time is None
        self.is_open = self.find_groups or self.find_time or data.test is not None
        self.stamps, self.ambiguous = find_stamps(self.whole) if self.is_open or self.given else ([], {})
        times = {self.whole.names[stamp.column] for stamp in self.stamps} | {*self.ambiguous.values()}
        self.times = frozenset(times.union(self.declared.time.columns if self.declared.time else ()))
        self.dated = {column for column, name in enumerate(self.whole.names) if name in self.times}
        self.sample, self.copies = self.whole, (copies := find_copies(data, self.times))
        is_many = copies and copies.sizes[copies.sizes > 1].sum() >= MANY_COPIES * data.rows
        self.many_copies = copies if is_many else None
        if self.many_copies and self.whole.is_whole:
            # Copies agree in every column, which would make each column look like an id.
            firsts = np.sort(np.unique(self.many_copies.codes, return_index=True)[1])
            self.sample = self.whole.take(firsts)
            self.stamps = [stamp._replace(values=stamp.values[firsts]) for stamp in self.stamps]

    @cached_property
    def keys(self) -> list[Key]:
        keys = find_keys(self.sample, self.dated)
        if self.sample is not self.whole:  # a named id may be what the copies have in common
            named = {c for c, name in enumerate(self.whole.names) if names_entity(name)}
            keys += find_keys(self.whole, set(range(len(self.whole.names))) - named | self.dated)
        return keys

    @cached_property
    def in_file(self) -> RowSequence:
        middle = np.arange(_RUN_ROWS) + (self.data.rows - _RUN_ROWS) // 2
        run = self.sample if self.whole.is_whole else self.whole.take(middle)
        return RowSequence(run, np.arange(run.size))

    def run(self) -> Structure:
        data, time = self.data, self.declared.time
        structure = replace(self.declared, copies=self.copies, statements=tuple(_sampling(data, self.whole)))
        structure = structure.swapping(None, self.many_copies)
        if not (self.is_open or self.given):
            return structure
        keys = [Key(self._levels(entity.codes, entity.columns), declared=entity) for entity in self.given]
        keys = [key for key in keys if key.levels.count > 1 and key.levels.repeated]
        if not keys or data.test is not None or not all(key.resembles for key in keys):
            keys += ranked(self.keys)
        keys, best = self._weigh_time(keys)
        likely = [key for key in keys if key.is_likely]
        clock = clock_of(self.sample, time) if time else best if isinstance(best, Clock) else None
        if not self.find_groups:
            structure = self._beside_declared(structure, likely)
        elif likely:
            structure = structure.swapping(None, self._entity(likely[0], likely))
        else:
            structure = self._with_hidden(structure, keys, clock if time else best)
        if self.find_time:
            structure = self._with_time(structure, best)
        if data.test is not None and len(data.test):
            from cvaudit.infer.test_rows import learn_from_test

            structure = learn_from_test(
                replace(structure, possible=()), self.sample, self.stamps, likely, clock
            )
        return structure.stating(*_guesses(data, structure))

    def _weigh_time(self, keys: list[Key]) -> tuple[list[Key], Clock | RowSequence | None]:
        """Return the keys that are not just parts of time, and the likeliest time."""
        likely, time = [key for key in keys if key.is_likely], self.declared.time
        clocks = (
            ranked(find_clocks(self.sample, self.stamps, likely[:3])) if self.is_open and not time else []
        )
        # A saved row number says no more than the order of the rows, and blocks are no series.
        clocks = [c for c in clocks if not (c.numbers_the_rows and self.in_file.is_blocks)]
        if clock := clock_of(self.sample, time) if time else next((c for c in clocks if c.is_likely), None):
            kept = [key for key in keys if not within_time(key, clock)]
            if clocks and clock.entities != (owners := tuple(key for key in kept if key.is_likely)[:3]):
                # A part of time is no reason to give for it.
                clock = alone if (alone := replace(clock, entities=owners)).is_likely else clock
            return kept, clock
        order = self.in_file if self.is_open and self.in_file.is_series else None
        score = order.score if order else -np.inf
        firm = [key for key in keys if key.is_named or key.levels.adjacent > 0.95 or key.score > score]
        # An entity whose rows are adjacent explains why each row resembles the one before.
        if order and not any(key.is_likely and key.levels.adjacent > 0.5 for key in firm):
            times: list[Clock | RowSequence] = [*clocks, order]
            return firm if order.is_likely else keys, next(iter(ranked(times)), None)
        return keys, next(iter(clocks), None)

    def _levels(self, values: Array, names: list[str]) -> Levels:
        codes = np.unique(values[self.sample.rows], return_inverse=True)[1] + 1
        columns = [column for column, name in enumerate(self.sample.names) if name in names]
        return Levels(self.sample, codes, columns, ordered=False)

    def _entity(self, best: Key, keys: list[Key]) -> Entity:
        """Return the level to hold out, with the levels around and within it, and an entity across it."""
        key, sites = climb(with_partner(best), keys, self.dated)
        others = [other for other in keys if not set(other.columns) <= set(key.columns) or other.pattern]
        finer = next((other for other in others if lies_within(other, key)), None)
        nested = [
            k for k in others if lies_within(k, key, 1) or lies_within(key, k, 1) or lies_within(k, best)
        ]
        across = (k for k in others if k not in nested and (k.is_named or k.levels.count >= 20))
        crossed = next((k for k in across if k.levels.target_icc >= 0.05 and not k.pattern), None)
        parts = {"finer": finer, "sites": sites, "crossed": crossed}
        entity = key.declared or key_entity(self.data, key, (key if key.is_likely else best).evidence)
        related = dict.fromkeys(name for k in nested for name in k.columns if name not in key.columns)
        found: Any = {
            role: k.declared or key_entity(self.data, k, k.evidence) for role, k in parts.items() if k
        }
        return replace(entity, related=list(related), **found)

    def _beside_declared(self, structure: Structure, keys: list[Key]) -> Structure:
        """Add the entities that the declared groups leave on both sides of a fold."""
        declared = [key for key in keys if key.declared]
        for key in declared:
            held_out, sites = climb(key, keys, self.dated)
            if held_out is key and not any(each.resembles for each in declared):
                # Groups whose rows have nothing in common, such as visit numbers, stand in for no entity.
                held_out = next((k for k in keys if k.levels.target_icc >= 0.05 and k.is_named), key)
            entity = held_out.declared or key_entity(self.data, held_out, held_out.evidence)
            entity = replace(entity, sites=key_entity(self.data, sites, sites.evidence)) if sites else entity
            if held_out is key or not any(entity.lies_within(other) for other in structure.entities):
                structure = structure.swapping(held_out.declared, entity)
        return structure

    def _with_hidden(
        self, structure: Structure, keys: list[Key], time: Clock | RowSequence | None
    ) -> Structure:
        """Add the best of the hidden groups, the blocks and the columns that are only possible ids."""
        data, found = self.data, list[Key | Traits | Clusters | RowSequence](keys)
        is_timed = time is not None and (self.declared.time is not None or time.is_likely)
        # Rows that are alike because they are close in time are the time rules' business. Waves are not.
        is_mixed = isinstance(time, Clock) and abs(time.direction) < 0.95 and not time.is_regular
        if not self.many_copies and (is_mixed or not is_timed):
            found += find_sources(data, self.times, only_in_waves=is_timed)
        if not (is_timed or self.in_file.is_series) and fine_features(data, self.times):
            found.append(self.in_file)
        # Shared traits give the groups exactly, and adjacent rows nearly so. Clusters are rough.
        for best in sorted(ranked(found), key=lambda each: (not each.is_likely, isinstance(each, Clusters))):
            if isinstance(best, Key):
                return _with(structure, best, key_entity(data, best, best.evidence))
            entity = (
                blocks(data, self.times, best.evidence) if isinstance(best, RowSequence) else best.entity()
            )
            return structure if are_the_classes(data, entity) else _with(structure, best, entity)
        return structure

    def _with_time(self, structure: Structure, best: Clock | RowSequence | None) -> Structure:
        data, names = self.data, self.sample.names
        gap = data.gap if best and best.is_likely else None
        if isinstance(best, Clock):
            parts = [data.table[names[column]] for column in best.columns]
            try:
                time, remarks = build_time_axis(parts, None, data.date_order, best.evidence)
            except InputError as error:  # a value outside the sample is no time
                return replace(structure, doubts={"time": NotChecked(describe(error))})
            if gap is not None:
                time, remarks = build_time_axis(parts, gap, data.date_order, best.evidence)
            return _with(structure, best, time).stating(*remarks * best.is_likely)
        if best and (best.is_likely or not self.ambiguous):
            return _with(structure, best, _row_order(data, best.evidence, gap))
        if self.ambiguous:
            reason = (
                f"The dates in {listing(self.ambiguous.values())} can be read day-first or month-first,"
                " and the rows' order depends on it. Say which with --date-order (date_order= in Python)."
            )
            return replace(structure, doubts={"time": NotChecked(reason)})
        if dates := [names[stamp.column] for stamp in self.stamps if stamp.kind == "date"]:
            text = (
                f"The dates in {listing(dates, 3)} were not taken for a time axis, since the rows do not"
                " follow them as a series does. If the model will predict later rows, give"
                f" {data.option('time', dates[0])}."
            )
            return structure.stating(Statement("inferred", text))
        return structure


def _with(structure: Structure, candidate: Candidate, found: Dependence) -> Structure:
    if candidate.is_likely:
        return structure.swapping(None, found)
    return replace(structure, possible=(*structure.possible, found))


def _row_order(data: Dataset, evidence: str, span: str | None) -> TimeAxis:
    gap = None if span is None else parse_span(span, "gap")
    if isinstance(gap, pd.Timedelta):
        raise InputError("The gap is a duration, but the rows have only their order. Give a number of rows.")
    positions, code = np.arange(data.rows), "pd.Series(np.arange(np.shape(X)[0]))"
    shown = [pd.Series(positions if data.row_numbers is None else data.row_numbers, name="row")]
    return TimeAxis(
        name="row order", columns=[], values=positions, code=code, parts=shown, evidence=evidence, gap=gap
    )


def _sampling(data: Dataset, sample: RankedSample) -> Iterator[Statement]:
    if not sample.is_whole:
        yield Statement(
            "sampled",
            f"Groups, copies and time were looked for in samples of up to {sample.size:,} rows, which keep"
            " repeated values together. Overlap is counted on all rows.",
        )
    elif data.rows > REGION_ROWS and data.table.number_names:
        text = f"Near copies and clusters were looked for in up to {REGION_ROWS:,} rows that lie together."
        yield Statement("sampled", text)
    if (tested := len(sample.names)) < (columns := len(searched_columns(data))):
        yield Statement(
            "sampled", f"Of {columns:,} columns, the {tested} likeliest were tested as ids or times."
        )


def _guesses(data: Dataset, structure: Structure) -> Iterator[Statement]:
    for entity in (each for each in structure.entities if each.columns and not each.declared):
        if entity.respelled:
            text = f"In {entity.name}, ids that differ only in spelling count as the same."
            yield Statement("read", text)
        yield Statement(
            "inferred", f"Each {entity.name} was taken for an entity; there are {entity.count:,}."
        )
    if (time := structure.time) and not time.declared:
        yield from (Statement("inferred", f"Time was taken from {time.title}."), *undated_rows(data, time))
