"""What an output may replace, and how the command line gets on with shells and pipes."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from support import random_walk

import cvaudit
from cvaudit.demo import patients

TABLE = ["--target", "label", "--groups", "patient", "--select", "group-overlap"]
# How the page of release 0.1.0 starts.
RELEASED_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-nle1bQ='">
<title>Do not trust this score: a.csv · cvaudit</title>
<link rel="icon" href="data:,">
"""


@pytest.fixture(autouse=True)
def files(cli):
    patients().to_csv("rows.csv", index=False)
    Path("a.py").write_text("print('ran')\n")


@pytest.mark.parametrize(
    ("name", "content", "arguments"),
    [
        ("b.py", "B = 2", ["check", "--html", "b.py", "a.py"]),
        ("__init__.py", "", ["check", "--html", "__init__.py", "a.py"]),
        ("d.csv", "a,b\n1,2\n", ["run", "--html", "d.csv", "a.py"]),
        ("f.csv", "row,fold\n0,1\n", ["check", "a.py", "--html", "f.csv"]),
        ("index.html", "<!doctype html>\n<title>Notes · cvaudit</title>\n", ["check"]),
        ("cvaudit-demo.html", "mine", ["demo"]),
        ("f.csv", "row,fold,label\n0,1,1\n", ["check", "rows.csv", *TABLE, "--write-folds", "f.csv"]),
        ("f.csv", "row,fold,group\n0,1,Ann\n", ["check", "rows.csv", *TABLE, "--write-folds", "f.csv"]),
        ("f.csv", "row,fold\n0,1\n", ["check", "f.csv", "--write-folds", "f.csv"]),
        ("f.parquet", "damaged", ["check", "rows.csv", *TABLE, "--write-folds", "f.parquet"]),
    ],
)
def test_another_file_is_kept_and_no_work_starts(cli, name, content, arguments):
    Path("pyproject.toml").write_text('[tool.cvaudit]\nhtml = "index.html"\n')
    Path(name).write_text(content, encoding="utf-8")
    done = cli(*arguments)
    assert (done.status, done.out) == (2, "") and f"Cannot write {name}" in done.err
    assert Path(name).read_text(encoding="utf-8") == content


@pytest.mark.parametrize("content", ["", RELEASED_PAGE, RELEASED_PAGE.replace("\n", "\r\n")])
def test_a_page_replaces_an_empty_file_or_an_earlier_page(cli, content):
    Path("r.html").write_bytes(content.encode())
    assert [cli("check", "a.py", "--html", "r.html").status for _ in range(2)] == [0, 0]
    assert "</html>" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["f.csv", "f.TSV", "f.parquet", "f"])
def test_folds_replace_earlier_folds(cli, name):
    random_walk().to_csv("walk.csv", index=False)
    forward = ["walk.csv", "--target", "y", "--time", "date", "--select", "future-in-training"]
    for audit in (forward, ["rows.csv", *TABLE], forward):
        assert cli("check", *audit, "--write-folds", name, "--fail-on", "never").status == 0


@pytest.mark.parametrize(
    "name", ["parts/f.parquet", "link/f.csv", "own.parquet", "f.xlsx", "f.csv.gz", "f.json", "f.pkl", "."]
)
def test_folds_are_refused(cli, name):
    Path("parts").mkdir()
    Path("link").symlink_to("parts")
    for table in ("parts/0.parquet", "own.parquet"):
        patients().to_parquet(table)
    before = set(Path().rglob("*"))
    done = cli("check", "parts", *TABLE, "--write-folds", name)
    assert (done.status, done.out) == (2, "") and set(Path().rglob("*")) == before
    assert "patient" in pd.read_parquet("own.parquet")


def test_a_file_that_the_script_makes_meanwhile_is_kept(cli):
    Path("a.py").write_text("import pathlib; pathlib.Path('out.html').write_text('results')")
    done = cli("run", "--html", "out.html", "a.py")
    assert done.status == 2 and done.out and Path("out.html").read_text() == "results"


@pytest.mark.parametrize(("own", "other"), [("to_html", "to_json"), ("to_json", "to_html")])
def test_a_report_in_python_replaces_only_its_own_kind(own, other):
    report = cvaudit.Report()
    getattr(report, own)("saved")
    text = getattr(report, own)(Path("saved"))
    for method, path in ((other, "saved"), (own, "rows.csv")):
        with pytest.raises(cvaudit.InputError, match="that cvaudit wrote"):
            getattr(report, method)(path)
    assert Path("saved").read_text(encoding="utf-8") == text


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize(("fail_on", "status"), [("never", 0), ("warning", 1)])
def test_a_closed_pipe_changes_neither_the_status_nor_the_page(command, fail_on, status):
    Path("a.py").write_text(
        "def unused(X):\n"
        "    from sklearn.model_selection import train_test_split\n"
        "    from sklearn.preprocessing import StandardScaler\n"
        "    train, test = train_test_split(StandardScaler().fit_transform(X))\n"
        "print('buffered')\n"
    )
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "cvaudit", command, "--fail-on", fail_on, "--html", "r.html", "a.py"],
        stdout=writer,
        stderr=writer,
        env=os.environ | {"PYTHONUNBUFFERED": ""},
    )
    os.close(writer)
    assert done.returncode == status and Path("r.html").exists()


def test_on_windows_globs_are_expanded_for_check_but_not_for_a_script(cli, monkeypatch):
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    Path("a.py").write_text("import sys; print(sys.argv[1:])")
    assert cli("run", "a.py", "*.csv", "~", "$PATH").out.startswith("['*.csv', '~', '$PATH']")
    assert cli("check", "*.py", "--output-format", "json").json["files"] == ["a.py"]


def test_the_pytest_plugin_needs_nothing_that_old_pytest_lacks():
    # pluggy 1.0 has no `wrapper=`, and pytest 6 exports none of the classes in the annotations.
    code = (
        "import sys, types\n"
        "sys.modules['pytest'] = types.SimpleNamespace(hookimpl=lambda hookwrapper: lambda hook: hook)\n"
        "import cvaudit.pytest_plugin"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
