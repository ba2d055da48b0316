import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import SHUFFLED_SPEC, goes_forward, keeps_whole, random_walk, run_snippet

import cvaudit
from cvaudit.demo import patients

PATIENTS = ["check", "patients.csv", "--target", "label", "--groups", "patient"]
JSON = ["--output-format", "json"]
MODEL = """\
import os
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsClassifier
print("chatter")
os.write(1, b"low-level chatter")
pipe = KNeighborsClassifier()
def make(): return KNeighborsClassifier()
class Own(GroupKFold): pass
splitter = Own(4)
"""


@pytest.fixture(autouse=True)
def files(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    patients().to_csv("patients.csv", index=False)
    Path("model.py").write_text(MODEL)


def paste(document, target):
    advice = document["audits"][0]["recommendation"]
    df = eval(advice["load"], {"pd": pd})
    return df, run_snippet(advice["code"], df, target)


def test_the_main_job_as_a_process():
    command = [
        sys.executable,
        "-m",
        "cvaudit",
        *PATIENTS,
        "--cv",
        SHUFFLED_SPEC,
        "--pipeline",
        "model.py:pipe",
    ]
    done = subprocess.run([*command, "--html", "report.html"], capture_output=True, text=True)
    assert done.returncode == 1 and "100% of validation rows have their patient in training" in done.stdout
    assert "chatter" not in done.stdout and done.stderr.count("chatter") == 2
    assert "<svg" in Path("report.html").read_text(encoding="utf-8")


def test_json_has_the_documented_shape(cli):
    document = cli(*PATIENTS, "--cv", SHUFFLED_SPEC, "--pipeline", "model.py:make", *JSON).json
    expected = {
        "rule": "group-overlap",
        "path": "patients.csv",
        "line": None,
        "cell": None,
        "columns": ["patient"],
    }
    assert document["findings"][0].items() >= expected.items()
    expected = {
        "rows": 1000,
        "task": "classification",
        "groups": ["patient"],
        "time": [],
        "measurement": None,
    }
    assert document["audits"][0].items() >= expected.items()
    df, folds = paste(document, "label")
    assert keeps_whole(folds, df.patient)


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ([], 1),
        (["--fail-on", "never"], 0),
        (["--ignore", "group-overlap,groups-ignored"], 0),
        (["--select", "broken-folds"], 0),
    ],
)
def test_exit_status(cli, more, status):
    assert cli(*PATIENTS, "--cv", SHUFFLED_SPEC, "--output-format", "concise", *more).status == status


def test_a_missing_splitter_is_said_first(cli):
    assert cli(*PATIENTS).out.startswith("Do not trust a score from a random split of this table")


def test_a_splitter_from_a_file(cli):
    done = cli(*PATIENTS, "--cv", "model.py:splitter", *JSON)
    df, folds = paste(done.json, "label")
    assert done.status == 0 and len(folds) == 4 and keeps_whole(folds, df.patient)


@pytest.mark.parametrize(("by", "status"), [("patient", 0), ("row", 1)])
def test_a_fold_column(cli, by, status):
    df = patients()
    df.assign(fold=(df.patient if by == "patient" else df.index) % 5).to_csv("patients.csv", index=False)
    done = cli(*PATIENTS, "--folds", "fold", *JSON)
    assert done.status == status and keeps_whole(paste(done.json, "label")[1], df.patient)


def test_a_holdout_file(cli):
    df = patients()
    df[:805].to_csv("patients.csv", index=False)
    df[805:].to_parquet("valid.parquet")
    document = cli(*PATIENTS, "--holdout", "valid.parquet", *JSON).json
    assert document["findings"][0]["evidence"]["overlapping_rows"] == 5
    assert keeps_whole(paste(document, "label")[1], df.patient)


def test_rows_without_a_label_are_left_out_and_stated(cli):
    df = random_walk()
    df.loc[:9, "y"] = None
    df.to_csv("walk.tsv", sep="\t", index=False)
    arguments = ["check", "walk.tsv", "--target", "y", "--time", "date", "--cv", SHUFFLED_SPEC]
    assert "Left out: 10 rows with no y" in cli(*arguments).out
    loaded, folds = paste(cli(*arguments, *JSON).json, "y")
    assert len(loaded) == 390 and goes_forward(folds, loaded.date)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--time", "lable"], "Did you mean 'label'"),
        (["--cv", "KFold(5"], "Cannot parse --cv"),
        (["--cv", "KFlod(5)"], "Did you mean 'KFold'"),
        (["--cv", "KFold(open('made', 'w'))"], "plain values"),
        (["--cv", "KFold(1)"], "not valid"),
        (["--cv", "5", "--folds", "patient"], "only one of"),
        (["--no-groups"], "contradict"),
        (["--pipeline", "absent.py:pipe"], "no file absent.py"),
        (["--pipeline", "broken.py:pipe"], "ZeroDivisionError"),
        (["--pipeline", "model.py:pip"], "Did you mean 'pipe'"),
        (["--holdout", "absent.csv"], "absent.csv"),
        (["--html", "patients.csv"], "one of the inputs"),
        (["--task", "clustering"], "--task"),
    ],
)
def test_bad_input_gives_status_2_and_a_message(cli, more, message):
    Path("broken.py").write_text("1 / 0")
    done = cli(*PATIENTS, *more)
    assert done.status == 2 and message in done.err and "Traceback" not in done.err
    assert not Path("made").exists() and len(pd.read_csv("patients.csv")) == 1000


