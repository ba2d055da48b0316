import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import alarms, finding

import cvaudit

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
CV = StratifiedKFold(5, shuffle=True, random_state=0)


def audit(*steps, X=X, y=y):
    model = make_pipeline(*steps, LogisticRegression())
    return cvaudit.audit(model, X, y, cv=CV, select=["fit-outside-folds"])


def test_clone_resets_a_fitted_scaler():
    assert audit(StandardScaler().fit(X)).ok


@pytest.mark.parametrize("kind", [StandardScaler, MinMaxScaler, PCA, SimpleImputer])
@pytest.mark.parametrize(
    "keep",
    [
        FrozenEstimator,
        lambda f: FunctionTransformer(f.transform),
        lambda f: FunctionTransformer(lambda X: f.transform(X)),
    ],
)
def test_state_that_survives_clone_leaks_only_from_these_rows(kind, keep):
    rows = X.mask(X.quantile(0.9) < X) if kind is SimpleImputer else X
    assert alarms(audit(keep(kind().fit(rows)), X=rows)) == [("fit-outside-folds", "warning")]
    elsewhere = audit(keep(kind().fit(rows[:280])), X=rows[280:560], y=y[280:560])
    assert elsewhere.ok and any(kind.__name__ in entry.reason for entry in elsewhere.not_checked)


def test_a_frozen_selector_behind_other_steps_is_an_error():
    selector = SelectKBest(k=5).fit(MinMaxScaler().fit_transform(X), y)
    report = audit(MinMaxScaler(), make_union(PCA(2), FrozenEstimator(selector)))
    assert alarms(report) == [("fit-outside-folds", "error")]
    assert report.recommendation.verified and report.recommendation.remaining == ["fit-outside-folds"]


def test_steps_are_found_inside_column_transformers_and_searches():
    columns = ["mean radius", "mean area"]
    transformer = make_column_transformer((FrozenEstimator(StandardScaler().fit(X[columns])), columns))
    search = GridSearchCV(make_pipeline(transformer, LogisticRegression()), {"logisticregression__C": [1]})
    found = finding(cvaudit.audit(search, X, y, cv=CV), "fit-outside-folds")
    assert found.evidence["step"] == "estimator__columntransformer__frozenestimator"


def test_a_frozen_vectoriser():
    texts = [f"size{round(a)} texture{round(b)}" for a, b in X.iloc[:, :2].to_numpy()]
    assert not audit(FrozenEstimator(TfidfVectorizer().fit(texts)), X=texts).ok


def test_a_frozen_stateless_step_is_harmless():
    assert audit(FrozenEstimator(Normalizer().fit(X))).ok


@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(), RandomForestClassifier(5, random_state=0), KNeighborsClassifier()],
    ids=repr,
)
def test_a_frozen_model_that_has_seen_these_rows(model):
    def frozen_on(fitted, audited):
        frozen = FrozenEstimator(model.fit(X[fitted], y[fitted]))
        return cvaudit.audit(frozen, X[audited], y[audited], cv=CV, select=["fit-outside-folds"])

    assert alarms(frozen_on(slice(280), slice(280))) == [("fit-outside-folds", "error")]
    assert frozen_on(slice(280), slice(280, 560)).ok
