"""The hooks of .pre-commit-hooks.yaml, driven by real pre-commit through real commits."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml
from lint_support import SCRIPT, SOUND, notebook
from pre_commit.clientlib import load_manifest

from cvaudit.demo import patients

MANIFEST = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


@pytest.fixture
def commit(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "PRE_COMMIT_HOME": str(tmp_path / "cache"),
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    (repository := tmp_path / "repository").mkdir()

    def run(*command):
        return subprocess.run(command, cwd=repository, env=environment, capture_output=True, text=True)

    def commit(files):
        for name, text in files.items():
            (repository / name).write_text(text, encoding="utf-8")
        run("git", "add", "--all")
        return run(
            "git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--message", "work"
        )

    # The hooks run from this environment, so that the test needs no network.
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load(MANIFEST.read_text())]
    run("git", "init")
    commit({".pre-commit-config.yaml": yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]})})
    assert run(sys.executable, "-m", "pre_commit", "install").returncode == 0
    return commit


def test_the_manifest_is_valid():
    assert [hook["id"] for hook in load_manifest(str(MANIFEST))] == ["cvaudit", "cvaudit-data"]


def test_a_leaky_commit_is_stopped_and_a_sound_one_passes(commit):
    audit = '[[tool.cvaudit.audit]]\ndata = "rows.csv"\ntarget = "label"\ngroups = "patient"\ncv = "{}"\n'
    leaky = {"a.py": SCRIPT, "b.ipynb": notebook(SCRIPT), "pyproject.toml": audit.format("ShuffleSplit(5)")}
    stopped = commit(leaky | {"rows.csv": patients().to_csv(index=False)})
    assert stopped.returncode == 1
    assert all(text in stopped.stderr for text in ("a.py:5", "b.ipynb:cell 1:5", "group-overlap"))
    passed = commit(
        {"a.py": SOUND, "b.ipynb": notebook(SOUND), "pyproject.toml": audit.format("GroupKFold(5)")}
    )
    assert passed.returncode == 0 and passed.stderr.count("Passed") == 2, passed.stderr


def test_a_clean_commit_passes_before_any_audit_is_configured(commit):
    done = commit({"a.py": SOUND, "new.ipynb": "", "rows.csv": "a,b\n1,2\n"})
    assert done.returncode == 0 and done.stderr.count("Passed") == 2, done.stderr


def test_a_script_is_stopped_for_what_only_its_table_shows(commit, tmp_path):
    script = """\
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, KFold, cross_val_score

df = pd.read_csv("visits.csv")
X, y = df.drop(columns=["patient", "label"]), df["label"]
print(cross_val_score(RandomForestClassifier(), X, y, cv=KFold(5, shuffle=True, random_state=0)))
"""
    stopped = commit({"train.py": script, "visits.csv": patients().to_csv(index=False)})
    assert stopped.returncode == 1 and "[group-overlap]" in stopped.stderr and "train.py:7" in stopped.stderr
    mended = script.replace("KFold(5, shuffle=True, random_state=0)", "GroupKFold(5), groups=df.patient")
    passed = commit({"train.py": mended})
    assert passed.returncode == 0 and "cvaudit_cache" not in passed.stdout, passed.stderr
