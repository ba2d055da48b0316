"""How closely a column follows the blocks that unshuffled folds cut out of the file."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special, stats

from cvaudit.data import Array, Table


class Pattern(NamedTuple):
    """One value a column."""

    chance: Array  # of blocks this different, had the rows been mixed
    effect: Array  # how much the blocks differ: 1 when the column is sorted, 0 when they are alike


def number_patterns(matrix: Array, blocks: Array, strata: Array) -> Pattern:
    """Compare the blocks by ranks, as the Kruskal-Wallis test does, within each stratum."""
    ranks = stats.rankdata(np.where(np.isnan(matrix), np.inf, matrix), axis=0)
    ranks -= _means(ranks, strata)[strata]
    sizes = np.bincount(blocks)
    between = sizes @ _means(ranks, blocks) ** 2
    apart = strata[:, None] * 2 * len(ranks)
    if_sorted = sizes @ _means(np.sort(ranks + apart, axis=0) - apart, blocks) ** 2
    freedom = int(np.count_nonzero(sizes)) - 1
    rest = max(len(ranks) - freedom - len(np.unique(strata)), 1)
    unexplained = 1 - between / np.maximum((ranks**2).sum(axis=0), 1e-9)
    chance = special.betainc(rest / 2, freedom / 2, np.clip(unexplained, 0, 1))
    return Pattern(_allow_for_ties(chance, matrix, sizes), between / np.maximum(if_sorted, 1e-9))


def _allow_for_ties(chance: Array, matrix: Array, sizes: Array) -> Array:
    """The test overstates a column with few unusual rows, which can share a block by luck."""
    unusual = np.minimum(
        (matrix != matrix.min(axis=0)).sum(axis=0), (matrix != matrix.max(axis=0)).sum(axis=0)
    )
    luck = (sizes[sizes > 0].min() / sizes.sum()) ** np.maximum(unusual - 1, 0)
    result: Array = np.maximum(chance, luck)
    return result


def category_pattern(codes: Array, blocks: Array, strata: Array) -> Pattern:
    """Compare the blocks by the shares of each level, with the G-test."""
    levels, block_count = int(codes.max()) + 1, int(blocks.max()) + 1
    observed = np.bincount(blocks * levels + codes, minlength=block_count * levels).reshape(
        block_count, levels
    )
    by_stratum = _means(sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes))), strata)
    expected = (_indicator(blocks) @ _indicator(strata).T) @ by_stratum
    statistic = 2 * special.rel_entr(observed, expected).sum()
    used_blocks, used_levels = np.count_nonzero(observed.sum(axis=1)), np.count_nonzero(observed.sum(axis=0))
    freedom = (used_blocks - 1) * (used_levels - 1)
    if not freedom:
        return Pattern(np.ones(1), np.zeros(1))
    # Sparse cells inflate the statistic; Williams' correction takes that out.
    statistic /= 1 + (used_blocks + 1) * (used_levels + 1) / (6 * len(codes))
    information = min(stats.entropy(observed.sum(axis=0)), stats.entropy(observed.sum(axis=1)))
    effect = max(statistic - freedom, 0) / (2 * len(codes) * information)
    return Pattern(np.array([special.chdtrc(freedom, statistic)]), np.array([effect]))


def is_row_label(table: Table, name: str) -> bool:
    """Whether a column only numbers the rows. Every file is sorted by such a column."""
    values = table[name].values
    if not table[name].is_number or not values.is_unique or values.hasnans:
        return False
    numbers = table[name].numbers
    return bool((numbers == np.round(numbers)).all()) and (
        values.is_monotonic_increasing or np.ptp(numbers) < 2 * len(numbers)
    )


def _indicator(labels: Array) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def _means(matrix: Array | sparse.csr_array, labels: Array) -> Array:
    sums = _indicator(labels) @ matrix
    means: Array = (sums.toarray() if sparse.issparse(sums) else sums) / np.maximum(np.bincount(labels), 1)[
        :, None
    ]
    return means
