import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE
from scipy import sparse
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, TargetEncoder
from support import SHUFFLED, noise

import cvaudit

RULES = ["fit-outside-folds", "resample-before-split"]
TARGET_MEAN, BLENDS = [("target-mean", "error")], [("interpolation", "error")]


def audit(X, y, cv=SHUFFLED, select=RULES):
    report = cvaudit.audit(None, X, y, cv=cv, groups=False, time=False, select=select)
    assert report.complete, report.not_checked
    return report


def traces(X, y, cv=SHUFFLED):
    return [(f.evidence["trace"], f.severity) for f in audit(X, y, cv).findings]


def holdout_traces(cli, train, test):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    options = ["--target", "y", "--select", ",".join(RULES), "--output-format", "json"]
    findings = cli("check", "train.csv", "--holdout", "test.csv", *options).json["findings"]
    return [(f["evidence"]["trace"], f["severity"]) for f in findings]


def towns(rows=600, levels=40, kind="binary"):
    rng = np.random.default_rng(1)
    y = rng.normal(size=rows) if kind == "continuous" else rng.integers(2 + (kind == "multiclass"), size=rows)
    return noise(rows).assign(town=[f"t{n}" for n in rng.integers(levels, size=rows)]), pd.Series(y, name="y")


def encode(town, y, form):
    mean, size = y.groupby(town).transform("mean"), y.groupby(town).transform("size")
    if form == "scikit-learn":
        return TargetEncoder().fit(town.to_frame(), y).transform(town.to_frame())[:, 0]
    weight = {"plain": 1, "prior": size / (size + 7), "logistic": 1 / (1 + np.exp(-(size - 20) / 10))}[form]
    return weight * mean + (1 - weight) * y.mean()


@pytest.mark.parametrize("kind", ["binary", "continuous"])
@pytest.mark.parametrize("form", ["plain", "prior", "logistic", "scikit-learn"])
def test_target_means_are_found_when_smoothed_and_rounded(kind, form):
    X, y = towns(kind=kind)
    (found,) = audit(X.assign(rate=encode(X.town, y, form).round(4)), y).findings
    assert (found.severity, found.columns, found.evidence["category"]) == ("error", ["rate"], "town")


@pytest.mark.parametrize(("rows", "levels"), [(600, 40), (30_000, 5_000)])
def test_target_means_are_found_without_their_category(rows, levels):
    X, y = towns(rows, levels)
    assert traces(X.assign(town=encode(X.town, y, "plain")).to_numpy(), y) == TARGET_MEAN


def test_the_share_of_one_class_and_leave_one_out_means_are_found():
    X, y = towns(kind="multiclass")
    assert traces(X.assign(rate=encode(X.town, y == 2, "plain")), y) == TARGET_MEAN
    X, y = towns()
    groups = y.groupby(X.town)
    others = (groups.transform("sum") - y) / (groups.transform("size") - 1)
    assert traces(X.assign(rate=others), y) == TARGET_MEAN


def test_cross_fitted_means_and_means_of_a_feature_pass():
    X, y = towns()
    crossed = TargetEncoder().fit_transform(X[["town"]], y)[:, 0]
    assert traces(X.assign(rate=crossed, other=encode(X.town, X.x0 > 0, "plain")), y) == []


@pytest.mark.parametrize("held_out", [2, 150])
def test_means_of_the_training_file_are_no_leak(cli, held_out):
    X, y = towns()
    df = X.assign(y=y)
    sound = df.assign(rate=df.town.map(df[held_out:].groupby("town").y.mean()))
    leaky = df.assign(rate=encode(X.town, y, "plain"))
    assert holdout_traces(cli, sound[held_out:], sound[:held_out]) == []
    assert holdout_traces(cli, leaky[held_out:], leaky[:held_out]) == TARGET_MEAN


def rare_class(rows=600, columns=6):
    return noise(rows, columns), pd.Series(np.arange(rows) % 8 == 0, name="y").astype(int)


@pytest.mark.parametrize("sampler", [SMOTE, ADASYN, BorderlineSMOTE])
def test_blends_are_found_after_rounding_and_shuffling(sampler):
    X, y = sampler(random_state=0).fit_resample(*rare_class())
    order = np.random.default_rng(0).permutation(len(y))
    assert traces(X.round(3).iloc[order], y.iloc[order]) == BLENDS


