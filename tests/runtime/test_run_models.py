"""The rows that models are fitted on, stopped on and scored on are the split, however it was made."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import scripts
from scripts import alarms, finding, marked, run

LOAD = """
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import accuracy_score, get_scorer, log_loss, roc_auc_score
df = pd.read_csv("patients.csv")
names = list("abcde")
X, y, model = df[names], df.y, GaussianNB()
def out_of_sight(code): exec(code, globals())
"""
ROWS = ("--select", "group-overlap,scored-on-training-rows,test-set-reuse", "--groups", "patient")
# Each is filled in with a mask of the rows to hold out, and with a column of fold numbers.
BY_HAND = {
    "frames": "model.fit(X[~out], y[~out]).score(X[out], y[out])",
    "arrays": "A, b = X.values, y.values; log_loss(b[out], model.fit(A[~out], b[~out]).predict(A[out]))",
    "scored by hand": "(model.fit(X[~out], y[~out]).predict(X[out]) == y[out]).mean()",
    "asked about all rows": "accuracy_score(y[out], model.fit(X[~out], y[~out]).predict(X)[out])",
    "a scorer": "get_scorer('f1')(model.fit(X[~out], y[~out]), X[out], y[out])",
    "new indexes": """
a, b = df[~out].reset_index(drop=True), df[out].reset_index(drop=True)
model.fit(a[names], a.y).score(b[names], b.y)""",
    "scaled": """
s = StandardScaler().fit(X[~out])
model.fit(s.transform(X[~out]), y[~out].values).score(s.transform(X[out]), y[out].values)""",
    "oversampled": """
a = pd.concat([df[~out], df[~out & (df.y == 1)]], ignore_index=True); rest = df[out]
model.fit(a[names], a.y).score(rest[names], rest.y); del a""",
    "a fold column": """
for k in range(5):
    a, b = df[fold != k], df[fold == k]
    scaled_logistic.fit(a[names], a.y).score(b[names], b.y)""",
    "two files": """
df[~out].to_csv("a.csv", index=False); df[out].to_csv("b.csv", index=False); del df, X, y
a, b = pd.read_csv("a.csv"), pd.read_csv("b.csv")
model.fit(a[names], a.y).score(b[names], b.y)""",
    "polars": """
import polars
table = polars.read_csv("patients.csv"); del df, X, y
a, b = table.filter(~out), table.filter(out)
model.fit(a.select(names), a["y"]).score(b.select(names), b["y"])""",
    "a class of the script's": """
class Guess:
    def fit(self, X, y): self.mean = X.a.mean(); return self
    def predict(self, X): return (X.a > self.mean).astype(int)
df.drop(columns="y")
accuracy_score(y[out], Guess().fit(X[~out], y[~out]).predict(X[out]))""",
    "lightgbm": """
import lightgbm
booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X[~out], y[~out]), 2)
roc_auc_score(y[out], booster.predict(X[out]))""",
    "xgboost": """
import xgboost
whole = xgboost.DMatrix(X, y)
a, b = whole.slice(np.flatnonzero(~out)), whole.slice(np.flatnonzero(out))
xgboost.train({}, a, 2, evals=[(a, "train"), (b, "valid")], verbose_eval=False)""",
    "catboost": """
