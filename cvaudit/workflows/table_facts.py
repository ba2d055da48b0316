"""Turns the options of a table audit into facts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from cvaudit.data import Column, Dataset, Facts, Folds, Table
from cvaudit.data.declared import Declared, check_scoring, declare, selects_by_name
from cvaudit.errors import InputError
from cvaudit.estimators.folds import folds_from_pairs, take_folds
from cvaudit.estimators.pipeline import walk_pipeline
from cvaudit.estimators.splitter_spec import parse_splitter
from cvaudit.estimators.user_code import import_code, load_object
from cvaudit.options import TableOptions
from cvaudit.readers.rows import Rows


def facts_from_table(options: TableOptions, rows: Rows) -> Facts:
    _refuse_conflicts(options)
    check_scoring(options.scoring)
    cv = _cv(options)
    estimator = options.pipeline and load_object(options.pipeline, "--pipeline", "fit")
    data = _dataset(options, rows, estimator)
    steps = walk_pipeline(estimator, data)
    if options.holdout:
        folds = _holdout_folds(data, options.holdout, rows.training_rows)
    elif options.folds:
        folds = _column_folds(data, data.table[data.table.find(options.folds)])
    else:
        folds = take_folds(data, cv, data.given_groups, estimator)
        if options.cv and options.cv_is_reference and folds.code == "cv = cv":
            folds.code = import_code(options.cv, "cv")
    return Facts(data, folds, estimator, steps, options.scoring)


def _refuse_conflicts(options: TableOptions) -> None:
    if sum(given is not None for given in (options.cv, options.folds, options.holdout)) > 1:
        raise InputError("Give only one of --cv, --folds and --holdout.")
    if options.groups and options.no_groups:
        raise InputError("--groups and --no-groups contradict each other.")
    if options.time and options.no_time:
        raise InputError("--time and --no-time contradict each other.")


def _cv(options: TableOptions) -> Any:
    if options.cv is None:
        return None
    return load_object(options.cv, "--cv", "split") if options.cv_is_reference else parse_splitter(options.cv)


def _dataset(options: TableOptions, rows: Rows, estimator: Any) -> Dataset:
    table = Table(rows.frame)
    targets = list(dict.fromkeys(table.find(name) for name in options.target))
    groups = [table.find_key(key) for key in options.groups]
    time = table.find_key(options.time) if options.time else []
    excluded = {table.find(name) for name in (*options.drop, *filter(None, [options.folds]))}
    excluded |= {*targets, *rows.index_columns}
    withheld = {name for key in groups for name in key}
    withheld |= {name for name in time if not selects_by_name(estimator, name)}
    columns = [name for name in table.names if name not in excluded - withheld]
    y = table.frame[targets[0] if len(targets) == 1 else targets] if targets else None
    features = [name for name in columns if name not in withheld]
    data = replace(
        Dataset(options.data, "table", table, features, rows.frame[columns], y, load=rows.load),
        withheld=[name for name in columns if name in withheld],
        row_numbers=rows.numbers,
        statements=tuple(rows.statements),
        fold_column=table.find(options.folds) if options.folds else None,
        test=None if rows.test is None else Table(rows.test),
    )
    declared = Declared(
        groups if groups or options.no_groups else None,
        time if time or options.no_time else None,
        options.gap,
        options.task,
        options.date_order,
    )
    return declare(data, [table[name] for name in targets], declared, estimator)


def _holdout_folds(data: Dataset, holdout: str, training_rows: int) -> Folds:
    folds = folds_from_pairs(data.rows, [(np.arange(training_rows), np.arange(training_rows, data.rows))])
    folds.name, folds.from_files = f"the hold-out {holdout}", True
    folds.code = f"cv = [(np.arange({training_rows}), np.arange({training_rows}, len(df)))]"
    return folds


def _column_folds(data: Dataset, column: Column) -> Folds:
    """Each label is one validation part. As in PredefinedSplit, -1 marks rows that only train."""
    labels = column.values.where(column.values != -1)
    folds = take_folds(data, PredefinedSplit(pd.factorize(labels, sort=True)[0]))
    folds.name = f"the folds in {column.name}"
    folds.code = (
        "from sklearn.model_selection import PredefinedSplit\n"
        f"cv = PredefinedSplit(pd.factorize({column.code}.where({column.code} != -1), sort=True)[0])"
    )
    return folds
