"""spatial-overlap and SpatialSplit."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import haversine_distances
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from support import SHUFFLED, alarms, finding, keeps_whole, run_snippet

import cvaudit
from cvaudit.splitters import SpatialSplit


def field(clusters=0, scatter=0.02, rows=500, corner=(45, 7), seed=0):
    random = np.random.default_rng(seed)
    places = random.uniform(0, 4, (rows, 2))
    if clusters:
        places = places[random.integers(clusters, size=rows)] + random.normal(0, scatter, (rows, 2))
    y = np.sin(4 * places).sum(axis=1) + random.normal(0, 0.2, rows)
    lat, lon = (places + corner).T
    return pd.DataFrame({"lon": (lon + 180) % 360 - 180, "lat": lat, "x": random.normal(size=rows), "y": y})


def audit(df, cv=SHUFFLED, **options):
    return cvaudit.audit(None, df.drop(columns="y"), df.y, cv=cv, **options)


def kilometres(df, folds):
    apart = 6371 * haversine_distances(np.radians(df[["lat", "lon"]]))
    return np.median(np.concatenate([apart[np.ix_(test, train)].min(axis=1) for train, test in folds]))


@pytest.mark.parametrize("corner", [(45, 7), (-20, 178), (80, 0)])
def test_clusters_warn_with_great_circle_distances(corner):
    df = field(25, corner=corner)
    report = audit(df)
    assert alarms(report) == [("spatial-overlap", "warning")]
    evidence = finding(report, "spatial-overlap").evidence
    assert evidence["validation_distance"] == pytest.approx(kilometres(df, SHUFFLED.split(df)))
    assert report.recommendation.verified
    folds = run_snippet(report.recommendation.code, df, "y")
    assert 0.6 < kilometres(df, folds) / evidence["prediction_distance"] < 1.6


@pytest.mark.parametrize("coords", [None, "lat+lon"])
def test_an_even_sample_is_silent_even_on_a_ragged_area(coords):
    df = field(rows=900)
    for sample in (df, df[(df.lat < 46.5) | (df.lon < 8.5)], df.assign(lat=df.lat.mask(df.index < 5, -999))):
        assert audit(sample, coords=coords).findings == []
    assert all(
        np.array_equal(ours[1], theirs[1])
        for ours, theirs in zip(SpatialSplit().split(df), SHUFFLED.split(df), strict=True)
    )


def test_declared_and_waived():
    df = field(25).rename(columns={"lat": "a", "lon": "b"})
    for coords in ("a+b", ["a", "b"], df[["a", "b"]], df[["a", "b"]].to_numpy()):
        report = audit(df, coords=coords)
        assert alarms(report) == [("spatial-overlap", "error")]
        assert len(run_snippet(report.recommendation.code, df, "y", coords=coords)) == 5
    assert "spatial-overlap" not in dict(alarms(audit(field(25), coords=False)))
    for wrong in ("a", "a+b+x", np.zeros((500, 2)), np.zeros(500)):
        with pytest.raises(cvaudit.InputError):
            audit(df, coords=wrong)


def test_holding_out_exact_coordinates_is_no_cure():
    df = field(15, rows=200).loc[lambda d: d.index.repeat(3)].reset_index(drop=True)
    df = df.assign(x=np.random.default_rng(1).normal(size=600), station=df.index // 3)
    report = audit(df, GroupKFold(5, shuffle=True, random_state=0), groups="station")
    assert alarms(report) == [("spatial-overlap", "warning")]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), df.station)


def test_the_test_rows_say_where_the_model_will_predict():
    df = field(rows=900)
    north = df[df.lat > 48].drop(columns="y")
    report = audit(south := df[df.lat < 48], test=north)
    assert alarms(report) == [("spatial-overlap", "warning")]
    assert kilometres(south, run_snippet(report.recommendation.code, south, "y", test=north)) > 30
    assert not alarms(audit(south, report.recommendation.cv, test=north))
    clustered = field(25)
    among = clustered[400:].drop(columns="y")
    assert not alarms(audit(clustered[:400], test=among))
    assert alarms(audit(clustered[:400], SpatialSplit(), test=among)) == [("unlike-test", "warning")]


def test_places_that_no_fold_can_reach_leave_a_note():
    df = field()
    far = df.drop(columns="y").assign(lat=10.0)
    advice = audit(df, test=far).recommendation
    assert advice.verified
    assert finding(audit(df, advice.cv, test=far), "spatial-overlap").severity == "note"


def test_the_command_measures_and_draws_no_coordinate(cli, tmp_path):
    (df := field(25)).to_csv("d.csv", index=False)
    options = ["--target=y", "--cv=SpatialSplit(4, coords=['lon', 'lat'])"]
    assert cli("check", "d.csv", *options, "--coords=lon+lat").status == 0
    df.assign(part=np.where(df.index % 4, "train", "test")).to_csv("d.csv", index=False)
    done = cli("check", "d.csv", "--target=y", "--measure", "--html=r.html", "--output-format=json")
    (audit,) = done.json["audits"]
    assert audit["measurement"]["inflation"] > 0.2 and "FixedSplit" in audit["recommendation"]["code"]
    saved = pd.read_csv("d.csv")
    assert kilometres(saved, run_snippet(audit["recommendation"]["code"], saved, "y")) > 15
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    drawing = page.partition('data-test="place-map"')[2].partition("</figure>")[0]
    assert "<polygon" in drawing and not re.search(r"\d\.\d\d", drawing)


def test_the_splitter_works_inside_a_search_and_on_odd_places():
    df = field(25)
    X = df.drop(columns="y")
    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=SpatialSplit(3, coords=X[["lat", "lon"]]))
    assert np.isfinite(
        cross_val_score(search, X[["x"]], df.y, cv=SpatialSplit(coords=X[["lat", "lon"]]))
    ).all()
    line, globe = X.assign(lat=45.0), X.assign(lat=(X.lat - 47) * 40, lon=(X.lon - 9) * 85)
    for odd in (line, globe, X.assign(lat=X.lat.mask(X.index < 20)), field(40, rows=5000)):
        validated = np.concatenate([test for _, test in SpatialSplit().split(odd)])
        assert sorted(validated) == list(range(len(odd)))
    with pytest.raises(cvaudit.InputError, match="needs places"):
        next(SpatialSplit().split(X[["x"]]))


def test_rows_stored_place_by_place_are_no_series():
    report = audit(field(25).sort_values("lat", ignore_index=True))
    assert alarms(report) == [("spatial-overlap", "warning")]
    assert isinstance(report.recommendation.cv, SpatialSplit)


@pytest.mark.parametrize(("coords", "found"), [(None, "warning"), ("lat+lon", "error"), (False, None)])
def test_a_run_has_the_same_options(coords, found):
    df = field(25)
    with cvaudit.watch(coords=coords) as report:
        cross_val_score(Ridge(), df[["lat", "lon", "x"]], df.y, cv=SHUFFLED)
    assert dict(alarms(report)).get("spatial-overlap") == found
