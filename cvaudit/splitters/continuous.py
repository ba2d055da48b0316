"""K-fold splitters that stratify on the bins of a continuous target."""

import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator, StratifiedKFold
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d

from cvaudit.data import Array
from cvaudit.data.spans import at_least, group_codes
from cvaudit.errors import InputError
from cvaudit.splitters.balance import balanced_folds, renumbered

Pairs = Iterator[tuple[Array, Array]]


class _Binned(BaseCrossValidator):  # type: ignore[misc]
    """Bins the target, and hands the bins to a stratified splitter."""

    n_repeats = 1
    shuffle = True

    def __init__(self, n_bins: int, method: str, n_splits: int, random_state: Any) -> None:
        if method not in ("binning", "quantile"):
            raise InputError(f"method must be 'binning' or 'quantile'; got {method!r}.")
        self.n_bins = at_least(2, "n_bins", n_bins)
        self.method = method
        self.n_splits = at_least(2, "n_splits", n_splits)
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Pairs:
        """Yield the training and validation positions of each fold."""
        check_consistent_length(X, y, groups)
        bins = self._bins(y)
        generator = check_random_state(self.random_state) if self.shuffle else None
        for _ in range(self.n_repeats):
            yield from self._split_bins(bins, groups, generator)

    def _bins(self, y: Any) -> Array:
        if y is None:
            raise InputError(f"{type(self).__name__} needs y, the continuous target.")
        values = column_or_1d(y, dtype=float)
        if not np.isfinite(values).all():
            raise InputError("y holds missing or infinite values, which fall in no bin.")
        if self.method == "quantile":
            edges = np.quantile(values, np.linspace(0, 1, self.n_bins + 1))
        else:
            edges = np.linspace(values.min(), values.max(), self.n_bins + 1)
        bins: Array = np.searchsorted(edges[1:-1], values, side="right")
        return bins

    def _split_bins(self, bins: Array, groups: Any, generator: Any) -> Pairs:
        splitter = StratifiedKFold(self.n_splits, shuffle=self.shuffle, random_state=generator)
        yield from splitter.split(bins, bins)


class _ByGroup(_Binned):
    __metadata_request__split: ClassVar = {"groups": True}

    def _split_bins(self, bins: Array, groups: Any, generator: Any) -> Pairs:
        if groups is None:
            raise InputError(f"{type(self).__name__} needs groups.")
        codes = group_codes(groups)
        if (count := int(codes.max()) + 1) < self.n_splits:
            raise InputError(f"n_splits={self.n_splits} needs as many groups; got {count}.")
        totals = np.bincount(bins := renumbered(bins))
        if totals.max() < self.n_splits:
            raise InputError(f"Every bin has fewer than n_splits={self.n_splits} rows. Lower n_bins.")
        if totals.min() < self.n_splits:
            warnings.warn(
                f"The least populated bin has only {totals.min()} of the rows, fewer than"
                f" n_splits={self.n_splits}.",
                stacklevel=3,
            )
        if generator is not None:
            codes = np.argsort(generator.permutation(count))[codes]
        counts = np.bincount(codes * len(totals) + bins, minlength=count * len(totals))
        folds = balanced_folds(counts.reshape(count, -1).astype(float), self.n_splits)[codes]
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


class ContinuousStratifiedKFold(_Binned):
    """K folds that each follow the distribution of a continuous target.

    `method="binning"` cuts the target's range into `n_bins` equal widths, and `"quantile"` cuts it at
    evenly spaced quantiles, where tied ones merge. A value on an edge goes to the upper bin.
    """

    def __init__(
        self,
        n_bins: int,
        method: str = "binning",
        n_splits: int = 5,
        shuffle: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_bins, method, n_splits, random_state)
        if not shuffle and random_state is not None:
            raise InputError("random_state has no effect unless shuffle=True.")
        self.shuffle = shuffle


class RepeatedContinuousStratifiedKFold(_Binned):
    """`ContinuousStratifiedKFold`, shuffled anew in each repeat."""

    def __init__(
        self,
        n_bins: int,
        method: str = "binning",
        n_splits: int = 5,
        n_repeats: int = 10,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_bins, method, n_splits, random_state)
        self.n_repeats = at_least(1, "n_repeats", n_repeats)


class ContinuousStratifiedGroupKFold(_ByGroup, ContinuousStratifiedKFold):
    """`ContinuousStratifiedKFold` that keeps each group in one fold."""


class RepeatedContinuousStratifiedGroupKFold(_ByGroup, RepeatedContinuousStratifiedKFold):
    """`ContinuousStratifiedGroupKFold`, shuffled anew in each repeat."""
