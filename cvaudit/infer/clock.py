"""The columns that may say when each row was observed, and their signs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cvaudit.data import Array, TimeAxis
from cvaudit.data.names import calendar_part, is_placeholder, names_entity, names_life_event, names_time
from cvaudit.infer.calendar import Stamp, by_label, in_time_order
from cvaudit.infer.entities import Key
from cvaudit.infer.resemblance import Levels, subdivide
from cvaudit.infer.sample import RankedSample, rows_of_some_values
from cvaudit.infer.scorer import Candidate, Signs
from cvaudit.infer.serial import RowSequence

# The parts that can follow each unit, with their usual numbers of values.
_FINER: dict[str, dict[str, tuple[int, ...]]] = {
    "year": {"quarter": (4,), "month": (12,), "week": (52, 53), "day": (365, 366)},
    "month": {"day": (30, 31)},
    "week": {"day": (7,)},
    "day": {"hour": (24, 48)},
}
_MOST_COUNTERS = 6


@dataclass(eq=False)
class Clock(Candidate):
    """Columns of a sample that give the time together."""

    sample: RankedSample
    columns: list[int]
    codes: Array  # in time order, and 0 where missing
    stamp: Stamp
    entities: tuple[Key, ...] = ()
    kind = "time"

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.sample, self.codes, self.columns, ordered=True)

    @cached_property
    def direction(self) -> float:
        """Near 1 when the file runs from oldest to newest, if only within each entity; -1 for the reverse."""
        steps = np.sign(np.diff(self.codes[self.codes > 0]))
        return float(steps.sum() / max(np.count_nonzero(steps), 1))

    @cached_property
    def is_regular(self) -> bool:
        """Whether there is one row a time, at even steps."""
        steps = np.diff(self.stamp.distinct)
        if self.levels.repeated > 0.05 or len(steps) < 9 or len(self.columns) > 1:
            return self.levels.repeated <= 0.05 and len(self.columns) > 1
        if self.sample.is_thinned:
            return bool(steps.sum() < 1.5 * steps.min() * self.sample.data.rows < 3 * steps.sum())
        return bool((np.abs(steps / np.median(steps) - 1) <= 0.15).mean() >= 0.7)

    @property
    def numbers_the_rows(self) -> bool:
        """Whether it is a saved row number."""
        is_counter = self.stamp.kind == "counter" and not names_time(self.sample.names[self.stamp.column])
        return is_counter and self.is_regular and abs(self.direction) == 1

    @cached_property
    def signs(self) -> Signs:
        sample, stamp, levels, codes = self.sample, self.stamp, self.levels, self.codes
        name, is_calendar, times = sample.names[stamp.column], stamp.kind != "counter", stamp.distinct
        owners = [key.levels for key in self.entities if stamp.column not in key.levels.own]
        is_panel = any(
            stamp.column in o.counters or (o.sample is sample and o.never_repeats(codes)) for o in owners
        )
        # Ties are shuffled, or the order of the file would count as time's.
        mixed = np.random.default_rng(0).permutation(np.flatnonzero(codes))
        series = RowSequence(sample, mixed[np.argsort(codes[mixed], kind="stable")]).signs
        means = np.bincount(codes, sample.scores[-1])[1:] / levels.sizes
        roughness = (np.diff(means) ** 2).mean() / max(2 * means.var(), 1e-9)
        smooth = max(0, 1 - roughness - 2 / np.sqrt(levels.count))
        in_order = abs(np.corrcoef(codes[codes > 0], np.flatnonzero(codes))[0, 1]) > 0.95
        # Any category has rows in many years. One that is followed has about as many in each.
        if stamp.kind == "year" and not is_panel:
            owners = [o for o in owners if _returns(o, stamp.column)]
        is_log = self.is_regular or bool(owners)
        return {
            "date": stamp.kind == "date",
            "hours": stamp.kind == "date" and (times % 1 != times[0] % 1).mean() > 0.5,
            "lifetime": is_calendar and not is_log and np.ptp(times) > (7300 if stamp.kind == "date" else 20),
            "regular": self.is_regular and is_calendar,
            "in_order": in_order and is_calendar,
            "counts_on": in_order
            and not is_calendar
            and (np.diff(times) == np.diff(times).min()).mean() > 0.9,
            "panel": is_panel and is_calendar,
            "entities": bool(owners) and is_calendar,
            "periods": smooth * in_order * levels.repeated,
            "like_an_id": np.log1p(levels.likeness.sum()) if levels.repeated > 0.1 and not is_calendar else 0,
            "smooth": smooth,
            "first": 1 / (1 + stamp.column),
            "named": names_time(name),
            "named_otherwise": stamp.kind != "date" and not (names_time(name) or is_placeholder(name)),
        } | {sign: series[sign] for sign in ("persistence", "breadth", "sorted", "growing")}


def _returns(entity: Levels, year: int) -> bool:
    """Whether an entity's number of rows changes far less from year to year than chance would change it."""
    sample, codes = entity.sample, entity.codes
    if sample.is_thinned:
        sample = sample.take(rows_of_some_values(sample, entity.own[0]))
        codes = sample.codes[entity.own[0]]
    cells, sizes = np.unique(codes.astype(np.int64) << 32 | sample.codes[year], return_counts=True)
    both = sizes[1:] + sizes[:-1]
    change = (np.diff(sizes) ** 2 / both)[(np.diff(cells >> 32) == 0) & (both >= 4)]  # by chance, near 1
    return len(change) >= 10 and bool(change.mean() < 0.3)


