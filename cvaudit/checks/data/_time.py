"""What the two rules about time share."""

from cvaudit.data import Facts, TimeAxis
from cvaudit.model import NotApplicable, NotChecked, Severity


def no_time(facts: Facts) -> NotChecked | NotApplicable:
    if doubt := facts.structure.doubt("time"):
        return doubt._replace(hides_a_fault=True)
    if "time" in facts.structure.waived:
        return NotApplicable(f"{facts.data.option('time')} says that time does not matter.")
    if any(isinstance(relation.subject, TimeAxis) for relation in facts.structure.test_relations):
        return NotApplicable("The test rows do not come later, so time does not matter.")
    return NotApplicable(
        "No time was declared, and neither a column nor the order of the rows looks like one."
    )


def time_severity(facts: Facts, time: TimeAxis) -> Severity:
    """Group folds over a panel answer a fair question, so a guess at the other one is only a note."""
    if time.declared:
        return "error"
    is_about_time = facts.goes_forward or facts.folds.is_forward_by_row
    return "note" if time.is_guess and facts.holds_out_entities and not is_about_time else "warning"
