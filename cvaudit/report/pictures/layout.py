"""Chooses the rows that the map of the folds shows, and their order."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cvaudit.data import Array, Dataset, Entity, Fold, Target, TimeAxis
from cvaudit.data.table import spread_rows
from cvaudit.report.pictures.harm import Harms
from cvaudit.words import count

_COLUMNS = 150
_SELDOM = 0.05  # an even sample may well miss a smaller share of the rows
_POOL = 20_000
_MOST_CLASSES = 12
_NARROWEST_CLASS = 18  # columns

Drawn = Iterable[tuple[Fold, Harms]]


class Layout(NamedTuple):
    blocks: list[Array]  # the rows, in runs that are drawn apart
    caption: str
    ends: tuple[str, str] | None = None


def by_file(data: Dataset, drawn: Drawn) -> Layout:
    rows = _even_rows(data, drawn)
    first, last = (data.name_rows(np.array([row])) for row in (0, data.rows - 1))
    return Layout([rows], _caption(len(rows), data, "in file order"), (first, last))


def by_time(data: Dataset, drawn: Drawn, time: TimeAxis) -> Layout:
    rows = time.dated(_even_rows(data, drawn, np.array(extreme_rows(time))))
    rows = rows[np.argsort(time.values[rows], kind="stable")]
    caption = _caption(len(rows), data, f"in order of {time.name}" if time.columns else "in file order")
    return Layout([rows], caption, (time.at(rows[0]), time.at(rows[-1])))


def extreme_rows(time: TimeAxis) -> tuple[int, int]:
    """Return the earliest and the latest row."""
    if time.known is None:
        return int(time.values.argmin()), int(time.values.argmax())
    dated = np.flatnonzero(time.known)
    values = time.values[dated]
    return int(dated[values.argmin()]), int(dated[values.argmax()])


def by_target(data: Dataset, drawn: Drawn, target: Target) -> Layout:
    rows = _even_rows(data, drawn)
    rows = rows[np.argsort(target.values[rows, 0], kind="stable")]
    return Layout([rows], _caption(len(rows), data, f"in order of {target.columns[0]}"), ("low", "high"))


def by_class(data: Dataset, drawn: Drawn, target: Target) -> Layout:
    needed = _needed_rows(data, drawn)
    by_size = np.argsort(target.totals, kind="stable")
    spaced = by_size[np.linspace(0, len(by_size) - 1, min(len(by_size), _MOST_CLASSES)).astype(int)]
    chosen = np.union1d(spaced, target.values[needed])
    sizes = target.totals[chosen]
    least = min(_NARROWEST_CLASS, _COLUMNS // len(chosen))
    quotas = np.maximum(sizes * _COLUMNS // sizes.sum(), least)
    blocks = _blocks(target.values, target.totals, chosen, quotas, needed)
    caption = _caption(sum(map(len, blocks)), data, "by class")
    if len(chosen) < len(by_size):
        caption += f" They come from {len(chosen)} of the {len(by_size):,} classes."
    elif sizes.min() * min(_COLUMNS, data.rows) < least * data.rows and data.rows > 2 * least:
        caption += " Rare classes are drawn wider than their share."
        blocks = [block.repeat(max(least // len(block), 1)) for block in blocks]
    return Layout(blocks, caption)


def by_entity(data: Dataset, drawn: Drawn, entity: Entity) -> Layout:
    """Show a few entities whole, since a sample of single rows would hide whether they are split."""
    drawn = list(drawn)
    needed = [
        harms[fold].witnesses[0] if fold in harms else fold.test[len(fold.test) // 2] for fold, harms in drawn
    ]
    chosen = np.unique(entity.codes[needed])
    room = _COLUMNS // (int(np.clip(np.median(entity.sizes[chosen]), 3, 10)) + 1)
    if data.rows + entity.count <= _COLUMNS:
        chosen = np.arange(entity.count)
    elif room > len(chosen):
        chosen = np.union1d(chosen, repeating(entity, room - len(chosen)))
    quota = max(_COLUMNS // len(chosen), 4) if data.rows > _COLUMNS else data.rows
    for row, (fold, harms) in zip(needed.copy(), drawn, strict=True):
        if fold in harms and entity.sizes[entity.codes[row]] > quota:
            needed.append(fold.train[(entity.codes == entity.codes[row])[fold.train].argmax()])
    blocks = _blocks(entity.codes, entity.sizes, chosen, np.full(len(chosen), quota), np.array(needed))
    order = f"with one block for each {entity.name}{how_many(len(chosen), entity)}"
    return Layout(blocks, _caption(sum(map(len, blocks)), data, order))


def how_many(shown: int, entity: Entity) -> str:
    # A row with no copy has a code of its own, but is no set of copies.
    counted = shown < entity.count and entity.kind != "copies"
    return f" ({shown} of {entity.count:,})" if counted else ""


def named_sizes(entity: Entity) -> Array:
    """Return each entity's number of rows, and 0 for the code of the rows that name none."""
    return (
        entity.sizes
        if entity.known is None
        else np.bincount(entity.codes[entity.known], minlength=entity.count)
    )


def repeating(entity: Entity, most: int) -> Array:
    """Return the codes of a few entities that have several rows."""
    codes = np.flatnonzero(named_sizes(entity) > 1)
    sample: Array = codes[spread_rows(len(codes), most)]
    return sample


def _blocks(codes: Array, sizes: Array, chosen: Array, quotas: Array, needed: Array) -> list[Array]:
    """Return up to its quota of rows for each chosen code, and the needed rows."""
    # A sample of the table holds enough rows of a large block. Only small ones take a whole pass.
    pool = spread_rows(len(codes), _POOL)
    is_small = np.zeros(len(sizes), dtype=bool)
    is_small[chosen] = sizes[chosen] * len(pool) < 3 * quotas * len(codes)
    if is_small.any() and len(pool) < len(codes):
        pool = np.r_[np.flatnonzero(is_small[codes]), pool[~is_small[codes[pool]]]]
    pool_codes, blocks = codes[pool], []
    for code, quota in zip(chosen, quotas, strict=True):
        rows = pool[pool_codes == code]
        blocks.append(np.union1d(rows[spread_rows(len(rows), quota)], needed[codes[needed] == code]))
    return [block for block in blocks if len(block)]


def _needed_rows(data: Dataset, drawn: Drawn) -> Array:
    """Return rows that show each small fault and each small validation part."""
    rows: list[int] = []
    for fold, harms in drawn:
        if fold in harms and harms[fold].share * len(fold.test) < _SELDOM * data.rows:
            rows += harms[fold].witnesses
        if len(fold.test) < _SELDOM * data.rows:
            rows.append(fold.test[len(fold.test) // 2])
    return np.array(rows, dtype=int)


def _even_rows(data: Dataset, drawn: Drawn, *also: Array) -> Array:
    return np.unique(np.concatenate([spread_rows(data.rows, _COLUMNS), _needed_rows(data, drawn), *also]))


def _caption(shown: int, data: Dataset, order: str) -> str:
    total = count(data.rows, "row")
    return f"All {total}, {order}." if shown == data.rows else f"A sample of {shown} of the {total}, {order}."
