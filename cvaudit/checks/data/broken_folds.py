from cvaudit.checks.data import Results
from cvaudit.data import Facts
from cvaudit.estimators.inner import refusal
from cvaudit.model import Finding
from cvaudit.words import count, numbered


def check(facts: Facts) -> Results:
    folds = facts.folds
    if refused := refusal(facts):
        why, remedy = refused
        message = f"cross_val_score refuses this call: {why}."
        yield Finding(
            "broken-folds",
            "error",
            message,
            f"Pass {remedy}.",
            cause="refused-call",
            fixable_by_splitter=False,
        )
    if folds.failure or not folds.taken:
        why = f"fails on these rows ({folds.failure})" if folds.failure else "gives no folds"
        used_up = " A generator is empty the second time." if folds.one_shot else ""
        yield Finding(
            "broken-folds",
            "error",
            f"The splitter {why}.{used_up}",
            "Use a splitter, and a number of folds, that the rows allow.",
            cause="splitter-fails",
        )
    elif broken := [fold for fold in folds.taken if fold.fault]:
        first, others = broken[0], [fold.number for fold in broken[1:]]
        also = f" Also broken: {numbered('fold', others)}." if others else ""
        fewest = min((entity.count for entity in facts.entities), default=folds.total)
        yield Finding(
            "broken-folds",
            "error",
            f"Fold {first.number} has {first.fault}.{also}",
            f"Use at most {count(min(fewest, folds.total - 1), 'fold')}."
            if folds.traits.get("groups") and folds.total > 2
            else "Give each fold two non-empty, disjoint lists of row positions, not index labels.",
            evidence={"folds": [fold.number for fold in broken]},
        )
