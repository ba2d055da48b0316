"""What only a run can tell about folds."""

from dataclasses import dataclass

from cvaudit.data.folds import Folds
from cvaudit.model import Location


@dataclass(eq=False)
class WatchedFolds(Folds):
    """The very folds that a script got."""

    rival: Location | None = None  # where another model was scored on the same rows, under other folds
