from cvaudit.checks.data import Results
from cvaudit.facts import Facts
from cvaudit.model import Finding, NotChecked


def check(facts: Facts) -> Results:
    for step in facts.steps:
        if step.frozen and step.saw_these_rows:
            labels = step.learns == "labels"
            yield Finding(
                "fit-outside-folds",
                "error" if labels else "warning",
                f"{step.title} was fitted on these {facts.data.rows:,} rows beforehand and keeps that"
                f" state in every fold, so it has seen the validation {'labels' if labels else 'rows'}.",
                f"Put an unfitted {type(step.estimator).__name__} in the pipeline, for each fold to fit.",
                evidence={"step": step.name, "learns": step.learns},
                stays=True,
            )
        elif step.frozen:
            origin = (
                "could not be traced" if step.saw_these_rows is None else "is not from exactly these rows"
            )
            yield NotChecked(
                f"{step.title} keeps state that {origin}. It leaks if it was fitted on any of them."
            )
    if facts.data.origin != "run":
        yield NotChecked("What was done to the rows before the audit cannot be seen. Lint or run the script.")
