from collections.abc import Iterator

from cvaudit.inputs.source.facts import CodeFacts, Training, spell
from cvaudit.inputs.source.holdouts import is_held_out
from cvaudit.inputs.source.rows import share
from cvaudit.model import Finding


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    for site, search in facts.best_scores:
        if search.site in reported or facts.comes_from_caller(search.sample.rows):
            continue
        reported.add(search.site)
        if _has_outer_evaluation(facts, search):
            continue
        name, features = spell(search.model, "search"), spell(search.sample.node, "X")
        yield Finding(
            "tuned-score-reported",
            "warning",
            f"best_score_ is the highest of many noisy scores, and no rows outside {name} judge its choice.",
            f"Report cross_val_score({name}, {features}, y), or score {name} on rows that it never saw.",
            locations=[facts.at(site, "reported here"), facts.at(search.site, "searched here")],
        )


def _has_outer_evaluation(facts: CodeFacts, search: Training) -> bool:
    nested = (split.estimator for split in facts.splits if split.kind == "cross-validation")
    parts = (part for estimator in nested if estimator for part in estimator.walk())
    if any((part.site, part.name) == (search.estimator.site, search.estimator.name) for part in parts):
        return True
    rows = search.sample.rows
    if any(is_held_out(each) and not share(each.sample.rows, rows) for each in facts.evaluations):
        return True
    # Rows that were set aside may be scored by code that the analysis cannot see into.
    return any(side.split for part in rows for side in part.sides)
