"""A table that is kept in temporary files gives the audit of the same frame in memory."""

import errno
import json
import re
import tempfile
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import SHUFFLED, SHUFFLED_SPEC, noise, split_off

import cvaudit
from cvaudit.readers.read import read_table
from cvaudit.readers.sheet import Wanted

AUDIT = ("--target", "label", "--cv", SHUFFLED_SPEC)
JSON = ("--output-format", "json")


def events(rows=900):
    generator = np.random.default_rng(0)
    user, taste = generator.integers(rows // 10, size=rows), generator.normal(size=rows // 10)
    hours = np.sort(generator.integers(9000, size=rows))
    return (
        (noise(rows, 6) + taste[user, None])
        .round(5)
        .assign(
            user_id=user,
            timestamp=pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h"),
            kind=generator.choice(["a", "b", 'c, "or"\nd', None], rows),
            label=(taste[user] + generator.normal(size=rows) > 0).astype(int),
        )
    )


def with_copies():
    df = events().drop(columns=["user_id", "timestamp"])
    return pd.concat([df, df[::4]]).sample(frac=1, random_state=0, ignore_index=True)


def with_leaks():
    df = events()
    return df.assign(x0=(df.x0 - df.x0.mean()) / df.x0.std(), outcome=df.label * 3 + 1)


def folder(df, path):
    Path(path).mkdir()
    for number, rows in enumerate(np.array_split(df.index, 3)):
        df.loc[rows].to_parquet(f"{path}/{number}.parquet", index=False)


TABLES = {
    "group-overlap": events,
    "duplicate-overlap": with_copies,
    "target-leak": with_leaks,
    "future-in-training": lambda: events(32_000),  # past the size of the samples
}
WRITERS = {
    "t.parquet": lambda df, path: df.to_parquet(path, row_group_size=250),
    "t.feather": lambda df, path: df.to_feather(path, chunksize=250),
    "t.csv": lambda df, path: df.to_csv(path, index=False),
    "t": folder,
}


def findings(document):
    advice = document["audits"][0]["recommendation"]
    found = [(f["rule"], f["severity"], f["columns"], f["evidence"]) for f in document["findings"]]
    return found, advice["splitter"], advice["verified"]


@pytest.mark.parametrize("path", WRITERS)
@pytest.mark.parametrize("rule", TABLES)
def test_the_findings_are_those_of_the_frame(cli, little_memory, rule, path):
    WRITERS[path](df := TABLES[rule](), path)
    report = cvaudit.audit(None, *split_off(df, "label"), cv=SHUFFLED)
    assert rule in {finding.rule for finding in report.findings}
    little_memory()
    assert findings(cli("check", path, *AUDIT, *JSON).json) == findings(json.loads(report.to_json()))


def test_the_columns_are_not_held_in_memory(tmp_path, little_memory):
    (df := noise(50_000, 20)).to_parquet(path := tmp_path / "t.parquet")
    little_memory()
    before = pa.total_allocated_bytes()
    tracemalloc.start()
    frame = read_table(str(path), Wanted()).frame
    held = tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - before
    tracemalloc.stop()
    assert frame.equals(df)
    assert held < df.memory_usage().sum() / 4 or pd.__version__ < "3"  # before 3, pandas copies at each step


LATE_CELLS = [
    ("1", "1.5"),
    ("1", "one"),
    ("1", "True"),
    ("1", ""),
    ("", "1"),
    ("NA", "word"),
    ("0x1F", "1.5"),
    ("2024-01-01", "2024-01-01 10:00:00"),
    ("2024-01-01 10:00:00", "2024-01-01 10:00:00.5"),
    ("2024-01-01 10:00:00", "2024-01-01 10:00:00Z"),
    ("5' 3", "6' 1\""),
]


@pytest.mark.parametrize(("usual", "late"), LATE_CELLS)
@pytest.mark.parametrize("row", [0, 1500, 2999])
def test_a_cell_far_down_gives_its_column_the_same_type(tmp_path, little_memory, usual, late, row):
    lines = [f"{at},{late if at == row else usual},{at % 7}" for at in range(3000)]
    (path := tmp_path / "t.csv").write_text("\n".join(["a,b,c", *lines]))
    expected = read_table(str(path), Wanted())
    little_memory()
    sheet = read_table(str(path), Wanted())
    pd.testing.assert_frame_equal(sheet.frame, expected.frame)
    assert (sheet.load, sheet.statements) == (expected.load, expected.statements)


def test_stored_types_and_indexes_are_kept(tmp_path, little_memory):
    df = events().assign(
        long_id=pd.array([None, *range(2**60, 2**60 + 899)], "Int64"),
        level=lambda df: df.kind.astype("category"),
        zoned=lambda df: df.timestamp.dt.tz_localize("UTC"),
        flag=lambda df: df.x0 > 0,
        nested=[{"a": 1}] * 900,
        empty=None,
    )
    df.rename(columns={"x1": "nested.a"}).set_index(["user_id", "kind"]).to_parquet(path := tmp_path / "t.pq")
    expected = read_table(str(path), Wanted())
    little_memory()
    sheet = read_table(str(path), Wanted())
    pd.testing.assert_frame_equal(sheet.frame, expected.frame)
    assert (sheet.load, sheet.index_columns) == (expected.load, expected.index_columns)


def test_parts_folds_and_the_page_are_the_same(cli, little_memory):
    df = events().assign(label=lambda df: df.label.mask(df.index % 50 == 0))
    df[:600].to_csv("train.csv", index=False)
    df[600:750].to_parquet("val.parquet", index=False)
    df[700:].drop(columns="label").to_csv("test.csv", index=False)

    def outputs(*options):
        saved = ("--write-folds", "folds.csv", "--html", "page.html")
        done = cli("check", "train.csv", "val.parquet", "test.csv", *options, *saved, *JSON)
        page = re.findall(r"<svg.*?</svg>", Path("page.html").read_text(encoding="utf-8"), re.DOTALL)
        return done.json, Path("folds.csv").read_text(), page

    expected = [outputs(*AUDIT), outputs(*AUDIT[:2])]
    little_memory()
    assert [outputs(*AUDIT), outputs(*AUDIT[:2])] == expected


PIPELINE = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
scale = make_column_transformer((StandardScaler(copy=False), ["x0", "x1"]))
model = make_pipeline(scale, LogisticRegression())
"""


def scores(cli, *options):
    document = cli("check", "t.parquet", *AUDIT, "--no-time", "--measure", *options, *JSON).json
    return [document["audits"][0]["measurement"][side] for side in ("proposed", "recommended")]


@pytest.mark.parametrize("options", [(), ("--pipeline", "model.py:model", "--jobs", "2")])
def test_the_measured_scores_are_the_same(cli, little_memory, options):
    events(300).to_parquet("t.parquet")
    Path("model.py").write_text(PIPELINE)
    expected = scores(cli, *options[:2])
    little_memory()
    assert scores(cli, *options) == expected


def test_a_dask_cluster_gets_the_stored_columns(cli, little_memory):
    distributed = pytest.importorskip("distributed")
    events(300).to_parquet("t.parquet")
    Path("model.py").write_text(PIPELINE)
    expected = scores(cli, "--pipeline", "model.py:model")
    little_memory()
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert scores(cli, "--pipeline", "model.py:model", "--jobs", "-1") == expected
        assert cluster.workers[0].state.executed_count > 0


def test_with_a_full_disk_the_table_stays_in_memory(cli, little_memory, monkeypatch):
    events().to_csv("t.csv", index=False)
    expected = cli("check", "t.csv", *AUDIT)
    little_memory()

    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    assert cli("check", "t.csv", *AUDIT) == expected


def test_progress_goes_to_a_terminal_only_and_is_erased(cli, monkeypatch):
    events(32_000).to_csv("t.csv", index=False)
    monkeypatch.setattr("cvaudit.progress.QUIET_SECONDS", 0)
    piped = cli("check", "t.csv", *AUDIT)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    shown = cli("check", "t.csv", *AUDIT)
    assert not piped.err and shown.out == piped.out
    assert "Reading t.csv" in shown.err and "Auditing t.csv" in shown.err
    assert shown.err.endswith("\r\x1b[K") and "\n" not in shown.err
