"""Turns the arguments of `cross_val_score` into a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from cvaudit.data import Column, Dataset, Table
from cvaudit.data.alignment import check_alignment
from cvaudit.data.declared import Declared, declare, selects_by_name
from cvaudit.data.table import column_names, distinct_names, is_arrow, literal
from cvaudit.errors import InputError


def dataset_from_objects(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    gap: Any = None,
    coords: Any = None,
    task: str | None = None,
    test: Any = None,
    date_order: str | None = None,
    context: pd.DataFrame | None = None,
    path: str = "X",
    origin: Literal["python", "run"] = "python",
) -> Dataset:
    """`context` holds further columns of the same rows, which the estimator does not get."""
    table = as_table(X)
    features = table.names
    if context is not None:
        extra = as_table(context).frame.drop(columns=features, errors="ignore")
        table = Table(pd.concat([table.frame, extra], axis=1), table.codes)
    frame, codes = table.frame, dict(table.codes)
    named: dict[str, list[list[str]]] = {}
    passed: dict[str, list[list[str]]] = {}
    for role, given in (("groups", groups), ("time", time)):
        if given is False:
            named[role] = []
        elif keys := _column_keys(given, table):
            named[role] = keys
        elif given is not None:
            frame, name = _with_array(frame, role, given, codes)
            passed[role] = [[name]]
    frame, places = _with_coords(frame, coords, codes)
    keys_of = named | passed
    time_columns = [name for key in keys_of.get("time", ()) for name in key]
    declared = Declared(
        keys_of.get("groups"),
        time_columns if "time" in keys_of else None,
        None if gap is None else str(gap),
        task,
        date_order,
        places,
    )
    data = Dataset(path, origin, with_index(Table(frame, codes), X), features, X, y, test_X=test)
    data = replace(data, test=None if test is None else with_index(as_table(test), test))
    labels = _labels(y, data.rows)
    if origin == "python":
        said = check_alignment(table, X, y=y, groups=groups, time=time)
        data = replace(_withholding(data, named, estimator), statements=tuple(said))
    return declare(
        replace(data, given_groups=groups if "groups" in passed else None), labels, declared, estimator
    )


def with_index(table: Table, X: Any) -> Table:
    """Make the levels of a frame's index columns of the table, where they may hold ids or times."""
    levels = index_levels(X.index) if isinstance(X, pd.DataFrame | pd.Series) else {}
    if not (levels := {name: at for name, at in levels.items() if name not in table.names}):
        return table
    added = pd.DataFrame({name: X.index.get_level_values(at).array for name, at in levels.items()})
    codes = {name: f"pd.Series(X.index.get_level_values({at}))" for name, at in levels.items()}
    return Table(pd.concat([table.frame, added], axis=1), table.codes | codes)


def index_levels(index: pd.Index) -> dict[str, int]:
    """Name the levels that say more than a row number, as `reset_index` would."""
    return {
        str(name or ("index" if index.nlevels == 1 else f"level_{at}")): at
        for at, name in enumerate(index.names)
        if name is not None or index.get_level_values(at).dtype.kind not in "iu"
    }


def as_table(X: Any) -> Table:
    """Return any form of X as a table. A sparse matrix gives one without columns."""
    if X is None or isinstance(X, str | dict) or not hasattr(X, "__len__"):
        raise InputError(f"X must be a frame, an array, a sparse matrix or a list; got {type(X).__name__}.")
    if sparse.issparse(X):
        return Table(pd.DataFrame(index=pd.RangeIndex(X.shape[0])))
    if is_arrow(X) and column_names(X):
        return _converted(X.to_pandas(ignore_metadata=True), "X.to_pandas(ignore_metadata=True)")
    if isinstance(X, np.ndarray) and column_names(X):
        return _converted(pd.DataFrame(X), "pd.DataFrame(X)")
    X = _from_polars(X)
    if isinstance(X, pd.DataFrame):
        if (names := distinct_names(X.columns)) != list(map(str, X.columns)):
            return _converted(X, "X")
        frame = X.set_axis(names, axis=1).set_axis(pd.RangeIndex(len(X)), axis=0)
        return Table(
            frame, {str(name): f"df[{name!r}]" for name in X.columns if isinstance(name, int | tuple)}
        )
    if isinstance(X, pd.Series) or (isinstance(X, Sequence) and len(X) and np.ndim(X[0]) == 0):
        name = str(getattr(X, "name", None) or "x0")
        return Table(pd.Series(X).reset_index(drop=True).to_frame(name), {name: "pd.Series(X)"})
    try:
        matrix = np.asarray(X)
    except ValueError:  # rows of different lengths, such as lists of tokens
        return as_table(pd.Series(X))
    matrix = matrix.reshape(len(matrix), -1 if matrix.size else 0)
    names = [f"x{position}" for position in range(matrix.shape[1])]
    codes = {name: f"pd.Series(np.reshape(X, (len(X), -1))[:, {name[1:]}])" for name in names}
    frame = pd.DataFrame(matrix, columns=names, copy=False)
    return Table(frame.infer_objects() if matrix.dtype == object else frame, codes)


