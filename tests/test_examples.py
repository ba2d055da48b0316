import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import scripts

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def story(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda name: shutil.copytree(EXAMPLES / name, ".", dirs_exist_ok=True)


def test_the_contest_submission(cli, story, capsys):
    story("contest")
    for script, status, scores in (("first_attempt.py", 1, (0.75, 0.9)), ("submission.py", 0, (0.35, 0.6))):
        runpy.run_path(script)
        assert scores[0] < float(capsys.readouterr().out.split()[-1]) < scores[1]
        assert cli("check", script).status == status
        assert cli("run", script).status == status


def test_the_clinical_table(cli, story):
    story("clinical")
    runpy.run_path("make_table.py")
    document = cli("check", "--allow-import", "--output-format", "json").json
    assert ["patient"] in [f["columns"] for f in document["findings"] if f["rule"] == "group-overlap"]
    assert document["audits"][0]["measurement"]["inflation"] > 0.03


def test_the_forecast(story, capsys):
    story("forecast")
    runpy.run_path("forecast.py")
    *report, shuffled, forward = capsys.readouterr().out.splitlines()
    assert "future-in-training" in "".join(report)
    assert float(shuffled.split()[-1]) > 0.5 > float(forward.split()[-1])


def test_the_project_gives_what_the_readme_shows_and_its_paste_mends_it(cli, story):
    story("project")
    runpy.run_path("make_table.py")
    shown = re.search(
        r"\$ cvaudit check\n(.*?)```", (EXAMPLES.parent / "README.md").read_text("utf-8"), re.DOTALL
    )[1]
    done = cli("check")
    for line, own in zip(shown.splitlines(), done.out.splitlines(), strict=True):
        assert own.startswith(line.removesuffix(" ...")) if line.endswith(" ...") else own == line
    scripts.follow_the_heading("train.py", done.out[done.out.index("# In place") :])
    assert cli("check").out.startswith("No fault found") and cli("run", "train.py").status == 0


def test_the_forecasts_features(cli, story):
    story("forecast")
    runpy.run_path("make_table.py")
    assert cli("check", "week_ahead.py").status == 0
    done = cli("run", "--prove", "--output-format", "json", "week_ahead.py")
    if done.status == 2 and "cannot protect your files" in done.err:
        pytest.skip("This system cannot confine the repeats.")
    assert scripts.finding(done.json, "look-ahead-feature")["columns"] == ["level"]
