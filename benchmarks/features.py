"""Times places, images, proofs, baselines, parts and the HTML page, at a usual size and at ten times that.

    python benchmarks/features.py [WORD] [--seed N]

Each case is a whole process on a new input, once for each interface. The figures are seconds of CPU, its
children's included. "Reading" is a process with the same imports that only reads the input.
"""

import argparse
import contextlib
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

IMPORTS = "import glob, cvaudit, pandas as pd\nfrom sklearn.model_selection import KFold\n"
SHUFFLED = "KFold(5, shuffle=True, random_state=0)"
READ = "df = pd.read_csv('table.csv')\n"
AUDIT = f"cvaudit.audit(None, df.drop(columns='y'), df['y'], cv={SHUFFLED})"
BUILD = """
def build(df):
    by = df.groupby("store")["y"]
    lags = {f"lag{days}": by.shift(days) for days in (1, 7, 28)}
    smooth = by.transform(lambda y: y.rolling(7, center=True).mean())
    return df.assign(**lags, smooth=smooth).dropna()
"""
FORECAST = f"""
import pandas as pd
from sklearn.linear_model import Ridge
{BUILD}
df = build(pd.read_csv("table.csv", parse_dates=["date"]))
is_past = df["date"] < df["date"].quantile(0.8)
X, y = df.drop(columns=["date", "store", "region", "y"]), df["y"]
print(Ridge().fit(X[is_past], y[is_past]).score(X[~is_past], y[~is_past]))
"""
STUDY = """
X{0}, y{0} = load_wine(return_X_y=True)
X{0} = SelectKBest(k=3).fit_transform(X{0}, y{0})
print(cross_val_score(SVC(), X{0}, y{0}))
"""
STUDY_IMPORTS = """from sklearn.datasets import load_wine
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
"""


def measurements(random, rows):
    return pd.DataFrame(random.normal(size=(rows, 8)).round(4)).add_prefix("x")


def plots(random, rows):
    """Survey plots around towns of very unequal size."""
    towns = random.uniform((42, -4), (54, 20), (60, 2))
    places = towns[random.choice(60, rows, p=random.dirichlet(np.ones(60)))] + random.normal(
        0, 0.05, (rows, 2)
    )
    table = measurements(random, rows).assign(lat=places[:, 0].round(6), lon=places[:, 1].round(6))
    table["y"] = (np.sin(places).sum(axis=1) + table["x0"] + random.normal(size=rows)).round(3)
    table.to_csv("table.csv", index=False)


def pictures(random, count):
    """JPEGs of 160 by 120 in three parts and ten classes. One in 20 is the one before, mirrored."""
    for number in range(count):
        if number % 20 < 19:
            coarse = Image.fromarray(random.integers(256, size=(9, 12, 3), dtype=np.uint8))
            image, label = coarse.resize((160, 120)), random.integers(10)
        else:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        folder = Path("images", random.choice(["train"] * 4 + ["val", "test"]), f"class{label}")
        folder.mkdir(parents=True, exist_ok=True)
        image.save(folder / f"{random.bytes(8).hex()}.jpg")


