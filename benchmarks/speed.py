"""Times audits of tables as whole processes side by side, and prints each ratio beside its target.

    python benchmarks/speed.py [--large] [--repeats N] [--only WORD]

`--large --only large` times only the tables of 10 and 50 million rows. They take 8 GB of disk.
The peers are installed into an environment of their own, in the scratch folder.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PEERS = ["leaklens-ml==0.11.0", "timeleak==0.1.0", "pyarrow"]
CVAUDIT = [str(Path(sys.executable).with_name("cvaudit"))]
SHUFFLED = ["--target", "label", "--cv", "KFold(5, shuffle=True, random_state=0)"]
DECLARED = [*SHUFFLED, "--groups", "user_id", "--time", "timestamp"]
IMPORTS = "import pandas, sklearn.model_selection"
MAKE_TABLES = """
import os, sys, tables
rows, stem = int(sys.argv[1]), sys.argv[2]
if rows > 10_000_000:
    os.makedirs(f"{stem}.partial", exist_ok=True)
    for part in range(10):
        tables.events(rows // 10, part=part, parts=10).to_parquet(f"{stem}.partial/{part}.parquet")
    sys.exit(os.rename(f"{stem}.partial", f"{stem}.parquet"))
table = tables.events(rows)
table.to_csv(f"{stem}.csv", index=False)
table.to_parquet(f"{stem}.parquet")
if rows <= 1_000_000:
    train = table.sample(frac=0.8, random_state=0)
    for name, part in (("train", train), ("test", table.drop(train.index))):
        part.to_parquet(f"{stem}-{name}.parquet", index=False)
        part.to_csv(f"{stem}-{name}.csv", index=False)
"""


class Row(NamedTuple):
    work: str
    command: list[str]
    against: str
    baseline: list[str]
    target: float
    most_megabytes: float = math.inf


def run(command: list[str], folder: Path) -> tuple[float, float]:
    """Return a process's seconds and peak megabytes."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        # A real repository may hold a file that cannot be parsed, which gives status 2.
        text = errors.read()
        if b"Traceback" in text or not (process.returncode in (0, 1) or b"cannot be parsed" in text):
            sys.exit(f"{' '.join(command)} failed:\n{text.decode()[-1000:]}")
    return seconds, usage.ru_maxrss / 1024


def prepare(folder: Path, large: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "peers/bin/timeleak").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "peers"], check=True)
        subprocess.run([folder / "peers/bin/pip", "install", "-q", *PEERS], check=True)
    for name, rows in {
        "10k": 10**4,
        "1m": 10**6,
        **({"10m": 10**7, "50m": 5 * 10**7} if large else {}),
    }.items():
        if not (folder / f"{name}.parquet").exists():
            # In a process of its own, or every child would start with this one's peak memory.
            make = [sys.executable, "-c", MAKE_TABLES, str(rows), folder / name]
            subprocess.run(make, cwd=Path(__file__).parent, check=True)


def comparisons(folder: Path, large: bool) -> list[Row]:
    def python(code: str) -> list[str]:
        return [sys.executable, "-c", code]

    def check(*arguments: str) -> list[str]:
        return [*CVAUDIT, "check", *arguments]

    leaklens, rows = str(folder / "peers/bin/leaklens"), []
    for form in ("parquet", "csv"):
        declared = check(f"1m.{form}", *DECLARED)
        pair = [f"1m-train.{form}", "--test", f"1m-test.{form}", "--target", "label"]
        peer = [leaklens, *pair, "--group", "user_id", "--time", "timestamp"]
        rows += [
            Row(
                f"1M rows, {form}, declared",
                declared,
                "leaklens-ml",
                peer,
                0.25 if form == "parquet" else 0.5,
            ),
            Row(
                f"1M rows, {form}, nothing declared",
                check(f"1m.{form}", *SHUFFLED),
                "declared",
                declared,
                1.5,
            ),
        ]
    declared = check("1m.parquet", *DECLARED)
    reading = python(f"{IMPORTS}; pandas.read_parquet('1m.parquet')")
    rows.append(Row("1M rows, parquet, declared", declared, "imports and reading", reading, 2.5))
    if large:
        for form in ("parquet", "csv"):
            ten, one = (check(f"{size}.{form}", *SHUFFLED) for size in ("10m", "1m"))
            rows.append(
                Row(f"A large table: 10M rows, {form}, nothing declared", ten, "1M rows", one, 11, 1500)
            )
        fifty, ten = (check(f"{size}.parquet", *SHUFFLED) for size in ("50m", "10m"))
        rows.append(Row("A large table: 50M rows, a parquet folder", fifty, "10M rows", ten, 6, 6000))
    for name, options in (("declared", DECLARED), ("nothing declared", SHUFFLED)):
        rows.append(
            Row(f"10,000 rows, csv, {name}", check("10k.csv", *options), "imports", python(IMPORTS), 1.25)
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--large", action="store_true", help="also audit 10M and 50M rows")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="only the work whose name holds this")
    parser.add_argument("--scratch", type=Path, default=Path(__file__).parent.parent / "build/benchmarks")
    options = parser.parse_args()
    folder = options.scratch.resolve()
    prepare(folder, options.large)
    print("| Work | Seconds | Peak MB | Against | Seconds | Ratio | Target |\n|---|---|---|---|---|---|---|")
    for row in comparisons(folder, options.large):
        if options.only not in row.work:
            continue
        # Taking turns spreads the machine's moods over both; the median drops a cold start.
        pairs = [(run(row.command, folder), run(row.baseline, folder)) for _ in range(options.repeats)]
        (ours, memory), (theirs, _) = (sorted(side)[len(side) // 2] for side in zip(*pairs, strict=True))
        verdict = f"{row.target}" + ("" if ours / theirs <= row.target else ", missed")
        if row.most_megabytes < math.inf:
            verdict += f"; {row.most_megabytes:,} MB" + ("" if memory < row.most_megabytes else ", missed")
        cells = (
            f"{row.work} | {ours:.2f} | {memory:,.0f} | {row.against} | {theirs:.2f} | {ours / theirs:.2f}"
        )
        print(f"| {cells} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
