"""Imports, settings, and data that passes from one script to another."""

from pathlib import Path

import pytest
from lint_support import notebook

HELPER = """\
from sklearn.preprocessing import StandardScaler
def prepare(table):
    return StandardScaler().fit_transform(table)
"""
USE = """\
import pandas as pd
from sklearn.model_selection import cross_val_score
table = pd.read_csv("rows.csv")
print(cross_val_score(model, {call}(table), table["label"]))
"""
CALLER = "from features import prepare\n" + USE.format(call="prepare")
SAVER = HELPER + 'import pandas as pd\nprepare(pd.read_csv("raw.csv")).to_csv({path})\n'
READER = """\
import pandas as pd
from sklearn.model_selection import cross_val_score
table = pd.read_csv({path})
print(cross_val_score(model, table, table["label"]))
"""
CHOOSER = """\
import argparse, torch
parser = argparse.ArgumentParser()
parser.add_argument("--share", default={share})
settings = parser.parse_args()
train_rows, held = torch.load("train.pt"), torch.load("b.pt")
choosing = held
if settings.share > 0:
    train_rows, choosing = torch.utils.data.random_split(train_rows, [0.9, 0.1])
net, best = torch.nn.Linear(4, 2), 0
for epoch in range(9):
    criterion(net(train_rows), train_rows).backward()
    accuracy = accuracy_score(choosing, net(choosing))
    if accuracy > best:
        best = accuracy
        torch.save(net.state_dict(), "best.pt")
print(best)
"""
FOLDS = "from sklearn.model_selection import *\n{}\ncross_val_score(m, X, y, cv=KFold(shuffle={}))\n"


@pytest.fixture
def check(cli):
    def run(files, *arguments):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        return cli("check", *(arguments or ["."]), "--no-data", "--output-format", "json").json

    return run


def found(report):
    return [(Path(each["path"]).as_posix(), each["line"], each["rule"]) for each in report["findings"]]


@pytest.mark.parametrize(
    ("helper", "script", "importing", "call"),
    [
        ("features.py", "train.py", "import features", "features.prepare"),
        ("features.py", "train.py", "from features import *", "prepare"),
        ("features.py", "scripts/train.py", "from features import prepare as made", "made"),
        ("src/kit/features.py", "train.py", "import kit.features", "kit.features.prepare"),
        ("src/kit/features.py", "jobs/train.py", "from src.kit import features", "features.prepare"),
        ("kit/features.py", "kit/jobs/train.py", "from ..features import prepare", "prepare"),
        (
            "lib/features.py",
            "jobs/train.py",
            "sys.path.append('../lib')\nfrom features import prepare",
            "prepare",
        ),
        ("datasets.py", "train.py", "from datasets import prepare", "prepare"),
        ("features.py", "train.py", "import importlib", "importlib.import_module('features').prepare"),
        ("features.py", "train.py", "import features", "getattr(features, 'prepare')"),
    ],
)
def test_an_import_is_followed(check, helper, script, importing, call):
    report = check({helper: HELPER, script: f"{importing}\n{USE.format(call=call)}"})
    assert found(report) == [(helper, 3, "fit-outside-folds")]


def test_a_package_hands_on_what_it_imports_even_in_a_circle(check):
    files = {
        "kit/__init__.py": "from .steps import prepare\n",
        "kit/steps.py": "from kit import prepare\n" + HELPER,
    }
    assert found(check(files | {"train.py": CALLER.replace("features", "kit")})) == [
        ("kit/steps.py", 4, "fit-outside-folds")
    ]


def test_a_fault_is_reported_once_with_its_path(check):
    report = check({"features.py": HELPER, "a.py": CALLER, "b.ipynb": notebook(CALLER)})
    (finding,) = report["findings"]
    assert [(each["path"], each["line"]) for each in finding["locations"]] == [
        ("features.py", 3),
        ("a.py", 5),
    ]


@pytest.mark.parametrize("named", ["features.py", "train.py"])
def test_a_file_named_alone_is_read_with_its_imports_and_its_callers(check, named):
    files = {"features.py": HELPER, "train.py": CALLER, "other.py": HELPER + USE.format(call="prepare")}
    assert found(check(files, named)) == [("features.py", 3, "fit-outside-folds")]


