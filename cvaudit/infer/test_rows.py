"""Learns from the real test rows which entities are new, and whether they come later."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset, Entity, TimeAxis
from cvaudit.data.keys import joint_column
from cvaudit.data.names import names_life_event, names_time
from cvaudit.data.spans import spell_span
from cvaudit.data.spelling import respell
from cvaudit.data.structure import Structure, TestSetRelation
from cvaudit.data.table import join_codes
from cvaudit.data.timeline import build_time_axis
from cvaudit.errors import InputError, describe
from cvaudit.infer.calendar import Stamp
from cvaudit.infer.clock import Clock, clock_of, within_time
from cvaudit.infer.entities import Key
from cvaudit.infer.key_search import key_entity, text_part
from cvaudit.infer.resemblance import Levels
from cvaudit.infer.sample import RankedSample
from cvaudit.infer.similar import standardised
from cvaudit.model import Statement
from cvaudit.words import percent

_NEARLY_ALL = 0.9


def learn_from_test(
    structure: Structure, sample: RankedSample, stamps: list[Stamp], keys: list[Key], clock: Clock | None
) -> Structure:
    """Confirm, drop or add structure. A declaration stands, but its relation says what contradicts it."""
    data = sample.data
    assert data.test is not None
    structure, later = _learn_time(structure, sample, stamps, clock)
    for entity in [entity for entity in structure.entities if entity is not structure.copies]:
        names, rows = entity.columns or entity.related, entity.sizes[entity.sizes > 1].sum()
        new = (
            _new_sources(data, entity.compared)
            if entity.compared
            else _new_share(data, names, entity.pattern)
        )
        if new is not None and entity.repeats:
            structure = _with_entity(data, structure, entity, new, apart=1 - new < rows / data.rows / 2)
    if any(each.apart and isinstance(each.subject, Entity) for each in structure.test_relations):
        return structure
    tried = {name for relation in structure.test_relations for name in relation.subject.columns}
    others = [*keys, *_plain_keys(sample, {stamp.column for stamp in stamps})]
    for key in sorted(others, key=lambda key: key.levels.count):
        if set(key.columns) <= tried or (later and within_time(key, later)):
            continue
        new = _new_share(data, key.columns, key.pattern)
        # Values that are rare in the training rows would be new in any test rows.
        expected = key.levels.repeated
        if new is not None and 1 - new <= (1 - _NEARLY_ALL) * expected and expected * len(data.test) >= 8:
            evidence = "its values repeat in the training rows, and the test rows have other ones"
            return _with_entity(data, structure, key_entity(data, key, evidence), new, True)
    return structure


def _related(structure: Structure, relation: TestSetRelation, text: str) -> Structure:
    relations = (*structure.test_relations, relation)
    return replace(structure, test_relations=relations).stating(Statement("inferred", text))


def _in_test(data: Dataset, names: list[str]) -> bool:
    return bool(names) and data.test is not None and set(names) <= set(data.test.names)


def _plain_keys(sample: RankedSample, dated: set[int]) -> list[Key]:
    keys = []
    for column in range(len(sample.names)):
        is_label = sample.is_whole_numbers(column) or sample.values[column].dtype.kind == "O"
        if is_label and column not in dated and sample.levels[column] >= 3:
            keys.append(Key(Levels(sample, sample.codes[column], [column], sample.is_number(column))))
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


def _with_entity(data: Dataset, structure: Structure, entity: Entity, new: float, apart: bool) -> Structure:
    if data.test_is_own and not apart:
        return structure
    contradicts, subject = "", entity
    if entity.declared:
        contradicts = "" if apart else data.option("groups", entity.name)
    elif not apart:
        structure = structure.swapping(entity, None)
    elif "groups" in structure.waived:
        subject, contradicts = replace(entity, like_test=True), data.option("groups")
    else:
        structure = structure.swapping(entity, subject := replace(entity, like_test=True))
    share, side = (new, "a new") if apart else (1 - new, "a known")
    follows = "so validation rows should too" if apart else "so folds need not hold any out"
    text = f"{percent(share).capitalize()} of the test rows have {side} {entity.name}, {follows}."
    return _related(structure, TestSetRelation(subject, new, apart, contradicts), text)


def _learn_time(
    structure: Structure, sample: RankedSample, stamps: list[Stamp], clock: Clock | None
) -> tuple[Structure, Clock | None]:
    """Also return the clock by which the test rows come later, if there is one."""
    data, known = sample.data, structure.time
    current = known.columns if known else []
    dated = [stamp.column for stamp in stamps if not names_life_event(sample.names[stamp.column])]
    named = [
        column for column, name in enumerate(sample.names) if names_time(name) and sample.is_number(column)
    ]
    columns = sorted({*dated, *named}, key=lambda column: (-sample.levels[column], column))
    options = [current]
    if not (known and known.declared):
        options += [[sample.names[column] for column in clock.columns]] if clock else []
        options += [[sample.names[column]] for column in columns]
    own_share = None
    for names in options:
        if not _in_test(data, names):
            continue
        try:
            joint = build_time_axis([joint_column(data, name) for name in names], None, data.date_order)[0]
        except InputError as error:
            text = f"The test rows' times were not compared. {describe(error)}"
            structure = structure.stating(Statement("left out", text))
            continue
        train, test = (joint.values[joint.dated(rows)] for rows in _sides(data, joint))
        if not len(train) or not len(test):
            continue
        # With coarse times, the test rows may start within the last one.
        share = float((test >= train.max()).mean()) if (test > train.max()).any() else 0.0
        if share >= _NEARLY_ALL and train.min() < train.max():
            return _with_later(data, structure, names, joint, share), clock_of(sample, joint)
        if names == current and ((test >= train.min()) & (test <= train.max())).mean() > 0.5:
            own_share = float((test > train.max()).mean())
    if known and own_share is not None and not data.test_is_own:
        contradicts = data.option("time", known.name) if known.declared else ""
        text = f"The test rows lie among the training rows in {known.name}, so folds need not go forward."
        structure = _related(structure, TestSetRelation(known, own_share, False, contradicts), text)
        structure = structure if known.declared else structure.swapping(known, None)
    return structure, None


def _sides(data: Dataset, joint: TimeAxis) -> tuple[Array, Array]:
    return np.arange(data.rows), np.arange(data.rows, len(joint.values))


def _with_later(
    data: Dataset, structure: Structure, names: list[str], joint: TimeAxis, share: float
) -> Structure:
    time = structure.time
    if time is None or time.columns != names:
        columns = [data.table[name] for name in names]
        time = build_time_axis(columns, data.gap, data.date_order, "the test rows come later in it")[0]
    time, text = replace(time, like_test=True), f"The test rows come later in {time.name}"
    if time.gap is None and (gap := _gap(data, joint)):
        time = replace(time, gap=gap, gap_like_test=True)
        text += f", after a gap of at least {spell_span(gap)}"
    contradicts = data.option("time") if "time" in structure.waived else ""
    structure = replace(structure if contradicts else structure.swapping(structure.time, time), doubts={})
    return _related(
        structure, TestSetRelation(time, share, True, contradicts), f"{text}, so validation rows should too."
    )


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
