from cvaudit.checks.data import Results
from cvaudit.facts import Facts
from cvaudit.model import Finding


def check(facts: Facts) -> Results:
    folds = facts.folds
    if folds.unstable:
        yield Finding(
            "unstable-folds",
            "note",
            f"{folds.name} gives other folds on each call ({folds.unstable}). One draw was audited.",
            "Set random_state to an integer, so that scores can be repeated and compared.",
        )
    elif folds.one_shot and folds.taken:
        yield Finding(
            "unstable-folds",
            "note",
            "cv is a generator. It works once, and this audit has used it up.",
            "Pass the splitter itself, or list(splitter.split(X, y)).",
        )
