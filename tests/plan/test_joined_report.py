"""One report for a script and its table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scripts
from support import noise, panel, random_walk

READ = 'df = pd.read_csv("visits.csv")\nX, y = df[["a", "b"]], df.y\n'
FOLDS = "scores = cross_val_score(GaussianNB(), X, y, cv=shuffled)"
HOLD_OUT = "X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=0)"
FIT = "\nmodel = GaussianNB().fit(X_train, y_train)\nmodel.score(X_test, y_test)\n"
WALK = 'df = pd.read_csv("walk.csv").sample(frac=1, random_state=0)\n'
RIDGE = FIT.replace("GaussianNB", "Ridge")


@pytest.fixture(autouse=True)
def tables(cli):
    scripts.visits().to_csv("visits.csv", index=False)
    random_walk().to_csv("walk.csv", index=False)
    noise(600).assign(y=np.arange(600) * 7 % 3 % 2).to_csv("plain.csv", index=False)


def test_check_alone_finds_the_patients_that_the_script_drops(cli):
    scripts.write(f"{READ}{FOLDS}  # here")
    report = cli("check", "--output-format", "json").json
    finding, (audit,) = scripts.finding(report, "group-overlap"), report["audits"]
    assert [finding["line"]] == [audit["line"]] == scripts.marked() and finding["columns"] == ["patient"]
    assert audit["recommendation"]["verified"] and "P0" not in json.dumps(report)


def test_a_sound_script_with_its_table_passes(cli):
    scripts.write(f"df = pd.read_csv('plain.csv')\nX, y = df.drop(columns='y'), df.y\n{HOLD_OUT}{FIT}")
    done = cli("check")
    assert done.status == 0 and done.out.startswith("No fault found") and "Recommended" not in done.out


def test_reading_data_can_be_turned_off(cli):
    scripts.write(READ + FOLDS)
    assert [cli("check", *options).status for options in ([], ["--no-data"])] == [1, 0]
    assert "option for a table" in cli("check", "--no-data", "--groups", "patient").err
    Path("pyproject.toml").write_text("[tool.cvaudit]\nread-data = false\n")
    assert cli("check").status == 0


def test_structure_can_be_declared_or_dismissed(cli):
    assert scripts.alarms(scripts.check(cli, READ + FOLDS, "--groups", "patient")) == [
        ("group-overlap", "error")
    ]
    assert scripts.alarms(scripts.check(cli, READ + FOLDS, "--no-groups")) == []
    misspelt = cli("check", "train.py", "--groups", "patinet")
    assert misspelt.status == 2 and "Did you mean 'patient'?" in misspelt.err
    report = scripts.check(cli, f"{READ}{FOLDS}  # cvaudit: ignore[group-overlap]")
    assert (scripts.alarms(report), len(report["dismissed"]), report["notices"]) == ([], 1, [])


@pytest.mark.parametrize(
    ("code", "rules"),
    [
        (f"{READ}{FOLDS}\n{FOLDS.replace('shuffled', 'stratified')}\n{HOLD_OUT}{FIT}", ["group-overlap"]),
        (f"{READ}{HOLD_OUT}{FIT}cross_val_score(model, X_train, y_train, cv=shuffled)", ["group-overlap"]),
        (f"{READ}{FOLDS.replace('shuffled', 'shuffled, groups=df.patient')}", ["group-overlap"]),
        (
            f"{WALK}y = df.y.sort_index()\nX = y.shift().fillna(0).to_frame('lag')\n{HOLD_OUT}{RIDGE}",
            ["future-in-training"],
        ),
        (
            "from imblearn.over_sampling import RandomOverSampler\ndf = pd.read_csv('plain.csv')\n"
            f"X, y = RandomOverSampler().fit_resample(df.drop(columns='y'), df.y)\n{HOLD_OUT}{FIT}",
            ["resample-before-split"],
        ),
        (
            "df = pd.read_csv('plain.csv')\nrare = df[df.y == 1]\ndf = pd.concat([df, rare, rare])\n"
            f"X, y = df.drop(columns='y'), df.y\n{HOLD_OUT}{FIT}",
            ["resample-before-split"],
        ),
        (
            "df = pd.read_csv('plain.csv')\ndf['high'] = (df.x0 > 0).astype(int)\n"
            f"X, y = df.drop(columns='high'), df.high\n{HOLD_OUT}{FIT}",
            ["target-leak"],
        ),
        (
            f"{READ}df['rate'] = df.groupby('patient').y.transform('mean')\n"
            "cross_val_score(GaussianNB(), df[['a', 'rate']], y, cv=GroupKFold(5), groups=df.patient)",
            ["fit-outside-folds"],
        ),
    ],
)
def test_one_cause_gives_one_finding(cli, code, rules):
    found = [rule for rule, _ in scripts.alarms(scripts.check(cli, code))]
    assert [rule for rule in found if rule != "unstable-folds"] == rules


def test_a_dropped_column_is_no_feature(cli):
    noise(400).assign(y=np.arange(400) % 2, answer=np.arange(400) % 2, a=0, b=0).to_csv(
        "visits.csv", index=False
    )
    start = "df = pd.read_csv('visits.csv')\ntrain, test = train_test_split(df, random_state=0)\n"
    score = "GaussianNB().fit(train[{0}], train.y).score(test[{0}], test.y)"
    assert scripts.alarms(scripts.check(cli, start + score.format(["x0", "x1"]))) == []
    assert scripts.alarms(scripts.check(cli, start + score.format(["x0", "answer"]))) == [
        ("target-leak", "warning")
    ]


def test_a_helpers_split_is_audited_with_the_rows_of_its_caller(cli):
    scripts.write(f"def score(X, y):\n    {FOLDS}  # here", "helper.py")
    scripts.write(f"from helper import score\n{READ}score(X, y)")
    for paths in (["."], ["helper.py"]):
        report = cli("check", *paths, "--output-format", "json").json
        finding = scripts.finding(report, "group-overlap")
        assert (finding["path"], [finding["line"]]) == ("helper.py", scripts.marked("helper.py"))
        assert [each for each in report["not_checked"] if each["line"]] == []


def test_parts_are_taken_at_their_names_where_no_model_is_in_sight(cli):
    parts = "X_train, X_test, y_train, y_test = X[:400], X[400:], y[:400], y[400:]  # here"
    report = scripts.check(cli, f"import own\n{READ}{parts}\nown.fit(X_train, y_train, X_test, y_test)")
    assert [scripts.finding(report, "group-overlap")["line"]] == scripts.marked()


def test_batches_that_are_made_after_a_clean_cut_do_not_hide_it(cli):
    code = """df = pd.read_csv("walk.csv").iloc[::-1]
