import pandas as pd

from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.facts import Facts, TimeAxis
from cvaudit.facts.setup import Order
from cvaudit.model import Finding, NotChecked
from cvaudit.splitters.spans import spell_span
from cvaudit.words import count


def check(facts: Facts) -> Results:
    time = facts.data.time
    if time is None or time.gap is None:
        yield NotChecked("No gap was declared.")
        return
    if not facts.time_order:
        yield NO_FOLDS
        return
    short = [distance for order in facts.time_order if (distance := _distance(time, order)) < time.gap]
    if not short:
        return
    shortest = min(short)
    start = f"{spell_span(shortest)} after" if shortest > time.gap * 0 else "no later than"
    yield Finding(
        "missing-gap",
        "error",
        f"Validation starts {start} the end of training, but {time.name} needs a gap of"
        f" {spell_span(time.gap)}."
        f" It is too short in {len(short):,} of {count(len(facts.time_order), 'fold')}.",
        "Leave the end of each training part out, measured in time and not in rows.",
        time.columns,
        {"required": spell_span(time.gap), "shortest": spell_span(shortest), "folds_affected": len(short)},
        cause="gap",
    )


def _distance(time: TimeAxis, order: Order) -> pd.Timedelta | int:
    first, last = order.first_validation_row, order.last_training_row
    if isinstance(time.gap, int) or time.dates is None:
        return int(time.ranks[first] - time.ranks[last])
    return time.dates.iloc[first] - time.dates.iloc[last]
