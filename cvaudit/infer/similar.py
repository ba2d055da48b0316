"""Groups the rows that resemble each other, where no column says that they belong together."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.data import Array
from cvaudit.errors import InputError
from cvaudit.infer.texts import linked, similar_texts

_MOST_LABELS = 20  # of a text column; rarer ones count as one
_MOST_LINKED = 3000  # rows that one hierarchical clustering takes
_MOST_AXES = 8
_MOST_CLUSTERED_AXES = 24
SOURCES_IN_A_GROUP = 2.5  # on average


def similar_rows(
    X: Any,
    *,
    groups: int | None = None,
    within: float | None = None,
    waves: Any = None,
    adjacent: bool = False,
) -> Array:
    """Return a group number for each row, to give to a group splitter. The same rows give the same numbers.

    groups: cut the rows into about this many clusters. Small ones are found first, and then joined.
    within: join the rows that are at most this far apart, in standard deviations over all columns.
    waves: one label a row, such as the year of a panel. Numbers are then ranked within each wave.
    adjacent: the groups are blocks of adjacent rows, cut where one row is least like the next.
    With neither groups nor within, X holds texts or sequences, or is sparse. Near copies are joined.
    """
    if groups is not None and within is not None:
        raise InputError("Give similar_rows either groups or within, not both.")
    if adjacent and groups is None:
        raise InputError("With adjacent=True, give similar_rows the number of groups.")
    if groups is None and within is None:
        return similar_texts(X)
    points = standardised(pd.DataFrame(X.toarray() if sparse.issparse(X) else X), waves)
    if within is not None:
        return _joined(points, within)
    if groups is None or groups < 1:
        raise InputError(f"groups must be at least 1; got {groups}.")
    return _blocks(points, groups) if adjacent else _clusters(points, len(points) / groups)


def standardised(frame: pd.DataFrame, waves: Any = None) -> Array:
    """Return the rows as points. Every column weighs the same, and a missing number lies at the mean."""
    frame = frame.infer_objects()
    is_number = np.array([dtype.kind in "iufb" for dtype in frame.dtypes], dtype=bool)
    numbers = frame.loc[:, is_number].to_numpy(dtype=float, na_value=np.nan)
    if waves is not None:
        numbers = pd.DataFrame(numbers).groupby(np.asarray(waves)).rank(pct=True).to_numpy()
    known = np.isfinite(numbers)
    counts = np.maximum(known.sum(axis=0), 1)
    numbers = np.where(known, numbers - np.where(known, numbers, 0).sum(axis=0) / counts, 0)
    spread = np.sqrt((numbers**2).sum(axis=0) / counts)
    parts = [numbers / np.where(spread > 0, spread, 1)]
    for _, values in frame.loc[:, ~is_number].items():
        codes = pd.factorize(values.astype(str), use_na_sentinel=False)[0]
        parts.append(codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LABELS])
    points: Array = np.hstack(parts) / np.sqrt(max(frame.shape[1], 1))
    return points


def _main_axes(points: Array, most: int) -> Array:
    """Project the points on the directions in which they differ most. No distance grows."""
    centred = points - points.mean(axis=0)
    axes = np.linalg.svd(centred[:: len(points) // 300 + 1], full_matrices=False)[2]
    projected: Array = centred @ axes[:most].T
    return projected


def _joined(points: Array, within: float) -> Array:
    from scipy.spatial import KDTree

    distinct, rows = np.unique(points, axis=0, return_inverse=True)
    projected = distinct if distinct.shape[1] <= _MOST_AXES else _main_axes(distinct, _MOST_AXES)
    # A few links a row are enough to connect its group, and bound the work where rows are dense.
    nearest = KDTree(projected).query(projected, k=range(2, 10), distance_upper_bound=within)[1]
    first, second = [], []
    for others in nearest.T:
        found = np.flatnonzero(others < len(distinct))
        found = found[np.linalg.norm(distinct[found] - distinct[others[found]], axis=1) <= within]
        first.append(found)
        second.append(others[found])
    return linked(len(distinct), np.concatenate(first), np.concatenate(second))[rows.ravel()]


def _blocks(points: Array, groups: int) -> Array:
    """Move each of the even cuts to the largest step nearby, where a new source is likeliest to start."""
    rows = len(points)
    if groups >= rows:
        return np.arange(rows)
    steps = ((points[1:] - points[:-1]) ** 2).sum(axis=1)
    # After one stray row, the next is back among the earlier ones. After a change of source, it is not.
    skips = ((points[2:] - points[:-2]) ** 2).sum(axis=1)
    steps = np.minimum(steps, np.minimum(np.r_[np.inf, skips], np.r_[skips, np.inf]))
    edges = (2 * np.arange(groups) + 1) * rows // (2 * groups)
    cuts = [start + steps[start:end].argmax() + 1 for start, end in pairwise(edges)]
    return np.searchsorted(cuts, np.arange(rows), side="right")


def _clusters(points: Array, size: float) -> Array:
    if len(points) > _MOST_LINKED:
        # Ward's method is quadratic, so a large table is halved first, where it is widest.
        order = np.argsort(_main_axes(points, 1)[:, 0], kind="stable")
        labels, start = np.empty(len(points), dtype=int), 0
        for half in np.array_split(order, 2):
            labels[half] = _clusters(points[half], size) + start
            start = int(labels[half].max()) + 1
        return labels
    groups = round(len(points) / size)
    if groups < 2 or not np.ptp(points, axis=0).any():
        return np.zeros(len(points), dtype=int)
    if points.shape[1] > _MOST_CLUSTERED_AXES:
        points = _main_axes(points, _MOST_CLUSTERED_AXES)
    return _merged(*_sources(points, round(SOURCES_IN_A_GROUP * groups)), groups)


def _centres(points: Array, labels: Array) -> Array:
    return np.column_stack([np.bincount(labels, axis) for axis in points.T]) / np.bincount(labels)[:, None]


def _sources(points: Array, count: int) -> tuple[Array, Array]:
    """Return the points in units of the scatter within a source, and the likeliest source of each."""
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial import KDTree

    if count >= len(points):
        return points, np.unique(points, axis=0, return_inverse=True)[1].ravel()
    labels = fcluster(ward(points), count, "maxclust") - 1
    # Ward's method leaves strays behind, and takes the scatter to be the same in every direction.
    for _ in range(5):
        centres = _centres(points, labels)
        scatter = points - centres[labels]
        variances, axes = np.linalg.eigh(scatter.T @ scatter)
        units = axes / np.sqrt(variances + 0.05 * variances.mean() + 1e-9)
        labels = np.unique(KDTree(centres @ units).query(points @ units)[1], return_inverse=True)[1]
    return points @ units, labels


def _merged(points: Array, labels: Array, groups: int) -> Array:
    """Join the sources whose rows are each other's neighbours, since they may be one that was cut in two."""
    from scipy.cluster.hierarchy import average, fcluster
    from scipy.spatial import KDTree
    from scipy.spatial.distance import pdist, squareform

    sizes = np.bincount(labels)
    if len(sizes) <= groups:
        return labels
    nearest = KDTree(points).query(points, k=min(6, len(points)))[1]
    links = np.zeros((len(sizes), len(sizes)))
    np.add.at(links, (labels[:, None], labels[nearest]), 1)
    density = squareform((links + links.T) / np.outer(sizes, sizes), checks=False)
    apart = pdist(_centres(points, labels))  # decides only where there are no links
    tree = average(density.max() - density + 1e-6 * apart / apart.max())
    merged: Array = fcluster(tree, groups, "maxclust")[labels] - 1
    return merged
