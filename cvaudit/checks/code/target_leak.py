from collections.abc import Iterator

from cvaudit.checks.code._shared import learned_from
from cvaudit.model import Finding, Subject
from cvaudit.static.facts import CodeFacts
from cvaudit.static.marks import taints
from cvaudit.static.rows import are_the_same


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    for site, sample in learned_from(facts):
        # A label that was moved in time, or cut off by a window, is no longer the row's own value.
        if (
            sample.labels is None
            or taints(sample.origins, "series")
            or not are_the_same(sample.labels.rows, sample.rows)
        ):
            continue
        for taint in sorted(taints(sample.sure, "derived", "source"), key=lambda each: each.serial):
            is_copy = sample.target in taint.columns and taint not in sample.labels.origins
            is_source = taint.kind == "source" and taint.name == sample.target
            if not (is_copy or is_source) or taint.site in reported:
                continue
            reported.add(taint.site)
            yield Finding(
                "target-leak",
                "error",
                f"{taint.name!r} is computed from the target {sample.target!r}, and is a feature."
                if is_copy
                else f"The target {sample.target!r} is computed from a column that is among the features.",
                f"Drop {repr(taint.name) if is_copy else 'that column'} along with {sample.target!r}.",
                columns=[taint.name],
                locations=[facts.at(taint.site, "computed here"), facts.at(site, "used here")],
                subject=Subject("feature", taint.name),
                fixable_by_splitter=False,
            )
