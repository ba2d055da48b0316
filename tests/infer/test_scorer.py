"""The trained weights, and what is made of their probabilities."""

import csv
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support import SHUFFLED, alarms, finding, noise, random_walk, rules, split_off

import cvaudit
from cvaudit.infer.scorer import Candidate
from cvaudit.knowledge.tables import table


def audit(df, cv=SHUFFLED, **options):
    return cvaudit.audit(None, *split_off(df, "y"), cv=cv, **options)


def with_odds(kind, odds):
    """Give every candidate of one kind these odds."""
    return mock.patch.dict(
        table("weights"), {kind: dict.fromkeys(table("weights")[kind], 0) | {"bias": np.log(odds)}}
    )


def coded():
    return noise(400).assign(code=np.random.default_rng(0).integers(50, size=400), y=noise(400, seed=1)["x0"])


@pytest.mark.parametrize(("odds", "severities"), [(3, ["warning"]), (0.5, ["note"]), (0.2, [])])
@pytest.mark.parametrize(
    ("kind", "rule", "make"),
    [("entity", "group-overlap", coded), ("time", "future-in-training", random_walk)],
)
def test_likely_warns_possible_asks_and_the_rest_is_silence(kind, rule, make, odds, severities):
    with with_odds(kind, odds), with_odds("order", 0.01), with_odds("clusters", 0.01):
        report = audit(make())
    assert [f.severity for f in report.findings if f.rule == rule] == severities


def test_a_question_changes_no_folds_and_can_be_answered():
    with with_odds("entity", 0.5):
        report, waived = audit(coded()), audit(coded(), groups=False)
    asked = finding(report, "group-overlap")
    assert asked.message.startswith("Will the model meet new values of code?")
    assert 'groups="code"' in asked.fix and "groups=False" in asked.fix
    assert alarms(report) == [] and report.recommendation.unchanged and report.audits[0].groups == []
    assert "group-overlap" not in rules(waived)


def test_the_largest_contributions_are_the_explanation():
    candidate = Candidate()
    candidate.kind, candidate.signs = "time", {"date": 1, "in_order": 1, "named": 1, "sorted": 1, "year": 0}
    weights = {"date": 2, "in_order": 3, "named": 0.1, "sorted": -1, "year": 9, "bias": -4.1}
    with mock.patch.dict(table("weights"), {"time": weights}):
        assert candidate.probability == pytest.approx(0.5)
        assert candidate.evidence == "the file is in its order; it holds dates"


@pytest.mark.parametrize("kind", table("signs"))
def test_each_phrase_words_a_sign_that_speaks_for_the_candidate(kind):
    assert [sign for sign in table("signs")[kind] if table("weights")[kind].get(sign, 0) <= 0] == []


def test_the_corpus_lists_each_table_once_with_who_labelled_it():
    with (Path(__file__).parents[2] / "benchmarks/inference/corpus.tsv").open(encoding="utf-8") as file:
        entries = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len({(entry["source"], entry["path"]) for entry in entries}) == len(entries) >= 500
    assert Counter(len(entry["commit"]) for entry in entries).keys() == {0, 40}
    assert {entry["labelled_by"] for entry in entries} == {"model", "data-foundry"}
    assert not any(entry["groups"] or entry["time"] for entry in entries if entry["kind"] == "independent")
