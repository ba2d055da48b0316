import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold
from support import SHUFFLED, alarms, finding, keeps_whole, run_snippet, split_off

import cvaudit


def visits(seed=0, patients=60, sites=6, site_effect=0.0, even=True):
    """Rows lie in visits, visits in patients, and patients in sites. The target belongs to the patient."""
    generator = np.random.default_rng(seed)
    visits_each = np.full(patients, 4) if even else generator.integers(2, 7, patients)
    patient_of_visit = np.repeat(np.arange(patients), visits_each)
    visit = np.repeat(
        np.arange(len(patient_of_visit)), 3 if even else generator.integers(2, 6, visits_each.sum())
    )
    patient = patient_of_visit[visit]
    site = generator.permutation(patients) % sites
    profile = generator.normal(size=(patients, 3)) + site_effect * generator.normal(size=(sites, 3))[site]
    values = profile[patient] + 0.3 * generator.normal(size=(visit.max() + 1, 3))[visit]
    df = pd.DataFrame(values + 0.1 * generator.normal(size=values.shape)).add_prefix("x")
    level = generator.normal(size=patients) + site_effect * generator.normal(size=sites)[site]
    df = df.assign(
        visit_id=[f"V{n:04}" for n in generator.permutation(visit.max() + 1)[visit]],
        patient=[f"P{n:03}" for n in patient],
        site=[f"S{n}" for n in site[patient]],
        y=(level > 0).astype(int)[patient],
    )
    return df.sample(frac=1, random_state=seed, ignore_index=True)


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize(
    "names", [{}, {"visit_id": "c1", "patient": "c2", "site": "c3"}], ids=["named", "blind"]
)
@pytest.mark.parametrize("seed", range(3))
def test_the_coarsest_level_that_is_alike_is_held_out(seed, names, even):
    df = visits(seed, even=even).rename(columns=names)
    advice = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED).recommendation
    assert advice.verified and keeps_whole(
        run_snippet(advice.code, df, "y"), df[names.get("patient", "patient")]
    )


def test_the_finer_level_is_the_alternative():
    df = visits()
    (finer,) = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED).recommendation.alternatives
    folds = run_snippet(finer.code, df, "y")
    assert keeps_whole(folds, df.visit_id) and not keeps_whole(folds, df.patient)
    assert finer.reason.startswith("For a new visit_id of a known patient")


def test_a_level_whose_rows_are_not_alike_is_not_held_out():
    df = visits()
    batch = {patient: f"B{number // 3}" for number, patient in enumerate(df.patient.unique())}
    report = cvaudit.audit(None, *split_off(df.assign(batch_id=df.patient.map(batch)), "y"), cv=SHUFFLED)
    assert report.audits[0].groups == ["patient"]


@pytest.mark.parametrize("time", [None, False])
@pytest.mark.parametrize("as_array", [False, True])
def test_declared_groups_do_not_hide_a_coarser_entity(as_array, time):
    df = visits()
    groups = df.visit_id.to_numpy() if as_array else "visit_id"
    report = cvaudit.audit(None, *split_off(df, "y"), cv=GroupKFold(5), groups=groups, time=time)
    assert alarms(report) == [("group-overlap", "warning")]
    assert finding(report, "group-overlap").columns[0] == "patient"
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), df.patient)


def test_one_finding_when_both_levels_are_split():
    df = visits()
    report = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED, groups="visit_id")
    assert alarms(report) == [("group-overlap", "error")]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), df.patient)


def test_visit_numbers_stand_in_for_no_patient():
    df = visits().drop(columns="visit_id")
    df["visit"] = df.groupby("patient").cumcount()
    report = cvaudit.audit(None, *split_off(df, "y"), cv=GroupKFold(4), groups="visit")
    assert alarms(report) == [("group-overlap", "warning")]


@pytest.mark.parametrize("name", ["site", "hospital_id"])
def test_a_handful_of_sites_is_a_note_and_is_not_held_out(name):
    df = visits(patients=120, site_effect=2).rename(columns={"site": name})
    declared = cvaudit.audit(None, *split_off(df, "y"), cv=GroupKFold(5), groups="patient")
    assert declared.ok and finding(declared, "group-overlap").columns == [name]
    inferred = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED)
    assert inferred.audits[0].groups == ["patient"]
    assert not keeps_whole(run_snippet(inferred.recommendation.code, df, "y"), df[name])


def test_a_handful_of_patients_is_held_out():
    df = visits(patients=8, sites=1).drop(columns="site")
    report = cvaudit.audit(None, *split_off(df, "y"), cv=GroupKFold(5), groups="visit_id")
    assert ("group-overlap", "warning") in alarms(report)
