from collections.abc import Iterator

from cvaudit.checks.code._shared import UNVERIFIED
from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, Reach


def check(facts: CodeFacts) -> Iterator[Finding]:
    for split in {split.site: split for split in facts.splits}.values():
        splitter, labels = split.splitter, split.sample.labels
        if (
            not splitter
            or splitter.name != "TimeSeriesSplit"
            or not labels
            or not isinstance(splitter.gap, int)
        ):
            continue
        reaches = (each for each in labels.origins if isinstance(each, Reach) and each.kind == "series")
        reach = max((each for each in reaches if each.is_exact), key=lambda each: each.ahead, default=None)
        # The first validation row's own features are known by then, so one step needs no gap.
        if reach is None or reach.ahead - 1 <= splitter.gap:
            continue
        horizon = int(reach.ahead)
        yield Finding(
            "missing-gap",
            "warning",
            f"Each label looks {horizon} rows ahead, but the folds leave a gap of {splitter.gap}. "
            "So the last training labels are made of values from the validation period.",
            f"Give TimeSeriesSplit gap={horizon} {UNVERIFIED}.",
            evidence={"horizon": horizon, "gap": splitter.gap},
            locations=[facts.at(splitter.site, "folds made here"), facts.at(reach.site, "label built here")],
        )
