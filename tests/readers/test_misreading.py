"""Ordinary tables give the clean table's result, or a message that names the cause and holds no cell."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from support import SHUFFLED, SHUFFLED_SPEC, finding, goes_forward, keeps_whole, noise, rules, run_snippet

import cvaudit

pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # pandas, in `load`

random = np.random.default_rng(0)
WHO = random.permutation(np.repeat(np.arange(60), 12))
VISITS = (noise(60).iloc[WHO].reset_index(drop=True) + 0.15 * noise(720, seed=1)).round(4)
VISITS = VISITS.assign(patient=[f"P{who:04}" for who in WHO], label=random.integers(2, size=60)[WHO])
FEATURES = ["x0", "x1", "x2"]


def save(df, name, **options):
    write = {"csv": df.to_csv, "parquet": df.to_parquet, "xlsx": df.to_excel}[name.split(".")[1]]
    write(name, **{"index": False} | options)
    return name


def check(cli, name, *options, target="label"):
    return cli("check", name, "--target", target, *options, "--output-format", "json")


def overlap(done):
    (only,) = [f for f in done.json["findings"] if f["rule"] == "group-overlap"]
    return only["evidence"]


def loaded(done):
    advice = done.json["audits"][0]["recommendation"]
    return eval(advice["load"], {"pd": pd}), advice["code"]


RESPELLINGS = {
    "zeros": ("{:05}".format, int),
    "zeros among words": (lambda n: f"{n:05}" if n % 9 else f"A{n}", lambda n: f"{n}" if n % 9 else f"A{n}"),
    "dash": ("P-{}".format, "P\u2013{}".format),
    "spaces": ("Dr {}".format, "Dr \u00a0{}".format),
    "invisible": (int, "\u200b{}".format),
}


@pytest.mark.parametrize("declared", [[], ["--groups", "patient"]])
@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        *((kind, "a.csv", "b.csv") for kind in RESPELLINGS),
        ("zeros", "a.parquet", "b.xlsx"),
        ("zeros", "a.xlsx", "b.parquet"),
    ],
)
def test_an_id_is_the_same_in_two_files(cli, kind, first, second, declared):
    train, rest = (VISITS.assign(patient=[spell(who) for who in WHO]) for spell in RESPELLINGS[kind])
    save(train[:500], first), save(rest[500:], second)
    done = check(cli, first, *declared, "--holdout", second)
    assert overlap(done)["overlapping_rows"] == 220
    df, code = loaded(done)
    assert keeps_whole(run_snippet(code, df, "label"), WHO)
    contest = check(cli, first, *declared, "--test", save(rest[500:].drop(columns="label"), second))
    assert "100% of the test rows have a known patient" in contest.out


def test_padded_ids_in_test_rows_from_python():
    X, test = VISITS.assign(patient=[f"{who:05}" for who in WHO]), VISITS.assign(patient=WHO)
    X, test = X.drop(columns="label")[:500], test.drop(columns="label")[500:]
    report = cvaudit.audit(None, X, VISITS.label[:500], groups="patient", cv=GroupKFold(5), test=test)
    assert finding(report, "unlike-test").evidence["direction"] == "stricter"


@pytest.mark.parametrize("declared", [[], ["--groups", "c"]])
@pytest.mark.parametrize("name", ["d.csv", "d.parquet", "d.xlsx"])
def test_ids_that_would_be_one_number_stay_apart(cli, name, declared):
    df = VISITS.drop(columns="patient").assign(c=[f"{who // 12 + 1}.{who % 12 + 1}" for who in WHO])
    done = check(cli, save(df, name), *declared, "--cv", SHUFFLED_SPEC)
    assert overlap(done)["straddling_entities"] == 60 and loaded(done)[0].c.tolist() == df.c.tolist()


def test_measurements_typed_in_two_ways_stay_numbers(cli):
    df = VISITS.assign(dose=["2.5", "2.50", "2.05"] * 240, size=["1.5", "2.0"] * 360)
    assert loaded(check(cli, save(df, "d.csv")))[0][["dose", "size"]].dtypes.eq(float).all()


def in_time(times):
    df = noise(len(times)).assign(label=np.arange(len(times)) % 2, when=times)
    return df, ["--time", "when", "--no-groups"]


@pytest.mark.parametrize("form", ["%d-%b-%y", "%d/%m/%y", "%m/%d/%y %H:%M", "%b-%y"])
@pytest.mark.parametrize(("start", "years", "shuffled"), [(1950, 60, True), (1920, 100, False)])
def test_two_digit_years_across_1969(cli, form, start, years, shuffled):
    dates = pd.Series(pd.date_range(f"{start}-01-01", periods=4 * years, freq="QE"))
    dates = dates.sample(frac=1, random_state=0, ignore_index=True) if shuffled else dates
    df, options = in_time(dates.dt.strftime(form))
    df, code = loaded(check(cli, save(df, "d.csv"), *options))
    assert goes_forward(run_snippet(code, df, "label"), dates)


def test_two_digit_years_that_the_file_leaves_open(cli):
    df, options = in_time(pd.date_range("1900-01-01", periods=480, freq="QE").strftime("%d-%b-%y"))
    done = check(cli, save(df, "d.csv"), *options)
    assert done.status == 2 and "two digits" in done.out


@pytest.mark.parametrize(
    ("form", "periods"), [("{0}.{1}", 52), ("{0}.{1}", 12), ("{0}.{1:02}", 52), ("{1}.{0}", 52)]
)
def test_years_with_a_week_or_month(cli, form, periods):
    df, options = in_time([form.format(2001 + n // periods, n % periods + 1) for n in range(208)])
    done = check(cli, save(df, "d.csv"), *options, "--cv", "TimeSeriesSplit(5)")
    assert "future-in-training" not in [f["rule"] for f in done.json["findings"]]
    df, code = loaded(check(cli, "d.csv", *options))
    assert goes_forward(run_snippet(code, df, "label"), range(208)) and df.when.nunique() == 208


def test_weeks_are_found_undeclared(cli):
    df = noise(208).cumsum().assign(week=[f"{2001 + n // 52}.{n % 52 + 1}" for n in range(208)])
    done = check(cli, save(df, "d.csv"), "--cv", "TimeSeriesSplit(5)", target="x0")
    assert done.json["audits"][0]["time"] == ["week"] and done.status == 0


@pytest.mark.parametrize("name", ["d.csv", "d.parquet"])
def test_weeks_that_were_saved_as_decimals_are_refused(cli, name):
    df, options = in_time([float(f"{2001 + n // 52}.{n % 52 + 1}") for n in range(208)])
    done = check(cli, save(df, name), *options)
    assert done.status == 2 and "year.week" in done.out


@pytest.mark.parametrize("periods", [2, 4, 12, 52])
def test_decimal_years_stay_numbers(periods):
    df, _ = in_time((2001 + np.arange(208) / periods).round(2))
    report = cvaudit.audit(None, df[FEATURES], df.label, time=df.when, cv=TimeSeriesSplit(3))
    assert "future-in-training" not in rules(report)


@pytest.mark.parametrize(
    ("labels", "rows"), [(["yes", "no", "NA"], 480), (["EU", "AS", "NA"], 720), (["mild", "None", "NA"], 480)]
)
def test_na_among_text_labels(cli, labels, rows):
    df = VISITS.assign(label=labels * 240, patient=VISITS.patient.replace("P0001", "NA"))
    done = check(cli, save(df, "d.csv"), "--groups", "patient")
    assert done.json["audits"][0]["rows"] == len(loaded(done)[0]) == rows


@pytest.mark.parametrize(
    ("sizes", "task"),
    [
        ([38, 0, 0, 0, 1, 1, 15, 9, 32, 28, 56, 47, 31, 31, 27, 33, 16, 6, 12, 5, 1], "regression"),
        (np.round(5 + 90 * np.exp(-((np.arange(21) - 14) ** 2) / 20)).astype(int), "regression"),
        ([4, 6, 1, 5, 7] * 4, "regression"),
        ([30] * 20, "classification"),
        (400 // np.arange(1, 16), "classification"),
        ([245, 44, 15, 15, 13, 25, 3, 2, 9, 50, 4, 5, 22], "classification"),
    ],
)
def test_grades_are_no_classes(sizes, task):
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    report = cvaudit.audit(None, noise(len(y)), y, cv=SHUFFLED)
    assert report.audits[0].task == task and report.recommendation.splitter


@pytest.mark.parametrize("name", ["d.csv", "d.xlsx"])
@pytest.mark.parametrize("names", [["x", "x", "x"], ["x", "x", "x.1"]])
def test_a_repeated_name_is_numbered_as_pandas_does(cli, name, names):
    df = VISITS.set_axis([*names, "patient", "label"], axis=1)
    done = check(cli, save(df, name), "--drop", "x.2", "--cv", SHUFFLED_SPEC)
    assert overlap(done) and "x.2" in loaded(done)[0]


@pytest.mark.parametrize("groups", [None, "patient"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda df: df.rename(columns={"x1": "x0"}),
        lambda df: df.assign(patient=df.patient.str.encode("ascii"), blob=[random.bytes(9) for _ in WHO]),
        pa.Table.from_pandas,
        lambda df: df.to_records(index=False, column_dtypes={"patient": "S5"}),
    ],
)
def test_other_forms_of_x(convert, groups):
    X = convert(VISITS.drop(columns="label"))
    report = cvaudit.audit(None, X, VISITS.label, groups=groups, cv=SHUFFLED)
    assert report.complete and finding(report, "group-overlap").columns == ["patient"]
    exec(report.recommendation.code, names := {"X": X, "df": X, "y": VISITS.label})
    assert keeps_whole(list(names["cv"].split(X, VISITS.label, names["groups"])), WHO)


def test_a_file_with_bytes(cli):
    df = VISITS.assign(blob=[random.bytes(16) for _ in WHO], patient=VISITS.patient.str.encode("ascii"))
    assert overlap(check(cli, save(df, "d.parquet"), "--holdout", save(df[:50], "e.parquet")))


def test_saved_row_labels_can_be_dropped_by_name(cli):
    assert overlap(check(cli, save(VISITS, "d.csv", index=True), "--drop", "Unnamed: 0"))


@pytest.mark.parametrize(("name", "options"), [("d.csv", {}), ("d.csv", {"sep": " "}), ("d.xlsx", {})])
def test_without_a_header_columns_go_by_position(cli, name, options):
    done = check(cli, save(VISITS, name, header=False, **options), "--groups", "3", target="4")
    df, code = loaded(done)
    assert overlap(done) and len(df) == 720 and keeps_whole(run_snippet(code, df, "4"), WHO)
    assert VISITS.patient[0] not in done.out + check(cli, name).out


@pytest.mark.parametrize("names", [range(5), [2019, 2020, 2021, "id", "y"], ["a", 1, 2, "b", "c"]])
def test_numbers_can_be_headings(cli, names):
    done = check(cli, save(VISITS.set_axis(names, axis=1), "d.csv"), target=names[-1])
    assert done.json["audits"][0]["rows"] == 720


@pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")  # pandas, in `load`
def test_a_wide_table_of_percentages(cli):
    shares = pd.DataFrame(random.integers(1000, size=(40, 600)) / 10).add_prefix("g")
    done = check(cli, save(shares.map("{}%".format).assign(label=[0, 1] * 20), "d.csv"))
    np.testing.assert_allclose(loaded(done)[0][shares.columns], shares)


def column_of(*values):
    return VISITS.assign(c=np.resize(values, 720)).to_csv(index=False, sep=";")


WORDS = ["SECRET", *("".join(random.choice(list("abcdefgh"), 8)) for _ in range(40))]
PLANTED = {
    "time": (column_of(*["2024-01-31"] * 9, "SECRET 1"), ["--time", "c"], "SECRET"),
    "order": (column_of("01/02/2024", "02/01/2024", "03/01/2024"), ["--time", "c"], "/2024"),
    "target": (column_of(*range(700), "SECRET"), ["--target", "c"], "SECRET"),
    "mark": ("c;label\n" + "7.123;a\n1.234;b\n" * 9, [], "7.123"),
    "unit": (column_of("5 SECR", "7 SECR"), [], "SECR"),
    "words": ("".join(f"{word},{word[::-1]}\n" for word in WORDS), [], "SECRET"),
}


@pytest.mark.parametrize("kind", PLANTED)
def test_no_cell_reaches_the_report(cli, kind):
    text, options, cell = PLANTED[kind]
    Path("d.csv").write_text(text)
    done = check(cli, "d.csv", *options)
    assert done.json and cell not in done.out and (cell in done.err) == (kind != "unit")


MIXED = VISITS.sample(frac=1, random_state=1)


@pytest.mark.parametrize(
    ("X", "y", "options", "role"),
    [
        (MIXED, MIXED.label, {"groups": VISITS.patient}, "groups"),
        (VISITS, VISITS.label, {"groups": MIXED.patient}, "groups"),
        (VISITS.sort_values("x0"), None, {"groups": VISITS.patient}, "groups"),
        (MIXED, VISITS.label, {"groups": MIXED.patient}, "y"),
        (MIXED, VISITS.x0 + noise(720, seed=2).x0 > 0, {}, "y"),
        (MIXED, MIXED.label, {"time": pd.Series(np.arange(720)).iloc[::-1]}, "time"),
    ],
)
def test_an_index_out_of_step_is_refused(X, y, options, role):
    with pytest.raises(cvaudit.InputError, match=rf"Pass {role}\.loc\[X\.index\]"):
        cvaudit.audit(None, X[FEATURES], y, **options)


@pytest.mark.parametrize(
    ("X", "rest"),
    [
        (MIXED.reset_index(drop=True), MIXED),
        (MIXED, MIXED.reset_index(drop=True)),
        (MIXED[:500], MIXED[:500].reset_index(drop=True)),
        (MIXED.set_index("patient"), MIXED),
        (MIXED.set_index(["patient", "label"]), MIXED),
        (MIXED.set_index(pd.date_range("2020", periods=720, tz="UTC")), MIXED),
        (MIXED[:-1], MIXED[1:]),
        (noise(720), MIXED),
    ],
)
def test_rows_in_step_are_audited_whatever_their_index(X, rest):
    report = cvaudit.audit(None, X[FEATURES], rest.label, groups=rest.patient, cv=GroupKFold(5))
    assert "group-overlap" not in rules(report)
