"""A plan gives the rows and the folds that the script itself gets, as `cvaudit run` sees them."""

import numpy as np
import pandas as pd
import pytest
import scripts
from support import random_walk

from cvaudit.workflows import audit, planned_splits, watched_splits

READ = 'df = pd.read_csv("visits.csv")\n'
XY = '\nX, y = df[["a", "b"]], df["y"]\n'
FIT = "\nGaussianNB().fit(X_train, y_train).score(X_test, y_test)"
HOLD_OUT = "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=1)" + FIT
BY_MASK = "\nX_train, X_test, y_train, y_test = X[~held], X[held], y[~held], y[held]" + FIT
FOLDS = "cross_val_score(GaussianNB(), X, y, cv=shuffled)"
SERIES = 'df = pd.read_csv("walk.csv", parse_dates=["date"]).rename(columns={"x0": "a", "x1": "b"})\n'
RIDGE = FIT.replace("GaussianNB", "Ridge")

ROWS = {
    "nothing": "",
    "dropna": "df = df.dropna()",
    "dropna in place, of some columns": "df.dropna(subset=['c'], inplace=True)",
    "drop_duplicates": "df = df.drop_duplicates()",
    "one row a patient": "df = df.drop_duplicates('patient', keep='last')",
    "a mask": "df = df[(df.age > 30) & ~df.ward.isin(['east'])]",
    "a mask of text": "df = df.loc[df.patient.str.endswith(('1', '2', '3'))]",
    "a query": "low = 30\ndf = df.query('age > @low & `ward` != \"east\" or b < -1')",
    "dropped labels": "df.drop(df[df.age < 40].index, inplace=True)",
    "outliers, column by column": """
for column in df.select_dtypes("number").columns.drop("y"):
    low, high = np.nanpercentile(df[column], [25, 75])
    df = df[df[column].between(low - (high - low), high + (high - low))]""",
    "z scores": "from scipy import stats\ndf = df[(np.abs(stats.zscore(df[['a', 'b']])) < 2).all(axis=1)]",
    "sorting": "df = df.sort_values(['ward', 'a'], ascending=[True, False])",
    "a sample": "df = df.sample(frac=0.7, random_state=3).reset_index(drop=True)",
    "a shuffle": "from sklearn.utils import shuffle\ndf = shuffle(df, random_state=4)",
    "a generator's shuffle": "df = df.iloc[np.random.default_rng(5).permutation(len(df))]",
    "a slice": "df = df.iloc[10:-10].head(500)",
    "the first rows of groups": "df = df.groupby('patient').head(4)",
    "one row a group": "df = df.groupby('patient').agg({'a': 'mean', 'b': 'max', 'y': 'first'})",
    "groups that are large": "df = df[df.groupby('patient')['a'].transform('count') == 10]",
    "concat": "df = pd.concat([df[df.y == 1], df[df.y == 0].sample(200, random_state=0)], ignore_index=True)",
    "an inner concat": "df = pd.concat([df[['a', 'y']], df[['b', 'c']].dropna()], axis=1, join='inner')",
    "a merge": "df = df.merge(pd.read_csv('wards.csv'), on='ward')",
    "a class that is left out": "df['kind'] = df.ward.map({'east': 0, 'west': 1})\ndf = df[df.kind.notna()]",
    "numbered classes": """
from sklearn.preprocessing import LabelEncoder
for name in df:
    if not pd.api.types.is_numeric_dtype(df[name]):
        df[name] = LabelEncoder().fit_transform(df[name])
df = df[df.ward != 1]""",
    "a condition on the columns": "if 'c' in df.columns and len(df) > 10:\n    df = df[df.c > -1]",
    "a function that edits": "def clean(d, low=35):\n    d.query('age > @low', inplace=True)\nclean(df)",
    "a class with settings": """
import argparse
class Loader:
    def __init__(self, settings):
        self.least = settings.least
    def kept(self, table):
        return table[table.age >= self.least]
parser = argparse.ArgumentParser()
parser.add_argument("--least", type=int, default=45)
df = Loader(parser.parse_args()).kept(df)""",
    "a file in between": "df[df.age > 30].to_csv('kept.csv', index=False)\ndf = pd.read_csv('kept.csv')",
    "an empty table that is filled": """
new = pd.DataFrame()
for name in ("a", "b", "y"):
    new[name] = df[name]
df = new[new.b > -1]""",
    "columns that lambdas assign": "df = df.assign(d=lambda t: t.a * 2, e=lambda t: t.d + 1).query('e > 0')",
    "numbers for text": "df = df[pd.factorize(df.ward)[0] > 0]",
    "an unknown column": "df['d'] = df.a.apply(lambda value: value * 2)\ndf = df[df.age > 30]",
}
SPLITS = {
    "a stratified hold-out": HOLD_OUT.replace("random_state", "stratify=y, test_size=0.3, random_state"),
    "a hold-out in order": HOLD_OUT.replace("random_state=1", "shuffle=False"),
    "a number of folds": FOLDS.replace("shuffled", "4"),
    "a number of folds of a regression": "cross_val_score(Ridge(), X, y, cv=4)",
    "pairs": FOLDS.replace("shuffled", "[(np.arange(n), np.arange(n, n + 99)) for n in (200, 400)]"),
    "groups": FOLDS.replace("shuffled", "GroupKFold(3), groups=df.patient"),
    "a search": "GridSearchCV(GaussianNB(), {'var_smoothing': [1e-9]}, cv=stratified).fit(X, y)",
    "arrays": "X, y = StandardScaler().fit_transform(X.values), y.to_numpy()\n" + FOLDS,
    "a loop": """
for train, test in stratified.split(X, y):
    GaussianNB().fit(X.iloc[train], y.iloc[train]).score(X.iloc[test], y.iloc[test])""",
    "the whole table": """
train, test = train_test_split(df, test_size=100, random_state=2)
GaussianNB().fit(train[["a", "b"]], train.y).score(test[["a", "b"]], test.y)""",
    "slices": "n = int(len(X) * 0.8)\nX_train, X_test, y_train, y_test = X[:n], X[n:], y[:n], y[n:]" + FIT,
    "a mask": "held = df.ward == 'east'" + BY_MASK,
    "a list of patients": """
_, new = train_test_split(sorted(df.patient.unique()), random_state=0)
held = df.patient.isin(new)"""
    + BY_MASK,
    "undersampling": """
from imblearn.under_sampling import RandomUnderSampler
X, y = RandomUnderSampler(random_state=0).fit_resample(X, y)
"""
    + HOLD_OUT,
}
CASES = {
    **{f"{name}, then a hold-out": READ + code + XY + HOLD_OUT for name, code in ROWS.items()},
    **{name: READ + XY + code for name, code in SPLITS.items()},
    "lags": SERIES + "df['b'] = df.y.shift(3).rolling(2).mean()\ndf = df.dropna()" + XY
    + "cross_val_score(Ridge(), X, y, cv=TimeSeriesSplit(3, gap=2))",
    "weeks": SERIES + "df = df.set_index('date').resample('W').mean()" + XY
    + HOLD_OUT.replace("GaussianNB", "Ridge"),
    "a date": SERIES + XY + "late = df.date >= '2020-10-01'\n"
    "X_train, X_test, y_train, y_test = X[~late], X[late], y[~late], y[late]" + RIDGE,
    "windows": SERIES + """
values, X, y = df[["y"]].values, [], []
for i in range(len(values)):
    if i + 5 >= len(values):
        break
    X.append(values[i : i + 5, 0])
    y.append(values[i + 5, 0])
X, y = np.array(X), np.array(y)
""" + HOLD_OUT.replace("GaussianNB", "Ridge"),
}  # fmt: skip


