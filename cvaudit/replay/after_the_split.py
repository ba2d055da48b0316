"""What a script does to the parts of a hold-out, where that changes the verdict."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan.steps import READ, Step
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import Frame
from cvaudit.replay.held import Held, names_of
from cvaudit.replay.operation import Failure


def as_used(held: Held, carrier: Carrier) -> Held:
    """Leave out the rows that the script purges, and add the columns that it joins to both parts."""
    use = next((use for use in held.uses if use.X and use.truth and use.fit in held.fits), None)
    if not (use and use.X and isinstance(held.rows, Frame)):
        return held
    rows, parts = _with_joined_columns(held, held.rows, (use.fit.X, use.X), carrier), []
    for side, part in enumerate((use.fit.X, use.X)):
        kept = next(
            (carrier.result(s) for s in part.history()[::-1] if _purges(s, held, side, carrier)), None
        )
        if isinstance(kept, Failure):
            return replace(held, rows=kept)
        positions = held.pair[side]
        if kept is not None and kept.origin is rows.origin:
            positions = positions[np.isin(rows.rows[positions], kept.rows)]
        parts.append(positions)
    return replace(held, rows=rows, pair=tuple(parts))


def _purges(step: Step, held: Held, side: int, carrier: Carrier) -> bool:
    """Whether it picks rows of one part by looking for their values in the other."""
    if (
        step.op not in ("pick", ".drop")
        or not held.split
        or not isinstance(carrier.result(step.args[0]), Frame)
    ):
        return False
    lookups = (each for key in step.inputs[1:] for each in key.history() if each.op.endswith(".isin"))
    other = held.split.folds, 1 - side
    return any(each.op == "side" and each.args == other for lookup in lookups for each in lookup.history())


def _with_joined_columns(held: Held, rows: Frame, parts: tuple[Step, Step], carrier: Carrier) -> Frame:
    """Only a file's own columns count. One that is computed from the training part is as it should be."""
    given: list[Any] = carrier.result(list(parts))
    files = carrier.result([step for step in parts[0].history() if step.op == READ])
    in_files = {name for file in files for name in names_of(file)} - {*rows.origin, *names_of(rows)}
    names = [name for name in names_of(given[0]) if name in in_files and name in names_of(given[1])]
    if not names or any(len(part) != len(side) for part, side in zip(given, held.pair, strict=True)):
        return rows
    order = np.concatenate(held.pair)
    context = pd.concat([part.context for part in given], ignore_index=True)
    shared = [name for name in rows.origin if name in context]
    if not (shared and context[shared].equals(rows.take(order).context[shared])):
        return rows
    joined = pd.concat([part.table[names] for part in given]).set_axis(order).reindex(np.arange(len(rows)))
    values = rows.table.assign(**{name: joined[name].array for name in names})
    doubts = {name: doubt for part in given for name, doubt in part.doubts.items() if name in names}
    return replace(rows, values=values, doubts={**rows.column_doubts, **doubts})
