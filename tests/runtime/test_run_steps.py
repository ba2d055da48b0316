"""Steps that saw validation rows, as only a run can find them."""

import textwrap

import numpy as np
import pandas as pd
import pytest
import scripts

from cvaudit.workflows.watch import watch

RULES = ["fit-outside-folds", "resample-before-split"]
DATA = """
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import Normalizer, OneHotEncoder, PolynomialFeatures
X, y = rng.normal(3, 2, size=(200, 6)), (rng.random(200) < 0.3).astype(int)
df = pd.DataFrame(X, columns=list("abcdef")).assign(city=rng.choice(list("pqrstu"), 200), y=y)
df["gaps"] = df["a"].mask(rng.random(200) < 0.2) * 2
texts = [" ".join(rng.choice([f"w{n}" for n in range(60)], 12)) for _ in y]
model = LogisticRegression()
def score(X, y=y):
    return cross_val_score(GaussianNB() if not sparse.issparse(X) else model, X, y, cv=stratified)
def parts(X=X):
    return train_test_split(X, y, random_state=0)
"""

LEAKS = {
    "scaled": ("score(StandardScaler().fit_transform(X))", ["StandardScaler"]),
    "fit apart": ("s = StandardScaler().fit(X); score(s.transform(X))", ["StandardScaler"]),
    "in place": ("StandardScaler(copy=False).fit_transform(X); score(X)", ["StandardScaler"]),
    "single precision": ("score(pd.DataFrame(PCA(3).fit_transform(X).astype('float32')))", ["PCA"]),
    "chain": ("score(PCA(2).fit_transform(StandardScaler().fit_transform(X)))", ["PCA", "StandardScaler"]),
    "through a stateless step": (
        "score(PolynomialFeatures().fit_transform(StandardScaler().fit_transform(X)))",
        ["StandardScaler"],
    ),
    "columns written back, rows shuffled": (
        """
        df[["a", "b"]] = StandardScaler().fit_transform(df[["a", "b"]])
        df = df.sample(frac=0.9, random_state=0).reset_index(drop=True)
        score(df[list("abcd")], df.y)
        """,
        ["StandardScaler"],
    ),
    "imputed": (
        "df[['gaps']] = SimpleImputer().fit_transform(df[['gaps']]); score(df[['b', 'gaps']])",
        ["SimpleImputer"],
    ),
    "get_support": ("score(X[:, SelectKBest(k=2).fit(X, y).get_support()])", ["SelectKBest"]),
    "toarray": ("score(TfidfVectorizer().fit_transform(texts).toarray())", ["TfidfVectorizer"]),
    "sparse, stacked": (
        "score(sparse.hstack([TfidfVectorizer().fit_transform(texts), X]).tocsr())",
        ["TfidfVectorizer"],
    ),
    "column transformer": (
        """
        steps = make_column_transformer((TargetEncoder(), ["city"]), ("passthrough", ["a"]))
        score(steps.fit_transform(df, y))
        """,
        ["ColumnTransformer"],
    ),
    "fitted on all, applied to the parts": (
        "s = StandardScaler().fit(X); a, b, c, d = parts(); model.fit(s.transform(a), c)",
        ["StandardScaler"],
    ),
    "fitted outside the loop": (
        """
        s = PCA(2).fit(X)
        for train, test in stratified.split(X, y):
            model.fit(s.transform(X[train]), y[train])
        """,
        ["PCA"],
    ),
    "the training part is searched": (
        """
        a, b, c, d = parts()
        GridSearchCV(model, {'max_iter': [200, 300]}).fit(StandardScaler().fit_transform(a), c)
        """,
        ["StandardScaler"],
    ),
    "smote": ("score(*SMOTE(random_state=0).fit_resample(X, y))", ["SMOTE"]),
    "copies": ("score(*RandomOverSampler(random_state=0).fit_resample(X, y))", ["RandomOverSampler"]),
    "fewer": ("score(*RandomUnderSampler(random_state=0).fit_resample(X, y))", ["RandomUnderSampler"]),
    "smote, then scaled": (
        "X, y = SMOTE(random_state=0).fit_resample(X, y); score(StandardScaler().fit_transform(X), y)",
        ["SMOTE", "StandardScaler"],
    ),
}

