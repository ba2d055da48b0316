from collections.abc import Iterator
from functools import cache, partial

from cvaudit.model import Finding, Subject
from cvaudit.static.facts import CodeFacts, Site, spell
from cvaudit.static.rows import Rows, share, sides_of


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported: set[Site] = set()
    has_outer_evaluation = cache(partial(_has_outer_evaluation, facts))
    for site, search in facts.best_scores:
        rows = search.sample.rows
        if {site, search.site} & reported or facts.comes_from_caller(rows) or has_outer_evaluation(rows):
            continue
        reported |= {site, search.site}
        name, features = spell(search.model, "search"), spell(search.sample.node, "X")
        yield Finding(
            "tuned-score-reported",
            "warning",
            f"best_score_ is the highest of many noisy scores, and no rows outside {name} judge its choice.",
            f"Report cross_val_score({name}, {features}, y), or score {name} on rows that it never saw.",
            locations=[facts.at(site, "reported here"), facts.at(search.site, "searched here")],
            subject=Subject("tuning"),
        )


def _has_outer_evaluation(facts: CodeFacts, rows: Rows) -> bool:
    # Rows that were set aside may be scored by code that the analysis cannot see into.
    if any(side.split or side.is_partition for side in sides_of(rows)):
        return True
    for split in facts.splits:
        nested = split.estimator.walk() if split.estimator and split.kind == "cross-validation" else []
        if any(part.of.is_among("searches") for part in nested) and share(split.sample.rows, rows):
            return True
    judged = (each.sample.rows for each in facts.judged)
    return any(not share(other, rows) and not facts.comes_from_caller(other) for other in judged)
