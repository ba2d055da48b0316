"""Groups and time that nobody declared."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit
from support import (
    SHUFFLED,
    SHUFFLED_SPEC,
    alarms,
    finding,
    goes_forward,
    keeps_whole,
    noise,
    random_walk,
    rules,
    run_snippet,
    split_off,
)

import cvaudit

GROUPS, FUTURE = ("group-overlap", "warning"), ("future-in-training", "warning")


def audit(df, cv=SHUFFLED, **options):
    report = cvaudit.audit(None, *split_off(df, "y"), cv=cv, **options)
    assert report.complete, report.not_checked
    return report


def mixed(df):
    return df.sample(frac=1, random_state=0).reset_index(drop=True)


def visits(people=80, seed=0):
    """Three to eight rows a person, who has two traits and a level of their own. `c0` is the person."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), random.integers(3, 9, people))
    return noise(len(who), seed=seed).assign(
        c0=who,
        c1=random.integers(2, size=people)[who],
        c2=random.choice(list("abc"), people)[who],
        y=random.normal(size=people)[who] + random.normal(size=len(who)),
    )


def shops(count, times, seed=0):
    random = np.random.default_rng(seed)
    shop, day = np.tile(np.arange(count), times), np.repeat(np.arange(times), count)
    return noise(len(shop), seed=seed).assign(
        c0=[f"s{number}" for number in shop],
        c1=pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
        y=random.normal(size=count)[shop]
        + random.normal(size=times).cumsum()[day] / 3
        + random.normal(size=len(day)),
    )


@pytest.mark.parametrize("spell", [int, "P{:03}".format, lambda number: 1000 + 37 * number])
def test_an_id_is_found_from_its_values(spell):
    df = mixed(visits())
    df["c0"] = df["c0"].map(spell)
    report = audit(df)
    assert alarms(report) == [GROUPS]
    found = finding(report, "group-overlap")
    assert found.columns == ["c0"] and "c1 and c2 stay the same" in found.message
    assert 'groups="c0"' in found.fix and "groups=False" in found.fix
    assert report.recommendation.verified
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), df["c0"])
    assert alarms(audit(df, groups=False)) == []


def test_a_name_is_enough_where_values_repeat():
    df = noise(600).assign(y=noise(600, seed=1)["x0"], c=np.random.default_rng(0).integers(100, size=600))
    assert alarms(audit(df)) == []
    assert alarms(audit(df.rename(columns={"c": "customer_id"}))) == [GROUPS]
    assert alarms(audit(df.rename(columns={"c": "category_id"}))) == []


@pytest.mark.parametrize("seed", range(3))
def test_categories_counts_prices_and_row_ids_are_no_entities(seed):
    random, rows = np.random.default_rng(seed), 3000
    age = random.normal(45, 12, rows).round().astype(int)
    shares = 1 / np.arange(1, 41)
    country = random.choice(40, rows, p=shares / shares.sum())
    df = pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": age,
            "age_squared": age**2,
            "band": pd.cut(age, 4, labels=False),
            "children": random.poisson(2, rows),
            "price": (random.lognormal(5, 1, rows) / 10).round().astype(int) * 10,
            "country": [f"c{code}" for code in country],
            "continent": country % 5,
            "year_built": random.integers(1950, 2020, rows),
        }
    )
    df["y"] = (
        age / 12 + df["year_built"] / 20 + random.normal(size=40)[country] / 2 + random.normal(size=rows)
    )
    assert alarms(audit(df)) == []
    assert alarms(audit(df.sort_values("age"))) == []


def test_a_number_that_each_site_hands_out_needs_the_site():
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(80), 5)
    df = noise(400).assign(
        c0=who // 20, c1=who % 20, c2=np.tile(range(5), 80), c3=random.normal(size=80)[who]
    )
    df = mixed(df.assign(y=random.normal(size=80)[who] + random.normal(size=400)))
    report = audit(df)
    assert finding(report, "group-overlap").columns == ["c0", "c1"]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), zip(df["c0"], df["c1"], strict=True))


@pytest.mark.parametrize(
    "form", ["rec_S{who:02}_{row}", "data/p{who}/img{row}.png", "{row}-{who}-a", "S{who}T{row}"]
)
def test_an_id_inside_a_text(form):
    df = mixed(visits())
    who = df["c0"]
    df["c0"] = [form.format(who=person, row=row) for row, person in enumerate(who)]
    report = audit(df)
    assert finding(report, "group-overlap").columns == ["c0"]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), who)
    assert df["c0"][0] not in report.to_json()


def test_a_dropped_column_is_looked_at(cli):
    mixed(visits()).to_csv("t.csv", index=False)
    done = cli("check", "t.csv", "--target", "y", "--drop", "c0", "--cv", SHUFFLED_SPEC)
    assert done.status == 1 and "--groups c0" in done.out


def test_a_row_index_given_as_groups_points_to_the_real_id():
    df = mixed(visits())
    report = audit(df.assign(line=range(len(df))), GroupKFold(5), groups="line")
    assert alarms(report) == [GROUPS]
    assert "c0 looks like it" in finding(report, "groups-ignored").fix
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), df["c0"])


