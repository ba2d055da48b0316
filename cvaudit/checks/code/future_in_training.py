from collections.abc import Iterator

from cvaudit.checks.code._shared import UNVERIFIED, folds_of
from cvaudit.inputs.source.facts import CodeFacts
from cvaudit.inputs.source.values import lessons
from cvaudit.model import Finding


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    for split in facts.splits:
        splitter = split.splitter
        if splitter is None or not splitter.shuffles or splitter.uses_groups or split.site in reported:
            continue
        if not (signs := lessons(split.sample.origins, "series")):
            continue
        reported.add(split.site)
        sign = min(signs, key=lambda lesson: lesson.serial)
        suggested = "shuffle=False" if split.kind == "hold-out" else f"TimeSeriesSplit({folds_of(splitter)})"
        yield Finding(
            "future-in-training",
            "warning",
            f"{splitter.name} shuffles a series ({sign.name}), so the model trains on the future.",
            f"Sort the rows by time, and use {suggested} {UNVERIFIED}.",
            evidence={"suggested": suggested, "verified": False},
            locations=[
                facts.at(split.site, "shuffled here"),
                facts.at(sign.site, "built from neighbouring rows"),
            ],
        )
