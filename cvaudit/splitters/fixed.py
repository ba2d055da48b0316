"""A split into training, validation and test parts that is already made, and its repair."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from cvaudit.data import Array
from cvaudit.data.spans import group_codes, parse_span
from cvaudit.errors import InputError
from cvaudit.splitters.forward import ordered_times, step_back

_SLACK = 0.02  # how far a part, or a class within it, may grow or shrink to spare moves
_PRICE = 20  # of one row beyond that, in moves
_MOST_SOLVED_EXACTLY = 300  # kinds of group; with more, rounding loses next to nothing


class FixedSplit(BaseCrossValidator):  # type: ignore[misc]
    """Validates each part after the first against all the parts before it.

    parts: the name of each row's part. A row whose name is not in `order` is not used.
    order: the names, training first.
    """

    def __init__(self, parts: Any, order: Sequence[Any]) -> None:
        self.parts, self.order = np.asarray(parts), list(order)
        if len(set(self.order)) < max(len(self.order), 2):
            raise InputError("order must name two or more parts, each of them once.")
        self.codes: Array = pd.Index(self.order).get_indexer(pd.Index(self.parts))

    def __repr__(self) -> str:
        return f"FixedSplit(parts, order={self.order})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.order) - 1

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training and validation positions of each fold."""
        check_consistent_length(X, self.parts)
        for part in range(1, len(self.order)):
            yield np.flatnonzero((self.codes >= 0) & (self.codes < part)), np.flatnonzero(self.codes == part)

    def repaired(
        self, groups: Any = None, *, stratify: Any = None, even: bool = False, time: Any = None, gap: Any = 0
    ) -> "FixedSplit":
        """Return the split that keeps each group in one part, with the same sizes and the fewest moves.

        stratify: classes, whose share of each part stays as it is, or with `even`, becomes that of all rows.
        time: the parts follow each other in it instead. Rows within `gap` before the next part, and rows
            of a group that a later part has, are then "unused".
        """
        check_consistent_length(self.parts, groups, stratify, time)
        used = self.codes >= 0
        units = np.arange(used.sum()) if groups is None else group_codes(np.asarray(groups)[used])
        codes = np.full(len(used), -1)
        if time is not None:
            used &= (time := pd.Series(time)).notna().to_numpy()
            codes[used] = _in_time_order(self.codes[used], ordered_times(time[used]), parse_span(gap, "gap"))
            latest = np.full(units.max() + 1, -1)
            np.maximum.at(latest, units, own := codes[self.codes >= 0])
            codes[self.codes >= 0] = np.where(own == latest[units], own, -1)
        else:
            classes = np.zeros_like(units) if stratify is None else group_codes(np.ravel(stratify)[used])
            codes[used] = _fewest_moves(self.codes[used], units, classes, even)[units]
        return FixedSplit(np.array([*self.order, "unused"], dtype=object)[codes], self.order)


def _in_time_order(parts: Array, times: Array, gap: pd.Timedelta | int) -> Array:
    """Cut between distinct times, as near as can be to the sizes that the parts have."""
    distinct, ranks, counts = np.unique(times, return_inverse=True, return_counts=True)
    ends = np.cumsum(np.bincount(parts))[:-1]
    starts = np.abs(np.cumsum(counts)[:-1, None] - ends).argmin(axis=0) + 1
    part_of = np.searchsorted(starts, np.arange(len(distinct)), side="right")
    for start in starts:
        part_of[max(step_back(distinct, start, gap), 0) : start] = -1
    moved: Array = part_of[ranks]
    return moved


def _fewest_moves(parts: Array, groups: Array, classes: Array, even: bool) -> Array:
    """Return each group's part. Groups with the same rows of each class in each part are one kind."""
    n_parts, n_classes = parts.max() + 1, classes.max() + 1
    held, made_of = _counts(groups, parts).toarray(), _counts(groups, classes)
    marks = np.random.default_rng(0).integers(2**40, size=n_parts + n_classes)
    _, first, kinds = np.unique(
        held @ marks[:n_parts] + made_of @ marks[n_parts:], return_index=True, return_inverse=True
    )
    wanted = _counts(classes, parts).toarray()
    if even:
        wanted = np.outer(wanted.sum(axis=1), wanted.sum(axis=0)) / len(parts)
    shares = _allotted(np.bincount(kinds), held[first], made_of[first], wanted)
    # Which groups of a kind move is left to chance, since the order of the rows may mean something.
    order = np.lexsort((np.random.default_rng(0).random(len(kinds)), kinds))
    part_of = np.empty(len(kinds), dtype=int)
    part_of[order] = np.repeat(np.tile(np.arange(n_parts), len(first)), shares.ravel())
    return part_of


def _counts(rows: Array, columns: Array) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), dtype=np.int64), (rows, columns)))


def _allotted(supply: Array, held: Array, made_of: sparse.csr_array, wanted: Array) -> Array:
    """Solve for how many groups of each kind go to each part. `wanted` has the rows by class and part."""
    from scipy.optimize import LinearConstraint, milp

    kinds, parts = held.shape
    sizes = held.sum(axis=1)
    # One total for each class in each part, and one for each part.
    totals = sparse.kron(sparse.vstack([made_of.T, sizes[None, :]]), sparse.eye(parts))
    goal = np.r_[wanted.ravel(), wanted.sum(axis=0)]
    low, high = np.ceil(goal * (1 - _SLACK) - 0.5), np.floor(goal * (1 + _SLACK) + 0.5)
    beyond = sparse.eye(len(goal))
    each_once = sparse.kron(sparse.eye(kinds), np.ones((1, parts)))
    matrix = sparse.bmat([[each_once, None, None], [totals, beyond, -beyond]], format="csr")
    # A class that a part loses altogether is worse than any few rows too many.
    lacking = _PRICE * (1 + sizes.max() / np.maximum(goal, 1))
    costs = np.r_[(sizes[:, None] - held).ravel(), lacking, np.full(len(goal), _PRICE)]
    constraint = LinearConstraint(
        matrix, np.r_[supply, np.maximum(low, goal > 0)], np.r_[supply, np.maximum(high, goal > 0)]
    )
    is_whole = np.arange(len(costs)) < kinds * parts
    solved = None
    if kinds <= _MOST_SOLVED_EXACTLY:
        options = {"node_limit": 50, "mip_rel_gap": 0.01}  # a time limit would not be repeatable
        solved = milp(costs, constraints=constraint, integrality=is_whole, options=options).x
    if solved is None:
        solved = milp(costs, constraints=constraint).x
    shares = solved[is_whole].reshape(kinds, parts)
    allotted: Array = np.floor(shares + 1e-6).astype(int)
    rank = np.argsort(np.argsort(allotted - shares, axis=1), axis=1)
    allotted += rank < (supply - allotted.sum(axis=1))[:, None]
    return allotted
