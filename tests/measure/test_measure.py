import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.metrics import f1_score, get_scorer, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import SHUFFLED, finding, keeps_whole, noise, random_walk, run_snippet, split_off

import cvaudit
from cvaudit.demo import patients

PLAIN = {"groups": False, "time": False}
PATIENTS = patients()
FEATURES, LABEL, PATIENT = PATIENTS.drop(columns=["patient", "label"]), PATIENTS["label"], PATIENTS["patient"]
SCALED_LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression())
THREE = KFold(3, shuffle=True, random_state=0)


def measured(estimator, X, y, **options):
    return cvaudit.audit(estimator, X, y, measure=True, **(PLAIN | options)).measurement


def said(measurement):
    return " ".join([measurement.summary, *measurement.remarks])


class Spy(ClassifierMixin, BaseEstimator):
    """Notes the rows of each fit. The first column of X numbers them."""

    seen = []  # noqa: RUF012
    clock = 0  # the seconds that its fits are supposed to have taken

    def __init__(self, seconds=0, seconds_a_row=0, stop_at=None):
        self.seconds, self.seconds_a_row, self.stop_at = seconds, seconds_a_row, stop_at

    def fit(self, X, y):
        Spy.seen.append(frozenset(X[:, 0]))
        if len(Spy.seen) == self.stop_at:
            signal.raise_signal(signal.SIGINT)
        Spy.clock += self.seconds + self.seconds_a_row * len(X)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, 1] > 0).astype(int)


@pytest.fixture
def spy_s_clock(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: Spy.clock, perf_counter=lambda: Spy.clock)
    monkeypatch.setattr("cvaudit.measure.fitting.time", clock)
    monkeypatch.setattr("cvaudit.measure.scoring.time", clock)


@pytest.fixture
def no_repeats(monkeypatch):
    """Spare the fits that only the spread needs."""
    monkeypatch.setattr("cvaudit.measure.experiment._FOR_REPEATS", 0)


def spied(rows=200, cv=SHUFFLED, **settings):
    Spy.seen.clear()
    X = np.column_stack([np.arange(rows), noise(rows, 1)])
    y = (X[:, 1] + noise(rows, 1, seed=1)["x0"] > 0).astype(int)
    groups = np.arange(rows) // 10
    return cvaudit.audit(Spy(**settings), X, y, cv=cv, groups=groups, time=False, measure=True)


def test_patients():
    model = KNeighborsClassifier()
    report = cvaudit.audit(model, FEATURES, LABEL, cv=SHUFFLED, groups=PATIENT, measure=True)
    found = report.measurement
    assert found.proposed_folds == list(cross_val_score(model, FEATURES, LABEL, cv=SHUFFLED))
    assert found.proposed == pytest.approx(0.979) and found.recommended == pytest.approx(0.88, abs=0.02)
    assert 0 < found.interval[0] < found.inflation < found.interval[1] < 0.2
    assert found.effect == "optimistic" and "approximate" in said(found)
    assert report.audits[0].cost.fits == 5 and report.audits[0].cost.seconds > 0
    assert json.loads(report.to_json())["audits"][0]["measurement"]["interval"] == list(found.interval)


def test_sorted_iris_is_pessimistic(no_repeats):
    found = measured(SCALED_LOGISTIC, *load_iris(return_X_y=True), cv=KFold(3))
    assert found.proposed_folds == [0, 0, 0] and found.recommended == pytest.approx(0.96, abs=0.02)
    assert found.interval[1] < -0.8 and "pessimistic" in said(found)


def test_one_split_is_noisier_than_five_folds():
    cv = StratifiedShuffleSplit(1, test_size=0.2, random_state=0)
    found = measured(SCALED_LOGISTIC, *load_breast_cancer(return_X_y=True), cv=cv)
    assert found.spread == pytest.approx(0.0121, rel=0.3)
    assert found.recommended_spread == pytest.approx(0.0034, rel=0.5)
    assert found.resolution > 2 * found.recommended_resolution and found.inflation == 0


def test_a_random_walk_and_its_pooled_score(no_repeats):
    X, y = split_off(random_walk(), "y")
    found = measured(KNeighborsRegressor(), X, y, cv=SHUFFLED, time="date")
    assert found.proposed > 0.9 and found.recommended < 0 and found.effect == "optimistic"
    predicted = cross_val_predict(KNeighborsRegressor(), X.drop(columns="date"), y, cv=SHUFFLED)
    assert found.proposed_pooled == pytest.approx(1 - ((y - predicted) ** 2).mean() / y.var(ddof=0))
    assert "Under the recommended folds, the pooled" in said(found)