def test_a_large_table_is_sampled_and_counted_whole():
    df = mixed(visits(people=15_000))
    report = audit(df, select=["group-overlap"])
    assert finding(report, "group-overlap").evidence["validation_rows"] == len(df)
    assert any("keep repeated values together" in line.text for line in report.audits[0].statements)


SPELLINGS = {
    "parsed": lambda dates: dates,
    "iso": lambda dates: dates.dt.strftime("%Y-%m-%d"),
    "american": lambda dates: dates.dt.strftime("%m/%d/%Y"),
    "named month": lambda dates: dates.dt.strftime("%d %b %Y"),
    "digits": lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
    "seconds": lambda dates: (dates - pd.Timestamp(0)).dt.total_seconds().astype(int),
    "counter": lambda dates: dates.rank().astype(int),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    "arrange", [lambda df: df, lambda df: df[::-1], mixed], ids=["oldest", "newest", "mixed"]
)
def test_a_time_column_is_found_from_its_values(spelling, arrange):
    df = arrange(random_walk())
    dates = df.pop("date")
    df["c0"] = SPELLINGS[spelling](dates)
    report = audit(df)
    assert alarms(report) == [FUTURE] and finding(report, "future-in-training").columns == ["c0"]
    assert goes_forward(run_snippet(report.recommendation.code, df, "y"), dates)


@pytest.mark.parametrize("names", [("year", "month", "day"), ("c0", "c1", "c2")])
def test_year_month_and_day_make_one_axis(names):
    df = random_walk(1100)
    dates = df.pop("date")
    df = df.assign(**dict(zip(names, [dates.dt.year, dates.dt.month, dates.dt.day], strict=True)))
    report = audit(df)
    assert alarms(report) == [FUTURE] and finding(report, "future-in-training").columns == list(names)


def test_quarters():
    df = mixed(random_walk(120).assign(date=pd.period_range("1990Q1", periods=120, freq="Q").astype(str)))
    assert finding(audit(df), "future-in-training").columns == ["date"]


def test_a_datetime_index_is_a_time_axis():
    df = random_walk().set_index("date").rename_axis(None).sample(frac=1, random_state=0)
    report = audit(df)
    assert alarms(report) == [FUTURE]
    assert goes_forward(run_snippet(report.recommendation.code, df, "y"), df.index)


def test_a_series_that_has_only_its_order():
    df = random_walk().drop(columns="date")
    report = cvaudit.audit(None, df.to_numpy()[:, :3], df["y"].to_numpy(), cv=SHUFFLED)
    assert alarms(report) == [FUTURE] and report.recommendation.splitter == "TimeSeriesSplit(n_splits=5)"
    assert alarms(audit(df, time=False, groups=False)) == []
    assert "future-in-training" not in rules(audit(mixed(df)))


def test_the_gap_is_suggested_from_the_autocorrelation():
    steps = np.random.default_rng(0).normal(size=2019)
    # A mean over 20 steps has an autocorrelation of 0.5 at a lag of 10.
    df = noise(2000).assign(y=np.convolve(steps, np.ones(20), "valid"))
    report = audit(df, TimeSeriesSplit(5))
    gap = finding(report, "missing-gap").evidence["suggested_gap"]
    assert report.ok and 7 <= gap <= 13
    assert "missing-gap" not in rules(audit(df, TimeSeriesSplit(5, gap=gap)))
    assert alarms(audit(df, TimeSeriesSplit(5), gap=gap)) == [("missing-gap", "warning")]


@pytest.mark.parametrize("name", ["birth_date", "signup_date", "c0"])
def test_a_birth_date_is_no_time_axis(name):
    days = np.random.default_rng(0).integers(25_000, size=1000)
    df = noise(1000).assign(y=days / 7000 + noise(1000, seed=1)["x0"])
    report = audit(df.assign(**{name: pd.Timestamp("1940-01-01") + pd.to_timedelta(days, "D")}))
    assert alarms(report) == [] and report.audits[0].time == []


def test_dates_that_read_two_ways_are_not_guessed():
    days = pd.date_range("2020-01-01", "2022-12-31")
    days = days[days.day <= 12]
    df = mixed(random_walk(len(days)).assign(date=days.strftime("%d/%m/%Y")))
    report = audit(df, groups=False)
    assert alarms(report) == []
    assert any(e.rule == "future-in-training" and "--date-order" in e.reason for e in report.not_checked)
    assert alarms(audit(df, date_order="day-first")) == [FUTURE]


@pytest.mark.parametrize(("count", "times", "first"), [(60, 8, "entities"), (8, 60, "time")])
def test_a_panel_gets_a_recommendation_for_each_question(count, times, first):
    df = shops(count, times)
    report = audit(df)
    assert alarms(report) == [FUTURE, GROUPS]
    answers = [report.recommendation, *report.recommendation.alternatives]
    grouped, forward = answers if first == "entities" else answers[::-1]
    assert grouped.verified and keeps_whole(run_snippet(grouped.code, df, "y"), df["c0"])
    assert forward.verified and goes_forward(run_snippet(forward.code, df, "y"), df["c1"])


