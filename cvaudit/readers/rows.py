"""Reads the files of one audit into the rows that are audited."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cvaudit.data.dates import read_times
from cvaudit.data.parts import Parts
from cvaudit.data.spelling import PADDING, unpadded
from cvaudit.data.store import each_column, stacked, take_rows
from cvaudit.data.table import (
    DECODED,
    Array,
    Column,
    Table,
    decoded,
    distinct_names,
    find_column,
    folded,
    holds_bytes,
    literal,
)
from cvaudit.errors import InputError
from cvaudit.model import Statement
from cvaudit.options import TableOptions
from cvaudit.readers.part_names import TEST, in_order, part_name, role
from cvaudit.readers.read import read_table
from cvaudit.readers.sheet import Sheet, Wanted
from cvaudit.words import count, listing

_MOST_PARTS = 6


@dataclass
class Rows:
    frame: pd.DataFrame
    load: str
    statements: list[Statement]
    index_columns: list[str]  # saved row labels, which are no features
    targets: list[str]
    numbers: Array | None = None  # positions in the file, when rows were left out
    parts: Parts | None = None
    test: pd.DataFrame | None = None
    test_load: str = ""
    test_is_own: bool = False  # it has labels, and is audited as a part as well

    def select(self, kept: Array, call: str) -> "Rows":
        """Return some of the rows. `call` is the method call that gives them."""
        numbers = np.flatnonzero(kept) if self.numbers is None else self.numbers[kept]
        frame, parts = take_rows(self.frame, np.flatnonzero(kept)), self.parts and self.parts.select(kept)
        return replace(self, frame=frame, load=self.load + call, numbers=numbers, parts=parts)

    def part(self, position: int) -> "Rows":
        assert self.parts is not None
        call = f".loc[lambda df: {self.parts.code} == {literal(self.parts.names[position])}]"
        return replace(self.select(self.parts.codes == position, call), parts=None)

    def training(self) -> "Rows":
        """Return the first part, with the last as its test rows unless there are others."""
        first, last = self.part(0), self.part(-1 + len(self.parts.names if self.parts else ()))
        if self.test is not None:
            return first
        return replace(first, test=last.frame, test_load=last.load, test_is_own=True)


def read_rows(options: TableOptions) -> Rows:
    paths = options.tables
    first, *others = sheets = _read_together(paths, _wanted(options), options.date_order)
    _check_names(first.frame, options)
    named = options.target or (["class"] if first.is_folder and "class" in first.frame else [])
    targets = list(dict.fromkeys(find_column(name, list(first.frame)) for name in named))
    rows = Rows(first.frame, first.load, list(first.statements), first.index_columns, targets)
    held = []
    for position, (path, sheet) in enumerate(zip(paths[1:], others, strict=True)):
        rows.statements += [Statement(kind, f"{path}: {text}") for kind, text in sheet.statements]
        if position < len(options.holdout):
            is_part = role(part_name(path)) != TEST or _is_labelled(sheet, first, targets)
        else:
            is_part = bool(targets) and _is_labelled(sheet, first, targets) and not _absent(sheet, first)
        if is_part:
            held.append((path, sheet))
        else:
            _add_test(rows, path, sheet, options.drop)
    if held:
        _join_parts(rows, [(paths[0], sheets[0]), *held])
    elif first.is_folder or not options.cv:
        _find_parts(rows, options)
    return _labelled(rows)


def _absent(sheet: Sheet, first: Sheet) -> list[str]:
    return [repr(name) for name in first.frame if name not in sheet.frame and name not in first.index_columns]


def _is_labelled(sheet: Sheet, first: Sheet, targets: list[str]) -> bool:
    """A contest's test rows lack the labels, or have one stand-in for them, such as -1."""
    if not targets or any(name not in sheet.frame for name in targets):
        return not _absent(sheet, first)
    labels = sheet.frame[targets[0]].dropna()
    return bool(labels.nunique() > 1 or labels.iloc[:1].isin(first.frame[targets[0]]).any())


