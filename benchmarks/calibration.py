"""Checks the measured inflation and its interval against simulations whose truth is known.

    python benchmarks/calibration.py [--runs 24] [--first-seed 0]

The truth comes from plain scikit-learn on fresh datasets, and shares no code with cvaudit.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import cvaudit

ROWS = 480
FRESH_DATASETS = 200
SHUFFLED = KFold(5, shuffle=True, random_state=0)
MODELS = {
    ("neighbours", True): KNeighborsClassifier(3),
    ("neighbours", False): KNeighborsRegressor(3),
    ("tree", True): DecisionTreeClassifier(random_state=0),
    ("tree", False): DecisionTreeRegressor(min_samples_leaf=2, random_state=0),
}


@dataclass
class Scenario:
    structure: str  # "groups" or "time"
    leaks: bool  # if not, the groups or times are declared but mean nothing
    classes: bool
    model: str = "neighbours"
    group_size: int = 6

    @property
    def name(self):
        task = "classification" if self.classes else "regression"
        return f"{self.structure if self.leaks else f'no leak ({self.structure})'}, {task}, {self.model}"

    @property
    def estimator(self):
        return clone(MODELS[self.model, self.classes])

    def draw(self, generator, rows=ROWS):
        """The target is half signal and half a part that only a neighbour in the structure gives away."""
        units = np.arange(rows) // (self.group_size if self.structure == "groups" else 1)
        if not self.leaks:
            latent = generator.normal(size=(rows, 7))
        elif self.structure == "groups":
            latent = generator.normal(size=(units[-1] + 1, 7))[units]
        else:
            shocks = generator.normal(size=(rows + 200, 7)) * (1 - 0.95**2) ** 0.5
            latent = lfilter([1], [1, -0.95], shocks, axis=0)[200:]
        X = latent[:, :6] + generator.normal(scale=0.1, size=(rows, 6))
        y = latent[:, 0] + latent[:, 6]
        return X, (y > 0).astype(int) if self.classes else y, units


SCENARIOS = [
    Scenario(structure, leaks, classes)
    for leaks in (True, False)
    for structure in ("groups", "time")
    for classes in (True, False)
] + [Scenario("groups", True, True, "tree", group_size=12), Scenario("time", True, False, "tree")]


def mean_score(scenario, X, y, folds):
    return np.mean([scenario.estimator.fit(X[a], y[a]).score(X[b], y[b]) for a, b in folds])


def truth(scenario):
    """Return the expected inflation, and the expected score on rows that are really new."""
    if not scenario.leaks:
        return 0, np.nan  # permuting independent rows changes nothing
    generator, inflations, deployed = np.random.default_rng(10**6), [], []
    for _ in range(FRESH_DATASETS):
        by_group = scenario.structure == "groups"
        X, y, units = scenario.draw(generator, ROWS + ROWS // (5 if by_group else 6))
        deployed.append(mean_score(scenario, X, y, [(slice(ROWS), slice(ROWS, None))]))
        X, y, units = X[:ROWS], y[:ROWS], units[:ROWS]
        honest = list(GroupKFold(5).split(X, y, units) if by_group else TimeSeriesSplit(5).split(X))
        # Shuffled folds expect the same score however the rows are permuted, so their terms cancel.
        order = generator.permutation(ROWS)
        inflations.append(
            mean_score(scenario, X[order], y[order], honest) - mean_score(scenario, X, y, honest)
        )
    return np.mean(inflations), np.mean(deployed)


def simulate(scenario, seeds):
    """Return one row a run: covered, claimed, the proposed and the recommended score's error."""
    inflation, deployed = truth(scenario)
    runs = []
    for seed in seeds:
        X, y, units = scenario.draw(np.random.default_rng([seed, SCENARIOS.index(scenario)]))
        declared = {"groups": False, "time": False, scenario.structure: units}
        found = cvaudit.audit(scenario.estimator, X, y, cv=SHUFFLED, measure=True, **declared).measurement
        low, high = found.interval
        runs.append(
            (low <= inflation <= high, low > 0, found.proposed - deployed, found.recommended - deployed)
        )
    return inflation, np.array(runs, dtype=float)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=24, help="simulations of each scenario")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    results = {True: [], False: []}
    print("| Scenario | True inflation | Covered | Claimed | Absolute error, proposed | recommended |")
    print("|---|---|---|---|---|---|")
    for scenario in SCENARIOS:
        inflation, runs = simulate(scenario, range(options.first_seed, options.first_seed + options.runs))
        results[scenario.leaks].append(runs)
        covered, claimed, proposed, recommended = abs(runs).mean(axis=0)
        errors = f"{proposed:.3f} | {recommended:.3f}" if scenario.leaks else "|"
        print(f"| {scenario.name} | {inflation:.3f} | {covered:.0%} | {claimed:.0%} | {errors} |", flush=True)
    leaking, clean = np.vstack(results[True]), np.vstack(results[False])
    covered, claimed = np.r_[leaking[:, 0], clean[:, 0]].mean(), clean[:, 1].mean()
    ratio = abs(leaking[:, 3].mean() / leaking[:, 2].mean())
    absolute = abs(leaking[:, 3]).mean() / abs(leaking[:, 2]).mean()
    print(f"\n{len(leaking) + len(clean)} simulations")
    print(f"The 90% interval covers the true inflation in {covered:.1%} (at least 85%)")
    print(f"Inflation is claimed in {claimed:.1%} of those with no leak (at most 10%)")
    print(f"The recommended score's mean error is {ratio:.2f} of the proposed one's (at most 1/3)")
    print(f"Its mean absolute error is {absolute:.3f} of the proposed one's (at most 1/3)")
    return int(covered < 0.85 or claimed > 0.1 or max(ratio, absolute) > 1 / 3)


if __name__ == "__main__":
    sys.exit(main())
