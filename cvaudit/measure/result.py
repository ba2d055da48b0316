"""What a measurement found. Standard library only."""

from dataclasses import dataclass, field


@dataclass
class Cost:
    """What the recommended scheme takes to run."""

    fits: int
    seconds: float | None = None  # known once a fit has been timed


@dataclass
class Measurement:
    metric: str
    model: str
    proposed: float | None = None
    recommended: float | None = None
    inflation: float | None = None  # positive means optimistic
    interval: tuple[float, float] | None = None  # 90%, approximate
    proposed_folds: list[float] = field(default_factory=list)
    recommended_folds: list[float] = field(default_factory=list)
    summary: str = ""  # one sentence: the reported score against the honest one
    remarks: list[str] = field(default_factory=list)  # further sentences, shown under the summary
