from collections.abc import Iterator

from cvaudit.inputs.source import library
from cvaudit.inputs.source.facts import CodeFacts, Site, Training, spell
from cvaudit.inputs.source.holdouts import is_held_out
from cvaudit.inputs.source.rows import share, sides_of
from cvaudit.model import Finding


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported: set[Site] = set()
    for site, search in facts.best_scores:
        if {site, search.site} & reported or facts.comes_from_caller(search.sample.rows):
            continue
        if _has_outer_evaluation(facts, search):
            continue
        reported |= {site, search.site}
        name, features = spell(search.model, "search"), spell(search.sample.node, "X")
        yield Finding(
            "tuned-score-reported",
            "warning",
            f"best_score_ is the highest of many noisy scores, and no rows outside {name} judge its choice.",
            f"Report cross_val_score({name}, {features}, y), or score {name} on rows that it never saw.",
            locations=[facts.at(site, "reported here"), facts.at(search.site, "searched here")],
        )


def _has_outer_evaluation(facts: CodeFacts, search: Training) -> bool:
    rows = search.sample.rows
    for split in facts.splits:
        nested = split.estimator.walk() if split.estimator and split.kind == "cross-validation" else []
        if any(part.name in library.SEARCHES for part in nested) and share(split.sample.rows, rows):
            return True
    judged = (each.sample.rows for each in facts.evaluations if is_held_out(each))
    if any(not share(other, rows) and not facts.comes_from_caller(other) for other in judged):
        return True
    # Rows that were set aside may be scored by code that the analysis cannot see into.
    return any(side.split or side.is_partition for side in sides_of(rows))
