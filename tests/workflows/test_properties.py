"""Seeded properties, over small random tables."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as ms
from support import goes_forward, keeps_whole, run_snippet, split_off

import cvaudit
from cvaudit.estimators.splitter_spec import parse_splitter

SPLITTERS = [
    ms.KFold(3),
    ms.KFold(5, shuffle=True, random_state=0),
    ms.ShuffleSplit(3, test_size=0.2, train_size=0.5, random_state=0),
    ms.TimeSeriesSplit(3),
    ms.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
]
splitters = st.sampled_from(SPLITTERS)


@st.composite
def tables(draw):
    rows, generator = draw(st.integers(12, 150)), np.random.default_rng(draw(st.integers(0, 10**6)))
    classes = draw(st.sampled_from([0, 2, 4]))
    labels = (
        generator.choice(classes, rows, p=generator.dirichlet([2] * classes))
        if classes
        else generator.normal(size=rows)
    )
    labels[:2] = 0, 1
    df = pd.DataFrame(
        {
            "id": generator.integers(draw(st.integers(1, 60)), size=rows),
            "day": generator.integers(draw(st.integers(1, 60)), size=rows),
            "x": generator.normal(size=rows),
            "y": labels,
        }
    )
    return df.sort_values(draw(st.sampled_from(list(df)))).reset_index(drop=True)


def verdict(df, cv):
    report = cvaudit.audit(None, *split_off(df, "y"), cv=cv, groups="id", time="day")
    assert report.complete
    return sorted((f.rule, f.severity) for f in report.findings)


@given(tables(), splitters)
def test_overlap_counts_equal_a_brute_force_count(df, cv):
    report = cvaudit.audit(None, *split_off(df, "y"), cv=cv, groups="id", time="day")
    evidence = {f.rule: f.evidence for f in report.findings}
    folds = [(df.iloc[train], df.iloc[test]) for train, test in cv.split(df)]
    shared = sum(value in set(train.id) for train, test in folds for value in test.id)
    later = sum(day > min(test.day) for train, test in folds for day in train.day)
    assert evidence.get("group-overlap", {}).get("overlapping_rows", 0) == shared
    assert evidence.get("future-in-training", {}).get("later_rows", 0) == later


@given(tables(), splitters, st.permutations(range(60)), st.permutations(["id", "day", "x", "y"]))
def test_renaming_ids_and_reordering_columns_changes_no_verdict(df, cv, names, columns):
    renamed = df.assign(id=[f"u{names[value]}" for value in df.id])[columns]
    assert verdict(renamed, cv) == verdict(df, cv)


@pytest.mark.filterwarnings("ignore:The least populated class")
@settings(max_examples=80)
@given(tables(), splitters, st.booleans(), st.sampled_from([None, 0, 2]))
def test_every_verified_recommendation_passes_an_independent_check(df, cv, grouped, gap):
    structure = {"groups": grouped and "id", "time": gap is not None and "day", "gap": gap or None}
    report = cvaudit.audit(None, *split_off(df, "y"), cv=cv, **structure)
    advice = report.recommendation
    assert report.complete and (advice.verified or advice.code is None or advice.remaining)
    if advice.code:
        folds = run_snippet(advice.code, df, "y")
        assert not grouped or keeps_whole(folds, df.id)
        assert gap is None or goes_forward(folds, df.day.rank(method="dense"), gap)
        if report.audits[0].task == "classification" and "class-imbalance" not in advice.remaining:
            assert all(set(df.y[test]) <= set(df.y[train]) for train, test in folds)


PIECES = [
    *(
        "KFold",
        "ShuffleSplit",
        "ForwardSplit",
        "PredefinedSplit",
        "RepeatedKFold",
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
    ),
    *(
        ",",
        ".",
        "*",
        "**",
        "=",
        "5",
        "-1",
        "1e999",
        "None",
        "True",
        "'a'",
        "shuffle=",
        "gap=",
        "\0",
        "\\",
        "lambda:",
    ),
]


@settings(max_examples=400)
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_the_cv_parser_raises_only_our_own_error(spec):
    with contextlib.suppress(cvaudit.InputError):
        parsed = parse_splitter(spec)
        assert parsed is None or isinstance(parsed, int) or hasattr(parsed, "split")
