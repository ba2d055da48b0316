"""Finds models that were scored on the same rows, but under different folds."""

from collections import defaultdict
from collections.abc import Hashable

from cvaudit.model import Location
from cvaudit.runtime.folds import folds_digest
from cvaudit.runtime.records import Split
from cvaudit.runtime.sketch import sketch

_SCORING_CALLS = ("cross_val_score", "cross_validate", "cross_val_predict")
_INCIDENTAL = ("random_state", "n_jobs", "verbose")


def question(split: Split) -> Hashable:
    """Return what is equal for two splits of the same rows, labels and groups."""
    return split.sketch.digest, *(
        (found := sketch(each)) and found.digest for each in (split.y, split.groups)
    )


def find_rivals(splits: list[Split]) -> dict[Split, Location]:
    """For one split of each unfair comparison, return where the other model was scored."""
    trials: dict[Hashable, dict[str, dict[bytes, Split]]] = defaultdict(lambda: defaultdict(dict))
    for split in splits:
        if split.call in _SCORING_CALLS and split.exhausted:
            asked = question(split), split.scoring if isinstance(split.scoring, str | None) else ""
            trials[asked][_model(split.estimator)].setdefault(folds_digest(split), split)
    rivals = {}
    for first, *others in (list(models.values()) for models in trials.values()):
        # Scoring one model under several splitters compares the splitters, which is fine.
        if other := next((folds for folds in others if folds.keys().isdisjoint(first)), None):
            rivals[next(iter(other.values()))] = next(iter(first.values())).location
    return rivals


def _model(estimator: object) -> str:
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    settings = {
        name: value if isinstance(value, int | float | str | None) else type(value).__name__
        for name, value in params.items()
        if not name.endswith(_INCIDENTAL)
    }
    return f"{type(estimator).__name__}{settings}"