import catboost
booster = catboost.train(catboost.Pool(X[~out], y[~out]), {"iterations": 2, "verbose": 0})
roc_auc_score(y[out], booster.predict(catboost.Pool(X[out])))""",
}
FOLDS = "list(GroupKFold(3).split(X, y, df.patient))"
NATIVE_CV = {
    "lightgbm": "lightgbm.cv({'verbose': -1}, lightgbm.Dataset(X, y), 2, %s)",
    "xgboost": "xgboost.cv({}, xgboost.DMatrix(X, y), 2, %s)",
    "catboost": "catboost.cv(catboost.Pool(X, y), {'loss_function': 'Logloss'}, iterations=2, verbose=0, %s)",
}
LOOP = "for a, b in GroupKFold(3).split(X, y, df.patient):\n    "
TRAINED_ON = {
    "all rows, then folds": f"model.fit(X, y)\n{LOOP}model.score(X.iloc[b], y[b])",
    "all rows, then a slice": "model.fit(X.values, y).score(X.values[800:], y[800:])",
    "slices that overlap": "accuracy_score(y[700:], model.fit(X[:800], y[:800]).predict(X[700:]))",
    "scored on all rows": "accuracy_score(y, model.fit(X[:800], y[:800]).predict(X))",
    "fold models averaged": f"""models = []
{LOOP}models.append(GaussianNB().fit(X.iloc[a], y[a])); models[-1].score(X.iloc[b], y[b])
roc_auc_score(y, np.mean([m.predict_proba(X)[:, 1] for m in models], axis=0))""",
    "warm start": f"""forest = RandomForestClassifier(2, warm_start=True)
{LOOP}forest.n_estimators += 2; forest.fit(X.iloc[a], y[a]).score(X.iloc[b], y[b])""",
    "partial fit": f"{LOOP}model.partial_fit(X.iloc[a], y[a], classes=[0, 1]).score(X.iloc[b], y[b])",
    "lightgbm": f"""import lightgbm; booster = None
{LOOP}booster = lightgbm.train({{"verbose": -1}}, lightgbm.Dataset(X.iloc[a], y[a]), 2, init_model=booster)
    roc_auc_score(y[b], booster.predict(X.iloc[b]))""",
}
HONEST = {
    "a training score too": f"""
{LOOP}model.fit(X.iloc[a], y[a]).score(X.iloc[a], y[a]); model.score(X.iloc[b], y[b])""",
    "a score on all rows too": "model.fit(X[:800], y[:800]).score(X[800:], y[800:]); model.score(X, y)",
    "a last fit": "model.fit(X[:800], y[:800]).score(X[800:], y[800:]); model.fit(X, y).score(X, y)",
    "out of fold": f"""pooled = np.zeros(len(y))
{LOOP}pooled[b] = model.fit(X.iloc[a], y[a]).predict_proba(X)[b, 1]
roc_auc_score(y, pooled)""",
    "a linear warm start": f"""linear = LogisticRegression(warm_start=True)
{LOOP}linear.fit(X.iloc[a], y[a]).score(X.iloc[b], y[b])""",
    "batches": """
for start in list(range(0, 800, 100)) * 2:
    model.partial_fit(X[start : start + 100], y[start : start + 100], classes=[0, 1])
model.score(X[:100], y[:100]); model.score(X[800:], y[800:])""",
    "coarse rows": "C = (X[['a', 'b']] > 0).values; model.fit(C[:800], y[:800]).score(C[800:], y[800:])",
    "the best of a search": """
