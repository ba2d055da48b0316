"""The continuous group splitter against scikit-learn's StratifiedGroupKFold on the same bins.

    python benchmarks/splitters.py [GROUPS]

Exits 1 if five folds take over a tenth of its CPU time, or any are less well balanced.
"""

import sys
import time

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from cvaudit.splitters import ContinuousStratifiedGroupKFold

BINS = 10
SIZES = {
    "1 to 19 rows": lambda generator, groups: generator.integers(1, 20, groups),
    "1 or 2 rows": lambda generator, groups: generator.integers(1, 3, groups),
    "Skewed, up to 1,000 rows": lambda generator, groups: generator.zipf(2, groups).clip(max=1000),
}


def timed(splitter, y, groups):
    start = time.process_time()
    tests = [test for _, test in splitter.split(y, y, groups)]
    return time.process_time() - start, tests


def imbalance(tests, bins):
    """Return how far a fold's rows of a bin are from an even share, at most."""
    counts = np.array([np.bincount(bins[test], minlength=BINS) for test in tests])
    return abs(counts - counts.mean(axis=0)).max()


def main(count=100_000):
    print("| Groups | Folds | Seconds | StratifiedGroupKFold | Ratio | Rows off an even share | Same folds |")
    print("|---" * 7 + "|")
    missed, usual = False, next(iter(SIZES))
    for name, folds in [*((name, 5) for name in SIZES), (usual, 3), (usual, 10)]:
        generator = np.random.default_rng(0)
        groups = generator.permutation(np.repeat(np.arange(count), SIZES[name](generator, count)))
        y = np.exp(generator.normal(size=count)[groups] + generator.normal(size=len(groups)))
        bins = np.searchsorted(np.quantile(y, np.linspace(0, 1, BINS + 1))[1:-1], y, side="right")
        splitter = ContinuousStratifiedGroupKFold(BINS, "quantile", folds, True, 0)
        # The median of three, since a short run feels a busy machine more.
        own, ours = sorted((timed(splitter, y, groups) for _ in range(3)), key=lambda run: run[0])[1]
        other, theirs = timed(StratifiedGroupKFold(folds, shuffle=True, random_state=0), bins, groups)
        off = imbalance(ours, bins), imbalance(theirs, bins)
        same = "yes" if all(map(np.array_equal, ours, theirs)) else "no"
        print(
            f"| {name} | {folds} | {own:.2f} | {other:.1f} | {own / other:.3f} | {off[0]:.1f} against"
            f" {off[1]:.1f} | {same} |",
            flush=True,
        )
        missed |= off[0] > off[1] or (folds == 5 and own > other / 10)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
