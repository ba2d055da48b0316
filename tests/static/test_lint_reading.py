"""Scripts and notebooks as people save them, and as they should not be."""

import ast
import json
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lint_support import IMPORTS, LEAK, SCRIPT, SPLIT, notebook, places

from cvaudit.errors import InputError
from cvaudit.static.interpreter.expressions import EXPRESSIONS
from cvaudit.static.interpreter.statements import STATEMENTS
from cvaudit.static.source import reader

JSON = ("--no-data", "--output-format", "json")


def test_a_finding_names_its_cell_and_line(cli):
    Path("a.ipynb").write_text(notebook(IMPORTS, None, f"%matplotlib inline\n!echo it's\n{LEAK}", SPLIT))
    done = cli("check", "a.ipynb", *JSON)
    (finding,) = done.json["findings"]
    assert done.status == 1
    assert [(each["cell"], each["line"], each["source"]) for each in finding["locations"]] == [
        (3, 3, LEAK.strip()),
        (4, 1, SPLIT.strip()),
    ]
    assert "scaler.fit_transform(train)" in finding["fix"] and "scaler.transform(test)" in finding["fix"]


@pytest.mark.parametrize(
    ("before", "indent"),
    [
        ("%%time\n", ""),
        ("# timed\n%%capture out\n", ""),
        ("%time ", ""),
        ("%timeit -n 1 -r 1 ", ""),
        ("files = !ls \\\n  data\n", ""),
        ("pip install pandas\nX.head?\n", ""),
        ('print "rows: %d" % len(X),\nif X: print X\n', ""),
        ("try:\n    n = 10L + 010\nexcept ValueError, error:\n    raise KeyError, `n`\n", ""),
        ("for i in range(3):\n    !echo {i}\n", "    "),
        ('text = """\n%not a magic\n"""\nrest = (7\n% 2)\n%pwd\n', ""),
        ("", "  "),
        ("", ">>> "),
        ('pattern = "\\d"\nawait pause()\n', ""),
    ],
)
def test_dialects(cli, before, indent):
    Path("a.ipynb").write_text(notebook(IMPORTS, before + indent + LEAK, SPLIT))
    document = cli("check", "a.ipynb", *JSON).json
    assert places(document) == [(2, before.count("\n") + 1)]
    assert all(entry["rule"] for entry in document["not_checked"])


def test_another_languages_cell_is_not_python(cli):
    Path("a.ipynb").write_text(notebook(IMPORTS, f"%%writefile other.py\n{LEAK}", "%%bash\nls | wc (", SPLIT))
    done = cli("check", "a.ipynb", *JSON)
    assert done.status == 0 and all(entry["rule"] for entry in done.json["not_checked"])


def test_nbformat_3(cli):
    cells = [{"cell_type": "heading"}, {"cell_type": "code", "input": SCRIPT.splitlines(keepends=True)}]
    Path("a.ipynb").write_text(json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]}))
    assert places(cli("check", "a.ipynb", *JSON).json) == [(2, 5)]


@pytest.mark.parametrize(
    ("name", "text", "place", "reason"),
    [
        ("a.ipynb", notebook(IMPORTS, "x = (", LEAK, SPLIT), (3, 1), "Cell 2 was skipped"),
        ("a.py", f"{IMPORTS}# %%\nx = (\n# %%\n{LEAK}{SPLIT}", (None, 8), "The cell at line 5 was skipped"),
    ],
)
def test_a_broken_cell_is_skipped_and_listed(cli, name, text, place, reason):
    Path(name).write_text(text)
    document = cli("check", name, *JSON).json
    assert places(document) == [place] and reason in document["not_checked"][0]["reason"]