def test_short_windows_are_scored_together_on_both_sides(no_repeats):
    y = noise(300, 1)["x0"].cumsum()
    X, model = pd.DataFrame({"t": np.arange(300)}), KNeighborsRegressor()
    report = cvaudit.audit(model, X, y, cv=SHUFFLED, time=np.arange(300), measure=True)
    found, means = report.measurement, []
    for cv, score in ((SHUFFLED, found.proposed), (report.recommendation.cv, found.recommended)):
        folds = [(y[b], model.fit(X.iloc[a], y[a]).predict(X.iloc[b])) for a, b in cv.split(X)]
        errors = sum(((true - predicted) ** 2).sum() for true, predicted in folds)
        assert score == pytest.approx(
            1 - errors / sum(((true - true.mean()) ** 2).sum() for true, _ in folds)
        )
        means.append(cross_val_score(model, X, y, cv=cv).mean())
    assert found.scored_together and "cross_val_score gives, are {:.3f} and {:.3f}".format(*means) in said(
        found
    )


@pytest.mark.parametrize(
    ("rows", "cv", "scoring"),
    [(1500, SHUFFLED, "r2"), (300, SHUFFLED, "neg_mean_squared_error"), (300, TimeSeriesSplit(5), "r2")],
    ids=["long windows", "another metric", "sound folds"],
)
def test_other_scores_are_plain_means(rows, cv, scoring, no_repeats):
    X, y = noise(rows, 2, seed=1), noise(rows, 1)["x0"].cumsum()
    found = measured(Ridge(), X, y, cv=cv, time=np.arange(rows), scoring=scoring)
    assert not found.scored_together and found.recommended == pytest.approx(np.mean(found.recommended_folds))


def test_smaller_training_parts_are_not_inflation():
    X = noise(300, 45)
    y = X.sum(axis=1) + 3 * noise(300, 1, seed=1)["x0"]
    found = measured(Ridge(), X, y, cv=SHUFFLED, time=np.arange(300))
    assert found.proposed - found.recommended > 0.05
    assert found.interval[0] < 0 < found.interval[1]


def test_a_finding_with_a_negligible_effect_says_so():
    report = spied(rows=1000)
    assert report.measurement.effect == "negligible"
    assert "negligible" in finding(report, "group-overlap").message


@pytest.mark.parametrize("cv", [SHUFFLED, KFold(3), GroupKFold(4)])
def test_no_model_is_fitted_twice_on_a_fold(cv):
    report = spied(cv=cv)
    assert max(Counter(Spy.seen).values()) == 1 and len(Spy.seen) == report.measurement.fits


@pytest.mark.parametrize(
    "scoring",
    [
        "roc_auc",
        "neg_log_loss",
        make_scorer(f1_score, pos_label="ill"),
        lambda model, X, y: model.score(X, y) - X["x0"].abs().mean(),
    ],
)
def test_any_scorer_gives_what_cross_val_score_gives(scoring, no_repeats):
    X, y, model = FEATURES[:120], LABEL[:120].map({0: "well", 1: "ill"}), LogisticRegression()
    found = measured(model, X, y, cv=THREE, groups=PATIENT[:120], scoring=scoring)
    assert found.proposed_folds == pytest.approx(cross_val_score(model, X, y, cv=THREE, scoring=scoring))
    assert found.interval[0] < found.inflation < found.interval[1]


def test_kernels_no_target_and_routed_weights(no_repeats):
    X, y = FEATURES[:150].to_numpy(), LABEL[:150]
    repeated = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)

    def agree(model, X, y, **options):
        expected = cross_val_score(model, X, y, cv=repeated, **options)
        assert measured(model, X, y, cv=repeated, **options).proposed_folds == pytest.approx(expected)

    agree(SVC(kernel="precomputed"), X @ X.T, y)
    agree(KMeans(2, random_state=0), X, None)
    weights = {"sample_weight": np.arange(150) % 7 + 1.0}
    agree(Ridge(), X, y, params=weights)
    with config_context(enable_metadata_routing=True):
        scorer = get_scorer("r2").set_score_request(sample_weight=True)
        agree(Ridge().set_fit_request(sample_weight=True), X, y, params=weights, scoring=scorer)


