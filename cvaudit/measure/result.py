"""What a measurement is asked, and what it found. Standard library only."""

import math
import re
from dataclasses import dataclass, field, replace

from cvaudit.errors import InputError
from cvaudit.words import count

# The worst and the best score of the metrics that have them.
_RANGES = {
    r"neg_.*": (-math.inf, 0.0),
    r"r2|explained_variance|d2_.*": (-math.inf, 1.0),
    r"matthews_corrcoef|adjusted_.*": (-1.0, 1.0),
    r".*accuracy|roc_auc.*|average_precision|(f1|precision|recall|jaccard)(_\w+)?": (0.0, 1.0),
}


def number(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3f}" if abs(value) >= 0.01 or abs(value) < 1e-12 else f"{value:.2g}"


@dataclass(frozen=True)
class Measuring:
    """How models may be fitted. The last three mean what they mean to `cross_val_score`."""

    budget: float = 60  # seconds
    jobs: int | None = None  # joblib's n_jobs; None defers to `joblib.parallel_config`
    pre_dispatch: int | str = "2*n_jobs"
    verbose: int = 0
    # "raise" lets a fit's exception through; a number stands for the failed fold's score; with NaN the
    # measurement ends there, and names the cause.
    error_score: float | str = math.nan

    def __post_init__(self) -> None:
        if not isinstance(self.budget, int | float) or not self.budget > 0:
            raise InputError(f"The budget must be a positive number of seconds; got {self.budget!r}.")
        if self.jobs == 0:
            raise InputError("The number of jobs cannot be 0. Give 1 or more, or -1 for all cores.")
        if isinstance(self.error_score, str) and self.error_score != "raise":
            raise InputError(f"error_score must be 'raise' or a number; got {self.error_score!r}.")


@dataclass
class Cost:
    """What the recommended scheme takes to run."""

    fits: int  # those inside a search included
    seconds: float | None = None  # one after another; known once a fit has been timed
    summary: str = ""  # the same as a sentence

    def __post_init__(self) -> None:
        self.summary = self.summary or f"The recommended folds take {count(self.fits, 'fit')}."

    def timed(self, seconds: float, model: str, sampled: bool) -> "Cost":
        size, name = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 120 else (1, "s")
        about = "under 0.1 s" if seconds < 0.1 else f"about {float(f'{seconds / size:.2g}'):g} {name}"
        basis = ", judged roughly from a sample" if sampled else ""
        fits = self.summary.removesuffix(".")
        return Cost(self.fits, seconds, f"{fits}, and {about} in all with {model}{basis}.")


@dataclass
class Tuning:
    """A search's own score, against the estimate from cross-validating the search."""

    best_score: float
    nested: float


@dataclass
class Measurement:
    """Any score is None when it could not be had, and `summary` or `remarks` then says why."""

    metric: str
    model: str
    proposed: float | None = None
    recommended: float | None = None
    inflation: float | None = None  # positive means optimistic
    interval: tuple[float, float] | None = None  # 90%, approximate
    effect: str | None = None  # "optimistic", "pessimistic", "negligible" or "unclear"
    proposed_folds: list[float] = field(default_factory=list)
    recommended_folds: list[float] = field(default_factory=list)
    scored_together: bool = False  # both scores weigh each fold by its target's variation
    proposed_pooled: float | None = None  # all out-of-fold predictions, scored together
    recommended_pooled: float | None = None
    spread: float | None = None  # the deviation of the proposed score over reshuffles
    recommended_spread: float | None = None
    resolution: float | None = None  # the smallest difference between models that the folds can tell
    recommended_resolution: float | None = None
    tuning: Tuning | None = None
    rows: int = 0  # fewer than the audit's when the budget called for a sample
    fits: int = 0
    seconds: float = 0
    failure: str | None = None  # why it ended early: a failed fit, or an interruption
    summary: str = ""  # one sentence: the reported score against the honest one
    remarks: list[str] = field(default_factory=list)  # further sentences, shown under the summary

    @property
    def limits(self) -> tuple[float, float]:
        ranges = (ends for names, ends in _RANGES.items() if re.fullmatch(names, self.metric))
        return next(ranges, (-math.inf, math.inf))

    def bounded(self, interval: tuple[float, float] | None) -> tuple[float, float] | None:
        """Cut the inflation's interval to what leaves the honest score inside the metric's range."""
        if interval is None or self.proposed is None or self.inflation is None:
            return interval
        worst, best = self.limits
        low, high = max(interval[0], self.proposed - best), min(interval[1], self.proposed - worst)
        return min(low, self.inflation), max(high, self.inflation)

    def without_a_promise(self, leaks: str) -> "Measurement":
        """Return it with no expected score, since `leaks` are still in every score that was measured."""
        if self.recommended is None or self.proposed is None:
            return self
        return replace(
            self,
            recommended=None,
            recommended_folds=[],
            recommended_pooled=None,
            summary=f"{self.summary.partition(' report')[0]} report{'s' * self.summary.startswith('A ')}"
            f" {number(self.proposed)} ({self.metric}, with {self.model}). No honest score can be given"
            f" until {leaks} is fixed.",
        )
