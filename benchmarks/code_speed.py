"""Times `cvaudit check` on code, as whole processes side by side, and prints each ratio beside its target.

    python benchmarks/code_speed.py [--projects FOLDER] [--repeats N]

FOLDER holds one checkout a subfolder, such as those of benchmarks/projects/development.tsv.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from speed import CVAUDIT, IMPORTS, PEERS, run

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
LINT = [*CVAUDIT, "check", "--no-data", "--no-cache"]
CLICK = [sys.executable, "-c", "import click"]
Work = list[tuple[list[str], Path]]  # commands, each with the folder that it runs in
MODULE = """\
import pandas as pd
from {below} import step as earlier

def step(table):
    table = earlier(table)
    table["x{number}"] = table["a"] * {number}
    return table
"""
ENTRY = """\
import pandas as pd
from sklearn.model_selection import train_test_split
from steps.m{last} import step

table = step(pd.read_csv("rows.csv"))
train, test = train_test_split(table)
"""


def modules(folder: Path, count: int) -> Path:
    """Make a project whose modules import each other in rows of ten. Its script reaches the first row."""
    (folder / "steps").mkdir(parents=True, exist_ok=True)
    (folder / "steps/base.py").write_text("def step(table):\n    return table\n")
    for number in range(count):
        below = f"steps.m{number - 1}" if number % 10 else "steps.base"
        (folder / f"steps/m{number}.py").write_text(MODULE.format(below=below, number=number))
    (folder / "train.py").write_text(ENTRY.format(last=9))
    return folder


def comparisons(scratch: Path, projects: Path | None) -> list[tuple[str, Work, str, Work, float | None]]:
    project = shutil.copytree(EXAMPLES / "project", scratch / "project", dirs_exist_ok=True)
    subprocess.run([sys.executable, "make_table.py"], cwd=project, check=True)
    one, click = [([*LINT, "first_attempt.py"], EXAMPLES / "contest")], [(CLICK, scratch)]
    small, large = modules(scratch / "200", 200), modules(scratch / "2000", 2000)
    first, imports = [*CVAUDIT, "check", "--no-cache"], [sys.executable, "-c", IMPORTS]
    rows = [
        ("One file with no data", one, "`import click`", click, 2.5),
        (
            "A script with a small table",
            [(first, project)],
            "Importing pandas and scikit-learn",
            [(imports, scratch)],
            1.2,
        ),
        ("The same again, from the cache", [([*CVAUDIT, "check"], project)], "`import click`", click, 4),
        (
            "One script among 2,000 modules",
            [([*LINT, "train.py"], large)],
            "Among 200",
            [([*LINT, "train.py"], small)],
            None,
        ),
        ("All of 2,000 modules", [(LINT, large)], "All of 200", [(LINT, small)], 10),
        ("`--help`", [([*CVAUDIT, "--help"], scratch)], "`import click`", click, 3),
    ]
    if projects:
        folders, peers = sorted(projects.resolve().iterdir()), scratch.parent / "peers/bin"
        ours, name = [(LINT, folder) for folder in folders], f"Linting {len(folders)} repositories"
        scan, timeleak = [str(peers / "leaklens"), "--scan", "."], [str(peers / "timeleak"), "."]
        rows.append((name, ours, "leaklens-ml `--scan`", [(scan, folder) for folder in folders], 0.15))
        rows.append((name, ours, "timeleak", [(timeleak, folder) for folder in folders], 2))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--projects", type=Path, help="a folder of checkouts, each linted by a process of its own"
    )
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--scratch", type=Path, default=Path(__file__).parent.parent / "build/benchmarks")
    options = parser.parse_args()
    scratch = options.scratch.resolve()
    if options.projects and not (scratch / "peers/bin/timeleak").exists():
        subprocess.run([sys.executable, "-m", "venv", scratch / "peers"], check=True)
        subprocess.run([scratch / "peers/bin/pip", "install", "-q", *PEERS], check=True)
    print("| Work | Seconds | Against | Seconds | Ratio | Target |\n|---|---|---|---|---|---|")
    for work, commands, against, baseline, target in comparisons(scratch / "code", options.projects):
        # Taking turns spreads the machine's moods over both; the median drops a cold start.
        turns = [
            [[run(*each)[0] for each in pair] for pair in zip(commands, baseline, strict=True)]
            for _ in range(options.repeats if len(commands) == 1 else 1)
        ]
        totals = ([sum(pair[side] for pair in turn) for turn in turns] for side in (0, 1))
        ours, theirs = (sorted(side)[len(side) // 2] for side in totals)
        verdict = f"{target or ''}" + ", missed" * bool(target and ours / theirs > target)
        print(
            f"| {work} | {ours:.2f} | {against} | {theirs:.2f} | {ours / theirs:.2f} | {verdict} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
