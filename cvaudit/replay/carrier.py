"""Carries steps out, each at most once, by sending it to the code that knows its operation."""

import builtins
import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan import plain, steps
from cvaudit.plan.steps import Spec, Step, mapped
from cvaudit.plan.values import LONGEST
from cvaudit.replay import cells, grouping, indexing, loops, reading, rows, splitting, tables, transformers
from cvaudit.replay.frame import MOST_CELLS, Frame
from cvaudit.replay.grouping import Grouped
from cvaudit.replay.operation import LISTED, METHODS, Failure, Operation

Handler = Callable[[Operation], Any]


def _same(work: Operation) -> Any:
    return work.args[0]


def _as_array(work: Operation) -> Any:
    given = _names(work) if work.name == "list" else work.args[0]
    if work.frames and not isinstance(given, Frame):  # several tables in a list are no one table
        raise work.fail()
    return given.as_array() if isinstance(given, Frame) else np.asarray(work.plain(given))


def _unknown(work: Operation) -> Any:
    raise work.fail(work.options["what"])


def _missing(work: Operation) -> Any:
    failure = work.fail(why=work.options["why"])
    failure.is_missing_table = True
    raise failure


def _contains(work: Operation) -> bool:
    holder, item = work.args
    return work.plain(item) in (holder.values if isinstance(holder, Frame) else work.plain(holder))


def _names(work: Operation) -> Any:
    """To go through a table is to go through the names of its columns."""
    given = work.args[0]
    is_table = isinstance(given, Frame) and not (given.is_column or given.is_array)
    return given.values.columns if is_table else given


def _length(work: Operation) -> int:
    return len(work.args[0])


def _is_instance(work: Operation) -> bool:
    given, kind = work.args
    if not isinstance(given, Frame):
        raise work.fail()
    return bool(kind.dotted.endswith("ndarray" if given.is_array else type(given.values).__name__))


def _is_of_kind(work: Operation) -> bool:
    given = work.args[0]
    is_text = work.name in ("is_object_dtype", "is_string_dtype")
    dtype = work.exact(given).dtype if isinstance(given, Frame) else work.plain(given)
    return bool(getattr(pd.api.types, "is_string_dtype" if is_text else work.name)(dtype))


def _summary_function(work: Operation) -> Any:
    if "interpolation" in work.options:  # its name before numpy 2
        work.options["method"] = work.options.pop("interpolation")
    work.exact(work.args)
    result = work.call(
        getattr({"numpy": np, "pandas": pd}.get(work.step.op.partition(".")[0], builtins), work.name), 0
    )
    return (
        cells.spread(work, work.frames[0], result)
        if work.frames and work.arg(1, "axis") == 1 and work.name in ("all", "any", "sum", "mean")
        else result
    )


def _of_summary(work: Operation) -> Any:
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


def _by_name(handler: Handler, *names: str) -> dict[str, Handler]:
    return dict.fromkeys(names, handler)


_OF_FRAMES: dict[str, Handler] = {
    **_by_name(cells.method, *METHODS["cells"]),
    **_by_name(transformers.apply, *METHODS["opaque"]),
    **_by_name(_same, *METHODS["same"]),
    **_by_name(_as_array, *METHODS["arrays"]),
    **_by_name(tables.reshape, *METHODS["shapes"]),
    **_by_name(rows.method, *METHODS["rows"]),
    **_by_name(grouping.summary, *METHODS["summaries"]),
    **_by_name(tables.reshaped, *METHODS["reshapes"]),
    **_by_name(grouping.group, *METHODS["groupings"]),
    **_by_name(tables.rename, "rename", "add_prefix", "add_suffix"),
    **_by_name(tables.relabel, "reset_index", "set_index", "filter", "to_frame", "rename_axis"),
    **_by_name(tables.merge, "merge", "join"),
    "append": tables.concat,
    "asfreq": grouping.at_frequency,
    "assign": indexing.assign,
    "drop": rows.drop,
    "factorize": transformers.factorize,
    "insert": indexing.insert,
    "keys": lambda work: work.args[0].values.keys(),
    "set_axis": tables.set_axis,
    "select_dtypes": tables.select_dtypes,
}
_FUNCTIONS: dict[str, Handler] = {
    **_by_name(cells.function, *LISTED["functions"]["cells"]),
    **_by_name(_summary_function, *LISTED["functions"]["summaries"]),
    **_by_name(_as_array, *LISTED["functions"]["arrays"]),
    **_by_name(tables.reshape, *LISTED["functions"]["shapes"]),
    **_by_name(cells.operate, *(f"operator.{name}" for name in plain.OPERATORS.values())),
    **_by_name(tables.construct, "pandas.DataFrame", "pandas.Series"),
    **_by_name(tables.concat, "pandas.concat", "scipy.hstack"),
    **_by_name(
        tables.concat, *(f"numpy.{n}" for n in ("append", "concatenate", "hstack", "vstack", "column_stack"))
    ),
    **_by_name(rows.shuffle, "sklearn.shuffle", "sklearn.resample"),
    **_by_name(splitting.draw, *LISTED["functions"]["draws"]),
    **_by_name(splitting.cut_apart, "numpy.split", "numpy.array_split"),
    **_by_name(_is_of_kind, *(f"pandas.is_{kind}_dtype" for kind in ("numeric", "object", "string", "bool"))),
    "builtins.isinstance": _is_instance,
    "builtins.len": _length,
    "builtins.zip": tables.zipped,
    **_by_name(lambda work: work.call(pd.Timestamp, 0), "datetime.datetime", "datetime.date"),
    "datetime.timedelta": lambda work: pd.Timedelta(work.call(timedelta, 0)),
    **_by_name(splitting.blank, "numpy.zeros", "numpy.ones", "numpy.empty"),
    "numpy.arange": splitting.positions,
    "pandas.factorize": transformers.factorize,
    "pandas.get_dummies": transformers.dummies,
    "pandas.merge": tables.merge,
    "scipy.zscore": cells.zscore,
    # The plan's own operations.
    steps.READ: reading.read,
    steps.MISSING: _missing,
    steps.UNKNOWN: _unknown,
    "contains": _contains,
    "count": loops.count,
    "each": loops.each,
    "either": tables.either,
    "folds": splitting.first_fold,
    "hold_out": splitting.hold_out,
    "items": loops.items,
    "keys": grouping.keys,
    "names": _names,
    "pick": indexing.pick,
    "put": indexing.put,
    "read_again": reading.read_again,
    "resample": rows.rebalance,
    "set_attribute": indexing.set_attribute,
    "side": lambda work: work.args[0][work.args[1]],
    "transform": transformers.transform,
    "turns": loops.turns,
    "unpack": lambda work: list(work.args[0])[work.args[1]],
    "write": reading.write,
}
# Any other operation fails when its first input does.
_TAKES_FAILURES = (steps.UNKNOWN, "either")
_COPY_NO_COLUMNS = (
    "pick",
    "put",
    "set_attribute",
    ".copy",
    ".drop",
    ".rename",
    ".assign",
    "@values",
    "transform",
)
_MOST_WORK, _OF_A_STEP = MOST_CELLS, 20_000  # for one script, in cells that are made


