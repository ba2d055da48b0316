"""Folds whose distance from training is that of the places to be predicted."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, KFold
from sklearn.utils import check_consistent_length

from cvaudit.data import Array
from cvaudit.data.geometry import Sites, are_degrees, distinct
from cvaudit.data.place_names import coordinate_pairs, latitude_at
from cvaudit.data.spans import at_least, group_codes
from cvaudit.data.table import column_names
from cvaudit.errors import InputError
from cvaudit.progress import progress
from cvaudit.splitters.balance import renumbered

_MOST_LINKED = 2000  # Ward's method is quadratic, so more sites than this are put on a grid first
_MOST_SITES = 20_000  # of more, those that are far closer than the distance to be matched count as one
_CLUSTERINGS = 40
_LARGEST_FOLD = 0.5


class SpatialSplit(BaseCrossValidator):  # type: ignore[misc]
    """K-fold nearest-neighbour distance matching (Linnenbrink et al., 2024).

    The places are clustered ever more finely, and the clusters dealt into folds. Those folds win whose
    distances from validation to training are most like the distances from the places to be predicted to
    all the rows. For an even sample of the area, those are KFold's shuffled folds.

    coords: two columns of X, a frame that shares X's index, or an array with one place a row. Left
        out, they are found by name. All forms but the array also work inside a search.
    predict_at: the places to be predicted, as a frame with the same columns, or an array. Left out,
        they are spread evenly over the convex hull of the rows.
    degrees: the coordinates are latitude and longitude, in that order unless their names say otherwise,
        and distances are along great circles. Left out, the names decide.

    `groups`, if given, stay whole. A row with no place goes to any fold.
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        coords: Any = None,
        predict_at: Any = None,
        degrees: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_splits = at_least(2, "n_splits", n_splits)
        self.coords = coords
        self.predict_at = predict_at
        self.degrees = degrees
        self.random_state = random_state

    def __repr__(self) -> str:
        coords = f", coords={self.coords if _are_names(self.coords) else '...'}" * (self.coords is not None)
        targets = ", predict_at=..." * (self.predict_at is not None)
        return f"SpatialSplit(n_splits={self.n_splits}{coords}{targets})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training and validation positions of each fold."""
        check_consistent_length(X, y, groups)
        yield from _pairs(self._match(X, groups)[1])

    def regions(self, X: Any, groups: Any = None) -> Array:
        """Return the number of each row's cluster, which another splitter can take as groups."""
        return self._match(X, groups)[0]

    @progress("Matching folds to places")
    def _match(self, X: Any, groups: Any) -> tuple[Array, Array]:
        """Return each row's cluster and fold."""
        from scipy.stats import ks_2samp, wasserstein_distance

        sites, targets = self._places(X)
        units = np.arange(len(sites.codes)) if groups is None else group_codes(groups)
        if (fewest := min(len(sites.points), units.max() + 1)) < self.n_splits:
            raise InputError(f"n_splits={self.n_splits} needs as many places and groups; got {fewest}.")
        shuffled = np.empty(units.max() + 1, dtype=int)
        for fold, (_, own) in enumerate(
            KFold(self.n_splits, shuffle=True, random_state=self.random_state).split(shuffled)
        ):
            shuffled[own] = fold
        wanted, best = sites.distances(targets), (units, shuffled[units])

        def distances(folds: Array) -> Array:
            return sites.validation_distances(_pairs(folds))

        # Rows that share a site are at no distance from each other.
        alone = np.bincount(sites.codes[sites.known]) == 1
        if alone.mean() > 0.9 and ks_2samp(sites.spacing, wanted, "greater", "asymp").pvalue >= 0.05:
            return best
        if len(sites.points) > _MOST_SITES and (width := np.median(wanted) / 3):
            sites = sites.coarsened(width)
        least = wasserstein_distance(found, wanted) if len(found := distances(best[1])) else np.inf
        flat = sites.flattened(sites.points)
        along = flat @ np.linalg.eigh(np.cov(flat.T))[1][:, -1]
        # A group goes where its first row with a place goes.
        anchor = np.full(units.max() + 1, -1)
        anchor[units[sites.known][::-1]] = sites.codes[sites.known][::-1]
        anchors = anchor[units]
        placed = anchors >= 0
        for labels in _clusterings(sites.points, self.n_splits):
            clusters, folds = labels.max() + 1 + units, shuffled[units]
            clusters[placed] = labels[anchors[placed]]
            folds[placed] = _dealt(clusters[placed], along[anchors[placed]], self.n_splits)
            sizes = np.bincount(folds, minlength=self.n_splits)
            if not sizes.all() or sizes.max() > max(_LARGEST_FOLD, 1.3 / self.n_splits) * len(folds):
                continue
            if (apart := wasserstein_distance(found := distances(folds), wanted)) < least:
                least, best = apart, (renumbered(clusters), folds)
            elif wanted.mean() - found.mean() > 1.5 * least:
                break  # finer clusters are nearer still
        return best

    def _places(self, X: Any) -> tuple[Sites, Array]:
        coords, rows = self.coords, X.shape[0] if hasattr(X, "shape") else len(X)
        if coords is None and not (coords := next(iter(coordinate_pairs(column_names(X))), None)):
            raise InputError("SpatialSplit needs places: give coords= two columns of X, or an array.")
        if _are_names(coords):
            if absent := [name for name in coords if name not in column_names(X)]:
                raise InputError(f"{absent[0]!r} in coords= is not a column of X.")
            coords = X[list(coords)]
        labelled = isinstance(coords, pd.DataFrame) and isinstance(X, pd.DataFrame | pd.Series)
        if labelled and len(coords) != rows and coords.index.is_unique and X.index.isin(coords.index).all():
            coords = coords.loc[X.index]
        names, targets = column_names(coords), self.predict_at
        if names and set(names) <= set(column_names(targets)):
            targets = targets[names]
        order = [1, 0] if (latitude := latitude_at(names)) else [0, 1]
        values = _numbers(coords, "coords")[:, order]
        targets = None if targets is None else _numbers(targets, "predict_at")[:, order]
        if len(values) != rows:
            raise InputError(
                f"coords has {len(values)} places, but X has {rows} rows. Inside a search, give coords="
                " columns of X, or a frame that shares its index."
            )
        if self.degrees and not are_degrees(values):
            raise InputError("With degrees=True, coords must be latitude and longitude, in that order.")
        sites = Sites(
            values, latitude is not None and are_degrees(values) if self.degrees is None else self.degrees
        )
        return sites, sites.targets(targets)


