import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from support import SHUFFLED, alarms, finding, noise, rules, run_snippet, split_off

import cvaudit

STRATIFIED = StratifiedKFold(5, shuffle=True, random_state=0)


def scaled_logistic():
    return make_pipeline(StandardScaler(), LogisticRegression())


def test_sorted_iris_is_one_error():
    df = load_iris(as_frame=True).frame
    X, y = split_off(df, "target")
    assert cross_val_score(scaled_logistic(), X, y, cv=KFold(3)).tolist() == [0, 0, 0]
    report = cvaudit.audit(scaled_logistic(), X, y, cv=KFold(3))
    assert alarms(report) == [("sorted-folds", "error")]
    assert report.recommendation.splitter == "StratifiedKFold(n_splits=3, shuffle=True, random_state=0)"
    folds = run_snippet(report.recommendation.code, df, "target")
    assert cross_val_score(scaled_logistic(), X, y, cv=folds).mean() > 0.94
    assert cvaudit.audit(scaled_logistic(), X, y, cv=StratifiedKFold(3)).ok


@pytest.mark.parametrize("spell", [int, "lab {}".format])
def test_a_column_sorted_within_each_class(spell):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X["source"] = [spell(row % 50 // 17) for row in range(150)]
    found = finding(cvaudit.audit(None, X, y, cv=StratifiedKFold(3)), "sorted-folds")
    assert (found.severity, found.columns) == ("warning", ["source"])


def test_breast_cancer_is_the_clean_control():
    X, y = load_breast_cancer(return_X_y=True)
    report = cvaudit.audit(scaled_logistic(), X, y, cv=STRATIFIED)
    assert report.findings == [] and report.recommendation.unchanged
    scores = cross_val_score(scaled_logistic(), X, y, cv=report.recommendation.cv)
    assert scores.mean() == pytest.approx(0.979, abs=0.001)


@pytest.mark.parametrize(("rows", "columns"), [(12, 3), (30, 40), (60, 2000), (3000, 5)])
def test_mixed_tables_are_never_called_sorted(rows, columns):
    for seed in range(8):
        generator = np.random.default_rng(seed)
        X = noise(rows, columns, seed).assign(id=range(rows), kind=generator.choice(list("abcdef"), rows))
        X["flag"] = generator.random(rows) < 0.05
        report = cvaudit.audit(None, X, generator.normal(size=rows), cv=KFold(5), select=["sorted-folds"])
        assert report.findings == [] and report.ok


def test_a_rare_class_at_the_end_of_the_file():
    y = np.arange(1000) >= 960
    report = cvaudit.audit(None, noise(1000), y, cv=KFold(5))
    assert alarms(report) == [("sorted-folds", "error")]


def test_a_file_sorted_by_a_feature():
    X = noise(200).sort_values("x1")
    found = finding(cvaudit.audit(None, X, noise(200, seed=1).x0, cv=KFold(5)), "sorted-folds")
    assert (found.severity, found.columns) == ("warning", ["x1"])


@pytest.mark.parametrize("positives", [[0, 1, 2], [17, 130, 250]])
def test_three_positives_allow_three_folds(positives):
    df = noise(300).assign(y=np.isin(range(300), positives).astype(int))
    report = cvaudit.audit(None, *split_off(df, "y"), cv=KFold(10))
    assert alarms(report) == [("class-imbalance", "error")]
    assert finding(report, "misleading-metric").severity == "note"
    assert [df.y[test].sum() for _, test in run_snippet(report.recommendation.code, df, "y")] == [1, 1, 1]


def test_a_chosen_metric_warns_and_stays_beside_the_advice():
    y = np.arange(1000) % 25 == 0
    report = cvaudit.audit(None, noise(1000), y, cv=STRATIFIED, scoring="accuracy")
    assert alarms(report) == [("misleading-metric", "warning")]
    assert report.recommendation.verified and report.recommendation.remaining == ["misleading-metric"]


def test_two_classes_of_two_under_three_folds():
    report = cvaudit.audit(None, noise(4), ["a", "a", "b", "b"], cv=3)
    found = finding(report, "class-imbalance")
    assert "'a' (2 rows) and 'b' (2 rows)" in found.message and "at most 2" in found.fix
    assert "broken-folds" not in rules(report) and "n_splits=2" in report.recommendation.splitter


def test_a_class_of_one_row_stays_a_finding():
    report = cvaudit.audit(None, noise(41), [0, 1] * 20 + [2], cv=STRATIFIED)
    assert (
        report.recommendation.remaining == ["class-imbalance"] and "2 (1 row)" in report.findings[0].message
    )


def test_a_rare_class_badly_spread_warns():
    y = np.zeros(1000, dtype=int)
    for fold, number in zip(SHUFFLED.split(y), [14, 3, 1, 1, 1], strict=True):
        y[fold[1][:number]] = 1
    assert alarms(cvaudit.audit(None, noise(1000), y, cv=SHUFFLED)) == [("class-imbalance", "warning")]


def test_smote_without_enough_neighbours_is_foreseen():
    y = np.arange(200) % 40 == 0
    model = make_pipeline(SMOTE(), LogisticRegression())
    assert (
        "needs 6 rows"
        in finding(cvaudit.audit(model, noise(200), y, cv=STRATIFIED), "class-imbalance").message
    )
    with pytest.raises(ValueError, match="n_neighbors"):
        cross_val_score(model, noise(200), y, cv=STRATIFIED, error_score="raise")


def test_leave_one_out_skips_the_class_rules_but_not_the_metric():
    X, y = load_iris(return_X_y=True)
    assert cvaudit.audit(None, X, y, cv=LeaveOneOut()).ok
    report = cvaudit.audit(None, X[:, 1:], X[:, 0], cv=LeaveOneOut(), scoring="r2")
    assert "undefined" in finding(report, "misleading-metric").message


def test_a_skewed_target_is_offered_quantile_strata():
    df = noise(200).assign(y=np.random.default_rng(3).lognormal(sigma=1.5, size=200))
    report = cvaudit.audit(None, *split_off(df, "y"), cv=KFold(3, shuffle=True, random_state=0))
    assert report.ok and "quantile" in finding(report, "uneven-target").fix
    folds = run_snippet(report.recommendation.alternatives[0].code, df, "y")
    assert np.ptp([(df.y[test] > df.y.quantile(0.9)).sum() for _, test in folds]) <= 1


@pytest.mark.parametrize("whole", [False, True])
def test_stratifying_prices(whole):
    prices = np.random.default_rng(0).lognormal(8, size=500)
    df = noise(500).assign(y=np.r_[[1000] * 6, prices[6:].round()].astype(int) if whole else prices)
    report = cvaudit.audit(None, *split_off(df, "y"), cv=STRATIFIED)
    assert alarms(report) == [("uneven-target", "error")]
    assert len(run_snippet(report.recommendation.code, df, "y")) == 5


def test_stratifying_several_labels():
    labels = pd.DataFrame(np.random.default_rng(0).random((400, 3)) < [0.5, 0.2, 0.02], columns=list("abc"))
    df = noise(400).join(labels.astype(int))
    report = cvaudit.audit(None, *split_off(df, list("abc")), cv=STRATIFIED)
    assert alarms(report) == [("class-imbalance", "error")] and "multilabel" in report.findings[0].message
    folds = run_snippet(report.recommendation.code, df, list("abc"))
    assert all(labels.iloc[test].any().all() for _, test in folds)
