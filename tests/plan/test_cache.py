"""The cache saves time, and never changes a result."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import scripts

from cvaudit.workflows import planned_splits

SCRIPT = """\
import yaml
from helper import load
df = load(yaml.safe_load(open("settings.yaml"))["table"])
X, y = StandardScaler().fit_transform(df[["a", "b"]]), df.y  # cvaudit: ignore[fit-outside-folds]
cross_val_score(GaussianNB(), X, y, cv=shuffled)
"""
HELPER = "import pandas as pd\ndef load(path):\n    return pd.read_csv(path)"
CHECK = ("check", "--output-format", "json")


@pytest.fixture(autouse=True)
def project(cli):
    Path("data").mkdir()
    scripts.visits().to_csv("data/visits.csv", index=False)
    scripts.visits().drop_duplicates("patient").to_csv("data/first.csv", index=False)
    Path("settings.yaml").write_text("table: visits.csv")
    Path("helper.py").write_text(HELPER)
    scripts.write(SCRIPT)


def entries():
    return [path for path in Path(".cvaudit_cache").iterdir() if path.name != ".gitignore"]


def test_a_repeat_gives_the_same_report_and_imports_no_pandas():
    command = [sys.executable, "-X", "importtime", "-m", "cvaudit", "check", "-v"]
    first, again = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))
    assert (first.stdout, first.returncode) == (again.stdout, 1) and "[group-overlap]" in again.stdout
    assert " pandas\n" in first.stderr and "pandas" not in again.stderr and "numpy" not in again.stderr


def test_it_holds_no_cells_and_ignores_itself(cli):
    assert cli(*CHECK).out == cli(*CHECK).out
    kept, table = "".join(path.read_text() for path in entries()), scripts.visits()
    assert "group-overlap" in kept and not any(cell in kept for cell in (*table.patient, *map(str, table.a)))
    assert Path(".cvaudit_cache/.gitignore").read_text() == "*\n"


def same_size_and_time():
    path = Path("data/visits.csv")
    before, table = path.stat(), pd.read_csv(path, dtype=str)
    table.assign(patient=[f"Q{n:03}" for n in range(len(table))]).to_csv(path, index=False)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


CHANGES = {
    "the script": lambda: scripts.write(SCRIPT.replace("shuffled", "GroupKFold(), groups=df.patient")),
    "a helper": lambda: Path("helper.py").write_text(HELPER + ".drop_duplicates('patient')"),
    "the settings": lambda: Path("settings.yaml").write_text("table: first.csv"),
    "the table": same_size_and_time,
    "a nearer table": lambda: os.rename("data/first.csv", "visits.csv"),
    "no table": lambda: os.remove("data/visits.csv"),
    "a package for the module": lambda: (
        os.mkdir("helper"),
        Path("helper/__init__.py").write_text("load = 0"),
    ),
    "the configuration": lambda: Path("pyproject.toml").write_text(
        "[tool.cvaudit]\nignore = ['group-overlap']"
    ),
}


@pytest.mark.parametrize("paths", [(), ("train.py",)])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_noticed(cli, change, paths):
    before = cli(*CHECK, *paths).json
    CHANGES[change]()
    assert before != cli(*CHECK, *paths).json == cli(*CHECK, *paths, "--no-cache").json


def test_a_script_that_did_not_change_is_not_audited_again(cli, monkeypatch):
    before = cli(*CHECK).json
    monkeypatch.setattr(planned_splits, "audit_facts", None)
    Path("other.py").write_text("print('hello')")
    assert cli(*CHECK).json["findings"] == before["findings"]


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda text: text[:-9], lambda text: text.replace(b'"warning"', b'"note"')]
)
def test_a_damaged_entry_is_passed_over(cli, damage):
    before = cli(*CHECK)
    for path in entries():
        path.write_bytes(damage(path.read_bytes()))
    assert cli(*CHECK) == before


def test_a_cache_that_cannot_be_written_only_costs_time(cli):
    expected = cli(*CHECK, "--no-cache")
    assert not Path(".cvaudit_cache").exists()
    Path(".cvaudit_cache").write_text("in the way")
    assert cli(*CHECK) == expected
    os.remove(".cvaudit_cache")
    os.symlink("data", ".cvaudit_cache")
    assert cli(*CHECK) == expected and len(os.listdir("data")) == 2


def test_a_table_that_several_scripts_read_is_read_once(cli, monkeypatch):
    scripts.write(SCRIPT.replace("shuffled", "stratified"), "other.py")
    reads, read_csv = [], pd.read_csv
    monkeypatch.setattr(
        pd, "read_csv", lambda *args, **options: reads.append(1) or read_csv(*args, **options)
    )
    assert len(cli(*CHECK).json["audits"]) == 2 and len(reads) == 1
