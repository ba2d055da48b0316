"""What the tables say of a live estimator. Asking imports nothing, since a watched script must not notice."""

from typing import Any

from cvaudit.knowledge.classes import ClassName, Learns, strongest, what_it_learns


def parts(estimator: Any) -> list[Any]:
    """Return an estimator and those inside it."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return [estimator]
    inside = estimator.get_params().values()
    return [estimator, *(part for part in inside if hasattr(part, "fit") and not isinstance(part, type))]


def held_steps(estimator: Any) -> list[Any]:
    """Return the steps that a pipeline, a union or another holder fits."""
    if not ClassName.of(type(estimator)).is_among("holders"):
        return []
    found = list(estimator.get_params(deep=False).values())
    for value in found:
        found += value if isinstance(value, list | tuple) else ()
    return [step for step in found if hasattr(step, "fit")]


def listed_learning(estimator: Any) -> Learns | None:
    """Return None if only an experiment can tell."""
    own = what_it_learns(ClassName.of(type(estimator)), getattr(estimator, "__dict__", {}))
    if own is None and hasattr(estimator, "fit_resample"):
        return "resampling"
    if own is None and hasattr(estimator, "predict") and not hasattr(estimator, "transform"):
        return "labels"
    kinds = [own, *map(listed_learning, held_steps(estimator))]
    known = strongest(*filter(None, kinds))
    return known if known in ("labels", "resampling") or None not in kinds else None
