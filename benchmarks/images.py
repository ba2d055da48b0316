"""Copies among images: how many are found, how the time grows, and the time against cleanvision.

python benchmarks/images.py found PHOTOS         plants one altered copy of each photograph
python benchmarks/images.py growth PHOTOS        audits up to 100,000 small images cut from them
python benchmarks/images.py ratio PHOTOS PYTHON  5,000 images; PYTHON has cleanvision installed
"""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import cvaudit

RANDOM = np.random.default_rng(0)
CLEANVISION = """
import sys
from cleanvision import Imagelab
Imagelab(data_path=sys.argv[1]).find_issues({"near_duplicates": {}, "exact_duplicates": {}}, verbose=False)
"""


def plant(photo, path):
    """Save it at 25% to 120% or squeezed into a square, in any of 8 orientations, at quality 30 to 95."""
    with Image.open(photo) as image:
        scale = RANDOM.uniform(0.25, 1.2)
        size = (224, 224) if RANDOM.random() < 0.3 else [max(round(side * scale), 24) for side in image.size]
        copy = image.convert("RGB").resize(size, int(RANDOM.integers(4)))
    copy = copy if (turn := int(RANDOM.integers(8))) == 7 else copy.transpose(turn)
    copy.save(path, quality=int(RANDOM.integers(30, 96)))
    return path


def found(photos, folder):
    copies = [plant(photo, folder / f"{number}.jpg") for number, photo in enumerate(photos)]
    own, planted = np.split(cvaudit.similar_files([*photos, *copies]), 2)
    sources = pd.Series(np.tile(range(len(photos)), 2)).groupby(np.r_[own, planted]).unique()
    others = {pair for group in sources for pair in combinations(sorted(group), 2)}
    print(f"{len(photos):,} photographs: {(own == planted).mean():.1%} of the copies found")
    print(f"{len(others)} other pairs, which are false unless the photographs hold copies of their own:")
    for first, second in sorted(others)[:50]:
        print(photos[first], photos[second])


def cut(photos, folder, numbers, size):
    """Fill train/ and test/ with crops. One in 20 also has a copy in test/."""
    for part in ("train/a", "train/b", "test/a", "test/b"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    last = None
    for photo, own in zip(photos, np.array_split(numbers, len(photos)), strict=True):
        with Image.open(photo) as opened:
            image = opened.convert("RGB")
        for number in own.tolist():
            start, end = RANDOM.uniform(0, 0.35, 2) * image.size, RANDOM.uniform(0.65, 1, 2) * image.size
            name = f"{'ab'[number % 2]}/{RANDOM.bytes(8).hex()}.jpg"
            if number % 20 == 19:
                plant(last, folder / "test" / name)
            else:
                last = folder / ("test" if number % 20 < 3 else "train") / name
                image.resize(size, box=(*start, *end), reducing_gap=2).save(last, quality=90)


def timed(*command):
    """Return the seconds on the clock and of CPU, over the whole process and its children."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == ("cvaudit" in command), done.stderr  # cvaudit must find the copies
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter() - start, sum(after[:2]) - sum(before[:2])])


def audit(folder):
    return timed(sys.executable, "-m", "cvaudit", "check", folder)


def growth(photos, folder):
    for start, end in ((0, 25_000), (25_000, 50_000), (50_000, 100_000)):
        cut(photos, folder, np.arange(start, end), (96, 96))
        print("{:,} images: {:.1f} s, {:.1f} s of CPU".format(end, *audit(folder)), flush=True)


def ratio(photos, folder, python):
    cut(photos, folder, np.arange(5000), (500, 375))
    turns = [(audit(folder), timed(python, "-c", CLEANVISION, folder)) for _ in range(3)]
    ours, theirs = np.median(turns, axis=0)
    for kind, own, other in zip(("Clock", "CPU"), ours, theirs, strict=True):
        print(f"{kind}: cvaudit {own:.1f} s, cleanvision {other:.1f} s, ratio {own / other:.2f}")


if __name__ == "__main__":
    mode, source, *rest = sys.argv[1:]
    listed = sorted(path for path in Path(source).rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    with tempfile.TemporaryDirectory() as scratch:
        {"found": found, "growth": growth, "ratio": ratio}[mode](listed, Path(scratch), *rest)
