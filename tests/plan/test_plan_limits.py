"""What a plan does not follow is said, with its line. Nothing of the script is ever run."""

import os
import pickle
from pathlib import Path

import pytest
import scripts

from cvaudit.plan import finding

READ = 'df = pd.read_csv("visits.csv")\n'
SCORE = '\ncross_val_score(GaussianNB(), df[["a", "b"]], df.y, cv=shuffled)\n'
TRAP = "__import__('os').mkdir('ran')"


@pytest.fixture(autouse=True)
def table(cli):
    scripts.visits().to_csv("visits.csv", index=False)


def gaps(report):
    return [(each["line"], each["reason"]) for each in report["not_checked"] if not each["rule"]]


@pytest.mark.parametrize(
    "step",
    [
        f"df = df[df.apply(lambda row: {TRAP}, axis=1)]",
        f"df = df[df.a.map(lambda value: {TRAP})]",
        f'df = df.query("a > 0 or {TRAP}")',
        "df = df.groupby('patient').apply(lambda rows: rows.head(1))",
        "df = df.groupby('patient').agg('to_pickle', 'ran')",
        "df = df.agg('to_pickle', 0, 'ran')",
        "df = df.explode('ward')",
        "df = somewhere.clean(df)",
        "df = df[IsolationForest().fit_predict(df[['a']]) == 1]",
        "df = df.dropna() if os.environ['CLEAN'] else df",
        "df = df.sample(10**9, replace=True)",
        "df = df[df.ward.str.contains('(a+)+$')]",
        "df = df.merge(df, how='cross')",
        "df = pd.read_pickle('table.pkl')",
        "df = pd.read_csv('visits.csv', skiprows=lambda n: n % 2)",
    ],
)
def test_rows_that_are_changed_in_an_unlisted_way_are_not_guessed(cli, step):
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    Path("table.pkl").write_bytes(pickle.dumps(Trap()))
    report = scripts.check(cli, f"import os, somewhere\n{READ}{step}  # here{SCORE}")
    ((line, reason),) = gaps(report)
    assert (report["verdict"], report["audits"], [line]) == ("partial", [], scripts.marked())
    assert "cvaudit run" in reason and not Path("ran").exists()
    assert (line, reason) in [
        (e["line"], e["reason"]) for e in report["not_checked"] if e["rule"] == "hidden-groups"
    ]


@pytest.mark.parametrize(
    "step",
    [
        f"df['b'] = df.a.apply(lambda value: {TRAP})",
        f"df['d'] = df.eval({TRAP!r})",
        "df['d'] = somewhere.embed(df.ward)",
        "for i in range(len(df)):\n    df.loc[i, 'b'] = somewhere.guess(i)",
        "if somewhere.asks():\n    df['b'] = df.b * 2",
        "df = pd.read_csv('visits.csv', converters={'b': lambda cell: " + TRAP + "})",
        "text = 'x' * 10**12 + '%1000000000d' % 2**10**12 + f'{1:9999999999}' + str(round(1, -10**12))",
        "nest = [0] * 1000\nfor _ in range(9):\n    nest = [nest] * 1000\nstr(nest)",
        "while True:\n    pass",
    ],
)
def test_what_leaves_the_rows_alone_does_not_stop_the_audit(cli, step):
    report = scripts.check(cli, f"import somewhere\n{READ}{step}{SCORE}")
    assert scripts.alarms(report) == [("group-overlap", "warning")] and not Path("ran").exists()


def test_a_column_that_is_not_worked_out_is_no_leak_for_what_it_came_from(cli):
    made = "df['b'] = df.groupby('patient').y.transform(lambda labels: labels.shift())"
    made += "\ndf['a'] = df.y.apply(blur)"
    assert "target-leak" not in dict(scripts.alarms(scripts.check(cli, READ + made + SCORE)))
    assert "target-leak" in dict(scripts.alarms(scripts.check(cli, READ + "df['a'] = 1 - df.y" + SCORE)))


