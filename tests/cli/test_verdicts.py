"""The four verdicts and the five rule states, in every format."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
import scripts
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from support import SHUFFLED, SHUFFLED_SPEC, finding, noise, panel

import cvaudit
from cvaudit.knowledge import pages

JSON = ("--output-format", "json")
IRIS = "X, y = datasets.load_iris(return_X_y=True)\n"
SCORED = "cross_val_score(GaussianNB(), X, y, cv=stratified)"
LEAK = f"{IRIS}X = SelectKBest(k=2).fit_transform(X, y)"
OPENINGS = {
    "failed": "Do not trust",
    "passed": "No fault found",
    "partial": "Partly checked",
    "empty": "Nothing to check",
}


@pytest.mark.parametrize(
    ("code", "options", "verdict", "words"),
    [
        (IRIS + SCORED, (), "passed", "1 file"),
        (f"{LEAK}\n{SCORED}", (), "failed", ""),
        ("print('hello')", (), "empty", "train.py"),
        (f"{LEAK}  # cvaudit: ignore[fit-outside-folds]\n{SCORED}", (), "partial", "1 finding dismissed"),
        (f"{LEAK}\n{SCORED}", ("--ignore", "fit-outside-folds"), "partial", "fit-outside-folds switched off"),
        (f"{IRIS}parts = train_test_split(X, y)", (), "partial", ""),
    ],
)
def test_every_format_gives_the_same_verdict(cli, code, options, verdict, words):
    arguments = ("check", scripts.write(code), "--no-data", *options)
    done = cli(*arguments, "--html", "page.html")
    page = re.sub("<.*?>", "", re.search("<h1.*?</h1>", Path("page.html").read_text())[0])
    last_lines = [cli(*arguments, "--output-format", f).out.splitlines()[-1] for f in ("concise", "github")]
    for opening in (done.out.splitlines()[0], html.unescape(page), *last_lines):
        assert opening.startswith(OPENINGS[verdict]) and words in opening
    assert cli(*arguments, *JSON).json["verdict"] == verdict and done.status == (verdict == "failed")
    assert verdict == "passed" or "No fault found" not in cli(*arguments, "-v").out


def test_what_could_not_be_followed_is_named_and_passes_no_rule(cli):
    cells = [scripts.IMPORTS + IRIS, "X = prepare(X", SCORED]
    document = {"cells": [{"cell_type": "code", "source": cell} for cell in cells], "nbformat": 4}
    Path("n.ipynb").write_text(str(document).replace('"', '\\"').replace("'", '"'))
    assert re.match("Partly checked: .*ell 2", cli("check", "n.ipynb").out)
    assert "fit-outside-folds" in {
        entry["rule"] for entry in cli("check", "n.ipynb", *JSON).json["not_checked"]
    }
    assert "passed:" not in cli("check", "n.ipynb", "-v").out


def test_an_unreadable_file_does_not_push_an_error_out_of_the_verdict(cli):
    Path("broken.py").write_text("from sklearn import (")
    done = cli("check", scripts.write(f"{LEAK}\n{SCORED}"), "broken.py", "--html", "page.html")
    assert done.status == 2 and re.match("Do not trust.*1 error.*1 input could not", done.out)
    assert "Do not trust" in re.search("<h1.*?</h1>", Path("page.html").read_text())[0]


def test_a_run_that_audits_nothing_is_no_success(cli):
    done = cli("run", *JSON, scripts.write("print('elsewhere')"))
    assert (done.status, done.json["verdict"], done.json["ok"]) == (2, "empty", False)


def test_a_run_lists_each_rule_once_and_counts_a_dismissal_once(cli):
    scripts.write(f"{LEAK}  # cvaudit: ignore[fit-outside-folds]\n{SCORED}")
    done = cli("run", "--html", "page.html", "train.py")
    assert done.out.startswith("Partly checked: 1 finding dismissed.") and "notice" not in done.out
    rows = re.findall(r'<li data-rule="(.+?)">(.+?)</li>', Path("page.html").read_text(), flags=re.DOTALL)
    assert sorted(name for name, _ in rows) == list(pages.rule_names())
    assert "Dismissed" in dict(rows)["fit-outside-folds"] and "Passed" in dict(rows)["refit-on-test"]
    assert not any("switched off" in row for _, row in rows)


def test_the_gravest_finding_comes_first_whatever_its_file(cli):
    scripts.write(f"{IRIS}X = StandardScaler().fit_transform(X)\n{SCORED}", "a.py")
    scripts.write(f"{LEAK}\n{SCORED}", "b.py")
    assert re.findall(r"(?m)^(error|warning) \[", cli("check", ".").out) == ["error", "warning"]


def test_a_table_alone_gets_no_verdict_on_folds(cli):
    noise(300).assign(y=np.arange(300) // 100).to_csv("sorted.csv", index=False)
    done = cli("check", "sorted.csv", "--target", "y")
    assert done.status == 0 and done.out.startswith("Partly checked: no split was given")
    assert "StratifiedKFold(n_splits=5, shuffle=True" in done.out and "Keep" not in done.out
    report = cli("check", "sorted.csv", "--target", "y", *JSON).json
    assert "sorted-folds" in {entry["rule"] for entry in report["not_checked"]}
    assert cli("check", "sorted.csv", "--target", "y", "--cv", SHUFFLED_SPEC).out.startswith("No fault found")


def test_a_table_alone_is_told_what_a_random_split_would_leak(cli):
    scripts.patients().to_csv("t.csv", index=False)  # unshuffled folds would happen to keep patients whole
    done = cli("check", "t.csv", "--target", "y")
    assert done.status == 1 and "Under a random split, 100% of validation rows" in done.out
    assert "GroupKFold" in done.out


def test_the_default_of_cross_val_score_is_still_judged():
    report = cvaudit.audit(None, noise(300), np.arange(300.0), time=False)
    assert finding(report, "sorted-folds") and "Assumed KFold(n_splits=5)" in repr(report).splitlines()[0]


@pytest.mark.parametrize(("jitter", "words"), [(0, "ordered by y"), (60, "y drifts down the file")])
def test_only_sorted_rows_are_called_ordered(jitter, words):
    y = np.arange(300.0) + jitter * noise(300, seed=1).x0
    report = cvaudit.audit(None, noise(300), y.rename("y"), cv=KFold(5), time=False)
    assert words in finding(report, "sorted-folds").message


def test_on_a_panel_the_headline_the_picture_and_the_advice_agree():
    df = panel(12, 40)
    df["x0"] += df.store.str[1:].astype(int)
    report = cvaudit.audit(None, df.drop(columns="y"), df.y + df.x0, cv=SHUFFLED, time="date")
    first, lanes = report.findings[0], report.audits[0].pictures.folds.sides.proposed.lanes
    assert first.rule not in report.recommendation.remaining
    assert first.message.split()[0] in {lane.harm for lane in lanes}


def bikes():
    X, chance = noise(400), np.random.default_rng(1).normal(size=400)
    y = X.x0 + chance
    return X.assign(casual=chance, registered=X.x0).drop(columns="x0").assign(hour=X.x0 + X.x1), y.rename(
        "count"
    )


@pytest.mark.parametrize("as_array", [False, True])
def test_the_honest_score_is_measured_without_the_leaking_columns(as_array):
    X, y = bikes()
    by_name = make_column_transformer(("passthrough", list(range(5)) if as_array else list(X)))
    model = make_pipeline(by_name, LinearRegression())
    measured = cvaudit.audit(model, X.to_numpy() if as_array else X, y, cv=SHUFFLED, measure=True).measurement
    honest = cross_val_score(LinearRegression(), X.drop(columns=["casual", "registered"]), y, cv=SHUFFLED)
    assert measured.proposed > 0.99 and measured.recommended == pytest.approx(honest.mean())
    assert measured.inflation == pytest.approx(measured.proposed - measured.recommended)
    assert "without" in measured.summary and measured.proposed - measured.interval[0] <= 1


def test_no_score_is_promised_beside_a_leak_that_cannot_be_taken_out(cli):
    scripts.patients().to_csv("t.csv", index=False)
    code = f"""df = pd.read_csv("t.csv")\nX, y = df[list("abcde")], df.y\nX = X.fillna(X.mean())\n{SCORED}"""
    measured = scripts.run(cli, code, "--measure")["audits"][0]["measurement"]
    assert measured["proposed"] and measured["recommended"] is None
    assert "expect" not in measured["summary"] and "fit-outside-folds at train.py" in measured["summary"]


def test_the_page_quotes_a_whole_statement(cli):
    code = f"{IRIS}X = SelectKBest(\n    k=2,\n).fit_transform(X, y)\n{SCORED}"
    for command in ("check", "run"):
        cli(command, "--html", "page.html", scripts.write(code))
        text = re.sub("<.*?>", "", Path("page.html").read_text())
        assert "X = SelectKBest(\n    k=2,\n).fit_transform(X, y)" in text


def test_a_split_with_no_score_in_sight_passes_no_rule(cli):
    shown = cli("check", scripts.write(f"{IRIS}parts = train_test_split(X, y)"), "-v").out
    assert "rules not checked" in shown and "passed" not in shown