search = GridSearchCV(model, {"var_smoothing": [1e-9]}, cv=GroupKFold(2))
search.fit(X[:800], y[:800], groups=df.patient[:800]).best_estimator_.score(X[800:], y[800:])""",
}
STOPPED = {
    "lightgbm": "lightgbm.LGBMClassifier(verbose=-1, early_stopping_round=2)",
    "xgboost": "xgboost.XGBClassifier(early_stopping_rounds=2)",
    "catboost": "catboost.CatBoostClassifier(20, verbose=0, early_stopping_rounds=2)",
}


@pytest.fixture(autouse=True)
def patients(cli):
    scripts.patients().to_csv("patients.csv", index=False)


def watched(cli, code, *options):
    """The linter is kept from reading the code, so that whatever is found, the run saw."""
    for library in ("lightgbm", "xgboost", "catboost"):
        if library in code:
            pytest.importorskip(library)
    return run(cli, f"{LOAD}out_of_sight({textwrap.dedent(code)!r})", *options)


def left_out(report):
    return " ".join(entry["reason"] for entry in report["not_checked"] if not entry["rule"])


@pytest.mark.parametrize("code", BY_HAND.values(), ids=BY_HAND)
def test_a_split_that_no_splitter_made_is_audited(cli, code):
    mixed = watched(cli, f"fold = np.arange(1000) % 5; out = fold == 0\n{code}", *ROWS)
    assert alarms(mixed) == [("group-overlap", "error")] and len(mixed["audits"]) == 1
    assert (mixed["audits"][0]["rows"], mixed["audits"][0]["target"]) == (1000, ["y"])
    apart = watched(cli, f"fold = np.arange(1000) // 200; out = fold == 0\n{code}", *ROWS)
    assert not alarms(apart) and len(apart["audits"]) == 1


def test_arrays_from_no_frame_are_a_table_too(cli):
    code = "A, b = datasets.load_iris(return_X_y=True); model.fit(A[:100], b[:100]).score(A[100:], b[100:])"
    report = watched(cli, code)
    assert report["audits"][0]["rows"] == 150 and report["verdict"] == "failed"


def test_rows_without_labels_are_no_validation_part(cli):
    code = """
        df.loc[900:, "y"] = None
        cross_val_score(model, X[:900], y[:900], cv=GroupKFold(3), groups=df.patient[:900])
        del y; model.fit(X[:900], df.y[:900]).predict(X[900:])
    """
    assert [audit["folds"] for audit in watched(cli, code, *ROWS)["audits"]] == [3]


@pytest.mark.parametrize(("indexer", "expected"), [("loc", [("group-overlap", "error")]), ("iloc", [])])
def test_folds_are_audited_as_they_were_applied(cli, indexer, expected):
    code = f"""df = df.sample(frac=1, random_state=0).reset_index(drop=True).sort_values("patient")
X, y = df[names], df.y
{LOOP}model.fit(X.{indexer}[a], y.{indexer}[a]).score(X.{indexer}[b], y.{indexer}[b])"""
    report = watched(cli, code, *ROWS)
    assert alarms(report) == expected and [audit["folds"] for audit in report["audits"]] == [3]


@pytest.mark.filterwarnings("ignore:The groups parameter")
@pytest.mark.parametrize("library", NATIVE_CV)
def test_a_boosters_own_cross_validation_is_audited(cli, library):
    def found(folds):
        report = watched(cli, f"import {library}; {NATIVE_CV[library] % folds}", *ROWS)
        assert [audit["folds"] for audit in report["audits"]] == [3]
        return alarms(report)

    assert found("nfold=3") == [("group-overlap", "error")]
    assert found("folds=KFold(3, shuffle=True, random_state=0)") == [("group-overlap", "error")]
    assert found(f"folds={FOLDS}") == []


@pytest.mark.parametrize("code", TRAINED_ON.values(), ids=TRAINED_ON)
def test_scoring_rows_that_were_trained_on_is_one_error(cli, code):
    assert alarms(watched(cli, code, *ROWS)) == [("scored-on-training-rows", "error")]


@pytest.mark.parametrize("code", HONEST.values(), ids=HONEST)
def test_honest_scores_are_silent(cli, code):
    report = watched(cli, code, *ROWS)
    assert report["audits"] and not alarms(report)


def test_the_run_and_the_source_agree_on_one_finding(cli):
    code = f"""{LOAD}a, b, c, d = train_test_split(X, y, shuffle=False, test_size=0.2)
