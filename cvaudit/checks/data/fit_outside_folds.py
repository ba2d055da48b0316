from cvaudit.checks.data import Results
from cvaudit.checks.data._traces import fitted_traces
from cvaudit.data import Facts, Step
from cvaudit.data.step import Outside
from cvaudit.model import Finding, NotChecked, Subject
from cvaudit.words import count, percent

_UNSEEN = {
    "table": "Preprocessing done before this file was saved cannot be checked. Lint or run the script.",
    "python": "Preprocessing done before this call cannot be checked. Lint or run the script.",
    "run": "Steps that were fitted before the block, or written by hand, cannot be seen.",
}


def check(facts: Facts) -> Results:
    for step in facts.steps:
        if step.outside:
            if step.learns == "unknown":
                yield NotChecked(
                    f"{step.title} was fitted on validation rows, and what it learns from them is not known."
                    " Fit it on the training rows only.",
                    location=step.outside.location,
                )
            elif step.learns != "resampling":
                yield _fitted_by_hand(facts, step, step.outside)
        elif step.frozen and step.saw_these_rows:
            labels = step.learns == "labels"
            yield Finding(
                "fit-outside-folds",
                "error" if labels else "warning",
                f"{step.title} was fitted on these {facts.data.rows:,} rows beforehand and keeps that"
                f" state in every fold, so it has seen the validation {'labels' if labels else 'rows'}.",
                f"Put an unfitted {type(step.estimator).__name__} in the pipeline, for each fold to fit.",
                evidence={"step": step.name, "learns": step.learns},
                fixable_by_splitter=False,
                subject=Subject("step", step.title),
            )
        elif step.frozen:
            origin = (
                "could not be traced" if step.saw_these_rows is None else "is not from exactly these rows"
            )
            yield NotChecked(
                f"{step.title} keeps state that {origin}. It leaks if it was fitted on any of them.",
                hides_a_fault=True,
            )
    if not any(step.saw_these_rows and step.learns in ("labels", "values") for step in facts.steps):
        yield from fitted_traces(facts)
    yield NotChecked(_UNSEEN[facts.data.origin], needs="code")


def _fitted_by_hand(facts: Facts, step: Step, outside: Outside) -> Finding:
    labels = step.learns == "labels"
    return Finding(
        "fit-outside-folds",
        "error" if labels else "warning",
        f"{step.title} was fitted on {count(outside.rows, 'row')}, including"
        f" {percent(outside.validation_share)} of the validation rows, so their"
        f" {'labels' if labels else 'values'} reach the model.",
        f"Split first, fit {step.title} on the training part, and only transform the rest."
        if facts.folds.total == 1
        else f"Put {step.title} and the model in one Pipeline, and give that the untransformed rows.",
        evidence={"step": step.title, "learns": step.learns, "validation_share": outside.validation_share},
        locations=[outside.location._replace(label="fitted here")],
        fixable_by_splitter=False,
        subject=Subject("step", step.title),
    )