def test_leave_one_out_has_only_a_pooled_r2():
    X = noise(30)
    found = measured(Ridge(), X[["x0", "x1"]], X.sum(axis=1), cv=LeaveOneOut())
    assert found.proposed is None and 0 < found.proposed_pooled < 1 and found.fits == 30


def test_the_built_in_model_takes_any_column_and_memorises(no_repeats):
    rows = 200
    group = np.arange(rows) // 5
    X = pd.DataFrame(
        {
            "name": [f"n{g}" for g in group],
            "kind": pd.Categorical(group % 3),
            "when": pd.to_datetime(group, unit="D", utc=True).where(group % 9 > 0),
            "size": pd.array(np.where(group % 4, group, None), dtype="Int64"),
            "wild": np.where(group % 2, np.inf, np.nan),
            "note": [f"a few words on case{g}" for g in group],
            "list": [[g] for g in group],
        }
    )
    y = np.random.default_rng(0).choice(["a", "b"], 40)[group]
    found = measured(None, X, y, cv=THREE, groups=group, scoring="f1")
    assert "built-in" in found.summary and found.proposed > 0.9 and found.inflation > 0.2


@pytest.mark.parametrize("labels", [lambda X: X > 0, lambda X: X * 2], ids=["multilabel", "two outputs"])
def test_the_built_in_model_on_sparse_rows_and_several_targets(labels, no_repeats):
    X = noise(150, 2).to_numpy()
    assert measured(None, sparse.csr_array(X), labels(X), cv=THREE).proposed > 0.8


def test_the_budget_cuts_repeats_first(spy_s_clock):
    found = spied(seconds=3.5).measurement
    assert found.rows == 200 and found.interval and len(found.proposed_folds) == 5
    assert "budget of 60 s, repeats were cut." in said(found)


def test_the_budget_then_samples_whole_groups(spy_s_clock):
    report = spied(rows=20_000, seconds_a_row=5e-4)
    assert 30 < report.measurement.seconds <= 60
    assert report.audits[0].cost.seconds == pytest.approx(5 * 16_000 * 5e-4, rel=0.3)
    assert report.measurement.rows < 20_000 and "whole groups" in said(report.measurement)
    # The last fit is of a fold that keeps groups whole, so the sample did too.
    assert set(Counter(row // 10 for row in Spy.seen[-1]).values()) == {10}
    assert report.to_text(verbose=True).count("To keep to the budget") == 1


def test_the_budget_ends_a_fit_that_never_would():
    model = make_pipeline(FunctionTransformer(lambda X: time.sleep(600)), Ridge())
    report = cvaudit.audit(model, FEATURES, LABEL, cv=THREE, groups=PATIENT, measure=True, budget=0.3)
    assert "budget of 0.3 s" in report.measurement.summary and report.measurement.proposed is None
    assert report.exit_status() == 2 and signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_ctrl_c_leaves_the_structural_report():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    report = spied(stop_at=4)
    signal.signal(signal.SIGINT, before)
    assert finding(report, "group-overlap") and report.recommendation.verified
    assert "interrupted" in said(report.measurement) and report.exit_status() == 2


def test_a_failing_fold_is_named_without_the_table_s_values(no_repeats, capsys):
    X = FEATURES.assign(name=PATIENT.map("secret{}".format))[["name"]][:300]
    model = make_pipeline(OneHotEncoder(), LogisticRegression())
    options = {"cv": THREE, "groups": PATIENT[:300], "measure": True}
    report = cvaudit.audit(model, X, LABEL[:300], **options)
    found = report.measurement
    assert found.proposed == 1 and found.recommended is None and finding(report, "group-overlap")
    assert (
        "fold 1 of the recommended folds" in found.failure and "unknown categories" in capsys.readouterr().err
    )
    assert "secret" not in report.to_json() + repr(report) and not report.complete
    assert cvaudit.audit(model, X, LABEL[:300], error_score=0, **options).measurement.recommended == 0
    with pytest.raises(ValueError, match="unknown categories"):
        cvaudit.audit(model, X, LABEL[:300], error_score="raise", **options)


def test_a_search_s_best_score_stands_beside_the_nested_one(no_repeats):
    X, y = load_iris(return_X_y=True)
    search = GridSearchCV(
        DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3]}, cv=2, scoring="f1_macro"
    )
    cv = StratifiedKFold(3, shuffle=True, random_state=0)
    report = cvaudit.audit(search, X, y, cv=cv, measure=True, scoring="accuracy")
    assert report.audits[0].cost.fits == 3 * (2 * 2 + 1) and not hasattr(search, "best_score_")
    assert report.measurement.tuning.nested == pytest.approx(cross_val_score(search, X, y, cv=cv).mean())
    assert report.measurement.tuning.best_score == search.fit(X, y).best_score_


