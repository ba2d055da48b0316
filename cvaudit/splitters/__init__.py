"""The splitters that scikit-learn lacks."""

from cvaudit.splitters.continuous import (
    ContinuousStratifiedGroupKFold,
    ContinuousStratifiedKFold,
    RepeatedContinuousStratifiedGroupKFold,
    RepeatedContinuousStratifiedKFold,
)
from cvaudit.splitters.fixed import FixedSplit
from cvaudit.splitters.forward import ForwardSplit
from cvaudit.splitters.spatial import SpatialSplit

__all__ = [
    "ContinuousStratifiedGroupKFold",
    "ContinuousStratifiedKFold",
    "FixedSplit",
    "ForwardSplit",
    "RepeatedContinuousStratifiedGroupKFold",
    "RepeatedContinuousStratifiedKFold",
    "SpatialSplit",
]