def test_a_comment_in_the_helper_dismisses_the_finding(check):
    helper = HELPER.replace("(table)\n", "(table)  # cvaudit: ignore[fit-outside-folds]\n")
    report = check({"features.py": helper, "train.py": CALLER}, "train.py")
    assert (report["findings"], len(report["dismissed"]), report["verdict"]) == ([], 1, "partial")


def test_nothing_is_run_and_nothing_outside_the_project_is_read(check, monkeypatch):
    Path("features.py").write_text(HELPER, encoding="utf-8")
    Path("repository/.git").mkdir(parents=True)
    monkeypatch.chdir("repository")
    report = check({"train.py": "import marker\nmarker.x\n" + CALLER, "marker.py": "open('ran', 'w')\n"})
    assert (report["findings"], Path("ran").exists()) == ([], False)


def test_an_import_that_cannot_be_parsed_is_not_checked(check):
    report = check({"features.py": "def prepare(:\n", "train.py": CALLER}, "train.py")
    assert report["verdict"] == "partial"
    assert any("features.py is imported" in entry["reason"] for entry in report["not_checked"])


def test_an_unknown_function_that_gets_the_labels_is_named(check):
    script = "from elsewhere import pick\n" + USE.replace("{call}(table)", 'pick(table, table["label"])')
    report = check({"train.py": script})
    assert report["verdict"] == "partial"
    assert [each["rule"] for each in report["not_checked"] if each["reason"].startswith("pick ")] == [
        "fit-outside-folds"
    ]


@pytest.mark.parametrize(
    ("saved", "read", "is_same"),
    [
        ('"clean.csv"', '"clean.csv"', True),
        ('"data/clean.csv"', '"../data/clean.csv"', True),
        ('f"{folder}/clean.csv"', '__import__("os").getcwd() + "/clean.csv"', True),
        ("settings.clean_path", "config.clean_path", True),
        ('"data/clean/rows.csv"', '"data/raw/rows.csv"', False),
        ('f"data/{name()}.csv"', '"data/rows.csv"', False),
        ("settings.clean_path", "settings.raw_path", False),
    ],
)
@pytest.mark.parametrize("named", [".", "train.py", "clean.py"])
def test_what_one_script_saves_is_what_another_reads(check, saved, read, is_same, named):
    if named != "." and "clean.csv" not in saved:
        is_same = False  # only a file's own name leads from a single script to its neighbours
    report = check({"clean.py": SAVER.format(path=saved), "train.py": READER.format(path=read)}, named)
    assert found(report) == [("clean.py", 3, "fit-outside-folds")] * is_same


def test_augmented_images_are_followed_through_a_folder(check):
    making = 'import cv2, os\nfor name in os.listdir("raw"):\n    for turn in range(4):\n'
    making += '        cv2.imwrite(f"more/{turn}{name}", cv2.rotate(cv2.imread("raw/" + name)))\n'
    using = (
        'import cv2, os, sklearn\ntrain_test_split([cv2.imread("more/" + n) for n in os.listdir("more")])\n'
    )
    assert found(check({"more.py": making, "train.py": using})) == [("more.py", 4, "resample-before-split")]


@pytest.mark.parametrize(("share", "rules"), [(0, ["test-set-reuse"]), (0.1, [])])
def test_the_default_of_an_option_decides(check, share, rules):
    script = CHOOSER.format(share=share) + "print(accuracy_score(held, net(held)))\n"
    assert [rule for *_, rule in found(check({"train.py": script}))] == rules


def test_a_later_script_that_scores_other_rows_clears_a_choice(check):
    files = {"train.py": CHOOSER.format(share=0.1)}
    assert [rule for *_, rule in found(check(files))] == ["test-set-reuse"]
    scoring = 'import torch\nnet, rows = torch.nn.Linear(4, 2), torch.load("b.pt")\n'
    scoring += 'net.load_state_dict(torch.load("best.pt"))\nprint(accuracy_score(rows, net(rows)))\n'
    assert found(check(files | {"score.py": scoring})) == []


