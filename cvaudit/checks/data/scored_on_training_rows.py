from cvaudit.checks.data import Results
from cvaudit.data import Facts
from cvaudit.model import Finding, NotChecked
from cvaudit.words import count

_TOO_FEW_TO_MATTER = 0.02  # of the scored rows
_SAID = {
    "fitted": (
        "The model was fitted on {rows} that it is scored on.",
        "Fit on the training part only. Refit on all rows after the scoring, if at all.",
    ),
    "carried": (
        "The model keeps what earlier fits taught it, and those had {rows} that it is scored on.",
        "Make a new model in each fold.",
    ),
    "blended": (
        "The score is for a mean of models, and one alone was fitted on {rows} that are scored.",
        "Predict each row only with the model whose fold held it out.",
    ),
}


def check(facts: Facts) -> Results:
    if facts.folds.watched is None:
        yield NotChecked("It needs source code: lint or run the script.", needs="code")
        return
    for reuse in facts.folds.watched.reuses:
        if reuse.how in _SAID:
            message, fix = _SAID[reuse.how]
            share = "all" if reuse.rows == reuse.scored_rows else f"{reuse.rows:,} of the"
            yield Finding(
                "scored-on-training-rows",
                "error" if reuse.rows >= _TOO_FEW_TO_MATTER * reuse.scored_rows else "note",
                message.format(rows=f"{share} {count(reuse.scored_rows, 'row')}"),
                fix,
                evidence={"rows": reuse.rows, "scored_rows": reuse.scored_rows},
                locations=[
                    reuse.fitted._replace(label="fitted here"),
                    reuse.scored._replace(label="scored here"),
                ],
                fixable_by_splitter=False,
            )
