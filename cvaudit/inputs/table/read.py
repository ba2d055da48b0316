"""Reads one table file."""

import os
from dataclasses import dataclass, field

import pandas as pd

from cvaudit.errors import InputError, describe
from cvaudit.facts.table import literal
from cvaudit.model import Statement
from cvaudit.options import PARQUET_SUFFIXES, TableOptions


@dataclass
class Sheet:
    frame: pd.DataFrame
    load: str  # the pandas call that gives the same rows
    statements: list[Statement] = field(default_factory=list)
    index_columns: list[str] = field(default_factory=list)


def read_table(path: str, options: TableOptions, beside: Sheet | None = None) -> Sheet:
    if not os.path.exists(path):
        raise InputError(f"There is no file {path}.")
    try:
        if path.endswith(PARQUET_SUFFIXES):
            return Sheet(pd.read_parquet(path), f"pd.read_parquet({literal(path)})")
        if path.endswith(".tsv"):
            return Sheet(pd.read_csv(path, sep="\t"), f'pd.read_csv({literal(path)}, sep="\\t")')
        return Sheet(pd.read_csv(path), f"pd.read_csv({literal(path)})")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({describe(error)}).") from error
