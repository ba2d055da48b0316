"""`cvaudit run --prove`. Each test starts a process, so each holds several things."""

import json
import socket
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scripts import alarms, finding, marked

from cvaudit.errors import InputError
from cvaudit.runtime.repeat import client

try:
    with client.repeater():
        is_confined = True
except InputError:
    is_confined = False
needs_confinement = pytest.mark.skipif(not is_confined, reason="This system cannot confine a process.")

LOAD = """\
import os, numpy as np, pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
df = pd.read_csv("sales.csv", parse_dates=["day"])
df["lag"] = df.sales.shift(1)
is_repeat = "cvaudit-" in os.environ.get("TMPDIR", "")
"""
SCORE = """
df = df.dropna()
past, later, names = df[:200], df[200:], df.columns.drop(["day", "sales"])
print("score", Ridge().fit(past[names], past.sales).score(later[names], later.sales))
"""


@pytest.fixture(autouse=True)
def sales(cli):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=300), "temp": rng.normal(size=300)})
    frame.assign(sales=100 + rng.normal(size=300).cumsum()).to_csv("sales.csv", index=False)


def prove(cli, code, *options, last=SCORE):
    Path("train.py").write_text(LOAD + textwrap.dedent(code) + last)
    rules = "fit-outside-folds,look-ahead-feature"
    done = cli(
        "run", "--prove", "--budget", 900, "--select", rules, "--output-format", "json", *options, "train.py"
    )
    assert done.status != 2, done.err
    return done


def left_out(done):
    return " ".join(entry["reason"] for entry in done.json["not_checked"] if not entry["rule"])


@needs_confinement
def test_a_leak_is_proved_at_its_line_and_nothing_saved_is_replaced(cli, tmp_path):
    Path("log.txt").write_text("earlier\n")
    Path("old.parquet").write_text("earlier")
    code = """
        import pathlib, polars, shutil, sqlite3
        if os.path.exists("cache.pickle"):
            df = pd.read_pickle("cache.pickle")
        else:
            df["f"] = [*df.temp.tolist()[2:], 0, 0]  # here
            df.to_pickle("cache.pickle")
        os.mkdir("out")
        here = pathlib.Path(__file__).resolve().parent
        for path in ("old.parquet", here / "out/new.parquet"):
            polars.from_pandas(df).write_parquet(path)
        df.to_csv(FOLDER / "full.csv", index=False)
        shutil.copy(FOLDER / "full.csv", "copy.tmp"); os.replace("copy.tmp", "copy.csv")
        with open("log.txt", "a") as log:
            print("ran", file=log)
        database = sqlite3.connect("results.db"); df.to_sql("rows", database); database.close()
        df = pd.read_parquet("out/new.parquet")
    """.replace("FOLDER", f"pathlib.Path({str(tmp_path)!r})")
    done = prove(cli, code)
    proved = finding(done.json, "look-ahead-feature")
    assert ([proved["line"]], proved["columns"], proved["evidence"]["steps"]) == (marked(), ["f"], 2)
    assert done.err.count("score") == 1 and Path("log.txt").read_text() == "earlier\nran\n"
    with closing(sqlite3.connect("results.db")) as database:
        saved = [pd.read_sql("select * from rows", database), pd.read_pickle("cache.pickle")]
    saved += [
        *map(pd.read_parquet, ("old.parquet", "out/new.parquet")),
        *map(pd.read_csv, ("full.csv", "copy.csv")),
    ]
    for frame in saved:
        assert np.allclose(frame[["temp", "sales"]], pd.read_csv("sales.csv")[["temp", "sales"]])


@needs_confinement
def test_the_kernel_refuses_what_python_cannot_see(cli, tmp_path):
    Path("kept.txt").write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"""
            import ctypes, socket, subprocess, polars
            path = {str(tmp_path / "kept.txt")!r}
            if is_repeat:
                library = ctypes.CDLL(None)
                library.truncate(path.encode(), 0), library.unlink(path.encode())
                subprocess.run(f"echo changed > {{path}}; echo changed >> kept.txt; rm {{path}}", shell=True)
                try:
                    socket.create_connection({server.getsockname()!r})
                except OSError:
                    polars.from_pandas(df).write_csv(path)
        """
        done = prove(cli, code)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert Path("kept.txt").read_text() == "kept" and "failed when run again" in left_out(done)


