from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.facts import Facts
from cvaudit.model import Finding, NotChecked
from cvaudit.words import count, percent


def check(facts: Facts) -> Results:
    if (time := facts.data.time) is None:
        yield NotChecked("No time was declared.")
        return
    if not facts.time_order:
        yield NotChecked("No fold has times on both sides.") if facts.folds.usable else NO_FOLDS
        return
    faulty = [order for order in facts.time_order if order.later or order.tied]
    if not faulty:
        return
    trained = sum(order.training_rows for order in facts.time_order)
    later, tied = sum(order.later for order in faulty), sum(order.tied for order in faulty)
    worst = max(faulty, key=lambda order: order.later + order.tied)
    where = f"{len(faulty):,} of {count(len(facts.time_order), 'fold')}"
    if later:
        message = (
            f"{percent(later / trained)} of training rows come later in {time.name} than the start of their"
            f" validation part, in {where}. Fold {worst.fold.number} validates from"
            f" {time.at(worst.first_validation_row)} and trains up to {time.at(worst.last_training_row)}."
        )
        if facts.folds.is_forward_by_row:
            message += " The splitter goes by position, and the rows are not in time order."
        fix = "Train only on what comes before the validation part, as the model must in use."
    else:
        message = (
            f"The cut falls inside one {time.name} in {where}: validation starts at a time that it shares"
            f" with {count(tied, 'training row')}, such as {time.at(worst.first_validation_row)}."
        )
        fix = "Cut between distinct times, not at a row position."
    yield Finding(
        "future-in-training",
        "error",
        message,
        fix,
        time.columns,
        {"share": later / trained, "later_rows": later, "tied_rows": tied, "folds_affected": len(faulty)},
        covers=("gap", "drift"),
    )
