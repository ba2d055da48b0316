"""Ids and labels that differ only in letter case, surrounding spaces or how an accent is stored."""

import numpy as np
import pandas as pd

from cvaudit.facts import Column
from cvaudit.facts.table import spread_rows


def respelled(labels: pd.Index, fold_case: bool = True) -> pd.Index:
    texts = labels.astype("string[pyarrow]").str.strip()
    if not "".join(labels).isascii():
        texts = texts.str.normalize("NFC")
    return texts.str.lower() if fold_case else texts


def respell(column: Column) -> Column | None:
    """Return the column with its look-alikes merged; None when it has none."""
    if column.values.dtype.kind not in "OT":
        return None
    labels = column.labels
    labels = labels.astype(object) if isinstance(labels, pd.CategoricalIndex) else labels
    if labels.inferred_type != "string":
        return None
    # In random ids such as dQw4x, the case carries meaning, and look-alikes come by chance.
    sample = labels[spread_rows(len(labels), 200)]
    fold_case = len(labels) < 100 or sample.str.contains(r"^\S*[a-z]\S*[A-Z]\S*$").mean() < 0.25
    spelled = respelled(labels, fold_case)
    if spelled.is_unique:
        return None
    values = pd.Series(spelled.take(np.maximum(column.codes, 0))).where(column.codes >= 0)
    code = f'{column.code}.str.strip().str.normalize("NFC")' + ".str.lower()" * bool(fold_case)
    return Column(column.name, values, code)