early, late = df[["y"]][:300], df[["y"]][300:]
model = keras.Sequential().fit(TimeseriesGenerator(early.values, early.values, length=5))
late["guess"] = model.predict(batches(late))
mean_absolute_error(late.y, late.guess)"""
    assert scripts.alarms(scripts.check(cli, code)) == [("future-in-training", "warning")]
    assert scripts.check(cli, code.replace("early.values", "df.values"))["audits"] == []


def test_a_forecast_is_no_feature_of_itself(cli):
    code = """from statsmodels.tsa.arima.model import ARIMA
df = pd.read_csv("walk.csv", index_col="date")[["y"]]
for early, late in TimeSeriesSplit(3).split(df):
    forecast = ARIMA(df.iloc[early]["y"]).fit().forecast(len(late))
    (forecast - df.iloc[late]["y"]).abs().mean()
forecast = ARIMA(df.y[:300]).fit().forecast(100)
(np.sign(np.diff(forecast)) == np.sign(np.diff(df.y[300:]))).mean()"""
    report = scripts.check(cli, code)
    assert (report["verdict"], len(report["audits"])) == ("passed", 2)


def test_a_training_score_is_no_hold_out_though_each_side_is_joined_anew(cli):
    code = "df = pd.read_csv('plain.csv')\nX, more = df[['x0']][:400], df[['x1']]\n"
    code += "GaussianNB().fit(X.join(more), df.y[:400]).score(X.join(more), df.y[:400])"
    assert scripts.check(cli, code)["audits"] == []


def test_a_table_that_is_copied_row_by_row(cli):
    code = """df = pd.read_csv("walk.csv", index_col="date", parse_dates=True)
new = pd.DataFrame(index=range(len(df)), columns=["x0", "y"])
for i in range(len(df)):
    new["x0"][i] = df["x0"][i]
    new["y"][i] = df["y"][i]
