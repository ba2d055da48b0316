"""Carries steps out, each at most once."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cvaudit.plan import steps
from cvaudit.plan.steps import Spec, Step, mapped
from cvaudit.plan.values import LONGEST
from cvaudit.replay.dispatch import Handler, handler_of
from cvaudit.replay.frame import MOST_CELLS, Frame
from cvaudit.replay.grouping import Grouped
from cvaudit.replay.operation import NO_ROWS, Failure, Operation

# Any other operation fails when its first input does.
_TAKES_FAILURES = (steps.UNKNOWN, "either")
_COPY_NO_COLUMNS = {"pick", "put", "set_attribute", "transform"}
_COPY_NO_COLUMNS |= {".copy", ".drop", ".rename", ".assign", "@values"}
_MOST_WORK, _OF_A_STEP = MOST_CELLS, 20_000  # for one script, in cells that are made


class Carrier:
    """It serves several scripts, so that a table which they share is read once."""

    def __init__(self, own: Mapping[str, Handler]) -> None:
        """`own` handles the functions of cvaudit that a script may call."""
        self._own = own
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
        if isinstance(result, Failure) and work.frames and not len(work.frames[0]):
            return work.fail(why=NO_ROWS)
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
                handler = self._own.get(work.step.op) or handler_of(work)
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
            return found.tolist() if found.ndim == 1 and found.size <= LONGEST else step
        if isinstance(found, np.generic):
            return found.item()
        large = Frame | Failure | Grouped | Spec | pd.DataFrame | pd.Series | np.ndarray
        is_plain = not any(isinstance(each, large) for each in steps.leaves(found))
        return mapped(lambda each: each, found) if is_plain else step
