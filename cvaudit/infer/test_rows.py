"""Learns from the real test rows which entities are new, and whether they come later."""

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset, Entity, TimeAxis
from cvaudit.data.dataset import Lesson
from cvaudit.data.keys import joint_column
from cvaudit.data.names import names_life_event, names_time
from cvaudit.data.spans import spell_span
from cvaudit.data.spelling import respell
from cvaudit.data.table import join_codes
from cvaudit.data.timeline import build_time_axis
from cvaudit.errors import InputError, describe
from cvaudit.infer.calendar import Stamp
from cvaudit.infer.clock import Clock, within_time
from cvaudit.infer.entities import Key
from cvaudit.infer.key_search import key_entity, text_part
from cvaudit.infer.resemblance import Levels
from cvaudit.infer.sample import Sample
from cvaudit.infer.serial import Series
from cvaudit.infer.similar import standardised
from cvaudit.model import Statement
from cvaudit.words import percent

_NEARLY_ALL = 0.9


def learn_from_test(
    data: Dataset, sample: Sample, stamps: list[Stamp], keys: list[Key], clock: Clock | None
) -> None:
    """Confirm, drop or add structure. A declaration stands, but its lesson says what contradicts it."""
    assert data.test is not None
    if not len(data.test):
        return
    later = _learn_time(data, sample, stamps, clock)
    for entity in [entity for entity in data.entities if entity is not data.copies]:
        _learn_entity(data, entity)
    if any(lesson.apart and isinstance(lesson.subject, Entity) for lesson in data.lessons):
        return
    in_file = Series(sample, np.arange(sample.size))
    tried = {name for lesson in data.lessons for name in lesson.subject.columns}
    others = [*keys, *_plain_keys(sample, {stamp.line for stamp in stamps})]
    for key in sorted(others, key=lambda key: key.levels.count):
        if set(key.columns) <= tried or (later and within_time(key, later, in_file)):
            continue
        new = _new_share(data, key.columns, key.pattern)
        # Values that are rare in the training rows would be new in any test rows.
        expected = key.levels.repeated
        if new is not None and 1 - new <= (1 - _NEARLY_ALL) * expected and expected * len(data.test) >= 8:
            entity = key_entity(data, key)
            entity.evidence = "its values repeat in the training rows, and the test rows have other ones"
            _record_entity(data, entity, new, apart=True)
            return


def _in_test(data: Dataset, names: list[str]) -> bool:
    return bool(names) and data.test is not None and set(names) <= set(data.test.names)


def _plain_keys(sample: Sample, dated: set[int]) -> list[Key]:
    keys = []
    for line in range(len(sample.names)):
        is_label = sample.is_whole_numbers(line) or sample.values[line].dtype.kind == "O"
        if is_label and line not in dated and sample.levels[line] >= 3:
            keys.append(Key(Levels(sample, sample.codes[line], [line], sample.is_number(line))))
    return [key for key in keys if key.levels.repeated >= 0.3]


def _new_share(data: Dataset, names: list[str], pattern: str = "") -> float | None:
    """Return the share of test rows whose key is not in the training rows; None when they have none."""
    if not _in_test(data, names):
        return None
    columns = [joint_column(data, name) for name in names]
    columns = [text_part(column, pattern) if pattern else respell(column) or column for column in columns]
    codes = join_codes([column.filled_codes for column in columns])
    known = np.logical_and.reduce([column.codes >= 0 for column in columns])[data.rows :]
    seen = np.bincount(codes[: data.rows], minlength=codes.max() + 1) > 0
    return float(1 - seen[codes[data.rows :][known]].mean()) if known.mean() > 0.5 else None


