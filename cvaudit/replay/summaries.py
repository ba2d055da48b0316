"""What a script asks about a table, and what it does with answers that are no table of rows."""

import builtins
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan import plain
from cvaudit.plan.values import LONGEST
from cvaudit.replay import cells, grouping
from cvaudit.replay.frame import Frame
from cvaudit.replay.operation import LISTED, METHODS, Operation


def as_array(work: Operation) -> Any:
    given = names(work) if work.name == "list" else work.args[0]
    if work.frames and not isinstance(given, Frame):  # several tables in a list are no one table
        raise work.fail()
    return given.as_array() if isinstance(given, Frame) else np.asarray(work.plain(given))


def contains(work: Operation) -> bool:
    holder, item = work.args
    return work.plain(item) in (holder.values if isinstance(holder, Frame) else work.plain(holder))


def names(work: Operation) -> Any:
    """To go through a table is to go through the names of its columns."""
    given = work.args[0]
    is_table = isinstance(given, Frame) and not (given.is_column or given.is_array)
    return given.values.columns if is_table else given


def parts(work: Operation) -> int:
    """Count the arrays or tables in a list of them."""
    if not (isinstance(given := work.args[0], list | tuple) or np.ndim(given) == 2):
        raise work.fail()
    return len(given)


def is_instance(work: Operation) -> bool:
    given, kind = work.args
    if not isinstance(given, Frame):
        raise work.fail()
    return bool(kind.dotted.endswith("ndarray" if given.is_array else type(given.values).__name__))


def is_of_kind(work: Operation) -> bool:
    given = work.args[0]
    is_text = work.name in ("is_object_dtype", "is_string_dtype")
    dtype = work.exact(given).dtype if isinstance(given, Frame) else work.plain(given)
    return bool(getattr(pd.api.types, "is_string_dtype" if is_text else work.name)(dtype))


def function(work: Operation) -> Any:
    if "interpolation" in work.options:  # its name before numpy 2
        work.options["method"] = work.options.pop("interpolation")
    work.exact(work.args)
    package = {"numpy": np, "pandas": pd}.get(work.step.op.partition(".")[0], builtins)
    result = work.call(getattr(package, work.name), 0)
    is_by_row = work.frames and work.name in ("all", "any", "sum", "mean") and work.arg(1, "axis") == 1
    return cells.spread(work, work.frames[0], result) if is_by_row else result


def date_range(work: Operation) -> Any:
    """Only with a number of periods, since two dates and a fine step could fill the memory."""
    if work.plain(work.arg(2, "periods", LONGEST)) >= LONGEST:
        raise work.fail()
    return work.call(pd.date_range, 0)


def member(work: Operation) -> Any:
    """Handle a method or an attribute of what is no table of rows, such as a list of columns."""
    owner, name = work.plain(work.args[0]), work.name
    if work.step.op.startswith("@"):
        if name in ("str", "dt"):
            return grouping.accessor(work)
        is_listed = name in LISTED["attributes"]["of_summaries"] or name in LISTED["attributes"]["of_dates"]
        return getattr(owner, name) if is_listed else owner[name]
    kinds = ("cells", "rows", "summaries", "of_summaries", "of_dates", "arrays", "shapes")
    if name == "sample" or not (name == "copy" or any(name in METHODS[kind] for kind in kinds)):
        raise work.fail()
    plain.refuse_growth(name, tuple(work.exact(work.args)))
    result = work.call(getattr(pd.Index(owner) if isinstance(owner, list) else owner, name))
    return list(result) if name == "items" else result
