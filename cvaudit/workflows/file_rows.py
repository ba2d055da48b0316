"""Adds to a dataset the files that one of its columns names."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from cvaudit.data import Array, Dataset, Table
from cvaudit.data.parts import Files
from cvaudit.data.table import literal
from cvaudit.errors import confide
from cvaudit.infer.files import compare_files, located
from cvaudit.model import NotChecked, Statement
from cvaudit.readers.part_names import part_name, role
from cvaudit.readers.paths import are_media, home_of, path_columns
from cvaudit.words import count, listing

_DEEPEST = 3  # folders above a file that may hold an id
_NOT_COMPARED = {
    "missing": "not found",
    "unreadable": "unreadable",
    "enormous": "past the limit of 80 million pixels",
}


def with_files(data: Dataset) -> Dataset:
    table, parts = data.table, data.parts
    sides = (
        {n: parts.codes == at for at, n in enumerate(parts.names)}
        if parts
        else {part_name(data.path): slice(None)}
    )
    searched = table.frame[[name for name in data.features if name not in table.number_names]]
    for name in (candidates := path_columns(searched)):
        homes = {part: home_of(table[name].values[rows], data.path, part) for part, rows in sides.items()}
        if any(home is not None for home in homes.values()):
            return _compared(data, name, {part: home or "" for part, home in homes.items()})
    if candidates and are_media(table[candidates[0]].values):
        text = f"The files in {candidates[0]} were not found here or near the table, so none were compared."
        return replace(data, statements=(*data.statements, Statement("left out", text)))
    return data


def _compared(data: Dataset, name: str, homes: dict[str, str]) -> Dataset:
    column, home = data.table[name], next(iter(homes.values()))
    paths, argument = located(column.values, home), f", {literal(home)}" if home else ""
    if data.parts and len(set(homes.values())) > 1:
        paths = located(column.values, pd.Series(data.parts.labels).map(homes))
        argument = f", pd.Series({data.parts.code}).map({literal(homes)})"
    test, tested = data.test, []
    if test is not None and name in test.names and not data.test_is_own:
        tested = located(test[name].values, home_of(test[name].values, data.path, "test"))
    copies, states, looks = compare_files(paths + tested)
    code = f"cvaudit.similar_files({column.code}{argument})"
    doubts = tuple(_doubts(data, paths, states[: data.rows]))
    files = Files(name, np.array(paths, dtype=object), copies[: data.rows], code, copies[data.rows :], doubts)
    files = files if looks is None else files._replace(looks=looks[: data.rows])
    said = f"The files in {name} were compared by content, and images by their look."
    if blank := np.count_nonzero(states == "blank"):
        said += f" Left out as blank or nearly uniform: {blank:,}."
    data = replace(
        data,
        files=files,
        features=[feature for feature in data.features if feature != name],
        statements=(*data.statements, Statement("read", said)),
    )
    pattern = _own_part_of_paths(data, column.values)
    test = _cut(test, name, pattern) if test is not None and name in test.names else test
    return replace(data, table=_cut(data.table, name, pattern), test=test)


def _doubts(data: Dataset, paths: list[str], states: Array) -> Iterator[NotChecked]:
    if unseen := np.count_nonzero(states == "needs Pillow"):
        reason = f"Only exact copies were looked for among {count(int(unseen), 'image')}."
        yield NotChecked(
            f"{reason} Install Pillow, the images extra, to find resized ones.", hides_a_fault=True
        )
    for state, why in _NOT_COMPARED.items():
        if len(rows := np.flatnonzero(states == state)):
            confide(f"{why.capitalize()}: {listing((paths[row] or 'no path' for row in rows), 20)}")
            reason = f"{count(len(rows), 'file')} could not be compared ({why}): {data.name_rows(rows)}."
            yield NotChecked(f"{reason} Standard error has the names.", hides_a_fault=True)


def _own_part_of_paths(data: Dataset, paths: pd.Series) -> str:
    """Return a pattern for what follows the folders of the part and the class, which would hide an id."""
    is_class = data.target and data.target.is_classes and data.target.values.ndim == 1
    classes, depth = set(pd.unique(np.ravel(data.y)).astype(str)) if is_class else set(), _DEEPEST
    for path in paths.iloc[:: len(paths) // 50 + 1].dropna():
        folders = re.split(r"[/\\]", str(path))[-2::-1]
        are_hiding = [folder in classes or role(folder) is not None for folder in folders]
        depth = min(depth, [*are_hiding, True].index(True))
    return rf"((?:[^/\\]*[/\\]){{0,{depth}}}[^/\\]*)$" if depth else r"([^/\\]*)$"


def _cut(table: Table, name: str, pattern: str) -> Table:
    frame = table.frame.copy(deep=False)
    frame[name] = frame[name].astype("string").str.extract(pattern)[0]
    return Table(frame, table.codes | {name: f"{table[name].code}.str.extract({literal(pattern)})[0]"})