def test_a_search_s_own_metric_is_the_audit_s():
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring="roc_auc")
    (audit,) = cvaudit.audit(
        search, noise(400), np.arange(400) % 20 == 0, cv=StratifiedKFold(5), **PLAIN
    ).audits
    assert audit.metric == "roc_auc" and "misleading-metric" in audit.passed


def test_a_model_that_exits_leaves_the_structural_report():
    model = make_pipeline(FunctionTransformer(lambda X: sys.exit("no licence")), Ridge())
    report = cvaudit.audit(model, FEATURES, LABEL, cv=THREE, groups=PATIENT, measure=True)
    assert finding(report, "group-overlap") and "SystemExit" in report.measurement.summary


def test_repeats_are_offered_when_the_shuffle_matters():
    df = patients(count=30)
    X, y = split_off(df, "label")
    report = cvaudit.audit(KNeighborsClassifier(), X, y, cv=GroupKFold(5), groups="patient", measure=True)
    (repeats,) = report.recommendation.alternatives
    folds = run_snippet(repeats.code, df, "label")
    assert repeats.verified and len(folds) > 5 and keeps_whole(folds, df["patient"])
    assert not spied(rows=1000).recommendation.alternatives


@pytest.mark.parametrize("options", [{"budget": 0}, {"budget": "long"}, {"n_jobs": 0}, {"error_score": "no"}])
def test_bad_options(options):
    with pytest.raises(cvaudit.InputError):
        measured(None, FEATURES, LABEL, **options)


def test_a_dask_cluster_gives_the_same_scores(no_repeats):
    distributed = pytest.importorskip("distributed")
    arguments, options = (Ridge(), FEATURES[:200], LABEL[:200]), {"cv": THREE, "groups": PATIENT[:200]}
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        remote = measured(*arguments, n_jobs=-1, **options)
        assert cluster.workers[0].state.executed_count > 0
    local = measured(*arguments, **options)
    assert (remote.proposed_folds, remote.interval) == (local.proposed_folds, local.interval)


def test_the_command_line_with_jobs_and_a_progress_bar(tmp_path):
    PATIENTS[:200].to_csv(tmp_path / "visits.csv", index=False)
    Path(tmp_path / "own.py").write_text(
        "from sklearn.neighbors import KNeighborsClassifier\nclass Model(KNeighborsClassifier): pass\n"
    )
    command = "check visits.csv --target label --groups patient --pipeline own.py:Model --measure --jobs 2"
    reader, terminal = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "cvaudit", *command.split(), "--cv", "KFold(3)", "--output-format", "json"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=terminal,
    ) as process:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal ends on Linux
            while chunk := os.read(reader, 4096):
                shown += chunk
        os.close(reader)
        (audit,) = json.load(process.stdout)["audits"]
    assert b"Measuring" in shown and audit["measurement"]["interval"]


def test_the_demo_opens_with_both_scores(cli):
    opening = " ".join(cli("demo").out.splitlines()[:4])
    assert "0.979" in opening and re.search(r"0\.8[6-9]\d", opening)


@pytest.mark.filterwarnings("ignore")
def test_a_default_that_is_a_sentinel_is_no_scorer():
    df = patients(count=20, visits=3)
    X, y = df[["x0", "x1"]], df.label
    report = cvaudit.audit(LogisticRegressionCV(Cs=2, cv=2), X, y, cv=3, groups=False, measure=True)
    assert report.complete and report.measurement.metric == "accuracy"
    assert report.measurement.proposed == cross_val_score(LogisticRegressionCV(Cs=2, cv=2), X, y, cv=3).mean()


def test_a_budget_too_short_for_one_fit_is_status_2(cli):
    patients().to_csv("d.csv", index=False)
    done = cli(
        "check",
        "d.csv",
        "--target=label",
        "--groups=patient",
        "--cv=GroupKFold(5)",
        "--measure",
        "--budget=0.0001",
    )
    assert done.status == 2 and "no fit ended within the budget" in done.out
