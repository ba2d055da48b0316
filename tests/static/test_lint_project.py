"""Folders, comments, the configuration, and the choice between code and tables."""

import subprocess
import sys
from pathlib import Path

import pytest
from lint_support import IMPORTS, LEAK, SCRIPT, SOUND, SPLIT, notebook

from cvaudit.demo import patients

JSON = ("--output-format", "json")
AUDIT = '[[tool.cvaudit.audit]]\ndata = "data/patients.csv"\ntarget = "label"\ngroups = "patient"\n'
SHUFFLED = 'cv = "KFold(5, shuffle=True, random_state=0)"\n'


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def found(done):
    return [(finding["path"], finding["rule"]) for finding in done.json["findings"]]


def test_a_folder_is_walked_as_git_and_the_configuration_say(cli, monkeypatch):
    kept = ["a.py", "src/keep.tmp.py", "src/deep/b.py"]
    left = ["x.tmp.py", "build/c.py", "src/deep/local.py", "old/d.py", ".ipynb_checkpoints/e.py", "env/f.py"]
    write(dict.fromkeys([*kept, *left, "notes.md"], SCRIPT))
    write({".gitignore": "build/\n*.tmp.py\n!\n", "src/.gitignore": "!keep.tmp.py\nlocal.py\n"})
    write({".git/HEAD": "", "env/pyvenv.cfg": "", "pyproject.toml": '[tool.cvaudit]\nexclude = ["old"]\n'})
    assert cli("check", *JSON).json["files"] == kept
    assert cli("check", "build", "a.py", "./a.py", *JSON).json["files"] == ["build/c.py", "a.py"]
    named = cli("check", "old/d.py", *JSON)
    assert named.status == 0 and "exclude" in named.json["not_checked"][0]["reason"]
    monkeypatch.chdir("src/deep")
    assert cli("check", *JSON).json["files"] == ["b.py"]


def test_many_files_keep_their_order_and_state_other_rules_once(tmp_path):
    write({tmp_path / f"{i:03}.py": SCRIPT if i % 10 == 0 else SOUND for i in range(100)})
    command = [sys.executable, "-m", "cvaudit", "check", "--output-format", "sarif"]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    positions = [out.index(f"{i:03}.py") for i in range(0, 100, 10)]
    assert positions == sorted(positions) and "001.py" not in out and out.count("duplicate-overlap") == 1


def test_linting_runs_nothing_and_imports_no_heavy_library(tmp_path):
    write({tmp_path / "a.py": f"open('ran', 'w')\n{SCRIPT}"})
    command = [sys.executable, "-X", "importtime", "-m", "cvaudit", "check", "a.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 1 and "click" in imported and not (tmp_path / "ran").exists()
    assert not imported & {"numpy", "pandas", "sklearn", "jinja2"}


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (IMPORTS + LEAK.strip() + "  # cvaudit: ignore[fit-outside-folds]\n" + SPLIT, 0),
        (
            IMPORTS
            + LEAK.strip()
            + "  # noqa  # cvaudit: ignore[refit-on-test, fit-outside-folds] why\n"
            + SPLIT,
            0,
        ),
        (IMPORTS + "X = scaler.fit_transform(\n    X\n)  # cvaudit: ignore\n" + SPLIT, 0),
        (IMPORTS + "# cvaudit: ignore[fit-outside-folds]\n" + LEAK + SPLIT, 0),
        ('"""About."""\n# cvaudit: ignore[fit-outside-folds]\n' + SCRIPT, 0),
        (SCRIPT + "# cvaudit: ignore-file[fit-outside-folds]", 0),
        (IMPORTS + LEAK.strip() + "  # cvaudit: ignore[refit-on-test]\n" + SPLIT, 1),
        (IMPORTS + "n = 1  # cvaudit: ignore\n" + LEAK + SPLIT, 1),
        (IMPORTS + LEAK.strip() + '; note = "# cvaudit: ignore"\n' + SPLIT, 1),
    ],
)
def test_comments(cli, code, status):
    write({"a.py": code, "b.ipynb": notebook(None, code + "\n!echo it's")})
    assert [cli("check", name).status for name in ("a.py", "b.ipynb")] == [status, status]


