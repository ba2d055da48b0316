"""Times many shapes of input at two sizes, the second ten times the first.

    python benchmarks/growth.py [WORD]

Each case runs in a process of its own. Only the call is timed: not the imports, and not making the input.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import KFold, RepeatedKFold
from tables import events

import cvaudit.workflows.objects  # imported here so that no case pays for it
from cvaudit import splitters
from cvaudit.cli import cli

Call = Callable[[], object]
SHUFFLED = KFold(5, shuffle=True, random_state=0)
LEAKY = (Path(__file__).parent.parent / "examples/contest/first_attempt.py").read_text(encoding="utf-8")
SCRIPT = """
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
df = pd.read_parquet("table.parquet")
train_test_split(StandardScaler().fit_transform(df.filter(regex="^f")), df["label"], random_state=0)
"""
generator = np.random.default_rng(1)


def audit(table: pd.DataFrame, cv: object = SHUFFLED, **options: object) -> Call:
    return partial(cvaudit.audit, None, table.drop(columns="label"), table["label"], cv=cv, **options)


def command(*arguments: str) -> Call:
    def call() -> None:
        if cli.main(list(arguments), standalone_mode=False) == 2:
            raise RuntimeError(f"cvaudit {' '.join(arguments)} failed")

    return call


def wide(columns: int) -> pd.DataFrame:
    values = generator.normal(size=(200, columns)).round(4)
    return pd.DataFrame(values).add_prefix("gene").assign(label=generator.integers(2, size=200))


def saved(table: pd.DataFrame, name: str, *options: str) -> Call:
    getattr(table, {"csv": "to_csv", "xlsx": "to_excel"}[name.partition(".")[2]])(name, index=False)
    return command("check", name, "--target", "label", *options)


def text_ids(rows: int) -> Call:
    table = events(rows)
    return audit(
        table.assign(user_id=table["user_id"].map("user-{:08x}".format)), groups="user_id", time=False
    )


def many_classes(rows: int) -> Call:
    table = events(rows).assign(label=generator.integers(1000, size=rows))
    return audit(table, groups="user_id", time=False, task="classification")


def sparse_text(rows: int) -> Call:
    entries = generator.integers(50_000, size=rows * 30)
    X = sparse.csr_matrix((np.ones(len(entries)), (np.arange(len(entries)) // 30, entries)))
    return partial(cvaudit.audit, None, X, generator.integers(2, size=rows), cv=SHUFFLED)


def texts(rows: int) -> Call:
    X = [" ".join(f"w{word}" for word in words) for words in generator.zipf(1.3, size=(rows, 25))]
    return partial(cvaudit.audit, None, X, generator.integers(2, size=rows), cv=SHUFFLED)


def notebook(megabytes: int) -> Call:
    output = {"output_type": "display_data", "data": {"image/png": "A" * 100_000}, "metadata": {}}
    plots = [{"cell_type": "code", "source": "plot(X)", "outputs": [output]}] * (megabytes * 10)
    cells = [{"cell_type": "code", "source": LEAKY, "outputs": []}, *plots]
    Path("big.ipynb").write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}))
    return command("check", "big.ipynb")


def repository(files: int, *options: str) -> Call:
    for number in range(files):
        (folder := Path(f"package{number // 50}")).mkdir(exist_ok=True)
        (folder / f"module{number}.py").write_text(LEAKY)
    return command("check", ".", *options)


def run(rows: int) -> Call:
    events(rows).to_parquet("table.parquet")
    Path("script.py").write_text(SCRIPT)
    return command("run", "script.py")


def split(splitter: object, rows: int) -> Call:
    table = events(rows)
    return lambda: list(splitter.split(table, table["f0"], table["user_id"]))


CASES: dict[str, tuple[int, Callable[[int], Call]]] = {
    "200 rows by n columns, API": (20_000, lambda n: audit(wide(n))),
    "200 rows by n columns, CSV": (20_000, lambda n: saved(wide(n), "wide.csv")),
    "n rows with text ids": (10**6, text_ids),
    "2n rows in n groups": (10**6, lambda n: audit(events(2 * n, ids=n), groups="user_id", time=False)),
    "n rows in 1,000 classes": (10**6, many_classes),
    "n rows, 100 repeated folds": (
        10**6,
        lambda n: audit(events(n), RepeatedKFold(n_repeats=20, random_state=0)),
    ),
    "n rows, unshuffled folds": (10**6, lambda n: audit(events(n), 5, groups=False, time=False)),
    "n rows of sparse text features": (200_000, sparse_text),
    "n texts": (200_000, texts),
    "a workbook of n rows": (50_000, lambda n: saved(events(n), "book.xlsx")),
    "n rows, HTML report": (10**6, lambda n: saved(events(n), "table.csv", "--html", "report.html")),
    "n rows under run": (10**6, run),
    "a notebook of n MB": (50, notebook),
    **{
        f"n leaky files, {form}": (5000, lambda n, form=form: repository(n, "--output-format", form))
        for form in ("text", "concise", "json", "sarif", "github")
    },
    "n leaky files, HTML": (5000, lambda n: repository(n, "--html", "report.html")),
    **{
        f"n rows, {type(splitter).__name__}": (rows, partial(split, splitter))
        for rows, splitter in (
            (10**6, splitters.ForwardSplit(time="timestamp", gap="1D", hold_out_groups=True)),
            (10**6, splitters.ContinuousStratifiedKFold(10, "quantile")),
            (10**6, splitters.RepeatedContinuousStratifiedKFold(10, "quantile", n_repeats=2)),
            (10**5, splitters.ContinuousStratifiedGroupKFold(10, "quantile")),
            (10**5, splitters.RepeatedContinuousStratifiedGroupKFold(10, "quantile", n_repeats=2)),
        )
    },
}


def time_one(name: str, size: int) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        call = CASES[name][1](size)
        start = time.perf_counter()
        call()
        seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\n{seconds:.2f} | {megabytes:,.0f}")


def main(word: str = "") -> None:
    print("| Case | n | Seconds at n/10 | Peak MB | Seconds at n | Peak MB |\n|---|---|---|---|---|---|")
    for name, (size, _) in CASES.items():
        if word in name:
            runs = ([sys.executable, os.path.abspath(__file__), name, str(n)] for n in (size // 10, size))
            results = (subprocess.run(each, capture_output=True, text=True, check=True) for each in runs)
            print(
                f"| {name} | {size:,} | {' | '.join(r.stdout.splitlines()[-1] for r in results)} |",
                flush=True,
            )


if __name__ == "__main__":
    time_one(sys.argv[1], int(sys.argv[2])) if len(sys.argv) == 3 else main(*sys.argv[1:])
