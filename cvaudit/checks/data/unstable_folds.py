from cvaudit.checks.data import Results
from cvaudit.data import Facts
from cvaudit.data.watched import WatchedFolds
from cvaudit.model import Finding


def check(facts: Facts) -> Results:
    folds = facts.folds
    if isinstance(folds, WatchedFolds) and folds.rival:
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
            locations=[folds.rival._replace(label="one model's folds")],
        )
    elif folds.unstable:
        draw = "This run's draw" if isinstance(folds, WatchedFolds) else "One draw"
        yield Finding(
            "unstable-folds",
            "note",
            f"{folds.name} gives other folds on each call ({folds.unstable}). {draw} was audited.",
            "Set random_state to an integer, so that scores can be repeated and compared.",
        )
    elif folds.one_shot and folds.taken:
        yield Finding(
            "unstable-folds",
            "note",
            "cv is a generator. It works once, and this audit has used it up.",
            "Pass the splitter itself, or list(splitter.split(X, y)).",
        )
