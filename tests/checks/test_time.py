import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from support import (
    SHUFFLED,
    alarms,
    finding,
    goes_forward,
    keeps_whole,
    noise,
    panel,
    random_walk,
    run_snippet,
    split_off,
)

import cvaudit


def audit(df, cv, time="date", groups=False, **options):
    return cvaudit.audit(None, *split_off(df, "y"), cv=cv, time=time, groups=groups, **options)


def test_twelve_rows_in_order_pass_and_the_unvalidated_rows_are_named():
    report = audit(random_walk(12), TimeSeriesSplit(3))
    assert not {"future-in-training", "missing-gap"} & {f.rule for f in report.findings}
    assert "Never validated: rows 0-2" in report.to_text(verbose=True)


def test_a_shuffled_random_walk_gets_a_forward_split():
    df = random_walk()
    report = audit(df, SHUFFLED)
    assert alarms(report) == [("future-in-training", "error")]
    assert report.recommendation.splitter == "TimeSeriesSplit(n_splits=5)"
    folds = run_snippet(report.recommendation.code, df, "y")
    assert goes_forward(folds, df.date)
    X = df[["x0", "x1", "x2"]]
    assert cross_val_score(KNeighborsRegressor(), X, df.y, cv=SHUFFLED).mean() > 0.9
    assert cross_val_score(KNeighborsRegressor(), X, df.y, cv=folds).mean() < 0


def test_a_cut_inside_a_date_is_found():
    df = panel()
    report = audit(df, TimeSeriesSplit(5))
    assert finding(report, "future-in-training").evidence["folds_affected"] == 5
    assert "cvaudit" not in report.recommendation.code
    assert goes_forward(run_snippet(report.recommendation.code, df, "y"), df.date)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_positional_splitter_on_shuffled_rows(as_text):
    df = random_walk().sample(frac=1, random_state=0)
    report = audit(df, TimeSeriesSplit(5))
    found = finding(report, "future-in-training")
    assert "not in time order" in found.message and found.evidence["share"] > 0.9
    pasted_on = df.assign(date=df.date.astype(str)) if as_text else df
    assert goes_forward(run_snippet(report.recommendation.code, pasted_on, "y"), df.date)


@pytest.mark.parametrize("df", [panel(6, 60), random_walk(), panel(7, 61).iloc[::-1]])
def test_the_gap_is_measured_in_time(df):
    report = audit(df, TimeSeriesSplit(5, gap=3), gap="7D")
    assert not report.ok
    assert goes_forward(run_snippet(report.recommendation.code, df, "y"), df.date, pd.Timedelta("7D"))


def test_a_gap_of_rows_is_too_short_for_a_panel():
    report = audit(panel(6, 60), TimeSeriesSplit(5, gap=12), gap="7D")
    assert alarms(report) == [("missing-gap", "error")]
    assert "starts 3 days after" in report.findings[0].message
    assert audit(panel(6, 60), TimeSeriesSplit(5, gap=36), gap="7D").ok


