"""Decides which columns, if any, say when each row was observed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvaudit.data import Array, TimeAxis
from cvaudit.data.names import calendar_part, names_life_event, names_time
from cvaudit.infer.calendar import Stamp, by_label, in_time_order
from cvaudit.infer.entities import Key
from cvaudit.infer.resemblance import Levels, subdivide
from cvaudit.infer.sample import RankedSample
from cvaudit.infer.serial import RowSequence

_FINER = {
    "year": ("quarter", "month", "week", "day"),
    "quarter": (),
    "month": ("day",),
    "week": ("day",),
    "day": ("hour",),
    "hour": (),
}
_PERIODS = {"quarter": (4,), "month": (12,), "week": (52, 53), "day": (30, 31, 365, 366), "hour": (24, 48)}


@dataclass(eq=False)
class Clock:
    """Columns of a sample that give the time together; none, when only the order of the rows does."""

    sample: RankedSample
    columns: list[int]
    codes: Array  # in time order, and 0 where missing
    stamp: Stamp | None = None
    evidence: str = ""

    @property
    def is_calendar(self) -> bool:
        """Whether the values say that this is time, and not only the way the rows follow each other."""
        return self.stamp is not None and (self.stamp.kind != "counter" or self.levels.repeated > 0.5)

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.sample, self.codes, self.columns, ordered=True)

    @cached_property
    def series(self) -> RowSequence:
        mixed = np.random.default_rng(0).permutation(np.flatnonzero(self.codes))
        return RowSequence(self.sample, mixed[np.argsort(self.codes[mixed], kind="stable")])

    @cached_property
    def direction(self) -> int:
        """1 when the file runs from oldest to newest, -1 for the reverse, and otherwise 0."""
        codes = self.codes[self.codes > 0]
        steps = np.sign(np.diff(codes))
        changes = np.count_nonzero(steps)
        along = np.corrcoef(codes, np.arange(len(codes)))[0, 1] if changes else 0
        in_order = abs(steps.sum()) == changes or (abs(along) > 0.9 and abs(steps.sum()) > 0.8 * changes)
        return int(np.sign(along)) if in_order or abs(along) > 0.99 else 0

    @cached_property
    def is_regular(self) -> bool:
        """Whether there is one row a time, at even steps."""
        if self.levels.repeated > 0.05:
            return False
        if self.stamp is None or len(self.columns) > 1:
            return True
        steps = np.diff(self.stamp.distinct)
        if self.sample.is_thinned:
            return bool(
                len(steps) and steps.sum() < 1.5 * steps.min() * self.sample.data.rows < 3 * steps.sum()
            )
        usual = np.median(steps) if len(steps) else 0
        return len(steps) >= 9 and bool((np.abs(steps - usual) <= 0.15 * usual).mean() >= 0.7)


def clock_of(sample: RankedSample, time: TimeAxis) -> Clock | None:
    """Return a known time axis as a clock; None if the sample has one time only."""
    values = time.values[sample.rows]
    codes = np.unique(values, return_inverse=True)[1] + 1
    columns = [column for column, name in enumerate(sample.names) if name in time.columns]
    return Clock(sample, columns, codes, Stamp(-1, "date", values.astype(float))) if codes.max() > 1 else None


def find_clock(
    sample: RankedSample, stamps: list[Stamp], keys: list[Key], in_file: RowSequence
) -> Clock | None:
    """`keys` are the columns that could name an entity, and `in_file` is the rows in the file's order."""
    dated = [stamp for stamp in stamps if not names_life_event(sample.names[stamp.column])]
    clocks = [_refined(_clock(sample, stamp), keys, in_file) for stamp in dated]
    clocks.sort(key=lambda clock: (not clock.direction, -clock.levels.count, len(clock.columns)))
    for clock in clocks:
        if evidence := _calendar_evidence(clock, keys, in_file):
            clock.evidence = evidence
            return clock
    is_series = in_file.runs_on and not any(_cuts(key, in_file) for key in keys)
    counters = [_clock(sample, stamp) for stamp in _counters(sample, {stamp.column for stamp in stamps})]
    for clock in sorted(counters, key=lambda clock: -clock.levels.count):
        if is_series and clock.direction:
            clock = _refined(clock, keys, in_file)
        if evidence := _counter_evidence(clock, keys, in_file, is_series):
            clock.evidence = evidence
            return clock
    if is_series:
        return Clock(sample, [], np.arange(1, sample.size + 1), None, in_file.evidence)
    return None