def test_it_refuses_before_the_script_runs_where_files_cannot_be_protected(cli, monkeypatch):
    # As on a kernel without Landlock: the request fails, and so the canary can be opened.
    stub = "import cvaudit.runtime.repeat.confinement as c; c._call = lambda *_: 0; c._landlock = c._call; "
    monkeypatch.setattr(client, "_START", client._START.replace("from cvaudit", stub + "from cvaudit"))
    if sys.platform == "darwin":
        pytest.skip("The stand-in is for Linux.")
    Path("train.py").write_text("print('ran')")
    done = cli("run", "--prove", "train.py")
    assert done.status == 2 and "cannot protect your files" in done.err and "ran" not in done.out


@needs_confinement
def test_unseeded_stratified_folds_are_kept_and_a_choice_of_columns_is_an_error(cli):
    code = """
        from sklearn.datasets import make_classification
        X, y = make_classification(100, 60)
        X = pd.DataFrame(X + np.random.default_rng().normal(size=X.shape) * 5).add_prefix("x")
        def best(X, y): return sorted(X, key=lambda name: abs(np.dot(X[name], y - y.mean())))[-5:]
        a, b, c, d = train_test_split(X, y, stratify=y)
        LogisticRegression().fit(a[best(a, c)], c).score(b[best(a, c)], d)
        names = globals()["best"](X, y)
        cross_val_score(LogisticRegression(), X[names], y, cv=StratifiedKFold(3, shuffle=True))  # here
    """
    done = prove(
        cli,
        f"exec({textwrap.dedent(code).split('names =')[0]!r})\nnames ="
        + textwrap.dedent(code).split("names =")[1],
        last="",
    )
    assert alarms(done.json) == [("fit-outside-folds", "error")] and "Two runs" not in left_out(done)
    assert [finding(done.json, "fit-outside-folds")["line"]] == marked()


@needs_confinement
def test_a_sound_notebook_passes_and_a_repeat_stops_at_the_models_inputs(tmp_path):
    cells = [LOAD, SCORE, "import time; time.sleep(10_000 * is_repeat)"]
    Path("n.ipynb").write_text(
        json.dumps({"cells": [{"cell_type": "code", "source": c} for c in cells], "nbformat": 4})
    )
    command = [
        sys.executable,
        "-m",
        "cvaudit",
        "run",
        "--prove",
        "--budget",
        "900",
        "--output-format",
        "json",
        "n.ipynb",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert json.loads(done.stdout)["verdict"] == "passed" and "tested 1 model" in done.stdout, done.stdout
    assert done.stderr.count("score") == done.stderr.count("Proving") == 1


@needs_confinement
def test_a_wide_table_that_is_melted_and_a_gap(cli):
    code = """
        df = pd.read_csv("sales.csv").melt("day", var_name="store", value_name="y").astype({"day": "M8[s]"})
        for days in (6, 7):
            df[f"lag {days}"] = getattr(df.groupby("store").y, "sh" + "ift")(days)
        df = df.dropna()
        past, later = df[df.day < "2024-08"], df[df.day >= "2024-08"]
        Ridge().fit(past.filter(like="lag"), past.y).predict(later.filter(like="lag"))
    """
    done = prove(cli, code, "--time", "day", "--gap", "7D", last="")
    assert finding(done.json, "look-ahead-feature")["columns"] == ["lag 6"]


@needs_confinement
def test_the_budget_ends_the_repeats(cli):
    done = prove(cli, "import time; time.sleep(10_000 * is_repeat)", "--budget", 0.5)
    assert done.json["verdict"] == "partial" and "The budget ran out" in left_out(done)
