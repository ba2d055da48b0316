"""Which code carries out which operation."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan import plain, steps
from cvaudit.replay import (
    cells,
    combining,
    grouping,
    indexing,
    loops,
    reading,
    rows,
    splitting,
    summaries,
    tables,
    transformers,
    writing,
)
from cvaudit.replay.frame import Frame
from cvaudit.replay.grouping import Grouped
from cvaudit.replay.operation import LISTED, METHODS, Operation

Handler = Callable[[Operation], Any]


def _by_name(handler: Handler, *names: str) -> dict[str, Handler]:
    return dict.fromkeys(names, handler)


_OF_FRAMES: dict[str, Handler] = {
    **_by_name(cells.method, *METHODS["cells"]),
    **_by_name(transformers.apply, *METHODS["opaque"]),
    **_by_name(lambda work: work.args[0], *METHODS["same"]),
    **_by_name(summaries.as_array, *METHODS["arrays"]),
    **_by_name(tables.reshape, *METHODS["shapes"]),
    **_by_name(rows.method, *METHODS["rows"]),
    **_by_name(grouping.summary, *METHODS["summaries"]),
    **_by_name(tables.reshaped, *METHODS["reshapes"]),
    **_by_name(grouping.group, *METHODS["groupings"]),
    **_by_name(tables.rename, "rename", "add_prefix", "add_suffix"),
    **_by_name(tables.relabel, "reset_index", "set_index", "filter", "to_frame", "rename_axis"),
    **_by_name(combining.merge, "merge", "join"),
    "append": combining.concat,
    "asfreq": grouping.at_frequency,
    "assign": writing.assign,
    "drop": rows.drop,
    "factorize": transformers.factorize,
    "insert": writing.insert,
    "keys": lambda work: work.args[0].values.keys(),
    "set_axis": tables.set_axis,
    "select_dtypes": tables.select_dtypes,
}
_FUNCTIONS: dict[str, Handler] = {
    **_by_name(cells.function, *LISTED["functions"]["cells"]),
    **_by_name(summaries.function, *LISTED["functions"]["summaries"]),
    **_by_name(summaries.as_array, *LISTED["functions"]["arrays"]),
    **_by_name(tables.reshape, *LISTED["functions"]["shapes"]),
    **_by_name(cells.operate, *(f"operator.{name}" for name in plain.OPERATORS.values())),
    **_by_name(tables.construct, "pandas.DataFrame", "pandas.Series"),
    **_by_name(combining.concat, *LISTED["functions"]["concatenations"]),
    **_by_name(rows.shuffle, "sklearn.shuffle", "sklearn.resample"),
    **_by_name(splitting.draw, *LISTED["functions"]["draws"]),
    **_by_name(splitting.cut_apart, "numpy.split", "numpy.array_split"),
    **_by_name(summaries.is_of_kind, *LISTED["functions"]["kinds"]),
    "builtins.isinstance": summaries.is_instance,
    "builtins.len": lambda work: len(work.args[0]),
    "builtins.zip": combining.zipped,
    **_by_name(lambda work: work.call(pd.Timestamp, 0), "datetime.datetime", "datetime.date"),
    "datetime.timedelta": lambda work: pd.Timedelta(work.call(timedelta, 0)),
    **_by_name(splitting.blank, "numpy.zeros", "numpy.ones", "numpy.empty"),
    "numpy.shape": lambda work: np.shape(work.plain(work.args[0])),
    "numpy.arange": splitting.positions,
    "pandas.date_range": summaries.date_range,
    "pandas.factorize": transformers.factorize,
    "pandas.get_dummies": transformers.dummies,
    "pandas.merge": combining.merge,
    "scipy.zscore": cells.zscore,
    # The plan's own operations.
    steps.READ: reading.read,
    steps.MISSING: lambda work: work.fail(why=work.options["why"], lacks="table"),
    steps.UNKNOWN: lambda work: work.fail(work.options["what"]),
    "contains": summaries.contains,
    "count": loops.count,
    "each": loops.each,
    "either": combining.either,
    "folds": splitting.first_fold,
    "hold_out": splitting.hold_out,
    "items": loops.items,
    "keys": grouping.keys,
    "names": summaries.names,
    "parts": summaries.parts,
    "pick": indexing.pick,
    "put": writing.put,
    "read_again": reading.read_again,
    "resample": rows.rebalance,
    "set_attribute": writing.set_attribute,
    "side": lambda work: work.args[0][work.args[1]],
    "transform": transformers.transform,
    "turns": loops.turns,
    "unpack": lambda work: list(work.args[0])[work.args[1]],
    "write": reading.write,
}


def handler_of(work: Operation) -> Handler | None:
    op, owner = work.step.op, work.args[0] if work.args else None
    if not op.startswith((".", "@")):
        return _FUNCTIONS.get(op) or (
            transformers.recode if work.name in LISTED["functions"]["recodings"] else None
        )
    if isinstance(owner, Frame):
        return tables.attribute if op[0] == "@" else _OF_FRAMES.get(work.name)
    if isinstance(owner, Grouped):
        return grouping.attribute if op[0] == "@" else grouping.method
    return summaries.member
