"""Writes ordinary scripts, and runs them through the command line."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

IMPORTS = """\
import numpy as np, pandas as pd
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.model_selection import cross_val_predict, cross_val_score, cross_validate, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier
rng = np.random.default_rng(0)
shuffled = KFold(5, shuffle=True, random_state=0)
stratified = StratifiedKFold(5, shuffle=True, random_state=0)
scaled_logistic = make_pipeline(StandardScaler(), LogisticRegression())
"""


def write(code, name="train.py"):
    Path(name).write_text(IMPORTS + textwrap.dedent(code))
    return name


def run(cli, code, *options):
    done = cli("run", "--output-format", "json", *options, write(code))
    assert done.status != 2, done.err + done.out
    return done.json


def alarms(report):
    return sorted((f["rule"], f["severity"]) for f in report["findings"] if f["severity"] != "note")


def finding(report, rule):
    (only,) = [f for f in report["findings"] if f["rule"] == rule]
    return only


def marked(name="train.py"):
    """Return the numbers of the lines that end in `# here`."""
    lines = Path(name).read_text().splitlines()
    return [number for number, line in enumerate(lines, start=1) if line.endswith("# here")]


def patients():
    rng = np.random.default_rng(0)
    labels, profiles = rng.permutation(100) % 2, rng.normal(size=(100, 5))
    profiles[:, 0] += 3 * labels
    values = np.repeat(profiles, 10, axis=0) + rng.normal(scale=0.3, size=(1000, 5))
    frame = pd.DataFrame(values, columns=list("abcde"))
    return frame.assign(patient=np.repeat([f"P{n:03}" for n in range(100)], 10), y=np.repeat(labels, 10))
