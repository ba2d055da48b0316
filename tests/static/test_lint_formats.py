"""SARIF and GitHub annotations, for code and for tables."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from lint_support import IMPORTS, LEAK, SCRIPT, SPLIT, notebook

from cvaudit.demo import patients

ODD_COLUMN = "id\n::error::x %0A {0} [here](https://example.com)"
ODD_FILE = "a, b: 100%#.py"


def check(cli, output_format):
    Path(ODD_FILE).write_text(SCRIPT)
    Path("b.ipynb").write_text(notebook(IMPORTS, "\n" + LEAK, SPLIT))
    Path("broken.py").write_text("(")
    patients().rename(columns={"patient": ODD_COLUMN}).to_parquet("rows.parquet")
    table = ["rows.parquet", "--target", "label", "--groups", ODD_COLUMN, "--select", "group-overlap"]
    more = ["--cv", "KFold(5, shuffle=True, random_state=0)", "--select", "fit-outside-folds"]
    paths = [Path(ODD_FILE).resolve(), "b.ipynb", "broken.py"]
    return cli("check", *paths, *table, *more, "--output-format", output_format)


def test_sarif(cli):
    document = check(cli, "sarif").json
    (run,) = document["runs"]
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    assert document["version"] == "2.1.0" and "$schema" in document
    assert all(rule[key]["text"] for rule in rules for key in ("shortDescription", "fullDescription", "help"))
    assert [rules[result["ruleIndex"]]["id"] for result in results] == [
        result["ruleId"] for result in results
    ]
    places = [result["locations"][0]["physicalLocation"] for result in results]
    assert [
        (unquote(place["artifactLocation"]["uri"]), place["region"]["startLine"]) for place in places
    ] == [
        ("rows.parquet", 1),
        (ODD_FILE, 5),
        ("b.ipynb", 1),
    ]
    assert not set(places[1]["artifactLocation"]["uri"]) & set(" :#")
    assert results[1]["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 6
    assert results[2]["message"]["text"].startswith("Cell 2, line 2: ")
    assert "{{0}} \\[here\\](https" in results[0]["message"]["text"]
    assert run["invocations"][0]["executionSuccessful"] is False


def test_github_annotations(cli):
    *commands, verdict = check(cli, "github").out.splitlines()
    assert [command.split("::")[1] for command in commands] == [
        "error file=rows.parquet,title=group-overlap",
        "warning file=a%2C b%3A 100%25#.py,line=5,title=fit-outside-folds",
        "warning file=b.ipynb,title=fit-outside-folds",
        "error file=broken.py",
    ]
    assert "%250A" in commands[0] and "b.ipynb:cell 2:2" in commands[2] and "incomplete" in verdict


@pytest.mark.parametrize(
    ("folder", "path"),
    [
        ("repo/src", "a.py"),
        ("repo/docs", "../src"),
        ("repo/docs", "{}/repo/src/a.py"),
        ("repo", "{}/link/src/a.py"),
        (".", "repo/src"),
    ],
)
def test_paths_start_at_the_root_of_the_repository(cli, tmp_path, monkeypatch, folder, path):
    for name in (".git", "src", "docs"):
        Path("repo", name).mkdir(parents=True)
    Path("link").symlink_to("repo")
    Path("repo/src/a.py").write_text(SCRIPT)
    monkeypatch.chdir(folder)
    command = "check", path.format(tmp_path), "--output-format"
    assert cli(*command, "github").out.startswith("::warning file=src/a.py,line=5,")
    assert set(re.findall('"uri": "(.*)"', cli(*command, "sarif").out)) == {"src/a.py"}


@pytest.mark.parametrize(
    ("leaky", "broken", "more"), [(10, 10, ""), (13, 11, "1 more error and 3 more warnings")]
)
def test_annotations_that_github_hides_are_counted(cli, leaky, broken, more):
    for number, code in enumerate([SCRIPT] * leaky + ["("] * broken):
        Path(f"{number}.py").write_text(code)
    out = cli("check", "--output-format", "github").out
    assert re.findall(r"\A::notice .* log has (.*)\.", out) == [more] * bool(more)
    assert out.count("::warning ") == leaky