def test_demo(cli):
    done = cli("demo")
    assert done.status == 0 and "group-overlap" in done.out and Path("cvaudit-demo.html").exists()


def test_rule_and_version(cli):
    assert "sorted-folds" in cli("rule").out and "Why it matters" in cli("rule", "sorted-folds").out
    assert cli("rule", "sorted").status == 2
    assert cvaudit.__version__ in cli("--version").out


def test_written_folds_keep_groups_whole_and_can_be_audited_again(cli):
    cli(*PATIENTS, "--cv", SHUFFLED_SPEC, "--write-folds", "folds.csv")
    folds = pd.read_csv("folds.csv")
    assert list(folds) == ["row", "fold", "group"] and set(folds.fold) == set(range(5))
    patients().assign(fold=folds.fold).to_csv("patients.csv", index=False)
    assert cli(*PATIENTS, "--folds", "fold").status == 0


def test_written_forward_folds_name_both_sides(cli):
    (df := random_walk()).to_csv("walk.csv", index=False)
    cli("check", "walk.csv", "--target", "y", "--time", "date", "--write-folds", "folds.parquet")
    roles = pd.read_parquet("folds.parquet").filter(like="fold_")
    folds = [(df.index[role == "train"], df.index[role == "validation"]) for _, role in roles.items()]
    assert len(folds) == 5 and goes_forward(folds, df.date)


@pytest.mark.parametrize("spell", ["SECRET{}".format, lambda number: 777_000 + number])
def test_an_error_of_the_users_code_discloses_no_id(cli, spell):
    df = patients()
    df.assign(patient=df.patient.map(spell)).to_csv("patients.csv", index=False)
    Path("fails.py").write_text(
        "class Splitter:\n"
        "    def split(self, X, y, groups): raise ValueError(f'cannot place {groups[0]} anywhere')\n"
    )
    done = cli(*PATIENTS, "--cv", "fails.py:Splitter", *JSON)
    assert "ValueError" in done.out and str(spell(0)) not in done.out and "cannot place" in done.err


def test_write_folds_adds_to_a_configured_audit(cli):
    audit = '[[tool.cvaudit.audit]]\ndata = "patients.csv"\ntarget = "label"\ngroups = "patient"\ncv = "7"\n'
    Path("pyproject.toml").write_text(audit)
    assert cli("check", "patients.csv", "--write-folds", "folds.csv").status == 1
    assert pd.read_csv("folds.csv").groupby(patients().patient).fold.nunique().max() == 1


@pytest.mark.parametrize("path", ["model.py", "../outside.html"])
def test_the_configuration_cannot_write_just_anywhere(cli, path):
    Path("pyproject.toml").write_text(f'[tool.cvaudit]\nhtml = "{path}"\n')
    assert "inside the project" in cli("check", ".").err and Path("model.py").read_text() == MODEL


@pytest.mark.parametrize("comment", ["ignore(group-overlap)", "ignore=group-overlap", "ignore group-overlap"])
def test_a_comment_without_brackets_dismisses_only_its_rule(cli, comment):
    leaky = (Path(__file__).parents[2] / "examples/contest/first_attempt.py").read_text()
    Path("train.py").write_text(
        leaky.replace("fit_transform(X, y)", f"fit_transform(X, y)  # cvaudit: {comment}")
    )
    assert cli("check", "train.py").status == 1


def test_one_fold_a_patient_is_not_called_sorted(cli):
    assert "ordered by" not in cli(*PATIENTS, "--folds", "patient").out


def test_an_unrelated_test_table_is_refused(cli):
    pd.DataFrame({"x0": [1, 2], "other": [3, 4]}).to_csv("test.csv", index=False)
    assert "lacks most of the columns" in cli(*PATIENTS, "--test", "test.csv").err


def test_a_run_whose_groups_were_taken_before_a_shuffle(cli):
    Path("train.py").write_text(
        "import pandas as pd\n"
        "from sklearn.model_selection import GroupKFold, cross_val_score\n"
        "from sklearn.naive_bayes import GaussianNB\n"
        "df = pd.read_csv('patients.csv')\n"
        "groups = df.patient.values\n"
        "df = df.sample(frac=1, random_state=0)\n"
        "cross_val_score(GaussianNB(), df[['x0', 'x1']], df.label, cv=GroupKFold(5), groups=groups)\n"
    )
    (found,) = [f for f in cli("run", *JSON, "train.py").json["findings"] if f["severity"] == "error"]
    assert (found["rule"], found["columns"]) == ("group-overlap", ["patient"])