def _new_sources(data: Dataset, names: list[str]) -> float | None:
    """Return 0 when test rows lie as close to the training rows as those do to each other."""
    if not _in_test(data, names):
        return None
    from sklearn.neighbors import NearestNeighbors

    points = standardised(pd.DataFrame({name: joint_column(data, name).values for name in names}))
    train, test = points[: data.rows], points[data.rows :]
    search = NearestNeighbors(algorithm="brute").fit(train)
    within = search.kneighbors(train[:: len(train) // 300 + 1], 2)[0][:, 1]
    beyond = search.kneighbors(test[:: len(test) // 300 + 1], 1)[0][:, 0]
    return float(np.clip(2 * (beyond > np.median(within)).mean() - 1, 0, 1))


def _learn_entity(data: Dataset, entity: Entity) -> None:
    if entity.compared:
        new = _new_sources(data, entity.compared)
    else:
        new = _new_share(data, entity.columns or entity.related, entity.pattern)
    if new is not None and entity.repeats:
        expected = entity.sizes[entity.sizes > 1].sum() / data.rows
        _record_entity(data, entity, new, apart=1 - new < expected / 2)


def _record_entity(data: Dataset, entity: Entity, new: float, apart: bool) -> None:
    contradicts = ""
    if entity.declared:
        contradicts = "" if apart else data.option("groups", entity.name)
    elif not apart:
        data.entities.remove(entity)
    elif entity in data.entities or data.find_groups or any(other.declared for other in data.entities):
        entity.like_test = True
        data.entities += [] if entity in data.entities else [entity]
    else:
        entity.like_test, contradicts = True, data.option("groups")
    data.lessons.append(Lesson(entity, new, apart, contradicts))
    side = "a new" if apart else "a known"
    text = f"{percent(new if apart else 1 - new)} of the test rows have {side} {entity.name}"
    follows = "so validation rows should too" if apart else "so folds need not hold any out"
    data.statements.append(Statement("inferred", f"{text[0].upper()}{text[1:]}, {follows}."))


def _learn_time(data: Dataset, sample: Sample, stamps: list[Stamp], clock: Clock | None) -> Clock | None:
    """Return the clock by which the test rows come later, if there is one."""
    current = data.time.columns if data.time else []
    dated = [stamp.line for stamp in stamps if not names_life_event(sample.names[stamp.line])]
    named = [line for line, name in enumerate(sample.names) if names_time(name) and sample.is_number(line)]
    lines = sorted({*dated, *named}, key=lambda line: (-sample.levels[line], line))
    options = [current]
    if not (data.time and data.time.declared):
        options += [[sample.names[line] for line in clock.lines]] if clock else []
        options += [[sample.names[line]] for line in lines]
    own_share = None
    for names in options:
        if not _in_test(data, names) or not (joint := _joint_time(data, names)):
            continue
        train, test = (joint.values[joint.dated(rows)] for rows in _sides(data, joint))
        if not len(train) or not len(test):
            continue
        # With coarse times, the test rows may start within the last one.
        share = float((test >= train.max()).mean()) if (test > train.max()).any() else 0.0
        if share >= _NEARLY_ALL and train.min() < train.max():
            time = _record_later(data, names, joint, share)
            codes = np.unique(time.values[sample.rows], return_inverse=True)[1] + 1
            stamp = Stamp(-1, "date", time.values[sample.rows].astype(float))
            return Clock(sample, [sample.names.index(n) for n in names if n in sample.names], codes, stamp)
        if names == current and ((test >= train.min()) & (test <= train.max())).mean() > 0.5:
            own_share = float((test > train.max()).mean())
    if data.time and own_share is not None:
        contradicts = data.option("time", data.time.name) if data.time.declared else ""
        data.lessons.append(Lesson(data.time, own_share, False, contradicts))
        text = f"The test rows lie among the training rows in {data.time.name}, so folds need not go forward."
        data.statements.append(Statement("inferred", text))
        data.time = data.time if data.time.declared else None
    return None


def _sides(data: Dataset, joint: TimeAxis) -> tuple[Array, Array]:
    return np.arange(data.rows), np.arange(data.rows, len(joint.values))


def _joint_time(data: Dataset, names: list[str]) -> TimeAxis | None:
    try:
        return build_time_axis([joint_column(data, name) for name in names], None, data.date_order)[0]
    except InputError as error:
        text = f"The test rows' times were not compared. {describe(error)}"
        data.statements.append(Statement("left out", text))
        return None


def _record_later(data: Dataset, names: list[str], joint: TimeAxis, share: float) -> TimeAxis:
    time = data.time
    if time is None or time.columns != names:
        columns = [data.table[name] for name in names]
        time = build_time_axis(columns, data.gap, data.date_order, "the test rows come later in it")[0]
    time.like_test = True
    text = f"The test rows come later in {time.name}"
    if time.gap is None and (gap := _gap(data, joint)):
        time.gap, time.gap_like_test = gap, True
        text += f", after a gap of at least {spell_span(gap)}"
    is_dismissed = data.time is None and not data.find_time
    data.time = None if is_dismissed else time
    data.doubts.pop("future-in-training", None)
    data.lessons.append(Lesson(time, share, True, data.option("time") if is_dismissed else ""))
    data.statements.append(Statement("inferred", f"{text}, so validation rows should too."))
    return time


def _gap(data: Dataset, joint: TimeAxis) -> pd.Timedelta | int | None:
    """Return how long the test rows start after the training rows end, as far as folds can imitate it."""
    if len(joint.columns) > 1:
        return None
    train, test = (joint.dated(rows) for rows in _sides(data, joint))
    times = np.unique(joint.values[train])
    steps, start = np.diff(times), joint.values[test].min()
    # Weekends and quiet nights are no gap.
    if start - times[-1] <= 1.5 * np.quantile(steps, 0.99):
        return None
    distance = min(start - times[-1], (times[-1] - times[0]) // 4)
    if joint.dates is None:
        return int(distance / np.median(steps)) or None
    gap = pd.Timedelta(int(distance), joint.dates.dt.unit)
    return next((whole for unit in ("D", "h", "min", "s") if (whole := gap.floor(unit))), None)