def test_a_gap_can_count_distinct_times():
    df = noise(300).assign(week=np.arange(300) // 5 * 10, y=noise(300, seed=1).x0)
    report = audit(df, TimeSeriesSplit(5), time="week", gap=4)
    assert alarms(report) == [("missing-gap", "error")]
    assert goes_forward(run_snippet(report.recommendation.code, df, "y"), df.week, 40)


def test_time_in_parts_with_a_duration():
    df = random_walk().sample(frac=1, random_state=0)
    dates = df.pop("date")
    df = df.assign(year=dates.dt.year, month=dates.dt.month, day=dates.dt.day)
    for gap in (None, "10D"):
        advice = audit(df, SHUFFLED, time="year+month+day", gap=gap).recommendation
        assert goes_forward(run_snippet(advice.code, df, "y"), dates, gap and pd.Timedelta(gap))


@pytest.mark.parametrize("lifetime", [3, 60])
def test_time_and_entities_together(lifetime):
    df = panel(20, 60)
    df["store"] += "-" + ((df.index // 20 + df.index % 20) // lifetime).astype(str)
    report = audit(df, SHUFFLED, groups="store")
    assert alarms(report) == [("future-in-training", "error"), ("group-overlap", "error")]
    folds = run_snippet(report.recommendation.code, df, "y")
    assert len(folds) == 5 and goes_forward(folds, df.date) and keeps_whole(folds, df.store)


def test_rows_without_a_time_are_in_no_fold():
    df = random_walk()
    df.loc[[5, 200], "date"] = pd.NaT
    report = audit(df, SHUFFLED)
    assert "no time for rows 5 and 200" in repr(report)
    folds = run_snippet(report.recommendation.code, df, "y")
    assert goes_forward(folds, df.date) and not {5, 200} & set(np.concatenate(folds[-1]))


def test_one_time_has_no_valid_split():
    report = audit(random_walk(50).assign(date=pd.Timestamp("2024-01-01")), SHUFFLED)
    assert report.recommendation.splitter is None and "same date" in report.recommendation.reason


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%m/%d/%y %I:%M %p",
        "%d %B %Y",
        "%b %d, %Y",
        "%d-%b-%y",
        "%Y/%m/%d",
        " %Y-%m-%d ",
        "%Y%m%d",
    ],
)
def test_dates_in_any_spelling_give_the_same_folds(spelling):
    df = random_walk().sample(frac=1, random_state=0)
    expected = audit(df, SHUFFLED, gap="3D")
    spelled = df.assign(date=df.date.dt.strftime(spelling))
    report = audit(spelled, SHUFFLED, gap="3D")
    assert finding(report, "future-in-training").message == finding(expected, "future-in-training").message
    for pasted_on in (spelled, df):
        assert goes_forward(
            run_snippet(report.recommendation.code, pasted_on, "y"), df.date, pd.Timedelta("3D")
        )


@pytest.mark.parametrize(
    "times",
    [[f"week {n}" for n in range(1, 41)], [f"Q{q} {y}" for y in range(2000, 2010) for q in (1, 2, 3, 4)]],
)
def test_counted_times_are_ordered_by_number(times):
    df = random_walk(40).assign(date=times).iloc[::-1]
    assert goes_forward(run_snippet(audit(df, SHUFFLED).recommendation.code, df, "y"), df.index)


def test_mixed_offsets_are_compared_as_instants():
    df = random_walk(48).assign(date=pd.date_range("2024-01-01", periods=48, freq="h", tz="UTC"))
    zones = ["Asia/Tokyo", "America/Lima"] * 24
    df["date"] = [time.tz_convert(zone).isoformat() for time, zone in zip(df.date, zones, strict=True)]
    assert audit(df, TimeSeriesSplit(3)).ok


def test_day_and_month_are_never_guessed():
    dates = pd.Series([pd.Timestamp(2024, month, day) for month in range(1, 9) for day in range(1, 9)])
    df = random_walk(64).assign(date=dates.dt.strftime("%d/%m/%Y"))
    with pytest.raises(cvaudit.InputError, match="--date-order"):
        audit(df, TimeSeriesSplit(3))
    assert audit(df, TimeSeriesSplit(3), date_order="day-first").ok
    assert not audit(df, TimeSeriesSplit(3), date_order="month-first").ok


@pytest.mark.parametrize("gap", ["soon", "1M", "-3D", "1.5"])
def test_a_bad_gap_is_refused(gap):
    with pytest.raises(cvaudit.InputError, match="duration such as"):
        audit(random_walk(), SHUFFLED, gap=gap)


@pytest.mark.parametrize(
    ("spelling", "step"),
    [("%m.%Y", "MS"), ("%Y.%-m", "MS"), ("%d%m%Y", "5D"), ("%m%d%Y", "5D"), ("%Y_%m_%d", "D")],
)
def test_dates_that_pass_for_numbers_keep_their_order(cli, spelling, step):
    df = random_walk(120).assign(date=pd.date_range("2020-01-01", periods=120, freq=step).strftime(spelling))
    options = ["--target", "y", "--time", "date", "--cv", "TimeSeriesSplit(3)", "--output-format", "json"]
    df.to_csv("walk.csv", index=False)
    assert cli("check", "walk.csv", *options).status == 0
    (backwards := df.iloc[::-1]).to_csv("walk.csv", index=False)
    advice = cli("check", "walk.csv", *options).json["audits"][0]["recommendation"]
    assert goes_forward(run_snippet(advice["code"], eval(advice["load"]), "y"), backwards.index)


@pytest.mark.parametrize("odd", ["unknown", "?", "0000-00-00", "two spellings"])
def test_odd_cells_do_not_hide_the_time_axis(odd):
    df = random_walk().sample(frac=1, random_state=0)
    dates, texts = df.date, df.date.astype(str)
    other = texts.where(df.index % 2 == 0, dates.dt.strftime("%d/%m/%Y"))
    df["date"] = other if odd == "two spellings" else texts.mask(df.index == 7, odd)
    report = audit(df, SHUFFLED, time=None, groups=None)
    assert alarms(report) == [("future-in-training", "warning")]
    assert goes_forward(run_snippet(report.recommendation.code, df, "y"), dates)


@pytest.mark.parametrize("time", ["date", None])
@pytest.mark.parametrize("kind", ["timestamp[us][pyarrow]", "date32[pyarrow]"])
def test_arrow_backed_columns(time, kind):
    df = random_walk().sample(frac=1, random_state=0)
    report = audit(df.convert_dtypes(dtype_backend="pyarrow").astype({"date": kind}), SHUFFLED, time=time)
    assert report.complete and finding(report, "future-in-training").columns == ["date"]


def test_a_polars_frame_can_run_the_snippet():
    df = panel()
    X, y = split_off(pl.from_pandas(df).to_pandas(), "y")
    code = cvaudit.audit(
        None, pl.from_pandas(X), y, cv=SHUFFLED, time="date", groups=False
    ).recommendation.code
    exec(code, namespace := {"df": pl.from_pandas(df), "X": X, "y": y})
    assert goes_forward(namespace["cv"], df.date)


def test_a_long_gap_or_a_late_class_starts_validation_late():
    df = random_walk(730)
    code = audit(df, SHUFFLED, gap="365D").recommendation.code
    assert goes_forward(run_snippet(code, df, "y"), df.date, pd.Timedelta("365D"))
    df["y"] = (df.index > 400) & (df.index % 3 == 0)
    assert all(
        df.y[train].any() for train, _ in run_snippet(audit(df, SHUFFLED).recommendation.code, df, "y")
    )


def test_a_change_of_the_clocks_does_not_shorten_a_gap():
    df = random_walk(140).assign(date=pd.date_range("2024-01-01", periods=140, tz="America/New_York"))
    assert audit(df, TimeSeriesSplit(3, gap=6), gap="7D").ok


def series_with_classes(positive):
    labels = np.random.default_rng(0).integers(2, size=600) * positive(np.arange(600))
    return noise(600).assign(date=pd.date_range("2020-01-01", periods=600), y=labels)


def test_verified_forward_folds_validate_on_both_classes():
    df = series_with_classes(lambda day: (day < 290) | (day > 410))
    advice = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED, time="date").recommendation
    folds = run_snippet(advice.code, df, "y")
    assert advice.verified and all(df.y[test].nunique() == 2 for _, test in folds)


def test_forward_folds_that_must_lack_a_class_are_not_verified():
    df = series_with_classes(lambda day: day < 90)
    advice = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED, time="date").recommendation
    assert not advice.verified and "class-imbalance" in advice.remaining
    assert goes_forward(run_snippet(advice.code, df, "y"), df.date)
