"""Turns the options of a table audit into facts."""

from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.model_selection import PredefinedSplit

from cvaudit.data import Column, Dataset, Facts, Folds, Table
from cvaudit.data.declared import Declared, check_scoring, declare, selects_by_name
from cvaudit.data.parts import Parts
from cvaudit.data.table import literal
from cvaudit.errors import InputError
from cvaudit.estimators.folds import take_folds
from cvaudit.estimators.pipeline import walk_pipeline
from cvaudit.estimators.splitter_spec import parse_splitter
from cvaudit.estimators.user_code import import_code, load_object
from cvaudit.options import TableOptions
from cvaudit.readers.rows import Rows
from cvaudit.splitters import FixedSplit
from cvaudit.words import listing
from cvaudit.workflows.file_rows import with_files


def facts_from_table(options: TableOptions, rows: Rows) -> Facts:
    """Return the split into parts if there is one, and else the folds that the options give."""
    _refuse_conflicts(options)
    check_scoring(options.scoring)
    cv = _cv(options)
    estimator = options.pipeline and load_object(options.pipeline, "--pipeline", "fit")
    data = with_files(_dataset(options, rows, estimator))
    steps = walk_pipeline(estimator, data)
    if data.parts:
        folds = _part_folds(data, data.parts, options)
    elif options.folds:
        folds = _column_folds(data, data.table[data.table.find(options.folds)])
    else:
        folds = take_folds(data, cv, data.given_groups, estimator)
        if options.cv and options.cv_is_reference and folds.code == "cv = cv":
            folds.code = import_code(options.cv, "cv")
    code = import_code(options.pipeline, "model") if options.pipeline else ""
    return Facts(data, folds, estimator, steps, options.scoring, estimator_code=code)


def _refuse_conflicts(options: TableOptions) -> None:
    if options.cv and options.folds:
        raise InputError("Give only one of --cv and --folds.")
    if options.coords and options.no_coords:
        raise InputError("--coords and --no-coords contradict each other.")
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
    targets = rows.targets
    groups = [table.find_key(key) for key in options.groups]
    time = table.find_key(options.time) if options.time else []
    fold_column = options.folds or (rows.parts.column if rows.parts else None)
    excluded = {table.find(name) for name in (*options.drop, *filter(None, [fold_column]))}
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
        fold_column=fold_column and table.find(fold_column),
        parts=rows.parts,
        test_load=rows.test_load,
        test_is_own=rows.test_is_own,
        test=None if rows.test is None else Table(rows.test),
    )
    declared = Declared(
        groups if groups or options.no_groups else None,
        time if time or options.no_time else None,
        options.gap,
        options.task,
        options.date_order,
        table.find_key(options.coords) if options.coords else [] if options.no_coords else None,
    )
    return declare(data, [table[name] for name in targets], declared, estimator)


def _part_folds(data: Dataset, parts: Parts, options: TableOptions) -> Folds:
    folds = take_folds(data, FixedSplit(parts.labels, parts.names))
    folds.name, folds.code = (
        f"the split into {listing(parts.names)}",
        f"cv = FixedSplit({parts.code}, {literal(parts.names)})",
    )
    if len(parts.names) == 2 and len(options.holdout) == 1 and not options.test:
        folds.name = f"the hold-out {options.holdout[0]}"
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
