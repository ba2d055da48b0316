import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    LeaveOneOut,
    StratifiedKFold,
    StratifiedShuffleSplit,
)
from support import SHUFFLED, alarms, finding, noise, rules

import cvaudit

RULE = "noisy-estimate"
CANCER = load_breast_cancer(return_X_y=True)
HOLD_OUT = StratifiedShuffleSplit(1, test_size=0.2, random_state=0)
ROWS = 15_000
COIN = np.random.default_rng(1).integers(2, size=ROWS)


def audit(y, cv, **options):
    return cvaudit.audit(None, noise(len(y)), y, cv=cv, select=[RULE], **({"groups": False} | options))


def test_one_small_hold_out_is_a_note():
    report = cvaudit.audit(None, *CANCER, cv=HOLD_OUT)
    assert report.verdict == "passed" and "114 rows" in finding(report, RULE).message
    assert report.recommendation.verified and report.recommendation.cv.get_n_splits() == 5


@pytest.mark.parametrize("folds", [3, 5, 10, 20])
def test_the_clean_control_is_silent(folds):
    assert not cvaudit.audit(None, *CANCER, cv=StratifiedKFold(folds, shuffle=True, random_state=0)).findings


@pytest.mark.parametrize(
    ("cv", "words"),
    [(StratifiedKFold(2, shuffle=True, random_state=0), "pessimistic"), (LeaveOneOut(), "569 fits")],
)
def test_a_poor_number_of_folds_gets_advice(cv, words):
    report = cvaudit.audit(None, *CANCER, cv=cv)
    assert report.ok and words in finding(report, RULE).message


def test_a_large_hold_out_passes():
    assert not audit(COIN, HOLD_OUT).findings


@pytest.mark.parametrize(("rows", "warns"), [(245, True), (250, False)])
def test_a_hold_out_warns_below_fifty_rows(rows, warns):
    assert alarms(audit(COIN[:rows], HOLD_OUT)) == [(RULE, "warning")] * warns


@pytest.mark.parametrize(("held_out", "warns"), [(4, True), (5, False)])
def test_a_hold_out_warns_below_five_groups(held_out, warns):
    cv = GroupShuffleSplit(1, test_size=held_out, random_state=0)
    assert alarms(audit(COIN[:600], cv, groups=np.arange(600) % 20)) == [(RULE, "warning")] * warns


@pytest.mark.parametrize(
    ("scoring", "words"), [("recall", "20 of them positive"), ("roc_auc", "rarest class"), (None, "too few")]
)
def test_a_rare_class_makes_a_large_hold_out_small(scoring, words):
    rare = (np.arange(ROWS) % 150 == 0).astype(int)
    assert words in finding(audit(rare, HOLD_OUT, scoring=scoring), RULE).message


def test_groups_count_for_less_only_when_they_share_a_target():
    groups, cv = np.arange(ROWS) // 10, GroupShuffleSplit(1, test_size=0.3, random_state=0)
    assert "450 groups" in finding(audit(COIN[groups], cv, groups=groups), RULE).message
    assert not audit(COIN, cv, groups=groups).findings


def test_few_groups_and_few_rows_are_notes():
    report = audit(COIN[:600], GroupKFold(3), groups=np.arange(600) % 6)
    assert report.ok and "6 groups" in finding(report, RULE).message
    assert RULE in rules(audit(COIN[:40], SHUFFLED))


def test_two_times_leave_one_fold_to_recommend():
    report = cvaudit.audit(None, noise(90), COIN[:90], cv=SHUFFLED, time=np.arange(90) // 45)
    assert report.recommendation.verified and report.recommendation.remaining == [RULE]
