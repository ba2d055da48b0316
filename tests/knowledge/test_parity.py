"""The linter, the API and a run give one answer on the same step."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import needs_working_mlxtend

import cvaudit

pytestmark = pytest.mark.filterwarnings("ignore")

SET_UP = """
import category_encoders as ce
import numpy as np
import pandas as pd
import skrub
from feature_engine import discretisation, encoding, imputation, transformation
from mlxtend.classifier import StackingClassifier, StackingCVClassifier
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn import cluster, feature_selection, impute, preprocessing
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

generator = np.random.default_rng(0)
numbers = pd.DataFrame(generator.normal(size=(300, 4)), columns=list("abcd"))
words = numbers.assign(town=generator.integers(40, size=300).astype(str).astype(object))
y = pd.Series(generator.integers(2, size=300))
groups = generator.permutation(300) // 5
cv = StratifiedKFold(3, shuffle=True, random_state=0)
"""
STEPS = [
    ("preprocessing.StandardScaler()", "numbers", "warning"),
    ("preprocessing.StandardScaler(with_mean=False, with_std=False)", "numbers", None),
    ("preprocessing.PowerTransformer()", "numbers", "warning"),
    ("transformation.PowerTransformer(exp=2)", "numbers", None),
    ("impute.SimpleImputer(strategy='constant')", "numbers", None),
    ("feature_selection.SelectKBest(k=2)", "numbers", "error"),
    ("feature_selection.SelectKBest(k='all')", "numbers", None),
    ("cluster.BisectingKMeans(3, random_state=0)", "numbers", "warning"),
    ("discretisation.EqualFrequencyDiscretiser()", "numbers", "warning"),
    ("encoding.MeanEncoder()", "words", "error"),
    ("encoding.OrdinalEncoder()", "words", "error"),
    ("encoding.OrdinalEncoder('arbitrary')", "words", None),
    ("ce.OrdinalEncoder()", "words", None),
    ("ce.TargetEncoder()", "words", "error"),
    ("skrub.ApplyToCols(ce.MEstimateEncoder(), cols=['town'])", "words", "error"),
]
MODELS = [
    ("GridSearchCV(LogisticRegression(), {'C': [1]})", "warning"),
    ("RidgeClassifierCV()", "note"),
    ("HistGradientBoostingClassifier(early_stopping=True, max_iter=2)", "note"),
    ("HistGradientBoostingClassifier(early_stopping=False, max_iter=2)", None),
    ("make_pipeline(preprocessing.TargetEncoder(), LogisticRegression())", "warning"),
    ("make_pipeline(ce.TargetEncoder(), LogisticRegression())", None),
    ("make_pipeline(SequentialFeatureSelector(LogisticRegression(), cv=2), LogisticRegression())", "warning"),
    ("StackingClassifier([LogisticRegression()], LogisticRegression())", None),
    ("StackingCVClassifier([LogisticRegression()], LogisticRegression())", "warning"),
]


def three_answers(cli, rule, script, call):
    Path("train.py").write_text(SET_UP + script)
    exec(SET_UP, namespace := {"cvaudit": cvaudit})
    with cvaudit.watch(select=[rule]) as watched:
        exec(script, namespace)
    linted = cli("check", "train.py", "--output-format=json").json["findings"]
    audited = eval(call, namespace)
    return [
        [finding["severity"] for finding in linted if finding["rule"] == rule],
        *(
            [f.severity for f in report.findings if f.rule == rule and "trace" not in f.evidence]
            for report in (audited, watched)
        ),
    ]


@pytest.mark.parametrize(("step", "X", "severity"), STEPS, ids=[case[0] for case in STEPS])
def test_a_step_fitted_on_all_rows(cli, step, X, severity):
    script = (
        f"step = {step}\nZ = step.fit_transform({X}, y)\ncross_val_score(LogisticRegression(), Z, y, cv=cv)\n"
    )
    call = f"cvaudit.audit(make_pipeline(FrozenEstimator(step), LogisticRegression()), {X}, y, cv=cv)"
    assert three_answers(cli, "fit-outside-folds", script, call) == [[severity] if severity else []] * 3


@pytest.mark.parametrize(
    ("model", "severity"),
    [
        pytest.param(
            *case,
            id=case[0],
            marks=[needs_working_mlxtend] * ("cv=2" in case[0] or "CVClassifier([" in case[0]),
        )
        for case in MODELS
    ],
)
def test_inner_folds_under_group_folds(cli, model, severity):
    arguments = f"({model}, numbers, y, groups=groups, cv=GroupKFold(3))"
    answers = three_answers(
        cli, "inner-split-leak", f"cross_val_score{arguments}\n", f"cvaudit.audit{arguments}"
    )
    assert answers == [[severity] if severity else []] * 3


USING_IT = """
from own import Own
Z = Own().fit_transform(numbers, y)
cross_val_score(LogisticRegression(), Z, y, cv=cv)
"""
OWN_STEP = """
class Own:
    def fit(self, X, y=None):
        self.state = {state}
        print("fitted")
        {saving}
        return self

    def transform(self, X):
        return X.assign(a=X.a * 2 - self.state)

    def fit_transform(self, X, y=None):
        return self.fit(X, y).transform(X)
"""


@pytest.mark.parametrize(
    ("state", "severity"), [("X.a[y == 1].mean()", ["error"]), ("X.a.max()", ["warning"]), ("0.25", [])]
)
def test_a_class_that_no_table_lists_is_tried(cli, state, severity):
    Path("own.py").write_text(OWN_STEP.format(state=state, saving=""))
    Path("train.py").write_text(SET_UP + USING_IT)
    done = run_apart("train.py")
    assert [f["severity"] for f in done["findings"] if "step" in f["evidence"]] == severity


def test_trying_a_step_writes_nothing(cli):
    saving = "open('state.txt', 'a').write('saved')"
    Path("own.py").write_text(OWN_STEP.format(state="X.a.mean()", saving=saving))
    Path("train.py").write_text(SET_UP + USING_IT)
    done = run_apart("train.py")
    assert Path("state.txt").read_text() == "saved"
    assert any("is not known" in entry["reason"] for entry in done["not_checked"])


def run_apart(script):
    command = [sys.executable, "-m", "cvaudit", "run", "--output-format=json", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr.count("fitted") == 1
    return json.loads(done.stdout)
