import runpy
import shutil
import sys
from pathlib import Path

import pytest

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
