"""Scores short windows of time together.

R² divides a window's squared errors by its target's variation, which in a short stretch of a series can be
almost nothing. One such window then sways the mean. Summing both over the windows before dividing is the
same as weighing each window's score by its variation.
"""

import numpy as np

from cvaudit.data import Array, Facts
from cvaudit.estimators.pipeline import default_scoring
from cvaudit.measure.scoring import Model

_SHORT = 200  # rows in a window, on average


def variation(model: Model, rows: Array) -> float:
    """Return the target's sum of squares around its own mean in these rows."""
    return float(np.asarray(model.y)[rows].astype(float).var() * len(rows)) if len(rows) else 0


def are_pooled(model: Model, setups: list[Facts]) -> bool:
    """Whether these set-ups are compared by an R² that one of them takes over short windows."""
    is_plain_r2 = (model.scoring or default_scoring(model.estimator)) == "r2" and np.ndim(model.y) == 1
    if not is_plain_r2 or (model.routing and "sample_weight" in model.params):
        return False
    sizes = ([len(fold.test) for fold in facts.folds.usable] for facts in setups if facts.is_forward)
    if not any(len(each) > 1 and np.mean(each) < _SHORT for each in sizes):
        return False
    # A fold whose target is constant would weigh nothing, and its errors would be lost.
    return all(variation(model, fold.test) > 0 for facts in setups for fold in facts.folds.usable)
