"""Turns key columns, or equal rows, into an entity."""

from typing import Any

import numpy as np
import pandas as pd

from cvaudit.data import Array, Column, Dataset, Entity
from cvaudit.data.spelling import unpadded
from cvaudit.data.store import column_runs
from cvaudit.data.table import column_names, distinct_names, is_arrow, join_codes, literal


def all_known(masks: list[Array | None]) -> Array | None:
    """Return which rows every part knows; None when all do."""
    partial = [mask for mask in masks if mask is not None]
    return np.logical_and.reduce(partial) if partial else None


def build_entity(columns: list[Column], evidence: str = "") -> Entity:
    """Return the entity that these columns name together. Evidence marks it as inferred."""
    names = [column.name for column in columns]
    known = all_known([column.known for column in columns])
    if len(columns) > 1:
        plain = all(column.code == f"df[{literal(column.name)}]" for column in columns)
        parts = ", ".join(column.code for column in columns)
        frame, by = ("df", literal(names)) if plain else (columns[0].code, f"[{parts}]")
        code = f"{frame}.groupby({by}, dropna=False).ngroup()"
    elif known is not None or "mixed" in columns[0].labels.inferred_type:
        # scikit-learn's group splitters cannot sort such values.
        code = f"pd.factorize({columns[0].code}, sort=True, use_na_sentinel=False)[0]"
    else:
        code = columns[0].code
    codes = join_codes([column.filled_codes for column in columns])
    respelled = any('.str.normalize("NFC")' in column.code for column in columns)
    return Entity(
        name="+".join(names),
        columns=names,
        codes=codes,
        code=code,
        known=known,
        evidence=evidence,
        respelled=respelled,
    )


def unnamed_entity(name: str, codes: Array, code: str, evidence: str, **more: Any) -> Entity:
    kind: Any = "copies" if "copies" in name else "hidden"
    return Entity(name=name, columns=[], codes=codes, code=code, evidence=evidence, kind=kind, **more)


def frame_code(data: Dataset, names: list[str]) -> str:
    """Return the expression that gives these features as a frame in a snippet."""
    if data.origin == "table":
        wanted = set(names)
        rest = [name for name in data.table.names if name not in wanted]
        return f"df.drop(columns={literal(rest)})" if len(rest) < len(names) else f"df[{literal(names)}]"
    frame = (
        "pd.DataFrame(np.reshape(X, (len(X), -1)))" if getattr(data.X, "ndim", 2) > 2 else "pd.DataFrame(X)"
    )
    columns = column_names(data.X)
    if is_arrow(data.X):
        frame = "X.to_pandas(ignore_metadata=True)"
    elif type(data.X).__module__.startswith("polars"):
        frame = "pd.DataFrame(X.to_pandas())"
    elif columns and isinstance(data.X, np.ndarray):
        return f"{frame}[{literal(names)}]"
    own = distinct_names(columns) or data.features
    if names == own:
        return frame
    position = {name: number for number, name in enumerate(own)}
    if not isinstance(data.X, pd.DataFrame) or own != columns:
        return f"{frame}.iloc[:, {[position[name] for name in names]}]"
    rest = sorted(position.keys() - set(names), key=position.__getitem__)
    return f"X.drop(columns={literal(rest)})" if len(rest) < len(names) else f"X[{literal(names)}]"


def equal_rows(data: Dataset, names: list[str]) -> tuple[Array, str]:
    """Number the rows that are equal in these features, and spell the same for a snippet."""
    grouped = "lambda rows: rows.groupby(list(rows), dropna=False, sort=False, observed=True).ngroup()"
    codes = pd.factorize(row_hashes(data.table.frame[names]))[0]
    return codes, f"{frame_code(data, names)}.pipe({grouped})"


def row_hashes(frame: pd.DataFrame) -> Array:
    """Return one number a row, equal for equal rows."""
    # One matrix is what makes a wide table quick. Elsewhere, whole numbers keep their 64 bits.
    kinds = "fbiu" if frame.shape[1] > 200 else "fb"
    hashes = np.zeros(len(frame), dtype=np.uint64)
    for run in column_runs(*frame.shape):
        hashes += cell_hashes(_as_integers(frame.iloc[:, run], kinds), seed=run.start).sum(axis=1)
    return hashes


def _as_integers(frame: pd.DataFrame, kinds: str) -> Array:
    at_once = np.array([dtype.kind in kinds for dtype in frame.dtypes], dtype=bool)
    numbers = frame.loc[:, at_once].to_numpy(dtype=float, na_value=np.nan)
    bits = np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.int64)  # one NaN, no negative zero
    codes = [Column("", values, "").codes for _, values in frame.loc[:, ~at_once].items()]
    return np.column_stack([bits, *codes])


def cell_hashes(cells: Array, seed: int = 0) -> Array:
    """Hash each cell with its column, so that the sum over any columns stands for their values."""
    weights = np.random.default_rng(seed).integers(2**63, size=cells.shape[1], dtype=np.uint64)
    hashes: Array = pd.util.hash_array(cells.ravel()).reshape(cells.shape) * (2 * weights + 1)
    return hashes


def joint_column(data: Dataset, name: str) -> Column:
    """Return a column of the training rows followed by the test rows, as one kind of value."""
    assert data.test is not None
    parts = [table[name].values for table in (data.table, data.test)]
    parts = [part.astype(object) if isinstance(part.dtype, pd.CategoricalDtype) else part for part in parts]
    kinds = {"f" if part.dtype.kind in "iub" else part.dtype.kind for part in parts if part.count()}
    if kinds in ({"f", "O"}, {"M", "O"}):  # one file was read as text
        parts = [part.convert_dtypes().astype("string") for part in parts]
    return Column(
        name, pd.concat(unpadded(parts) or parts, ignore_index=True).infer_objects(), data.table[name].code
    )
