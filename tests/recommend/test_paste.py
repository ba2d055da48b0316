"""What is offered for copying runs where it is pasted, and mends the fault."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scripts
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from support import SHUFFLED, SHUFFLED_SPEC, alarms, goes_forward, keeps_whole, noise, panel, random_walk

import cvaudit

JSON = ("--output-format", "json")
READ = 'data = pd.read_csv("patients.csv")\n'
WIDE = "wide, labels = pd.DataFrame(rng.normal(size=(400, 60))).add_prefix('c'), rng.integers(2, size=400)\n"


def pasted(paste, **names):
    exec(paste, names)
    return names


def target_encoded():
    rng = np.random.default_rng(0)
    df = noise(900).assign(city=[f"c{n}" for n in rng.integers(60, size=900)], y=rng.integers(2, size=900))
    return df.assign(city_mean=df.groupby("city").y.transform("mean"))


TABLES = {
    "groups": (scripts.patients, ["--cv", SHUFFLED_SPEC]),
    "hidden groups": (lambda: scripts.patients().drop(columns="patient"), ["--cv", SHUFFLED_SPEC]),
    "copies": (lambda: pd.concat([noise(200).assign(y=np.arange(200) % 2)] * 2), ["--cv", SHUFFLED_SPEC]),
    "no split": (lambda: noise(200).assign(y=np.arange(200) % 2), []),
    "sound": (
        lambda: noise(200).assign(y=np.arange(200) % 2),
        ["--cv", SHUFFLED_SPEC, "--scoring", "roc_auc"],
    ),
    "sorted": (lambda: noise(200).assign(y=np.arange(200.0)), ["--cv", "5", "--no-time"]),
    "a gap": (random_walk, ["--time", "date", "--gap", "7D"]),
    "a panel": (panel, ["--time", "date"]),
    "a fold column": (
        lambda: noise(200).assign(y=np.arange(200) % 2, k=np.arange(200) % 5),
        ["--folds", "k"],
    ),
    "a target mean": (target_encoded, ["--cv", SHUFFLED_SPEC, "--no-groups"]),
    "a search": (scripts.patients, ["--groups", "patient", "--pipeline", "model.py:search"]),
}


@pytest.mark.parametrize(("table", "options"), TABLES.values(), ids=TABLES)
def test_the_paste_for_a_table_runs_in_an_empty_namespace(cli, table, options):
    table().to_csv("t.csv", index=False)
    scripts.write("search = GridSearchCV(KNeighborsClassifier(), {'n_neighbors': [1, 5]})", "model.py")
    advice = cli("check", "t.csv", "--target", "y", *options, *JSON).json["audits"][0]["recommendation"]
    for each in (advice, *advice["alternatives"]):
        names = pasted(each["paste"])
        assert len(names["scores"]) > 1 and np.isfinite(names["scores"]).all()
        assert not {"y", "city_mean", "k"} & set(names["X"]) and "read_csv" not in each["code"]


def test_the_paste_for_a_table_with_no_target_gives_the_folds(cli):
    (df := scripts.patients()).to_csv("t.csv", index=False)
    advice = cli("check", "t.csv", "--groups", "patient", *JSON).json["audits"][0]["recommendation"]
    assert keeps_whole(pasted(advice["paste"])["folds"], df.patient)


def test_the_demo_is_short_and_its_code_runs_in_a_new_interpreter(cli):
    done = cli("demo")
    assert len((done.out + done.err).splitlines()) <= 15
    honest = re.search(r"expect (\S+)", done.out)[1]
    code = done.out[done.out.index("\nfrom ") :] + "print(f'{scores.mean():.3f}')"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert ran.stdout.strip() == honest


def test_the_paste_for_a_call_has_the_callers_names_and_arguments():
    visits, logistic = scripts.patients(), LogisticRegression()
    report = cvaudit.audit(
        logistic,
        visits[list("abcde")],
        visits.y,
        cv=SHUFFLED,
        groups=visits.patient,
        scoring="roc_auc",
        n_jobs=1,
    )
    paste = report.recommendation.paste
    names = pasted(paste, visits=visits, logistic=logistic)
    assert keeps_whole(names["cv"].split(visits, visits.y, names["groups"]), visits.patient)
    assert "scoring='roc_auc'" in paste and "n_jobs=1" in paste and len(names["scores"]) == 5


def test_the_paste_spares_the_callers_variables_and_withholds_named_columns():
    train = panel()
    time, features = "mine", train.drop(columns=["y", "store"])
    report = cvaudit.audit(Ridge(), features, train.y, cv=SHUFFLED, time="date", groups=False)
    names = pasted(report.recommendation.paste, Ridge=Ridge, train=train, time=time, features=features)
    assert goes_forward(names["cv"], train.date) and np.isfinite(names["scores"]).all()
    assert names["train"] is train and names["time"] == "mine"


def test_a_frozen_step_is_offered_unfrozen():
    wide, labels = noise(200, 50), np.arange(200) % 2
    frozen = make_pipeline(FrozenEstimator(SelectKBest(k=5).fit(wide, labels)), LogisticRegression())
    paste = cvaudit.audit(frozen, wide, labels, cv=SHUFFLED).recommendation.paste
    mended = pasted(paste, frozen=frozen, wide=wide, labels=labels, SHUFFLED=SHUFFLED)["pipeline"]
    assert alarms(cvaudit.audit(mended, wide, labels, cv=SHUFFLED)) == []


def test_a_search_is_offered_with_sound_inner_folds():
    visits, search = scripts.patients(), GridSearchCV(LogisticRegression(), {"tol": [0.1, 0.01]})
    table, ids = visits[list("abcde")].to_numpy(), visits.patient.to_numpy()
    paste = cvaudit.audit(search, table, visits.y, cv=SHUFFLED, groups=ids).recommendation.paste
    assert len(pasted(paste, search=search, table=table, visits=visits, ids=ids)["scores"]) == 5


SCRIPTS = {
    "cross-validation": READ
    + """inputs, labels = data.drop(columns=["patient", "y"]), data.y
