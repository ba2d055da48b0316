"""Mistakes that inference is prone to, one kind a test."""

import numpy as np
import pandas as pd
import pytest
from support import SHUFFLED, alarms, finding, goes_forward, keeps_whole, noise, run_snippet, split_off

import cvaudit

GROUPS, HIDDEN = ("group-overlap", "warning"), ("hidden-groups", "warning")
INFERRED = ["group-overlap", "hidden-groups", "future-in-training"]


def audit(df, **options):
    report = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED, **options)
    assert report.complete, report.not_checked
    return report


@pytest.mark.parametrize("partner", ["year", "month", "gdp_per_capita"])
def test_a_composite_key_does_not_displace_the_entity(partner):
    random = np.random.default_rng(0)
    country, step, band = np.unravel_index(np.arange(40 * 10 * 6), (40, 10, 6))
    values = {
        "year": 2000 + step,
        "month": step + 1,
        "gdp_per_capita": 100 * random.integers(150, size=(40, 10))[country, step],
    }
    df = pd.DataFrame({"country": [f"k{c}" for c in country], partner: values[partner], "band": band})
    df["people"] = random.normal(size=40)[country] + random.normal(size=len(df)) / 5
    df["y"] = random.normal(size=40)[country] + random.normal(size=len(df)) / 2
    report = audit(df, time=False)
    assert report.audits[0].groups == ["country"]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), country)


def loans(rows=4000):
    random = np.random.default_rng(0)
    shares = 1 / np.arange(2, 42)
    state, grade = random.choice(40, rows, p=shares / shares.sum()), random.binomial(24, 0.3, rows)
    df = noise(rows).assign(
        state=[f"S{s}" for s in state], grade=[f"G{g}" for g in grade], rate=grade / 2 + 5
    )
    return df.assign(y=random.random(rows) < grade / 40)


def test_two_crossed_categories_are_no_id():
    df = loans()
    assert alarms(audit(df.assign(pair=df["state"] + "_" + df["grade"]), select=INFERRED)) == []


def test_a_target_encoded_column_is_no_source():
    df = loans()
    by_pair = df.groupby(["state", "grade"])["y"]
    encoded = (by_pair.transform("sum") + 10 * df["y"].mean()) / (by_pair.transform("size") + 10)
    assert alarms(audit(df.drop(columns=["state", "grade"]).assign(te=encoded), select=INFERRED)) == []


@pytest.mark.parametrize(
    "spell", ["${:,.2f}".format, "{:.1f} kg".format, lambda v: f"{v // 60:.0f}:{v % 60:02.0f}"]
)
def test_a_piece_of_a_number_is_no_id(spell):
    values = np.random.default_rng(0).uniform(0, 900, 500) * 7
    df = noise(500).assign(text=[spell(value) for value in values], y=values + 300 * noise(500, seed=1)["x0"])
    assert alarms(audit(df, select=INFERRED)) == []


def test_an_id_with_the_digits_of_a_timestamp_is_no_time():
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(100), 8)
    df = noise(800).assign(auctionid=np.sort(random.integers(1.63e9, 1.65e9, 100))[who])
    report = audit(df.assign(y=np.sort(random.normal(size=100))[who]))
    assert report.audits[0].groups == ["auctionid"] and report.audits[0].time == []


def test_a_rank_of_the_target_is_no_time():
    df = noise(500).assign(y=noise(500, seed=1)["x0"])
    assert alarms(audit(df.assign(c0=df["y"].rank().astype(int)))) == [("target-leak", "warning")]


def recordings(seed, sources=60):
    """Each source gives a run of rows, and the file is sorted by class."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(sources), random.integers(8, 30, sources))
    labels = np.arange(sources) * 3 // sources
    profiles = random.normal(size=(sources, 8)) + random.normal(size=(3, 8))[labels]
    return pd.DataFrame(profiles[who] + random.normal(size=(len(who), 8))).add_prefix("x").assign(
        y=labels[who]
    ), who


@pytest.mark.parametrize("seed", range(3))
def test_adjacent_rows_of_one_source_are_held_out_in_blocks(seed):
    df, who = recordings(seed)
    report = audit(df)
    assert alarms(report) == [HIDDEN] and "adjacent=True" in report.recommendation.code
    folds = run_snippet(report.recommendation.code, df, "y")
    assert np.mean([np.isin(who[test], who[train]).mean() for train, test in folds]) < 0.3


def test_blocks_are_cut_where_the_source_changes():
    who = np.repeat(np.arange(6), [14, 25, 18, 22, 17, 24])
    X = noise(6, 5).to_numpy()[who] + noise(120, 5, seed=1).to_numpy() / 20
    X[16] += 9  # one stray row starts no block
    assert list(cvaudit.similar_rows(X, groups=6, adjacent=True)) == list(who)
    with pytest.raises(cvaudit.InputError, match="number of groups"):
        cvaudit.similar_rows(X, adjacent=True)


def test_holding_out_both_crossed_entities_is_the_alternative():
    random = np.random.default_rng(0)
    user, item = np.divmod(random.choice(150 * 80, 3000, replace=False), 80)
    df = pd.DataFrame({"user_id": user, "item_id": item})
    df["y"] = random.normal(size=150)[user] + random.normal(size=80)[item] + random.normal(size=3000)
    report = audit(df)
    assert alarms(report) == [GROUPS] and set(finding(report, "group-overlap").columns) == {
        "user_id",
        "item_id",
    }
    first, both = (
        run_snippet(a.code, df, "y") for a in (report.recommendation, *report.recommendation.alternatives)
    )
    assert keeps_whole(first, user) != keeps_whole(first, item)
    assert keeps_whole(both, user) and keeps_whole(both, item)


def test_dates_that_a_spreadsheet_saved_as_day_numbers():
    days = 43_831 + np.arange(600) // 2
    df = pd.DataFrame({"date": days, "y": np.random.default_rng(1).normal(size=600).cumsum()})
    df = df.sample(frac=1, random_state=0, ignore_index=True)
    report = audit(df)
    assert alarms(report) == [("future-in-training", "warning")]
    assert goes_forward(run_snippet(report.recommendation.code, df, "y"), df["date"])
