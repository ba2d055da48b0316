"""The experiment on one function, in this process."""

import linecache
import sys
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.checks.engine import run_checks
from cvaudit.data.objects import dataset_from_objects
from cvaudit.errors import InputError, describe, unknown
from cvaudit.estimators.experiment import without_side_effects
from cvaudit.estimators.folds import take_folds, undisturbed
from cvaudit.experiment.timing import timeline
from cvaudit.experiment.trials import Experiment, Subject
from cvaudit.experiment.values import Evaluation, Inconclusive, Inputs
from cvaudit.infer.discover import discover
from cvaudit.knowledge.pages import rule_names, select_rules
from cvaudit.model import Location, NotApplicable, Statement
from cvaudit.progress import progress
from cvaudit.report import Report
from cvaudit.runtime.callers import locate_in_file
from cvaudit.runtime.columns import Assignments
from cvaudit.runtime.copies import some_rows
from cvaudit.runtime.lineage import Lineage
from cvaudit.runtime.patches import Patches
from cvaudit.runtime.placing import place
from cvaudit.runtime.records import Rows, Source
from cvaudit.runtime.repeat import reads
from cvaudit.runtime.repeat.matching import as_inputs
from cvaudit.runtime.sketch import tabular
from cvaudit.words import count


def audit_features(
    build: Callable[[Any], Any],
    df: Any,
    *,
    target: str | None = None,
    time: str | bool | None = None,
    gap: Any = None,
    cv: Any = None,
    groups: str | bool | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
) -> Report:
    """Call `build` on changed copies of a pandas or polars frame, and report the features that leak.

    `build` takes the whole frame and returns its features, one row for each row. It may drop or reorder
    rows if it keeps their pandas index, or columns that tell them apart. With `time`, no feature may move
    with later rows, with its own label, or with labels more recent than `gap`. Otherwise none may move with
    the rows that `cv` holds out. `time` and `groups` take a column name, None to look for one, or False.

    Raises InputError when the audit cannot be done as asked, and whatever `build` raises on `df` itself.
    """
    rules = select_rules(select, ignore)
    if type(df).__name__ != "DataFrame" or (read := reads.as_frame(df, 0)) is None:
        raise InputError("df must be a pandas or polars DataFrame of at least 8 rows.")
    table = read.reset_index(drop=True)
    if target is not None and (target := str(target)) not in table:
        raise unknown("column", target, table.columns)
    if not (time is None or time is False or isinstance(time, str)):
        raise InputError(f"time must be a column name, None or False; got {type(time).__name__}.")
    labels = (target,) if target else ()
    y = table[target] if target and table[target].notna().all() else None
    data = dataset_from_objects(None, table.drop(columns=list(labels)), y, groups=groups, time=time, gap=gap)
    structure = discover(data)
    if time is None and cv is None and structure.time and structure.time.columns:
        time = "+".join(structure.time.columns)
    folds = take_folds(data, cv, data.given_groups)
    if not folds.usable:
        raise InputError(f"cv gives no usable fold{f' ({folds.failure})' if folds.failure else ''}.")
    pairs = [(fold.train, fold.test) for fold in folds.usable[:10]]
    if isinstance(time, str) and cv is None:  # the cuts fall after the first quarter
        order = np.argsort(timeline(table, time, gap).ranks, kind="stable")
        pairs = [(order[: len(order) // 4], order[len(order) // 4 :])]

    def features(changed: pd.DataFrame) -> Inputs:
        given = df.clone() if hasattr(df, "clone") else df.copy(deep=True)
        reads.refill(given, 0, changed[[name for name in table if not changed[name].equals(table[name])]])
        with undisturbed():
            return _inputs(build(given), changed.set_axis(read.index), labels)

    def repeat(changed: pd.DataFrame) -> dict[Hashable, Evaluation]:
        try:
            with without_side_effects():
                return {0: Evaluation((features(changed),))}
        except Exception as error:
            raise Inconclusive(
                f"It failed on a changed table, where it may write no file ({describe(error)})."
            ) from None

    patches = Patches()
    assignments = Assignments(patches, locate_in_file)
    try:
        for name in ("pandas", "polars"):
            if name in sys.modules:
                assignments.visit(name, vars(sys.modules[name]))
        first = features(table)
    finally:
        patches.undo()
    if first.rows is None:
        raise InputError(
            "The rows that build returns cannot be told. Keep their index, or their number and order."
        )
    own = tuple(
        (np.flatnonzero(np.isin(first.rows, a)), np.flatnonzero(np.isin(first.rows, b))) for a, b in pairs
    )
    at = _location(build)
    keys = [name for each in (*structure.entities, structure.time) if each for name in each.columns]
    times = ["+".join(structure.time.columns)] if structure.time and structure.time.columns else []
    subject = Subject(Evaluation((first,), own, labels, made_at=assignments.lines), at)
    with progress("Building the features from changed tables"):
        proof = Experiment(table, repeat, time, gap, times, keys).prove({0: subject})
    outcome = run_checks("experiment", proof, at.path, rules)
    said = Statement("folds", f"The features were built {count(proof.runs + 1, 'time')}.")
    others = (rule for rule in rule_names() if outcome.state(rule) is None)
    outcome = replace(
        outcome,
        evaluations=1,
        not_checked=[*outcome.not_checked, *proof.doubts],
        not_applicable=[NotApplicable("Only the features were tested.", rule, at.path) for rule in others],
        statements=[said],
    )
    return Report(files=[outcome], command="cvaudit.audit_features(...)")


def _inputs(result: Any, table: pd.DataFrame, labels: tuple[str, ...]) -> Inputs:
    result = result.collect() if type(result).__name__ == "LazyFrame" else result
    if (X := tabular(result)) is None:
        raise InputError(
            f"build must return a frame, an array or a sparse matrix; got {type(result).__name__}."
        )
    indexes = [X.index] if isinstance(result, pd.DataFrame | pd.Series) else []
    rows = Rows(0, Location("", 0), X.shape[0], some_rows(X), None, indexes, [], X=X)
    positions = place(rows, Source(table), Lineage([])) if rows.names else None
    if positions is None and indexes and table.index.is_unique and X.index.nlevels == table.index.nlevels:
        is_renumbered = len(X) < len(table) and X.index.equals(pd.RangeIndex(len(X)))
        found = table.index.get_indexer(X.index)
        positions = None if is_renumbered or found.min() < 0 else found
    if positions is None and rows.count == len(table):
        positions = np.arange(len(table))
    inputs = as_inputs(rows, positions)
    # A function often hands back its whole frame, with the target still in it.
    return inputs._replace(X=inputs.X.drop(columns=list(labels), errors="ignore")) if rows.names else inputs


def _location(build: Any) -> Location:
    code = getattr(getattr(build, "func", build), "__code__", None)
    if code is None:
        return Location(getattr(build, "__name__", type(build).__name__), 1)
    line = linecache.getline(code.co_filename, code.co_firstlineno).strip()[:200]
    return Location(code.co_filename, code.co_firstlineno, None, line)