result = cross_validate(
    GaussianNB(), inputs, labels, cv=shuffled, scoring="roc_auc"
)["test_score"]""",
    "arrays": READ
    + 'A = data[list("abcde")].values\nprint(cross_val_score(GaussianNB(), A, data.y, cv=shuffled))',
    "the id is dropped for good": READ
    + """data = data.sample(frac=1, random_state=1).reset_index(drop=True)
data = data.drop(columns="patient")
cross_val_score(GaussianNB(), data.drop(columns="y"), data.y)""",
    "some rows": READ
    + """A = data[list("abcde")]
A = A[A.b > -1]
cross_val_score(GaussianNB(), A, data.y[A.index], cv=shuffled)""",
    "groups that are ignored": READ
    + "import warnings; warnings.simplefilter('ignore')\n"
    + 'cross_val_score(GaussianNB(), data[list("abcde")], data.y, cv=shuffled, groups=data.patient.values)',
    "in a function": f"""def main():
    {READ}    return cross_val_score(GaussianNB(), data[list("abcde")], data.y, cv=shuffled)
main()""",
    "a hold-out": READ
    + """a, b, c, d = train_test_split(data[list("abcde")], data.y, test_size=0.2, random_state=0)
GaussianNB().fit(a, c).score(b, d)""",
    "a hold-out of the frame": READ
    + """train, test = train_test_split(data, stratify=data.y, random_state=0)
GaussianNB().fit(train[list("abcde")], train.y).score(test[list("abcde")], test.y)""",
    "a loop": READ
    + """A = data[list("abcde")]
for train, test in stratified.split(A, data.y):
    model = GaussianNB().fit(A.iloc[train], data.y.iloc[train])  # one a fold
    model.score(A.iloc[test], data.y.iloc[test])""",
    "a search": READ
    + """search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 5]}, cv=shuffled)
search.fit(data[list("abcde")], data.y)""",
    "time": """import time
train = pd.read_csv("panel.csv", parse_dates=["date"])
cross_val_score(Ridge(), train[["x0", "x1"]], train.y, cv=shuffled)
time.time(), train.y""",
    "a selector": WIDE
    + "best = SelectKBest(k=5).fit_transform(wide, labels)\ncross_val_score(GaussianNB(), best, labels)",
    "two steps in place": WIDE
    + """scaler = StandardScaler().fit(wide)
