"""What library classes do, by qualified name and arguments. Source code and live objects ask alike."""

from collections.abc import Mapping
from functools import cache
from numbers import Integral
from typing import Any, Literal, NamedTuple, get_args

from cvaudit.knowledge.tables import table

Learns = Literal["resampling", "labels", "values", "unknown", "categories", "nothing"]  # the most first
Arguments = Mapping[str | int, Any]  # by name, and in source code also by position
UNKNOWN = object()  # an argument that is given, but whose value the code does not show
AUTO_STOPPING_ROWS = 10_000  # HistGradientBoosting stops early above this many

_ALIASES = {"optuna_integration": "optuna", "tensorflow": "keras", "tf_keras": "keras"}


class ClassName(NamedTuple):
    package: str
    name: str

    @staticmethod
    def of(kind: type) -> "ClassName":
        return ClassName(kind.__module__.partition(".")[0], kind.__name__)

    def is_among(self, role: str) -> bool:
        """Whether classes.toml lists it as one of the "holders", the "selectors" and so on."""
        return self.name in _package(self.package).get(role, ())


class InnerFolds(NamedTuple):
    """The folds that a class makes of its training rows."""

    cv: Any = None  # a number, "leave-one-out", or the splitter that it was given
    shuffles: bool = False
    partition: bool = False
    groups: bool = True
    built_in: bool = False


class Watching(NamedTuple):
    """How a library's models stop on rows that the caller holds out."""

    rows: tuple[str, ...] = ()
    decides: str = "last"
    settings: tuple[str, ...] = ()
    callbacks: tuple[str, ...] = ()
    unless: str = ""

    def stops(self, arguments: Arguments, callbacks: list[str]) -> bool:
        if any(_is_set(arguments.get(name)) for name in self.settings) or {*callbacks} & {*self.callbacks}:
            return True
        return bool(self.unless) and "**" not in arguments and _is_set(arguments.get(self.unless, True))


def _package(package: str) -> dict[str, Any]:
    found: dict[str, Any] = table("classes").get(package, {})
    return found


@cache
def _homes() -> dict[str, str]:
    """For each listed name, the first package that has it."""
    listed = ((package, facts) for package, facts in reversed(table("classes").items()))
    roles = (*get_args(Learns), "searches", "folds", "stops")
    return {name: package for package, facts in listed for role in roles for name in facts.get(role, ())}


def class_in_source(package: str, name: str) -> ClassName:
    """A name with no import, or from a package with no table, means the best known class of that name."""
    package = _ALIASES.get(package, package)
    return ClassName(package if _package(package) else _homes().get(name, package), name)


def _is_set(value: Any) -> bool:
    return not (value is None or (isinstance(value, Integral) and not value))


def _meets(value: Any, wanted: Any) -> bool:
    if wanted in ("given", "listed"):
        return _is_set(value) and not (wanted == "listed" and (value is UNKNOWN or isinstance(value, str)))
    return isinstance(value, str | Integral) and value == wanted


def strongest(*kinds: Learns) -> Learns:
    return min(kinds, key=get_args(Learns).index, default="nothing")


def what_it_learns(name: ClassName, arguments: Arguments) -> Learns | None:
    """Return None for a class that no table lists. A holder also learns what its steps do."""
    for rule in _package(name.package).get("unless", ()):
        given = {rule.get("first"): arguments.get(0), **arguments}
        if rule["class"] == name.name and all(_meets(given.get(k), v) for k, v in rule["when"].items()):
            learns: Learns = rule["learns"]
            return learns
    return next((kind for kind in get_args(Learns) if name.is_among(kind)), None)


def inner_folds(name: ClassName, arguments: Arguments) -> InnerFolds | None:
    """Return None if it makes no folds, or is not listed as making any."""
    facts = {} if name.is_among("searches") else _package(name.package).get("folds", {}).get(name.name)
    if facts is None or ("needs" in facts and arguments.get(facts["needs"]) is None):
        return None
    cv = facts.get("default", 5) if arguments.get("cv") is None else arguments["cv"]
    if (isinstance(cv, str) and cv == "prefit") or (isinstance(cv, Integral) and int(cv) < 2):
        return None
    folds = InnerFolds(cv, **{trait: facts[trait] for trait in InnerFolds._fields if trait in facts})
    # Without an ensemble, calibration is fitted on out-of-fold predictions.
    pooled = name.name == "CalibratedClassifierCV" and arguments.get("ensemble") is False
    return folds._replace(
        shuffles=folds.shuffles and arguments.get("shuffle") is not False, partition=folds.partition or pooled
    )


def stopping_argument(name: ClassName, arguments: Arguments, rows: int | None = None) -> str | None:
    """Return the argument by which it stops on a shuffled part of so many rows; None if it does not."""
    if (argument := _package(name.package).get("stops", {}).get(name.name)) is None:
        return None
    setting = arguments.get(argument, "auto" if name.name.startswith("Hist") else None)
    stops = (rows is None or rows > AUTO_STOPPING_ROWS) if setting == "auto" else _is_set(setting)
    return str(argument) if stops and arguments.get("validation_fraction", 0.1) is not None else None


@cache
def watching(package: str) -> Watching:
    """A model of no known package may be of any of them."""
    if facts := _package(package).get("watches"):
        return Watching(**facts)
    known = [Watching(**facts["watches"]) for facts in table("classes").values() if "watches" in facts]
    rows, settings, callbacks = (
        tuple(name for each in known for name in getattr(each, field))
        for field in ("rows", "settings", "callbacks")
    )
    return Watching(rows, "any", (*settings, "use_best_model"), callbacks)


def splitter_traits(name: ClassName) -> dict[str, Any] | None:
    """Return what splitters.toml says of a library's splitter; None for any other, a user's subclass too."""
    return table("splitters").get(name.name) if name.package in ("sklearn", "cvaudit") else None


def cv_arguments(package: str) -> list[str]:
    """Return the arguments of a booster's own `cv` function, in order."""
    return list(_package(package)["cv"])
