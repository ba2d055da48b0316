"""Each case in cases/ is a short script. A line that must get a finding ends in `# <- rule severity`."""

import re
from pathlib import Path

import pytest

from cvaudit.knowledge.pages import select_rules
from cvaudit.static.source.reader import script_source
from cvaudit.workflows.lint import lint_source

FOLDER = Path(__file__).with_name("cases")
PREAMBLE = (FOLDER / "preamble").read_text(encoding="utf-8")
CASES = [
    pytest.param(PREAMBLE + code, id=f"{path.stem}: {title}")
    for path in sorted(FOLDER.glob("*.txt"))
    for title, code in re.findall(r"^=== (.+)\n((?:(?!===).*\n)+)", path.read_text("utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize("code", CASES)
def test_findings_are_exactly_the_marked_ones(code):
    lines = code.splitlines()
    outcome = lint_source(script_source("case.py", code), select_rules())
    expected = [
        (line, *mark.split())
        for line in lines
        if "# <- " in line
        for mark in line.split("# <- ")[1].split(",")
    ]
    assert outcome.not_checked == []
    assert sorted((lines[f.line - 1], f.rule, f.severity) for f in outcome.findings) == sorted(expected)
