"""Distances between places, on a plane or on the globe, and the area that they cover."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import scipy  # which loads `spatial` on first use, so that a table is being read by then

from cvaudit.data.table import Array, spread_rows

EARTH_RADIUS = 6371.0  # km
MOST_MEASURED = 2000  # places whose distance from the others is looked up


class Sites:
    """The distinct places of some rows. With `degrees`, coordinates are latitude and longitude."""

    def __init__(self, coordinates: Array, degrees: bool) -> None:
        self.degrees = degrees
        self.known: Array = np.isfinite(coordinates[:, 0]) & np.isfinite(coordinates[:, 1])
        self.codes = np.full(len(coordinates), -1)  # each row's site
        self.codes[self.known], first = distinct(coordinates[self.known])
        self.points = self.embedded(coordinates[self.known][first])

    def embedded(self, coordinates: Array) -> Array:
        """Return points whose straight-line distances are in the order of the real ones."""
        if not self.degrees:
            return coordinates
        latitude, longitude = np.radians(coordinates).T
        across = np.cos(latitude)
        return np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])

    def distances(self, points: Array, among: Array | slice = slice(None), rank: int = 1) -> Array:
        """Return how far each point is from the nearest of these sites. On the globe, in km."""
        straight: Array = scipy.spatial.KDTree(self.points[among], balanced_tree=False).query(points, [rank])[
            0
        ][:, 0]
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(straight / 2, 1)) if self.degrees else straight

    def coarsened(self, width: float) -> "Sites":
        """Return the same rows, with the sites in each cell of this width taken for one."""
        cells, first = distinct(self.points // (width / EARTH_RADIUS if self.degrees else width))
        coarse = Sites(np.empty((0, 2)), self.degrees)
        coarse.known, coarse.points = self.known, self.points[first]
        coarse.codes = np.where(self.known, cells[self.codes], -1)
        return coarse

    @cached_property
    def spacing(self) -> Array:
        """How far a sample of the sites is from the next one."""
        return self.distances(self.points[spread_rows(len(self.points), MOST_MEASURED)], rank=2)

    def validation_distances(self, folds: Iterable[tuple[Array, Array]]) -> Array:
        """Return how far a sample of the validation rows is from the training rows of its fold."""
        sides = [(self.codes[train], self.codes[test]) for train, test in folds]
        share = min(MOST_MEASURED / max(sum(len(test) for _, test in sides), 1), 1)
        found = [np.empty(0)]
        for train, test in sides:
            trained, test = np.flatnonzero(np.bincount(train[train >= 0])), test[test >= 0]
            if len(trained) and len(test):
                sample = test[spread_rows(len(test), int(np.ceil(share * len(test))))]
                found.append(self.distances(self.points[sample], trained))
        return np.concatenate(found)

    @cached_property
    def _axes(self) -> Array:
        """East, north and up at the middle of the sites."""
        up = np.median(self.points, axis=0) + np.array([1e-9, 0, 0])
        up /= np.linalg.norm(up)
        east = np.array([-up[1], up[0], 0]) / np.hypot(up[0], up[1])
        return np.array([east, np.cross(up, east), up])

    def flattened(self, points: Array) -> Array:
        """Return the points on a map that keeps areas: Lambert's azimuthal projection."""
        if not self.degrees:
            return points[:, :2]
        turned = points @ self._axes.T
        flat: Array = turned[:, :2] * np.sqrt(2 / np.maximum(1 + turned[:, 2:], 1e-9))
        return flat

    @cached_property
    def outline(self) -> Array:
        """The corners of the convex hull on that map. A few far strays, such as (0, 0), stay outside."""
        flat: Array = self.flattened(self.points)
        reach = np.linalg.norm(flat - np.median(flat, axis=0), axis=1)
        flat = np.compress(reach <= 2 * np.quantile(reach, 0.98), flat, axis=0)
        if len(flat) < 4 or not np.ptp(flat, axis=0).any():
            return flat
        hull = scipy.spatial.ConvexHull(flat - flat[0], qhull_options="QJ")  # QJ allows a line
        corners: Array = flat[hull.vertices]
        return corners

    def area(self) -> Array:
        """Return points that are spread evenly over the area that the sites were drawn from.

        The hull of a few clusters falls well short of that, so it is widened (Ripley and Rasson, 1977).
        """
        random, middle = np.random.default_rng(0), self.outline.mean(axis=0)
        first, second = self.outline - middle, np.roll(self.outline, 1, axis=0) - middle
        sizes = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2 + 1e-300
        triangles = random.choice(len(sizes), MOST_MEASURED, p=sizes / sizes.sum())
        weights = random.dirichlet(np.ones(3), MOST_MEASURED)
        spread = weights[:, :1] * first[triangles] + weights[:, 1:2] * second[triangles]
        # This many scattered points would leave gaps as wide, and their hull has about so many corners.
        gap = self.distances(self._raised(middle + spread)).mean() / (EARTH_RADIUS if self.degrees else 1)
        scattered = max(sizes.sum() / (4 * gap**2 + 1e-300), 1)
        corners = 2.7 * np.log(scattered)
        return self._raised(middle + spread * np.sqrt(1 + corners / scattered))

    def _raised(self, flat: Array) -> Array:
        """Undo `flattened`."""
        if not self.degrees:
            return flat
        squared = np.minimum((flat**2).sum(axis=1, keepdims=True), 4)
        points: Array = np.hstack([flat * np.sqrt(1 - squared / 4), 1 - squared / 2]) @ self._axes
        return points

    def targets(self, coordinates: Array | None) -> Array:
        """Return a sample of the places to be predicted: those given, or else the area that is covered."""
        if coordinates is None:
            return self.area()
        coordinates = coordinates[np.isfinite(coordinates).all(axis=1)]
        return self.embedded(coordinates[spread_rows(len(coordinates), MOST_MEASURED)])


def distinct(points: Array) -> tuple[Array, Array]:
    """Number the distinct points, and return the first row of each as well."""
    codes = pd.DataFrame(points).groupby(list(range(points.shape[1])), sort=False).ngroup()
    return codes.to_numpy(), codes.drop_duplicates().index.to_numpy()


def are_degrees(coordinates: Array) -> bool:
    """Whether these can be latitude and longitude. Longitudes may run to 360."""
    return not (np.abs(coordinates) > [90, 360]).any()
