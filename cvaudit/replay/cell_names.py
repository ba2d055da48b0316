"""A pivot or an encoder names columns after cells, such as ids, and no report may hold those."""

from typing import Any

from cvaudit.data.table import distinct_names
from cvaudit.plan.steps import Step
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import Frame, with_index_columns

_SPREAD_CELLS = (".pivot", ".pivot_table", ".unstack", ".transpose")


class CellNames:
    """Those of the tables that these steps give."""

    def __init__(self, steps: list[Step], carrier: Carrier) -> None:
        self.dummies: dict[str, tuple[str, ...]] = {}  # each with the columns that it may be a dummy of
        self._own, self._is_spread, self._numbers = set[str](), False, dict[str, int]()
        for step in (step for step in steps if isinstance(carrier.result(step), Frame)):
            rows = carrier.result(step)
            self._is_spread |= step.op in _SPREAD_CELLS
            names = set(distinct_names(rows.table.columns))
            if step.op == "pandas.get_dummies":
                given = distinct_names(carrier.operation(step).frames[0].table.columns)
                self.dummies |= dict.fromkeys(names - {*given}, tuple(n for n in given if n not in names))
            elif not self._is_spread:  # after that, any new name may have been made from a cell's
                self._own |= {*names, *with_index_columns(rows.values.iloc[:0])} - self.dummies.keys()

    def safe(self, name: Any) -> Any:
        """Return the name to report a column by."""
        if str(name) in self._own or not (self._is_spread or str(name) in self.dummies):
            return name
        return f"column {self._numbers.setdefault(str(name), len(self._numbers) + 1)}"