def _add_test(rows: Rows, path: str, test: Sheet, dropped: tuple[str, ...]) -> None:
    labels = {folded(name) for name in (*rows.targets, *dropped)}
    features = [name for name in rows.frame if folded(name) not in labels]
    if len(absent := [repr(name) for name in features if name not in test.frame]) > len(features) / 2:
        raise InputError(f"The test table {path} lacks most of the columns, such as {listing(absent, 3)}.")
    if rows.test is None:
        rows.test, rows.test_load = test.frame, test.load
    else:
        rows.test = stacked([rows.test, test.frame], list(dict.fromkeys([*rows.test, *test.frame])))
        rows.test_load = f"pd.concat([{rows.test_load}, {test.load}])"


def _join_parts(rows: Rows, tables: list[tuple[str, Sheet]]) -> None:
    for path, sheet in tables[1:]:
        empty = [repr(name) for name in rows.targets if name in sheet.frame and not sheet.frame[name].count()]
        if absent := _absent(sheet, tables[0][1]) + empty:
            raise InputError(
                f"The hold-out {path} lacks {listing(absent)}. It needs the same columns, labels included;"
                " give rows without labels as --test."
            )
    # The shards of one part have one name. Other namesakes are told apart by their paths.
    names = [part_name(path) for path, _ in tables]
    if not all(
        "-of-" in path for (path, _), name in zip(tables, names, strict=True) if names.count(name) > 1
    ):
        names = distinct_names(path for path, _ in tables)
    sizes, (codes, order) = [len(sheet.frame) for _, sheet in tables], pd.factorize(pd.Series(names))
    rows.frame = stacked([sheet.frame for _, sheet in tables], list(rows.frame))
    rows.load = f"pd.concat([{', '.join(sheet.load for _, sheet in tables)}], ignore_index=True)"
    codes = np.repeat(codes, sizes)
    rows.parts = Parts(list(order), codes, own_rows=pd.Series(codes).groupby(codes).cumcount().to_numpy())


def _find_parts(rows: Rows, options: TableOptions) -> None:
    """Look for a column that holds only words such as train and test."""
    frame = rows.frame
    texts = frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]
    for name in [find_column(options.folds, list(frame))] if options.folds else texts:
        some = frame[name].iloc[:50].dropna()
        if name in rows.targets or not all(isinstance(v, str) and role(v) is not None for v in some):
            continue
        codes, spellings = pd.factorize(frame[name])
        if not 1 < len(spellings) <= 10 * _MOST_PARTS:
            continue
        values, tidying = pd.Index(spellings.astype(str)), ""
        if not (tidied := values.str.lower().str.replace(r"\W", "", regex=True)).is_unique:
            values, tidying = tidied, r'.str.lower().str.replace(r"\W", "", regex=True)'
        order = in_order(value for value in values if len(value.split()) < 3)
        if len(order) == values.nunique() <= _MOST_PARTS:
            rows.parts = Parts(order, np.r_[pd.Index(order).get_indexer(values), -1][codes], name, tidying)
            break
    if rows.parts and rows.targets and rows.test is None:
        position = len(rows.parts.names) - 1
        if frame[rows.targets[0]][rows.parts.codes == position].isna().all():
            last = rows.part(position)
            rows.test, rows.test_load = last.frame, last.load


def _labelled(rows: Rows) -> Rows:
    labelled = rows.frame[rows.targets].notna().all(axis=1).to_numpy()
    if labelled.all():
        return rows
    if not labelled.any():
        raise InputError(f"No row has a value in {listing(map(repr, rows.targets))}.")
    unlabelled = count(int((~labelled).sum()), "row")
    rows.statements.append(Statement("left out", f"Left out: {unlabelled} with no {listing(rows.targets)}."))
    return rows.select(labelled, f".dropna(subset={literal(rows.targets)})")


