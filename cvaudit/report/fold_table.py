"""Saves the recommended folds as a table, for use where cvaudit is not installed."""

import os
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from cvaudit.data import Dataset
from cvaudit.errors import InputError
from cvaudit.estimators.folds import undisturbed
from cvaudit.model import Recommendation
from cvaudit.options import PARQUET_SUFFIXES, SEPARATORS
from cvaudit.report.output import write_whole

MOST_FOLDS = 1000
_ROLES = ("unused", "train", "validation")


def write_folds(path: str, data: Dataset, advice: Recommendation) -> None:
    """Write one line a row. `fold` is the fold that validates it, or -1.

    Where that does not say it all, as in a forward or repeated split, `fold_0`, `fold_1` and so on
    give the row's part in each fold. A split into parts gets each row's new and old part instead, and
    files get their paths.
    """
    if advice.splitter is None:
        raise InputError(f"{path} was not written, since no valid split exists.")
    roles = []
    with undisturbed():
        for train, test in islice(check_cv(advice.cv).split(data.X, data.y, advice.groups), MOST_FOLDS + 1):
            roles.append(role := np.zeros(data.rows, dtype=np.int8))
            role[train], role[test] = 1, 2
    if len(roles) > MOST_FOLDS:
        raise InputError(f"{path} was not written: --write-folds saves at most {MOST_FOLDS:,} folds.")
    validates = np.array(roles) == 2
    columns = {
        "row": np.arange(data.rows) if data.row_numbers is None else data.row_numbers,
        "fold": np.where(validates.any(axis=0), validates.argmax(axis=0), -1),
    }
    if advice.groups is not None:
        columns["group"] = pd.factorize(pd.Series(advice.groups), sort=True)[0]
    if not hasattr(advice.cv, "parts") and (validates.sum(axis=0).max() > 1 or not np.all(roles)):
        columns |= {f"fold_{n}": pd.Categorical.from_codes(role, _ROLES) for n, role in enumerate(roles)}
    if parts := data.parts:
        columns |= {"part": getattr(advice.cv, "parts", parts.labels), "old_part": parts.labels}
        columns |= {} if parts.own_rows is None else {"old_row": parts.own_rows}
    if data.files:
        columns["path"] = data.files.paths
    table, ending = pd.DataFrame(columns), os.path.splitext(path)[1].lower()
    if ending in PARQUET_SUFFIXES:
        write_whole(path, "folds", table.to_parquet(index=False))
    else:
        write_whole(path, "folds", table.to_csv(index=False, sep=SEPARATORS.get(ending, ",")))