model.fit(X, y)  # here
model.score(b, d)"""
    assert [finding(run(cli, code, *ROWS), "scored-on-training-rows")["line"]] == marked()


@pytest.mark.filterwarnings("ignore:.*eval_set.* is deprecated")
@pytest.mark.parametrize("library", STOPPED)
def test_stopping_on_the_scored_rows_and_measuring_such_a_model(cli, library):
    code = f"""import {library}
{STOPPED[library]}.fit(X[:600], y[:600], eval_set=[(X[600:800], y[600:800])]).score(X[%s], y[%s])"""
    assert alarms(watched(cli, code % ("600:800", "600:800"), *ROWS)) == [("test-set-reuse", "warning")]
    report = watched(cli, code % ("800:", "800:"), *ROWS, "--measure")
    measured = report["audits"][-1]["measurement"]
    assert not alarms(report) and measured["proposed"] > 0.7 and "Classifier" in measured["model"]


def test_each_model_after_a_hold_out_is_audited_with_its_own_columns(cli):
    code = """
        df["leak"] = df.y * 2.5
        a, b = train_test_split(df, random_state=0)
        model.fit(a[names], a.y).score(b[names], b.y)
        GaussianNB().fit(a[["a", "leak"]].values, a.y).score(b[["a", "leak"]].values, b.y)
    """
    report = run(cli, LOAD + textwrap.dedent(code), "--select", "target-leak")
    assert finding(report, "target-leak")["columns"] == ["leak"]


SOUND = f"{LOAD}cross_val_score(model, X, y, cv=GroupKFold(5), groups=df.patient)\n"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("from torch.optim.optimizer import Optimizer; Optimizer([])", "PyTorch"),
        (
            "import multiprocessing; p = multiprocessing.get_context('spawn').Process(); p.start(); p.join()",
            "worker",
        ),
        ("train_test_split(X[:500], y[:500], shuffle=False, test_size=0.2)", "No model was seen"),
        ("for _ in range(60): StandardScaler().fit_transform(X)", "first 50 turns"),
    ],
    ids=["torch", "a worker", "an unused split", "a long loop"],
)
def test_what_cannot_be_followed_makes_the_verdict_partial(cli, code, words):
    Path("torch/optim").mkdir(parents=True)
    Path("torch/optim/optimizer.py").write_text("class Optimizer:\n    def __init__(self, weights): pass")
    guarded = f"if __name__ == '__main__':\n{textwrap.indent(SOUND + code, '    ')}"
    try:
        report = run(cli, guarded, "--select", "group-overlap")
    finally:
        for name in ("torch", "torch.optim", "torch.optim.optimizer"):
            sys.modules.pop(name, None)
    assert report["verdict"] == "partial" and words in left_out(report)


def test_a_loop_keeps_its_models_when_each_turn_lists_inner_folds(cli):
    code = """
        from sklearn.calibration import CalibratedClassifierCV
        for a, b in GroupKFold(5).split(X, y, df.patient):
            inner = list(GroupKFold(2).split(X.iloc[a], y[a], df.patient[a]))
            CalibratedClassifierCV(model, cv=inner).fit(X.iloc[a], y[a]).score(X.iloc[b], y[b])
    """
    report = watched(cli, code, *ROWS)
    assert all("GroupKFold" in audit["splitter"] for audit in report["audits"])
    assert "No model was seen" not in left_out(report)


def test_a_sound_loop_passes(cli):
    code = """
        X, y = datasets.load_breast_cancer(return_X_y=True)
        for a, b in stratified.split(X, y):
            scaled_logistic.fit(X[a], y[a]).score(X[b], y[b])
    """
    assert run(cli, code)["verdict"] == "passed"


def test_a_module_runs_as_under_python(tmp_path):
    Path("src").mkdir()
    Path("src/__init__.py").write_text("FOLDS = 3")
    scripts.write(
        """
        import sys
        from . import FOLDS
        print(sys.argv, __name__, __spec__.name, sys.path[0])
        cross_val_score(GaussianNB(), *datasets.load_iris(return_X_y=True), cv=KFold(FOLDS))  # here
        """,
        "src/train.py",
    )
    plain, done = (
        subprocess.run([sys.executable, *first, "-m", "src.train", "-m", "x"], capture_output=True, text=True)
        for first in ([], ["-m", "cvaudit", "run"])
    )
    assert done.stdout.startswith(plain.stdout) and done.returncode == 1
    assert f"{Path('src/train.py')}:{marked('src/train.py')[0]}" in done.stdout


def test_a_missing_module_is_named(cli):
    done = cli("run", "-m", "nowhere")
    assert done.status == 2 and "No module named nowhere" in done.err