SOUND = {
    "pipeline": "cross_val_score(scaled_logistic, X, y, cv=stratified)",
    "for a plot": "PCA(2).fit_transform(X); StandardScaler().fit_transform(X); score(X)",
    "plotted parts": "p = PCA(2).fit(X); a, b, c, d = parts(); p.transform(a); model.fit(a, c)",
    "stateless": "score(PolynomialFeatures().fit_transform(Normalizer().fit_transform(X)))",
    "categories": "score(OneHotEncoder().fit_transform(df[['city']]))",
    "constant fill": "score(SimpleImputer(strategy='constant').fit_transform(df[['b', 'gaps']]))",
    "nothing to impute": "score(SimpleImputer().fit_transform(X))",
    "complete rows only": """
        SimpleImputer().fit_transform(df[["b", "gaps"]])
        df = df.dropna()
        score(df[["b", "gaps"]], df.y)
        """,
    "ranked, not selected": "SelectKBest(k=2).fit(X, y); score(X)",
    "fitted on the training part": """
        a, b, c, d = parts()
        s = StandardScaler()
        model.fit(s.fit_transform(a), c).score(s.transform(b), d)
        """,
    "applied to all, fitted on the training part": """
        s = StandardScaler().fit(parts()[0])
        a, b, c, d = parts(s.transform(X))
        model.fit(a, c)
        """,
    "in the loop, then a final refit": """
        for train, test in stratified.split(X, y):
            s = StandardScaler().fit(X[train])
            model.fit(s.transform(X[train]), y[train]).score(s.transform(X[test]), y[test])
        model.fit(StandardScaler().fit_transform(X), y)
        """,
    "fitted on other rows": "score(StandardScaler().fit(rng.normal(size=(300, 6))).transform(X))",
    "coarse rows, fitted on others": """
        others, X = rng.integers(3, size=(2, 200, 2))
        score(StandardScaler().fit(others).transform(X))
        """,
    "smote on the training part": "a, b, c, d = parts(); model.fit(*SMOTE().fit_resample(a, c)); score(X)",
    "resampled copy is not used": """
        RandomOverSampler().fit_resample(X, y), RandomUnderSampler().fit_resample(X, y)
        score(X)
        """,
}


def watched(code):
    # The names are bound before the watch begins, as in a notebook.
    namespace = {}
    exec(scripts.IMPORTS + DATA, namespace)
    with watch(select=RULES, groups=False, time=False) as report:
        exec(textwrap.dedent(code), namespace)
    assert report.complete and report.audits, report
    return [f for f in report.findings if f.is_alarm]


@pytest.mark.parametrize(("code", "steps"), LEAKS.values(), ids=LEAKS)
def test_leak_is_found(code, steps):
    assert sorted(f.evidence.get("step") or f.evidence["sampler"] for f in watched(code)) == steps


@pytest.mark.parametrize("code", SOUND.values(), ids=SOUND)
def test_sound_work_is_silent(code):
    assert watched(code) == []


def test_a_step_in_another_module_is_found_at_its_line(cli, tmp_path):
    (tmp_path / "own_steps.py").write_text(
        "import sklearn.feature_selection\n"
        "class Centre:\n"
        "    def fit_transform(self, X):\n"
        "        self.mean_ = X.mean(axis=0)\n"
        "        return X - self.mean_\n"
        "def prepare(name, X, y):\n"
        "    return getattr(sklearn.feature_selection, name)(k=3).fit_transform(X, y)\n"
    )
    code = """
        from own_steps import Centre, prepare
        X, y = datasets.load_wine(return_X_y=True)
        X = Centre().fit_transform(X)  # here
        cross_val_score(GaussianNB(), prepare("SelectKBest", X, y), y, cv=stratified)
    """
    findings = scripts.run(cli, code, "--select", "fit-outside-folds")["findings"]
    assert {(f["path"], f["line"], f["severity"]) for f in findings} == {
        ("own_steps.py", 7, "error"),
        ("train.py", *scripts.marked(), "warning"),
    }


def test_the_run_and_the_source_give_one_finding_a_cause(cli):
    pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("aby")).to_csv("t.csv")
    code = """
        df = pd.read_csv("t.csv", index_col=0)
        df["a"] = df["a"].mask(df["a"] > 1)
        df["a"] = df["a"].fillna(df["a"].mean())  # here
        X = StandardScaler().fit_transform(  # here
            df[["a", "b"]]
        )
        for alpha in (1, 2, 3):
            cross_val_score(Ridge(alpha), X, df["y"], cv=shuffled)
        cross_val_score(Ridge(), X, df["y"], cv=KFold(4, shuffle=True, random_state=0))
    """
    findings = scripts.run(cli, code, "--select", "fit-outside-folds")["findings"]
    assert sorted(f["line"] for f in findings) == scripts.marked()


def test_a_comment_and_the_configuration_dismiss_findings(cli, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.cvaudit]\nignore = ["sorted-folds", "class-imbalance"]\n')
    code = """
        X, y = datasets.load_iris(return_X_y=True)
        X = StandardScaler().fit_transform(X)  # cvaudit: ignore[fit-outside-folds]
        cross_val_score(GaussianNB(), X, y, cv=KFold(3))
        X, y = datasets.load_wine(return_X_y=True)
        cv = KFold(5, shuffle=True)  # cvaudit: ignore[unstable-folds]
        cross_val_score(GaussianNB(), X, y, cv=cv)
        cross_val_score(DecisionTreeClassifier(), X, y, cv=cv)
    """
    assert scripts.alarms(scripts.run(cli, code)) == []
