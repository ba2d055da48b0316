from cvaudit.checks.data import Results
from cvaudit.checks.data._traces import resampling_traces
from cvaudit.data import Facts
from cvaudit.model import Finding, Subject
from cvaudit.words import count


def check(facts: Facts) -> Results:
    samplers = [(step, step.outside) for step in facts.steps if step.outside and step.learns == "resampling"]
    for step, outside in samplers:
        yield Finding(
            "resample-before-split",
            "error",
            f"{step.title} resampled {count(outside.rows, 'row')} before the split, so validation is"
            " resampled too: it may hold copies of training rows, and its class balance is not the real one.",
            "Split first, and resample the training part only."
            if facts.folds.total == 1
            else f"Split the original rows, with {step.title} and the model in an imblearn Pipeline.",
            evidence={"sampler": step.title},
            locations=[outside.location._replace(label="resampled here")],
            fixable_by_splitter=False,
            subject=Subject("step", step.title),
        )
    if not samplers:
        yield from resampling_traces(facts)