@pytest.mark.parametrize(
    ("name", "text", "loading", "setting"),
    [
        ("settings.py", "MIX = {}", "import settings", "settings.MIX"),
        (
            "conf/run.yaml",
            "split:\n  mix: {}",
            "import yaml\nc = yaml.safe_load(open('conf/run.yaml'))",
            "c['split']['mix']",
        ),
        ("run.toml", "mix = {}", "import tomllib\nc = tomllib.load(open('run.toml', 'rb'))", "c.get('mix')"),
    ],
)
@pytest.mark.parametrize("shuffles", [True, False])
def test_settings_are_read(check, name, text, loading, setting, shuffles):
    spelled = shuffles if name.endswith(".py") else str(shuffles).lower()
    report = check({name: text.format(spelled), "train.py": FOLDS.format(loading, setting)})
    assert [rule for *_, rule in found(report)] == ["unstable-folds"] * shuffles


@pytest.mark.parametrize(
    "text", ["mix: [", "a: &a [*a, *a]", "mix: !!python/object/apply:os.mkdir [ran]", "\0"]
)
def test_settings_that_are_broken_or_hostile_are_unknown(check, text):
    script = FOLDS.format("import yaml\nc = yaml.load(open('run.yaml'))", "c['mix']")
    report = check({"run.yaml": text, "train.py": script})
    assert (report["findings"], Path("ran").exists()) == ([], False)
    reasons = {
        entry["reason"] for entry in report["not_checked"] if not entry["reason"].startswith("It needs")
    }
    assert reasons == {"run.yaml cannot be parsed, so its settings were not followed."}


def test_marimo_cells_run_in_the_order_of_their_names(check):
    cells = [
        "def _(Z, y):\n    print(cross_val_score(model, Z, y))\n    return",
        "def _(X):\n    Z = StandardScaler().fit_transform(X)\n    return (Z,)",
        "def _():\n    X, y = load_rows()\n    return X, y",
    ]
    script = "import marimo\napp = marimo.App()\n" + "".join(f"@app.cell\n{cell}\n" for cell in cells)
    assert found(check({"notebook.py": script})) == [("notebook.py", 9, "fit-outside-folds")]


def test_rows_are_followed_through_a_pickle(check):
    saving = HELPER + 'import pickle\npickle.dump({"rows": prepare(load_rows())}, open("all.pkl", "wb"))\n'
    using = 'import pickle\ntrain_test_split(pickle.load(open("all.pkl", "rb"))["rows"])\n'
    assert found(check({"save.py": saving, "train.py": using})) == [("save.py", 3, "fit-outside-folds")]


def test_a_script_that_loads_some_checkpoint_is_read_after_the_one_that_trains(check):
    scoring = 'import torch\nnet, rows = torch.nn.Linear(4, 2), torch.load("b.pt")\n'
    scoring += "net.load_state_dict(torch.load(newest()))\nprint(accuracy_score(rows, net(rows)))\n"
    assert found(check({"train.py": CHOOSER.format(share=0.1), "score.py": scoring})) == []


@pytest.mark.parametrize(
    ("reading", "scoring", "rules"),
    [
        ('pd.read_csv("rows.csv")', "accuracy", ["scored-on-training-rows"]),
        ('pd.read_csv("rows.csv")', "train_accuracy", []),
        ("load_iris(as_frame=True).frame", "accuracy", []),
    ],
)
def test_a_script_that_holds_nothing_out(check, reading, scoring, rules):
    script = f'table = {reading}\n{scoring} = SVC().fit(table, table["label"]).score(table, table["label"])\n'
    assert [rule for *_, rule in found(check({"train.py": script}))] == rules


def test_a_script_does_not_pass_a_rule_whose_finding_is_reported_in_its_helper(check):
    report = check({"features.py": HELPER, "train.py": CALLER})
    shared = [each for each in report["not_applicable"] if each["rule"] == "fit-outside-folds"]
    assert [(each["path"], each["reason"]) for each in shared] == [("train.py", "Reported at features.py:3.")]
