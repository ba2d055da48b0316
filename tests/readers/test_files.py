"""Files as people save them give the same audit as a clean copy, and `load` gives the same rows."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import SHUFFLED_SPEC, goes_forward, keeps_whole, run_snippet

generator = np.random.default_rng(0)
ROWS = 400
CLEAN = pd.DataFrame(
    {
        "patient": generator.choice(["007", "7", "NA", "Zoë", "0x10", "16", *map(str, range(20, 54))], ROWS),
        "visit": pd.Timestamp("2023-01-01") + pd.to_timedelta(generator.integers(400, size=ROWS), "D"),
        "cost": generator.lognormal(7, size=ROWS).round(2),
        "age": generator.integers(20, 80, ROWS),
        "label": generator.choice(["None", "mild"], ROWS),
    }
)
CLEAN.loc[3, "cost"] = np.nan
OPTIONS = [
    "--target",
    "label",
    "--groups",
    "patient",
    "--time",
    "visit",
    "--gap",
    "3D",
    "--cv",
    SHUFFLED_SPEC,
]


def csv(df=CLEAN, **options):
    return df.to_csv(**{"index": False, "na_rep": "NA"} | options)


def lines(edit):
    return "\n".join(edit(csv().splitlines()))


def cost_as(spell):
    return CLEAN.assign(cost=CLEAN.cost.map(spell, na_action="ignore"))


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["Exported for the study"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="Visits", index=False, startrow=3, startcol=1)
        book.sheets["Visits"]["A1"] = "Visits in 2023"


def parts(path):
    Path(path).mkdir()
    CLEAN[:150].to_parquet(f"{path}/part-0.parquet", index=False)
    CLEAN[150:].to_parquet(f"{path}/part-1.parquet", index=False)
    Path(path, "_SUCCESS").touch()


def mac_archive(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("visits.csv", csv())
        archive.writestr("__MACOSX/._visits.csv", b"\0\5")


def as_json(**options):
    return CLEAN.to_json(orient="records", date_format="iso", **options)


FILES = {
    "plain.csv": csv(),
    "tabs.TSV": csv(sep="\t"),
    "bars.txt": csv(sep="|"),
    "spaces.txt": csv(sep=" ", index=True, index_label=False, quoting=2),
    "aligned.dat": CLEAN.to_string(index=False),
    "crlf.csv": csv(lineterminator="\r\n"),
    "cr.csv": csv(lineterminator="\r"),
    "quoted.csv": csv(quoting=1),
    "spaced.csv": csv(quoting=1).replace(",", ", "),
    "german.csv": csv(sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252"),
    "thousands.csv": csv(cost_as("{:,.2f}".format)),
    "thousands-dots.csv": csv(cost_as(german), sep=";"),
    "currency.csv": csv(cost_as("${:,.2f}".format)),
    "text-cells.xlsx": lambda path: cost_as(german).to_excel(path, index=False),
    "errors.csv": csv(CLEAN.assign(cost=CLEAN.cost.astype(object).fillna("#DIV/0!"))),
    "marked.csv": csv().encode("utf-8-sig"),
    "wide-characters.csv": csv(sep="\t").encode("utf-16"),
    "american.csv": csv(date_format="%m/%d/%Y"),
    "serials.csv": csv(CLEAN.assign(visit=(CLEAN.visit - pd.Timestamp("1899-12-30")).dt.days)),
    "title.csv": "Visits, by patient\n\n" + csv(),
    "padded-title.csv": "Visits;;;;\nTarget;label;;;\n;;;;\n" + csv(sep=";"),
    "two-headers.csv": "who,when,what,what,outcome\n" + csv(),
    "units.csv": lines(lambda rows: [rows[0], ",,EUR,years,", *rows[1:]]),
    "total.csv": csv() + "Total,,99.5,9000,\n",
    "empty-rows.csv": lines(lambda rows: [*rows[:5], "", ",,,,", "   ", *rows[5:], ",,,,", ",,"]),
    "index.csv": csv(index=True),
    "row-names.csv": csv(index=True, index_label=False),
    "trailing-separator.csv": lines(lambda rows: [f"{row}," for row in rows]),
    "trailing-in-rows.csv": lines(lambda rows: [rows[0], *(f"{row}," for row in rows[1:])]),
    "trailing-in-header.csv": lines(lambda rows: [f"{rows[0]},", *rows[1:]]),
    "joined.csv": csv(CLEAN[:200]) + csv(CLEAN[200:]),
    "mac.zip": mac_archive,
    "header.csv": csv(CLEAN.rename(columns=lambda name: f" {name.upper()} ")),
    "label-spaces.csv": csv().replace(",mild\n", ", mild \n", 1),
    "packed.csv.gz": gzip.compress(csv().encode()),
    "packed.csv.xz": lambda path: CLEAN.to_csv(path, index=False),
    "packed.zip": lambda path: CLEAN.to_csv(path, index=False),
    "table.parquet": lambda path: CLEAN.set_index("visit").to_parquet(path),
    "parts.parquet": parts,
    "table.feather": CLEAN.to_feather,
    "lines.jsonl": as_json(lines=True),
    "cr.jsonl": as_json(lines=True).replace("\n", "\r"),
    "marked.jsonl": as_json(lines=True).encode("utf-8-sig"),
    "array.json": as_json(),
    "book.xlsx": workbook,
}


def save(name, content):
    if callable(content):
        content(name)
    else:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def audit(cli, name, *options):
    return cli("check", name, *options, "--output-format", "json")


def summary(document):
    return document["audits"][0]["rows"], [
        (f["rule"], f["severity"], f["evidence"]) for f in document["findings"]
    ]


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # pandas, in `load`
@pytest.mark.parametrize("name", FILES)
def test_same_audit_as_the_clean_copy(cli, name):
    CLEAN.to_parquet("clean.parquet")
    save(name, FILES[name])
    document = audit(cli, name, *OPTIONS).json
    assert summary(document) == summary(audit(cli, "clean.parquet", *OPTIONS).json)
    advice = document["audits"][0]["recommendation"]
    df = eval(advice["load"], {"pd": pd})
    lower = df.rename(columns=str.lower)
    assert sorted(lower) == sorted(CLEAN)
    assert lower.patient.tolist() == CLEAN.patient.tolist() and lower.label.tolist() == CLEAN.label.tolist()
    np.testing.assert_allclose(lower[["cost", "age"]], CLEAN[["cost", "age"]])
    folds = run_snippet(advice["code"], df, df.columns[-1])
    assert keeps_whole(folds, CLEAN.patient) and goes_forward(folds, CLEAN.visit, pd.Timedelta("3D"))


@pytest.mark.parametrize("name", FILES)
def test_same_report_with_little_memory(cli, little_memory, name):
    save(name, FILES[name])
    expected = audit(cli, name, *OPTIONS).json
    little_memory()
    assert audit(cli, name, *OPTIONS).json == expected


def test_the_sheet_is_named_and_can_be_chosen(cli):
    workbook("book.xlsx")
    assert "Read the sheet 'Visits'" in cli("check", "book.xlsx", *OPTIONS, "-v").out
    assert "Unknown column" in cli("check", "book.xlsx", *OPTIONS, "--sheet", "notes").err
    assert "Did you mean 'Visits'" in cli("check", "book.xlsx", *OPTIONS, "--sheet", "Vists").err


def test_an_accent_far_into_a_cp1252_file(cli):
    df = pd.concat([CLEAN[CLEAN.patient != "Zoë"]] * 8 + [CLEAN])
    save("late.csv", csv(df).encode("cp1252"))
    assert 'encoding="cp1252"' in audit(cli, "late.csv", *OPTIONS).json["audits"][0]["recommendation"]["load"]


@pytest.mark.parametrize("name", ["ids.csv", "ids.jsonl", "ids.parquet"])
def test_long_ids_beside_a_missing_one_stay_apart(cli, name):
    ids = pd.array([None, *(10**18 + row % 40 for row in range(1, ROWS))], dtype="Int64")
    df = CLEAN.assign(patient=ids)
    write = {"csv": lambda: df.to_csv(name, index=False), "parquet": lambda: df.to_parquet(name)}
    write.get(name[4:], lambda: df.to_json(name, orient="records", lines=True, date_format="iso"))()
    document = audit(cli, name, *OPTIONS).json
    assert eval(document["audits"][0]["recommendation"]["load"], {"pd": pd}).patient.nunique() == 40
    (overlap,) = [f for f in document["findings"] if f["rule"] == "group-overlap"]
    assert overlap["evidence"]["straddling_entities"] == 40


@pytest.mark.parametrize("name", ["train.csv", "train.parquet"])
def test_an_id_has_one_type_across_files(cli, name):
    numeric = CLEAN[CLEAN.patient.str.fullmatch(r"[1-9]\d*")].astype({"patient": int})
    numeric.to_csv(name, index=False) if name.endswith("csv") else numeric.to_parquet(name)
    valid = CLEAN[CLEAN.patient.isin(["7", "007", "Zoë"])]
    save("valid.csv", csv(valid.rename(columns=str.title)))
    document = audit(cli, name, *OPTIONS[:6], "--holdout", "valid.csv").json
    (overlap,) = [f for f in document["findings"] if f["rule"] == "group-overlap"]
    assert overlap["evidence"]["overlapping_rows"] == (valid.patient == "7").sum()


@pytest.mark.parametrize("other", ["8", "P8"])
def test_ids_that_one_file_saved_as_floats(cli, other):
    save("train.csv", csv(CLEAN.assign(patient=["7", other] * 200)))
    save("valid.csv", csv(CLEAN.assign(patient=[7, 9, 9, None] * 100), na_rep=""))
    document = audit(cli, "train.csv", *OPTIONS[:6], "--holdout", "valid.csv").json
    (overlap,) = [f for f in document["findings"] if f["rule"] == "group-overlap"]
    assert overlap["evidence"]["overlapping_rows"] == 100


def test_a_mark_that_could_be_either_is_asked_about(cli):
    save("marks.csv", csv(CLEAN.assign(cost=[f"{1 + row % 9}.{100 + row}" for row in range(ROWS)]), sep=";"))
    done = audit(cli, "marks.csv", *OPTIONS)
    assert done.status == 2 and "--decimal" in done.err
    for mark, first in (("point", 1.1), ("comma", 1100)):
        load = audit(cli, "marks.csv", *OPTIONS, "--decimal", mark).json["audits"][0]["recommendation"][
            "load"
        ]
        assert eval(load, {"pd": pd}).cost[0] == first


@pytest.mark.parametrize("negative", ["(1,200.50)", "1,200.50-", "\u22121,200.50", "-$1,200.50"])
def test_negative_numbers_as_people_write_them(cli, negative):
    save("signs.csv", csv(CLEAN.assign(cost=[negative, "7.25"] * 200)))
    load = audit(cli, "signs.csv", *OPTIONS).json["audits"][0]["recommendation"]["load"]
    assert eval(load, {"pd": pd}).cost[:2].tolist() == [-1200.5, 7.25]


def test_a_wide_file_with_a_late_word_among_its_numbers(cli):
    df = CLEAN[:120].join(pd.DataFrame(np.random.default_rng(0).random((120, 600)).round(3)).add_prefix("g"))
    save("wide.csv", csv(df.assign(g5=[*df.g5[:-1], "failed"])))
    done = audit(cli, "wide.csv", *OPTIONS)
    assert done.json["audits"][0]["rows"] == 120 and done.status == 1


def loaded(cli, name, *options):
    document = audit(cli, name, *options).json
    df = eval(document["audits"][0]["recommendation"]["load"], {"pd": pd})
    assert document["audits"][0]["rows"] == len(df)
    return df, {f["rule"] for f in document["findings"]}


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_ids_in_merged_cells_are_filled_down(cli):
    df = CLEAN.sort_values("patient")
    df.set_index(["patient", "visit"]).to_excel("merged.xlsx")
    read, rules = loaded(cli, "merged.xlsx", *OPTIONS)
    assert read.patient.tolist() == df.patient.tolist() and "group-overlap" in rules
    save("first-rows.csv", csv(df.assign(patient=df.patient.mask(df.patient.duplicated())), na_rep=""))
    assert "fill it down" in audit(cli, "first-rows.csv", *OPTIONS).err


def test_signs_alone_are_no_numbers(cli):
    save("signs.csv", csv(CLEAN.assign(result=np.where(CLEAN.label == "mild", "+", "-"))))
    df, rules = loaded(cli, "signs.csv", *OPTIONS)
    assert set(df.result) == {"+", "-"} and "target-leak" in rules


@pytest.mark.parametrize("first", ["?", "PC17599", "none"])
def test_a_first_row_without_numbers_is_not_one_of_units(cli, first):
    save("odd.csv", csv(CLEAN[["label"]].assign(label=["a", "b"] * 200, age=[first, *CLEAN.age[1:]])))
    assert len(loaded(cli, "odd.csv", "--target", "label")[0]) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("text", ["n°1", "ÅÄÖ", "é€"])
def test_short_texts_in_each_encoding(cli, text, encoding):
    save("text.csv", csv(CLEAN.assign(note=text), quoting=1).replace(",", ", ").encode(encoding))
    assert set(loaded(cli, "text.csv", *OPTIONS)[0].note) == {text}


def test_tab_separated_texts_without_quoting(cli):
    texts = [f'"Well, {row}' if row % 7 == 0 else f"fine {row}" for row in range(50)]
    save("texts.tsv", "text\tlabel\n" + "".join(f"{text}\t{row % 2}\n" for row, text in enumerate(texts)))
    assert loaded(cli, "texts.tsv", "--target", "label")[0].text.tolist() == texts


def test_zstandard(cli):
    with pa.output_stream("packed.csv.zst") as stream:
        stream.write(csv().encode())
    assert audit(cli, "packed.csv.zst", *OPTIONS).json["audits"][0]["rows"] == ROWS


def test_odd_features_are_simply_audited(cli):
    save("odd.csv", csv(CLEAN.assign(same=1, blank=None, huge=[np.inf, -np.inf, 1, 2] * 100, note="a\nb, c")))
    done = audit(cli, "odd.csv", "--target", "label")
    assert done.status < 2 and done.json["audits"][0]["rows"] == ROWS


def test_column_names_stay_text_in_the_snippet(cli):
    name = 'id"]); open("made", "w") #\n\\'
    save("names.csv", csv(CLEAN.rename(columns={"patient": name})))
    advice = audit(cli, "names.csv", "--target", "label", "--groups", name, "--no-time").json["audits"][0][
        "recommendation"
    ]
    assert keeps_whole(run_snippet(advice["code"], eval(advice["load"], {"pd": pd}), "label"), CLEAN.patient)
    assert not Path("made").exists()


def stray_cell(path):
    with pd.ExcelWriter(path) as book:
        CLEAN.to_excel(book, sheet_name="Visits")
        book.sheets["Visits"]["BZ1048576"] = " "


REFUSED = {
    "empty.csv": ("", "is empty"),
    "blank.csv": ("\n \n", "is empty"),
    "header.csv": (csv()[: csv().index("\n") + 1], "no rows"),
    "one-row.csv": (csv(CLEAN[1:2]), "1 row"),
    "one-class.csv": (csv(CLEAN.assign(label="mild")), "one class"),
    "cut.csv": (csv()[:-16], f"Line {ROWS + 1} has"),
    "ragged.csv": (lines(lambda rows: [*rows[:7], rows[7] + ",9", *rows[8:]]), "Line 8 has 6 fields"),
    "open-quote.csv": (csv().replace(",mild\n", ',"mild\n', 1), "is not closed"),
    "binary.csv": (generator.bytes(5000), "not text"),
    "cut.csv.gz": (gzip.compress(csv().encode())[:-200], "cut short"),
    "cut.parquet": (CLEAN.to_parquet()[:-200], "cut short"),
    "cut.jsonl": (as_json(lines=True)[:-20], f"Line {ROWS} is not valid JSON"),
    "fake.xlsx": (csv(), "damaged"),
    "dirty-date.csv": (csv().replace("2023-", "soon-", 1), "has 'soon-"),
    "rounded.parquet": (CLEAN.assign(patient=1e18).to_parquet(), "Save them as text"),
    "wide.csv": (",".join(["label", *map(str, range(100_001))]) + "\n", "limit of 100,000"),
    "bomb.csv.gz": (gzip.compress(b"0," * 2**22) * 40, "limit of 200 times"),
    "stray.xlsx": (stray_cell, "stray cells in row 1048576 or column BZ"),
    "new-keys.jsonl": ("".join(f'{{"label": 1, "k{row}": 1}}\n' for row in range(6000)), "the same keys"),
    "no-header.csv": (csv(header=False), "no header row"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_get_a_clear_message(cli, name):
    content, message = REFUSED[name]
    save(name, content)
    done = cli("check", name, *OPTIONS)
    assert done.status == 2 and message in done.err and "crashed" not in done.err


@pytest.mark.parametrize("spelling", ["ZOË", " Zoë ", "Zoe\u0308"])
def test_look_alike_ids_do_not_hide_an_overlap(cli, spelling):
    df = CLEAN.assign(patient=CLEAN.patient.mask((CLEAN.patient == "Zoë") & (CLEAN.index > 200), spelling))
    save("ids.csv", csv(df))
    done = audit(cli, "ids.csv", *OPTIONS[:4], "--no-time", "--cv", "LeaveOneGroupOut()")
    assert done.status == 1 and "letter case, surrounding spaces" in done.out
    code = done.json["audits"][0]["recommendation"]["code"]
    assert keeps_whole(run_snippet(code, df, "label"), CLEAN.patient)


def test_look_alike_labels_are_pointed_out(cli):
    save("labels.csv", csv().replace(",mild\n", ",Mild\n", 20))
    assert "differ only in letter case" in audit(cli, "labels.csv", *OPTIONS).out
