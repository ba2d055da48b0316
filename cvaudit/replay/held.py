"""Rows that a script holds out, with their labels and the models that use them."""

from dataclasses import dataclass, field
from typing import Any

from cvaudit.plan.steps import Fit, PlannedSplit, Spec, Step, Use
from cvaudit.replay.frame import Frame
from cvaudit.replay.operation import Failure
from cvaudit.static.facts import Site

MOST_CLASSES = 20


@dataclass
class Held:
    """Rows that the script holds out. Where it does so by hand, there is no `split`."""

    site: Site
    steps: list[Step]  # all that leads to it
    rows: Frame | Failure
    labels: Frame | Failure | None = None
    split: PlannedSplit | None = None
    pair: Any = None  # the training and the held-out positions of a hold-out
    is_stacked: bool = False  # its two parts were never one table
    groups: Any = None
    fits: list[Fit] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)

    @property
    def variables(self) -> dict[str, Step]:
        return self.split.variables if self.split else self.fits[0].variables

    @property
    def model(self) -> Spec | None:
        return (self.split and self.split.model) or next((fit.model for fit in self.fits if fit.model), None)


def names_of(rows: Any) -> list[Any]:
    return list(rows.table.columns) if isinstance(rows, Frame) else []