wide = scaler.transform(wide)
wide = SelectKBest(k=5).fit_transform(wide, labels)
cross_val_score(GaussianNB(), wide, labels, cv=shuffled)""",
    "some columns": WIDE
    + """some = ["c0", "c1"]
wide[some] = StandardScaler().fit_transform(wide[some])
cross_val_score(LogisticRegression(), wide, labels, cv=shuffled)""",
    "a step before a hold-out": WIDE
    + """best = SelectKBest(k=5).fit_transform(wide, labels)
a, b, c, d = train_test_split(best, labels, random_state=0)
GaussianNB().fit(a, c).score(b, d)""",
    "a sampler": WIDE
    + """from imblearn.over_sampling import SMOTE
more, more_labels = SMOTE(random_state=0).fit_resample(wide, (wide.c0 + wide.c1 > 1.5) * 1)
cross_val_score(GaussianNB(), more, more_labels, cv=stratified)""",
    "a leaking column": WIDE
    + 'wide["later"] = labels\ncross_val_score(GaussianNB(), wide, labels, cv=shuffled)',
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_paste_for_a_script_mends_it(cli, name):
    if name == "a sampler":
        pytest.importorskip("imblearn.base")
    scripts.patients().to_csv("patients.csv", index=False)
    panel(7, 60).to_csv("panel.csv", index=False)
    options = ["--time", "date", "--no-groups"] * (name == "time")
    before = scripts.run(cli, SCRIPTS[name], *options)
    assert scripts.alarms(before)
    scripts.follow_the_heading("train.py", before["audits"][0]["recommendation"]["paste"])
    done = cli("run", *JSON, *options, "train.py")
    assert done.status == 0, Path("train.py").read_text() + done.err + str(done.json["findings"])
    assert done.json["audits"]


def test_a_fix_names_the_recommended_splitter_and_keeps_the_authors_choices():
    visits, own = scripts.patients(), StratifiedKFold(4, shuffle=True, random_state=7)
    report = cvaudit.audit(None, visits.drop(columns="y"), visits.y, cv=own, groups="patient")
    assert report.recommendation.splitter == "StratifiedGroupKFold(n_splits=4)"
    assert report.findings[0].fix.startswith("Use StratifiedGroupKFold(n_splits=4).")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_sound_group_folds_are_kept_when_a_column_is_left_out(frame):
    visits = scripts.patients()
    table, cv = frame(visits.rename(columns={"y": "outcome"}).to_dict("list")), GroupKFold(4)
    paste = cvaudit.audit(None, table, visits.y, cv=cv, groups=["patient"]).recommendation.paste
    assert len(pasted(paste, table=table, visits=visits)["scores"]) == 4
    assert "['patient', 'outcome']" in paste


@pytest.mark.parametrize(
    "parts",
    [
        'A = data[list("abcde")]\nGaussianNB().fit(A[:500], data.y[:500]).score(A[500:], data.y[500:])',
        """early, late = data[data.b < 0], data[data.b >= 0]
inputs = early[list("abcde")].to_numpy()
GaussianNB().fit(inputs, early.y).score(late[list("abcde")].to_numpy(), late.y)""",
    ],
)
def test_a_split_by_hand_is_offered_cross_validation_on_all_rows(cli, parts):
    (visits := scripts.patients().sample(frac=1, random_state=0)).to_csv("patients.csv", index=False)
    paste = scripts.run(cli, READ + parts)["audits"][0]["recommendation"]["paste"]
    names = pasted(f"{Path('train.py').read_text()}\n{paste}")
    assert paste.startswith("# Add this after line") and len(names["scores"]) == 3
    assert keeps_whole(names["cv"].split(visits, visits.y, names["groups"]), visits.patient)


def test_the_paste_for_a_notebook_runs_in_a_new_cell(cli):
    scripts.patients().to_csv("patients.csv", index=False)
    sources = [
        scripts.IMPORTS,
        READ,
        'A = data[list("abcde")]',
        "cross_val_score(GaussianNB(), A, data.y, cv=shuffled)",
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    Path("n.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    paste = cli("run", *JSON, "n.ipynb").json["audits"][0]["recommendation"]["paste"]
    assert paste.startswith("# In place of line 1 of cell 4")
    assert len(set(pasted("\n".join([*sources, paste]))["groups"])) == 100
