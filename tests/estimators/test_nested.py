import numpy as np
import pytest
import sklearn
from mlxtend.feature_selection import SequentialFeatureSelector as ForwardSelector
from mlxtend.regressor import StackingCVRegressor
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    AdaBoostRegressor,
    BaggingRegressor,
    HistGradientBoostingRegressor,
    StackingClassifier,
    StackingRegressor,
)
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from support import (
    SHUFFLED,
    alarms,
    finding,
    needs_working_mlxtend,
    noise,
    panel,
    random_walk,
    rules,
    split_off,
)

import cvaudit
from cvaudit.demo import patients

RULE = "inner-split-leak"
DF = patients(count=24, visits=4).sample(frac=1, random_state=0, ignore_index=True).drop(columns=["x3", "x4"])
X, y, GROUPS = DF.drop(columns=["patient", "label"]), DF["label"], DF["patient"]
NEW = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)
OUTER = GroupKFold(3)


def search(cv=3, estimator=None):
    return GridSearchCV(
        estimator or KNeighborsClassifier(), {} if estimator else {"n_neighbors": [1, 5]}, cv=cv
    )


def nested_scores(report, model, df=DF, X=X, y=y):
    exec(report.recommendation.code, namespace := {"df": df, "X": X, "y": y})
    scores = namespace["nested_scores"](model)
    assert np.isfinite(scores).all()
    return scores


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


def passing(routing, inner=False):
    if routing:
        return {"params": {"groups": GROUPS}}
    return {"groups": GROUPS} | ({"params": {"groups": GROUPS}} if inner else {})


@pytest.mark.parametrize(
    "model",
    [
        search(),
        Pipeline([("scale", StandardScaler()), ("the search", search())]),
        make_pipeline(RFECV(LogisticRegression(), cv=2), LogisticRegression()),
        make_pipeline(SequentialFeatureSelector(LogisticRegression(), cv=2), LogisticRegression()),
        CalibratedClassifierCV(LogisticRegression(), cv=2),
    ],
    ids=["search", "search in a pipeline", "RFECV", "sequential", "calibration"],
)
def test_inner_folds_that_ignore_the_groups_get_a_snippet_that_runs(model, routing):
    report = cvaudit.audit(model, X, y, cv=OUTER, **passing(routing))
    assert alarms(report) == [(RULE, "warning")] and finding(report, RULE).columns == ["patient"]
    if report.recommendation.remaining:
        # Older versions route nothing to a selector in a pipeline.
        assert not NEW and hasattr(model[0], "get_support") and "cannot pass" in finding(report, RULE).fix
    else:
        assert report.recommendation.verified and len(nested_scores(report, model)) == 3


def test_the_snippet_and_the_measurement_score_the_properly_nested_search(routing):
    expected = cross_val_score(search(GroupKFold(3)), X, y, cv=GroupKFold(5), **passing(routing, inner=True))
    report = cvaudit.audit(search(), X, y, cv=SHUFFLED, measure=True, **passing(routing))
    assert list(nested_scores(report, search())) == list(expected) == report.measurement.recommended_folds
    assert "config_context" not in report.recommendation.code


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("outer", [False, True])
@pytest.mark.parametrize("inner", [False, True])
@pytest.mark.parametrize(
    "model", [search(GroupKFold(2)), LassoCV(cv=GroupKFold(2))], ids=["search", "LassoCV"]
)
def test_an_error_exactly_when_the_call_crashes(model, outer, inner, routing):
    call = {"groups": GROUPS if outer else None, "params": {"groups": GROUPS} if inner else None}
    try:
        crashes = np.isnan(cross_val_score(model, X, y, cv=OUTER, **call)).any()
    except (ValueError, TypeError):
        crashes = True
    if not (outer or inner):
        with pytest.raises(cvaudit.InputError, match="needs groups"):
            cvaudit.audit(model, X, y, cv=OUTER, **call)
        return
    report = cvaudit.audit(model, X, y, cv=OUTER, **call)
    assert alarms(report) == [(RULE, "error")] * int(crashes)
    if crashes:
        nested_scores(report, model)


