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


def listings(seed, rows=900):
    """Things for sale: the price follows the make, the size and the year in which each was made."""
    random = np.random.default_rng(seed)
    shares = 1 / np.arange(3, 28)
    make = random.choice(25, rows, p=shares / shares.sum())
    size, year = random.binomial(30, 0.2 + make % 5 / 10), 2022 - random.binomial(20, 0.35, rows)
    df = pd.DataFrame(
        {"make": [f"m{m}" for m in make], "year": year, "size": 800 + 50 * size, "used": random.random(rows)}
    )
    df["fuel"] = random.choice(list("abc"), rows)
    return df.assign(y=random.normal(size=25)[make] / 2 + size / 8 + year / 3 + random.normal(size=rows))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("names", [{"make": "company"}, {"make": "Device Name"}, {"size": "engine"}])
def test_a_make_or_a_size_is_no_entity_for_its_name(names, seed):
    assert alarms(audit(listings(seed).rename(columns=names), select=INFERRED)) == []


@pytest.mark.parametrize("name", ["company", "engine"])
def test_such_a_name_is_an_entity_where_its_rows_say_so(name):
    who, step = np.divmod(np.arange(30 * 12), 12)
    df = noise(360).assign(**{name: who + 1}, step=step, y=noise(30)["x0"].to_numpy()[who] + noise(360)["x1"])
    assert audit(df.sample(frac=1, random_state=0)).audits[0].groups == [name]


@pytest.mark.parametrize("seed", range(3))
def test_an_entity_does_not_make_a_model_year_the_time(seed):
    report = audit(listings(seed).rename(columns={"make": "seller_id"}), select=INFERRED)
    assert alarms(report) == [GROUPS] and report.audits[0].time == []


def harvests():
    """Each of 60 areas reports some of ten crops, year after year."""
    random = np.random.default_rng(0)
    area, year, crop = np.unravel_index(np.arange(60 * 15 * 10), (60, 15, 10))
    df = pd.DataFrame({"area": [f"k{a}" for a in area], "item": [f"i{c}" for c in crop], "year": 2000 + year})
    df["rain"], df["heat"] = random.normal(size=60)[area], random.normal(size=(60, 15))[area, year]
    df["y"] = random.normal(size=10)[crop] + random.normal(size=60)[area] / 2 + year / 20 + df["heat"] / 4
    return df[(random.random((60, 10)) < 0.6)[area, crop]].reset_index(drop=True)


def test_a_panel_with_several_rows_a_year_has_its_place_and_its_time():
    df = harvests()
    (found,) = audit(df.assign(item_code=pd.factorize(df["item"])[0])).audits
    assert (found.groups, found.time) == (["area"], ["year"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows", [3, 4, 6])
def test_a_short_table_listed_class_by_class_is_no_series(rows, seed):
    labels = np.repeat(np.arange(12), rows)
    df = noise(len(labels), 6, seed=seed) / 4 + noise(12, 6, seed=9).to_numpy()[labels]
    assert alarms(audit(df.assign(y=[f"k{label}" for label in labels]), select=INFERRED)) == []


@pytest.mark.parametrize("name", ["zq", "Unnamed: 0"])
def test_a_saved_row_number_says_no_more_than_the_order(name):
    df, _ = recordings(0)
    df.insert(0, name, range(len(df)))
    assert alarms(audit(df, select=INFERRED)) == [HIDDEN]
    walk = noise(400).cumsum().assign(y=noise(400, seed=1)["x0"].cumsum())
    walk.insert(0, name, range(400))
    assert alarms(audit(walk, select=INFERRED)) == [("future-in-training", "warning")]


@pytest.mark.parametrize("days", [1, 3])
def test_what_holds_for_a_stretch_of_time_is_no_entity(days):
    random = np.random.default_rng(0)
    seconds = random.integers(600, 3000, 4000).cumsum()
    stretch = seconds // (86_400 * days)
    df = noise(4000).cumsum().assign(at=pd.Timestamp("2020-03-01") + pd.to_timedelta(seconds, "s"))
    df = df.assign(dawn=[f"d{s}" for s in stretch], dusk=random.random(99)[stretch])
    report = audit(df.assign(y=df["x0"] + random.normal(size=4000)), select=INFERRED)
    assert alarms(report) == [("future-in-training", "warning")]
    assert "entit" not in finding(report, "future-in-training").message


@pytest.mark.parametrize(("name", "groups"), [("season", []), ("weekday", []), ("kiln", ["kiln"])])
def test_a_column_named_like_a_period_is_no_entity(name, groups):
    period = np.arange(260) // 20
    df = noise(260, 2).assign(
        **{name: [chr(97 + p) for p in period]}, rain=noise(13)["x1"].to_numpy()[period]
    )
    df["y"] = noise(13)["x0"].to_numpy()[period] + noise(260, seed=1)["x0"]
    report = audit(df, select=["group-overlap"])
    assert [column for found in report.findings for column in found.columns] == groups


@pytest.mark.parametrize("seed", range(3))
def test_segments_of_recordings_drift_but_are_no_series(seed):
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(150), random.integers(4, 14, 150))
    drift = noise(len(who), 8, seed=seed).groupby(who).cumsum() / 3
    df = (drift + random.normal(size=(150, 8))[who]).assign(baseline=random.integers(110, 160, 150)[who])
    report = audit(df.assign(y=random.integers(3, size=150)[who]), select=INFERRED)
    assert alarms(report) in ([HIDDEN], [GROUPS])  # the baseline keeps each recording whole too


def test_the_year_in_which_a_shop_was_established_is_no_time():
    random = np.random.default_rng(0)
    item, shop = np.divmod(random.choice(300 * 10, 2000, replace=False), 10)
    df = pd.DataFrame({"item_id": item, "shop_id": shop, "establishment_year": 1985 + 2 * shop})
    df["y"] = random.normal(size=300)[item] + random.normal(size=10)[shop] + random.normal(size=2000)
    assert alarms(audit(df, select=INFERRED)) == [GROUPS]


def test_listings_that_repeat_with_their_price_are_copies():
    df = listings(0, 2000).assign(used=np.random.default_rng(1).integers(100, size=2000))
    assert alarms(audit(df)) == []
    assert alarms(audit(pd.concat([df, df[:150]], ignore_index=True))) == [("duplicate-overlap", "warning")]


def test_copies_are_found_beside_listings_that_only_share_their_features():
    df = listings(0, 2000).assign(used=np.random.default_rng(1).integers(100, size=2000))
    repriced = df[150:270].assign(y=lambda rows: rows.y + 0.01)
    assert ("duplicate-overlap", "warning") in alarms(audit(pd.concat([df, df[:150], repriced])))


def test_a_date_past_the_range_of_nanoseconds():
    ends = pd.Series(pd.date_range("2020-01-01", periods=200).strftime("%Y-%m-%d"))
    audit(noise(200).assign(until=ends.mask(ends.index % 5 == 0, "9999-12-31"), y=np.arange(200) % 2))


@pytest.mark.parametrize(("rows_a_day", "severity"), [(2, "note"), (64, "warning")])
def test_a_cut_inside_one_time_warns_only_if_it_matters(rows_a_day, severity):
    days = pd.to_datetime(np.arange(2000) // rows_a_day, unit="D", origin="2020-01-01")
    df = noise(2000).assign(date=days, y=noise(2000, seed=1).x0.cumsum())
    cut = [(np.arange(1501), np.arange(1501, 2000))]
    report = cvaudit.audit(None, *split_off(df, "y"), cv=cut)
    assert finding(report, "future-in-training").severity == severity
