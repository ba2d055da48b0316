"""Finds the steps that were fitted on rows which later validate."""

from collections.abc import Iterator

import numpy as np

from cvaudit.data import Array, Fold, Step
from cvaudit.data.step import Outside
from cvaudit.runtime.lineage import Ancestor, Lineage
from cvaudit.runtime.records import Application, Fit

# Fewer could be rows that two tables have in common by chance.
_LEAST_SHARE = 0.2


def outside_step(fit: Fit, seen: Array, folds: list[Fold]) -> Step | None:
    """`seen` marks the rows that the step was fitted on."""
    shares = [float(seen[fold.test].mean()) for fold in folds]
    if max(shares, default=0) < _LEAST_SHARE or fit.learns in ("nothing", "categories"):
        return None
    outside = Outside(fit.location, fit.source.rows, float(np.mean(shares)))
    return Step("", fit.estimator, fit.learns, frozen=True, saw_these_rows=True, outside=outside)


def earlier_steps(
    ancestors: list[Ancestor], folds: list[Fold], lineage: Lineage
) -> Iterator[tuple[Application, Step]]:
    for ancestor in reversed(ancestors):
        step = ancestor.application
        seen = np.ones(len(ancestor.rows), dtype=bool) if step.resamples else lineage.seen_by_fit(ancestor)
        if step.fit and (found := outside_step(step.fit, seen, folds)):
            yield step, found
