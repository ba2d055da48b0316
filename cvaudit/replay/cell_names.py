"""A pivot or an encoder names columns after cells, such as ids, and no report may hold those."""

from collections.abc import Callable
from typing import Any

from cvaudit.data.table import distinct_names
from cvaudit.plan.steps import Step
from cvaudit.replay.carrier import Carrier
from cvaudit.replay.frame import Frame, with_index_columns

_SPREAD_CELLS = (".pivot", ".pivot_table", ".unstack", ".transpose")


def safe_namer(steps: list[Step], carrier: Carrier) -> Callable[[Any], Any]:
    """Return what gives each column of these steps' tables the name to report it by."""
    known, dummies, is_spread = set[str](), set[str](), False
    for step in steps:
        if isinstance(rows := carrier.result(step), Frame):
            is_spread |= step.op in _SPREAD_CELLS
            names = set(distinct_names(rows.table.columns))
            if step.op == "pandas.get_dummies":
                dummies |= names - known
            elif not is_spread:  # after that, any new name may have been made from a cell's
                known |= (names | set(with_index_columns(rows.values.iloc[:0]))) - dummies
    numbers: dict[str, int] = {}

    def safe(name: Any) -> Any:
        if str(name) in known or not (is_spread or str(name) in dummies):
            return name
        return f"column {numbers.setdefault(str(name), len(numbers) + 1)}"

    return safe
