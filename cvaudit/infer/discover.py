"""Looks for the groups, the copies and the time axis that nobody declared."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset, Entity, Structure, TimeAxis
from cvaudit.data.spans import parse_span
from cvaudit.data.timeline import build_time_axis, undated_rows
from cvaudit.errors import InputError, describe
from cvaudit.infer.calendar import find_stamps
from cvaudit.infer.clock import Clock, clock_of, find_clock, within_time
from cvaudit.infer.copies import find_copies
from cvaudit.infer.entities import Key
from cvaudit.infer.hidden import REGION_ROWS, Closeness, are_the_classes, group_sizes, shared_traits
from cvaudit.infer.key_search import choose, find_keys, key_entity
from cvaudit.infer.nesting import climb, lies_within
from cvaudit.infer.parts import with_parts
from cvaudit.infer.places import with_places
from cvaudit.infer.resemblance import Levels
from cvaudit.infer.sample import RankedSample, overview, searched_columns
from cvaudit.infer.serial import RowSequence
from cvaudit.infer.waves import panel_members
from cvaudit.model import NotChecked, Statement
from cvaudit.words import listing

MANY_COPIES = 0.02  # of the rows; fewer do not move a score enough to change the folds for them
_RUN_ROWS = 5000


def discover(data: Dataset) -> Structure:
    """Return what was declared together with what is found, and a statement for each guess."""
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return with_places(data, with_parts(data, _Search(data).run()))
    except InputError:
        raise
    except Exception as error:  # what was declared can still be audited
        reason = f"The search for structure crashed, which is a bug in cvaudit ({describe(error)})."
        return replace(data.declared, doubts={"all": NotChecked(reason, crashed=True)})


class _Search:
    def __init__(self, data: Dataset) -> None:
        self.data, self.declared, self.whole = data, data.declared, data.once(overview)
        # A declared column that repeats nothing is a mistake, and the real entity is still to be found.
        self.find_groups = "groups" not in self.declared.waived and not any(
            e.repeats for e in self.declared.entities
        )
        self.find_time = "time" not in self.declared.waived and self.declared.time is None
        self.is_open = self.find_groups or self.find_time or data.test is not None
        self.stamps, self.ambiguous = (
            find_stamps(self.whole) if self.is_open or self.declared.entities else ([], {})
        )
        self.sample = self.whole
        self.copies = copies = find_copies(data, self.closeness)
        is_many = copies and copies.sizes[copies.sizes > 1].sum() >= MANY_COPIES * data.rows
        self.many_copies = copies if is_many else None
        if self.many_copies and self.whole.is_whole:
            # Copies agree in every column, which would make each column look like an id.
            firsts = np.sort(np.unique(self.many_copies.codes, return_index=True)[1])
            self.sample = self.whole.take(firsts)
            self.stamps = [stamp._replace(values=stamp.values[firsts]) for stamp in self.stamps]

    def run(self) -> Structure:
        data = self.data
        structure = replace(self.declared, copies=self.copies, statements=tuple(_sampling(data, self.whole)))
        structure = structure.swapping(None, self.many_copies)
        if not (self.is_open or self.declared.entities):
            return structure
        clock = clock_of(self.sample, self.declared.time) if self.declared.time else None
        if self.is_open and not clock:
            clock = find_clock(self.sample, self.stamps, self.keys, self.in_file)
        keys = [key for key in self.keys if not (clock and within_time(key, clock, self.in_file))]
        if self.find_groups:
            found = self._groups(keys, clock)
            structure = replace(structure, dependences=(*structure.dependences, *found))
            if found and not found[0].columns and clock and not clock.is_calendar:
                clock = None  # the groups explain why each row resembles the one before
        else:
            structure = self._beside_declared(structure, keys)
        if self.find_time:
            structure = self._with_time(structure, clock)
        if data.test is not None and len(data.test):
            from cvaudit.infer.test_rows import learn_from_test

            structure = learn_from_test(structure, self.sample, self.stamps, keys, clock)
        return structure.stating(*_guesses(data, structure))

    @cached_property
    def times(self) -> set[str]:
        declared = self.declared.time.columns if self.declared.time else []
        return {self.whole.names[stamp.column] for stamp in self.stamps} | {
            *declared,
            *self.ambiguous.values(),
        }

    @cached_property
    def dated(self) -> set[int]:
        return {column for column, name in enumerate(self.whole.names) if name in self.times}

    @cached_property
    def closeness(self) -> Closeness:
        return Closeness(self.data, self.times)

    @cached_property
    def keys(self) -> list[Key]:
        data, sample = self.data, self.sample
        declared = [entity for entity in self.declared.entities if entity.repeats]
        keys = [Key(self._levels(entity.codes, entity.columns), declared=entity) for entity in declared]
        keys = [key for key in keys if key.levels.count > 1 and key.levels.repeated]
        if not keys or data.test is not None or not all(key.resembles for key in keys):
            keys += find_keys(sample, self.dated)
        if self.many_copies:
            named = [
                key for key in find_keys(self.whole, self.dated) if key.names_each(self.many_copies.count)
            ]
            keys = named + (keys if self.whole.is_whole else [key for key in keys if key.is_label])
        return keys

    def _levels(self, values: Array, names: list[str]) -> Levels:
        codes = np.unique(values[self.sample.rows], return_inverse=True)[1] + 1
        columns = [column for column, name in enumerate(self.sample.names) if name in names]
        return Levels(self.sample, codes, columns, ordered=False)

    @cached_property
    def in_file(self) -> RowSequence:
        run = self.sample
        if not self.whole.is_whole:
            run = run.take(np.arange(_RUN_ROWS) + (self.data.rows - _RUN_ROWS) // 2)
        return RowSequence(run, np.arange(run.size))

    def _groups(self, keys: list[Key], clock: Clock | None) -> list[Entity]:
        if not keys:
            return list(filter(None, [self._hidden_groups(clock)]))
        entities: dict[str, Entity] = {}
        for key in choose(keys):
            held_out, sites = climb(key, keys, self.dated)
            related = [name for name in (*key.columns, *key.related) if name not in held_out.columns]
            finer = next(
                (other for other in keys if other is not held_out and lies_within(other, held_out)), None
            )
            entity = replace(self._entity(held_out, sites), related=related)
            entities.setdefault(entity.name, replace(entity, finer=self._entity(finer)) if finer else entity)
        return list(entities.values())

    def _entity(self, key: Key, sites: Key | None = None) -> Entity:
        entity = key.declared or key_entity(self.data, key)
        return replace(entity, sites=key_entity(self.data, sites)) if sites else entity

    def _beside_declared(self, structure: Structure, keys: list[Key]) -> Structure:
        """Add the entities that the declared groups leave on both sides of a fold."""
        declared = [key for key in keys if key.declared]
        for key in declared:
            held_out, sites = climb(key, keys, self.dated)
            if held_out is key and not any(each.resembles for each in declared):
                # Groups whose rows have nothing in common, such as visit numbers, stand in for no entity.
                held_out = next((k for k in keys if k.levels.target_icc >= 0.05 and k.is_named), key)
            entity = self._entity(held_out, sites)
            if held_out is key or not any(entity.lies_within(other) for other in structure.entities):
                structure = structure.swapping(held_out.declared, entity)
        return structure

    def _hidden_groups(self, clock: Clock | None) -> Entity | None:
        data = self.data
        if self.many_copies or (clock and clock.is_calendar and clock.is_regular):
            return None
        found = self.closeness.tight_groups() or shared_traits(data, self.times) or self.closeness.clusters()
        found = (
            found or panel_members(data, self.stamps, self.closeness.fine, self.times) or group_sizes(data)
        )
        if found is None or are_the_classes(data, found):
            return None
        if clock is None:
            return found
        if not clock.is_calendar:
            changes = np.flatnonzero(np.diff(found.codes[self.in_file.sample.rows]))
            return (
                found
                if self.in_file.breaks_at(changes) and len(changes) < self.in_file.sample.size / 2
                else None
            )
        # Rows that are alike because they are close in time are the time rules' business.
        rows, same_group, other_group = (
            clock.codes[side].astype(float) for side in self._levels(found.codes, []).pairs
        )
        return (
            found
            if np.median(np.abs(rows - same_group)) > 0.2 * np.median(np.abs(rows - other_group))
            else None
        )

    def _with_time(self, structure: Structure, clock: Clock | None) -> Structure:
        data, names = self.data, self.sample.names
        if clock and clock.columns:
            parts = [data.table[names[column]] for column in clock.columns]
            try:
                time, remarks = build_time_axis(parts, None, data.date_order, clock.evidence)
            except InputError as error:  # a value outside the sample is no time
                return replace(structure, doubts={"time": NotChecked(describe(error))})
            if data.gap is not None:
                time, remarks = build_time_axis(parts, data.gap, data.date_order, clock.evidence)
            return structure.swapping(None, time).stating(*remarks)
        if clock:
            return structure.swapping(None, _row_order(data, clock.evidence))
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


def _row_order(data: Dataset, evidence: str) -> TimeAxis:
    gap = None if data.gap is None else parse_span(data.gap, "gap")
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
