"""What the page holds, and whether its pictures are true of the folds."""

import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report_cases import CASES
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from support import SHUFFLED, finding, noise, panel, random_walk, split_off

import cvaudit
from cvaudit.demo import patients
from cvaudit.knowledge import pages


def pictures(report):
    drawn = report.audits[0].pictures
    assert drawn.failure == ""
    return drawn


def proof(report, rule):
    return pictures(report).proofs[rule, finding(report, rule).subject]


def cells(side):
    return [lane.cells for lane in side.lanes]


def test_iris_is_drawn_row_for_row():
    report = CASES["iris"]()
    sides = pictures(report).folds.sides
    assert cells(sides.proposed) == ["t" * 50 * n + "V" * 50 + "t" * 50 * (2 - n) for n in range(3)]
    real = report.recommendation.cv.split(np.zeros(150), np.repeat([0, 1, 2], 50))
    assert cells(sides.recommended) == ["".join("tv"[row in test] for row in range(150)) for _, test in real]
    shares = proof(report, "sorted-folds")
    assert [(cell.rows, cell.trained) for cell in shares.folds[2]] == [(0, True), (50, False), (0, True)]


def test_each_patient_is_a_block_that_only_the_proposed_folds_split():
    report = CASES["patients"]()
    sides = pictures(report).folds.sides
    assert {"".join(sorted(set(block))) for lane in cells(sides.proposed) for block in lane.split()} <= {
        "Vt",
        "t",
    }
    assert {lane.harm for lane in sides.proposed.lanes} == {"100%"}
    assert {block for lane in cells(sides.recommended) for block in lane.split()} == {"t" * 10, "v" * 10}
    straddle = proof(report, "group-overlap").sides
    _, test = list(SHUFFLED.split(np.zeros(1000)))[straddle.proposed.fold - 1]
    assert (straddle.proposed.straddling, straddle.recommended.straddling) == (len(set(test // 10)), 0)


@pytest.mark.parametrize("rule", ["hidden-groups", "duplicate-overlap"])
def test_groups_that_no_column_names_are_drawn_too(rule):
    copies = noise(200).assign(label=np.arange(200) % 2).sample(600, replace=True, random_state=0)
    df = patients().drop(columns="patient") if rule == "hidden-groups" else copies.reset_index(drop=True)
    report = cvaudit.audit(None, *split_off(df, "label"), cv=SHUFFLED)
    sides = pictures(report).folds.sides
    assert all("V" in lane for lane in cells(sides.proposed)) and "V" not in "".join(cells(sides.recommended))
    assert proof(report, rule).sides.proposed.straddling > 0


def test_folds_that_are_too_strict_are_ordered_by_the_entity_and_show_no_leak():
    X, y = split_off(patients(count=6, visits=50), "label")
    test = X[::7].add([0, 1, 1, 1, 1, 1])
    report = cvaudit.audit(None, X, y, cv=GroupKFold(3), groups="patient", test=test)
    assert finding(report, "unlike-test").evidence["direction"] == "stricter"
    drawn = pictures(report).folds
    assert drawn.fault == ""
    assert all(len(set(block)) == 1 for lane in cells(drawn.sides.proposed) for block in lane.split())


def test_training_after_the_start_of_validation_is_marked():
    report = CASES["series"]()
    drawn = pictures(report).folds
    assert drawn.ends == ("2020-01-01", "2021-02-03")
    assert all(re.fullmatch("t*[Tv]+", lane) and "T" in lane for lane in cells(drawn.sides.proposed))
    assert all(re.fullmatch(r"t+v+\.*", lane) for lane in cells(drawn.sides.recommended))
    periods = proof(report, "future-in-training").sides
    assert all(period.too_late for period in periods.proposed)
    assert all(period.training[1] < period.validation[0] for period in periods.recommended)


@pytest.mark.parametrize("gap", ["2D", "2"])
def test_one_row_inside_the_gap_is_marked(gap):
    X, y = split_off(random_walk(5000), "y")
    report = cvaudit.audit(None, X, y, cv=TimeSeriesSplit(4), time="date", gap=gap, groups=False)
    assert all(re.fullmatch(r"t+Tv+\.*", lane) for lane in cells(pictures(report).folds.sides.proposed))


@pytest.mark.parametrize("rows_each", [10, 20_000])
def test_one_stray_row_in_a_large_table_is_marked(rows_each):
    user = np.arange(200_000) // rows_each
    fold = user % 5
    fold[123_457] = (fold[123_457] + 1) % 5
    report = cvaudit.audit(None, noise(len(user), 1), cv=PredefinedSplit(fold), groups=user, time=False)
    lanes = pictures(report).folds.sides.proposed.lanes
    marked = [lane.fold for lane in lanes if any({"V", "t"} <= set(block) for block in lane.cells.split())]
    assert marked == [lane.fold for lane in lanes if lane.harm]
    assert set(marked) == {user[123_457] % 5 + 1, fold[123_457] + 1}
    assert "of the 200,000 rows" in (page := report.to_html()) and len(page.encode()) < 200_000


def test_rows_that_name_no_entity_are_not_counted_as_one():
    X, y = split_off(patients(), "label")
    X["patient"] = X["patient"].mask(X["patient"] < 30)
    side = proof(cvaudit.audit(None, X, y, cv=SHUFFLED, groups="patient"), "group-overlap").sides.proposed
    _, test = list(SHUFFLED.split(X))[side.fold - 1]
    assert side.straddling == X["patient"].iloc[test].nunique()


def test_the_one_leaky_fold_of_500_is_drawn():
    X, y = split_off(patients(), "label")
    pairs = list(GroupKFold(5).split(X, y, X["patient"])) * 100
    pairs[333] = next(SHUFFLED.split(X))
    report = cvaudit.audit(None, X, y, cv=pairs, groups="patient")
    assert [lane.fold for lane in pictures(report).folds.sides.proposed.lanes if lane.harm] == [334]
    assert "10 of the 500 folds" in report.to_html()


def test_folds_that_lack_a_rare_class_are_named():
    y = np.isin(np.arange(3000), [5, 1000, 2222]).astype(int)
    lanes = pictures(cvaudit.audit(None, noise(3000), y, cv=KFold(10))).folds.sides.proposed.lanes
    assert [lane.fold for lane in lanes if not lane.harm] == [1, 4, 8]
    assert [lane.fold for lane in lanes if "v" in lane.cells.split()[1]] == [1, 4, 8]


def test_the_boxes_follow_the_target():
    y = np.arange(300.0) ** 2
    boxes = proof(cvaudit.audit(None, noise(300), y, cv=KFold(3), time=False), "sorted-folds").sides.proposed
    low, high = np.quantile(y[:100], 0.05), np.quantile(y[200:], 0.95)
    means = (y.reshape(3, 100).mean(axis=1) - low) / (high - low)
    assert [box.mean for box in boxes] == pytest.approx(means)


def test_a_feature_that_restates_the_target_parts_its_classes():
    lines = proof(CASES["restated"](), "target-leak").lines
    left, stayed = (np.flatnonzero(lines[label]) for label in ("'left'", "'stayed'"))
    assert left.min() == 0 and left.max() <= stayed.min()


@pytest.mark.parametrize("leak", ["sum", "scale", "names"])
def test_each_level_of_a_restated_target_has_its_own_stretch(leak):
    X = noise(3000)
    y = X["x0"] - 2 * X["x1"]
    if leak == "scale":
        X = X[["x2"]].assign(leak=np.exp(y))
    elif leak == "names":
        y = pd.Series(np.digitize(y, [-1, 1]))
        X = X[["x2"]].assign(leak=y.map({0: "b", 1: "c", 2: "a"}))
    lines = proof(cvaudit.audit(None, X, y, cv=SHUFFLED), "target-leak").lines
    stretches = [np.flatnonzero(line) for line in lines.values()]
    assert len(stretches) > 2 and all(a.max() <= b.min() for a, b in pairwise(stretches))


def test_a_frozen_step_is_drawn_outside_the_folds():
    steps = proof(CASES["selected first"](), "fit-outside-folds").steps
    assert [(s.title.split()[0], s.inside) for s in steps] == [
        ("SelectKBest", False),
        ("LogisticRegression", True),
    ]


@given(
    rows=st.sampled_from([6, 13, 149, 400]),
    cv=st.sampled_from(
        [
            KFold(2),
            SHUFFLED,
            LeaveOneOut(),
            TimeSeriesSplit(3),
            ShuffleSplit(40, train_size=0.3, random_state=0),
        ]
    ),
    target=st.sampled_from(["none", "two", "many", "number", "labels"]),
    entities=st.sampled_from([0, 1, 3, 1000]),
    times=st.sampled_from([0, 1, 4, 1000]),
    holes=st.booleans(),
)
def test_any_audit_is_drawn_within_the_size_limit(rows, cv, target, entities, times, holes):
    generator = np.random.default_rng(rows)
    X = noise(rows).assign(
        key=generator.integers(entities or 1, size=rows).astype(float),
        day=pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(generator.integers(times or 1, size=rows), "D"),
    )
    if holes:
        X.loc[::4, ["key", "day"]] = None
    y = {
        "two": np.arange(rows) * 2 // rows,
        "many": (np.arange(rows) // 3).astype(str),
        "number": np.arange(rows) ** 1.5,
        "labels": np.column_stack([np.arange(rows) % 2, np.arange(rows) < 2]),
    }.get(target)
    report = cvaudit.audit(None, X, y, cv=cv, groups=bool(entities) and "key", time=bool(times) and "day")
    assert len(set(map(len, cells(pictures(report).folds.sides.proposed)))) == 1
    assert len(report.to_html().encode()) < 200_000


def test_a_fault_in_a_picture_does_not_lose_the_audit(monkeypatch):
    monkeypatch.setattr("cvaudit.report.pictures.fold_map", lambda *arguments: 1 / 0)
    report = cvaudit.audit(None, *split_off(patients(), "label"), cv=SHUFFLED, groups="patient")
    page = report.to_html()
    assert report.exit_status() == 1 and "could not be drawn" in page and 'data-test="straddle"' in page


def test_a_splitter_that_fails_still_gets_a_page():
    report = cvaudit.audit(None, noise(4), [0, 1, 0, 1], cv=KFold(5))
    assert pictures(report).folds is None and "broken-folds" in report.to_html()


def test_a_measurement_that_fails_is_told_first():
    X, y = split_off(patients(), "label")
    report = cvaudit.audit(LogisticRegression(C=-1), X, y, cv=SHUFFLED, groups="patient", measure=True)
    opening = report.to_html().partition("<article")[0]
    assert "measuring did not finish" in opening and "InvalidParameterError" in opening


def test_a_noisy_estimate_shows_its_fold_scores():
    X, y = split_off(patients(count=6), "label")
    report = cvaudit.audit(LogisticRegression(), X, y, cv=GroupKFold(3), groups="patient", measure=True)
    assert finding(report, "noisy-estimate")
    figure = report.to_html().partition('data-test="fold-scores"')[2].partition("</figure>")[0]
    assert figure.count("<circle") == len(set(report.measurement.proposed_folds))


def test_a_search_s_best_score_is_drawn_beside_the_nested_one():
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2)
    report = cvaudit.audit(search, noise(100), np.random.default_rng(1).integers(2, size=100), measure=True)
    tuning = report.measurement.tuning
    assert f"best score, {tuning.best_score:.3f}, against {tuning.nested:.3f}" in report.to_html()


def test_the_gravest_input_comes_first():
    report = cvaudit.Report(audits=[*CASES["clean"]().audits, *CASES["iris"]().audits])
    assert re.findall(r'class="verdict (\w+)', report.to_html()) == ["error", "error", "passed"]


def test_every_rule_is_listed_with_how_it_ended():
    X, y = split_off(patients(), "label")
    page = cvaudit.audit(None, X, y, cv=SHUFFLED, groups="patient", ignore=["sorted-folds"]).to_html()
    rows = dict(re.findall(r'<li data-rule="(.+?)">(.+?)</li>', page, flags=re.DOTALL))
    assert sorted(rows) == list(pages.rule_names())
    assert "Error" in rows["group-overlap"] and "Passed" in rows["broken-folds"]
    assert (
        "Not applicable" in rows["uneven-target"] and "The task is classification." in rows["uneven-target"]
    )
    assert "Not checked" in rows["sorted-folds"] and "switched off" in rows["sorted-folds"]
    assert pages.rule("group-overlap").sections["Why it matters"][:40] in page


def test_no_identifier_or_feature_value_reaches_the_page():
    df = panel(20, 30).assign(x0=np.arange(600) + 987_000.5)
    df["store"] = "SECRET" + df["store"]
    for options in ({"groups": "store", "time": "date"}, {"groups": False, "time": False}):
        report = cvaudit.audit(None, *split_off(df, "y"), cv=KFold(5), **options)
        assert pictures(report).proofs
        assert not re.search("SECRET|987,?[0-9]{3}", report.to_html() + report._repr_html_())


def test_the_fingerprint_follows_the_data_and_not_the_folds():
    def digest(X, cv=SHUFFLED):
        return pictures(cvaudit.audit(None, X, np.arange(300) % 2, cv=cv)).fingerprint.digest

    X = noise(300).assign(word=list("abc") * 100)
    others = [X.assign(word=list("abd") * 100), X.assign(x1=X["x1"].mask(X.index == 7)), X.add_prefix("a")]
    others += [sparse.eye(300, format="csr"), sparse.eye(300, format="csr") * 2]
    assert digest(X) == digest(X.copy(), StratifiedKFold(3))
    assert len({digest(each) for each in [X, *others]}) == 6


def test_another_process_writes_the_same_bytes(cli, tmp_path):
    panel(20, 30).to_csv("panel.csv", index=False)
    arguments = ["check", "panel.csv", "--target", "y", "--html", "report.html"]
    cli(*arguments)
    first = (page := tmp_path / "report.html").read_bytes()
    page.unlink()
    subprocess.run([sys.executable, "-m", "cvaudit", *arguments], capture_output=True)
    assert page.read_bytes() == first and b"cvaudit check panel.csv --target y" in first