def test_settings_apply_and_options_outrank_them(cli):
    write({"a.py": SCRIPT, "pyproject.toml": '[tool.cvaudit]\nfail-on = "error"\noutput-format = "github"\n'})
    assert cli("check").status == 0 and cli("check").out.startswith("::warning")
    assert cli("check", "--fail-on", "warning").status == 1
    write({"pyproject.toml": '[tool.cvaudit]\nignore = ["fit-outside-folds"]\n'})
    assert cli("check").status == 0 and cli("check", "--select", "fit-outside-folds").status == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_pyproject_saved_on_windows(cli, encoding):
    write({"a.py": SCRIPT})
    Path("pyproject.toml").write_bytes('# café\r\n[tool.cvaudit]\r\nfail_on = "never"\r\n'.encode(encoding))
    assert cli("check").status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tool.cvaudit]\nexlude = []", "Did you mean 'exclude'"),
        ("[tool.CVaudit]\n", "Did you mean 'tool.cvaudit'"),
        ('[tool.cvaudit]\nignore = ["fit-outside-fold"]', "Did you mean 'fit-outside-folds'"),
        ('[tool.cvaudit]\nfail-on = "errors"', "Did you mean 'error'"),
        ("[tool.cvaudit]\nselect = 3", "list of strings"),
        ("[tool.cvaudit", "not valid TOML"),
        ('[tool.cvaudit.audit]\ndata = "a.csv"', "double brackets"),
        ('[[tool.cvaudit.audit]]\ntarget = "y"', "needs its table"),
        (AUDIT + 'tiem = "day"', "Did you mean 'time'"),
        (AUDIT + 'measure = "yes"', "true or false"),
    ],
)
def test_a_bad_configuration_is_named(cli, text, message):
    write({"pyproject.toml": text})
    done = cli("check")
    assert done.status == 2 and "pyproject.toml" in done.err and message in done.err


@pytest.fixture
def project(cli):
    write({"src/a.py": SCRIPT, "data/patients.csv": patients().to_csv(index=False)})
    write({"pyproject.toml": AUDIT + SHUFFLED})


def test_no_path_means_the_code_and_the_configured_audits(cli, project, monkeypatch):
    table, code = ("data/patients.csv", "group-overlap"), ("src/a.py", "fit-outside-folds")
    assert found(cli("check", *JSON)) == [table, code]
    assert found(cli("check", "--audits-only", *JSON)) == found(cli("check", table[0], *JSON)) == [table]
    assert found(cli("check", "src", *JSON)) == [code]
    monkeypatch.chdir("src")
    assert found(cli("check", "--audits-only", *JSON)) == [("../data/patients.csv", "group-overlap")]


def test_a_configured_audit_imports_code_only_when_allowed(cli, project):
    model = "from sklearn.svm import SVC\nopen('ran', 'w').close()\npipe = SVC()\n"
    write({"configured_model.py": model, "pyproject.toml": AUDIT + 'pipeline = "configured_model.py:pipe"\n'})
    for arguments in ([], ["data/patients.csv"], ["--measure"]):
        done = cli("check", *arguments)
        assert done.status == 2 and "--allow-import" in done.err and not Path("ran").exists()
    assert cli("check", "src").status == 1
    assert cli("check", "--allow-import").status == 1 and Path("ran").exists()


def test_an_unreadable_table_leaves_the_other_inputs_reported(cli, project):
    done = cli("check", "absent.csv", "src", "--target", "label", *JSON)
    assert (
        done.status == 2 and "absent.csv" in done.err and found(done) == [("src/a.py", "fit-outside-folds")]
    )


def test_a_folder_of_parquet_parts_is_a_table_when_table_options_are_given(cli):
    Path("parts").mkdir()
    patients()[:500].to_parquet("parts/0.parquet", index=False)
    patients()[500:].to_parquet("parts/1.parquet", index=False)
    assert cli("check", "parts", "--target", "label", *JSON).json["audits"][0]["rows"] == 1000
    assert cli("check", "parts", *JSON).json["audits"] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["src", "--target", "label"], "--target is an option for a table"),
        (["absent.py"], "No such file"),
        (["src", "--audits-only"], "takes no path"),
        (["src", "--html", "src/a.py"], "not an HTML report"),
    ],
)
def test_usage_errors(cli, project, arguments, message):
    done = cli("check", *arguments)
    assert done.status == 2 and message in done.err and Path("src/a.py").read_text() == SCRIPT


def test_the_html_report_shows_the_source(cli, project):
    assert cli("check", "src", "--html", "report.html").status == 1
    assert "fit-outside-folds" in Path("report.html").read_text(encoding="utf-8")
