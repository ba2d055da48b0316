"""The script must not notice that it is watched."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scripts
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from cvaudit.runtime import recorder
from cvaudit.workflows.watch import watch

FUSSY = """\
import sys
print([name for name in ("numpy", "pandas", "sklearn") if name in sys.modules])
print(sys.argv, __name__, __file__, __spec__, sys.path[0])
import atexit, hashlib, inspect, os, pickle, random
import cloudpickle, numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

class Centre(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=0)
        return self
    def transform(self, X):
        return X - self.mean_

class Halves:
    def get_n_splits(self, *args, **kwargs):
        return 2
    def split(self, X, y=None, groups=None):
        print("asked for folds")
        a, b = np.array_split(np.random.permutation(len(X)), 2)
        yield from ((a, b), (b, a))

np.random.seed(1); random.seed(1)
X, y = load_wine(return_X_y=True)
a, b, c, d = train_test_split(Centre().fit_transform(X), y)
state = np.random.RandomState(2)
forest = RandomForestClassifier(3, random_state=0)
print(cross_val_score(forest, a, c, cv=KFold(3, shuffle=True, random_state=state)), state.rand())
print(cross_val_score(forest, X, y, cv=(pair for pair in KFold(3, shuffle=True).split(X))))
grid = {"randomforestclassifier__max_depth": [1, 2]}
pipeline = make_pipeline(Centre(), StandardScaler(), forest)
search = GridSearchCV(pipeline, grid, cv=Halves(), n_jobs=2).fit(a, c)
print(search.best_score_, sorted(vars(search)))
print(inspect.signature(search.fit), inspect.signature(cross_val_score))
print(hashlib.md5(pickle.dumps([search.best_estimator_, cross_val_score, StandardScaler.fit])).hexdigest())
print(b"cvaudit" in cloudpickle.dumps(search), np.random.rand(), random.random())
atexit.register(lambda: print(pickle.loads(pickle.dumps(Centre())), file=sys.stderr))
os.chdir("..")
"""


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_results_random_state_arguments_and_pickles_are_the_same(tmp_path):
    (tmp_path / "fussy.py").write_text(FUSSY)
    arguments = ["fussy.py", "--measure", "-h", "--", "x"]
    plain = python(tmp_path, *arguments)
    watched = python(
        tmp_path, "-m", "cvaudit", "run", "--output-format", "json", "--html", "r.html", *arguments
    )
    assert plain.returncode == 0, plain.stderr
    assert watched.stderr.replace("Wrote r.html\n", "") == plain.stdout + plain.stderr
    assert [audit["folds"] for audit in json.loads(watched.stdout)["audits"]] == [1, 3, 3, 2]
    assert (tmp_path / "r.html").exists()


def patchable():
    functions = (train_test_split, cross_val_score, pd.read_csv, vars(Pipeline)["fit_transform"].fn)
    classes = (*KFold.__mro__, *StandardScaler.__mro__, *GridSearchCV.__mro__, *pd.DataFrame.__mro__)
    names = ("fit", "transform", "fit_transform", "split", "drop", "pop", "__delitem__", "__init_subclass__")
    methods = [vars(owner).get(name) for owner in classes for name in names]
    return [(f.__code__, dict(vars(f))) for f in functions], methods, list(sys.meta_path)


def test_every_patch_is_undone_also_after_an_error_and_when_nested():
    before = patchable()
    X, y = load_iris(return_X_y=True)
    with pytest.raises(KeyError), watch() as outer:
        with watch() as inner:
            assert patchable() != before
            cross_val_score(GaussianNB(), X, y, cv=KFold(3))
        raise KeyError
    assert patchable() == before
    assert [f.rule for f in inner.findings] == [f.rule for f in outer.findings] != []
    assert inner.complete and not outer.complete


def test_a_fault_in_the_observer_breaks_nothing_and_is_no_pass(monkeypatch):
    monkeypatch.setattr(recorder, "sketch", lambda X: 1 / 0)
    X, y = load_iris(return_X_y=True)
    with watch() as report:
        scores = cross_val_score(GaussianNB(), StandardScaler().fit_transform(X), y)
    assert scores.mean() > 0.9
    assert not report.ok and "ZeroDivisionError" in report.not_checked[0].reason


def test_a_failing_script_shows_its_traceback_and_what_was_seen(cli):
    code = """
        X, y = datasets.load_iris(return_X_y=True)
        cross_val_score(GaussianNB(), X, y, cv=KFold(3))
        train_test_split(X, y[1:])
    """
    done = cli("run", "--output-format", "json", scripts.write(code))
    assert done.status == 2
    assert "train_test_split(X, y[1:])" in done.err and "inconsistent numbers" in done.err
    assert "observer.py" not in done.err and "script.py" not in done.err
    assert scripts.alarms(done.json) == [("sorted-folds", "error")]


@pytest.mark.parametrize(
    ("code", "status"), [("raise SystemExit", 0), ("raise SystemExit(3)", 2), ("def (", 2)]
)
def test_exit_status(cli, code, status):
    split = "from sklearn.model_selection import KFold\n"
    split += "list(KFold(3, shuffle=True).split([[n / 7, n * n % 11] for n in range(300)]))\n"
    Path("end.py").write_text(split + code)
    assert cli("run", "end.py").status == status


def test_a_run_with_no_split_is_not_checked(cli):
    Path("hello.py").write_text("print('hello')")
    done = cli("run", "hello.py")
    assert done.out.startswith("hello\n") and "No split was observed" in done.out
    assert "No fault" not in done.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.py"], "no file"),
        (["."], "folder"),
        (["t.csv"], "cvaudit check"),
        (["--no-time", "--time", "t", "s.py"], "contradict"),
        (["--html", "s.py", "s.py"], "not an HTML report"),
        (["--gap", "soon", "s.py"], "gap"),
    ],
)
def test_bad_input_is_refused_before_the_script_runs(cli, arguments, words):
    Path("s.py").write_text("print('ran')")
    done = cli("run", *arguments)
    assert done.status == 2 and words in done.err and not done.out


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(recorder, "SPLIT_BYTES", 5_000_000)
    rng = np.random.default_rng(0)
    with watch(select=["broken-folds"], groups=False, time=False) as report:
        train_test_split(rng.normal(size=(50, 3)))
        tracemalloc.start()
        for width in range(50, 60):  # 22 MB in all
            train_test_split(rng.normal(size=(5000, width)))
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert report.complete and held < 8_000_000


def test_a_block_cannot_vouch_for_what_came_before_it():
    X, y = load_iris(return_X_y=True)
    with watch() as report:
        cross_val_score(GaussianNB(), X, y)
    assert "fit-outside-folds" in {entry.rule for entry in report.not_checked} - set(report.audits[0].passed)
