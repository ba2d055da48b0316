from cvaudit.checks.data import Results
from cvaudit.data import Facts
from cvaudit.estimators.inner import is_search
from cvaudit.model import Finding, NotChecked, Subject


def check(facts: Facts) -> Results:
    if not is_search(facts.estimator):
        yield NotChecked(
            "Whether a search chose this model shows only in code. Lint or run the script.", needs="code"
        )
    elif facts.folds.assumed:
        # Outer folds were assumed, so there may be none. Which score is reported shows only in code.
        yield Finding(
            "tuned-score-reported",
            "note",
            f"{type(facts.estimator).__name__} was given with no outer splitter. Its best_score_ is the"
            " highest of several noisy scores, so it is too high on average.",
            "Report the score from cross-validating the search itself, not best_score_.",
            fixable_by_splitter=False,
            subject=Subject("tuning"),
        )