def _cuts(key: Key, in_file: RowSequence) -> bool:
    """Whether neighbouring rows are alike only because they belong to one entity."""
    return key.levels.adjacent > 0.5 and key.breaks(in_file)


def _clock(sample: RankedSample, stamp: Stamp) -> Clock:
    return Clock(sample, [stamp.column], in_time_order(sample, stamp), stamp)


def _counters(sample: RankedSample, taken: set[int]) -> list[Stamp]:
    """Return the numeric columns that advance in even steps, and those that are named like a time."""
    found = []
    for column, name in enumerate(sample.names):
        if column in taken or not sample.is_number(column) or sample.levels[column] < 3:
            continue
        labels = sample.labels[column].astype(float)
        steps = np.diff(labels[:5000])
        is_even = (np.abs(steps / steps[len(steps) // 2] - 1) <= 0.05).mean() >= 0.7
        is_filled = sample.counts[column][0] < sample.size / 10
        if is_filled and (names_time(name) or (is_even and not names_life_event(name))):
            found.append(Stamp(column, "counter", by_label(sample, column, labels)))
    return found


def _refined(clock: Clock, keys: list[Key], in_file: RowSequence) -> Clock:
    """Add the month to a year, the day to a month, and so on."""
    sample, stamp = clock.sample, clock.stamp
    assert stamp is not None
    prefix, named_unit = calendar_part(sample.names[stamp.column])
    unit = {"date": "day", "year": "year"}.get(stamp.kind, named_unit)
    entities = {column for key in keys if _cuts(key, in_file) for column in key.levels.own}
    columns = [
        column for column in np.argsort(sample.levels[: len(sample.names)]).tolist() if column not in entities
    ]
    while clock.levels.repeated > 0.5 and len(clock.columns) < 4:
        parts = (_finer(clock, column, unit, prefix, in_file) for column in columns)
        if not (found := next(filter(None, parts), None)):
            break
        clock, unit = found
    return clock


def _finer(
    clock: Clock, column: int, unit: str, prefix: str, in_file: RowSequence
) -> tuple[Clock, str] | None:
    sample, codes = clock.sample, clock.sample.codes[column]
    if column in clock.columns or not 3 < sample.levels[column] <= 1440 or not sample.is_number(column):
        return None
    if sample.labels[column][-1] > 2400 or sample.counts[column][0]:
        return None
    its_prefix, part = calendar_part(sample.names[column])
    tied = clock.codes[1:] == clock.codes[:-1]
    steps = np.diff(codes)[tied] * (clock.direction or 1)
    if part not in _FINER.get(unit, ()) or its_prefix not in (prefix, ""):
        if not clock.direction or (steps < 0).sum() >= 0.02 * (steps > 0).sum():
            return None
        count = sample.levels[column]
        part = next((finer for finer in _FINER.get(unit, ()) if count in _PERIODS[finer]), "")
        # A panel that is sorted by date and then by shop is closest to the same shop's next date.
        columns = in_file.persistent.copy()
        columns[-1] |= in_file.target_autocorrelation >= 0.3
        cycle = round(clock.levels.rows / clock.levels.count)
        if not columns.any() or not (
            part or in_file.near[columns].mean() < in_file.at_lag(cycle)[columns].mean()
        ):
            return None
    joined = subdivide(clock.codes, codes)
    if joined.max() < 1.5 * clock.levels.count:
        return None
    return Clock(sample, [*clock.columns, int(column)], joined, clock.stamp), part


def _order(clock: Clock) -> str:
    return f"the file is in its order{', newest first' if clock.direction < 0 else ''}"


def _calendar_evidence(clock: Clock, keys: list[Key], in_file: RowSequence) -> str:
    stamp, levels = clock.stamp, clock.levels
    assert stamp is not None
    name = clock.sample.names[stamp.column]
    holds = f"it holds {stamp.kind}s" if stamp.kind != "counter" else "it is named like a time"
    if levels.count < 3:
        return ""
    if clock.is_regular:
        return f"{holds}, one row to each, at even steps"
    owners = [key for key in keys if not set(key.levels.own) & set(clock.columns)]
    if panel := next((key for key in owners if key.is_panel_over(levels)), None):
        return "" if stamp.kind == "counter" else f"{holds}, and each {panel.name} is followed through them"
    if not clock.direction and any(key.levels.constant[stamp.column] for key in owners):
        return ""
    autocorrelation = (in_file if clock.direction else clock.series).target_autocorrelation
    follows = f"rows close in time have similar targets (autocorrelation {autocorrelation:.2f})"
    distinct = stamp.distinct
    if clock.direction:
        if in_file.persistent.any():
            return f"{holds}, {_order(clock)}, and {in_file.evidence}"
        if autocorrelation >= (0.1 if stamp.kind == "year" else 0.01):
            return f"{holds}, {_order(clock)}, and {follows}"
        return f"{holds}, and {_order(clock)}" if stamp.kind == "date" and names_time(name) else ""
    in_stretches = abs(np.sign(np.diff(clock.codes)).mean()) > 0.9
    if in_stretches and in_file.target_autocorrelation >= 0.5 and levels.count >= 30:
        return f"{holds}, and the file is made of series that each run in its order"
    if stamp.kind != "date" and len(clock.columns) == 1:
        return ""  # a year of birth, of building or of release describes the row's subject
    # Dates that span a lifetime are most often birth dates.
    if autocorrelation >= 0.1 and (names_time(name) or distinct[-1] - distinct[0] < 20 * 365):
        return f"{holds}, and {follows}"
    has_hours = stamp.kind == "date" and (distinct % 1 != distinct[0] % 1).mean() > 0.5
    return "it holds timestamps" if has_hours and (names_time(name) or in_stretches) else ""


def _counter_evidence(clock: Clock, keys: list[Key], in_file: RowSequence, is_series: bool) -> str:
    column, levels = clock.columns[0], clock.levels
    name = clock.sample.names[column]
    if clock.direction and is_series and levels.count >= 10:
        return f"{_order(clock)}, and {in_file.evidence}"
    owners = [key for key in keys if column not in key.levels.own and not key.levels.target_runs_on]
    if panel := next((key for key in owners if key.is_panel_over(levels)), None):
        # A few visits of many patients are counted within each. Many weeks of a few shops are shared.
        is_shared = names_time(name) and levels.count >= max(30, 2 * panel.levels.count)
        is_shared = is_shared and levels.rows >= 0.7 * levels.count * panel.levels.count
        return f"each {panel.name} is followed through the same {levels.count:,} values" if is_shared else ""
    if levels.repeated < 0.05:
        is_shuffled = not clock.direction and not keys and clock.is_regular
        is_shuffled = is_shuffled and clock.series.target_autocorrelation >= 0.3 and clock.series.runs_on
        return f"it counts the rows, and in its order {clock.series.evidence}" if is_shuffled else ""
    # Ages and other measures thin out at both ends. Periods do not.
    is_flat = np.quantile(levels.sizes, 0.1) >= 0.25 * np.median(levels.sizes)
    starts = clock.sample.labels[column][0] in (0, 1)
    if clock.direction and is_flat and (starts or names_time(name)) and levels.target_runs_on:
        is_entity = any(key.levels.own == [column] and key.is_strong for key in keys)
        return (
            ""
            if is_entity
            else f"it counts periods, {_order(clock)}, and the target moves gradually along it"
        )
    return ""


def within_time(key: Key, clock: Clock, in_file: RowSequence) -> bool:
    """Whether a supposed entity is only a part of the calendar, such as a month or a season."""
    levels = key.levels
    if set(levels.own) <= set(clock.columns):
        return True
    if key.declared:
        return False
    if clock.is_regular and not key.is_named:
        return levels.adjacent > 0.5 or (levels.count <= 366 and len(key.traits) < 2) or not clock.columns
    if clock.levels.repeated > 0.5:
        codes = levels.codes if levels.sample is clock.sample else clock.sample.codes[levels.own[0]]
        rows, same_group, _ = clock.levels.pairs
        if (codes[rows] == codes[same_group]).mean() > 0.97:
            return not key.is_named
    return bool(clock.direction) and levels.adjacent > 0.5 and not key.breaks(in_file)