X, y = new[["x0"]][: len(new) - 1], new.y[: len(new) - 1]
"""
    assert scripts.finding(scripts.check(cli, code + HOLD_OUT + RIDGE), "future-in-training")


def test_dummies_stand_for_their_column_under_any_prefix(cli):
    makes = np.random.default_rng(0).choice(list("ABCDEFGHIJKLMNOP"), 600)
    pd.read_csv("plain.csv").assign(make=makes).to_csv("cars.csv", index=False)
    code = "df = pd.read_csv('cars.csv')\ndf = df.join(pd.get_dummies(df.make, prefix='m'))\n"
    report = scripts.check(cli, code + "X, y = df.drop(columns=['make', 'y']), df.y\n" + HOLD_OUT + FIT)
    assert scripts.alarms(report) == []


@pytest.mark.parametrize("declared", [[], ["--groups", "patient"]])
@pytest.mark.parametrize(
    "groups", ["df.ward", "df.patient.values\ndf = df.sample(frac=1, random_state=1)", "df.index"]
)
def test_the_folds_are_those_of_the_scripts_own_groups(cli, groups, declared):
    code = f"df = pd.read_csv('visits.csv')\ngroups = {groups}\n"
    code += "cross_val_score(GaussianNB(), df[['a', 'b']], df.y, cv=GroupKFold(3), groups=groups)"
    assert "patient" in scripts.finding(scripts.check(cli, code, *declared), "group-overlap")["columns"]


@pytest.mark.parametrize(("purged", "other"), [("test", "train"), ("train", "test")])
def test_an_overlap_that_is_purged_after_the_split_is_none(cli, purged, other):
    code = "df = pd.read_csv('visits.csv').groupby('patient').head(2)\n"
    code += "train, test = train_test_split(df, test_size=0.5, random_state=0)\n{}\n"
    code += "GaussianNB().fit(train[['a']], train.y).score(test[['a']], test.y)"
    purge = f"{purged} = {purged}[~{purged}.patient.isin({other}.patient)]"
    for line, is_found in (("", True), (purge, False)):
        report = scripts.check(cli, code.format(line), "--groups", "patient")
        assert report["audits"] and ("group-overlap" in dict(scripts.alarms(report))) == is_found


def test_a_leak_that_is_joined_to_the_parts_or_hidden_in_a_lambda(cli):
    (plain := pd.read_csv("plain.csv").reset_index(names="key")).to_csv("plain.csv", index=False)
    plain[["key"]].assign(refund=plain.y * (plain.x0 + 9)).to_csv("refunds.csv", index=False)
    start = "df, more = pd.read_csv('plain.csv'), pd.read_csv('refunds.csv')\n"
    split = "train, test = train_test_split(df, random_state=0)\n"
    fit = "GaussianNB().fit(train[['x0', 'refund']], train.y).score(test[['x0', 'refund']], test.y)"
    joined = "train, test = train.merge(more, on='key'), test.merge(more, on='key')\n"
    assert scripts.finding(scripts.check(cli, start + split + joined + fit), "target-leak")
    hidden = "df = df.merge(more, on='key')\ndf['refund'] = df.refund.apply(lambda amount: amount > 0)\n"
    scripts.write(start + hidden + split + fit)
    assert cli("check").out.startswith("Partly checked: a feature is computed from refund")


def test_a_table_that_is_split_only_to_number_its_folds_has_no_features(cli):
    code = "df = pd.read_csv('plain.csv')\nfor k, (_, held) in enumerate(stratified.split(df, df.y)):\n"
    report = scripts.check(cli, code + "    df.loc[held, 'fold'] = k\ndf.to_csv('folds.csv')")
    assert report["audits"] and scripts.alarms(report) == []


def test_folds_that_are_meant_to_go_forward_warn_on_a_panel_in_the_order_of_its_stores(cli):
    panel(24, 60).sort_values(["store", "date"]).to_csv("panel.csv", index=False)
    code = "df = pd.read_csv('panel.csv')\ncross_val_score(Ridge(), df[['x0']], df.y, cv=TimeSeriesSplit(5))"
    assert ("future-in-training", "warning") in scripts.alarms(scripts.check(cli, code))


def test_a_walk_over_a_range_of_dates(cli):
    code = """df = pd.read_csv("walk.csv", parse_dates=["date"])
