"""The splitters that scikit-learn lacks."""

from cvaudit.splitters.continuous import (
    ContinuousStratifiedGroupKFold,
    ContinuousStratifiedKFold,
    RepeatedContinuousStratifiedGroupKFold,
    RepeatedContinuousStratifiedKFold,
)
from cvaudit.splitters.forward import ForwardSplit

__all__ = [
    "ContinuousStratifiedGroupKFold",
    "ContinuousStratifiedKFold",
    "ForwardSplit",
    "RepeatedContinuousStratifiedGroupKFold",
    "RepeatedContinuousStratifiedKFold",
]
