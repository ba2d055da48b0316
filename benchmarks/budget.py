"""Times a measurement with the built-in model on a million rows, against its budget.

python benchmarks/budget.py [SECONDS]
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import cvaudit

ROWS, USERS = 1_000_000, 100_000


def main():
    budget = float(sys.argv[1]) if sys.argv[1:] else 60
    generator = np.random.default_rng(0)
    user, profiles = generator.integers(USERS, size=ROWS), generator.normal(size=(USERS, 14))
    X = pd.DataFrame(profiles[user, :13] + generator.normal(scale=0.3, size=(ROWS, 13))).add_prefix("x")
    for levels in (10, 100, 1000, 10_000):
        X[f"text{levels}"] = pd.Series(generator.integers(levels, size=ROWS)).astype(str)
    y = (profiles[:, 0] + profiles[:, 13] > 0)[user]
    start, cv = time.monotonic(), KFold(5, shuffle=True, random_state=0)
    found = cvaudit.audit(None, X, y, cv=cv, groups=user, time=False, measure=True, budget=budget).measurement
    print(found.summary, *found.remarks, sep="\n")
    print(f"Measured in {found.seconds:.0f} s of {budget:g}; the audit took {time.monotonic() - start:.0f} s")
    return int(found.seconds > budget or found.interval is None)


if __name__ == "__main__":
    sys.exit(main())
