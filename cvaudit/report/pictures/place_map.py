"""The folds on a map. It is a coarse grid with no coordinates, so it locates no row."""

import numpy as np
from scipy.spatial import ConvexHull

from cvaudit.data import Array, Facts
from cvaudit.data.places import MUCH_FURTHER, Places
from cvaudit.report.pictures.result import MapSide, Pair, PlaceMap

_MOST_CELLS, _COLOURS = 20, 5  # across; folds
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def place_map(places: Places, proposed: Facts, recommended: Facts | None) -> PlaceMap:
    sites = places.sites
    tested = np.empty((0, 2)) if places.test is None else sites.flattened(sites.targets(places.test))
    shown = np.vstack([sites.outline, tested]) * [1, -1]  # north is up
    across = int(np.clip(np.sqrt(len(sites.points) / 3), 3, _MOST_CELLS))
    low, width = shown.min(axis=0), (np.ptp(shown, axis=0).max() or 1) / (across - 1e-6)
    size = (np.ptp(shown, axis=0) // width).astype(int) + 1

    def cells(flat: Array) -> Array:
        found: Array = np.clip((flat * [1, -1] - low) // width, 0, size - 1).astype(int)
        return found

    cell_of = (cells(sites.flattened(sites.points)) @ [1, size[0]])[sites.codes[sites.known]]

    def side(facts: Facts) -> MapSide:
        # Code 0 is for rows that no coloured fold validates.
        folds = (facts.folds.validated_in + 1)[sites.known]
        counts = np.zeros((size.prod(), _COLOURS + 1))
        np.add.at(counts, (cell_of, np.where(folds > _COLOURS, 0, folds)), 1)
        stripes: dict[int, list[tuple[float, int, float]]] = {}
        for cell in np.flatnonzero(counts.sum(axis=1)).tolist():
            edges = np.round(np.cumsum([0, *counts[cell]]) / counts[cell].sum(), 1).tolist()
            for fold in np.flatnonzero(np.diff(edges)).tolist():
                y, x = divmod(cell, int(size[0]))
                stripes.setdefault(fold, []).append(
                    (x + edges[fold], y, round(edges[fold + 1] - edges[fold], 1))
                )
        found = facts.validation_distance or 0
        names = [fold.name for fold in facts.folds.usable[:_COLOURS]]
        return MapSide(
            dict(sorted(stripes.items())), names, places.spell(found), places.wanted > MUCH_FURTHER * found
        )

    corners = (cells(sites.outline)[:, None] + _CORNERS).reshape(-1, 2)
    return PlaceMap(
        Pair(side(proposed), side(recommended) if recommended else None),
        size.tolist(),
        corners[ConvexHull(corners).vertices].tolist(),
        np.unique(cells(tested), axis=0).tolist(),
        places.spell(places.wanted),
    )
