"""Ids and labels that are spelled in more than one way."""

import numpy as np
import pandas as pd

from cvaudit.data import Column
from cvaudit.data.table import literal, spread_rows

_LOOK_ALIKES = {
    "[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]": "",
    "[\u2010-\u2015\u2212\ufe58\ufe63\uff0d]": "-",
    "[ \t\r\n\u00a0\u2000-\u200a\u202f\u205f\u3000]+": " ",
}
DIFFERENCES = "surrounding spaces, doubled spaces, dashes, invisible characters or how an accent is stored"
PADDING = r"^\s*0+(\d+)\s*$"


def respelled(column: Column, fold_case: bool) -> Column | None:
    """Return the column with its look-alikes merged; None when it has none."""
    texts, code = pd.Index(np.asarray(column.labels), dtype="string[pyarrow]"), column.code
    for pattern, plain in _LOOK_ALIKES.items():
        if not (replaced := texts.str.replace(pattern, plain, regex=True)).equals(texts):
            texts, code = replaced, f"{code}.str.replace({pattern!a}, {literal(plain)}, regex=True)"
    texts, code = texts.str.strip(), f'{code}.str.strip().str.normalize("NFC")'
    if not "".join(column.labels).isascii():
        texts = texts.str.normalize("NFC")
    if fold_case:
        texts, code = texts.str.lower(), f"{code}.str.lower()"
    if texts.is_unique:
        return None
    return Column(
        column.name, pd.Series(texts.take(np.maximum(column.codes, 0))).where(column.codes >= 0), code
    )


def is_text(column: Column) -> bool:
    return (
        column.values.dtype.kind in "OT" and pd.api.types.infer_dtype(np.asarray(column.labels)) == "string"
    )


def respell(column: Column) -> Column | None:
    """Return ids with their look-alikes merged, in letter case too; None when they have none."""
    if not is_text(column):
        return None
    sample = pd.Index(np.asarray(column.labels[spread_rows(len(column.labels), 200)]))
    if "\0" in "".join(sample):  # binary ids
        return None
    # In random ids such as dQw4x, the case carries meaning, and look-alikes come by chance.
    is_random = len(column.labels) >= 100 and sample.str.contains(r"^\S*[a-z]\S*[A-Z]\S*$").mean() >= 0.25
    return respelled(column, fold_case=not is_random)


def unpadded(parts: list[pd.Series]) -> list[pd.Series] | None:
    """Return several tables' ids without leading zeros, if that lets 007 in one meet 7 in another.

    None as well when a table holds both, and so tells them apart.
    """
    columns = [Column("", part, "") for part in parts]
    if not all(map(is_text, columns)):
        return None
    ids = [pd.Series(np.asarray(column.labels), dtype="string[pyarrow]") for column in columns]
    bare = [texts.str.replace(PADDING, r"\1", regex=True) for texts in ids]
    if pd.concat(bare).nunique() == pd.concat(ids).nunique() or not all(texts.is_unique for texts in bare):
        return None
    return [part.astype("string").str.replace(PADDING, r"\1", regex=True) for part in parts]
