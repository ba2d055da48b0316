"""The reference cases as ordinary scripts, with no option; and what replaying a step shows."""

import pytest
import scripts
import support
from scripts import alarms, finding, run
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

CANCER = "X, y = datasets.load_breast_cancer(return_X_y=True)\n"
STEPS = "fit-outside-folds,resample-before-split"
NOISE = "X, y = rng.normal(size=(200, 2000)), rng.permutation(200) % 2\n"
RARE = """
from imblearn.over_sampling import SMOTE
X, y = rng.normal(size=(400, 20)), (rng.permutation(400) < 40).astype(int)
X, y = SMOTE(random_state=0).fit_resample(X, y)
cross_val_score(KNeighborsClassifier(), X, y, cv=stratified, scoring="roc_auc")
"""
SELECTED = f"{NOISE}cross_val_score(GaussianNB(), SelectKBest(k=20).fit_transform(X, y), y, cv=stratified)"
CASES = {
    "iris by species": (
        "cross_val_score(scaled_logistic, *datasets.load_iris(return_X_y=True), cv=KFold(3))",
        [("sorted-folds", "error")],
    ),
    "iris by a source that was dropped": (
        """
df = datasets.load_iris(as_frame=True).frame.assign(source=np.tile(np.repeat(["a", "b"], 25), 3))
cross_val_score(GaussianNB(), df.iloc[:, :4], df.target, cv=StratifiedKFold(3))""",
        [("sorted-folds", "warning")],
    ),
    "patients, the id dropped": (
        """
df = pd.read_csv("patients.csv").drop(columns="patient")
cross_val_score(KNeighborsClassifier(), df.drop(columns="y"), df["y"], cv=shuffled)""",
        [("group-overlap", "warning")],
    ),
    "patients, no id": (
        """
df = pd.read_csv("patients.csv", usecols=list("abcdey")).sample(frac=1, random_state=0)
cross_val_score(KNeighborsClassifier(), df.drop(columns="y"), df["y"], cv=shuffled)""",
        [("hidden-groups", "warning")],
    ),
    "patients, held out": (
        """
df = pd.read_csv("patients.csv")
cross_val_score(KNeighborsClassifier(), df[list("abcde")], df.y, cv=GroupKFold(5), groups=df.patient)""",
        [],
    ),
    "twelve rows forward": (
        "cross_val_score(Ridge(), rng.normal(size=(12, 2)), rng.normal(size=12), cv=TimeSeriesSplit(3))",
        [],
    ),
    "random walk, the date dropped": (
        """
df = pd.read_csv("walk.csv")
cross_val_score(KNeighborsRegressor(), df[["x0", "x1", "x2"]].values, df.y.values, cv=shuffled)""",
        [("future-in-training", "warning")],
    ),
    "a panel cut inside its dates": (
        """
df = pd.read_csv("panel.csv")
cross_val_score(Ridge(), df[["x0", "x1", "x2"]], df.y, cv=TimeSeriesSplit(5))""",
        [("future-in-training", "warning")],
    ),
    "clean control": (f"{CANCER}cross_val_score(scaled_logistic, X, y, cv=stratified)", []),
    "logarithm first": (f"{CANCER}cross_val_score(scaled_logistic, np.log1p(X), y, cv=stratified)", []),
    "scaled first": (
        f"{CANCER}cross_val_score(LogisticRegression(), StandardScaler().fit_transform(X), y, cv=stratified)",
        [("fit-outside-folds", "warning")],
    ),
    "selected first": (SELECTED, [("fit-outside-folds", "error")]),
    "smote first": (RARE, [("resample-before-split", "error")]),
    "one hold-out": (
        f"""{CANCER}a, b, c, d = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
print((scaled_logistic.fit(a, c).predict(b) == d).mean())""",
        [],
    ),
    "a hold-out that gives no score": (
        f"{CANCER}a, b, c, d = train_test_split(X, y, random_state=0); GaussianNB().fit(a, c)",
        [],
    ),
    "best score reported": (
        f"""{CANCER}search = GridSearchCV(DecisionTreeClassifier(), {{"max_depth": [1, 2]}}, cv=stratified)
print(search.fit(X, y).best_score_)""",
        [("tuned-score-reported", "warning")],
    ),
    "a search, then a final test": (
        f"""{CANCER}a, b, c, d = train_test_split(X, y, stratify=y, random_state=0)
search = GridSearchCV(DecisionTreeClassifier(), {{"max_depth": [1, 2]}}, cv=stratified)
print(search.fit(a, c).score(b, d))""",
        [],
    ),
    "three positives": (
        """
y = (rng.permutation(300) < 3).astype(int)
cross_val_score(DecisionTreeClassifier(), rng.normal(size=(300, 3)), y, cv=KFold(10))""",
        [("class-imbalance", "error")],
    ),
}


