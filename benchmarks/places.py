"""How near each kind of folds comes to a map's true error, in simulated fields.

A random forest maps a smooth field from three covariates and the coordinates. Its true error is the RMSE
over the whole square. Usage: python benchmarks/places.py [FIELDS] [FIRST_SEED]
"""

import sys

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

from cvaudit.splitters import SpatialSplit

ROWS = 300
# The number of clusters, and their standard deviation as a share of the side.
SAMPLES = {"even": None, "50 clusters": (50, 0.01), "25 clusters": (25, 0.02), "10 clusters": (10, 0.03)}


def field(random, places, reach):
    """A Gaussian random field, from random Fourier features."""
    waves = random.standard_t(3, size=(2, 200)) / reach
    return np.cos(places @ waves + random.uniform(0, 2 * np.pi, 200)).sum(axis=1) / 10


def errors(seed, clusters):
    random = np.random.default_rng(seed)
    sample = random.random((ROWS, 2))
    if clusters:
        sample = sample[random.integers(clusters[0], size=ROWS)] + random.normal(0, clusters[1], (ROWS, 2))
    places = np.vstack([sample, random.random((2000, 2))])
    reach = random.choice([0.05, 0.1, 0.2])
    a, b, c, unseen = (field(random, places, reach) for _ in range(4))
    X, y = np.column_stack([a, b, c, places]), a + b * c + unseen + random.normal(0, 0.2, len(a))
    model = RandomForestRegressor(30, max_features=2, random_state=0)
    true = np.sqrt(np.mean((model.fit(X[:ROWS], y[:ROWS]).predict(X[ROWS:]) - y[ROWS:]) ** 2))

    def off(cv, groups=None):
        predicted = cross_val_predict(model, X[:ROWS], y[:ROWS], cv=cv, groups=groups)
        return np.sqrt(np.mean((predicted - y[:ROWS]) ** 2)) / true - 1

    def blocks(side):
        cells = np.clip(sample * side, 0, side - 1).astype(int) @ [1, side]
        return off(GroupKFold(min(5, len(set(cells))), shuffle=True, random_state=0), cells)

    shuffled = off(KFold(5, shuffle=True, random_state=0))
    matched = (off(SpatialSplit(5, coords=sample, predict_at=at)) for at in (None, places[ROWS:]))
    return shuffled, blocks(3), blocks(5), blocks(10), *matched


if __name__ == "__main__":
    fields, first = (int(argument) for argument in [*sys.argv[1:], *["30", "0"][len(sys.argv) - 1 :]])
    print("Mean distance from the true RMSE, and in brackets the mean signed error\n")
    print("| Sample | Shuffled | 3 by 3 blocks | 5 by 5 | 10 by 10 | SpatialSplit | With predict_at |")
    print("|---" * 7 + "|")
    for name, clusters in SAMPLES.items():
        found = np.array([errors(seed, clusters) for seed in range(first, first + fields)])
        cells = (f"{np.abs(column).mean():.1%} ({column.mean():+.0%})" for column in found.T)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
