import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, StratifiedGroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from support import SHUFFLED, alarms, finding, keeps_whole, noise, rules, run_snippet, split_off

import cvaudit
from cvaudit.demo import patients


def test_patients_leak_and_the_advice_gives_the_honest_score():
    df = patients()
    X, y = split_off(df, "label")
    report = cvaudit.audit(KNeighborsClassifier(), X, y, cv=SHUFFLED, groups="patient")
    assert alarms(report) == [("group-overlap", "error")]
    assert "100% of validation rows have their patient in training" in report.findings[0].message
    advice = report.recommendation
    assert advice.verified and "cvaudit" not in advice.code
    assert keeps_whole(run_snippet(advice.code, df, "label"), df.patient)
    features = X.drop(columns="patient")
    assert cross_val_score(KNeighborsClassifier(), features, y, cv=SHUFFLED).mean() == pytest.approx(0.979)
    honest = cross_val_score(KNeighborsClassifier(), features, y, cv=advice.cv, groups=advice.groups)
    assert honest.mean() == pytest.approx(0.881, abs=0.02)


def test_group_folds_are_recommended_unchanged():
    df = patients()
    report = cvaudit.audit(None, *split_off(df, "label"), cv=GroupKFold(4), groups=df.patient)
    assert report.ok and report.recommendation.splitter == "GroupKFold(n_splits=4)"
    assert keeps_whole(run_snippet(report.recommendation.code, df, "label"), df.patient)


def test_plain_folds_that_keep_groups_whole_pass():
    report = cvaudit.audit(None, *split_off(patients(), "label"), cv=KFold(5), groups="patient")
    assert report.ok and "group-overlap" not in rules(report)


def test_an_integer_cv_says_what_it_resolved_to():
    df = patients().sample(frac=1, random_state=0)
    report = cvaudit.audit(KNeighborsClassifier(), df[["x0"]], df.label, cv=5, groups=df.patient)
    assert alarms(report) == [("group-overlap", "error")]
    assert "cv=5 resolves to StratifiedKFold(n_splits=5), which ignores groups" in report.findings[0].message


def test_groups_ignored_stands_when_overlap_is_not_selected():
    X, y = split_off(patients(), "label")
    report = cvaudit.audit(None, X, y, cv=SHUFFLED, groups="patient", ignore=["group-overlap"])
    assert alarms(report) == [("groups-ignored", "error")]


def test_two_groups_get_leave_one_group_out():
    report = cvaudit.audit(None, noise(60), np.arange(60) // 2 % 2, cv=5, groups=np.arange(60) % 2)
    assert report.recommendation.splitter == "LeaveOneGroupOut()"


@pytest.mark.parametrize("cv", [SHUFFLED, GroupKFold(5), LeaveOneGroupOut()])
def test_a_single_group_has_no_valid_split(cv):
    report = cvaudit.audit(None, noise(40), np.arange(40) % 2, cv=cv, groups=["a"] * 40)
    advice = report.recommendation
    assert not report.ok and advice.splitter is None and advice.code is None and not advice.verified
    assert "No valid split exists" in advice.reason


def test_a_composite_key_is_one_entity():
    df = noise(240).assign(site=np.arange(240) % 4, bed=np.arange(240) // 4 % 6, y=noise(240, seed=1).x0)
    report = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED, groups="site+bed")
    assert finding(report, "group-overlap").columns == ["site", "bed"]
    assert finding(report, "group-overlap").evidence["entities"] == 24
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), zip(df.site, df.bed, strict=True))


@pytest.mark.parametrize("layout", ["nested", "linked", "crossed"])
def test_several_kinds_of_entity_are_all_kept_apart(layout):
    generator = np.random.default_rng(0)
    user = generator.integers(60, size=1500)
    item = {"nested": user // 3, "linked": user // 3 * 2 + generator.integers(2, size=1500)}.get(
        layout, generator.integers(40, size=1500)
    )
    df = noise(1500).assign(user=user, item=item, y=generator.normal(size=1500))
    report = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED, groups=["user", "item"])
    assert alarms(report) == [("group-overlap", "error")] * 2
    folds = run_snippet(report.recommendation.code, df, "y")
    assert keeps_whole(folds, df.user) and keeps_whole(folds, df.item)
    assert (sum(len(test) for _, test in folds) == 1500) == (layout != "crossed")


def test_rows_without_a_group_are_stated_and_the_snippet_still_runs():
    df = patients()
    df["patient"] = df.patient.map("p{}".format).where(df.index % 50 > 0)
    report = cvaudit.audit(None, *split_off(df, "label"), cv=SHUFFLED, groups="patient")
    assert finding(report, "group-overlap").evidence["overlapping_rows"] == 980
    assert "There is no patient for rows 0, 50, 100, 150 and 16 more" in " ".join(repr(report).split())
    assert keeps_whole(run_snippet(report.recommendation.code, df, "label"), df.patient.fillna(""))


def test_a_class_in_few_groups_limits_the_folds():
    group = np.repeat(np.arange(20), 10)
    df = noise(200).assign(g=group, y=np.isin(group, [2, 9, 15]).astype(int))
    report = cvaudit.audit(None, *split_off(df, "y"), cv=StratifiedGroupKFold(5), groups="g")
    imbalance = finding(report, "class-imbalance")
    assert "folds" in imbalance.message and "at most 3" in imbalance.fix
    folds = run_snippet(report.recommendation.code, df, "y")
    assert len(folds) == 3 and all(df.y[test].nunique() == 2 for _, test in folds)


def test_single_class_group_folds_are_only_a_note():
    report = cvaudit.audit(
        None, *split_off(patients(count=30), "label"), cv=LeaveOneGroupOut(), groups="patient"
    )
    assert finding(report, "class-imbalance").severity == "note"
    assert report.ok


def test_reports_hold_no_identifier():
    df = patients()
    df["patient"] = pd.Categorical(df.patient.map("SECRET-{}".format))
    report = cvaudit.audit(None, *split_off(df, "label"), cv=SHUFFLED, groups="patient")
    assert "SECRET" not in report.to_json() + report.to_html() + repr(report)


@pytest.mark.parametrize("groups", ["patient", None])
def test_a_stray_class_is_a_finding_beside_the_group_splitter(groups):
    df = patients()
    df.loc[3, "label"] = 2
    report = cvaudit.audit(None, *split_off(df, "label"), cv=SHUFFLED, groups=groups)
    advice = report.recommendation
    assert advice.verified and advice.remaining == ["class-imbalance"] and "5" in advice.splitter
    assert keeps_whole(run_snippet(advice.code, df, "label"), df.patient)


def test_a_long_tail_of_classes_gets_group_folds():
    user = np.arange(8000) // 4
    labels = np.char.add("c", np.random.default_rng(0).zipf(1.3, 2000)[user].astype(str))
    df = noise(8000).assign(user=user, y=labels)
    advice = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED, groups="user").recommendation
    assert advice.splitter == "GroupKFold(n_splits=5)" and advice.remaining == ["class-imbalance"]


def test_negative_positions_count_from_the_end():
    df = noise(3000).assign(y=np.arange(3000) % 2)
    cv = [(np.arange(1500), np.arange(-1500, 0)), (np.arange(-1500, 0), np.arange(1500))]
    assert cvaudit.audit(None, *split_off(df, "y"), cv=cv).ok
    assert "broken-folds" in rules(cvaudit.audit(None, *split_off(df, "y"), cv=[([0, -1], [2999])]))
