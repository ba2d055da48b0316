"""Finds rows of numbers that are copies of each other but for a little noise."""

from typing import NamedTuple

import numpy as np

from cvaudit.data import Dataset, Entity
from cvaudit.data.keys import frame_code, unnamed_entity
from cvaudit.infer.neighbours import FEWEST_ROWS, Neighbours, fine_features
from cvaudit.infer.sample import compared_features
from cvaudit.infer.similar import similar_rows


class _Gap(NamedTuple):
    radius: float  # within the gap, in standard deviations
    apart: float  # the usual distance of the rows inside it
    size: float  # their usual number
    share: float  # of the rows that have such a gap


def near_copies(data: Dataset, times: frozenset[str]) -> Entity | None:
    """`times` are the columns that are left out of the distances."""
    if len(names := fine_features(data, times)) < 2 or data.rows < FEWEST_ROWS:
        return None
    if len(names) < 5:  # only the other columns tell a near copy from a neighbour
        names = [n for n in data.once(compared_features) if n not in times]
        names = [n for n in names if n in data.table.number_names or data.table[n].values.dtype.kind == "O"]
    near = data.once(Neighbours, tuple(names))
    if len(near.rows) < FEWEST_ROWS or not (gap := _clear_gap(near)):
        return None
    if not ((gap.size <= 12 and gap.apart <= 0.1) or (gap.size <= 3 and gap.apart <= 0.25)):
        return None  # these are several measurements of one source
    codes = similar_rows(data.table.frame[names], within=gap.radius)
    sizes = np.bincount(codes)
    copied = sizes[sizes > 1]
    # Points on a grid have a clear gap too, but they link up into long chains.
    is_chained = sizes @ sizes / data.rows > 4 * gap.size or sizes.max() > 0.1 * data.rows
    if is_chained or copied.sum() > (2 * gap.share + 0.05) * data.rows or len(copied) < 3:
        return None
    code = f"cvaudit.similar_rows({frame_code(data, names)}, within={gap.radius})"
    evidence = (
        f"{copied.sum():,} of the {data.rows:,} rows lie about {gap.apart:.2g} standard"
        " deviations from another, with a clear gap to the next"
    )
    return unnamed_entity("set of near copies", codes, code, evidence, compared=names)


def _clear_gap(near: Neighbours) -> _Gap | None:
    """Return what parts some rows' nearest neighbours from all the others, beyond chance.

    By chance, a clear gap after a row's nearest neighbours is rarer than a slightly less clear one.
    Near copies make it the other way round.
    """
    distances, points = near.distances[:, :40], near.points
    ratios = np.where(distances[:, :-1] < 0.5, distances[:, :-1] / distances[:, 1:], 1)
    last, rows = ratios.argmin(axis=1), np.arange(len(ratios))
    gaps = ratios[rows, last]
    for limit in (0.6, 0.45, 0.3, 0.2, 0.1, 0.03):
        inside = gaps < limit
        almost = np.count_nonzero(~inside & (gaps < min(2 * limit, limit + 0.15)))
        if inside.sum() < max(3 * almost + 6, 0.02 * len(gaps)):
            continue
        if near.data.target is not None:
            apart = near.target_distance
            if apart[inside, 0].mean() > max(0.5 * apart[rows, last + 1][inside].mean(), 0.002):
                continue
        # Rows that are equal in coarse columns and close in the one fine column meet by chance.
        differences = points[near.asked[inside]] != points[near.nearest[inside, 0]]
        if np.median(differences.sum(axis=1)) < 2 and (points[1:] != points[0]).all(axis=0).sum() < 3:
            continue
        inner, outer = distances[rows, last][inside], distances[rows, last + 1][inside]
        reach, room = np.quantile(inner, 0.9), np.quantile(outer, 0.1)
        if reach < room:
            radius = float(f"{min(np.sqrt(reach * room), 3 * reach):.2g}")
            size = float(np.median(last[inside])) + 2
            return _Gap(radius, float(np.median(inner)), size, float(inside.mean()))
    return None
