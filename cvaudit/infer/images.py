"""Finds the images that are the same picture at another size, quality, mirroring or quarter turn.

An image is its lowest cosine frequencies. Mirroring flips their signs and a turn swaps them too, so their
sorted sizes are the same in all eight orientations. A perceptual hash of those brings copies together, and
only neighbours in its order are compared.
"""

import numpy as np

from cvaudit.data import Array

_FREQUENCIES, _HASHED = 16, 8  # each way
_HASHES, _BITS, _NEIGHBOURS = 24, 48, 2
_ALIKE = 0.04  # one minus the correlation of two copies, at most
_STANDS_OUT = 0.15  # among look-alikes such as digits, a copy is this much nearer than they are
_LEAST_DETAIL = 0.6  # grey levels
_SMOOTH = 0.06  # of all variation; a plain gradient has 0.05 in its finer frequencies
_BATCH = 20_000


def spectra(thumbnails: Array) -> tuple[Array, Array]:
    """Return the images' frequencies with a length of 1, and which are blank or nearly so."""
    side = thumbnails.shape[1]
    waves = np.cos(np.outer(np.arange(_FREQUENCIES), np.arange(side) + 0.5) * np.pi / side).astype(np.float32)
    batches = np.array_split(thumbnails, len(thumbnails) // 1000 + 1)  # as floats, all at once are large
    found = np.concatenate([waves @ batch @ waves.T * np.float32(2 / side**2) for batch in batches])
    frequency = np.hypot(*np.indices(found.shape[1:], dtype=np.float32))
    detail, whole = (np.linalg.norm(found[:, frequency > least], axis=1) for least in (4, 0))
    blank = detail < np.maximum(_LEAST_DETAIL, _SMOOTH * whole)
    found *= frequency**1.5  # else the broad shading, which many pictures share, would outweigh the detail
    found /= np.linalg.norm(found, axis=(1, 2), keepdims=True) + 1e-9
    return found, blank


def looks(frequencies: Array) -> Array:
    """Return a few numbers for each image, which are the same in all its orientations."""
    sizes = np.abs(frequencies[:, :_HASHED, :_HASHED])
    turned = sizes.transpose(0, 2, 1)
    sizes = np.where(np.tri(_HASHED, dtype=bool), np.maximum(sizes, turned), np.minimum(sizes, turned))
    scaled: Array = sizes.reshape(len(sizes), -1) / (np.linalg.norm(sizes, axis=(1, 2))[:, None] + 1e-9)
    return scaled


def same_pictures(frequencies: Array) -> tuple[Array, Array]:
    """Return pairs of copies, enough of them to link each set."""
    first, second = _likely_pairs(frequencies)
    signs = (-1) ** np.indices(frequencies.shape[1:]).reshape(2, -1)
    mirrors = np.array([signs[0] ** 2, *signs, signs[0] * signs[1]], dtype=np.float32).T
    apart = np.empty(len(first))
    for start in range(0, len(first), _BATCH):
        one, other = (frequencies[side[start : start + _BATCH]] for side in (first, second))
        agree = [(one * each).reshape(len(one), -1) @ mirrors for each in (other, other.transpose(0, 2, 1))]
        apart[start : start + _BATCH] = 1 - np.hstack(agree).max(axis=1)
    look_alike, differ = np.ones(len(frequencies)), apart > _ALIKE
    for side in (first, second):
        np.minimum.at(look_alike, side[differ], apart[differ])
    same = ~differ & (apart <= _STANDS_OUT * np.minimum(look_alike[first], look_alike[second]))
    return first[same], second[same]


def _likely_pairs(frequencies: Array) -> tuple[Array, Array]:
    count = len(frequencies)
    if count < 2:
        return np.empty(0, dtype=int), np.empty(0, dtype=int)
    sizes = looks(frequencies)
    random, centred, pairs = np.random.default_rng(0), sizes - sizes.mean(axis=0), []
    for _ in range(_HASHES):
        bits = centred @ random.standard_normal((sizes.shape[1], _BITS), dtype=np.float32) > 0
        order = np.argsort(bits @ 2.0 ** np.arange(_BITS), kind="stable")
        ordered = sizes[order]
        for step in range(1, _NEIGHBOURS + 1):
            near = np.flatnonzero(np.einsum("ij,ij->i", ordered[step:], ordered[:-step]) > 0.9)
            low, high = np.sort([order[near], order[near + step]], axis=0)
            pairs.append(low * count + high)
    first, second = np.divmod(np.unique(np.concatenate(pairs)), count)
    return first, second