def sales(random, rows):
    """500 days of each store, and a forecast whose smoothing looks ahead."""
    store = np.arange(rows) % (rows // 500)
    table = measurements(random, rows).assign(
        date=pd.date_range("2023-01-01", periods=500).repeat(rows // 500),
        store=store,
        region=pd.Index(["north", "south", "east", "west"])[store % 4],
        y=random.poisson(random.uniform(20, 90, rows // 500)[store]),
    )
    table.to_csv("table.csv", index=False)
    Path("forecast.py").write_text(FORECAST)


def studies(random, findings):
    """Scripts with five findings each, and their baseline, of which a tenth is out of date."""

    def write(number, first):
        Path(f"study{number}.py").write_text(
            STUDY_IMPORTS + "".join(map(STUDY.format, range(first, first + 5)))
        )

    for number in range(findings // 5):
        write(number, 0)
    cpu_seconds("check . --no-data --no-cache --write-baseline accepted.json")
    for number in random.permutation(findings // 5)[: findings // 50]:
        write(number, 5)


def visits(random, rows):
    """Visits of patients, as one table and dealt at random into three parts."""
    patient = random.integers(rows // 6, size=rows)
    frailty = random.normal(size=rows // 6)[patient]
    table = measurements(random, rows).assign(
        patient_id=pd.Series(patient).map("P{:07d}".format),
        age=(60 + 10 * frailty).round(),
        y=(frailty + random.normal(size=rows) > 1).astype(int),
    )
    table.to_csv("table.csv", index=False)
    for part, own in table.groupby(random.choice(["train", "val", "test"], rows, p=[0.7, 0.15, 0.15])):
        own.to_csv(f"{part}.csv", index=False)


class Case(NamedTuple):
    make: Callable
    usual: int
    reading: str
    ways: dict[str, str]  # Python, or the arguments of a command


CHECK = f"check table.csv --target y --cv {SHUFFLED.replace(' ', '')}"
LINT = "check . --no-data --no-cache"
PARTS = """
parts = [pd.read_csv(f"{part}.csv").assign(part=part) for part in ("train", "val", "test")]
df = pd.concat(parts, ignore_index=True)
"""
FIXED = "cv = cvaudit.splitters.FixedSplit(df.pop('part'), order=['train', 'val', 'test'])\n"
CASES = {
    "Places, rows": Case(
        plots,
        50_000,
        IMPORTS + READ,
        {
            "`check`": CHECK,
            "`audit`": IMPORTS + READ + f"assert not {AUDIT}.ok",
            "`SpatialSplit`": IMPORTS + READ + "list(cvaudit.splitters.SpatialSplit().split(df))",
        },
    ),
    "Images": Case(
        pictures,
        3000,
        IMPORTS + "from PIL import Image\nfor path in glob.glob('images/*/*/*'): Image.open(path).load()",
        {
            "`check`": "check images",
            "`similar_files`": IMPORTS + "cvaudit.similar_files(glob.glob('images/*/*/*'))",
        },
    ),
    "Proof, rows": Case(
        sales,
        50_000,
        FORECAST,
        {
            "`run`": "run forecast.py",
            "`run --prove`": "run --prove --budget 600 forecast.py",
            "`audit_features`": IMPORTS
            + BUILD
            + "df = pd.read_csv('table.csv', parse_dates=['date'])\n"
            + "assert not cvaudit.audit_features(build, df, target='y', time='date').ok",
        },
    ),
    "Code, findings": Case(
        studies,
        2000,
        "import ast, glob\nfor path in glob.glob('*.py'): ast.parse(open(path).read())",
        {
            "`check`": LINT,
            "`--baseline`": f"{LINT} --baseline accepted.json",
            "`--write-baseline`": f"{LINT} --write-baseline accepted.json",
            "`--html`": f"{LINT} --html report.html",
        },
    ),
    "Parts, rows": Case(
        visits,
        100_000,
        IMPORTS + PARTS,
        {
            "`check`": "check train.csv val.csv test.csv --target y",
            "`audit`": IMPORTS + PARTS + FIXED + f"assert not {AUDIT.replace(SHUFFLED, 'cv')}.ok",
        },
    ),
    "Page, rows": Case(
        visits,
        100_000,
        IMPORTS + READ,
        {
            "`check`": CHECK,
            "`--html`": f"{CHECK} --html report.html",
            "`to_html`": IMPORTS + READ + f"{AUDIT}.to_html('report.html')",
        },
    ),
}


def cpu_seconds(way):
    is_python = "\n" in way
    if is_python:
        Path("way.txt").write_text(way)
    arguments = ["way.txt"] if is_python else ["-m", "cvaudit", *way.split()]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    # Each command must find the leak that was planted, or it has not done the work.
    assert done.returncode == (not is_python and "--write" not in way), done.stdout + done.stderr
    return sum(after[:2]) - sum(before[:2])


def timed(case, size, seed):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        case.make(np.random.default_rng(seed), size)
        return [cpu_seconds(way) for way in (case.reading, *case.ways.values())]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("word", nargs="?", default="", help="only the cases with this in their name")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Input | n | Through | Seconds at n | At 10 n | Growth | Times the reading, at 10 n |")
    print("|---" * 7 + "|")
    for name, case in CASES.items():
        if options.word in name:
            small, large = (timed(case, size, options.seed) for size in (case.usual, 10 * case.usual))
            for way, first, second in zip(case.ways, small[1:], large[1:], strict=True):
                figures = f"{first:.1f} | {second:.1f} | {second / first:.1f} | {second / large[0]:.1f}"
                print(f"| {name} | {case.usual:,} | {way} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
