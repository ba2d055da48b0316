from collections.abc import Iterator

from cvaudit.checks.code._shared import UNVERIFIED, folds_of
from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, FitTaint, ModelInput
from cvaudit.static.rows import share
from cvaudit.static.values import taints


def check(facts: CodeFacts) -> Iterator[Finding]:
    yield from _by_splitters(facts)
    yield from _by_hand(facts)


def _by_hand(facts: CodeFacts) -> Iterator[Finding]:
    """Find a series that is shuffled and then sliced."""
    cut = (holdout for holdout in facts.holdouts if not holdout.split and _first(holdout.held, "series"))
    shuffles = {each: holdout for holdout in cut for each in holdout.tainted_by_held_rows("shuffle")}
    for shuffle, holdout in shuffles.items():
        yield Finding(
            "future-in-training",
            "warning",
            f"{shuffle.name} shuffles a series before it is cut, so the model trains on the future.",
            "Cut the rows while they are in time order. Shuffle the training part afterwards, if at all.",
            locations=[facts.at(shuffle.site, "shuffled here"), facts.at(holdout.site, "split here")],
        )


def _by_splitters(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    for split in facts.splits:
        splitter = split.splitter
        if splitter is None or split.site in reported or (splitter.uses_groups and not splitter.forward):
            continue
        if splitter.name == "TimeSeriesSplit" and (shuffle := _first(split.sample, "shuffle")):
            message = (
                f"TimeSeriesSplit cuts by position, but {shuffle.name} has put the rows out of time order."
            )
            fix = "Keep the rows in time order: leave the shuffle out, or sort them again before this call."
            locations = [facts.at(split.site, "split here"), facts.at(shuffle.site, "shuffled here")]
        elif splitter.shuffles and (series := _first(split.sample, "series")):
            ordered = (
                "shuffle=False" if split.kind == "hold-out" else f"TimeSeriesSplit({folds_of(splitter)})"
            )
            message = f"{splitter.name} shuffles a series ({series.name}), so the model trains on the future."
            fix = f"Sort the rows by time, and use {ordered} {UNVERIFIED}."
            locations = [
                facts.at(split.site, "shuffled here"),
                facts.at(series.site, "built from earlier rows"),
            ]
        else:
            continue
        reported.add(split.site)
        yield Finding("future-in-training", "warning", message, fix, locations=locations)


def _first(sample: ModelInput, kind: str) -> FitTaint | None:
    found = taints(sample.origins, kind)
    own = (taint for taint in found if kind == "series" or share(taint.seen, sample.rows))
    return min(own, key=lambda taint: taint.serial, default=None)
