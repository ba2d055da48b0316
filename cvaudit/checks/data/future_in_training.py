from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.checks.data._possible import possible_time
from cvaudit.checks.data._time import no_time, time_severity
from cvaudit.data import Facts
from cvaudit.model import Finding, NotChecked
from cvaudit.words import count, percent

_FEWEST_TIES = 0.02  # of the validation rows; fewer hardly move a score


def check(facts: Facts) -> Results:
    data = facts.data
    if (time := facts.time) is None:
        yield next(possible_time(facts, "future-in-training"), None) or no_time(facts)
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
    is_hold_out = facts.folds.total == 1 and not worst.fold.part
    where = "" if is_hold_out else f" in {len(faulty):,} of {count(len(facts.time_order), 'fold')}"
    if later:
        message = (
            f"{percent((later + tied) / trained).capitalize()} of training rows come"
            f" {'no earlier' if tied else 'later'} in {time.name} than the"
            f" start of their validation part{where and ','}{where}."
            f" {'The split' if is_hold_out else worst.fold.name} validates from"
            f" {time.at(worst.first_validation_row)} and trains up to {time.at(worst.last_training_row)}."
        )
        if facts.folds.is_forward_by_row:
            message += " The splitter goes by position, and the rows are not in time order."
        fix = "Train only on rows that come before the validation rows."
    else:
        message = (
            f"The cut falls inside one {time.name}{where}: validation starts at a time that it shares"
            f" with {count(tied, 'training row')}, such as {time.at(worst.first_validation_row)}."
        )
        fix = "Cut between distinct times, not at a row position."
    severity = time_severity(facts, time)
    if time.like_test:
        message += " The test rows all come later."
    elif not time.declared:
        message += f" Time was taken from {time.title}: {time.evidence}."
        confirm = f"Confirm it with {data.option('time', time.name)}; if" if time.columns else "If"
        fix += f" {confirm} the model will not predict later rows, pass {data.option('time')}."
    if severity == "note":
        fix = (
            "These folds hold out entities, so the score holds for unseen ones in the same period."
            " If the model will predict later rows, go forward in time as well."
        )
    validated = sum(len(order.fold.test) for order in facts.time_order)
    is_slight = not (later or time.declared) and tied < _FEWEST_TIES * validated
    yield Finding(
        "future-in-training",
        "note" if is_slight else severity,
        message,
        fix,
        time.columns,
        {"share": later / trained, "later_rows": later, "tied_rows": tied, "folds_affected": len(faulty)},
        covers=("gap", "drift"),
        subject=time.subject,
    )
