"""Folders of files, and tables with a column of paths."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import keeps_whole, run_snippet

import cvaudit


def picture(seed):
    blobs = np.random.default_rng(seed).integers(256, size=(7, 9, 3), dtype="uint8")
    return Image.fromarray(blobs).resize((90, 70), Image.Resampling.BICUBIC)


def put(image, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def fill(pattern="d/{part}/{label}/secret{n}.jpg", rows=120, parts=("train", "test")):
    for n in range(rows):
        names = {"part": parts[n >= rows / 2], "label": ["cat", "dog"][n % 2], "n": n, "own": n % 60 // 2}
        put(picture(n), pattern.format(**names))


def check(cli, *arguments):
    return cli("check", *arguments, "--output-format", "json").json


def alarms(document):
    return [f["rule"] for f in document["findings"] if f["severity"] != "note"]


def copied(document):
    return sum(
        f["evidence"]["overlapping_rows"] for f in document["findings"] if f["rule"] == "duplicate-overlap"
    )


def test_altered_copies_are_found_and_named_only_in_the_saved_folds(cli):
    fill()
    assert check(cli, "d")["verdict"] == "passed"
    for turn in range(7):
        put(picture(2 * turn).transpose(turn).resize((64, 64)), f"d/test/cat/secret_{turn}.jpg", quality=50)
    put(picture(1).convert("RGBA"), "d/test/dog/secret.png")
    put(Image.fromarray(np.asarray(picture(3).convert("L")).astype("uint16") * 200), "d/test/dog/secret.tif")
    document = check(cli, "d", "--write-folds", "new.csv", "--html", "r.html")
    assert alarms(document) == ["duplicate-overlap"] and copied(document) == 9
    assert (
        "secret"
        not in str(document) + Path("r.html").read_text(encoding="utf-8") + cli("check", "d", "-v").out
    )
    saved = pd.read_csv("new.csv").set_index("path")
    assert saved.part["d/test/dog/secret.png"] == saved.part["d/train/dog/secret1.jpg"]
    advice = document["audits"][0]["recommendation"]
    assert keeps_whole(run_snippet(advice["code"], eval(advice["load"]), "class"), saved.group)
    assert copied(check(cli, "d/train", "d/test")) == 9


@pytest.mark.parametrize(
    "pattern",
    [
        "d/{part}/{label}/{own}.jpg",
        "d/{part}/{label}/{label}_{own}.jpg",
        "d/{label}/{part}/{n}.jpg",
        "d/images/{part}/{part}/{label}/{n}.jpg",
    ],
)
def test_layouts_and_running_numbers_are_no_fault(cli, pattern):
    fill(pattern)
    (audit,) = (document := check(cli, "d"))["audits"]
    assert audit["target"] == ["class"] and audit["parts"]["sizes"] == {"train": 60, "test": 60}
    assert document["verdict"] == "passed"


def recordings(name, classes=2):
    for n in range(600):
        who, label = n // 6, f"c{n // 6 * 7919 % 101 % classes}"
        path = Path(
            "d", "test" if n % 6 == who % 6 else "train", label, name.format(who=who, n=n, label=label)
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(n))


@pytest.mark.parametrize("classes", [2, 12])
@pytest.mark.parametrize("name", ["S{who:03}_{n}.wav", "{label}_S{who:03}_{n}.wav", "S{who:03}/{n}.wav"])
def test_an_id_in_the_file_names(cli, name, classes):
    recordings(name, classes)
    document = check(cli, "d")
    assert alarms(document) == ["group-overlap"]
    advice = document["audits"][0]["recommendation"]
    df = eval(advice["load"])
    assert keeps_whole(run_snippet(advice["code"], df, "class"), df.path.str.extract(r"(S\d+)")[0])


def test_the_class_in_the_file_names_is_no_id(cli):
    recordings("{label}_{n}.wav", 12)
    rows = sorted(Path("d").rglob("*.wav"))
    for path, number in zip(rows, np.random.default_rng(0).permutation(600), strict=True):
        path.rename(path.with_name(f"{path.parent.name}_x{number}.wav"))
    assert alarms(check(cli, "d")) == []


def test_any_file_is_compared_by_content_but_blank_ones_tie_nothing(cli):
    fill()
    for n in range(8):
        part, random = ["train", "test"][n % 2], np.random.default_rng(n)
        put(Image.new("L", (50, 50)), f"d/{part}/cat/black{n}.png")
        put(Image.linear_gradient("L"), f"d/{part}/cat/shade{n}.png")
        put(Image.fromarray(random.integers(200, 203, (80, 80), dtype="uint8")), f"d/{part}/dog/grey{n}.png")
        Path(f"d/{part}/dog/empty{n}.wav").touch()
    assert alarms(check(cli, "d")) == []
    for path, content in (("train/cat/a", b"same"), ("test/cat/b", b"same"), ("test/dog/c", b"else")):
        Path(f"d/{path}.wav").write_bytes(content)
    assert copied(check(cli, "d")) == 1


def test_unreadable_and_enormous_images_are_listed(cli):
    fill()
    Path("d/train/cat/cut.jpg").write_bytes(Path("d/train/cat/secret0.jpg").read_bytes()[:700])
    Path("d/test/cat/huge.ppm").write_bytes(b"P5 10000 10000 255 ")
    Path("d/test/cat/vast.ppm").write_bytes(b"P5 900000 900000 255 ")
    done = cli("check", "d", "--output-format", "json")
    reasons = " ".join(entry["reason"] for entry in done.json["not_checked"])
    assert (done.status, done.json["verdict"]) == (0, "partial")
    assert "1 file could not be compared (unreadable)" in reasons and "2 files could not" in reasons
    assert all(name in done.err and name not in done.out for name in ("cut.jpg", "huge.ppm", "vast.ppm"))


def test_without_pillow_exact_copies_are_still_found(cli, monkeypatch):
    fill()
    put(picture(0), "d/test/cat/again.jpg")
    monkeypatch.setitem(sys.modules, "PIL", None)
    document = check(cli, "d")
    assert copied(document) == 1 and "Install Pillow" in str(document["not_checked"])


def test_tables_of_names_whose_folders_lie_beside_them(cli):
    for part, first in (("train", 0), ("test", 55)):
        names = [Path(put(picture(first + n), f"d/{part}_images/{n}.jpg")).name for n in range(60)]
        pd.DataFrame({"file": names, "y": (first + np.arange(60)) % 2}).to_csv(f"d/{part}.csv", index=False)
    document = check(cli, "d", "--target", "y")
    assert alarms(document) == ["duplicate-overlap"] and copied(document) == 5
    advice = document["audits"][0]["recommendation"]
    assert keeps_whole(run_snippet(advice["code"], eval(advice["load"]), "y"), [*range(60), *range(55, 115)])


def test_a_frame_of_paths_in_python(tmp_path):
    paths = [
        str(put(picture(n // 2).resize((40 + n, 50)), tmp_path / f"{n * 37 % 101}.png")) for n in range(60)
    ]
    report = cvaudit.audit(
        None, pd.DataFrame({"image": paths}), cv=[(np.arange(0, 60, 2), np.arange(1, 60, 2))]
    )
    assert [f.evidence["share"] for f in report.findings if f.rule == "duplicate-overlap"] == [1]


@pytest.mark.parametrize("folder", ["test", "test/unknown"])
def test_test_images_without_a_class_are_a_contest(cli, folder):
    fill(parts=("train", "train"))
    for n in range(115, 135):
        put(picture(n).resize((60, 60)), f"d/{folder}/{n}.jpg")
    (found,) = [f for f in check(cli, "d")["findings"] if f["rule"] == "duplicate-overlap"]
    assert found["evidence"]["copied_test_rows"] == 5


def test_a_folder_of_code_is_still_linted(cli):
    for part in ("train", "test"):
        put(picture(0), f"p/{part}/plot.png")
        Path(f"p/{part}/main.py").write_text("import sklearn\n")
    document = check(cli, "p")
    assert not document["audits"] and len(document["files"]) == 2


def test_the_built_in_model_recalls_copied_pictures(cli):
    fill()
    for n in range(60):
        put(picture(n).rotate(180), f"d/test/{['cat', 'dog'][n % 2]}/again{n}.jpg")
    measured = check(cli, "d", "--measure")["audits"][0]["measurement"]
    assert measured["proposed"] > measured["recommended"] + 0.1
