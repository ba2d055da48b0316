"""After the paste, a script still runs, and the next check follows it and finds no fault."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scripts
from support import noise, panel, random_walk

READ = 'df = pd.read_csv("visits.csv")\nX, y = df[["a", "b"]], df.y\n'
FOLDS = "scores = cross_val_score(GaussianNB(), X, y, cv=shuffled)"
HOLD_OUT = "X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=0)"
FIT = "\nmodel = GaussianNB().fit(X_train, y_train)\nmodel.score(X_test, y_test)\n"
FIT_PARTS = "\nGaussianNB().fit(train[['a', 'b']], train.y).score(test[['a', 'b']], test.y)"
LOOP = """for train, test in shuffled.split(X):
    GaussianNB().fit(X.iloc[train], y[train]).score(X.iloc[test], y[test])"""
WALK = 'df = pd.read_csv("walk.csv").sample(frac=1, random_state=0)\n'
SERIES = "X, y = df[['x0', 'x1']], df.y\n"
PANEL = 'df = pd.read_csv("panel.csv", parse_dates=["date"])\n' + SERIES
LEAK = 'df = pd.read_csv("refunds.csv")\nX, y = df.drop(columns="y"), df.y\n'

CLASSES = {
    "folds": READ + FOLDS,
    "a hold-out": READ + HOLD_OUT + FIT,
    "arrays": READ + "X, y = X.values, y.values\ndf = None\n" + HOLD_OUT + FIT,
    "the id is gone": "df = pd.read_csv('visits.csv').drop(columns=['patient', 'ward']).dropna()\n"
    "X, y = df.drop(columns='y'), df.y\n" + HOLD_OUT + FIT,
    "no header": "df = pd.read_csv('bare.csv', header=None)\nX, y = df[[0, 1]], df[6]\n" + HOLD_OUT + FIT,
    "the whole table": READ + "train, test = train_test_split(df, stratify=df.y, random_state=0)" + FIT_PARTS,
    "a loop": READ + LOOP,
    "a search": READ + "GridSearchCV(GaussianNB(), {'var_smoothing': [1e-9]}, cv=5).fit(X, y)",
    "a search with a name": READ
    + "search = GridSearchCV(GaussianNB(), {'var_smoothing': [1e-9]}, cv=5)\nsearch.fit(X, y)",
    "slices": READ + "n = 450\nX_train, X_test = X[:n], X[n:]\ny_train, y_test = y[:n], y[n:]" + FIT,
    "slices of arrays": READ
    + "A = df[['a', 'b', 'y']].values\nX_train, y_train = A[:450, :2], A[:450, 2]\nprint(len(X_train))\n"
    "X_test, y_test = A[450:, :2], A[450:, 2]" + FIT,
    "slices in the call": READ + "GaussianNB().fit(X[:450], y[:450]).score(X[450:], y[450:])",
    "a sample and the rest": READ
    + "train = df.sample(frac=0.8, random_state=0)\ntest = df.drop(train.index)" + FIT_PARTS,
    "a random mask": READ
    + "mask = rng.random(len(df)) < 0.8\ntrain, test = df[mask], df.loc[~mask]" + FIT_PARTS,
    "copies": "df = pd.read_csv('copies.csv')\nX, y = df.drop(columns='y'), df.y\n" + HOLD_OUT + FIT,
    "copies, with a column that is not worked out": "df = pd.read_csv('copies.csv')\n"
    "X, y = df.drop(columns='y').assign(x0=df.x0.apply(lambda x: x * 2)), df.y\n" + HOLD_OUT + FIT,
    "an id within a name": "df = pd.read_csv('named.csv')\nX, y = df[['a', 'b']], df.y\n" + HOLD_OUT + FIT,
    "hidden groups": "df = pd.read_csv('nameless.csv')\nX, y = df.drop(columns='y'), df.y\n" + HOLD_OUT + FIT,
    "a leak, in folds": LEAK + FOLDS,
    "a leak, in a hold-out": LEAK + HOLD_OUT + FIT,
    "names that the script uses": READ + "groups, cv = df.groupby('ward'), KFold(3)\n" + FOLDS
    + "\nprint(groups.size(), cv.n_splits)\nassert cv.n_splits == 3",
    "a helper that gets other rows too": "def score(X, y):\n"
    "    return cross_val_score(GaussianNB(), X, y, cv=shuffled)\n"
    + READ + "score(X, y), score(X[X.b > -1], y[X.b > -1])",
    "a leak, behind a scaler": LEAK + "X = StandardScaler().fit_transform(X)\n" + FOLDS,
    "a leak, in a loop": LEAK + LOOP,
}  # fmt: skip
NUMBERS = {
    "time": WALK + SERIES + HOLD_OUT + FIT,
    "time, in folds": WALK + SERIES + FOLDS,
    "time as the index": WALK + "df['date'] = pd.to_datetime(df.date)\ndf = df.set_index('date')\n"
    + SERIES + HOLD_OUT + FIT,
    "the newest first": 'df = pd.read_csv("walk.csv").iloc[::-1]\n' + SERIES
    + "X_train, X_test, y_train, y_test = X[:300], X[300:], y[:300], y[300:]" + FIT,
    "the order of the rows": 'df = pd.read_csv("undated.csv")\n' + SERIES + HOLD_OUT + FIT,
    "time, with a score that is named": WALK + SERIES + HOLD_OUT.replace("X_test", "B") +
    "\nmodel = GaussianNB().fit(X_train, y_train)\nprint('Score', model.score(B, y_test))",
    "a panel": PANEL + FOLDS,
    "a panel, in a loop": PANEL + LOOP,
    "a panel, with new stores": PANEL + FOLDS,
    "two kinds of groups": "df = pd.read_csv('crossed.csv')\n" + SERIES + FOLDS,
}  # fmt: skip
CASES = CLASSES | {name: code.replace("GaussianNB", "Ridge") for name, code in NUMBERS.items()}
DECLARED = {
    "a panel": ["--time", "date", "--gap", "2D"],
    "a panel, in a loop": ["--time", "date"],
    "a panel, with new stores": ["--time", "date", "--groups", "store"],
    "two kinds of groups": ["--groups", "user", "--groups", "item"],
}


@pytest.fixture(autouse=True)
def tables(cli):
    rng, classes = np.random.default_rng(0), np.arange(600) * 7 % 3 % 2
    scripts.visits().to_csv("visits.csv", index=False)
    scripts.visits().to_csv("bare.csv", index=False, header=False)
    random_walk().to_csv("walk.csv", index=False)
    random_walk().drop(columns="date").to_csv("undated.csv", index=False)
    patients = scripts.patients()
    patients.drop(columns="patient").to_csv("nameless.csv", index=False)
    names = "voice_R1_" + patients.pop("patient") + "_" + (patients.index % 10).astype(str)
    patients.assign(name=names).to_csv("named.csv", index=False)
    panel(14, 60).to_csv("panel.csv", index=False)
    pd.concat([noise(600).assign(y=classes)] * 2).to_csv("copies.csv", index=False)
    noise(600).assign(y=classes, refund=classes * rng.uniform(20, 90, 600)).to_csv("refunds.csv", index=False)
    users, items = rng.integers(40, size=(2, 900))
    noise(900).assign(user=users, item=items, y=rng.normal(size=900)).to_csv("crossed.csv", index=False)


@pytest.mark.parametrize("name", CASES)
def test_the_paste_mends_the_script(cli, name):
    options = DECLARED.get(name, [])
    before = scripts.check(cli, CASES[name], *options)
    assert scripts.alarms(before)
    scripts.follow_the_heading("train.py", before["audits"][0]["recommendation"]["paste"])
    for command in ("check", "run"):
        done = cli(command, *options, "train.py")
        assert done.status == 0, Path("train.py").read_text() + done.err + done.out
    assert cli("check", *options).out.startswith("No fault found"), Path("train.py").read_text()


@pytest.mark.parametrize("name", ["a hold-out", "slices"])
def test_a_hold_out_gets_a_hold_out_of_its_size(cli, name):
    advice = scripts.check(cli, CASES[name])["audits"][0]["recommendation"]
    scripts.follow_the_heading("train.py", advice["paste"])
    names = {}
    exec(Path("train.py").read_text(), names)
    patients = names["df"].patient
    assert len(names["X_test"]) == pytest.approx(150, abs=10)
    assert not set(patients[names["X_test"].index]) & set(patients[names["X_train"].index])


def test_a_sound_hold_out_stays_when_a_column_has_to_go(cli):
    paste = scripts.check(cli, CASES["a leak, in a hold-out"])["audits"][0]["recommendation"]["paste"]
    assert "train_test_split(X.drop(columns=['refund']), y, test_size=0.25, random_state=0)" in paste


@pytest.mark.parametrize(
    "code",
    [
        LEAK + "train, test = train_test_split(df, random_state=0)\nnames = ['x0', 'refund']\n"
        "GaussianNB().fit(train[names], train.y).score(test[names], test.y)",
        READ
        + "for ward in ('east', 'west'):\n    train, test = df[df.ward != ward], df[df.ward == ward]\n    "
        + FIT_PARTS.strip(),
    ],
)
def test_no_line_is_replaced_where_that_would_break_the_script(cli, code):
    report = scripts.check(cli, code)
    advice = report["audits"][0]["recommendation"]
    assert scripts.alarms(report) and not (advice["paste"] or "").startswith("# In place")
