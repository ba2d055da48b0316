"""Looks names up in the tables of library knowledge under rules/."""

from cvaudit.knowledge.tables import table


def _by_member(groups: dict[str, list[str]]) -> dict[str, str]:
    return {member: group for group, members in groups.items() for member in members}


_CALLS, _STEPS, _MODELS = table("calls"), table("steps"), table("models")
_STEP_KINDS = _by_member(
    {kind: _STEPS[kind] for kind in ("labels", "values", "categories", "nothing", "resampling", "composite")}
)
_FUNCTIONS = _by_member(_CALLS["functions"])
_VALUE_ENDINGS = tuple(_STEPS["value_endings"])

PACKAGES = frozenset(_CALLS["packages"])
USUAL_ALIASES: dict[str, str] = _CALLS["usual_aliases"]
METHODS = _by_member(_CALLS["methods"])
STATISTICS = _by_member(_CALLS["statistics"])
READER_STARTS = tuple(_CALLS["patterns"]["reader_starts"])
METRIC_ENDINGS = tuple(_CALLS["patterns"]["metric_endings"])
MODEL_ENDINGS = tuple(_CALLS["patterns"]["model_endings"])
SPLITTERS: dict[str, dict[str, object]] = table("splitters")
SELECTORS = frozenset(_STEPS["selectors"])
ALSO_MODELS = frozenset(_STEPS["also_models"])
CLUSTERERS = frozenset(_STEPS["clusterers"])
SEARCHES = frozenset(_MODELS["searches"])
INNER_FOLDS = frozenset(_MODELS["inner_folds"])
EARLY_STOPPING: dict[str, str] = _MODELS["early_stopping"]
WATCHING: dict[str, list[str]] = _MODELS["watching"]


def step_kind(name: str) -> str | None:
    """Return what a class learns when it is fitted, or None if it is not a known step."""
    if name in _STEP_KINDS or name.endswith(MODEL_ENDINGS):
        return _STEP_KINDS.get(name)
    return "labels" if name in SELECTORS else "values" if name.endswith(_VALUE_ENDINGS) else None


def function_role(package: str, name: str) -> str | None:
    return _FUNCTIONS.get(f"{package}.{name}") or _FUNCTIONS.get(name)


def is_known(package: str, name: str) -> bool:
    return bool(function_role(package, name)) or name in SPLITTERS or name.endswith(METRIC_ENDINGS)
