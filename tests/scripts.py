"""Writes ordinary scripts, and runs them through the command line."""

import re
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


def follow_the_heading(path, paste):
    heading, _, code = paste.partition("\n")
    found = re.fullmatch(r"# In place of lines? (\d+)-?(\d*) of train.py(?:; delete (.*) too)?", heading)
    lines, first = Path(path).read_text().split("\n"), int(found[1])
    indent = re.match(" *", lines[first - 1])[0]
    lines[first - 1 : int(found[2] or first)] = [textwrap.indent(code, indent)]
    for number in re.findall(r"\d+", found[3] or ""):
        lines[int(number) - 1] = ""
    Path(path).write_text("\n".join(lines))


def visits():
    """Sixty patients with a few gaps and copies. Each value of `a` tells its row."""
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(60), 10)
    values = rng.normal(size=(60, 3))[who] + rng.normal(scale=0.15, size=(600, 3))
    frame = pd.DataFrame(values.round(6), columns=list("abc")).assign(
        age=rng.integers(20, 80, 600),
        ward=rng.choice(["east", "west", "north"], 600),
        patient=[f"P{n:03}" for n in who],
        y=(rng.random(60) < 0.4)[who].astype(int),
    )
    frame.loc[rng.choice(600, 20, replace=False), "c"] = np.nan
    return pd.concat([frame, frame.iloc[:3]]).sample(frac=1, random_state=0).reset_index(drop=True)


def check(cli, code, *options):
    done = cli("check", "--output-format", "json", write(code), *options)
    assert done.status != 2 and "cvaudit:" not in done.err, done.err + done.out
    return done.json