def _are_names(coords: Any) -> bool:
    return isinstance(coords, list | tuple) and all(isinstance(name, str) for name in coords)


def _numbers(places: Any, name: str) -> Array:
    try:
        frame = pd.DataFrame(places.to_numpy() if type(places).__module__.startswith("polars") else places)
        values: Array = frame.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        values = np.empty((0, 0))
    if values.shape[1] != 2 or not np.isfinite(values).all(axis=1).any():
        raise InputError(f"{name} must be two columns of numbers.")
    return values


def _pairs(folds: Array) -> Iterator[tuple[Array, Array]]:
    return ((np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in range(folds.max() + 1))


def _clusterings(points: Array, fewest: int) -> Iterator[Array]:
    """Yield a cluster number for each point, from few clusters to one for each."""
    from scipy.cluster.hierarchy import fcluster, ward

    grids, width = [(np.arange(len(points)), points)], np.ptp(points, axis=0).max() / np.sqrt(len(points)) / 8
    while len(grids[-1][1]) > _MOST_LINKED:
        cells, first = distinct((grids[-1][1] - points.min(axis=0)) // width)
        if len(first) < 0.8 * len(grids[-1][1]):
            grids.append((cells[grids[-1][0]], grids[-1][1][first]))
        width *= 2**0.5
    cells, representatives = grids.pop()
    tree = ward(representatives)
    for count in np.unique(np.geomspace(fewest, len(representatives), _CLUSTERINGS).round()):
        yield fcluster(tree, count, "maxclust")[cells] - 1
    yield from (cells for cells, _ in reversed(grids))


def _dealt(clusters: Array, along: Array, folds: int) -> Array:
    """Deal the clusters out in turn along the main axis, so that neighbours are in different folds.

    A cluster that fills a fold gets one to itself.
    """
    clusters = renumbered(clusters)
    sizes = np.bincount(clusters)
    order = np.argsort(np.bincount(clusters, along) / sizes, kind="stable")
    is_large = sizes[order] >= len(clusters) / folds
    large, fold_of = int(is_large.sum()), np.empty(len(sizes), dtype=int)
    fold_of[order[is_large]] = np.arange(large)
    fold_of[order[~is_large]] = large + np.arange(len(sizes) - large) % max(folds - large, 1)
    dealt: Array = fold_of[clusters]
    return dealt
