"""What library functions and methods do to rows, from calls.toml."""

import re

from cvaudit.knowledge.classes import Arguments, ClassName, Learns, what_it_learns
from cvaudit.knowledge.tables import table


def _by_member(groups: dict[str, list[str]]) -> dict[str, str]:
    return {member: group for group, members in groups.items() for member in members}


_CALLS = table("calls")
_FUNCTIONS = _by_member(_CALLS["functions"])

PACKAGES = frozenset([*_CALLS["packages"], *table("classes")])
DESCRIBED_PACKAGES = frozenset(table("classes"))
USUAL_ALIASES: dict[str, str] = _CALLS["usual_aliases"]
METHODS = _by_member(_CALLS["methods"])
STATISTICS = _by_member(_CALLS["statistics"])
TABLE_READERS: dict[str, list[str]] = _CALLS["table_readers"]
READER_STARTS = tuple(_CALLS["patterns"]["reader_starts"])
METRIC_ENDINGS = tuple(_CALLS["patterns"]["metric_endings"])
MODEL_ENDINGS = tuple(_CALLS["patterns"]["model_endings"])
STEP_ENDINGS = tuple(_CALLS["patterns"]["step_endings"])
DATASET_ENDINGS = tuple(_CALLS["patterns"]["dataset_endings"])
NETWORKS = re.compile(_CALLS["patterns"]["networks"])
NETWORK_BASES = frozenset(_CALLS["patterns"]["network_bases"])
NETWORK_WRAPPERS = frozenset(_CALLS["patterns"]["network_wrappers"])
NETWORK_METHODS = _by_member(_CALLS["network_methods"])
REPORTING = frozenset(_CALLS["patterns"]["reporting"])
PICKS_ROWS = frozenset(_CALLS["patterns"]["picks_rows"])
ALSO_METHODS = frozenset(_CALLS["patterns"]["also_methods"])
ALSO_LOCAL_NAMES = frozenset(_CALLS["patterns"]["also_local_names"])
SPLITTERS: dict[str, dict[str, object]] = table("splitters")


def step_learning(name: ClassName, arguments: Arguments) -> Learns | None:
    """Source code allows no experiment, so a class that no table lists is judged by the end of its name."""
    return what_it_learns(name, arguments) or ("values" if name.name.endswith(STEP_ENDINGS) else None)


def function_role(package: str, name: str) -> str | None:
    return _FUNCTIONS.get(f"{package}.{name}") or _FUNCTIONS.get(name)


def is_known(package: str, name: str) -> bool:
    return bool(function_role(package, name)) or name in SPLITTERS or name.endswith(METRIC_ENDINGS)