def _converted(frame: pd.DataFrame, code: str) -> Table:
    """Return a table whose columns `df[name]` does not give as a Series. `code` gives the frame."""
    names = distinct_names(frame.columns)
    codes = {name: f"{code}.iloc[:, {position}]" for position, name in enumerate(names)}
    return Table(frame.set_axis(names, axis=1).reset_index(drop=True), codes)


def _from_polars(values: Any) -> Any:
    return values.to_pandas() if hasattr(values, "to_pandas") else values


def _column_keys(given: Any, table: Table) -> list[list[str]]:
    """Return the keys that a name or a list of names gives; nothing for an array of values."""
    if isinstance(given, str):
        return [table.find_key(given)]
    if not (isinstance(given, list | tuple) and given and all(isinstance(key, str) for key in given)):
        return []
    are_values = len(given) == len(table) or (len(given) > 5 and given[0] not in table.names)
    return [] if are_values else [table.find_key(key) for key in given]


def _with_array(
    frame: pd.DataFrame, role: str, given: Any, codes: dict[str, str]
) -> tuple[pd.DataFrame, str]:
    """Add an array of groups or times to the frame, unless it is one of its columns."""
    given = _from_polars(given)
    if isinstance(given, pd.DataFrame | np.ndarray) and given.ndim == 2 and given.shape[1] == 1:
        given = given.squeeze(axis=1)
    if not hasattr(given, "__len__") or getattr(given, "ndim", 1) != 1:
        raise InputError(f"{role} must be one value a row, a column name of X, None or False.")
    _same_length(role, len(given), len(frame))
    values = pd.Series(given).reset_index(drop=True)
    name = values.name
    if isinstance(name, str) and name in frame and frame[name].equals(values):
        return frame, name
    if name is None and (same := _column_equal_to(values, frame)):
        return frame, same
    if not isinstance(name, str) or name in frame:
        name = role.removesuffix("s")
        name += " (as passed)" * (name in frame)
        codes[name] = f"pd.Series({role})"
    else:
        codes[name] = f"df[{literal(name)}]"
    return pd.concat([frame, values.rename(name)], axis=1), name


def _with_coords(
    frame: pd.DataFrame, given: Any, codes: dict[str, str]
) -> tuple[pd.DataFrame, list[str] | None]:
    """Return the names of the coordinates, which are added to the frame unless they are its columns."""
    if given is None or given is False:
        return frame, None if given is None else []
    if keys := _column_keys(given, Table(frame.iloc[:0])):
        return frame, [name for key in keys for name in key]
    if len(getattr(given, "shape", ()) or np.shape(given)) != 2:
        raise InputError(
            'coords must be two column names of X, such as "lat+lon", one place a row, None or False.'
        )
    places = as_table(given).frame
    _same_length("coords", len(places), len(frame))
    if all(name in frame and frame[name].equals(values) for name, values in places.items()):
        return frame, list(places)
    places = places.rename(columns=lambda name: f"{name} (as passed)" if name in frame else name)
    codes |= {name: f"pd.Series(np.asarray(coords)[:, {at}])" for at, name in enumerate(places)}
    return pd.concat([frame, places], axis=1), list(places)


def _column_equal_to(values: pd.Series, frame: pd.DataFrame) -> str | None:
    """Find the column that an array was taken from, so that findings and snippets can name it."""
    top = values.iloc[:5].tolist()
    starts = frame.iloc[:5, :200].to_dict("list")
    alike = (name for name, start in starts.items() if list(map(str, start)) == list(map(str, top)))
    return next((name for name in alike if frame[name].equals(values)), None)


def _same_length(name: str, length: int, rows: int) -> None:
    if length != rows:
        raise InputError(f"{name} has {length:,} values, but X has {rows:,} rows. Cut both the same way.")


def _withholding(data: Dataset, named: dict[str, list[list[str]]], estimator: Any) -> Dataset:
    """Keep the columns that were named as groups or time from the estimator."""
    originals = dict(zip(distinct_names(columns := column_names(data.X)), columns, strict=True))
    groups, time = ({name for key in named.get(role, ()) for name in key} for role in ("groups", "time"))
    withheld = groups | {name for name in time if not selects_by_name(estimator, originals.get(name))}
    dropped = [original for name, original in originals.items() if name in withheld]
    features = [name for name in data.features if name not in withheld or name not in originals]
    if dropped and isinstance(data.X, np.ndarray):  # a record array has no `drop`
        return replace(data, features=features, X=data.X[features])
    return replace(data, features=features, withheld=dropped)


def _labels(y: Any, rows: int) -> list[Column]:
    if y is None:
        return []
    if isinstance(y, str) or not (hasattr(y, "__len__") or hasattr(y, "shape")):
        raise InputError(f"y must hold one label a row, such as df[{literal(str(y))}].")
    y = y.toarray() if sparse.issparse(y) else _from_polars(y)
    frame = pd.DataFrame(y).reset_index(drop=True).infer_objects()
    _same_length("y", len(frame), rows)
    several = frame.shape[1] > 1
    return [
        Column(name if isinstance(name, str) else f"y{name}" if several else "y", values, "pd.Series(y)")
        for name, values in frame.items()
    ]
