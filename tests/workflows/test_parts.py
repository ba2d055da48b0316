"""A split that is already made: tables, a column of parts, and its repair."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SHUFFLED_SPEC, goes_forward, keeps_whole, noise, random_walk, run_snippet

from cvaudit import InputError, audit
from cvaudit.splitters import FixedSplit

RANDOM = np.random.default_rng(0)
WHO = RANDOM.permutation(np.repeat(np.arange(200), 4))
VISITS = (noise(200).iloc[WHO].reset_index(drop=True) + 0.2 * noise(800, seed=1)).round(4)
VISITS = VISITS.assign(patient=[f"P{who:03}" for who in WHO], label=(RANDOM.random(200) < 0.4)[WHO] * 1)
NAMES = np.array(["train", "train", "train", "val", "test"])
BY_ROW, BY_PATIENT = NAMES[np.arange(800) % 5], NAMES[WHO % 5]


def save(df, parts, pattern="{}.csv"):
    paths = [Path(pattern.format(name)) for name in ("train", "val", "test")]
    for path, name in zip(paths, ("train", "val", "test"), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        own = df[parts == name]
        own.to_parquet(path, index=False) if path.suffix == ".parquet" else own.to_csv(path, index=False)
    return paths


def check(cli, *arguments, target="label"):
    return cli("check", *arguments, "--target", target, "--output-format", "json").json


def alarms(document):
    return sorted((f["rule"], f["severity"]) for f in document["findings"] if f["severity"] != "note")


def repaired(document, target="label"):
    advice = document["audits"][-1]["recommendation"]
    assert advice["verified"] and "FixedSplit" in advice["code"]
    df = eval(advice["load"])
    return df, run_snippet(advice["code"], df, target)


@pytest.mark.parametrize("pattern", ["{}.csv", "skin_{}_v2.csv", "d/{}/rows.csv", "{}2017.parquet"])
def test_tables_named_as_parts_are_one_split(cli, pattern):
    document = check(cli, *save(VISITS, BY_ROW, pattern)[::-1])
    assert alarms(document) == [("group-overlap", "warning")]
    (only,) = document["audits"]
    assert list(only["parts"]["sizes"].values()) == [480, 160, 160]
    assert check(cli, *save(VISITS, BY_PATIENT, pattern))["verdict"] == "passed"


@pytest.mark.parametrize("pattern", ["d/{}.csv", "d/{}/rows.csv", "d/{}/part-0.parquet"])
def test_a_folder_of_such_tables(cli, pattern):
    save(VISITS, BY_ROW, pattern)
    assert alarms(check(cli, "d")) == [("group-overlap", "warning")]


def test_shards_are_one_part(cli):
    Path("d").mkdir()
    for name, rows in [("train-00000-of-00002", 0), ("train-00001-of-00002", 1), ("test-00000-of-00001", 2)]:
        VISITS[rows::3].to_parquet(f"d/{name}.parquet", index=False)
    assert check(cli, "d")["audits"][0]["parts"]["sizes"] == {"train": 534, "test": 266}


def test_two_splits_and_another_table_stay_apart(cli):
    VISITS.to_csv("latest.csv", index=False)
    paths = [*save(VISITS, BY_ROW, "fold1_{}.csv"), *save(VISITS, BY_PATIENT, "fold2_{}.csv"), "latest.csv"]
    document = check(cli, *paths)
    assert [bool(each["parts"]) for each in document["audits"]] == [True, True, False]
    assert "fold2_train.csv" not in {f["path"] for f in document["findings"] if f["severity"] != "note"}


def test_every_pair_is_compared(cli):
    held = np.where(BY_PATIENT == "train", "train", np.array(["val", "test"])[np.arange(800) % 2])
    paths = save(VISITS, held)
    (only,) = (document := check(cli, *paths))["audits"]
    assert alarms(document) == [("group-overlap", "warning")]
    faulty = [(pair["later"], pair["earlier"]) for pair in only["parts"]["pairs"] if any(pair["faults"])]
    assert faulty == [("test", "val")]
    shared = VISITS[held == "test"].patient.isin(VISITS[held == "val"].patient).sum()
    lines = cli("check", *paths, "--target", "label").out.splitlines()
    assert f"({shared}) !" in next(line for line in lines if "test against val" in line)


def test_a_column_of_parts(cli):
    VISITS.assign(subset=pd.Series(BY_ROW).str.title().mask(np.arange(800) < 5)).to_csv("d.csv", index=False)
    for options in ([], ["--folds", "subset"]):
        document = check(cli, "d.csv", *options)
        assert document["audits"][0]["parts"]["sizes"] == {"Train": 477, "Val": 159, "Test": 159}
        df, folds = repaired(document)
        assert keeps_whole(folds, df.patient)
    VISITS.assign(subset=["TRAIN", " train", "Train.", *BY_ROW[3:]]).to_csv("d.csv", index=False)
    assert [len(test) for _, test in repaired(check(cli, "d.csv"))[1]] == pytest.approx([160, 160], abs=4)
    assert check(cli, "d.csv", "--cv", "3")["audits"][0]["folds"] == 3
    VISITS.assign(travel=np.where(WHO % 2, "train", "bus")).to_csv("d.csv", index=False)
    assert check(cli, "d.csv")["audits"][0]["parts"] is None


def test_holdout_repeats_and_may_be_one_name_in_the_configuration(cli):
    for old, new in zip(save(VISITS, BY_ROW), "abc", strict=True):
        old.rename(f"{new}.csv")
    document = check(cli, "a.csv", "--holdout", "b.csv", "--holdout", "c.csv")
    assert list(document["audits"][0]["parts"]["sizes"]) == ["a", "b", "c"]
    for value, rows in (('"b.csv"', 640), ('["b.csv", "c.csv"]', 800)):
        text = f'[[tool.cvaudit.audit]]\ndata = "a.csv"\ntarget = "label"\nholdout = {value}'
        Path("pyproject.toml").write_text(text)
        assert cli("check", "--audits-only", "--output-format", "json").json["audits"][0]["rows"] == rows


def test_a_labelled_test_file_excuses_nothing(cli):
    save(VISITS, BY_ROW)
    own = ["train.csv", "--test", "test.csv"]
    assert alarms(check(cli, *own, "--cv", SHUFFLED_SPEC)) == [("group-overlap", "warning")] * 2
    document = check(cli, *own, "--groups", "patient", "--cv", "GroupKFold(5)")
    assert alarms(document) == [("group-overlap", "error")]
    assert document["audits"][0]["recommendation"]["unchanged"]


@pytest.mark.parametrize("label", ["dropped", np.nan, -1])
@pytest.mark.parametrize("option", [["--test"], []])
def test_what_a_contest_shares_is_said_beside_the_verdict(cli, label, option):
    save(VISITS, BY_ROW)
    test = pd.read_csv("test.csv").assign(label=label)
    test.drop(columns=["label"] * (label == "dropped")).to_csv("test.csv", index=False)
    done = cli(
        "check", "train.csv", *option, "test.csv", "--target=label", "--cv", SHUFFLED_SPEC, "--html=r.html"
    )
    assert done.status == 0
    said = "of the test rows have their patient in the training rows"
    assert said in done.out.splitlines()[1] and said in Path("r.html").read_text(encoding="utf-8")


def test_the_repair_is_saved_and_passes(cli):
    paths = save(VISITS, BY_ROW)
    for _ in range(2):  # it may replace its own file
        document = check(cli, *paths, "--write-folds", "new.csv")
        assert not document["problems"]
    (df, folds), saved = repaired(document), pd.read_csv("new.csv")
    assert np.flatnonzero(saved.part == "test").tolist() == folds[1][1].tolist()
    assert (
        df.patient[(saved.old_part == "val") & (saved.old_row == 7)].item()
        == pd.read_csv("val.csv").patient[7]
    )
    moved, fewest = (saved.part != saved.old_part).sum(), 800 - pd.crosstab(WHO, BY_ROW).max(axis=1).sum()
    assert fewest <= moved <= 1.15 * fewest
    assert f"{moved} of 800 rows moved" in document["audits"][0]["recommendation"]["splitter"]
    before, after = (df.label.groupby(saved[name]).agg(["size", "mean"]) for name in ("old_part", "part"))
    assert np.allclose(before, after, rtol=0.06)
    assert check(cli, *save(df, saved.part))["verdict"] == "passed"


def test_a_few_copies_move_alone(cli):
    df = noise(2000).assign(label=RANDOM.integers(2, size=2000))
    df = pd.concat([df, df[:10]], ignore_index=True)
    document = check(cli, *save(df, np.repeat(["train", "val", "test"], [1600, 200, 210])))
    assert alarms(document) == [("duplicate-overlap", "warning")]
    assert " 10 of 2,010 rows moved" in document["audits"][0]["recommendation"]["splitter"]


def test_parts_out_of_time_order(cli):
    series, options = random_walk(), ["--time", "date", "--gap", "7D"]
    document = check(cli, *save(series, BY_ROW[:400]), *options, target="y")
    assert alarms(document) == [("future-in-training", "error")]
    df, folds = repaired(document, "y")
    assert goes_forward(folds, pd.to_datetime(df.date), pd.Timedelta("7D")) and len(folds[1][1]) == 80


def test_a_class_that_training_lacks(cli):
    df = noise(600).assign(label=np.repeat(["a", "b", "c"], [280, 280, 40]))
    document = check(cli, *save(df, np.where(df.label == "c", "test", BY_ROW[:600])))
    assert ("class-imbalance", "error") in alarms(document)
    assert document["audits"][0]["parts"]["pairs"][1]["cells"][-1] == "1 new"
    df, folds = repaired(document)
    assert all(df.label[side].nunique() == 3 for fold in folds for side in fold)


def test_the_repair_has_the_fewest_moves():
    groups = np.repeat(np.arange(8), 3)
    parts = RANDOM.permutation(np.repeat([0, 1, 2], [12, 6, 6]))
    plans = (
        np.array(plan)[groups] for plan in product(range(3), repeat=8) if plan.count(1) == plan.count(2) == 2
    )
    fewest = min((plan != parts).sum() for plan in plans)
    assert (FixedSplit(parts, [0, 1, 2]).repaired(groups).parts != parts).sum() == fewest
    with pytest.raises(InputError, match="two or more"):
        FixedSplit(parts, [0])


def test_parts_in_python():
    cv = FixedSplit(BY_ROW, ["train", "val", "test"])
    report = audit(None, VISITS.drop(columns="label"), VISITS.label, cv=cv)
    assert "test against val" in repr(report) and report.recommendation.verified
    assert keeps_whole(run_snippet(report.recommendation.code, VISITS, "label", cv=cv), WHO)


def test_a_validation_part_with_no_labels_is_refused(cli):
    paths = save(VISITS.assign(label=VISITS.label.mask(BY_ROW == "val")), BY_ROW)
    assert "val.csv lacks 'label'" in check(cli, *paths)["problems"][0]["message"]
