"""Sets a search's best_score_ against the nested estimate, on the breast cancer table.

python benchmarks/nested.py
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import cvaudit

GRID = {"max_depth": [1, 2, 3, 4, 6, 8, None], "min_samples_leaf": [1, 5, 10, 20]}


def main():
    X, y = load_breast_cancer(return_X_y=True)
    gaps = []
    for seed in range(10):
        inner, outer = (StratifiedKFold(5, shuffle=True, random_state=seed + shift) for shift in (0, 100))
        search = GridSearchCV(DecisionTreeClassifier(random_state=0), GRID, cv=inner)
        (audit,) = cvaudit.audit(search, X, y, cv=outer, measure=True, budget=600).audits
        tuning = audit.measurement.tuning
        gaps.append(tuning.best_score - tuning.nested)
        print(f"seed {seed}: best_score_ {tuning.best_score:.4f}, nested {tuning.nested:.4f}", flush=True)
    print(
        f"best_score_ is higher in {sum(gap > 0 for gap in gaps)} of {len(gaps)}, by {np.mean(gaps):.4f} on"
        f" average ({min(gaps):.4f} to {max(gaps):.4f}). One nested run is {audit.cost.fits} fits."
    )


if __name__ == "__main__":
    main()
