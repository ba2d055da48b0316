"""Deals whole groups into folds, so that each fold gets its share of every bin.

This is the greedy rule of scikit-learn's StratifiedGroupKFold. That tries one fold at a time, and here a
group is tried in all folds at once.
"""

import math

import numpy as np

from cvaudit.data import Array


def renumbered(codes: Array) -> Array:
    """Close the gaps between codes and keep their order, as `np.unique` does, but without sorting."""
    closed: Array = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    return closed


def balanced_folds(counts: Array, n_splits: int) -> Array:
    """Return each group's fold. `counts` has a row for each group, and its number of rows in each bin."""
    bins = counts.shape[1]
    held, sizes, chosen = np.zeros((n_splits, bins)), [0.0] * n_splits, []
    # shares[i, j] is what fold j has of each bin if fold i gets the group.
    shares = np.zeros((n_splits, n_splits, bins))
    with_group = shares.reshape(-1, bins)[:: n_splits + 1]
    # On arrays this small the time goes on each call, and more so where it broadcasts.
    totals, folds, add = held + counts.sum(axis=0), held + n_splits, np.add.reduce
    means = held.copy()
    means_by_fold = means[:, None]
    order = np.argsort(-counts.std(axis=1), kind="stable")  # the lopsided groups are the hardest to place
    for group, size in zip(counts[order], counts.sum(axis=1)[order].tolist(), strict=True):
        grown = held + group
        np.divide(grown, totals, with_group)
        # shares.std(axis=1), without its overhead
        np.divide(add(shares, 1), folds, means)
        apart = shares - means_by_fold
        deviations = np.sqrt(add(apart * apart, 1) / folds)
        fold = _best(add(deviations, 1).tolist(), bins, sizes)
        held[fold], shares[:, fold] = grown[fold], with_group[fold]
        sizes[fold] += size
        chosen.append(fold)
    return np.array(chosen)[np.argsort(order)]


def _best(deviations: list[float], bins: int, sizes: list[float]) -> int:
    """Return the fold that leaves the bins most even, or of several such the smallest."""
    best, least = 0, math.inf
    for fold, total in enumerate(deviations):
        mean = total / bins
        if mean < least or (mean - least <= 1e-8 + 1e-5 * least and sizes[fold] < sizes[best]):
            best, least = fold, mean
    return best
