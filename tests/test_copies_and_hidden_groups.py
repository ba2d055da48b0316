"""Rows that belong together although no column says so."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder
from support import SHUFFLED, SHUFFLED_SPEC, alarms, finding, keeps_whole, noise, run_snippet, split_off

import cvaudit

HIDDEN, COPIES = ("hidden-groups", "warning"), ("duplicate-overlap", "warning")


def audit(df, **options):
    report = cvaudit.audit(None, *split_off(df, "y"), cv=SHUFFLED, **options)
    assert report.complete, report.not_checked
    return report


def patients(seed, people=100, rows_each=10, mix=True):
    random = np.random.default_rng(seed)
    labels, profiles = random.permutation(people) % 2, random.normal(size=(people, 5))
    profiles[:, 0] += 3 * labels
    who = np.repeat(np.arange(people), rows_each)
    values = profiles[who] + random.normal(scale=0.3, size=(len(who), 5))
    order = random.permutation(len(who)) if mix else np.arange(len(who))
    return pd.DataFrame(values[order]).add_prefix("x").assign(y=labels[who[order]]), who[order]


def test_patients_without_their_id_are_found_and_the_optimism_goes():
    removed = []
    for seed in range(10):
        df, who = patients(seed)
        report = audit(df)
        assert alarms(report) == [HIDDEN]
        splits = [
            (SHUFFLED, None),
            (report.recommendation.cv, report.recommendation.groups),
            (GroupKFold(), who),
        ]
        mixed, rebuilt, honest = (
            cross_val_score(KNeighborsClassifier(), *split_off(df, "y"), cv=cv, groups=groups).mean()
            for cv, groups in splits
        )
        removed.append((mixed - rebuilt) / (mixed - honest))
        assert audit(patients(seed, people=1000, rows_each=1)[0]).ok
    assert np.mean(removed) >= 0.75


def test_patients_in_order_are_no_series():
    assert alarms(audit(patients(0, mix=False)[0])) == [HIDDEN]


def test_the_snippet_and_the_saved_folds_rebuild_the_same_groups(cli):
    patients(0)[0].to_csv("t.csv", index=False)
    options = ["--target", "y", "--write-folds", "f.csv", "--cv", SHUFFLED_SPEC]
    done = cli("check", "t.csv", *options, "--output-format", "json")
    code, saved = done.json["audits"][0]["recommendation"]["code"], pd.read_csv("f.csv")
    assert "cvaudit.similar_rows" in code
    for number, (_, test) in enumerate(run_snippet(code, pd.read_csv("t.csv"), "y")):
        assert list(test) == list(saved["row"][saved["fold"] == number])


def test_traits_that_repeat_together_stand_in_for_the_id():
    random = np.random.default_rng(0)
    who = random.permutation(np.repeat(np.arange(150), 5))
    df = noise(750, 2).assign(
        age=random.uniform(20, 80, 150).round(1)[who],
        weight=random.normal(75, 10, 150).round(1)[who],
        sex=random.choice(["f", "m"], 150)[who],
        y=random.normal(size=150)[who] + random.normal(size=750) / 2,
    )
    report = audit(df)
    assert alarms(report) == [HIDDEN]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), who)


def test_a_balanced_panel_shows_in_the_same_mix_every_year():
    random = np.random.default_rng(0)
    who, year = np.divmod(random.permutation(1200), 6)
    df = pd.DataFrame({"year": 2000 + year, "school": random.binomial(12, 0.6, 200)[who]})
    df["service"] = random.poisson(3, 200)[who] + year
    df = df.assign(x=random.normal(size=1200), y=random.normal(size=200)[who] + random.normal(size=1200))
    report = audit(df)
    assert alarms(report) == [HIDDEN]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), who)


def copied(rows=1000, copies=150, columns=6, jitter=0.0):
    source = np.random.default_rng(0).permutation(np.r_[:rows, :copies])
    df = noise(rows, columns).assign(y=np.arange(rows) % 2).iloc[source].reset_index(drop=True)
    df.iloc[:, :columns] += jitter * noise(len(df), columns, seed=1).to_numpy()
    return df, source


@pytest.mark.parametrize(
    ("columns", "jitter"), [(3, 0), (6, 0), (3, 0.003), (6, 0.02), (30, 0.05), (300, 0), (300, 0.1)]
)
def test_copies_and_near_copies(columns, jitter):
    df, source = copied(columns=columns, jitter=jitter)
    df["row_id"] = np.arange(len(df))
    report = audit(df)
    assert alarms(report) == [COPIES]
    assert finding(report, "duplicate-overlap").evidence["share"] == pytest.approx(0.8 * 300 / 1150, abs=0.04)
    assert report.recommendation.verified
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), source)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_in_a_mixed_table(jitter):
    df, source = copied(columns=2, jitter=jitter)
    for seed in range(5):
        df[f"c{seed}"] = np.random.default_rng(seed).choice(["a", "b", "c", None], 1000)[source]
    report = audit(df)
    assert alarms(report) == [COPIES]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), source)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_in_a_large_array(jitter):
    df, source = copied(40_000, 4000, jitter=jitter)
    X, y = df.to_numpy()[:, :-1], df["y"].to_numpy()
    report = cvaudit.audit(None, X, y, cv=SHUFFLED, select=["duplicate-overlap"])
    assert alarms(report) == [COPIES]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y", X=X), source)


def test_a_few_copies_are_a_note():
    report = audit(copied(copies=6)[0])
    assert report.ok and finding(report, "duplicate-overlap").severity == "note"


def test_copies_within_a_declared_group_are_one_finding():
    df, source = copied()
    assert alarms(audit(df, groups=source // 4)) == [("group-overlap", "error")]


@pytest.mark.parametrize("rows", [300, 3000, 40_000])
def test_coarse_columns_repeat_by_chance(rows):
    random = np.random.default_rng(0)
    age, school = random.integers(20, 70, rows), random.integers(8, 18, rows)
    df = pd.DataFrame({"age": age, "age2": age**2, "school": school, "work": age - school, "sex": age % 2})
    df["town"] = random.choice(list("abc"), rows)
    assert alarms(audit(df.assign(y=(age > 40) ^ (school > 12)), select=["duplicate-overlap"])) == []


def reviews(copies):
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, 3001)
    words = [[f"w{n}" for n in random.choice(3000, 25, p=shares / shares.sum())] for _ in range(600)]
    words += [[text[0].upper(), *text[1:-2], "thanks!"] for text in words[:copies]]
    source = np.r_[:600, :copies]
    return pd.DataFrame({"text": [" ".join(text) for text in words], "y": source % 2}), source


@pytest.mark.parametrize("form", [lambda texts: texts.to_frame(), list, TfidfVectorizer().fit_transform])
def test_edited_texts_are_near_copies(form):
    df, source = reviews(copies=60)
    X = form(df["text"])
    report = cvaudit.audit(None, X, df["y"], cv=SHUFFLED)
    assert alarms(report) == [COPIES]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y", X=X), source)
    assert cvaudit.audit(None, form(df["text"][:600]), df["y"][:600], cv=SHUFFLED).ok


def test_texts_from_one_template_are_no_copies():
    parts = np.random.default_rng(0).integers(6, size=(800, 5))
    texts = [
        f"the order of a{a} was sent b{b} to c{c} and came d{d} with e{e} in it" for a, b, c, d, e in parts
    ]
    assert cvaudit.audit(None, texts, parts[:, 0] % 2, cv=SHUFFLED).ok


def test_similar_rows_refuses_two_methods():
    with pytest.raises(cvaudit.InputError, match="not both"):
        cvaudit.similar_rows(noise(10), groups=2, within=0.1)


def test_copies_in_a_sparse_matrix_of_measurements():
    df, source = copied()
    X = sparse.csr_matrix(df.drop(columns="y").to_numpy())
    report = cvaudit.audit(None, X, df["y"], cv=SHUFFLED)
    assert alarms(report) == [COPIES]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y", X=X), source)
    coarse = OneHotEncoder().fit_transform(np.random.default_rng(0).integers(4, size=(len(df), 6)))
    assert cvaudit.audit(None, coarse, df["y"], cv=SHUFFLED).ok


@pytest.mark.parametrize("rows", [5000, 50_000])
def test_category_codes_that_happen_to_be_close_are_no_near_copies(rows):
    random = np.random.default_rng(42)
    y = random.normal(size=rows)
    band = random.permutation(100)[pd.cut(y + random.normal(size=rows) / 2, 100, labels=False)]
    X = np.column_stack([band, random.permutation(band), random.integers(rows * 9 // 10, size=rows)])
    assert cvaudit.audit(None, X, y, cv=SHUFFLED, select=["duplicate-overlap", "hidden-groups"]).ok
