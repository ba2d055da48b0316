"""Looks for the groups, the copies and the time axis that nobody declared."""

import warnings
from functools import cached_property

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset, Entity, Facts, TimeAxis
from cvaudit.data.spans import parse_span
from cvaudit.data.timeline import build_time_axis
from cvaudit.errors import InputError, describe
from cvaudit.infer.calendar import Stamp, find_stamps
from cvaudit.infer.clock import Clock, find_clock, within_time
from cvaudit.infer.copies import find_copies
from cvaudit.infer.entities import Key
from cvaudit.infer.hidden import REGION_ROWS, Closeness, are_the_classes, group_sizes, shared_traits
from cvaudit.infer.key_search import choose, find_keys, key_entity
from cvaudit.infer.nesting import climb, lies_within
from cvaudit.infer.resemblance import Levels
from cvaudit.infer.sample import Sample, add_index, overview, searched_columns
from cvaudit.infer.serial import Series
from cvaudit.infer.waves import panel_members
from cvaudit.model import NotChecked, Statement
from cvaudit.words import count, listing

MANY_COPIES = 0.02  # of the rows; fewer do not move a score enough to change the folds for them
_RUN_ROWS = 5000
_RULES = ("group-overlap", "hidden-groups", "duplicate-overlap", "future-in-training", "unlike-test")


def discover(facts: Facts) -> None:
    """Add what is found to `facts.data`, with a statement for each guess."""
    data = facts.data
    if data.searched:
        return
    data.searched = True
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            add_index(data)
            _Search(data).run()
    except InputError:
        raise
    except Exception as error:  # what was declared can still be audited
        reason = f"The search for structure crashed, which is a bug in cvaudit ({describe(error)})."
        data.doubts |= dict.fromkeys(_RULES, NotChecked(reason, crashed=True))