def test_labels_that_are_not_worked_out_are_not_counted(cli):
    report = scripts.check(cli, READ + "df['y'] = df.age.apply(lambda age: age > 50)" + SCORE)
    assert "class-imbalance" in {each["rule"] for each in report["not_checked"]} and report["audits"]


@pytest.mark.parametrize(
    ("path", "is_said"),
    [
        ("'../data/d.csv'", False),
        ("'data/d.csv'", False),
        ("Path(__file__).resolve().parents[1] / 'data' / 'd.csv'", False),
        ("os.path.join(os.path.dirname(__file__), '..', FOLDER, 'd.csv')", False),
        ("f'{FOLDER}/d.csv'", False),
        ("os.environ.get('TABLE', 'data/d.csv')", False),
        ("yaml.safe_load(open('settings.yaml'))['data']['path']", False),
        ("'/kaggle/input/visits/d.csv'", True),
        (r"r'C:\Users\me\D (1).csv'", True),
        ("os.path.join(os.environ['HOME'], 'd.csv')", True),
        ("'https://raw.githubusercontent.com/owner/project/main/data/d.csv'", True),
        ("io.StringIO(requests.get('https://github.com/a/b/raw/main/data/d.csv').content.decode())", True),
        ("'https://github.com/owner/project/blob/main/data/d.csv?raw=true'", True),
    ],
)
def test_the_table_is_found(cli, path, is_said):
    os.renames("visits.csv", "data/d.csv")
    Path("src").mkdir()
    Path(".gitignore").write_text("data/\n")
    Path("settings.yaml").write_text("data:\n  path: data/d.csv\n")
    start = (
        f"import io, os, requests, yaml\nfrom pathlib import Path\nFOLDER = 'data'\ndf = pd.read_csv({path})"
    )
    done = cli("check", scripts.write(start + SCORE, "src/train.py"))
    assert done.status == 1 and "[group-overlap]" in done.out
    assert (f"the project's {Path('data/d.csv')} was read" in done.out) == is_said


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("https://example.org/visits.csv", "URL"),
        ("https://raw.githubusercontent.com/owner/project/main/other/visits.csv", "URL"),
        ("absent.csv", "absent.csv is not in the project"),
        ("../outside.csv", "outside.csv is not in the project"),
        ("link.csv", "link.csv is not in the project"),
        ("/content/twin.csv", "2 different files"),
    ],
)
def test_a_table_that_is_not_surely_the_projects_own_is_not_read(cli, monkeypatch, path, words):
    scripts.visits().to_csv("outside.csv")
    for number, folder in enumerate(("project/.git", "project/a", "project/b")):
        os.makedirs(folder)
        scripts.visits()[number:].to_csv(f"{folder}/twin.csv")
    monkeypatch.chdir("project")
    scripts.visits().to_csv("visits.csv")
    os.symlink("../outside.csv", "link.csv")
    report = scripts.check(cli, f"df = pd.read_csv({path!r})  # here{SCORE}")
    ((line, reason),) = gaps(report)
    assert (report["audits"], [line]) == ([], scripts.marked()) and words in reason


def test_a_large_table_is_read_only_when_it_is_named(cli, monkeypatch):
    monkeypatch.setattr(finding, "LARGEST_TABLE", 1000)
    assert "over the limit" in gaps(scripts.check(cli, READ + SCORE))[0][1]
    assert len(scripts.check(cli, READ + SCORE, "visits.csv")["audits"]) == 1


@pytest.mark.parametrize("named", ["other.csv", "other.parquet"])
def test_a_named_table_stands_for_the_one_that_the_code_reads(cli, named):
    other = scripts.visits().drop_duplicates("patient")
    other.to_csv(named, index=False) if named.endswith("csv") else other.to_parquet(named)
    (audit,) = scripts.check(cli, READ + SCORE, named)["audits"]
    assert (audit["rows"], audit["path"]) == (60, "train.py")


def test_another_table_under_the_same_name_is_not_audited(cli):
    scripts.visits().rename(columns={"y": "z"}).to_csv("visits.csv")
    report = scripts.check(cli, READ + SCORE.replace("df.y", "df['y']"))
    assert report["audits"] == [] and "no column 'y'" in gaps(report)[0][1]
