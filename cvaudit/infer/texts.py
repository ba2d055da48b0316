"""Finds the texts, or the rows of a sparse matrix, that share most of their words.

A sequence, such as DNA or a protein, has no words. Its n-grams stand in for them.
"""

import re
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
_IDENTITY = 0.82  # as n-grams estimate it, which scatters widely around a true 0.9
_SEQUENCE_BANDS = 24  # of one hash, since a changed letter spoils every n-gram that holds it
_SHORTEST_SEQUENCE, _MOST_GRAMS = 15, 200  # a longer sequence keeps a sample of its n-grams
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def is_sequence(values: pd.Series) -> bool:
    """Whether a column holds long strings without words, and not ids, paths or labels."""
    texts = values.iloc[:: len(values) // 100 + 1].dropna().tolist() if values.dtype.kind == "O" else []
    if not texts or not all(isinstance(text, str) for text in texts) or len(set(texts)) <= 0.3 * len(texts):
        return False
    joined = "".join(texts)
    marks, digits = len(re.findall(r"[\s_]|://|\.[a-z]{3}", joined)), len(re.findall(r"\d", joined))
    is_long = np.median([len(text) for text in texts]) >= _SHORTEST_SEQUENCE
    return bool(is_long and marks < 0.005 * len(joined) and digits < 0.25 * len(joined))


def similar_texts(X: Any) -> Array:
    """Number the rows so that near copies get one number. A sparse matrix's words are its columns."""
    if sparse.issparse(X):
        return _shared_words(sparse.csr_array(sparse.csr_array(X) != 0))
    frame = pd.DataFrame(X)
    columns = [values.astype("string").fillna("") for _, values in frame.items()]
    joined = columns[0].str.cat(columns[1:], sep=" ") if len(columns) > 1 else columns[0]
    texts = pa.chunked_array([pa.array(joined, type=pa.large_string())]).combine_chunks()
    if not all(is_sequence(values) for _, values in frame.items()):
        return _shared_words(_word_matrix(texts))
    return _similar_sequences(texts)


def _similar_sequences(texts: pa.Array) -> Array:
    _, offsets, content = pc.utf8_upper(texts).buffers()
    ends = np.frombuffer(offsets, dtype=np.int64)[: len(texts) + 1]
    letters = np.frombuffer(content, dtype=np.uint8)[: ends[-1]]
    shares = np.bincount(letters[:1_000_000]) / len(letters[:1_000_000])
    surprise, typical = -np.log(min(float(shares @ shares), 0.5)), np.median(np.diff(ends)).clip(1)
    length = int(np.clip(np.ceil(np.log(10 * len(letters)) / surprise), 3, 16))  # seldom shared by chance
    shared = _IDENTITY**length  # the share of one sequence's n-grams that a near copy has
    # N-grams overlap, so after one chance match the next takes only one more letter.
    telling = max(TELLING, np.log(50 * typical) / surprise)
    grams = _gram_matrix(letters, ends, length, min(_MOST_GRAMS / typical, 1))
    return _shared_words(grams, shared / (2 - shared), telling, _SEQUENCE_BANDS, 1)


def _gram_matrix(letters: Array, ends: Array, length: int, share: float) -> sparse.csr_array:
    """Return which n-grams each row has, of a share of all."""
    highest = np.uint64(share * (2**64 - 2**11))  # by their hash, so that every row keeps the same ones
    rows, grams = [], []
    for start in range(0, len(letters), step := 1 << 22):
        part = letters[start : start + step + length - 1]
        hashes = np.zeros(max(len(part) - length + 1, 0), dtype=np.uint64)
        for shift in range(length):
            hashes = (hashes + part[shift : shift + len(hashes)]) * _MIXER
        kept = np.flatnonzero(hashes <= highest)
        row = np.searchsorted(ends, start + kept, side="right") - 1
        is_inside = start + kept + length <= ends[row + 1]
        rows.append(row[is_inside])
        grams.append(hashes[kept[is_inside]])
    codes, distinct = pd.factorize(np.concatenate(grams))
    cells = np.ones(len(codes), dtype=bool), (np.concatenate(rows), codes)
    return sparse.csr_array(cells, (len(ends) - 1, max(len(distinct), 1)))


def _word_matrix(texts: pa.Array) -> sparse.csr_array:
    """Return which words each row has."""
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


def _shared_words(
    words: sparse.csr_array,
    overlap: float = _OVERLAP,
    telling: float = TELLING,
    bands: int = _BANDS,
    hashes: int = _HASHES,
) -> Array:
    rows = words.shape[0]
    rarity = np.log(rows / np.maximum(np.bincount(words.indices, minlength=words.shape[1]), 1))
    information = words @ rarity
    # Short or commonplace texts, such as "thank you", meet by chance.
    rich = np.flatnonzero(information > (least := telling * np.log(max(rows, 2))))
    first, second = (rich[side] for side in _likely_pairs(words[rich], rarity, bands, hashes))
    batches = zip(*(np.array_split(side, len(first) // 100_000 + 1) for side in (first, second)), strict=True)
    both = np.concatenate([words[one].multiply(words[other]) @ rarity for one, other in batches])
    alike = (both >= overlap * (information[first] + information[second] - both)) & (both > least)
    return linked(rows, first[alike], second[alike])


def linked(rows: int, first: Array, second: Array) -> Array:
    """Number the groups that these pairs of rows form."""
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(rows, rows))
    groups: Array = connected_components(graph, directed=False)[1]
    return groups


def _likely_pairs(words: sparse.csr_array, rarity: Array, bands: int, hashes: int) -> tuple[Array, Array]:
    """Return the pairs of rows that agree in a band of MinHash values, so that no other pair is compared."""
    rows = words.shape[0]
    if rows < 2:
        return np.empty(0, dtype=int), np.empty(0, dtype=int)
    random, pairs = np.random.default_rng(0), []
    for _ in range(bands):
        band = np.zeros(rows, dtype=np.uint64)
        for _ in range(hashes):
            # A rare word is likelier to draw the lowest number, as it weighs more.
            draws = (random.exponential(size=len(rarity)) / np.maximum(rarity, 1e-9)).astype(np.float32)
            lowest = np.minimum.reduceat(draws.view(np.int32).take(words.indices), words.indptr[:-1])
            band = band * _MIXER + lowest.astype(np.uint64)
        order = np.argsort(band, kind="stable")
        met = np.flatnonzero(band[order[1:]] == band[order[:-1]])
        pairs.append(order[met] * rows + order[met + 1])
    first, second = np.divmod(np.unique(np.concatenate(pairs)), rows)
    return first, second
