from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.checks.data._time import no_time, time_severity
from cvaudit.data import Facts, TimeAxis
from cvaudit.data.spans import spell_span
from cvaudit.detect.autocorrelation import target_autocorrelation
from cvaudit.model import Finding, NotApplicable, NotChecked
from cvaudit.words import count


def check(facts: Facts) -> Results:
    if (time := facts.time) is None:
        yield no_time(facts)
    elif not facts.time_order:
        yield NO_FOLDS
    elif time.gap is None:
        yield from _suggested(facts, time)
    elif not time.gap_like_test:  # unlike-test speaks for that one
        yield from _declared(facts, time)


def _suggested(facts: Facts, time: TimeAxis) -> Results:
    data = facts.data
    if not facts.goes_forward:
        yield NotApplicable("No gap was declared, and the folds do not go forward.")
    elif time.like_test:
        return  # the test rows follow without a gap
    elif (correlation := data.once(target_autocorrelation, time)) is None:
        yield NotChecked("No gap was declared, and the series is too short to suggest one.")
    elif correlation.lag > 1 and min(order.distance(time, 0) for order in facts.time_order) < correlation.lag:
        end = "stays above 0.5 for" if correlation.fades else "is still above 0.5 after"
        yield Finding(
            "missing-gap",
            "note",
            f"The target's autocorrelation is {correlation.first:.2f} from one time to the next, and {end}"
            f" {count(correlation.lag, 'distinct time')}. Validation starts sooner than that after training.",
            "If the model will predict further ahead than the next step, leave a gap as long as that horizon;"
            f" {data.option('gap', str(correlation.lag))} covers that.",
            time.columns,
            {"autocorrelation": correlation.first, "suggested_gap": correlation.lag},
            cause="gap",
            subject=time.subject,
        )


def _declared(facts: Facts, time: TimeAxis) -> Results:
    if time.gap is None or not (short := facts.short_gaps(time)):
        return
    shortest = min(short)
    start = f"{spell_span(shortest)} after" if shortest > time.gap * 0 else "no later than"
    yield Finding(
        "missing-gap",
        time_severity(facts, time),
        f"Validation starts {start} the end of training, but {time.name} needs a gap of"
        f" {spell_span(time.gap)}."
        f" It is too short in {len(short):,} of {count(len(facts.time_order), 'fold')}.",
        "Leave the end of each training part out, measured in time and not in rows.",
        time.columns,
        {"required": spell_span(time.gap), "shortest": spell_span(shortest), "folds_affected": len(short)},
        cause="gap",
        subject=time.subject,
    )
