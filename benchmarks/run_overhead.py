"""Times a script with and without `cvaudit run`, as whole processes.

    python benchmarks/run_overhead.py [ROWS]...

The script reads a table with an id, a time and 13 measurements, scales it, and cross-validates boosted trees
for about ten seconds. CPU time is compared, since it depends less on what else the machine is doing.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

SCRIPT = """
import sys, time, pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

df = pd.read_parquet("table.parquet")
X, y = StandardScaler().fit_transform(df.drop(columns=["id", "time", "y"])), df["y"].to_numpy()
for train, test in KFold(5, shuffle=True, random_state=0).split(X):
    model = HistGradientBoostingClassifier(max_iter=1, early_stopping=False).fit(X[train], y[train])
    model.score(X[test], y[test])
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:  # stands for more trees
        pass
"""


def table(rows):
    rng = np.random.default_rng(0)
    ids = rng.integers(rows // 10, size=rows)
    frame = pd.DataFrame(rng.normal(size=(rows, 13)) + rng.normal(size=(rows // 10, 13))[ids]).add_prefix("f")
    times = pd.date_range("2020-01-01", periods=rows, freq="min")
    return frame.assign(id=ids, time=times, y=(frame["f0"] + rng.normal(size=rows) > 0).astype(int))


def cost(folder, *arguments):
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode < 2
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    for rows in map(int, sys.argv[1:] or (10_000, 100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            table(rows).to_parquet(Path(folder, "table.parquet"))
            Path(folder, "train.py").write_text(SCRIPT)
            script = "train.py", str(max(2 - rows / 800_000, 0))
            plain, watched = cost(folder, *script), cost(folder, "-m", "cvaudit", "run", *script)
        print(
            f"{rows:>9,} rows: {plain[0]:.1f} s and {plain[1]:.0f} MB alone, {watched[0]:.1f} s and"
            f" {watched[1]:.0f} MB watched: {watched[0] / plain[0] - 1:+.0%}",
            flush=True,
        )