def contents(facts):
    """Name each fold's rows by their labels, and by their rank in the first feature where that is a."""
    data = facts.data
    rank = data.table.frame["a"].rank() if "a" in data.features else np.zeros(data.rows)
    rows = pd.DataFrame({"rank": rank, "y": data.target.values.ravel()})
    return [
        [sorted(rows.iloc[side].itertuples(index=False)) for side in (f.train, f.test)]
        for f in facts.folds.taken
    ]


@pytest.mark.filterwarnings("ignore:.*inplace")  # pandas warns the script
@pytest.mark.parametrize("name", CASES)
def test_a_plan_gives_the_rows_and_folds_of_a_run(cli, monkeypatch, name):
    if "imblearn" in CASES[name]:
        pytest.importorskip("imblearn.base")
    scripts.visits().to_csv("visits.csv", index=False)
    random_walk().to_csv("walk.csv", index=False)
    pd.DataFrame({"ward": ["west", "east"], "beds": [3, 4]}).to_csv("wards.csv", index=False)
    audited = []

    def spy(facts, *others):
        audited.append(contents(facts))
        return audit.audit_facts(facts, *others)

    for workflow in (planned_splits, watched_splits):
        monkeypatch.setattr(workflow, "audit_facts", spy)
    planned = scripts.check(cli, CASES[name])
    assert [each for each in planned["not_checked"] if each["line"]] == []
    scripts.run(cli, CASES[name])
    plan, *run = audited
    assert len(planned["audits"]) == 1 and plan and plan in run
