"""Candidates that train on the past only."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Entity, TimeAxis
from cvaudit.data.spans import spell_span
from cvaudit.recommend.grouped import entity_matrix
from cvaudit.recommend.snippet import Candidate
from cvaudit.words import count, listing

_BLOCKS = """\
times = time.dropna().drop_duplicates().sort_values()
blocks = np.array_split(np.arange({start}, len(times)), {blocks}){skip}
cv = []
for {loop}:
    train = (time < {limit}).to_numpy()
    valid = time.between(times.iloc[block[0]], times.iloc[block[-1]]).to_numpy(){entities}
    cv.append((np.flatnonzero(train), np.flatnonzero(valid)))"""
_PURGE = """
    for entity in entities.T:
        train = train & ~np.isin(entity, entity[valid])"""
_CROSS = """
    held_out = entities % {shares} == fold % {shares}
    train, valid = train & ~held_out.any(axis=1), valid & held_out.all(axis=1)"""


def forward_candidates(time: TimeAxis, entities: list[Entity], wanted: int) -> Iterator[Candidate]:
    reason = f"Each fold trains on the past and validates on what follows in {time.name}"
    if time.gap:
        reason += f", after a gap of {spell_span(time.gap)}"
    values = time.values
    is_sorted = time.known is None and bool((values[1:] >= values[:-1]).all())
    treatments = _entity_treatments(time, entities, wanted)
    if (
        is_sorted
        and "" in treatments
        and len(values) > wanted
        and (gap := _gap_in_rows(time, wanted)) is not None
    ):
        call = f"TimeSeriesSplit(n_splits={wanted}{f', gap={gap}' if gap else ''})"
        yield Candidate(call, f"{reason}.", f"cv = {call}")
    # A later start gives the first fold more to train on, which a rare class or a long gap may need.
    starts = ("len(times) // 2", "len(times) * 3 // 4", "len(times) * 9 // 10")
    plans = [(folds, "") for folds in range(wanted, 2, -1)]
    plans += [(folds, start) for folds in dict.fromkeys((wanted, 2)) for start in starts]
    plans += [(2, ""), (1, ""), (1, "len(times) - 1")]
    for folds, late in plans:
        for lines, effect in treatments.items():
            given = {"time": time_series(time)} | ({"entities": entity_matrix(entities)} if lines else {})
            body = _BLOCKS.format(
                start=late or 0,
                blocks=folds + (not late),
                skip="" if late else "[1:]",
                loop="fold, block in enumerate(blocks)" if "fold" in lines else "block in blocks",
                limit=_training_limit(time),
                entities=lines,
            )
            fewer = f" The data allows no more than {count(folds, 'fold')}." if folds < wanted else ""
            fewer += " Validation starts late, so that the first fold has enough to train on." * bool(late)
            name = f"{folds} forward {'fold' if folds == 1 else 'folds'} by {time.name}"
            held = f", with {listing(entity.name for entity in entities)} held out" if lines else ""
            yield Candidate(
                name + held, f"{reason}, cutting between distinct times{effect}.{fewer}", body, given
            )


def time_series(time: TimeAxis) -> tuple[str, Any]:
    if isinstance(time.gap, pd.Timedelta):
        return time.dates_code, time.dates
    # Dense ranks keep 64-bit times exact beside the missing values, which need floats, and hash fastest.
    series = pd.Series(time.ranks, copy=False)
    return time.code, series if time.known is None else series.where(time.known)


def _training_limit(time: TimeAxis) -> str:
    if isinstance(time.gap, pd.Timedelta):
        return f'times.iloc[block[0]] - pd.Timedelta("{spell_span(time.gap).replace(",", "")}")'
    return f"times.iloc[max(block[0] - {time.gap}, 0)]" if time.gap else "times.iloc[block[0]]"


def _gap_in_rows(time: TimeAxis, folds: int) -> int | None:
    """Return the gap for TimeSeriesSplit; None when one of its cuts falls inside a time."""
    rows = len(time.values)
    cuts = rows - np.arange(1, folds + 1) * (rows // (folds + 1))
    if (time.values[cuts] == time.values[cuts - 1]).any():
        return None
    if not time.gap:
        return 0
    clock = time.ranks if time.dates is None or isinstance(time.gap, int) else time.dates.array
    return int((cuts - clock.searchsorted(clock[cuts] - time.gap)).max())


def _entity_treatments(time: TimeAxis, entities: list[Entity], wanted: int) -> dict[str, str]:
    """Return the ways to keep entities apart as well, the one that loses the fewest rows first."""
    if not entities:
        return {"": ""}
    names = listing(entity.name for entity in entities)
    purge = {_PURGE: f", and leaves out of training each {names} that it validates"}
    shares = min(wanted if len(entities) == 1 else 2, entities[0].count)
    cross = {
        _CROSS.format(shares=shares): f", and validates on a share of each {names} that it does not train on"
    }
    # What a cut in the middle would lose, if every entity that reaches past it left training.
    early = time.values < np.median(time.values[time.dated(np.arange(len(time.values)))])
    lost = np.zeros(len(early), dtype=bool)
    for entity in entities:
        lost |= early & (np.bincount(entity.codes[~early], minlength=entity.count) > 0)[entity.codes]
    if not lost.any():
        return {"": ""} | purge | cross
    return purge | cross if lost.sum() < early.sum() / 2 else cross | purge
