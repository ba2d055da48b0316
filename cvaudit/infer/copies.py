"""Finds rows that are copies of each other, beyond what chance explains."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.data import Array, Dataset, Entity, Table
from cvaudit.data.keys import (
    cell_hashes,
    equal_rows,
    frame_code,
    joint_column,
    row_hashes,
    unnamed_entity,
)
from cvaudit.data.names import names_entity
from cvaudit.data.store import stacked
from cvaudit.data.table import is_prose, join_codes, spread_rows
from cvaudit.infer.near_copies import near_copies
from cvaudit.infer.sample import MOST_ROWS, RankedSample, compared_features, overview, rows_of_some_values
from cvaudit.infer.texts import TELLING, is_sequence, similar_texts
from cvaudit.words import listing

_RARE = 0.01  # how many copies of a row chance is expected to give, at most
_FEWEST_SETS = 3
_FINE_TARGET = 0.05  # how often two rows share its value, at most
_GLANCE = 16  # columns, which tell the rows of most tables apart


def exact_copies(data: Dataset) -> Entity | None:
    if sparse.issparse(data.X):
        return _sparse_copies(data)
    names = data.once(compared_features)
    sample = data.once(overview)
    compared = set(names)
    columns = [column for column, name in enumerate(sample.names) if name in compared]
    if not columns:
        return None
    finest = sorted(columns, key=lambda column: sample.chance[column])[:_GLANCE]
    if sample.is_whole and pd.Index(cell_hashes(sample.codes[finest].T).sum(axis=1)).is_unique:
        return None
    rows = sample.rows if sample.is_whole else rows_of_some_values(sample, finest[0])
    frame = data.table.frame[names] if sample.is_whole else data.table.take(rows, names).frame
    sets = pd.factorize(row_hashes(frame))[0]
    if np.count_nonzero(np.bincount(sets) > 1) < _FEWEST_SETS:
        return None
    if not _beyond_chance(sample if sample.is_whole else sample.take(rows), columns, sets):
        return None
    return _copies(*equal_rows(data, names))


def _sparse_copies(data: Dataset) -> Entity | None:
    X = sparse.csr_array(data.X)
    codes = pd.factorize(X @ np.random.default_rng(0).random(X.shape[1]))[0]
    repeated = np.bincount(codes) > 1
    if repeated.sum() < _FEWEST_SETS:
        return None
    distinct = X[np.unique(codes, return_index=True)[1]]
    cells = join_codes([distinct.indices, pd.factorize(distinct.data)[0]])
    rarity = np.log(len(repeated) / np.bincount(cells)[cells])
    information = sparse.csr_array((rarity, distinct.indices, distinct.indptr), distinct.shape).sum(axis=1)
    if np.count_nonzero(repeated & (information > TELLING * np.log(data.rows))) < repeated.sum() / 2:
        return None
    return _copies(codes, "pd.factorize(X @ np.random.default_rng(0).random(X.shape[1]))[0]")


def _copies(codes: Array, code: str) -> Entity:
    evidence = (
        f"only {codes.max() + 1:,} of the {len(codes):,} rows are distinct, which chance does not explain"
    )
    return unnamed_entity("set of copies", codes, code, evidence)


def _beyond_chance(sample: RankedSample, columns: list[int], sets: Array) -> bool:
    """Chance repeats common rows, and gives more rows that differ in one column than in none."""
    first = np.unique(sets, return_index=True)[1]
    repeated = np.bincount(sets) > 1
    codes = sample.codes[_not_derived(sample, columns)][:, first]
    shares = np.array([np.bincount(column)[column] for column in codes]) / len(first)
    rare = np.log(shares).sum(axis=0) < np.log(_RARE / len(first))
    twins = np.count_nonzero(rare & repeated)
    if twins < max(_FEWEST_SETS, 0.2 * repeated.sum()):
        return False
    is_fine = sample.target is not None and sample.chance[-1] < _FINE_TARGET
    if sample.target is not None:
        rows = np.setdiff1d(np.flatnonzero((rare & repeated)[sets]), first)
        agreement = (sample.codes[-1, rows] == sample.codes[-1, first[sets[rows]]]).mean()
        # Beside the copies, other rows may share the features and have a price of their own.
        if agreement < (0.4 if is_fine else max(0.7, sample.chance[-1])):
            return False
    hashes = cell_hashes(codes.T)
    total, nearly = hashes.sum(axis=1), np.zeros(len(first), dtype=bool)
    if is_fine:
        # The copies share a price, so only near misses that share one too stand for chance.
        total = cell_hashes(np.r_[codes, sample.codes[-1:, first]].T).sum(axis=1)
    for left_out in hashes.T:
        nearly |= pd.Index(total - left_out).duplicated(keep=False)
    return bool(np.count_nonzero(nearly & rare) / 2 < twins or len(codes) == 1)


def _not_derived(sample: RankedSample, columns: list[int]) -> list[int]:
    """Leave out each column that a finer one determines, as an age does its square."""
    kept: list[int] = []
    derived = np.zeros(len(sample.codes), dtype=bool)
    rows = spread_rows(sample.size, 3000)
    codes = sample.codes[:, rows]
    for column in sorted(columns, key=lambda column: -sample.levels[column]):
        if derived[column]:
            continue
        kept.append(column)
        order = np.argsort(codes[column], kind="stable")
        tied = np.flatnonzero(np.diff(codes[column, order]) == 0)
        # Copies agree in every column, so only the ties between different rows can show a derived one.
        equal = codes[:, order[tied]] == codes[:, order[tied + 1]]
        equal = equal[:, ~equal[columns].all(axis=0)]
        if equal.shape[1] >= 20:
            derived |= equal.mean(axis=1) > np.maximum(0.98, sample.chance)
    return kept


def copied_texts(data: Dataset) -> Iterator[Entity | None]:
    """Find near copies in a sparse matrix, in the columns of prose, and in those of sequences."""
    if sparse.issparse(data.X):
        yield _near_copies(sparse.csr_array(data.X), "X", "share most of their non-zero columns with")
        return
    table = data.table
    names = [name for name in data.features if name not in table.number_names]
    if prose := [name for name in names if is_prose(table[name].values)]:
        how = f"share most of their words in {listing(prose)} with"
        yield _near_copies(table.frame[prose], frame_code(data, prose), how)
    if sequences := [n for n in names if not names_entity(n) and is_sequence(table[n].values)]:
        how = f"share about 90% of {listing(sequences)}, or more, with"
        yield _near_copies(table.frame[sequences], frame_code(data, sequences), how, largest=0.4)


def _near_copies(source: Any, code: str, how: str, largest: float = 0.1) -> Entity | None:
    rows = source.shape[0]
    codes = similar_texts(getattr(source, "iloc", source)[spread_rows(rows, MOST_ROWS)])
    if rows > MOST_ROWS and np.count_nonzero(np.bincount(codes) > 1) >= _FEWEST_SETS:
        codes = similar_texts(source)
    sizes = np.bincount(codes)
    # Rows that are put together from a few common parts all link up.
    if np.count_nonzero(sizes > 1) < _FEWEST_SETS or sizes.max() > max(largest * len(codes), 10):
        return None
    evidence = f"{sizes[sizes > 1].sum():,} of the {rows:,} rows {how} another row"
    return unnamed_entity("set of near copies", codes, f"cvaudit.similar_rows({code})", evidence)


def find_copies(data: Dataset, times: frozenset[str] = frozenset()) -> Entity | None:
    """Return the copies among the rows' files, or else the kind of copy that joins the most rows."""
    if (files := data.files) and (sizes := np.bincount(files.copies)).max() > 1:
        copied = sizes[sizes > 1].sum()
        evidence = f"{copied:,} of the {data.rows:,} files have the content or the picture of another"
        return unnamed_entity("set of copies", files.copies, files.code, evidence)
    found = filter(None, (exact_copies(data), *copied_texts(data), near_copies(data, times)))
    return min(found, key=lambda entity: entity.count, default=None)


def copied_into_test(data: Dataset) -> int:
    """Count the test rows that copy a training row."""
    assert data.test is not None
    if data.test_is_own:  # the audit of the parts counts them
        return 0
    if data.files and len(data.files.test_copies):
        return int(np.isin(data.files.test_copies, data.files.copies).sum())
    shared = set(data.test.names)
    names = [name for name in data.features if name in shared]
    rows = pd.RangeIndex(data.rows + len(data.test))
    if sparse.issparse(data.X):
        if not sparse.issparse(data.test_X) or data.X.shape[1] != data.test_X.shape[1]:
            return 0
        X = sparse.vstack([data.X, data.test_X])
        frame = pd.DataFrame(index=rows)
    else:
        X = frame = stacked([data.table.frame, data.test.frame], names)
        for name in names:
            if name not in data.table.number_names or name not in data.test.number_names:
                frame[name] = joint_column(data, name).values
    both = Dataset(data.path, "table", Table(frame), names, X, None)
    if (copies := find_copies(both)) is None:
        return 0
    return int(np.isin(copies.codes[data.rows :], copies.codes[: data.rows]).sum())
