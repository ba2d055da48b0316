import numpy as np

from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.facts import Entity, Facts
from cvaudit.model import Finding, NotChecked
from cvaudit.words import percent


def check(facts: Facts) -> Results:
    if not facts.folds.usable:
        yield NO_FOLDS
    elif not facts.data.entities:
        yield NotChecked("No groups were declared.")
    else:
        yield from (
            _overlap(facts, entity) for entity in facts.data.entities if not facts.keeps_whole(entity)
        )


def _overlap(facts: Facts, entity: Entity) -> Finding:
    folds, shared = facts.folds, facts.shared_rows(entity)
    rows, validated = sum(map(len, shared)), sum(len(fold.test) for fold in folds.usable)
    straddling = np.zeros(entity.count, dtype=bool)
    for fold_rows in shared:
        straddling[entity.codes[fold_rows]] = True
    message = (
        f"{percent(rows / validated)} of validation rows have their {entity.name} in training"
        f" ({straddling.sum():,} of {entity.count:,} are on both sides of a fold)."
    )
    if folds.traits and not folds.traits.get("groups") and entity.declared:
        resolved = f"{folds.given_as} resolves to {folds.name}, which" if folds.given_as else folds.name
        message += f" {resolved} ignores groups."
    counterpart = "StratifiedGroupKFold" if folds.traits.get("stratifies") else "GroupKFold"
    return Finding(
        "group-overlap",
        "error",
        message,
        f"Keep each {entity.name} on one side, as {'LeaveOneGroupOut' if entity.count == 2 else counterpart}"
        " does, so that the score is about new ones.",
        entity.columns,
        {
            "share": rows / validated,
            "validation_rows": validated,
            "overlapping_rows": rows,
            "entities": entity.count,
            "straddling_entities": int(straddling.sum()),
            "folds_affected": sum(len(fold_rows) > 0 for fold_rows in shared),
        },
        covers=("groups-unused",),
    )