def test_a_notebook_in_another_language_is_not_a_pass(cli):
    document = json.loads(notebook("x <- 1")) | {"metadata": {"kernelspec": {"language": "R"}}}
    Path("a.ipynb").write_text(json.dumps(document))
    assert "not Python" in cli("check", "a.ipynb", *JSON).json["not_checked"][0]["reason"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings(cli, encoding, newline):
    code = f"# café\n{SCRIPT}".replace("\n", newline)
    Path("a.py").write_bytes(code.encode(encoding if encoding.startswith("utf-8") else "utf-8"))
    Path("b.ipynb").write_bytes(notebook(code).encode(encoding))
    assert places(cli("check", ".", *JSON).json) == [(None, 6), (1, 6)]


@pytest.mark.parametrize(("encoding", "line"), [("cp932", 'name = "表"'), ("latin-1", "größe = 1")])
def test_a_coding_line_is_honoured(cli, encoding, line):
    code = f"#!/usr/bin/env python\n# -*- coding: {encoding} -*-\n{line}\n{SCRIPT}"
    Path("a.py").write_bytes(code.encode(encoding))
    assert places(cli("check", "a.py", *JSON).json) == [(None, 8)]


def test_a_stray_byte_in_a_comment_hides_nothing(cli):
    Path("a.py").write_bytes(f"{SCRIPT}# café\n".encode("cp1252"))
    assert places(cli("check", "a.py", *JSON).json) == [(None, 5)]


@pytest.mark.parametrize("path", [".", "new.ipynb"])
@pytest.mark.parametrize("content", ["", "\n"])
def test_an_empty_notebook_is_no_fault(cli, path, content):
    Path("new.ipynb").write_text(content)
    done = cli("check", path, *JSON)
    assert done.status == 0 and done.json["not_checked"][0]["reason"] == "The notebook is empty."


@pytest.mark.parametrize(
    ("line", "since"), [('print(t"{X!r:>{10}} rows")', (3, 14)), ("type Rows[T] = list[T]", (3, 12))]
)
def test_new_syntax_is_read_or_named_as_the_cause(cli, line, since):
    Path("a.py").write_text(f"{SCRIPT}{line}\n")
    done = cli("check", "a.py", *JSON)
    if sys.version_info >= since:
        assert done.status == 1 and places(done.json) == [(None, 5)]
    else:
        assert done.status == 2 and f"newer than Python 3.{sys.version_info.minor}" in done.err


def test_syntax_of_a_later_python_does_not_stop_the_analysis(cli, monkeypatch):
    monkeypatch.delitem(EXPRESSIONS, ast.JoinedStr)
    monkeypatch.delitem(STATEMENTS, ast.While)
    Path("a.py").write_text(f'{IMPORTS}print(f"{{X}}")\nwhile X: pass\n{LEAK}{SPLIT}')
    document = cli("check", "a.py", *JSON).json
    assert places(document) == [(None, 7)] and "block on line 6" in document["not_checked"][0]["reason"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ipynb", b"<!DOCTYPE html>", "a web page"),
        ("a.ipynb", b'{"cells": [', "JSON is broken"),
        ("a.ipynb", b'{\n<<<<<<< HEAD\n"cells": []', "merge conflict"),
        ("a.ipynb", b'{"cells": [{"cell_type": "code", "source": 1}]}', "cell 1 is not text"),
        ("a.ipynb", b"[]", "no list of cells"),
        ("a.ipynb", b"[" * 200_000, "nested too deeply"),
        ("a.py", b"def broken(:\n", "line 1"),
        ("a.py", b"PNG\r\n\x00\x00\x01", "cannot be parsed"),
        ("a.py", SCRIPT.encode("utf-16"), "Save it as UTF-8"),
        ("a.py", b"# coding: unheard-of\n", "coding line"),
        ("a.py", b"# coding: hex\n", "coding line"),
        ("a.py", b"(" * 500 + b")" * 500, "nested"),
        ("a.py", b"-" * 100_000 + b"1", "nested"),
        ("a.py", b"#" * (reader.MOST_CODE + 1), "limit of 5 MB"),
        ("a.ipynb", notebook("#" * (reader.MOST_CODE + 1)).encode(), "limit of 5 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gives_status_2_and_the_others_are_reported(cli, name, content, message):
    Path(name).write_bytes(content)
    Path("leak.py").write_text(SCRIPT)
    done = cli("check", name, "leak.py", *JSON)
    assert done.status == 2 and message in done.err and name in done.err
    assert places(done.json) == [(None, 5)]


@pytest.mark.parametrize(
    ("code", "gap"),
    [
        ("def f(x): return g(x) + f(x)\ndef g(x): return f(x)\nf(X)\n", ""),
        ("total = " + " + ".join(["X"] * 900) + "\n", ""),
        ("loop = []\nloop.append(loop)\nprint(np.array(loop))\n", ""),
        ("".join(f"v{i} = X.abs()\n" for i in range(10_000)), ""),
        ("Z = X" + ".abs()" * 600 + "\n", "nested too deeply"),
        (
            "".join(f"def f{i}(x): return f{i + 1}(f{i + 1}(x))\n" for i in range(40)) + "f0(X)\n",
            "too many calls",
        ),
    ],
    ids=["recursion", "long sum", "cycle", "10,000 lines", "long chain", "2**40 calls"],
)
def test_hard_code_ends_and_the_leak_after_it_is_found(cli, code, gap):
    Path("a.py").write_text(IMPORTS + code + LEAK + SPLIT)
    document = cli("check", "a.py", *JSON).json
    gaps = [entry["reason"] for entry in document["not_checked"] if not entry["rule"]]
    assert places(document) == [(None, code.count("\n") + 5)]
    assert [gap in reason for reason in gaps] == [True] * bool(gap)


def test_stopping_at_the_limit_on_work_is_stated(cli, monkeypatch):
    monkeypatch.setattr("cvaudit.static.flow.LAST_STEP", 1)
    Path("a.py").write_text(SCRIPT)
    assert "stopped at line" in cli("check", "a.py", *JSON).json["not_checked"][0]["reason"]


PIECES = ["%", "%%time\n", "!", "?", '"""', "'", "\\", "\n", "\r", "\0", "\ud800", "(", "print ", " ", LEAK]
CODE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8)
KEYS = st.sampled_from(["cells", "worksheets", "cell_type", "source", "input", "metadata", "language"])
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.just("code") | CODE,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)
CELLS = st.lists(st.fixed_dictionaries({"cell_type": st.just("code"), "source": CODE}) | ANY_JSON, max_size=2)


@settings(max_examples=200)
@given(st.fixed_dictionaries({"cells": CELLS}) | ANY_JSON, st.none() | st.integers(0, 60))
def test_the_notebook_reader_raises_only_our_own_errors(document, cut):
    try:
        source = reader.notebook_source("a.ipynb", json.dumps(document)[:cut])
    except InputError as error:
        assert str(error).startswith("It is not a notebook")
    else:
        for cell in source.cells:
            assert all(1 <= each.lineno <= len(source.lines(cell.number)) for each in cell.statements)