class _Search:
    def __init__(self, data: Dataset) -> None:
        self.data, self.whole = data, data.once(overview)
        # A declared column that repeats nothing is a mistake, and the real entity is still to be found.
        declared = data.entities
        self.find_groups = data.find_groups or (bool(declared) and not any(e.repeats for e in declared))
        self.stamps: list[Stamp] = []
        self.ambiguous: dict[int, str] = {}
        self.sample = self.whole

    def run(self) -> None:
        data = self.data
        _state_sampling(data, self.whole)
        is_open = self.find_groups or data.find_time or data.test is not None
        if is_open or data.entities:
            self.stamps, self.ambiguous = find_stamps(self.whole)
        self._find_copies()
        if not (is_open or data.entities):
            return
        clock = self._declared_clock()
        if is_open and not clock:
            clock = find_clock(self.sample, self.stamps, self.keys, self.in_file)
        keys = [key for key in self.keys if not (clock and within_time(key, clock, self.in_file))]
        found = self._groups(keys, clock) if self.find_groups else self._beside_declared(keys)
        if found and not found[0].columns and clock and not clock.is_calendar:
            clock = None  # the groups explain why each row resembles the one before
        data.entities += found
        if data.find_time:
            self._set_time(clock)
        if data.test is not None:
            from cvaudit.infer.test_rows import learn_from_test

            learn_from_test(data, self.sample, self.stamps, keys, clock)
        _state_guesses(data)

    @cached_property
    def times(self) -> set[str]:
        declared = self.data.time.columns if self.data.time else []
        return {self.whole.names[stamp.line] for stamp in self.stamps} | {*declared, *self.ambiguous.values()}

    @cached_property
    def dated(self) -> set[int]:
        return {line for line, name in enumerate(self.whole.names) if name in self.times}

    @cached_property
    def closeness(self) -> Closeness:
        return Closeness(self.data, self.times)

    def _find_copies(self) -> None:
        data = self.data
        data.copies = copies = find_copies(data, self.closeness)
        if copies is None or copies.sizes[copies.sizes > 1].sum() < MANY_COPIES * data.rows:
            return
        data.entities.append(copies)
        if self.whole.is_whole:
            # Copies agree in every column, which would make each column look like an id.
            firsts = np.sort(np.unique(copies.codes, return_index=True)[1])
            self.sample = self.whole.take(firsts)
            self.stamps = [stamp._replace(values=stamp.values[firsts]) for stamp in self.stamps]

    @cached_property
    def keys(self) -> list[Key]:
        data, sample = self.data, self.sample
        dated = self.dated
        declared = [entity for entity in data.entities if entity.declared and entity.repeats]
        keys = [Key(self._levels(entity.codes, entity.columns), declared=entity) for entity in declared]
        keys = [key for key in keys if key.levels.count > 1 and key.levels.repeated]
        if not keys or data.test is not None or not all(key.resembles for key in keys):
            keys += find_keys(sample, dated)
        if data.copies and data.copies in data.entities:
            named = [key for key in find_keys(self.whole, dated) if key.names_each(data.copies.count)]
            keys = named + (keys if self.whole.is_whole else [key for key in keys if key.is_label])
        return keys

    def _levels(self, values: Array, columns: list[str]) -> Levels:
        codes = np.unique(values[self.sample.rows], return_inverse=True)[1] + 1
        lines = [line for line, name in enumerate(self.sample.names) if name in columns]
        return Levels(self.sample, codes, lines, ordered=False)

    @cached_property
    def in_file(self) -> Series:
        run = self.sample
        if not self.whole.is_whole:
            run = run.take(np.arange(_RUN_ROWS) + (self.data.rows - _RUN_ROWS) // 2)
        return Series(run, np.arange(run.size))

    def _declared_clock(self) -> Clock | None:
        if (time := self.data.time) is None:
            return None
        if (levels := self._levels(time.values, time.columns)).count < 2:
            return None
        stamp = Stamp(-1, "date", time.values[self.sample.rows].astype(float))
        return Clock(self.sample, levels.own, levels.codes, stamp)

    def _groups(self, keys: list[Key], clock: Clock | None) -> list[Entity]:
        if not keys:
            return list(filter(None, [self._hidden_groups(clock)]))
        entities: list[Entity] = []
        for key in choose(keys):
            held_out, sites = climb(key, keys, self.dated)
            related = [name for name in (*key.columns, *key.related) if name not in held_out.columns]
            entity = key_entity(self.data, held_out)
            entity.related, entity.sites = related, key_entity(self.data, sites) if sites else None
            finer = [other for other in keys if other is not held_out and lies_within(other, held_out)]
            entity.finer = key_entity(self.data, finer[0]) if finer else None
            if all(entity.name != other.name for other in entities):
                entities.append(entity)
        return entities

    def _beside_declared(self, keys: list[Key]) -> list[Entity]:
        """Return the entities that the declared groups leave on both sides of a fold."""
        data, found = self.data, {}
        declared = [key for key in keys if key.declared]
        for key in declared:
            held_out, sites = climb(key, keys, self.dated)
            if held_out is key and not any(each.resembles for each in declared):
                # Groups whose rows have nothing in common, such as visit numbers, stand in for no entity.
                held_out = next((k for k in keys if k.levels.target_share >= 0.05 and k.is_named), key)
            entity = held_out.declared or key_entity(data, held_out)
            entity.sites = key_entity(data, sites) if sites else None
            if not any(entity.lies_within(other) for other in data.entities):
                found[entity.name] = entity
        return list(found.values())

    def _hidden_groups(self, clock: Clock | None) -> Entity | None:
        data = self.data
        if data.copies in data.entities or (clock and clock.is_calendar and clock.is_regular):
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
        rows, mates, strangers = (
            clock.codes[side].astype(float) for side in self._levels(found.codes, []).pairs
        )
        return found if np.median(np.abs(rows - mates)) > 0.2 * np.median(np.abs(rows - strangers)) else None

    def _set_time(self, clock: Clock | None) -> None:
        data, names = self.data, self.sample.names
        if clock and clock.lines:
            columns = [data.table[names[line]] for line in clock.lines]
            try:
                build = build_time_axis(columns, None, data.date_order, clock.evidence)
            except InputError as error:  # a value outside the sample is no time
                data.doubts["future-in-training"] = NotChecked(describe(error))
                return
            if data.gap is not None:
                build = build_time_axis(columns, data.gap, data.date_order, clock.evidence)
            data.time = build[0]
            data.statements += build[1]
        elif clock:
            data.time = _row_order(data, clock.evidence)
        elif self.ambiguous:
            data.doubts["future-in-training"] = NotChecked(
                f"The dates in {listing(self.ambiguous.values())} can be read day-first or month-first,"
                " and the rows' order depends on it. Say which with --date-order (date_order= in Python)."
            )
        elif dates := [names[stamp.line] for stamp in self.stamps if stamp.kind == "date"]:
            text = (
                f"The dates in {listing(dates, 3)} were not taken for a time axis, since the rows do not"
                " follow them as a series does. If the model will predict later rows, give"
                f" {data.option('time', dates[0])}."
            )
            data.statements.append(Statement("inferred", text))


def _row_order(data: Dataset, evidence: str) -> TimeAxis:
    positions = np.arange(data.rows)
    shown = pd.Series(positions if data.row_numbers is None else data.row_numbers, name="row")
    code = "pd.Series(np.arange(np.shape(X)[0]))"
    axis = TimeAxis("row order", [], positions, code, [shown], declared=False, evidence=evidence)
    axis.gap = None if data.gap is None else parse_span(data.gap, "gap")
    if isinstance(axis.gap, pd.Timedelta):
        raise InputError("The gap is a duration, but the rows have only their order. Give a number of rows.")
    return axis


def _state_sampling(data: Dataset, sample: Sample) -> None:
    if not sample.is_whole:
        text = (
            f"Groups, copies and time were looked for in samples of up to {sample.size:,} rows, which keep"
            " repeated values together. Overlap is counted on all rows."
        )
        data.statements.append(Statement("sampled", text))
    elif data.rows > REGION_ROWS and data.table.number_names:
        text = f"Near copies and clusters were looked for in up to {REGION_ROWS:,} rows that lie together."
        data.statements.append(Statement("sampled", text))
    if len(sample.names) < (columns := len(searched_columns(data))):
        text = (
            f"Of {count(columns, 'column')}, the {len(sample.names)} likeliest were tested as ids or times."
        )
        data.statements.append(Statement("sampled", text))


def _state_guesses(data: Dataset) -> None:
    for entity in data.entities:
        if not entity.declared and entity.columns:
            text = f"Each {entity.name} was taken for an entity; there are {entity.count:,}."
            data.statements.append(Statement("inferred", text))
    if (time := data.time) and not time.declared:
        data.statements.append(Statement("inferred", f"Time was taken from {time.title}."))
        if time.known is not None:
            rows = data.name_rows(np.flatnonzero(~time.known))
            text = f"There is no time for {rows}: the time rules and forward folds leave them out."
            data.statements.append(Statement("left out", text))
