"""Small tables with known faults, and checks that share no code with cvaudit."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, check_cv

SHUFFLED = KFold(5, shuffle=True, random_state=0)
SHUFFLED_SPEC = "KFold(5, shuffle=True, random_state=0)"


def alarms(report):
    return sorted((f.rule, f.severity) for f in report.findings if f.severity != "note")


def finding(report, rule):
    (only,) = [f for f in report.findings if f.rule == rule]
    return only


def rules(report):
    return {f.rule for f in report.findings}


def noise(rows, columns=3, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(values, columns=[f"x{i}" for i in range(columns)])


def split_off(df, target):
    return df.drop(columns=target), df[target]


def random_walk(rows=400, seed=0):
    steps = np.random.default_rng(seed).normal(size=(rows, 4)).cumsum(axis=0)
    df = pd.DataFrame(steps, columns=["x0", "x1", "x2", "y"])
    return df.assign(date=pd.date_range("2020-01-01", periods=rows))


def panel(entities=7, dates=17, seed=0):
    rows = entities * dates
    return noise(rows, seed=seed).assign(
        date=np.repeat(pd.date_range("2024-01-01", periods=dates), entities),
        store=np.tile([f"s{i}" for i in range(entities)], dates),
        y=np.random.default_rng(seed + 1).normal(size=rows),
    )


def run_snippet(code, df, target, **names):
    """Paste a recommendation into an empty namespace, and return the folds that it gives."""
    X, y = split_off(df, target)
    namespace = {"df": df, "X": X, "y": y, **names}
    exec(code, namespace)
    folds = list(check_cv(namespace["cv"]).split(X, y, namespace["groups"]))
    assert folds
    for train, test in folds:
        assert len(train) and len(test) and not set(train) & set(test)
    return folds


def keeps_whole(folds, groups):
    groups = list(groups)
    return all(not {groups[i] for i in train} & {groups[i] for i in test} for train, test in folds)


def goes_forward(folds, times, gap=None):
    times = list(times)
    ends = [(max(times[i] for i in train), min(times[i] for i in test)) for train, test in folds]
    return all(last < first and (gap is None or first - last >= gap) for last, first in ends)


def mlxtend_works():
    """Some pairs of versions pass scikit-learn an argument that it does not take."""
    from mlxtend.regressor import StackingCVRegressor

    try:
        with warnings.catch_warnings(action="ignore"):
            StackingCVRegressor([Ridge()], Ridge(), cv=2).fit(noise(8).to_numpy(), np.arange(8))
    except TypeError:
        return False
    return True


needs_working_mlxtend = pytest.mark.skipif(
    not mlxtend_works(), reason="mlxtend and scikit-learn do not match."
)
