"""Reduces the rows and folds to the few numbers that the report draws."""

import numpy as np

from cvaudit.facts import Facts
from cvaudit.model import Finding
from cvaudit.pictures.result import FoldRow, Pictures, StepRow

_CELLS, _MOST_FOLDS = 100, 10


def draw(proposed: Facts, recommended: Facts | None, findings: list[Finding]) -> Pictures:
    steps = [StepRow(step.title, step.learns, not step.frozen) for step in proposed.steps]
    return Pictures(_fold_rows(proposed), _fold_rows(recommended) if recommended else [], steps)


def _fold_rows(facts: Facts) -> list[FoldRow]:
    rows = facts.data.rows
    cells = min(_CELLS, rows)
    cell_of = np.arange(rows) * cells // rows
    sizes = np.bincount(cell_of)
    return [
        FoldRow(fold.number, *((side / sizes).tolist() for side in reversed(fold.counts(cell_of, sizes))))
        for fold in facts.folds.usable[:_MOST_FOLDS]
    ]
