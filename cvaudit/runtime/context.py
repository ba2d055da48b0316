"""Gives the rows of a split the columns that they had in the script's frames."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cvaudit.model import Location, Statement
from cvaudit.runtime.frames import Match, Remembered, index_columns, match_sketch, match_table
from cvaudit.runtime.lineage import Ancestor, through
from cvaudit.runtime.records import Split
from cvaudit.words import count, listing

_MOST_COLUMNS = 200


class Context(NamedTuple):
    columns: pd.DataFrame  # one row for each row of the split
    names: dict[int, str]  # for some columns of X, the name that each had in a frame
    statements: list[Statement]
    from_index: list[str]
    origin: Location | None  # of the first frame that matched


def find_context(split: Split, ancestors: list[Ancestor], frames: list[Remembered]) -> Context:
    rows, own = split.sketch.rows, {str(name) for name in split.sketch.names or ()}
    indexed = (values for values in (split.X, split.y) if isinstance(values, pd.DataFrame | pd.Series))
    index = next((values.index for values in indexed), pd.RangeIndex(rows))
    columns = dict(index_columns(index).items())
    from_index = list(columns)
    names: dict[int, str] = {}
    statements: list[Statement] = []
    origin = None
    for known in frames:
        new = [name for name in known.frame if name not in columns and name not in own]
        # Frames that were made from the first mostly add dummy columns.
        new = [name for name in new if not statements or known.frame[name].dtype.kind != "b"]
        if not (new := new[: max(_MOST_COLUMNS - len(columns), 0)]):
            continue
        if (match := _match(split, ancestors, known)) is None:
            continue
        columns |= dict(known.frame[new].reindex(match.rows).reset_index(drop=True).items())
        names, origin = match.names | names, origin or known.location
        from_index += [name for name in index_columns(known.index[:1]) if name in new]
        found = int((match.rows >= 0).sum())
        which = "The rows" if found == rows else f"{found:,} of the {count(rows, 'row')}"
        added = [name for name in new if name not in names.values()]
        adds = f", which adds {listing(added)}" if added else ""
        statements.append(Statement("read", f"{which} were matched to the frame at {known.location}{adds}."))
    return Context(pd.DataFrame(columns, index=pd.RangeIndex(rows)), names, statements, from_index, origin)


def _match(split: Split, ancestors: list[Ancestor], known: Remembered) -> Match | None:
    if match := match_table(known, split.X, split.y, split.sketch):
        return match
    if split.is_row_numbers and len(known.frame) == split.sketch.rows:
        return Match(np.arange(split.sketch.rows), {})
    for step, rows in reversed(ancestors):
        if (match := match_sketch(known, step.source)) and (rows >= 0).mean() >= 0.5:
            return Match(through(rows, match.rows), {})
    return None
