"""Rows that belong together although no column says so."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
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
    removed, together = [], []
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
        cells = pd.crosstab(who, report.recommendation.groups).to_numpy()
        together.append((cells * (cells - 1)).sum() / (100 * 10 * 9))  # of the pairs of one patient's rows
        assert audit(patients(seed, people=1000, rows_each=1)[0]).ok
    assert np.mean(removed) >= 0.9
    assert np.mean(together) >= 0.92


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


def waves(seed, same_people, people=150):
    """Return who each row is, and its year. Some leave early."""
    random = np.random.default_rng(seed)
    who, year = np.divmod(random.permutation(people * 6), 6)
    stays = year < random.integers(4, 9, people)[who]
    who, year = who[stays], year[stays]
    return random, who if same_people else np.arange(len(who)), year


@pytest.mark.parametrize("same_people", [True, False])
def test_an_unbalanced_panel_shows_in_a_mix_that_changes_too_little(same_people):
    random, who, year = waves(0, same_people)
    df = noise(len(who), 1).assign(visit=year, grade=random.binomial(9, 0.5, 900)[who])
    df["ward"] = random.choice(list("abc"), 900, p=[0.6, 0.3, 0.1])[who]
    df["y"] = df["grade"] / 2 + random.normal(size=900)[who] + random.normal(size=len(who)) / 2
    report = audit(df)
    assert alarms(report) == [HIDDEN] * same_people
    assert not same_people or keeps_whole(run_snippet(report.recommendation.code, df, "y"), who)


@pytest.mark.parametrize("same_people", [True, False])
def test_members_whose_numbers_drift_are_matched_from_year_to_year(same_people):
    random = np.random.default_rng(0)
    who, year = np.divmod(random.permutation(180), 6)
    who = who if same_people else np.arange(180)
    values = random.normal(size=(180, 2))[who] + random.normal(size=(len(who), 2)) / 8 + year[:, None]
    df = pd.DataFrame(values, columns=["a", "b"]).assign(year=2000 + year)
    df["y"] = df["a"] - year + random.normal(size=180)[who]
    report = audit(df, time=False)
    assert alarms(report) == [HIDDEN] * same_people
    assert not same_people or "closest match" in finding(report, "hidden-groups").message


def test_an_experiment_repeats_its_treatments_without_being_a_panel():
    random = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product([range(4), range(4), range(3), range(8)], names=list("abcd"))
    df = cells.to_frame(index=False).drop(columns="d").sample(frac=0.97, random_state=0)
    assert audit(df.assign(y=df.sum(axis=1) + random.normal(size=len(df)))).ok


def test_one_number_that_the_rows_take_from_their_source():
    random = np.random.default_rng(0)
    sizes = random.integers(4, 14, 40)
    who = random.permutation(np.repeat(np.arange(40), sizes * 5))
    values = random.normal(size=40).round(3)
    df = noise(len(who), 1).assign(x=values[who])
    df["y"] = random.normal(size=40)[who] * 0.4 + random.normal(size=len(who))
    report = audit(df)
    assert alarms(report) == [HIDDEN]
    assert keeps_whole(run_snippet(report.recommendation.code, df, "y"), who)
    assert alarms(audit(df.assign(y=df["x"] / 10 + random.normal(size=len(who))))) == []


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


def test_equal_codes_with_a_skewed_amount_are_no_near_copies():
    # A few huge amounts make all the others look equal.
    random = np.random.default_rng(0)
    shop, product = random.integers(30, size=(2, 1000))
    df = pd.DataFrame({"a": shop, "b": product, "amount": random.lognormal(0, 3, 1000)})
    df["y"] = random.normal(size=30)[shop] + random.normal(size=30)[product] + random.normal(size=1000) / 3
    assert COPIES not in alarms(audit(df, groups=False))


@pytest.mark.parametrize(("rows", "groups"), [(1, 1), (2, 2), (3, 10), (7, 2), (60, 5)])
@pytest.mark.parametrize("distinct", [1, 2, 100])
def test_similar_rows_clusters_tiny_and_flat_tables(rows, groups, distinct):
    values = np.arange(rows) % distinct
    labels = cvaudit.similar_rows(np.column_stack([values, values**2, np.ones(rows)]), groups=groups)
    assert len(set(labels)) == min(rows, groups, distinct)
    assert pd.Series(labels).groupby(values).nunique().max() == 1


@pytest.mark.parametrize("classes", [15, 20, 50])
def test_classes_that_form_clusters_are_no_sources(classes):
    X, y = make_blobs(600, 5, centers=classes, random_state=0)
    assert cvaudit.audit(None, X, y, cv=SHUFFLED, select=["hidden-groups", "duplicate-overlap"]).ok


def test_a_smooth_target_on_a_plain_cloud_has_no_sources():
    for seed in range(30):
        random = np.random.default_rng(seed)
        X = random.normal(size=(300, 4))
        y = X[:, 0] + 0.5 * X[:, 1] + 0.2 * random.normal(size=300)
        assert cvaudit.audit(None, X, y, cv=SHUFFLED, select=["hidden-groups"]).ok, seed


@pytest.mark.parametrize("as_list", [True, False])
def test_a_copied_text_is_no_id(as_list):
    df = reviews(0)[0].join(noise(600, 1)).iloc[np.r_[:400, :100]]
    X = df["text"].tolist() if as_list else df.drop(columns="y")
    assert alarms(cvaudit.audit(None, X, df["y"], cv=SHUFFLED)) == [COPIES]
