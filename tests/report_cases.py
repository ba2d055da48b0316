"""Reports that between them show every part of the page."""

import json
from functools import cache

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from support import SHUFFLED, noise, panel, random_walk, split_off

import cvaudit
from cvaudit.demo import audit_patients, patients
from cvaudit.splitters import FixedSplit

MARKUP = '<img src=x onerror="alert(1)">{{7*7}}</script>'
CELLS = [
    "from sklearn.feature_selection import SelectKBest\n"
    "from sklearn.linear_model import LogisticRegression\n"
    "from sklearn.model_selection import train_test_split",
    "X = SelectKBest(k=10).fit_transform(X, y)  # <b>best</b>",
    "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)\n"
    "LogisticRegression().fit(X_train, y_train).score(X_test, y_test)",
]


def write_project(folder):
    """Write two configured audits, a leaky notebook and script, a sound file and a broken one."""
    cells = [{"cell_type": "code", "source": source, "metadata": {}, "outputs": []} for source in CELLS]
    (folder / "leaky.ipynb").write_text(json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}))
    (folder / "leaky.py").write_text("\n".join(CELLS))
    (folder / "sound.py").write_text("import os\n")
    (folder / "broken.py").write_text("from sklearn import (\n")
    patients().to_csv(folder / "patients.csv", index=False)
    random_walk().to_csv(folder / "walk.csv", index=False)
    (folder / "pyproject.toml").write_text(
        '[[tool.cvaudit.audit]]\ndata = "patients.csv"\ntarget = "label"\ngroups = "patient"\ncv = "3"\n'
        '[[tool.cvaudit.audit]]\ndata = "walk.csv"\ntarget = "y"\ntime = "date"\n'
    )


def _iris():
    iris = load_iris(as_frame=True)
    return cvaudit.audit(None, iris.data, iris.target_names[iris.target], cv=KFold(3))


def _series():
    return cvaudit.audit(None, *split_off(random_walk(), "y"), cv=SHUFFLED, time="date")


def _skewed():
    price = pd.Series(np.random.default_rng(3).lognormal(7, 1.2, 200), name="price")
    return cvaudit.audit(None, noise(200), price, cv=KFold(3, shuffle=True, random_state=0))


def _clean():
    cv = StratifiedKFold(5, shuffle=True, random_state=0)
    return cvaudit.audit(None, *load_breast_cancer(return_X_y=True, as_frame=True), cv=cv)


def _selected_first():
    X, y = noise(200, 50), np.arange(200) % 2
    model = make_pipeline(FrozenEstimator(SelectKBest(k=5).fit(X, y)), LogisticRegression())
    return cvaudit.audit(model, X, y, cv=SHUFFLED)


def _restated():
    X = noise(600)
    y = np.where(X["x0"] + X["x1"] > 1, "left", "stayed")
    X["closed"] = X["x2"].where(y == "left")
    return cvaudit.audit(None, X[["x0", "closed"]], y, cv=StratifiedKFold(5, shuffle=True, random_state=0))


def _odd_names():
    key = MARKUP + "x" * 150
    X, y = split_off(patients().rename(columns={"patient": key}), "label")
    return cvaudit.audit(
        None, X, y.map({0: MARKUP, 1: "\x1b[2J\u202e"}).rename(MARKUP), cv=SHUFFLED, groups=key
    )


def _alike_names():
    names = {"store": "measurement_site_code", "date": "measurement_date_code", "y": "measurement_kind_code"}
    X, y = split_off(panel().rename(columns=names), names["y"])
    return cvaudit.audit(None, X, y, cv=SHUFFLED, groups=names["store"], time=names["date"])


def _places_in_parts():
    random = np.random.default_rng(0)
    X = (
        noise(20, 2).sample(300, replace=True, random_state=0) + 0.02 * noise(300, 2).to_numpy()
    ).reset_index(drop=True)
    X = X.set_axis(["lat", "lon"], axis=1).assign(farm=random.integers(100, size=300))
    order = ["train", MARKUP, "test"]
    return cvaudit.audit(None, X, X.lat > 0, cv=FixedSplit(random.choice(order, 300), order), groups="farm")


CASES = {
    "places in parts": cache(_places_in_parts),
    "alike names": cache(_alike_names),
    "patients": cache(audit_patients),
    "iris": cache(_iris),
    "series": cache(_series),
    "skewed": cache(_skewed),
    "clean": cache(_clean),
    "selected first": cache(_selected_first),
    "restated": cache(_restated),
    "odd names": cache(_odd_names),
}