for cut in pd.date_range("2020-08-01", periods=3, freq="MS"):
    past, coming = df[df.date < cut], df[df.date.between(cut, cut + pd.DateOffset(months=2))]
    Ridge().fit(past[["x0"]], past.y).score(coming[["x0"]], coming.y)"""
    assert scripts.check(cli, code)["verdict"] == "passed"


def test_a_sound_project_passes_though_its_helper_alone_has_no_table(cli):
    scripts.write(
        f"def train(X_train, y_train, X_test, y_test):\n    {FIT.strip().replace(chr(10), '; ')}", "helper.py"
    )
    code = f"df = pd.read_csv('plain.csv')\nX, y = df.drop(columns='y'), df.y\n{HOLD_OUT}\n"
    scripts.write(f"from helper import train\n{code}train(X_train, y_train, X_test, y_test)")
    assert cli("check").out.startswith("No fault found")


def test_a_path_that_leads_to_two_tables_is_said(cli):
    Path("src").mkdir()
    scripts.visits().to_csv("src/visits.csv", index=False)
    assert "If visits.csv is meant, name it." in cli("check", scripts.write(READ + FOLDS, "src/train.py")).out


def test_a_declared_column_need_not_be_in_every_scripts_table(cli):
    scripts.write(READ + FOLDS)
    scripts.write(f"df = pd.read_csv('plain.csv')\nX, y = df.drop(columns='y'), df.y\n{FOLDS}", "other.py")
    done = cli("check", "--groups", "patient", "--output-format", "json")
    assert done.status == 1 and scripts.alarms(done.json) == [("group-overlap", "error")]


@pytest.mark.parametrize(
    "wide",
    [
        "df.pivot(index='date', columns='store', values='y')",
        "df.set_index(['date', 'store']).y.unstack().add_prefix('at ')",
        "pd.get_dummies(df.store).iloc[:, ::-1].assign(x=df.x0)",
    ],
)
def test_columns_that_are_named_after_cells_are_not_reported_or_cached(cli, wide):
    panel(7, 120).assign(store=lambda df: "SECRET" + df.store).to_csv("panel.csv", index=False)
    code = f"df = pd.read_csv('panel.csv')\nwide = {wide}\nX, y = wide.iloc[:, 1:], wide.iloc[:, 0]\n"
    report = scripts.check(cli, code + HOLD_OUT + RIDGE)
    kept = [path.read_text() for path in Path(".cvaudit_cache").iterdir()]
    assert report["audits"][0]["target"] and "SECRET" not in json.dumps([report, kept])


@pytest.mark.parametrize("split", [HOLD_OUT + FIT, FOLDS])
def test_a_filter_that_leaves_no_rows_is_named(cli, split):
    scripts.write(READ.replace("X, y", "df = df[df.ward == 'south']\nX, y") + split)
    assert "no rows are left" in cli("check").out


@pytest.mark.parametrize(
    ("saved", "cause"), [({"sep": ";"}, "check its separator"), ({"header": list("ABCDEFy")}, "It has 'A'")]
)
def test_a_table_that_the_script_cannot_read_is_explained(cli, saved, cause):
    scripts.visits().to_csv("visits.csv", index=False, **saved)
    scripts.write(READ + FOLDS)
    assert cause in cli("check").out


@pytest.mark.parametrize(
    "read",
    [
        "import io\nfrom google.colab import files\nup = files.upload()\n"
        "df = pd.read_csv(io.BytesIO(up['visits.csv']))",
        "import own\ndf = pd.read_csv(own.stream('visits.csv'))",
    ],
)
def test_a_named_table_stands_for_a_read_that_shows_no_path(cli, read):
    report = scripts.check(cli, f"{read}\nX, y = df[['a', 'b']], df.y\n{FOLDS}", "visits.csv")
    assert len(report["audits"]) == 1 and scripts.alarms(report) == [("group-overlap", "warning")]
    assert bool(cli("check", "--output-format", "json").json["audits"]) == ("colab" in read)


@pytest.mark.parametrize(
    "code",
    [
        "import xgboost as xgb\nxgb.cv({}, xgb.DMatrix(X, label=y), nfold=5)",
        "import lightgbm as lgb\nlgb.cv({}, lgb.Dataset(X, y))",
        "import xgboost as xgb\nmodel = xgb.train({}, xgb.DMatrix(X[:400], y[:400]))\n"
        "(model.predict(xgb.DMatrix(X[400:])) - y[400:]).mean()",
        "import statsmodels.formula.api as smf\ntrain, test = train_test_split(df, random_state=0)\n"
        "model = smf.logit('y ~ a + np.exp(b)', data=train).fit()\n(model.predict(test) - test.y).mean()",
        "from patsy import dmatrices\ny, X = dmatrices('y ~ a + C(ward) + c', df)\n" + FOLDS,
        "import own\nchosen = df[own.best(df) + ['y']]\nX, y = chosen.drop(columns='y'), chosen.y\n" + FOLDS,
        "first, rest = slice(0, len(X) - 200), slice(-200, None)\n"
        "GaussianNB().fit(X[first], y[first]).score(X[rest], y[rest])",
        "df['k'] = -1\n"
        "for k, (_, held) in enumerate(stratified.split(df, df.y)):\n    df.loc[held, 'k'] = k\n"
        "for k in range(5):\n    fit, held = df[df.k != k], df[df.k == k]\n"
        "    GaussianNB().fit(fit[['a', 'b']], fit.y).score(held[['a', 'b']], held.y)",
    ],
)
def test_other_ways_to_name_the_rows_and_the_target(cli, code):
    report = scripts.check(cli, READ + code)
    assert report["audits"][0]["target"] == ["y"] and scripts.finding(report, "group-overlap")


def test_measuring_and_the_page(cli):
    report = scripts.check(cli, READ + FOLDS, "--measure", "--budget", "20", "--html", "page.html")
    measured, page = report["audits"][0]["measurement"], Path("page.html").read_text(encoding="utf-8")
    assert "built-in" in measured["model"] and measured["inflation"] > 0.1
    assert "cross_val_score" in page and "<svg" in page
