"""Finds rows that lie on the line between two others of their class, as SMOTE and its relatives make them."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from cvaudit.data import Array, Dataset
from cvaudit.data.table import spread_rows
from cvaudit.detect.features import FeatureSample, rounding_unit, sample_features

MOST_CLASSES = 20
MOST_TESTED = 100  # rows of a class
MOST_NEIGHBOURS = 1_000  # rows of a class among which their two ends are looked for
_MOST_FEATURES = 48
_MOST_CELLS = 12_000_000
_FIRST_TESTED = 30
_NEAREST = 3
_FEWEST_ROWS = 20
_FEWEST_LINES = 8
_LEAST_SURPRISE = 2.0  # minus the logarithm of the chance that a row lines up this well with any two
_MARGIN = 3.0


class Interpolated(NamedTuple):
    label: int  # the class code
    tested: int
    triples: Array  # one row a blend: its position, and those of its two ends


class Search(NamedTuple):
    found: list[Interpolated]
    is_partial: bool = False


class _Patch(NamedTuple):
    """The rows of one class among which lines are looked for."""

    rows: Array
    points: Array
    units: Array
    inner: int  # the first so many rows have their neighbours in the patch


def interpolated_rows(data: Dataset) -> Search:
    target, sample = data.target, data.once(sample_features)
    if target is None or target.kind not in ("binary", "multiclass"):
        return Search([])
    features = _measured(sample)
    labels = np.argsort(-target.totals, kind="stable")
    labels = labels[target.totals[labels] >= max(_FEWEST_ROWS, target.totals.max() / 20)]
    if len(features) < 2 or len(labels) < 2:
        return Search([])
    is_partial = len(labels) > MOST_CLASSES or target.totals.max() > MOST_TESTED
    units = np.array([rounding_unit(sample.numbers[feature]) for feature in features])
    distances = _distances(sample, features) if target.totals.max() > MOST_NEIGHBOURS else None
    patches = {}
    for label in np.sort(labels[:MOST_CLASSES]):
        if patch := _patch(np.flatnonzero(target.values == label), distances, sample, features, units):
            patches[int(label)] = patch
    if len(patches) < 2:
        return Search([], is_partial)
    off_grid = _off_grid(sample, features, list(patches))
    # Most tables have no blends, which a first few rows of each class show.
    if not off_grid and all(
        _best_lines(p, _FIRST_TESTED)[0].max() < _LEAST_SURPRISE for p in patches.values()
    ):
        return Search([], is_partial)
    lines = {label: _best_lines(patch, MOST_TESTED) for label, patch in patches.items()}
    # Grids and smooth series line up in every class. Oversampling leaves the largest class as it was.
    by_chance = min(float(np.sort(surprises)[-2]) for surprises, _ in lines.values())
    found = []
    for label, (surprises, triples) in lines.items():
        least = max(_LEAST_SURPRISE, by_chance + _MARGIN)
        if label in off_grid:  # any line clearly finer than the rounding, and than the other class's
            least = max(_MARGIN - np.log(len(patches[label].rows)), by_chance + 0.5)
        triples = triples[surprises >= least]
        if label not in off_grid:  # there, blends of rows that agree in a count lie in a plane too
            triples = triples[[not _in_a_plane(triple, patches[label]) for triple in triples]]
        if len(triples) and _directions(triples, sample, features) >= _FEWEST_LINES:
            found.append(Interpolated(label, len(surprises), triples))
    return Search(found, is_partial)


def _off_grid(sample: FeatureSample, features: Array, labels: list[int]) -> set[int]:
    """Return the classes with many fractions in features that are whole numbers in another class.

    That is a second sign of blending, so less exact lines will do, as after coarse rounding.
    """
    assert sample.data.target is not None
    values, codes = sample.numbers[features], sample.data.target.values[sample.rows]
    parts = [values[:, codes == label] for label in labels]
    fractions = np.array([[len(np.unique(v[v != np.round(v)])) for v in part] for part in parts])
    # A class shows that a feature counts things only if it has enough rows, and they differ.
    shows = np.array([[len(v) >= 50 and len(np.unique(v)) > 2 for v in part] for part in parts])
    counted = ((fractions == 0) & shows).any(axis=0)
    return {label for label, row in zip(labels, fractions, strict=True) if (row[counted] >= 10).sum() >= 2}


def _in_a_plane(triple: Array, patch: _Patch) -> bool:
    """Whether these rows are among many that vary in two features only, and in what follows from those.

    In a plane, rounded points line up by chance, and each derived feature would count as more evidence.
    """
    three = patch.points[np.isin(patch.rows, triple)]
    still = np.ptp(three, axis=0) == 0
    alike = patch.points[(patch.points[:, still] == three[0, still]).all(axis=1)]
    if not still.any() or len(alike) < _FEWEST_ROWS:
        return False
    # A derived feature may follow one formula for small values and another for large ones.
    nearest = np.argsort((((alike - three[0]) / patch.units) ** 2).sum(axis=1))[: _FEWEST_ROWS // 2]
    return len(_independent(alike[nearest] / patch.units)) <= 2


def _directions(triples: Array, sample: FeatureSample, features: Array) -> int:
    """Count the lines that are not parallel. Features that agree in part of the rows give parallel ones."""
    spans = sample.points(features, triples[:, 1]) - sample.points(features, triples[:, 2])
    spans /= np.maximum(np.abs(spans).sum(axis=0), 1e-300)
    spans /= np.linalg.norm(spans, axis=1, keepdims=True)
    return int(np.count_nonzero(~np.tril(np.abs(spans @ spans.T) > 0.999, -1).any(axis=1)))


def _measured(sample: FeatureSample) -> Array:
    """Return the most finely valued features. Category codes and row numbers are not interpolated."""
    features = sample.complete[np.argsort(-sample.distinct[sample.complete], kind="stable")][
        : 2 * _MOST_FEATURES
    ]
    values, distinct = sample.numbers[features], sample.distinct[features]
    numbering = (distinct == len(sample.rows)) & (np.ptp(values, axis=1) < 2 * sample.data.rows)
    skipped = (values == np.round(values)).all(axis=1) & ((distinct <= 10) | numbering)
    most = int(np.clip(_MOST_CELLS // sample.data.rows, 8, _MOST_FEATURES))
    return np.asarray(features[~skipped][:most])


def _patch(
    rows: Array, distances: Array | None, sample: FeatureSample, features: Array, units: Array
) -> _Patch | None:
    is_part = len(rows) > MOST_NEIGHBOURS
    if is_part and distances is not None:
        rows = rows[np.argpartition(distances[rows], MOST_NEIGHBOURS)[:MOST_NEIGHBOURS]]
        rows = rows[np.argsort(distances[rows])]
    points = sample.points(features, rows)
    usable = (np.abs(points) < 1e100).all(axis=1)
    rows, points = rows[usable], points[usable]
    if len(rows) < _FEWEST_ROWS:
        return None
    free = _independent(points / units)
    return _Patch(rows, points[:, free], units[free], len(rows) // 3 if is_part else len(rows))


def _independent(points: Array) -> Array:
    """Leave out features that are linear in others, up to rounding: they lie on every line for free."""
    centred = points - points.mean(axis=0)
    triangle, order = linalg.qr(centred, mode="r", pivoting=True, check_finite=False)
    rank = np.count_nonzero(np.abs(np.diag(triangle)) > 0.6 * np.sqrt(len(points)))
    return np.asarray(order[: max(rank, 1)])


def _distances(sample: FeatureSample, features: Array) -> Array:
    """Distances from the centre. The nearest rows keep their neighbours, which a random sample loses."""
    centres, distances = np.median(sample.numbers[features], axis=1), np.zeros(sample.data.rows)
    block = 32_768  # stays in the processor's cache
    with np.errstate(over="ignore"):
        for centre, column in zip(centres, map(sample.whole, features), strict=True):
            for start in range(0, len(distances), block):
                distances[start : start + block] += (column[start : start + block] - centre) ** 2
    return distances


def _best_lines(patch: _Patch, most: int) -> tuple[Array, Array]:
    """For some of the points, find the two others that they lie most exactly between."""
    points, units, tested = patch.points, patch.units, spread_rows(patch.inner, most)
    centred = points - points.mean(axis=0)
    scaled = centred / np.maximum(units * 10, centred.std(axis=0))
    squares = _squared_distances(scaled, tested)
    # The sampler chose neighbours in the units of that time, which may since have been scaled.
    views = (squares, _squared_distances(centred, tested))
    near = np.hstack([np.argpartition(view, _NEAREST, axis=1)[:, :_NEAREST] for view in views])
    inverse, far = 1 / np.sqrt(squares), np.empty_like(near)
    for side in range(near.shape[1]):
        directions = scaled[near[:, side]] - scaled[tested]
        along = directions @ scaled.T
        along -= along[np.arange(len(tested)), tested, None]
        along *= inverse
        far[:, side] = along.argmin(axis=1)
    surprises = _surprise(points[tested, None], points[near], points[far], units)
    best = np.arange(len(tested)), surprises.argmax(axis=1)
    return surprises[best] - np.log(len(points)), patch.rows[np.column_stack([tested, near[best], far[best]])]


def _squared_distances(points: Array, tested: Array) -> Array:
    """Copies of a point, itself included, count as infinitely far."""
    norms = np.einsum("ij,ij->i", points, points)
    squares: Array = (-2 * points[tested]) @ points.T
    squares += norms
    squares += norms[tested, None]
    squares[squares <= 1e-12 * norms[tested, None]] = np.inf
    return squares


def _surprise(middle: Array, start: Array, end: Array, units: Array) -> Array:
    """Add up, over the features, how much finer the fit is than the step from the nearer end."""
    span, step = (end - start) / units, (middle - start) / units
    share = (span * step).sum(axis=-1) / np.maximum((span**2).sum(axis=-1), 1e-9)
    on_line = (np.abs(step - share[..., None] * span) <= 1.25).all(axis=-1) & (share > 0) & (share < 1)
    digits = np.log(np.maximum(np.minimum(np.abs(step), np.abs(span - step)), 1))
    # Features that are equal in these rows, or move alike, say the same thing once.
    order = np.argsort(-digits, axis=-1)
    digits, moves = (np.take_along_axis(a, order, axis=-1) for a in (digits, np.abs(middle - start)))
    digits[..., 1:] *= ~np.isclose(moves[..., 1:], moves[..., :-1], rtol=1e-9, atol=0)
    # A sampler draws the share at random. Even steps and filled gaps give simple fractions.
    multiples = share[..., None] * np.arange(2, 13)
    slack = np.minimum(1 / np.maximum(np.abs(span).max(axis=-1), 1), 1e-3)[..., None]
    is_simple = (np.abs(multiples - np.round(multiples)) <= slack * np.arange(2, 13)).any(axis=-1)
    # One feature only fixes the share.
    return np.where(on_line & ~is_simple, digits[..., 1:].sum(axis=-1), 0)
