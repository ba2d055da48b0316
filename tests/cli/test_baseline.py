"""Accepting today's findings, and pointing out what no longer dismisses anything."""

import json
from pathlib import Path

import pytest
import scripts
from report_cases import CELLS
from support import SHUFFLED_SPEC

WRITE, READ = ("--write-baseline", "known.json"), ("--baseline", "known.json")
IRIS = "X, y = datasets.load_iris(return_X_y=True)\n"
SELECT = 'X = SelectKBest(k=2).fit_transform(X[y != "P0042"], y)\n'
SCORED = "cross_val_score(GaussianNB(), X, y, cv=stratified)\n"
LEAKY = IRIS + SELECT + SCORED


def entries():
    return json.loads(Path("known.json").read_text())["findings"]


def test_old_findings_are_accepted_and_a_new_one_fails(cli):
    scripts.write(LEAKY, "old.py")
    assert cli("check", ".", *WRITE).status == 0
    done = cli("check", ".", *READ, "--no-data")
    assert done.status == 0 and done.out == "Partly checked: 1 finding accepted by the baseline.\n"
    scripts.write(LEAKY, "new.py")
    report = cli("check", ".", *READ, "--output-format", "json").json
    assert [finding["path"] for finding in report["findings"]] == ["new.py"]
    assert [(each["path"], each["by"]) for each in report["dismissed"]] == [("old.py", "baseline")]


def test_an_entry_accepts_one_finding(cli):
    scripts.write(LEAKY)
    cli("check", ".", *WRITE)
    scripts.write(LEAKY * 2)
    assert len(cli("check", ".", *READ, "--output-format", "json").json["findings"]) == 1


def test_an_entry_survives_moved_and_reformatted_lines_and_another_folder(cli, monkeypatch):
    Path("src").mkdir()
    scripts.write(LEAKY, "src/train.py")
    cli("check", ".", *WRITE)
    wrapped = "X = SelectKBest(k=2).fit_transform(\n    X[y != 'P0042'],  # why not\n    y,\n)\n"
    scripts.write(f"import os\n\n{IRIS}{wrapped}{SCORED}", "src/train.py")
    monkeypatch.chdir("src")
    assert cli("check", "train.py", "--baseline", "../known.json").status == 0


def test_an_entry_survives_reordered_cells(cli):
    def write(*sources):
        cells = [{"cell_type": "code", "source": source} for source in sources]
        Path("n.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))

    write(*CELLS, "import os")
    cli("check", ".", *WRITE)
    write("import os", *CELLS)
    assert cli("check", ".").status == 1 and cli("check", ".", *READ).status == 0


def test_the_file_is_sorted_with_a_line_a_finding_and_holds_no_literal(cli):
    for name in ("b.py", "a.py"):
        scripts.write(LEAKY, name)
    cli("check", "b.py", "a.py", *WRITE)
    text = Path("known.json").read_text()
    assert [entry["path"] for entry in entries()] == ["a.py", "b.py"] and len(text.splitlines()) == 7
    assert "SelectKBest(k=...)" in text and "P0042" not in text
    cli("check", ".", *WRITE)
    assert Path("known.json").read_text() == text


def test_tables_runs_and_code_share_one_file(cli):
    scripts.patients().to_csv("t.csv", index=False)
    scripts.write(LEAKY, "old.py")
    scripts.write(f'df = pd.read_csv("t.csv")\nX, y = df[list("abcde")], df.y\n{SCORED}')
    table = ("t.csv", "--target", "y", "--cv", SHUFFLED_SPEC)
    commands = [("check", table), ("run", ["train.py"]), ("check", ["old.py"])]
    for command, rest in commands:
        assert cli(command, *WRITE, *rest).status == 0
    assert "P00" not in Path("known.json").read_text() and len(entries()) == 3
    for command, rest in commands:
        done = cli(command, *READ, *rest)
        assert done.status == 0 and "notice" not in done.out and "Recommended" not in done.out
    assert cli("check", *READ, *table, "--groups", "patient").status == 1  # now an error, and no warning


def test_entries_that_no_longer_match_are_pointed_out_and_then_removed(cli):
    for name in ("fixed.py", "gone.py", "other.py"):
        scripts.write(LEAKY, name)
    cli("check", ".", *WRITE)
    scripts.write(IRIS + SCORED, "fixed.py")
    Path("gone.py").unlink()
    done = cli("check", "fixed.py", *READ)
    assert done.status == 0 and done.out.count("no longer matches") == 2 and "other.py" not in done.out
    assert "fixed.py" not in cli("check", "fixed.py", *READ, "--no-data", "--ignore", "fit-outside-folds").out
    cli("check", "fixed.py", *WRITE)
    assert [entry["path"] for entry in entries()] == ["other.py"]


def test_the_configuration_names_the_baseline(cli):
    scripts.write(LEAKY)
    Path("pyproject.toml").write_text('[tool.cvaudit]\nbaseline = "known.json"\n')
    assert "--write-baseline" in cli("check").err
    assert cli("check", *WRITE).status == 0 and cli("check").status == 0


@pytest.mark.parametrize(
    ("text", "option", "words"),
    [
        ("<<<<<<< HEAD", READ, "cannot be read"),
        ('{"cvaudit_baseline": 1, "findings": [{"path": "a.py"}]}', READ, "cannot be read"),
        ('{"cvaudit_baseline": 2, "findings": []}', READ, "another version"),
        ('{"name": "mine"}\n', WRITE, "not a baseline"),
    ],
)
def test_another_file_is_refused_and_left_alone(cli, text, option, words):
    Path("known.json").write_text(text)
    done = cli("check", scripts.write(LEAKY), *option)
    assert done.status == 2 and words in done.err and Path("known.json").read_text() == text


@pytest.mark.parametrize(
    ("comment", "words"),
    [
        ("ignore[fit-outside-fold]", "Did you mean 'fit-outside-folds'?"),
        ("ignore[fit-outside-folds]", "no such finding here"),
        ("ignore", "dismisses nothing"),
    ],
)
def test_a_comment_that_dismisses_nothing_is_pointed_out(cli, comment, words):
    name = scripts.write(f"{IRIS}{SCORED.strip()}  # cvaudit: {comment}  # here")
    done = cli("check", name, "--no-data")
    assert done.status == 0 and f"train.py:{scripts.marked()[0]}: " in done.out and words in done.out
    assert words in cli("check", name, "--no-data", "--output-format", "json").json["notices"][0]["message"]


def test_a_comment_for_a_rule_that_did_not_look_is_left_alone(cli):
    name = scripts.write(f"{IRIS}{SCORED.strip()}  # cvaudit: ignore[duplicate-overlap, refit-on-test]")
    assert "notice" not in cli("check", name, "--ignore", "refit-on-test").out
