import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from support import goes_forward, keeps_whole, panel, split_off

from cvaudit.splitters import (
    ContinuousStratifiedGroupKFold,
    ContinuousStratifiedKFold,
    ForwardSplit,
    RepeatedContinuousStratifiedGroupKFold,
    RepeatedContinuousStratifiedKFold,
)

DF = panel(12, 40).sample(frac=1, random_state=0)
X, y = split_off(DF, "y")
PLAIN = [
    ContinuousStratifiedKFold(4, "quantile", 3),
    RepeatedContinuousStratifiedKFold(2, n_splits=3, n_repeats=2, random_state=0),
    ForwardSplit(2, time="date", gap="1D", window=20),
    ForwardSplit(2, time=DF.date),
]
GROUPED = [
    ContinuousStratifiedGroupKFold(4, "quantile", 3, shuffle=True, random_state=0),
    RepeatedContinuousStratifiedGroupKFold(4, "quantile", 3, n_repeats=2, random_state=0),
    ForwardSplit(2, time="date", hold_out_groups=True),
]


def listed(folds):
    return [(train.tolist(), test.tolist()) for train, test in folds]


@pytest.mark.parametrize("cv", PLAIN + GROUPED, ids=repr)
def test_contract(cv):
    folds = listed(cv.split(X, y, X.store))
    assert len(folds) == cv.get_n_splits()
    assert folds == listed(pickle.loads(pickle.dumps(cv)).split(X, y, X.store))
    assert all(train and test and not set(train) & set(test) for train, test in folds)
    assert keeps_whole(folds, X.store) == (cv in GROUPED)
    with pytest.raises(ValueError, match="inconsistent"):
        next(cv.split(X, y[:-1], X.store))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", PLAIN + GROUPED, ids=repr)
def test_nested_in_a_search(cv, routing):
    model = make_pipeline(make_column_transformer(("passthrough", ["x0", "x1"])), Ridge())
    search = GridSearchCV(model, {"ridge__alpha": [1]}, cv=cv, error_score="raise")
    groups = (
        {"params": {"groups": X.store}, "groups": None if routing else X.store}
        if cv in GROUPED
        else {"params": {}}
    )
    with sklearn.config_context(enable_metadata_routing=routing):
        scores = cross_val_score(search, X, y, cv=cv, error_score="raise", **groups)
    assert len(scores) == cv.get_n_splits() and np.isfinite(scores).all()


@pytest.mark.parametrize(
    ("method", "values", "bins"),
    [
        ("binning", [0, 1, 2, 3, 4, 8], [0, 0, 1, 1, 2, 3]),
        ("quantile", [0, 0, 0, 0, 0, 0, 5, 9], [2, 2, 2, 2, 2, 2, 3, 3]),
    ],
)
def test_edges_go_up_and_tied_quantiles_merge(method, values, bins):
    values, bins = np.tile(values, 3), np.tile(bins, 3)
    ours = ContinuousStratifiedKFold(4, method, 3, shuffle=True, random_state=1).split(values, values)
    assert listed(ours) == listed(StratifiedKFold(3, shuffle=True, random_state=1).split(values, bins))


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(2, 6))
def test_quantile_folds_share_each_bin_evenly(seed, folds, bins):
    values = np.random.default_rng(seed).lognormal(size=90)
    cv = RepeatedContinuousStratifiedKFold(bins, "quantile", folds, 2, random_state=seed)
    tests = [test for _, test in cv.split(values, values)]
    assert sorted(np.concatenate(tests[:folds])) == list(range(90))
    top = values >= np.quantile(values, np.linspace(0, 1, bins + 1)[-2])
    assert np.ptp([top[test].sum() for test in tests]) <= 1
    assert not np.array_equal(tests[0], tests[folds])


