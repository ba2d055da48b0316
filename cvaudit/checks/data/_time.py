"""What the two rules about time share."""

from cvaudit.data import Facts, TimeAxis
from cvaudit.model import NotChecked, Severity


def no_time(facts: Facts) -> NotChecked:
    if doubt := facts.structure.doubt("time"):
        return doubt
    if "time" in facts.structure.waived:
        return NotChecked(f"{facts.data.option('time')} says that time does not matter.")
    if any(isinstance(relation.subject, TimeAxis) for relation in facts.structure.test_relations):
        return NotChecked("The test rows do not come later, so time does not matter.")
    return NotChecked("No time was declared, and neither a column nor the order of the rows looks like one.")


def time_severity(facts: Facts, time: TimeAxis) -> Severity:
    """Group folds over a panel answer a fair question, so a guess at the other one is only a note."""
    if time.declared:
        return "error"
    return "note" if time.is_guess and facts.holds_out_entities and not facts.goes_forward else "warning"
