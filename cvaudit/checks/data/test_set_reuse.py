from cvaudit.checks.data import Results
from cvaudit.data import Facts
from cvaudit.model import Finding, NotChecked
from cvaudit.words import count


def check(facts: Facts) -> Results:
    for reuse in facts.folds.watched.reuses if facts.folds.watched else ():
        if reuse.how in ("stopped", "stopped a trial"):
            yield Finding(
                "test-set-reuse",
                "warning" if reuse.how == "stopped" else "note",
                f"The same {count(reuse.rows, 'row')} choose the stopping round and give the score,"
                " which is therefore too good.",
                "Stop on a validation part of the training rows. Score the model once.",
                evidence={"chooses": "the stopping round"},
                locations=[
                    reuse.fitted._replace(label="chosen here"),
                    reuse.scored._replace(label="scored here"),
                ],
                fixable_by_splitter=False,
            )
    # No run shows which of several scores the script goes by.
    yield NotChecked("It needs source code: lint or run the script.", needs="code")