def test_blends_are_found_in_other_shapes_of_data():
    smote = SMOTE(random_state=0)
    assert traces(*smote.fit_resample(*rare_class(40_000, 10))) == BLENDS
    assert traces(*smote.fit_resample(*rare_class(200, 2_000))) == BLENDS
    assert traces(*smote.fit_resample(noise(600, 5), np.minimum(np.arange(600) % 10, 2))) == BLENDS
    X, y = rare_class()
    assert traces(*smote.fit_resample(sparse.random(600, 300, density=0.2, random_state=0), y)) == BLENDS
    assert traces(*smote.fit_resample((X * 1000).astype(int), y)) == BLENDS
    X, y = SMOTENC(["kind"], random_state=0).fit_resample(X.assign(kind=X.index % 3), y)
    assert traces(X.reset_index(), y) == BLENDS


def test_fractions_in_counts_make_coarse_blends_enough():
    X, y = rare_class(2_000, 3)
    X, y = SMOTE(random_state=0).fit_resample((X * 5).round(), y)
    assert traces(X.round(2), y) == BLENDS


def test_a_class_that_is_measured_more_finely_passes():
    X, y = rare_class(2_000, 3)
    assert traces((X * 5).round(2).where(y == 1, (X * 5).round(), axis=0), y) == []


def test_blends_of_the_training_file_are_no_leak(cli):
    X, y = rare_class()
    train = pd.concat(SMOTE(random_state=0).fit_resample(X[:450], y[:450]), axis=1)
    assert holdout_traces(cli, train, X.assign(y=y)[450:]) == []
    mixed = pd.concat(SMOTE(random_state=0).fit_resample(X, y), axis=1).sample(frac=1, random_state=0)
    assert holdout_traces(cli, mixed[200:], mixed[:200]) == BLENDS


def test_rows_that_vary_in_two_features_only_pass():
    random = np.random.default_rng(0)
    small = np.arange(900) < 500
    a, b, c = np.where(small, random.random((3, 900)), random.lognormal(1, 1, (3, 900))).round(2)
    X = pd.DataFrame({"a": a, "b": b, "c": c * (~small | (np.arange(900) % 9 == 0))})
    X = X.join((X * np.where(X > 1, 0.6, 0.2)).add_prefix("risk_") + 1)
    X["index"] = (X.risk_a + 2 * X.risk_b + X.risk_c) * np.where(X.max(axis=1) > 1, 0.4, 0.2)
    assert traces(X, small) == []


def test_rows_that_line_up_by_nature_pass():
    X, y = rare_class()
    assert traces(X.assign(x1=X.x0 * (2 + y), x2=X.x0 * (1 - 3 * y))[["x0", "x1", "x2"]], y) == []
    filled = X.where(pd.Series(X.index % 7 == 0), axis=0).interpolate()
    assert traces(filled, X.index < 200) == []
    grid = np.indices((15, 15, 3)).reshape(3, -1).T * [0.1, 0.25, 1.5]
    assert traces(grid, grid[:, 0] > 1) == []


@pytest.mark.parametrize("rows", [300, 20_000])
def test_filling_scaling_and_pca_are_notes(rows):
    X, y = rare_class(rows)
    X = X * 10 + 50
    gappy = X.x0.round().mask(X.index % 10 == 0)
    assert traces(X.assign(x0=gappy.fillna(gappy.mean())), y) == [("mean-filled", "note")]
    assert traces(StandardScaler().fit_transform(X).round(4), y) == [("standardised", "note")]
    assert traces(PCA().fit_transform(X), y) == [("decorrelated", "note")]
    assert traces(StandardScaler().fit(X[: rows // 2]).transform(X), y) == []


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_the_bundled_tables_have_no_traces(name):
    assert traces(*getattr(datasets, f"load_{name}")(return_X_y=True)) == []


def test_chance_leaves_no_traces_in_a_wide_table():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=100)
    assert traces(rng.normal(size=(100, 5_000)), y) == traces(rng.random((100, 5_000)).round(1), y) == []


@pytest.mark.parametrize("rows", [10, 60, 3_000])
@pytest.mark.parametrize("kind", ["binary", "multiclass", "continuous", "constant", "none"])
def test_awkward_columns_break_nothing(rows, kind):
    X, y = towns(rows, kind=kind)
    third = X.index % 3 == 0
    X = X.assign(
        empty=np.nan,
        constant=0.5,
        infinite=X.x0.mask(third, np.inf),
        huge=X.x1 * 1e300,
        tiny=X.x2 * 1e-300,
        nullable=pd.Series(X.index % 7, dtype="Int64").mask(third),
        flag=pd.Series(X.x0 > 0, dtype="boolean").mask(third),
        date=pd.date_range("2020", periods=rows, tz="UTC"),
        tokens=[[n % 4] for n in range(rows)],
        nothing=None,
    )
    y = {"none": None, "constant": np.full(rows, 0.5)}.get(kind, y)
    assert audit(X, y, select=[*RULES, "target-leak"]).findings == []
