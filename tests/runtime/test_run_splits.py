"""Every way of splitting becomes an audit, with the columns that were dropped on the way."""

import json
from pathlib import Path

import pytest
import scripts
from scripts import alarms, finding, marked, run
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from cvaudit.workflows.watch import watch

pytest_plugins = ["pytester"]

OVERLAP = ("--select", "group-overlap,groups-ignored", "--groups", "patient")
LOAD = """
df = pd.read_csv("patients.csv")
model = GaussianNB()
"""
OWN = """
class Alternate:
    def get_n_splits(self, *args, **kwargs):
        return 2
    def split(self, X, y=None, groups=None):
        even, odd = np.arange(0, len(X), 2), np.arange(1, len(X), 2)
        return [(even, odd), (odd, even)]
"""
DERIVED = """
class Derived(KFold):
    def split(self, X, y=None, groups=None):
        yield from shuffled.split(X)
"""
FEATURES = 'X, y = df[list("abcde")], df["y"]; del df\n'
SPLITS = {
    "hold-out": "train_test_split(X, y, random_state=0)",
    "cross_val_score": "cross_val_score(model, X, y, cv=shuffled)",
    "cross_validate": "cross_validate(model, X=X, y=y, cv=shuffled, scoring=['f1', 'accuracy'])",
    "cross_val_predict": "cross_val_predict(model, X, y, cv=shuffled)",
    "search": "GridSearchCV(model, {'var_smoothing': [1e-9, 1e-3]}, cv=shuffled).fit(X, y)",
    "loop": "[model.fit(X.iloc[a], y[a]) for a, b in shuffled.split(X)]",
    "own splitter": "list(Derived().split(X))",
    "own splitter of no library": "list(Alternate().split(X))",
    "own splitter, in a call": "cross_val_score(model, X, y, cv=Alternate())",
    "listed folds": "cross_val_score(model, X, y, cv=list(shuffled.split(X)))",
    "generator": "cross_val_score(model, X, y, cv=shuffled.split(X))",
    "row numbers": "train_test_split(np.arange(len(y)), random_state=0)",
    "repeated": "[train_test_split(X, y, random_state=seed) for seed in range(100)]",
}
ROUTES = {
    "arrays": "X, y = df[list('abcde')].to_numpy(), df['y'].to_numpy()",
    "shuffled and filtered": """
df = df[df.b > -1].sample(frac=1, random_state=0).reset_index(drop=True)
X, y = df[list('abc')].to_numpy(), df['y'].to_numpy()""",
    "scaled by hand": "df = df[df.b > -1]; X, y = df[list('abc')], df.y; X = (X - X.mean()) / X.std()",
    "changed beyond recognition": "X, y = np.exp(df[list('abc')].to_numpy()) @ np.ones((3, 2)), df.y.values",
    "through steps": """
df = df.sample(frac=0.8, random_state=0)
X, y = PCA(3).fit_transform(StandardScaler().fit_transform(df[list('abcde')].values)), df.y.values""",
    "popped in place": "df.pop('patient'); y = df.pop('y'); X = df",
    "as the index": "df = pd.read_csv('patients.csv', index_col=5); X, y = df.values[:, :5], df.y.values",
    "polars": "import polars; df = polars.read_csv('patients.csv'); X, y = df.select(list('abc')), df['y']",
}


@pytest.fixture
def patients(cli):
    scripts.patients().to_csv("patients.csv", index=False)


@pytest.mark.parametrize("call", SPLITS.values(), ids=SPLITS)
def test_each_kind_of_split_is_one_finding_at_its_line(cli, patients, call):
    report = run(cli, f"{OWN}{LOAD}{FEATURES}{DERIVED}{call}  # here", *OVERLAP)
    overlap = finding(report, "group-overlap")
    assert (overlap["path"], [overlap["line"]], overlap["columns"]) == ("train.py", marked(), ["patient"])
    assert len(report["audits"]) == len(report["findings"]) == 1
    assert "P0" not in json.dumps(report)


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_rows_are_matched_back_to_the_loaded_frame(cli, patients, route):
    # A patient's rows are together only in the file, so a wrong match would show as overlap.
    code = f"""{LOAD}{route}
del df
cross_val_score(model, X, y, cv=shuffled)  # here
"""
    overlap = finding(run(cli, code, *OVERLAP), "group-overlap")
    assert overlap["evidence"]["share"] > 0.95 and overlap["evidence"]["entities"] <= 100


def test_group_folds_on_reordered_rows_pass(cli, patients):
    code = f"""{LOAD}
df = df.sample(frac=1, random_state=0).reset_index(drop=True)
X, y, folds = df[list("abc")].values, df.y.values, list(GroupKFold(5).split(df, groups=df.patient))
del df
cross_val_score(model, X, y, cv=folds)
"""
    report = run(cli, code, *OVERLAP)
    assert report["ok"] and [audit["splitter"] for audit in report["audits"]] == ["GroupKFold(n_splits=5)"]


def test_an_unrelated_frame_lends_no_columns(cli, patients):
    code = f"""{LOAD}
cross_val_score(model, rng.normal(size=(1000, 5)), rng.integers(2, size=1000), cv=shuffled)"""
    done = cli("run", *OVERLAP, scripts.write(code))
    assert done.status == 2 and "No split has the declared groups" in done.err


