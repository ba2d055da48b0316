"""Turns the rows that a script splits into a dataset. They need not fit what was declared."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvaudit.data import Dataset
from cvaudit.data.labels import label_columns
from cvaudit.data.objects import as_table, dataset_from_objects
from cvaudit.errors import InputError, describe
from cvaudit.model import Statement
from cvaudit.options import Declaration


class SplitRows(NamedTuple):
    path: str
    features: pd.DataFrame
    y: Any
    context: pd.DataFrame  # the other columns of the same rows
    groups: Any  # as the script passes them
    task: str | None = None


def dataset_of(rows: SplitRows, declared: Declaration, model: Any = None) -> tuple[Dataset, dict[str, str]]:
    """Also return, for each declared role that these rows lack, why."""
    extra = rows.context.drop(columns=rows.features.columns, errors="ignore")
    extra = extra.drop(columns=extra.columns[label_columns(extra, rows.y)])
    statements, missing = [], {}
    everything = as_table(pd.concat([rows.features, extra], axis=1))
    given = {"groups": declared.groups, "time": declared.time, "coords": declared.coords}
    for role, keys in given.items():
        try:
            for key in [keys] if isinstance(keys, str) else keys or ():
                everything.find_key(key)
        except InputError as error:
            given[role], missing[role] = None, describe(error)
            statements.append(Statement("left out", f"These rows lack the declared {role}. {missing[role]}"))
    if given["groups"] is None and np.shape(rows.groups)[:1] == (len(everything),):
        given["groups"] = rows.groups
        if source := _misaligned_source(rows.groups, everything.frame):
            given["groups"] = source
            text = f"The groups are {source} in another order than the rows, so {source} itself is used."
            statements.append(Statement("inferred", text))

    def build(labels: Any) -> Dataset:
        known = {"gap": declared.gap, "context": extra, "task": rows.task, **given}
        return dataset_from_objects(model, rows.features, labels, path=rows.path, origin="run", **known)

    try:
        data = build(rows.y)
    except InputError as error:  # if the labels are not at fault, it is raised again
        data = build(None)
        statements.append(Statement("left out", f"The labels were left out. {describe(error)}"))
    return replace(data, statements=(*statements, *data.statements)), missing


def _misaligned_source(groups: Any, frame: pd.DataFrame) -> str | None:
    """Find the column that the groups were taken from before the rows were shuffled or sorted."""
    if np.ndim(groups) != 1 or not (values := pd.Series(np.asarray(groups))).duplicated().any():
        return None
    top = values.iloc[:20]
    alike = [n for n, c in frame.iloc[:, -200:].items() if c.dtype.kind != "f" and top.isin(c).all()]
    if any(np.array_equal(frame[name], values) for name in alike):
        return None
    sizes = values.value_counts().to_dict() if alike else {}
    return next((name for name in alike if frame[name].value_counts().to_dict() == sizes), None)
