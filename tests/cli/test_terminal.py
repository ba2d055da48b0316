"""The text that a person reads."""

import io
import re
import sys

import pytest
from report_cases import CASES, write_project
from support import SHUFFLED_SPEC, panel, run_snippet

from cvaudit.demo import patients
from cvaudit.knowledge import pages

AUDIT = ("check", "t.csv", "--target", "label", "--cv", SHUFFLED_SPEC, "--groups")


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.fixture
def on_terminal(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def call(*arguments, encoding="utf-8"):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", terminal := Terminal(io.BytesIO(), encoding))
            assert cli(*arguments).status < 2
        return terminal.buffer.getvalue().decode(encoding)

    return call


def uncoloured(text):
    return re.sub("\x1b\\[[0-9;]*m", "", text)


@pytest.mark.parametrize("output_format", ["text", "concise"])
def test_colour_is_for_a_terminal_without_no_color(cli, on_terminal, monkeypatch, output_format):
    patients().to_csv("t.csv", index=False)
    arguments = (*AUDIT, "patient", "--output-format", output_format)
    piped, coloured = cli(*arguments).out, on_terminal(*arguments)
    assert "\x1b" not in piped and "\x1b[1;31mDo not trust this score\x1b[0m" in coloured
    monkeypatch.setenv("NO_COLOR", "1")
    assert on_terminal(*arguments) == uncoloured(coloured)
    assert uncoloured(coloured).split() == piped.split()


def test_prose_is_wrapped_and_the_snippet_runs_as_pasted(cli, on_terminal):
    (df := panel()).to_csv("t.csv", index=False)
    arguments = ("check", "t.csv", "--target", "y", "--time", "date", "--no-groups")
    code = cli(*arguments, "--output-format", "json").json["audits"][0]["recommendation"]["paste"]
    code = code.replace("\n\n", "\n")
    before, snippet, after = uncoloured(on_terminal(*arguments)).partition(f"\n{code}")
    assert before.startswith("Do not trust")
    assert max(map(len, (before + after).splitlines())) < 60 < max(map(len, snippet.splitlines()))
    run_snippet(snippet, df, "y")


def test_a_terminal_that_lacks_a_letter_gets_a_snippet_that_still_runs(on_terminal):
    (df := patients().rename(columns={"patient": "患者"})).to_csv("t.csv", index=False)
    shown = on_terminal(*AUDIT, "患者", encoding="cp1252")
    run_snippet(re.search(r"^import pandas.*?^cv = .*?$", shown, re.DOTALL | re.MULTILINE)[0], df, "label")


def test_the_demo_opens_with_the_reported_and_the_honest_score(cli):
    verdict, scores, *_ = cli("demo").out.splitlines()
    measured = CASES["patients"]().measurement
    assert verdict.startswith("Do not trust")
    assert f"{measured.proposed:.3f}" in scores and f"{measured.recommended:.3f}" in scores


def test_control_characters_are_spelled_out(cli):
    name = "id\x1b[2J\x07\u202e"
    patients().rename(columns={"patient": name}).to_csv("t.csv", index=False)
    shown = cli(*AUDIT, name).out
    assert r"id\x1b[2J\x07\u202e" in shown and shown.replace("\n", "").isprintable()


def test_each_unchecked_rule_is_named_and_each_reason_is_given_once():
    report = CASES["clean"]()
    first, *_, coverage = report.to_text(verbose=True).split("\n\n")
    assert first.startswith("No fault found") and repr(report) == "No fault found.\n"
    entries = [*report.not_checked, *report.audits[0].not_applicable]
    assert all(entry.rule in coverage and coverage.count(entry.reason) == 1 for entry in entries)
    assert f"{len(report.audits[0].passed)} rules passed:" in coverage


def test_the_verdict_is_no_all_clear_when_something_was_not_done(cli, tmp_path):
    write_project(tmp_path)
    assert cli("check", "sound.py").out.startswith("Nothing to check")
    assert cli("check", "sound.py", "broken.py").out.startswith("Partly checked: the audit is incomplete")
    (tmp_path / "scored.py").write_text("from sklearn import *\ncross_val_score(SVC(), X, y)\n")
    shown = cli("check", "sound.py", "scored.py", "leaky.ipynb").out
    assert shown.startswith("Do not trust these scores: 1 error, with faults in 1 of 2 files.")
    assert "leaky.ipynb:cell 2:1: fitted here: X = SelectKBest" in shown


@pytest.mark.parametrize("name", pages.rule_names())
def test_a_rule_is_explained_in_full(cli, name):
    shown = " ".join(cli("rule", name).out.split())
    assert " ".join(re.sub("```.*|^## ", "", pages.rule(name).body, flags=re.MULTILINE).split()) in shown


@pytest.mark.parametrize("command", [(), ("check",), ("rule",), ("demo",)])
def test_help_has_examples(cli, command):
    assert re.search(r"Examples?:\n +cvaudit ", cli(*command, "--help").out)
