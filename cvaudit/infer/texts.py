"""Finds the texts, or the rows of a sparse matrix, that share most of their words."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from cvaudit.data import Array

_OVERLAP = 0.6  # the least share of two rows' words, weighted by rarity, that both have
TELLING = 2.5  # shared words are no coincidence when their chance is below 1 / rows**TELLING
_BANDS, _HASHES = 12, 3  # pairs that share 80% of their words then meet with a chance of 0.9998


def word_matrix(X: Any) -> sparse.csr_array:
    """Return which words each row has. A sparse matrix's words are its columns."""
    if sparse.issparse(X):
        return sparse.csr_array(sparse.csr_array(X) != 0)
    columns = [values.astype("string").fillna("") for _, values in pd.DataFrame(X).items()]
    joined = columns[0].str.cat(columns[1:], sep=" ") if len(columns) > 1 else columns[0]
    texts = pa.chunked_array([pa.array(joined, type=pa.large_string())]).combine_chunks()
    words = pc.utf8_split_whitespace(pc.utf8_lower(texts))
    # Stripping punctuation from the distinct words is far cheaper than from the texts.
    spellings = words.flatten().dictionary_encode()
    bare = pc.replace_substring_regex(spellings.dictionary, r"[^\pL\pN]", "").dictionary_encode()
    codes = bare.indices.to_numpy()[spellings.indices.to_numpy()]
    shape = (len(texts), max(len(bare.dictionary), 1))
    matrix = sparse.csr_array(
        (np.ones(len(codes), dtype=bool), codes, words.offsets.to_numpy().copy()), shape
    )
    matrix.sum_duplicates()
    return matrix


def shared_words(words: sparse.csr_array) -> Array:
    """Number the rows so that near copies get one number."""
    rows = words.shape[0]
    rarity = np.log(rows / np.maximum(np.bincount(words.indices, minlength=words.shape[1]), 1))
    information = words @ rarity
    # Short or commonplace texts, such as "thank you", meet by chance.
    telling = np.flatnonzero(information > TELLING * np.log(max(rows, 2)))
    first, second = (telling[side] for side in _likely_pairs(words[telling], rarity))
    both = words[first].multiply(words[second]) @ rarity
    alike = (both >= _OVERLAP * (information[first] + information[second] - both)) & (
        both > TELLING * np.log(max(rows, 2))
    )
    return linked(rows, first[alike], second[alike])


def linked(rows: int, first: Array, second: Array) -> Array:
    """Number the groups that these pairs of rows form."""
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(rows, rows))
    groups: Array = connected_components(graph, directed=False)[1]
    return groups


def _likely_pairs(words: sparse.csr_array, rarity: Array) -> tuple[Array, Array]:
    """Return the pairs of rows that agree in a band of MinHash values, so that no other pair is compared."""
    rows = words.shape[0]
    if rows < 2:
        return np.empty(0, dtype=int), np.empty(0, dtype=int)
    random, pairs = np.random.default_rng(0), []
    for _ in range(_BANDS):
        band = np.zeros(rows, dtype=np.uint64)
        for _ in range(_HASHES):
            # A rare word is likelier to draw the lowest number, as it weighs more.
            draws = (random.exponential(size=len(rarity)) / np.maximum(rarity, 1e-9)).astype(np.float32)
            lowest = np.minimum.reduceat(draws.view(np.int32).take(words.indices), words.indptr[:-1])
            band = band * np.uint64(0x9E3779B97F4A7C15) + lowest.astype(np.uint64)
        order = np.argsort(band, kind="stable")
        met = np.flatnonzero(band[order[1:]] == band[order[:-1]])
        pairs.append(order[met] * rows + order[met + 1])
    first, second = np.divmod(np.unique(np.concatenate(pairs)), rows)
    return first, second
