"""Measures the `gap` of corpus.tsv: how much lower a model scores on new entities than on known ones."""

import numpy as np
import pandas as pd
from corpus import Case, dataset
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

_MOST_ROWS = 3000


def gap(case: Case, frame: pd.DataFrame) -> float:
    """Compare shuffled folds with folds by the first key. The model does not get the ids."""
    target = dataset(case, frame).target
    groups = frame.groupby(list(case.groups[0]), dropna=False).ngroup().to_numpy()
    order = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    rows = np.flatnonzero(order <= max(np.quantile(order, min(_MOST_ROWS / len(order), 1)), 5))
    rows = rows[:: len(rows) // (2 * _MOST_ROWS) + 1]
    X = frame.drop(columns=[case.target, *frozenset().union(*case.groups)]).iloc[rows, :100]
    if not X.shape[1]:
        return 0.0
    X, y = X.apply(lambda values: pd.factorize(values, sort=True)[0]), target.values.ravel()[rows]
    forest = ExtraTreesClassifier if target.is_classes else ExtraTreesRegressor
    metric = balanced_accuracy_score if target.is_classes else r2_score
    model = forest(20, max_features=0.4, random_state=0)
    known = cross_val_predict(model, X, y, cv=KFold(3, shuffle=True, random_state=0))
    new = cross_val_predict(model, X, y, cv=GroupKFold(3), groups=groups[rows])
    return float(metric(y, known) - metric(y, new))
