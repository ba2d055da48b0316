import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from support import SHUFFLED, SHUFFLED_SPEC, finding, noise

import cvaudit


def leaks(X, y, **options):
    options = {"groups": False, "time": False, **options}
    report = cvaudit.audit(None, X, y, cv=SHUFFLED, select=["target-leak"], **options)
    assert report.complete, report.not_checked
    return [(f.evidence["kind"], f.columns) for f in report.findings]


def draw(seed=1):
    return np.random.default_rng(seed)


AMOUNT = pd.Series(draw().lognormal(3, 0.5, 400).round(2), name="amount")
CLASS = pd.Series(draw(2).integers(2, size=400), name="label")
JITTER = draw(3).normal(size=400)


@pytest.mark.parametrize(
    ("y", "feature", "kind"),
    [
        (AMOUNT, AMOUNT, "copy"),
        (AMOUNT, AMOUNT + 0.2 * JITTER, "copy"),
        (AMOUNT, np.log(AMOUNT).round(3), "monotone"),
        (AMOUNT, 1 / AMOUNT, "monotone"),
        (AMOUNT, np.log(AMOUNT) + 0.01 * JITTER, "monotone"),
        (AMOUNT, AMOUNT > 25, "bins"),
        (AMOUNT, pd.qcut(AMOUNT, 3, labels=["low", "mid", "high"]).astype(str), "bins"),
        (AMOUNT, np.where(AMOUNT > 25, JITTER, np.nan), "missingness"),
        (AMOUNT, AMOUNT.rank(method="first"), "row id"),
        (AMOUNT > 25, AMOUNT, "cut"),
        (AMOUNT > 25.3, AMOUNT.round(), "cut"),
        (pd.qcut(AMOUNT, 3, labels=["low", "mid", "high"]), AMOUNT, "cut"),
        (CLASS, CLASS.map({0: "open", 1: "closed"}), "recoding"),
        (CLASS, CLASS ^ (CLASS.index < 2), "recoding"),
        (CLASS, CLASS ^ (CLASS.index < 8), "recoding"),
        (CLASS, np.where(CLASS ^ (CLASS.index < 8), JITTER, np.nan), "missingness"),
        (CLASS, CLASS + 0.05 * JITTER, "separation"),
        (CLASS, np.where(CLASS, "fraud team", None), "missingness"),
        (CLASS, CLASS.rank(method="first"), "row id"),
        (CLASS, [f"{'cat' if c else 'dog'}/{row}.jpg" for row, c in CLASS.items()], "row id"),
    ],
)
def test_one_feature_restates_the_target(y, feature, kind):
    assert leaks(noise(400).assign(extra=feature), y) == [(kind, ["extra"])]


@pytest.mark.parametrize(
    ("y", "feature"),
    [
        (AMOUNT, AMOUNT + 0.2 * AMOUNT.std() * JITTER),
        (AMOUNT, AMOUNT * (0.99 + 0.05 * JITTER)),
        (CLASS, CLASS + 0.3 * JITTER),
        (CLASS, CLASS ^ (CLASS.index < 20)),
        (CLASS, np.where(CLASS & (JITTER > 0), np.nan, JITTER)),
        (CLASS, CLASS.index),
    ],
)
def test_a_strong_predictor_is_no_leak(y, feature):
    assert leaks(noise(400).assign(extra=feature), y) == []


def test_an_amount_that_is_zero_for_one_class():
    rng = np.random.default_rng(0)
    left = rng.random(1000) < 0.3
    table = pd.DataFrame({"age": rng.normal(size=1000), "refund": left * rng.uniform(20, 90, 1000)})
    (finding,) = [f for f in cvaudit.audit(None, table, left).findings if f.rule == "target-leak"]
    assert finding.columns == ["refund"]


def test_a_sum_is_spelled_out(cli):
    df = noise(500).assign(casual=draw().poisson(30, 500), registered=draw(2).poisson(150, 500))
    df.assign(total=df.casual + df.registered).to_csv("rides.csv", index=False)
    arguments = ["check", "rides.csv", "--target", "total", "--cv", SHUFFLED_SPEC, "--output-format", "json"]
    done = cli(*arguments)
    (found,) = [f for f in done.json["findings"] if f["rule"] == "target-leak"]
    assert done.status == 1 and found["severity"] == "warning"
    assert "total can be computed as casual + registered " in found["message"]
    assert done.json["audits"][0]["recommendation"]["verified"]
    assert cli(*arguments, "--drop", "casual").status == 0


