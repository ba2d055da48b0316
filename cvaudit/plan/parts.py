"""The tables that a script calls its training and test parts, for when no model is seen to use them."""

import re

from cvaudit.plan.steps import Fit, Step, Use
from cvaudit.static.facts import Site

_ROLES = {"train": "train", "test": "test", "val": "test", "valid": "test"}
_PART = re.compile(
    rf"(?:([xy])|df|data)?_?({'|'.join(_ROLES)})(?:ing)?_?(?:([xy])|df|data|set)?", re.IGNORECASE
)


class NamedParts:
    def __init__(self) -> None:
        self._steps: dict[tuple[str, str], Step] = {}
        self._place: tuple[Site, dict[str, Step]] | None = None

    def note(self, name: str, step: Step) -> bool:
        """Return whether it is the first part of its kind."""
        if not (step.has_table and (found := _PART.fullmatch(name))):
            return False
        key = (found[1] or found[3] or "table").lower(), _ROLES[found[2].lower()]
        return self._steps.setdefault(key, step) is step

    def are_complete_at(self, site: Site, variables: dict[str, Step]) -> None:
        self._place = site, variables

    def uses(self) -> list[Use]:
        found = self._steps.get
        for kind in ("x", "table"):
            if (train := found((kind, "train"))) and self._place:
                use = Use(
                    Fit(self._place[0], None, train, found(("y", "train")), self._place[1]),
                    found((kind, "test")),
                )
                use.truth = found(("y", "test"))
                return [use]
        return []
