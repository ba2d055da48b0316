"""Reads any library's call to train a model into one form."""

from typing import Any, NamedTuple

from cvaudit.knowledge.classes import ClassName, watching

_EARLIER_MODEL = ("init_model", "xgb_model")


class FitCall(NamedTuple):
    estimator: Any  # None for a booster's own `train`, which returns the model
    X: Any  # or a booster's matrix, which holds the labels too
    y: Any
    watched: list[tuple[Any, Any, bool]]  # rows, labels, and whether they decide when the training stops
    continues: Any  # the model whose state it starts from


def estimator_call(estimator: Any, method: str, X: Any, y: Any, options: dict[str, Any]) -> FitCall:
    model = last_step(estimator)
    name, settings = ClassName.of(type(model)), settings_of(model)
    settings |= {key.rpartition("__")[2]: value for key, value in options.items()}
    keeps = method == "partial_fit" or (settings.get("warm_start") is True and name.is_among("grows"))
    return _call(name.package, estimator, X, y, settings, estimator if keeps else None)


def native_call(package: str, given: dict[str, Any]) -> FitCall:
    passed = {name: value for name, value in given.items() if value is not None}
    return _call(package, None, training_matrix(given), None, dict(given.get("params") or {}) | passed, None)


def training_matrix(given: dict[str, Any]) -> Any:
    return next((given[n] for n in ("train_set", "dtrain", "pool") if given.get(n) is not None), None)


def last_step(estimator: Any) -> Any:
    steps = getattr(estimator, "__dict__", {}).get("steps")
    if isinstance(steps, list) and steps and isinstance(steps[-1], tuple):
        return last_step(steps[-1][-1])
    return estimator


def settings_of(model: Any) -> dict[str, Any]:
    """Return a model's arguments, without running any code of the script's."""
    state = dict(getattr(model, "__dict__", {}))
    # Where the boosters keep those that are no attributes.
    held = (state.get(name) for name in ("_init_params", "_other_params", "kwargs"))
    return state | {key: value for each in held if isinstance(each, dict) for key, value in each.items()}


def _call(package: str, estimator: Any, X: Any, y: Any, settings: dict[Any, Any], kept: Any) -> FitCall:
    rules = watching(package)
    callbacks = settings.get("callbacks")
    kinds = [type(each).__name__.lower() for each in callbacks] if isinstance(callbacks, list | tuple) else []
    named = [name for name in rules.callbacks if any(name.lower().replace("_", "") in k for k in kinds)]
    stops = rules.stops(settings, named)
    sets = [pair for name in rules.rows if settings.get(name) is not None for pair in _sets(name, settings)]
    watched = [
        (*pair, stops and (rules.decides == "any" or number == len(sets)))
        for number, pair in enumerate(sets, start=1)
    ]
    earlier = next((settings[name] for name in _EARLIER_MODEL if settings.get(name) is not None), kept)
    return FitCall(estimator, X, y, watched, earlier)


def _sets(name: str, settings: dict[str, Any]) -> list[tuple[Any, Any]]:
    """A set is a pair of rows and labels, a matrix, or a matrix and its name."""
    given = settings[name]
    if name == "eval_X":
        labels = settings.get("eval_y")
        return list(zip(given, labels or (), strict=False)) if isinstance(given, tuple) else [(given, labels)]
    is_one = not isinstance(given, list | tuple) or (len(given) == 2 and hasattr(given[0], "__array__"))
    pairs = (
        each if isinstance(each, list | tuple) else (each, None) for each in ([given] if is_one else given)
    )
    return [(X, None if isinstance(y, str) else y) for X, y, *_ in pairs]
