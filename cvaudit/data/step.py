"""One step of a pipeline."""

from typing import Any, NamedTuple

from cvaudit.knowledge.classes import Learns
from cvaudit.model import Location


class Outside(NamedTuple):
    """Where a watched script fitted a step by hand, and how much of the validation that fit saw."""

    location: Location
    rows: int
    validation_share: float


class Step(NamedTuple):
    name: str  # its path in the pipeline, as `set_params` spells it
    estimator: Any
    learns: Learns
    frozen: bool = False  # its fitted state survives `clone`
    saw_these_rows: bool | None = None  # of a frozen step; None when that could not be told
    outside: Outside | None = None  # it is no part of the estimator: its output is in X
    kind: str = ""  # what it is called, where there is no estimator to ask

    @property
    def title(self) -> str:
        kind = self.kind or type(self.estimator).__name__
        return f"{kind} ({self.name})" if self.name else kind
