from collections.abc import Iterator
from functools import cache, partial

from cvaudit.checks.code._shared import is_called_a_score, searches_behind
from cvaudit.model import Finding, Subject
from cvaudit.static.facts import BestScore, CodeFacts, Site, spell
from cvaudit.static.rows import ORDER, Rows, share, sides_of


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported: set[Site] = set()
    has_outer_evaluation = cache(partial(_has_outer_evaluation, facts))
    for site, spelled, search in (*facts.best_scores, *_scored_again(facts)):
        rows = search.sample.rows
        if {site, search.site} & reported or facts.comes_from_caller(rows) or has_outer_evaluation(rows):
            continue
        reported |= {site, search.site}
        name, features = spell(search.model, "the search"), spell(search.sample.node, "X")
        nested = (
            f"Report cross_val_score({name}, {features}, y), or score {name}"
            if search.model
            else "Score the best settings"
        )
        yield Finding(
            "tuned-score-reported",
            "warning" if search.model or is_called_a_score(facts, site) else "note",
            f"{spelled} is the highest of many noisy scores, and no rows outside {name} judge its choice.",
            f"{nested} on rows that the search never saw.",
            locations=[facts.at(site, "reported here"), facts.at(search.site, "searched here")],
            subject=Subject("tuning"),
        )


def _scored_again(facts: CodeFacts) -> Iterator[BestScore]:
    """Cross-validating a search's winner on the rows that chose it only repeats its best score."""
    for split in facts.splits:
        for search in (
            searches_behind(split.estimator) if split.estimator and split.kind == "cross-validation" else ()
        ):
            if search.sample.rows == split.sample.rows and search.model:
                yield BestScore(split.site, "The winner's score", search)


def _has_outer_evaluation(facts: CodeFacts, rows: Rows) -> bool:
    # Rows that were set aside may be scored by code that the analysis cannot see into.
    named = {side for each in facts.named for side in sides_of(each)}
    if any(
        side.split or (side.is_partition and (side.axis == ORDER or side.opposite() in named))
        for side in sides_of(rows)
    ):
        return True
    for split in facts.splits:
        nested = split.estimator.walk() if split.estimator and split.kind == "cross-validation" else []
        if any(part.of.is_among("searches") for part in nested) and share(split.sample.rows, rows):
            return True
    judged = (each.sample.rows for each in facts.judged)
    return any(not share(other, rows) and not facts.comes_from_caller(other) for other in judged)
