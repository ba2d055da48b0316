from cvaudit.checks.data import Results
from cvaudit.data import Facts
from cvaudit.model import Finding, Subject


def check(facts: Facts) -> Results:
    folds = facts.folds
    if folds.watched and folds.watched.rival:
        why = (
            f"{folds.name} gives new ones on each call"
            if folds.unstable
            else "their splitters or seeds differ"
        )
        yield Finding(
            "unstable-folds",
            "warning",
            f"Models are compared on different folds, because {why}. Part of the difference is luck.",
            "Make one splitter with an integer random_state, and give it to every model.",
            locations=[folds.watched.rival._replace(label="one model's folds")],
            subject=Subject("splitter"),
        )
    elif folds.unstable:
        draw = "This run's draw" if folds.watched else "One draw"
        yield Finding(
            "unstable-folds",
            "note",
            f"{folds.name} gives other folds on each call ({folds.unstable}). {draw} was audited.",
            "Set random_state to an integer, so that scores can be repeated and compared.",
            subject=Subject("splitter"),
        )
    elif folds.one_shot and folds.taken:
        yield Finding(
            "unstable-folds",
            "note",
            "cv is a generator. It works once, and this audit has used it up.",
            "Pass the splitter itself, or list(splitter.split(X, y)).",
            subject=Subject("splitter"),
        )