def test_a_split_that_answers_one_question_gets_a_note_about_the_other():
    df = shops(10, 60)
    forward, grouped = audit(df, TimeSeriesSplit(5)), audit(df, GroupKFold(5), groups="c0")
    assert forward.ok and finding(forward, "group-overlap").severity == "note"
    assert grouped.ok and finding(grouped, "future-in-training").severity == "note"


def test_a_visit_number_is_no_time_axis():
    df = visits()
    df["day"] = df.groupby("c0").cumcount()
    assert alarms(audit(df.assign(y=df["y"] + df["day"]))) == [GROUPS]


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_the_bundled_tables_are_sound(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    cv = (KFold if name == "diabetes" else StratifiedKFold)(5, shuffle=True, random_state=0)
    assert cvaudit.audit(None, X, y, cv=cv).ok


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "name", ["classification", "moons", "blobs", "friedman1", "regression", "swiss_roll"]
)
def test_generated_independent_rows_are_sound(name, seed):
    X, y = getattr(datasets, f"make_{name}")(600, random_state=seed)
    inferred = ["group-overlap", "hidden-groups", "duplicate-overlap", "future-in-training"]
    assert cvaudit.audit(None, X, y, cv=SHUFFLED, select=inferred).ok


def test_odd_columns_crash_nothing():
    df = noise(60).assign(
        empty=np.nan,
        same=1,
        lists=[[row] for row in range(60)],
        endless=[np.inf, 1.5, -np.inf] * 20,
        nullable=pd.array([1, None, 3, 4, 5, 6] * 10, dtype="Int64"),
        kinds=[1, "a", None, 2.5, True, b"x"] * 10,
        durations=pd.to_timedelta(range(60), "h"),
        zoned=pd.date_range("2024-01-01", periods=60, tz="Europe/Paris"),
        bins=pd.cut(np.arange(60), 6),
        y=noise(60, seed=1)["x0"],
    )
    for rows in (60, 12, 5):
        assert audit(df[:rows], test=df[-20:]).complete


@pytest.mark.parametrize("kind", ["growth", "season"])
def test_a_series_shows_in_steady_growth_or_in_its_season(kind):
    df, steps = noise(150).assign(y=noise(150, seed=1)["x0"]), np.arange(150)
    if kind == "growth":
        df = (df + 1.3).cumsum()
    else:
        df["y"] = df["y"] / 4 + steps / 20 + steps % 4 % 3
    assert alarms(audit(df, select=["future-in-training"])) == [FUTURE]
    assert audit(mixed(df), select=["future-in-training"]).ok


def test_the_fold_column_is_no_entity(cli):
    noise(600).assign(y=noise(600, seed=1)["x0"], fold_id=np.arange(600) % 10).to_csv("t.csv", index=False)
    done = cli("check", "t.csv", "--target", "y", "--folds", "fold_id", "--output-format", "json")
    assert done.json["audits"][0]["groups"] == []


def test_month_names_are_no_entity():
    random = np.random.default_rng(0)
    dates = pd.date_range("1990-01-01", periods=120, freq="MS")
    df = pd.DataFrame({"c0": dates.strftime("%b").str.upper(), "c1": dates.year})
    df["y"] = random.normal(size=120).cumsum() + 3 * random.normal(size=12)[dates.month - 1]
    assert alarms(audit(df)) == [FUTURE]


def test_the_subject_is_the_entity_and_not_the_time_of_measurement():
    subject, run, time = np.unravel_index(np.arange(7 * 2 * 14), (7, 2, 14))
    random = np.random.default_rng(0)
    df = pd.DataFrame({"subject": subject, "run": run, "time": time * 2})
    df["y"] = random.normal(size=(2, 14))[run, time] + random.normal(size=len(df)) / 2
    assert audit(mixed(df)).audits[0].groups == ["subject"]


def test_a_measure_that_repeats_in_pairs_does_not_outrank_the_id():
    random = np.random.default_rng(0)
    state = np.repeat(np.arange(40), 2 * random.integers(60, 100, 40))
    pair = np.arange(len(state)) // 2
    df = pd.DataFrame({"c0": state, "c1": random.choice(10**7, len(state), replace=False)[pair]})
    df = df.assign(c2=random.integers(2, size=40)[state], c3=random.normal(size=len(state))[pair])
    df["y"] = random.normal(size=40)[state] / 2 + df["c3"] + random.normal(size=len(df)) / 2
    assert audit(mixed(df)).audits[0].groups == ["c0"]


def test_a_few_numbered_subjects_who_each_get_every_dose():
    subject, step = np.divmod(np.arange(6 * 14), 14)
    df = pd.DataFrame({"c0": subject + 1, "c1": 1.5**step})
    df["y"] = step + np.random.default_rng(0).normal(size=len(df))
    assert audit(mixed(df)).audits[0].groups == ["c0"]
