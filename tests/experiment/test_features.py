"""The experiment, through `cvaudit.audit_features`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal, sparse
from sklearn.model_selection import GroupKFold, StratifiedKFold

import cvaudit


def series():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=300), "promo": rng.integers(2, size=300)}
    )
    frame = frame.assign(temp=rng.normal(size=300).cumsum(), sales=rng.poisson(200, 300))
    return frame.assign(wind=frame.temp.abs().mask(frame.index.isin([120, 121, 250])))


def people():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("x")
    return frame.assign(city=rng.choice(list("abcdefgh"), 200), y=rng.integers(2, size=200))


def found(report):
    return [(f.rule, f.severity, f.columns) for f in report.findings]


AHEAD = {
    "next row": (lambda d: d.temp.shift(-3), "warning", "values up to 3 days ahead"),
    "centred": (lambda d: d.sales.rolling(5, center=True).mean(), "error", "labels up to 2 days ahead"),
    "unshifted": (lambda d: d.sales.diff(), "error", "the label of the row itself"),
    "backward fill": (lambda d: d.wind.bfill(), "warning", "values up to 2 days ahead"),
    "z-score": (lambda d: (d.temp - d.temp.mean()) / d.temp.std(), "warning", "however far"),
    "two-sided filter": (lambda d: signal.filtfilt(*signal.butter(2, 0.4), d.temp), "warning", "values"),
    "a flag": (lambda d: d.promo.shift(-1), "warning", "1 day ahead"),
    "a comparison": (lambda d: d.temp.shift(-1) > d.temp, "warning", "1 day ahead"),
}


@pytest.mark.parametrize(("feature", "severity", "words"), AHEAD.values(), ids=AHEAD)
def test_a_feature_that_looks_ahead_is_named_with_its_reach(feature, severity, words):
    report = cvaudit.audit_features(
        lambda d: d.assign(lag=d.sales.shift(), f=feature(d)), series(), target="sales", time="day"
    )
    assert found(report) == [("look-ahead-feature", severity, ["f"])]
    assert words in report.findings[0].message


def test_changed_rows_may_be_dropped():
    def build(d):
        return d.assign(wait=(d.day.where(d.promo == 1).bfill() - d.day).dt.days).dropna(subset="wait")

    frame = series().assign(promo=lambda d: (d.index % 9 == 0).astype(int))
    report = cvaudit.audit_features(build, frame, target="sales", time="day")
    assert found(report) == [("look-ahead-feature", "warning", ["wait"])]


def causal(d):
    d["week"] = d.sales.shift(1).rolling(7).mean()
    d["usual"] = d.groupby(d.day.dt.dayofweek).sales.transform(lambda s: s.shift().expanding().mean())
    d["smooth"] = signal.fftconvolve(d.temp, np.ones(5))[: len(d)]
    d["wind"] = d.wind.ffill()
    return d.dropna().sort_values("usual")


def test_lags_and_trailing_windows_pass_and_the_frame_is_left_alone():
    frame = series()
    assert cvaudit.audit_features(causal, frame, target="sales", time="day").verdict == "passed"
    pd.testing.assert_frame_equal(frame, series())


def test_labels_more_recent_than_the_gap_count_and_the_line_is_named():
    def build(d):
        d["old"] = d.sales.shift(7)
        d["new"] = d.sales.shift(6)
        return d

    (finding,) = cvaudit.audit_features(build, series(), target="sales", time="day", gap="7D").findings
    assert finding.columns == ["new"] and "only 6 days old" in finding.message
    assert finding.locations[0].source == 'd["new"] = d.sales.shift(6)'


def test_rows_of_one_date_may_have_an_order_of_their_own():
    hours = series().assign(day=lambda d: d.day[d.index // 6].to_numpy())
    options = {"target": "sales", "time": "day"}
    assert cvaudit.audit_features(lambda d: d.sales.shift().rename("f"), hours, **options).ok
    assert not cvaudit.audit_features(
        lambda d: d.groupby("day").sales.transform("max").rename("f"), hours, **options
    ).ok


def test_polars():
    def build(d):
        return d.with_columns(lag=pl.col("sales").shift(1), lead=pl.col("temp").shift(-1)).drop_nulls()

    report = cvaudit.audit_features(build, pl.from_pandas(series()), target="sales", time="day")
    assert found(report) == [("look-ahead-feature", "warning", ["lead"])]
    assert "with_columns" in report.findings[0].locations[0].source


HELD_OUT = {
    "target means": (lambda d: d.groupby("city").y.transform("mean").rename("f"), "error"),
    "selection": (lambda d: d[d.filter(like="x").corrwith(d.y).abs().nlargest(5).index], "error"),
    "scaling": (lambda d: (d.x0 / d.x0.max()).to_numpy(), "warning"),
    "sparse": (lambda d: sparse.csr_matrix(d[["x0"]] - d.x0.mean()), "warning"),
    "row by row": (lambda d: pd.get_dummies(d).assign(f=d.x0 * d.x1), None),
}


@pytest.mark.parametrize(("build", "severity"), HELD_OUT.values(), ids=HELD_OUT)
def test_without_time_no_feature_may_move_with_held_out_rows(build, severity):
    report = cvaudit.audit_features(build, people(), target="y", cv=StratifiedKFold(4))
    assert [each[:2] for each in found(report)] == ([("fit-outside-folds", severity)] if severity else [])
    assert report.verdict == ("failed" if severity else "passed")


def test_statistics_within_a_held_out_group_are_sound():
    def build(d):
        return d.x0 - d.groupby("city").x0.transform("mean")

    assert (
        cvaudit.audit_features(build, people(), target="y", cv=GroupKFold(4), groups="city").verdict
        == "passed"
    )


def test_what_is_random_is_not_checked_and_the_rest_is():
    def build(d):
        return d.assign(noise=np.random.default_rng().random(len(d)), seeded=np.random.rand(len(d)))

    report = cvaudit.audit_features(build, series(), target="sales", time="day")
    assert report.verdict == "partial" and "differ in noise." in report.not_checked[0].reason


def test_what_the_function_saved_is_not_replaced(tmp_path):
    def build(d):
        d.to_csv(tmp_path / "features.csv")
        return d

    report = cvaudit.audit_features(build, series(), target="sales", time="day")
    assert report.verdict == "partial" and (tmp_path / "features.csv").read_text() == series().to_csv()


@pytest.mark.parametrize(
    ("build", "options", "words"),
    [
        (causal, {"target": "sale"}, "Did you mean 'sales'"),
        (causal, {"time": "when"}, "when"),
        (causal, {"time": "day", "gap": "soon"}, "gap"),
        (lambda d: None, {}, "must return"),
        (lambda d: np.ones((10, 2)), {}, "cannot be told"),
    ],
)
def test_bad_input_is_refused(build, options, words):
    with pytest.raises(cvaudit.InputError, match=words):
        cvaudit.audit_features(build, series(), **options)


@pytest.mark.parametrize("dtype", ["string", "object", "category", "datetime64[ns]"])
def test_text_and_dates_that_look_ahead_are_found_and_gaps_in_them_are_not(dtype):
    df = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200)})
    df["sales"] = np.random.default_rng(0).poisson(50, 200)

    def build(df):
        years = (df["sales"] + 1900).map("{}-01-01".format).astype(dtype)
        return pd.DataFrame({"last": years.shift(1), "next": years.shift(-1)})

    report = cvaudit.audit_features(build, df, target="sales", time="day")
    assert [list(finding.columns) for finding in report.findings] == [["next"]] and not report.not_checked