def _check_names(frame: pd.DataFrame, options: TableOptions) -> None:
    """Where all is text, a first row of cells can pass for a header, so a report must not list the names."""
    if all(dtype.kind in "OT" for dtype in frame.dtypes):
        table = Table(frame.iloc[:0])
        for key in filter(
            None, (*options.target, *options.groups, *options.drop, options.time, options.folds)
        ):
            try:
                table.find_key(key)
            except InputError as error:
                raise InputError(
                    f"Unknown column {key!r}. Check it against the header row.", str(error)
                ) from None


def _wanted(options: TableOptions) -> Wanted:
    def columns(*keys: str | None) -> frozenset[str]:
        return frozenset(folded(name) for key in keys if key for name in (key, *key.split("+")))

    return Wanted(
        named=columns(*options.target, *options.groups, options.time, options.folds, options.coords),
        keys=columns(*options.groups) - columns(options.time, *options.target),
        labels=frozenset(map(folded, options.target)),
        times=columns(options.time),
        dropped=frozenset(map(folded, options.drop)),
        dates_as_text=options.pipeline is not None,
        sheet=options.sheet,
        decimal=options.decimal,
    )


def _read_together(paths: list[str], wanted: Wanted, date_order: str | None) -> list[Sheet]:
    """Read the files of one audit so that a column has one name and one type in all of them."""
    sheets = [read_table(path, wanted) for path in paths]
    if len(sheets) == 1:
        return sheets
    kinds: dict[str, set[str]] = {}
    for sheet in sheets:
        for name, column in each_column(sheet.frame):
            if column.count():
                kinds.setdefault(folded(name), set()).add(
                    "O" if column.dtype.kind == "T" else column.dtype.kind
                )
    # The id 7 in one file must meet "7" in a file where the ids are text.
    if as_text := frozenset(name for name, seen in kinds.items() if "O" in seen and seen & set("iuf")):
        sheets = [read_table(path, replace(wanted, as_text=as_text)) for path in paths]
    names = {folded(name): name for name in sheets[0].frame}
    for sheet in sheets:
        if renamed := {
            n: names[folded(n)] for n in sheet.frame if n not in sheets[0].frame and folded(n) in names
        }:
            sheet.apply(sheet.frame.rename(columns=renamed), f".rename(columns={literal(renamed)})")
        for name, column in each_column(sheet.frame):
            is_text = column.dtype.kind in "OT"
            if is_text and holds_bytes(column):
                sheet.convert({name: decoded(column)}, f"d[c]{DECODED}")
            elif folded(name) in as_text and column.dtype.kind in "iuf":
                sheet.convert(
                    {name: column.convert_dtypes().astype("string")}, 'd[c].convert_dtypes().astype("string")'
                )
            elif folded(name) in as_text and column.astype("string").str.endswith(".0").any():
                whole = column.replace(r"^(\d+)\.0$", r"\1", regex=True)
                sheet.convert({name: whole}, r'd[c].replace(r"^(\d+)\.0$", r"\1", regex=True)')
            elif is_text and "M" in kinds.get(folded(name), ()):
                dates = read_times(Column(name, column, "d[c]"), date_order)
                if dates and dates.are_dates and not dates.doubt:
                    sheet.convert({name: dates.values}, dates.code)
    for name in [name for name in names.values() if "O" in kinds.get(folded(name), ())]:
        sharing = [sheet for sheet in sheets if name in sheet.frame]
        if len(sharing) > 1 and (parts := unpadded([sheet.frame[name] for sheet in sharing])):
            for sheet, part in zip(sharing, parts, strict=True):
                sheet.convert(
                    {name: part}, rf'd[c].astype("string").str.replace(r"{PADDING}", r"\1", regex=True)'
                )
            sheets[0].say(f"The files differ in the leading zeros of {name!r}, so those were dropped.")
    return sheets
