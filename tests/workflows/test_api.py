import inspect
import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, LeavePOut, RepeatedKFold, cross_val_score
from support import SHUFFLED, alarms, finding, noise, split_off

import cvaudit
from cvaudit.demo import patients
from cvaudit.knowledge import pages

Y = np.arange(100) % 2


def test_every_argument_of_cross_val_score_is_accepted():
    assert set(inspect.signature(cross_val_score).parameters) <= set(
        inspect.signature(cvaudit.audit).parameters
    )


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X,
        pl.from_pandas,
        np.asarray,
        lambda X: np.asarray(X).reshape(-1, 5, 1),
        lambda X: X.to_numpy().tolist(),
        sparse.csr_matrix,
        lambda X: [f"reading {value}" for value in X.x0],
    ],
)
def test_every_form_of_X(form):
    df = patients()
    X = form(df.drop(columns=["patient", "label"]))
    report = cvaudit.audit(None, X, df.label.tolist(), cv=SHUFFLED, groups=pl.Series(df.patient.tolist()))
    assert report.complete and alarms(report) == [("group-overlap", "error")]


def test_every_rule_ends_in_one_state():
    report = cvaudit.audit(None, *split_off(patients(), "label"), cv=SHUFFLED, groups="patient")
    (audit,) = report.audits
    listed = (audit.findings, audit.not_checked, audit.not_applicable)
    ended = [*audit.passed, *(rule for entries in listed for rule in {entry.rule for entry in entries})]
    assert sorted(ended) == list(pages.rule_names())
    assert "fit-outside-folds" in {entry.rule for entry in audit.not_checked}


def test_the_callers_objects_are_left_as_they_were():
    X, y = split_off(patients(), "label")
    model, cv = LogisticRegression(), KFold(5, shuffle=True, random_state=np.random.RandomState(1))
    before = X.copy(), pickle.dumps((model, cv, np.random.get_state()))
    for splitter in (cv, KFold(5, shuffle=True)):
        report = cvaudit.audit(model, X, y, cv=splitter, groups="patient")
        assert finding(report, "unstable-folds").severity == "note"
    assert X.equals(before[0]) and pickle.dumps((model, cv, np.random.get_state())) == before[1]


def test_a_generator_is_not_used_up_in_silence():
    X = noise(100)
    pairs = SHUFFLED.split(X)
    report = cvaudit.audit(None, X, Y, cv=pairs)
    assert "generator" in finding(report, "unstable-folds").message
    assert len(cross_val_score(LogisticRegression(), X, Y, cv=report.recommendation.cv)) == 5
    assert alarms(cvaudit.audit(None, X, Y, cv=pairs)) == [("broken-folds", "error")]


def test_any_object_with_split_is_judged_by_its_folds():
    class Halves:
        def split(self, X, y=None, groups=None):
            mask = np.random.random(len(X)) < 0.5
            return [(mask, ~mask), (~mask, mask)]

    report = cvaudit.audit(None, *split_off(patients(), "label"), cv=Halves(), groups="patient")
    assert alarms(report) == [("group-overlap", "error")] and finding(report, "unstable-folds")


@pytest.mark.parametrize(
    ("pair", "fault"),
    [
        ((range(60), range(50, 100)), "10 rows on both sides"),
        ((range(60), []), "an empty validation part"),
        ((range(60), range(60, 101)), "outside 0 to 99"),
        (([0.5, 1.5], [3]), "not a list of row positions"),
    ],
)
def test_broken_folds(pair, fault):
    report = cvaudit.audit(None, noise(100), Y, cv=[pair])
    assert alarms(report) == [("broken-folds", "error")] and fault in report.findings[0].message
    assert report.recommendation.verified and not report.recommendation.unchanged


@pytest.mark.parametrize(
    ("rows", "cv", "total"),
    [
        (30_000, LeaveOneOut(), 30_000),
        (569, LeavePOut(2), 161_596),
        (100, RepeatedKFold(n_repeats=10**6, random_state=0), 5_000_000),
    ],
)
def test_a_stated_sample_of_very_many_folds(rows, cv, total):
    report = cvaudit.audit(None, noise(rows), np.arange(rows) % 2, cv=cv, select=["broken-folds"])
    assert f"of the {total:,} folds was audited" in report.to_text(verbose=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": np.arange(120)}, "groups has 120 values, but X has 100 rows"),
        ({"y": Y[:-1]}, "y has 99 values"),
        ({"y": np.where(Y, np.nan, 1)}, "missing in 50 rows"),
        ({"y": np.ones(100, dtype=int)}, "one class"),
        ({"time": "x11"}, "Did you mean 'x1'"),
        ({"cv": GroupKFold()}, "needs groups"),
        ({"cv": "KFold"}, "cv must be"),
        ({"cv": 1}, "at least 2"),
        ({"cv": [1, 2]}, "not a pair"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"estimator": "model"}, "must be an estimator"),
        ({"select": ["group-overlp"]}, "Did you mean 'group-overlap'"),
    ],
)
def test_bad_input_gets_one_clear_error(arguments, message):
    with pytest.raises(cvaudit.InputError, match=message):
        cvaudit.audit(**{"estimator": None, "X": noise(100), "y": Y} | arguments)


def test_a_crashed_rule_is_no_pass(monkeypatch):
    monkeypatch.setattr("cvaudit.checks.data.sorted_folds._positional_within", lambda facts: 1 / 0)
    report = cvaudit.audit(None, noise(100), Y, cv=SHUFFLED)
    assert report.exit_status() == 2 and not report.ok and not report.recommendation.verified


def test_the_reports_outputs(tmp_path):
    report = cvaudit.audit(None, *split_off(patients(), "label"), cv=SHUFFLED, groups="patient")
    report.to_html(tmp_path / "report.html")
    assert "group-overlap" in (tmp_path / "report.html").read_text(encoding="utf-8")
    document = json.loads(report.to_json())
    assert document["schema"] == 1 and document["audits"][0]["groups"] == ["patient"]
    with pytest.raises(cvaudit.FindingsError, match="group-overlap"):
        report.raise_for_findings()
    report.raise_for_findings(fail_on="never")


def test_a_sound_splitter_without_a_seed_is_given_one():
    advice = cvaudit.audit(None, noise(100), Y, cv=KFold(4, shuffle=True)).recommendation
    assert advice.verified and advice.splitter == "KFold(n_splits=4, shuffle=True, random_state=0)"


def test_an_array_of_groups_is_named_after_its_column():
    X, y = split_off(patients(), "label")
    report = cvaudit.audit(None, X, y, cv=SHUFFLED, groups=X.patient.to_numpy())
    assert 'groups = df["patient"]' in report.recommendation.code


def test_counts_are_no_classes():
    generator = np.random.default_rng(0)
    tasks = [
        cvaudit.audit(None, noise(600), y, cv=SHUFFLED).audits[0].task
        for y in (generator.poisson(3, 600), generator.integers(10, size=600))
    ]
    assert tasks == ["regression", "classification"]