def _handler(work: Operation) -> Handler | None:
    op, owner = work.step.op, work.args[0] if work.args else None
    if not op.startswith((".", "@")):
        return _FUNCTIONS.get(op) or (
            transformers.recode if work.name in LISTED["functions"]["recodings"] else None
        )
    if isinstance(owner, Frame):
        return tables.attribute if op[0] == "@" else _OF_FRAMES.get(work.name)
    if isinstance(owner, Grouped):
        return grouping.attribute if op[0] == "@" else grouping.method
    return _of_summary


class Carrier:
    """It serves several scripts, so that a table which they share is read once."""

    def __init__(self) -> None:
        self._results: dict[Step, Any] = {}
        self._tables: dict[str, Any] = {}
        self.remarks: dict[Step, str] = {}
        self._work = 0

    def forget_steps(self) -> None:
        self._work = 0
        self._results.clear()
        self.remarks.clear()

    def result(self, value: Any) -> Any:
        """Return the same nest of values with each step's result in its place, which may be a Failure."""

        def leaf(each: Any) -> Any:
            if isinstance(each, Spec):
                return each._replace(args=mapped(leaf, each.args), options=mapped(leaf, each.options))
            if isinstance(each, Step) and each not in self._results:
                for step in each.history(self._results.__contains__):
                    self._results[step] = self._carry_out(self.operation(step))
            return self._results[each] if isinstance(each, Step) else each

        return mapped(leaf, value)

    def operation(self, step: Step) -> Operation:
        return Operation(step, list(self.result(step.args)), self.result(step.options))

    def _carry_out(self, work: Operation) -> Any:
        step = work.step
        if step.op == steps.READ:
            key = repr((work.args[0], work.args[1]["path"], sorted(work.options.items(), key=repr)))
            if not isinstance(self._tables.get(key), Frame):
                self._tables[key] = self._attempt(work)
            self.remarks[step] = work.args[1]["remark"]
            return self._tables[key]
        if work.args and isinstance(work.args[0], Failure) and step.op not in _TAKES_FAILURES:
            return work.args[0]
        if self._work > _MOST_WORK:
            return work.fail(why="The script does too much to its table to be followed. Use cvaudit run.")
        result = self._attempt(work)
        if isinstance(result, Frame):
            shares_columns = (
                any(result.rows is each.rows for each in work.frames) and step.op in _COPY_NO_COLUMNS
            )
            self._work += _OF_A_STEP + len(result) * (1 if shares_columns else result.table.shape[1])
        self.remarks[step] = work.remark
        return result

    def _attempt(self, work: Operation) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                handler = _handler(work)
                return handler(work) if handler else work.fail()
        except Failure as failure:
            return failure.with_traceback(None)
        except Exception as error:  # each operation has errors of its own
            # Its message may quote a cell.
            why = (
                f"This line fails on the table ({type(error).__name__}), or is not followed. Use cvaudit run."
            )
            return work.fail(why=why)

    def peek(self, step: Step) -> Any:
        """Return a result as plain Python if it is no table of rows, and else the step."""
        found = self.result(step)
        if isinstance(found, Frame):
            return step
        if isinstance(found, pd.Index | pd.Series | np.ndarray | pd.api.extensions.ExtensionArray):
            return found.tolist() if found.size <= LONGEST else step
        if isinstance(found, np.generic):
            return found.item()
        is_plain = not any(
            isinstance(each, Frame | Failure | Grouped | Spec | pd.DataFrame) for each in steps.leaves(found)
        )
        return mapped(lambda each: each, found) if is_plain else step