def test_sums_survive_rounding_gaps_and_typing_errors():
    X = noise(400, 8) * 10
    y = X.x1 - X.x4 + X.x6
    assert leaks(X.round(1), y.round(1)) == [("sum", ["x1", "x6", "x4"])]
    assert leaks(X.assign(x1=X.x1.mask(X.index % 3 == 0)), y) == [("sum", ["x1", "x6", "x4"])]
    assert leaks(X, y + 20 * (X.index % 150 == 0)) == [("sum", ["x1", "x6", "x4"])]
    assert leaks(X, X[["x0", "x2", "x3"]].mean(axis=1)) == [("sum", ["x0", "x2", "x3"])]
    assert leaks(X, y + JITTER) == []


def test_products_and_ratios_are_spelled_out():
    X = noise(400).assign(kg=draw().normal(75, 12, 400).round(1), cm=draw(2).normal(170, 9, 400).round(1))
    bmi = (X.kg / (X.cm / 100) ** 2).round(1)
    report = cvaudit.audit(None, X, bmi.rename("bmi"), cv=SHUFFLED, select=["target-leak"])
    assert "bmi can be computed as 1e+04 * kg / cm ** 2 " in finding(report, "target-leak").message
    X = X.assign(price=AMOUNT, units=draw(4).integers(1, 9, 400))
    assert leaks(X, (X.price * X.units).round(2)) == [("product", ["price", "units"])]
    assert leaks(X, X.price * X.units * np.exp(JITTER / 20)) == []


def test_a_class_that_is_any_of_its_causes():
    X = (noise(1000, 5) > 1.7).astype(int)
    failed = X[["x0", "x2", "x3"]].any(axis=1)
    assert leaks(X, failed) == [("any", ["x0", "x2", "x3"])]
    assert leaks(X, failed | (draw().random(1000) < 0.05)) == []


def test_a_class_that_compares_two_features():
    X = noise(400).assign(home=draw().poisson(20, 400), away=draw(2).poisson(20, 400))
    assert leaks(X, X.home > X.away) == [("comparison", ["home", "away"])]
    assert leaks(X, X.home + 2 * JITTER > X.away) == []


def test_a_count_that_runs_against_the_target_but_not_a_price_that_drifts_with_it():
    cycle = np.tile(np.arange(500), 4)
    life = np.repeat([500, 503, 508, 505], 500)
    assert leaks(noise(2000).assign(cycle=cycle), life - cycle) == [("monotone", ["cycle"])]
    close = draw().normal(1, 1, 2000).cumsum()
    assert leaks(noise(2000).assign(high=close + draw(2).exponential(size=2000)), close) == []


def test_a_noiseless_regression_problem_is_no_leak():
    assert leaks(*datasets.make_regression(n_features=5, random_state=0)) == []


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_the_bundled_tables_pass(name):
    assert leaks(*getattr(datasets, f"load_{name}")(return_X_y=True)) == []


def test_a_species_that_stands_apart_is_no_leak():
    X, y = datasets.load_iris(return_X_y=True)
    assert leaks(X, y == 0) == leaks(X[:100], y[:100]) == []


def test_traits_of_a_few_entities_are_no_leak():
    site = np.repeat(np.arange(8), 50)
    X = noise(8, 200).iloc[site].reset_index(drop=True)
    assert leaks(X, site % 2) == leaks(X > 0, draw().normal(size=8)[site]) == []


def test_the_time_axis_and_what_grows_with_it_are_no_leak():
    X = pd.DataFrame({"day": np.arange(300), "total": draw().random(300).cumsum()})
    assert leaks(X, draw(2).random(300).cumsum(), time="day") == []


def test_yesterdays_value_is_no_copy():
    walk = draw().normal(0.5, 1, 1001).cumsum()
    assert leaks(noise(1000).assign(last=walk[:-1]), walk[1:]) == []


def test_chance_finds_nothing_in_a_wide_table_but_a_leak_shows():
    X = draw().normal(size=(60, 5000))
    rare = np.arange(60) < 3
    assert leaks(X, rare) == leaks(X > 1.5, rare) == leaks(X, JITTER[:60]) == []
    assert leaks(X, X[:, 17] + X[:, 4000]) == [("sum", ["x17", "x4000"])]


def test_sparse_features_and_several_labels():
    X = sparse.random(400, 2000, density=0.01, random_state=0)
    X = sparse.hstack([X, sparse.csr_matrix(CLASS.to_numpy()[:, None])])
    assert leaks(X, np.column_stack([JITTER > 0, CLASS])) == [("recoding", ["x2000"])]


def test_a_rare_class_is_in_the_stated_sample():
    y = draw().random(50_000) < 0.001
    X = noise(50_000).assign(refund=np.where(y, 1.0, np.nan))
    report = cvaudit.audit(None, X, y, cv=SHUFFLED, select=["target-leak"])
    assert finding(report, "target-leak").columns == ["refund"]
    assert any(s.kind == "sampled" and "of the 50,000 rows" in s.text for s in report.audits[0].statements)