def test_a_call_that_would_crash_still_gets_its_honest_score():
    report = cvaudit.audit(search(GroupKFold(2)), X, y, cv=OUTER, groups=GROUPS, measure=True)
    assert report.measurement.proposed is None
    assert report.measurement.recommended == nested_scores(report, search()).mean()


def test_no_snippet_for_a_step_that_groups_cannot_reach(routing):
    report = cvaudit.audit(AdaBoostRegressor(search(estimator=Ridge())), X, y, cv=OUTER, **passing(routing))
    assert "cannot pass" in finding(report, RULE).fix and report.recommendation.remaining == [RULE]


@pytest.mark.parametrize("model", [LassoCV(cv=2), RidgeCV()])
def test_folds_that_only_choose_a_penalty_are_a_note(model):
    report = cvaudit.audit(model, X, y, cv=OUTER, groups=GROUPS)
    assert report.ok and finding(report, RULE).severity == "note"


def test_a_target_encoder_is_named():
    model = make_pipeline(TargetEncoder(), LogisticRegression())
    report = cvaudit.audit(model, X.round(), y, cv=OUTER, groups=GROUPS)
    assert finding(report, RULE).evidence["step"] == "targetencoder"
    if NEW:
        nested_scores(report, model, X=X.round())
    else:
        assert report.recommendation.remaining == [RULE]


@pytest.mark.parametrize(("cv", "severity"), [(None, "warning"), (GroupKFold(2), "error")])
def test_stacking_takes_no_group_splitter(cv, severity, routing):
    model = StackingClassifier([("near", KNeighborsClassifier())], cv=cv)
    report = cvaudit.audit(model, X, y, cv=OUTER, **passing(routing))
    assert alarms(report) == [(RULE, severity)] and report.recommendation.remaining == [RULE]


@pytest.mark.parametrize(("cv", "severity"), [(None, "warning"), (TimeSeriesSplit(3), "error")])
def test_stacking_is_never_given_forward_folds(cv, severity):
    model = StackingRegressor([("ridge", Ridge())], cv=cv)
    report = cvaudit.audit(model, *split_off(random_walk(100), "y"), cv=TimeSeriesSplit(), time="date")
    assert finding(report, RULE).severity == severity and "nested_scores" not in report.recommendation.code


@pytest.mark.parametrize("gap", [None, "2D", 1])
@pytest.mark.parametrize(
    "df", [random_walk(90), panel(4, 40).drop(columns="store").sample(frac=1, random_state=0)]
)
def test_inner_folds_that_ignore_time(df, gap, routing):
    model, (dated, target) = search(estimator=Ridge()), split_off(df, "y")
    report = cvaudit.audit(model, dated, target, cv=SHUFFLED, time="date", gap=gap, groups=False)
    assert finding(report, RULE).columns == ["date"] and not report.recommendation.remaining
    nested_scores(report, model, df, dated.drop(columns="date"), target)


def test_sound_inner_folds_pass():
    dated, target = split_off(random_walk(100), "y")
    forward = cvaudit.audit(
        search(TimeSeriesSplit(2), Ridge()), dated, target, cv=TimeSeriesSplit(), time="date"
    )
    independent = cvaudit.audit(search(), noise(96), y, cv=SHUFFLED)
    frozen = FrozenEstimator(search().fit(noise(96), y))
    for report in (forward, independent, cvaudit.audit(frozen, X, y, cv=OUTER, groups=GROUPS)):
        assert RULE in report.audits[0].passed and "nested_scores" not in report.recommendation.code


def test_index_pairs_of_the_whole_table_do_not_fit_a_training_part():
    report = cvaudit.audit(search(list(SHUFFLED.split(X))), noise(96), y, cv=SHUFFLED)
    assert (RULE, "error") in alarms(report)


