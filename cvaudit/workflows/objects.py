"""The Python entry point."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from cvaudit.data import Facts
from cvaudit.data.declared import check_scoring
from cvaudit.data.objects import dataset_from_objects
from cvaudit.data.parts import Parts
from cvaudit.estimators.folds import take_folds
from cvaudit.estimators.pipeline import walk_pipeline
from cvaudit.knowledge.pages import select_rules
from cvaudit.measure.result import Measuring
from cvaudit.recommend.caller import as_written
from cvaudit.recommend.script import in_own_names
from cvaudit.report import Report
from cvaudit.splitters import FixedSplit
from cvaudit.workflows.audit import audit_facts
from cvaudit.workflows.file_rows import with_files


def audit(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = float("nan"),
    time: Any = None,
    gap: Any = None,
    coords: Any = None,
    test: Any = None,
    measure: bool = False,
    budget: float = 60,
    task: str | None = None,
    date_order: str | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
) -> Report:
    """Audit the validation that `cross_val_score` would run with the same arguments.

    `estimator` may be None. `groups` and `time` take an array, a column name of X ("a+b" joins
    several), None to look for that structure, or False when it does not matter. `gap` is a duration
    such as "7D", or a count of distinct times. `coords` takes two columns or one place a row, and
    None or False likewise. `test` holds the rows that will finally be scored.
    `measure` fits models, for about `budget` seconds at most, to find how far off the score is; `n_jobs`,
    `pre_dispatch`, `verbose` and `error_score` apply to those fits.

    Raises InputError when the audit cannot be done as asked. No argument is changed.
    """
    rules = select_rules(select, ignore)
    check_scoring(scoring)
    measuring = Measuring(budget, n_jobs, pre_dispatch, verbose, error_score) if measure else None
    params = dict(params or {})
    as_in_scikit_learn = not any(isinstance(given, str) for given in (groups, params.get("groups")))
    groups_argument = (groups is not None and groups is not False) if as_in_scikit_learn else None
    if groups is None:
        groups = params.get("groups")
    data = dataset_from_objects(
        estimator,
        X,
        y,
        groups=groups,
        time=time,
        gap=gap,
        coords=coords,
        task=task,
        test=test,
        date_order=date_order,
    )
    if isinstance(groups, list | tuple) and len(groups) != data.rows:  # names of columns
        groups_argument = None
    if isinstance(cv, FixedSplit) and len(cv.parts) == data.rows:
        data = replace(data, parts=Parts(list(map(str, cv.order)), cv.codes, given_as="cv.parts.astype(str)"))
    data = with_files(data)
    steps = walk_pipeline(estimator, data)
    folds = take_folds(data, cv, data.given_groups, estimator)
    if isinstance(params.get("groups"), str):
        params["groups"] = data.given_groups
    facts = Facts(data, folds, estimator, steps, scoring, params, groups_argument=groups_argument)
    given = {"estimator": estimator, "X": X, "y": y, "groups": groups, "time": time, "cv": cv}
    call, taken = as_written(sys._getframe(1), given | {"scoring": scoring})
    result = in_own_names(audit_facts(facts, rules, measuring), call, taken)
    return Report(audits=[result], command="cvaudit.audit(...)")
