"""Folds that imitate the real test rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from support import (
    SHUFFLED,
    SHUFFLED_SPEC,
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
from cvaudit.demo import patients

UNLIKE = ("unlike-test", "warning")


def audit(train, test, cv=SHUFFLED, **options):
    report = cvaudit.audit(None, *split_off(train, "y"), cv=cv, test=test.drop(columns="y"), **options)
    assert report.complete, report.not_checked
    return report


def dialogues():
    """Nothing but the test rows shows that c0 matters."""
    random = np.random.default_rng(0)
    which = random.permutation(np.repeat(np.arange(60), random.integers(7, 21, 60)))
    df = noise(len(which)).assign(c0=which, y=random.integers(2, size=len(which)))
    return df[which < 45], df[which >= 45]


def robots():
    random = np.random.default_rng(0)
    df = noise(800).assign(robot=random.choice(list("abcdef"), 800), y=random.integers(2, size=800))
    return df[:600], df[600:]


def test_new_entities_in_the_test_file(cli):
    train, test = dialogues()
    train.to_csv("train.csv", index=False)
    test.drop(columns="y").to_csv("test.csv", index=False)
    options = ["check", "train.csv", "--target", "y", "--test", "test.csv", "--output-format", "json"]
    report = cli(*options, "--cv", SHUFFLED_SPEC).json
    alarming = [(f["rule"], f["columns"]) for f in report["findings"] if f["severity"] != "note"]
    assert alarming == [("group-overlap", ["c0"])]
    assert keeps_whole(run_snippet(report["audits"][0]["recommendation"]["code"], train, "y"), train["c0"])
    assert audit(train, test, GroupKFold(5), groups="c0").ok


def test_holding_out_entities_that_the_test_rows_share_is_too_strict():
    report = audit(*robots(), GroupKFold(5), groups="robot")
    assert alarms(report) == [UNLIKE] and finding(report, "unlike-test").evidence["direction"] == "stricter"
    assert report.recommendation.verified and "shuffle=True" in report.recommendation.splitter
    assert audit(*robots()).ok


@pytest.mark.parametrize("dropped", [[], ["patient"]])
def test_the_test_rows_outrank_a_guess(dropped):
    df = patients().rename(columns={"label": "y"}).drop(columns=dropped)
    assert not audit(df[:800], df[800:]).ok
    df = df.sample(frac=1, random_state=0)
    assert audit(df[:800], df[800:]).ok


def test_the_test_rows_contradict_a_dismissal():
    train, test = dialogues()
    report = audit(train, test, groups=False)
    assert alarms(report) == [UNLIKE] and finding(report, "unlike-test").evidence["direction"] == "looser"
    assert keeps_whole(run_snippet(report.recommendation.code, train, "y"), train["c0"])
    df = random_walk()
    assert alarms(audit(df[:300], df[300:], time=False, groups=False)) == [UNLIKE]


def test_later_test_rows_settle_a_panel():
    df = panel(entities=30, dates=12)
    train, test = df[:300], df[300:]
    report = audit(train, test)
    assert alarms(report) == [("future-in-training", "warning")] and not report.recommendation.alternatives
    assert goes_forward(run_snippet(report.recommendation.code, train, "y"), train["date"])


def test_test_rows_that_are_new_and_later_need_both():
    df = panel(entities=40, dates=30)
    early, known = df["date"] < "2024-01-25", df["store"].str.len() == 3
    train = df[early & known]
    folds = run_snippet(audit(train, df[~early & ~known]).recommendation.code, train, "y")
    assert goes_forward(folds, train["date"]) and keeps_whole(folds, train["store"])


def test_the_gap_before_the_test_rows_is_imitated():
    df = random_walk()
    train = df[:300]
    assert audit(train, df[300:], TimeSeriesSplit(5)).ok
    report = audit(train, df[329:], TimeSeriesSplit(5))
    assert alarms(report) == [UNLIKE] and "30 days" in finding(report, "unlike-test").message
    assert goes_forward(
        run_snippet(report.recommendation.code, train, "y"), train["date"], pd.Timedelta("30D")
    )


@pytest.mark.parametrize("time", [None, "date"])
def test_forward_folds_are_too_strict_for_test_rows_in_between(time):
    df = random_walk()
    test = df.sample(80, random_state=0)
    train = df.drop(test.index)
    assert alarms(audit(train, test, TimeSeriesSplit(5), time=time)) == [UNLIKE]
    assert audit(train, test).ok


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_rows_copied_between_the_files(jitter):
    df = noise(800, 6).assign(y=np.arange(800) % 2)
    test = pd.concat([df[600:], df[:40] + jitter * noise(40, 6, seed=1).assign(y=0)])
    report = audit(df[:600], test)
    assert finding(report, "duplicate-overlap").evidence["copied_test_rows"] == 40
    assert not report.ok and report.recommendation.unchanged
    assert audit(df[:600], df[600:]).ok