@pytest.fixture(autouse=True)
def tables(cli):
    scripts.patients().to_csv("patients.csv", index=False)
    support.random_walk().to_csv("walk.csv", index=False)
    support.panel().to_csv("panel.csv", index=False)


@pytest.mark.parametrize(("code", "expected"), CASES.values(), ids=CASES)
def test_reference_case(cli, code, expected):
    assert alarms(run(cli, code)) == expected


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        (
            f"{CANCER}cross_val_score(scaled_logistic, X, y, cv=KFold(2, shuffle=True, random_state=0))",
            "noisy-estimate",
        ),
        (
            "y = rng.lognormal(sigma=1.5, size=200)\n"
            "cv = KFold(3, shuffle=True, random_state=0)\n"
            "cross_val_score(Ridge(), rng.normal(size=(200, 3)), y, cv=cv)",
            "uneven-target",
        ),
    ],
)
def test_reference_case_with_a_note(cli, code, rule):
    report = run(cli, code)
    assert report["ok"] and finding(report, rule)["severity"] == "note"


def measured(cli, code):
    return run(cli, code, "--measure", "--no-groups", "--no-time", "--select", STEPS)["audits"][0][
        "measurement"
    ]


def test_selection_on_noise_is_worth_a_coin_toss(cli):
    found = measured(cli, SELECTED)
    assert found["proposed"] > 0.75 and abs(found["recommended"] - 0.5) < 0.08
    assert found["interval"][0] > 0.1 and found["effect"] == "optimistic"


def test_smote_on_noise_is_worth_a_coin_toss(cli):
    found = measured(cli, RARE)
    assert found["proposed"] > 0.9 and abs(found["recommended"] - 0.5) < 0.12


def test_a_selector_fitted_on_all_rows_and_applied_in_the_loop_is_replayed(cli):
    code = f"""{NOISE}chosen = SelectKBest(k=20).fit(X, y)
for a, b in stratified.split(X, y):
    GaussianNB().fit(chosen.transform(X[a]), y[a]).score(chosen.transform(X[b]), y[b])"""
    found = measured(cli, code)
    assert found["proposed"] > 0.75 and abs(found["recommended"] - 0.5) < 0.08


def test_the_replay_equals_the_pipeline_that_should_have_been_written(cli):
    code = f"""{CANCER}df = pd.DataFrame(X).add_prefix("c")
for name in df.columns[:2]:
    df[[name]] = StandardScaler().fit_transform(df[[name]])
df.iloc[:, 2:] = StandardScaler().fit_transform(df.iloc[:, 2:])
cross_val_score(LogisticRegression(), SelectKBest(k=8).fit_transform(df, y), y, cv=stratified)"""
    sound = make_pipeline(StandardScaler(), SelectKBest(k=8), LogisticRegression())
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(sound, *load_breast_cancer(return_X_y=True), cv=folds)
    found = measured(cli, code)
    assert found["recommended_folds"] == pytest.approx(scores)
    assert "SelectKBest and StandardScaler inside the folds" in found["summary"]


def test_what_cannot_be_replayed_is_named(cli):
    code = f"{CANCER}cross_val_score(LogisticRegression(), (X - X.mean(0)) / X.std(0), y, cv=stratified)"
    report = run(cli, code, "--measure", "--no-groups", "--no-time")
    line = finding(report, "fit-outside-folds")["line"]
    assert (
        f"until fit-outside-folds at train.py:{line} is fixed"
        in report["audits"][0]["measurement"]["summary"]
    )
