"""One step of a pipeline."""

from typing import Any, Literal, NamedTuple

Learns = Literal["labels", "values", "categories", "nothing", "resampling", "unknown"]


class Step(NamedTuple):
    name: str  # its path in the pipeline, as `set_params` spells it
    estimator: Any
    learns: Learns
    frozen: bool = False  # its fitted state survives `clone`
    saw_these_rows: bool | None = None  # of a frozen step; None when that could not be told

    @property
    def title(self) -> str:
        kind = type(self.estimator).__name__
        return f"{kind} ({self.name})" if self.name else kind