@pytest.mark.parametrize(
    ("rows", "stopping", "noted"), [(15_000, "auto", True), (600, "auto", False), (600, True, True)]
)
def test_early_stopping_is_a_note(rows, stopping, noted):
    model, values = HistGradientBoostingRegressor(early_stopping=stopping), noise(rows)
    report = cvaudit.audit(model, *split_off(values, "x0"), cv=TimeSeriesSplit())
    assert report.ok and (RULE in rules(report)) == noted


def test_the_command_line_passes_declared_groups_on(cli):
    DF.to_csv("visits.csv", index=False)
    with open("tuned.py", "w") as file:
        file.write(
            "from sklearn.model_selection import GridSearchCV, GroupKFold\n"
            "from sklearn.linear_model import RidgeClassifier\n"
            "model = GridSearchCV(RidgeClassifier(), {'alpha': [1]}, cv=GroupKFold(2))\n"
        )
    options = "--target label --groups patient --cv GroupKFold(3) --pipeline tuned.py:model --measure"
    done = cli("check", "visits.csv", *options.split(), "--output-format", "json")
    (audit,) = done.json["audits"]
    assert done.status == 0 and audit["measurement"]["tuning"]
    assert 'params["groups"] = groups' in audit["recommendation"]["code"]


def test_a_search_with_no_outer_splitter_gets_a_note():
    assert finding(cvaudit.audit(search(), noise(96), y), "tuned-score-reported").severity == "note"
    assert "tuned-score-reported" not in rules(cvaudit.audit(search(), noise(96), y, cv=SHUFFLED))


def crashes(model, labels, **call):
    try:
        return np.isnan(cross_val_score(model, X, labels, **call)).any()
    except (ValueError, TypeError):
        return True


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cv", [OUTER, SHUFFLED], ids=["group folds", "plain folds"])
@pytest.mark.parametrize(("outer", "inner"), [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize(
    "model", [Ridge(), make_pipeline(StandardScaler(), Ridge())], ids=["plain", "pipeline"]
)
def test_a_call_that_scikit_learn_refuses_is_an_error(model, outer, inner, cv, routing):
    call = {"cv": cv, "groups": GROUPS if outer else None, "params": {"groups": GROUPS} if inner else None}
    report = cvaudit.audit(model, X, y, **call)
    assert ("broken-folds" in rules(report)) == crashes(model, y, **call)


def wrapped_searches():
    inner = search(GroupKFold(2), Ridge())
    yield pytest.param(TransformedTargetRegressor(inner), y, id="TransformedTargetRegressor")
    yield pytest.param(MultiOutputRegressor(inner), np.c_[y, 1 - y], id="MultiOutputRegressor")
    yield pytest.param(BaggingRegressor(inner, 2), y, id="BaggingRegressor")
    stacker = StackingCVRegressor([Ridge()], Ridge(), cv=GroupKFold(2))
    yield pytest.param(stacker, y, id="mlxtend's stacker", marks=needs_working_mlxtend)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("model", "labels"), list(wrapped_searches()))
def test_groups_reach_what_a_wrapper_holds_as_they_really_do(model, labels):
    call = {"cv": OUTER, "groups": GROUPS, "params": {"groups": GROUPS}}
    assert cvaudit.audit(model, X, labels, **call).ok != crashes(model, labels, **call)


@pytest.mark.filterwarnings("ignore")
@needs_working_mlxtend
def test_groups_reach_the_selector_of_mlxtend():
    model = Pipeline([("select", ForwardSelector(Ridge(), cv=GroupKFold(2))), ("ridge", Ridge())])
    call = {"cv": OUTER, "groups": GROUPS, "params": {"select__groups": GROUPS}}
    assert not crashes(model, y, **call) and cvaudit.audit(model, X, y, **call).ok