def clock_of(sample: RankedSample, time: TimeAxis) -> Clock | None:
    """Return a known time axis as a clock; None if the sample has one time only."""
    values = time.values[sample.rows]
    codes = np.unique(values, return_inverse=True)[1] + 1
    columns = [column for column, name in enumerate(sample.names) if name in time.columns]
    return Clock(sample, columns, codes, Stamp(-1, "date", values.astype(float))) if codes.max() > 1 else None


def find_clocks(sample: RankedSample, stamps: list[Stamp], entities: list[Key]) -> list[Clock]:
    """Return every column that could be the time axis, with the finer parts of the calendar that it has."""
    counters = []
    for column, name in enumerate(sample.names):
        if (
            sample.is_number(column)
            and sample.levels[column] >= 4
            and all(s.column != column for s in stamps)
        ):
            stamp = Stamp(column, "counter", by_label(sample, column, sample.labels[column].astype(float)))
            clock = Clock(sample, [column], sample.codes[column], stamp)
            if names_time(name) or (
                not names_entity(name) and (abs(clock.direction) > 0.95 or clock.is_regular)
            ):
                counters.append(stamp)
    counters.sort(key=lambda stamp: not names_time(sample.names[stamp.column]))
    clocks = [
        _refined(Clock(sample, [stamp.column], in_time_order(sample, stamp), stamp, tuple(entities)))
        for stamp in (*stamps, *counters[:_MOST_COUNTERS])
        # A date that never changes within an entity describes it, as a birth date does.
        if not names_life_event(sample.names[stamp.column])
        and not (entities and all(key.levels.constant[stamp.column] for key in entities))
    ]
    return [clock for clock in clocks if clock.levels.count >= 2 and clock.levels.rows >= 12]


def _refined(clock: Clock, unit: str = "") -> Clock:
    """Add the month to a year, the day to a month, and so on."""
    sample = clock.sample
    prefix, named = calendar_part(sample.names[clock.stamp.column])
    finer = _FINER.get(unit or {"date": "day", "year": "year"}.get(clock.stamp.kind, named), {})
    taken = {*clock.columns, *(column for key in clock.entities for column in key.levels.own)}
    for column in np.argsort(sample.levels[: sample.target], kind="stable").tolist() if finer else ():
        if column in taken or not sample.is_whole_numbers(column) or sample.counts[column][0]:
            continue
        its_prefix, part = calendar_part(sample.names[column])
        if part not in finer or its_prefix not in (prefix, ""):
            # With no name to go by, it must run through its period while the coarser part stands still.
            steps = np.diff(sample.codes[column])[np.diff(clock.codes) == 0] * np.sign(clock.direction)
            runs = (steps < 0).sum() < 0.02 * (steps > 0).sum()
            part = next((name for name in finer if runs and sample.levels[column] in finer[name]), "")
        if part and (codes := subdivide(clock.codes, sample.codes[column])).max() >= 1.5 * clock.levels.count:
            return _refined(replace(clock, columns=[*clock.columns, column], codes=codes), part)
    return clock


def within_time(key: Key, clock: Clock) -> bool:
    """Whether a supposed entity is only a part of the calendar, such as a month or a season."""
    if set(key.levels.own) <= set(clock.columns):
        return True
    if key.declared or key.is_named or key.pattern:
        return False
    if clock.levels.repeated > 0.5:
        return bool(clock.levels.constant[key.levels.own].all())
    if clock.is_regular or key.levels.sample is not clock.sample:
        return clock.is_regular
    # Its values take turns: each holds for a stretch of time, as a day's sunrise does.
    in_time = key.levels.codes[np.argsort(clock.codes, kind="stable")]
    return Levels(clock.sample, in_time, key.levels.own, ordered=False).adjacent > 0.95
