"""Turns key columns into an entity."""

import numpy as np

from cvaudit.facts import Array, Column, Entity
from cvaudit.facts.table import join_codes, literal


def all_known(masks: list[Array | None]) -> Array | None:
    """Return which rows every part knows; None when all do."""
    partial = [mask for mask in masks if mask is not None]
    return np.logical_and.reduce(partial) if partial else None


def build_entity(columns: list[Column], evidence: str = "") -> Entity:
    """Return the entity that these columns name together. Evidence marks it as inferred."""
    names = [column.name for column in columns]
    known = all_known([column.known for column in columns])
    if len(columns) > 1:
        code = f"df.groupby({literal(names)}, dropna=False).ngroup()"
    elif known is not None or "mixed" in columns[0].labels.inferred_type:
        # scikit-learn's group splitters cannot sort such values.
        code = f"pd.factorize({columns[0].code}, sort=True, use_na_sentinel=False)[0]"
    else:
        code = columns[0].code
    codes = join_codes([column.filled_codes for column in columns])
    return Entity("+".join(names), names, codes, code, known, not evidence, evidence)
