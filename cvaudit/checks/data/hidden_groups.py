import numpy as np

from cvaudit.checks.data import NO_FOLDS, RESAMPLED, Results
from cvaudit.checks.data._overlap import FORWARD_OVER_KNOWN, count_overlap, severity_of
from cvaudit.checks.data._possible import possible_groups
from cvaudit.data import Entity, Facts
from cvaudit.infer.hidden import BLOCK
from cvaudit.infer.neighbours import FEWEST_ROWS
from cvaudit.model import Finding, NotApplicable, NotChecked, covered_by


def check(facts: Facts) -> Results:
    data = facts.data
    entity = next((entity for entity in facts.entities if entity.kind == "hidden"), None)
    if not facts.folds.usable:
        yield NO_FOLDS
    elif facts.was_resampled:
        yield RESAMPLED
    elif entity is None:
        asked = list(possible_groups(facts, "hidden-groups", "hidden"))
        yield from asked or filter(None, [facts.structure.doubt() or _not_searched(facts)])
    elif not (facts.keeps_whole(entity) or _holds_out_stretches(facts, entity)):
        overlap = count_overlap(facts, entity)
        fix = (
            "Find the id of the source, such as the patient or the recording, and hold that out. Until then,"
            " the recommended snippet rebuilds the groups from the features. If the model will only meet"
            f" these same sources, pass {data.option('groups')}."
        )
        yield Finding(
            "hidden-groups",
            severity_of(facts, entity, overlap),
            f"The rows seem to come from sources that no column names: {entity.evidence}. {overlap.opening}"
            f" have a row of their group in training ({entity.count:,} groups were recovered).",
            FORWARD_OVER_KNOWN if facts.goes_forward else fix,
            entity.related,
            overlap.evidence,
            cause="clusters",
            subject=entity.subject,
        )


def _holds_out_stretches(facts: Facts, entity: Entity) -> bool:
    """Blocks only stand for rows that are adjacent, and folds of adjacent rows are blocks as good."""
    return entity.name == BLOCK and all(
        np.ptp(fold.test) + 1 == len(fold.test) for fold in facts.folds.usable
    )


def _not_searched(facts: Facts) -> NotChecked | NotApplicable | None:
    data = facts.data
    if any(entity.columns and entity.repeats for entity in facts.entities):
        return covered_by("group-overlap")
    if facts.structure.copies in facts.entities:
        return NotChecked("Copies of rows would hide any other groups. Remove them and audit again.")
    if "groups" in facts.structure.waived:
        return NotApplicable(f"{data.option('groups')} says that groups do not matter.")
    if data.rows < FEWEST_ROWS or not data.table.number_names.intersection(data.features):
        return NotChecked(f"It needs dense numeric features and at least {FEWEST_ROWS} rows.")
    return None