@pytest.mark.filterwarnings("ignore:The least populated")
@given(st.integers(0, 10**6), st.integers(2, 10), st.integers(1, 12), st.integers(1, 8), st.booleans())
def test_group_folds_are_those_of_stratified_group_k_fold(seed, folds, bins, size, shuffle):
    generator = np.random.default_rng(seed)
    groups = np.r_[np.arange(120 // size), generator.zipf(1.3, 100) % (120 // size)]
    values = np.r_[np.arange(bins), generator.integers(bins, size=len(groups) - bins)]
    # Before 1.8, scikit-learn loses the stratification when it shuffles, so its groups are shuffled for it.
    order = np.argsort(np.random.RandomState(seed).permutation(groups.max() + 1))
    theirs = StratifiedGroupKFold(folds).split(values, values, order[groups] if shuffle else groups)
    ours = ContinuousStratifiedGroupKFold(max(bins, 2), "binning", folds, shuffle, seed if shuffle else None)
    assert listed(ours.split(values, values, groups)) == listed(theirs)


def test_group_folds_say_when_groups_or_rows_are_too_few():
    rows = np.arange(12)
    with pytest.raises(ValueError, match="needs as many groups; got 3"):
        next(ContinuousStratifiedGroupKFold(2).split(rows, rows, rows % 3))
    with pytest.raises(ValueError, match="Lower n_bins"):
        next(ContinuousStratifiedGroupKFold(4).split(rows, rows, rows))
    with pytest.warns(UserWarning, match="least populated bin has only 1"):
        next(ContinuousStratifiedGroupKFold(2).split(rows, rows == 0, rows))


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(0, 3), st.none() | st.integers(5, 20))
def test_forward_folds_respect_the_gap_and_the_window(seed, splits, gap, window):
    days = np.random.default_rng(seed).integers(60, size=300)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D")
    cv = ForwardSplit(splits, gap=f"{gap}D", window=window and f"{window}D")
    folds = list(cv.split(days, groups=dates))
    assert len(folds) == splits and goes_forward(folds, days, gap + 1)
    assert days[folds[-1][1]].max() == days.max()
    assert all(np.ptp(days[train]) < (window or 60) for train, _ in folds)


def test_on_sorted_distinct_times_it_is_time_series_split():
    rows = np.arange(103)
    ours = ForwardSplit(4, time=rows, gap=2, window=30).split(rows)
    assert listed(ours) == listed(TimeSeriesSplit(4, gap=2, max_train_size=30).split(rows))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ContinuousStratifiedKFold(4, "quantiles"), "method must be"),
        (lambda: ContinuousStratifiedKFold(1), "n_bins must be"),
        (lambda: ContinuousStratifiedGroupKFold(2), "needs groups"),
        (lambda: ForwardSplit(), "needs times"),
        (lambda: ForwardSplit(time="day"), "not a column"),
        (lambda: ForwardSplit(50, time="date"), "needs 51 distinct times"),
        (lambda: ForwardSplit(time="date", gap="30D"), "nothing to train on"),
        (lambda: ForwardSplit(time="x0", gap="1D"), "needs dates"),
        (lambda: ForwardSplit(time=["01/02/2024"] * len(X)), "not guessed"),
    ],
)
def test_errors_name_the_way_out(make, message):
    with pytest.raises(ValueError, match=message):
        next(make().split(X, y))


@pytest.mark.parametrize("ids", [np.arange(240) % 12, [str(2001 + n % 12) for n in range(240)]])
def test_ids_are_not_taken_for_times(ids):
    rows = pd.DataFrame({"x": range(240)}, index=pd.date_range("2024-01-01", periods=240))
    assert goes_forward(ForwardSplit(3).split(rows, groups=ids), rows.index)
    with pytest.raises(ValueError, match="groups_are_times"):
        next(ForwardSplit(3).split(rows.to_numpy(), groups=ids))


@pytest.mark.parametrize(
    "form", [lambda d: d, lambda d: d.astype(str), lambda d: d.date, lambda d: d.to_period("D")]
)
def test_dates_as_groups_are_the_times(form):
    dates = pd.date_range("2024-01-01", periods=40)[np.random.default_rng(0).permutation(40)]
    assert goes_forward(ForwardSplit(3).split(np.zeros(40), groups=form(dates)), dates)


def test_numbered_periods_as_groups_must_be_named_so():
    periods = np.arange(40)[::-1] // 2
    assert goes_forward(ForwardSplit(3, groups_are_times=True).split(periods, groups=periods), periods)


def test_a_gap_that_is_set_later_counts():
    rows, cv = np.arange(100), ForwardSplit(3, time=np.arange(100))
    cv.gap = 5
    assert goes_forward(cv.split(rows), rows, 6)