def test_a_whole_table_is_split_with_its_target_inside(cli, patients):
    code = f"""{LOAD}
df["copy_of_y"] = df["y"] * 2.5
train, test = train_test_split(df, random_state=0)
model.fit(train[list("abcde")], train["y"])
ids, others = train_test_split(sorted(set(df["patient"])), random_state=0)
"""
    report = run(cli, code, "--select", "target-leak")
    assert report["ok"] and [audit["target"] for audit in report["audits"]] == [["y"]]
    leaky = run(cli, code.replace('list("abcde")', '["a", "copy_of_y"]'), "--select", "target-leak")
    assert finding(leaky, "target-leak")["columns"] == ["copy_of_y"]


def test_the_folds_are_the_very_ones_that_the_script_got(cli, patients):
    code = f"""{LOAD}
train, test = train_test_split(df, test_size=0.8)
print(test.patient.isin(train.patient).mean())
"""
    done = cli("run", "--output-format", "json", *OVERLAP, scripts.write(code))
    assert finding(done.json, "group-overlap")["evidence"]["share"] == float(done.err)


def test_groups_given_to_kfold_are_one_finding(cli, patients):
    code = f"{LOAD}cross_val_score(model, df[list('abc')], df.y, groups=df.patient, cv=shuffled)"
    with pytest.warns(UserWarning, match="groups"):
        assert alarms(run(cli, code)) == [("group-overlap", "error")]


def test_models_compared_on_other_folds(cli):
    code = """
        X, y = datasets.load_wine(return_X_y=True)
        for name in ("GaussianNB", "DecisionTreeClassifier"):
            for seed in SEEDS:
                cross_val_score(globals()[name](), X, y, cv=KFold(5, shuffle=True, random_state=seed))
    """
    options = "--select", "unstable-folds"
    assert alarms(run(cli, code.replace("SEEDS", "[None]"), *options)) == [("unstable-folds", "warning")]
    assert alarms(run(cli, code.replace("SEEDS", "[0, 1]"), *options)) == []


def test_splits_inside_estimators_are_not_the_users():
    X, y = load_iris(return_X_y=True)
    with watch() as report:
        LassoCV(cv=KFold(3)).fit(X, y)
        CalibratedClassifierCV(GaussianNB()).fit(X, y)
        HistGradientBoostingClassifier(early_stopping=True, max_iter=2).fit(X, y)
    assert not report.audits and "No split was observed" in report.not_checked[0].reason


def notebook(*cells):
    listed = [{"cell_type": "markdown", "source": "# Title"}]
    listed += [{"cell_type": "code", "source": cell} for cell in cells]
    Path("work").mkdir()
    Path("work/n.ipynb").write_text(json.dumps({"cells": listed, "nbformat": 4}))
    return "work/n.ipynb"


def test_a_notebook_runs_with_its_magics_and_findings_name_the_cell(cli):
    path = notebook(
        "%matplotlib inline\n" + scripts.IMPORTS,
        "\n\ndf = pd.read_csv('iris.csv')\n%time X = StandardScaler().fit_transform(df.iloc[:, :4])",
        "%%time\n\ndef score():\n    return cross_val_score(GaussianNB(), X, df.target, cv=KFold(3))",
        "%%capture\nscore()",
        "1 / 0",
    )
    load_iris(as_frame=True).frame.to_csv("work/iris.csv", index=False)
    done = cli("run", "--output-format", "json", path)
    places = {
        (f["rule"], f["path"], f["cell"], f["line"]) for f in done.json["findings"] if f["severity"] != "note"
    }
    assert places == {("fit-outside-folds", path, 3, 4), ("sorted-folds", path, 4, 4)}
    assert done.status == 2 and "ZeroDivisionError" in done.err and "Cell 6" in done.err


def test_pytest_option_fails_the_test_that_leaks(pytester):
    pytester.makepyfile(
        scripts.IMPORTS
        + "X, y = datasets.load_iris(return_X_y=True)\n"
        + "def test_sorted(): cross_val_score(GaussianNB(), X, y, cv=KFold(3))\n"
        + "def test_sound(): cross_val_score(GaussianNB(), X, y, cv=stratified)\n"
        + "def test_other(): pass\n"
    )
    # Loaded by name, so that the test also works from a checkout that is not installed.
    plugin = "-p", "no:cvaudit", "-p", "cvaudit.pytest_plugin"
    pytester.runpytest_inprocess(*plugin).assert_outcomes(passed=3)
    result = pytester.runpytest_inprocess(*plugin, "--cvaudit")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*sorted-folds*", "Audited 2 splits in 2 tests."])


def test_the_metric_of_a_hold_out_is_the_one_that_the_script_computes(cli):
    code = """
        from sklearn.metrics import accuracy_score, f1_score
        a, b, c, d = train_test_split(rng.normal(size=(800, 3)), rng.random(800) < 0.03, random_state=0)
        predicted = GaussianNB().fit(a, c).predict(b)
        accuracy_score(d, predicted)
    """
    options = "--select", "misleading-metric"
    assert alarms(run(cli, code, *options)) == [("misleading-metric", "warning")]
    report = run(cli, code + "    f1_score(d, predicted, average='macro')", *options)
    assert report["ok"] and report["audits"][0]["metric"] == "f1_macro"


def test_an_unshuffled_hold_out_cuts_a_series_but_not_sorted_classes(cli):
    code = "train_test_split(*datasets.load_iris(return_X_y=True), shuffle=False)"
    assert alarms(run(cli, code, "--select", "sorted-folds")) == [("sorted-folds", "error")]
    code = "train_test_split(rng.normal(size=(300, 3)).cumsum(axis=0), rng.normal(size=300), shuffle=False)"
    assert alarms(run(cli, code, "--select", "sorted-folds")) == []
