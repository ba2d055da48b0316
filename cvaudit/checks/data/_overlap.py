"""What the three rules about rows that belong together share."""

from typing import Any, NamedTuple

import numpy as np

from cvaudit.data import Entity, Facts
from cvaudit.model import Severity
from cvaudit.words import listing, percent


class Overlap(NamedTuple):
    rows: int  # validation rows whose entity is in training
    validated: int
    straddling: int  # entities on both sides of a fold
    entities: int
    folds: int
    side: str = "validation"

    @property
    def share(self) -> float:
        return self.rows / self.validated

    @property
    def opening(self) -> str:
        return f"{percent(self.share).capitalize()} of {self.side} rows"

    @property
    def evidence(self) -> dict[str, Any]:
        return {
            "share": self.share,
            "validation_rows": self.validated,
            "overlapping_rows": self.rows,
            "entities": self.entities,
            "straddling_entities": self.straddling,
            "folds_affected": self.folds,
        }


def count_overlap(facts: Facts, entity: Entity) -> Overlap:
    shared = facts.shared_rows(entity)
    straddling = np.zeros(entity.count, dtype=bool)
    for rows in shared:
        straddling[entity.codes[rows]] = True
    validated = sum(len(fold.test) for fold in facts.folds.usable)
    affected = sum(len(rows) > 0 for rows in shared)
    side = listing(fold.part for fold in facts.folds.usable) if facts.folds.is_fixed else "validation"
    return Overlap(sum(map(len, shared)), validated, int(straddling.sum()), entity.count, affected, side)


def severity_of(facts: Facts, entity: Entity, overlap: Overlap) -> Severity:
    """Forward folds over a panel answer a fair question, so a guess at the other one is only a note."""
    if entity.declared:
        return "error"
    return "note" if entity.is_guess and (facts.goes_forward or overlap.share < 0.02) else "warning"


FORWARD_OVER_KNOWN = (
    "These folds go forward in time, so the score holds for the future of known entities."
    " If the model will meet new ones, hold them out as well."
)
