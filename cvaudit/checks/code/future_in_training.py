from collections.abc import Iterator

from cvaudit.checks.code._shared import UNVERIFIED, folds_of, random_cuts
from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, FitTaint, ModelInput
from cvaudit.static.marks import taints
from cvaudit.static.rows import share


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    for finding in (*_out_of_order(facts), *_shuffled_series(facts)):
        if (place := finding.locations[0][:3]) not in reported:
            reported.add(place)
            yield finding


def _out_of_order(facts: CodeFacts) -> Iterator[Finding]:
    for split in facts.splits:
        if (
            split.splitter
            and split.splitter.name == "TimeSeriesSplit"
            and (shuffle := _first(split.sample, "shuffle"))
        ):
            yield Finding(
                "future-in-training",
                "warning",
                f"TimeSeriesSplit cuts by position, but {shuffle.name} has put the rows out of time order.",
                "Keep the rows in time order: leave the shuffle out, or sort them again before this call.",
                locations=[facts.at(split.site, "split here"), facts.at(shuffle.site, "shuffled here")],
            )


def _shuffled_series(facts: CodeFacts) -> Iterator[Finding]:
    splits = {split.site: split for split in facts.splits}
    for site, name, sample in random_cuts(facts):
        if not (series := _first(sample, "series")):
            continue
        fix = "Cut the rows while they are in time order. Shuffle the training part afterwards, if at all."
        if (split := splits.get(site)) and split.splitter and name != "random_split":
            ordered = (
                "shuffle=False"
                if split.kind == "hold-out"
                else f"TimeSeriesSplit({folds_of(split.splitter)})"
            )
            fix = f"Sort the rows by time, and use {ordered} {UNVERIFIED}."
        yield Finding(
            "future-in-training",
            "warning",
            f"{name} shuffles a series ({series.name}), so the model trains on the future.",
            fix,
            locations=[facts.at(site, "shuffled here"), facts.at(series.site, "built from earlier rows")],
        )


def _first(sample: ModelInput, kind: str) -> FitTaint | None:
    found = taints(sample.origins, kind)
    own = (taint for taint in found if kind == "series" or share(taint.seen, sample.rows))
    return min(own, key=lambda taint: taint.serial, default=None)
