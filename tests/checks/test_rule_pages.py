import re
from pathlib import Path

import pytest

from cvaudit.knowledge import pages

EXAMPLES = [
    pytest.param(name, heading, code, id=f"{name}-{heading}-{position}")
    for name in pages.rule_names()
    for heading in ("Bad", "Good")
    for position, code in enumerate(
        re.findall(r"```python\n(.*?)```", pages.rule(name).sections[heading], re.DOTALL)
    )
]


@pytest.mark.parametrize("name", pages.rule_names())
def test_a_page_has_every_part(name):
    sections = pages.rule(name).sections
    assert {"What it finds", "Why it matters", "How to fix it"} <= set(sections)
    assert "# finding" in sections["Bad"] and "```python" in sections["Good"]


@pytest.mark.parametrize(("name", "heading", "code"), EXAMPLES)
def test_an_example_does_what_its_page_says(cli, name, heading, code):
    if "cvaudit.audit(" in code:
        exec(code, namespace := {})
        report = namespace["report"]
        assert report.complete and any(f.rule == name for f in report.findings) == (heading == "Bad")
    else:
        Path("example.py").write_text(code, encoding="utf-8")
        findings = cli("check", "example.py", "--output-format", "json").json["findings"]
        marked = [number for number, line in enumerate(code.splitlines(), 1) if line.endswith("# finding")]
        assert [f["line"] for f in findings if f["rule"] == name] == marked
