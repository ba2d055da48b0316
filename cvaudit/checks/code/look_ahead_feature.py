import math
from collections.abc import Iterator

from cvaudit.checks.code._shared import learned_from
from cvaudit.model import Finding, Subject
from cvaudit.static.facts import CodeFacts, ModelInput, Origin, Reach
from cvaudit.static.holdouts import Holdout
from cvaudit.static.marks import taints
from cvaudit.static.rows import ORDER, are_the_same, sides_of


def check(facts: CodeFacts) -> Iterator[Finding]:
    reported = set()
    forecast_from = _in_forecasts(facts)
    for site, sample in learned_from(facts):
        reaches = [origin for origin in sample.sure if isinstance(origin, Reach) and origin.ahead >= 0]
        for reach in sorted(reaches, key=lambda each: (each.serial, each.site)):
            if reach.site in reported or not _is_unknown_yet(reach, sample, reach in forecast_from):
                continue
            reported.add(reach.site)
            of_target = reach.column is not None and reach.column in _sources_of_labels(sample)
            of = f" of {reach.column!r}" if reach.column and reach.column.isprintable() else ""
            holds = "is computed from later rows" if reach.ahead else "holds the row's own target"
            yield Finding(
                "look-ahead-feature",
                "error" if of_target else "warning",
                f"A feature made by {reach.name}{of} {holds}, which will not be known at prediction time.",
                _fix(reach),
                columns=[reach.column] if of and reach.column else [],
                locations=[facts.at(reach.site, "computed here"), facts.at(site, "used here")],
                subject=Subject("feature"),
                fixable_by_splitter=False,
            )


def _in_forecasts(facts: CodeFacts) -> set[Origin]:
    """Return what the features come from wherever rows are held out in time order."""
    return {origin for each in facts.holdouts if _is_in_time_order(each) for origin in each.held.origins}


def _is_in_time_order(holdout: Holdout) -> bool:
    if holdout.split:
        splitter = holdout.split.splitter
        return bool(
            splitter and (splitter.forward or (splitter.name == "train_test_split" and not splitter.shuffles))
        )
    is_sliced = any(side.axis == ORDER and side.high is None for side in sides_of(holdout.held.rows))
    return is_sliced and not taints(holdout.held.origins, "shuffle")


def _reaches_of_labels(sample: ModelInput) -> list[Reach]:
    return [each for each in sample.labels.origins if isinstance(each, Reach)] if sample.labels else []


def _sources_of_labels(sample: ModelInput) -> set[str | None]:
    return {sample.target, *(each.column for each in _reaches_of_labels(sample))}


def _is_unknown_yet(reach: Reach, sample: ModelInput, is_forecast: bool) -> bool:
    if reach.ahead == math.inf:  # a filter over a whole recording is sound where nothing is forecast
        return is_forecast
    if sample.labels is None:  # they may be among these very columns
        return False
    if reach.ahead > 0:
        return True
    is_later = any(each.ahead > 0 for each in _reaches_of_labels(sample)) or not are_the_same(
        sample.labels.rows, sample.rows
    )
    is_windowed = any(each.name == "sliding window" for each in taints(sample.origins, "series"))
    return reach.column == sample.target and reach.column is not None and not is_later and not is_windowed


def _fix(reach: Reach) -> str:
    if reach.ahead == 0:
        return f"Call shift(1) on the target first, and take the {reach.name} of that."
    if reach.name in ("bfill", "backfill", "backward fill", "interpolate"):
        return "Fill forwards, with ffill()."
    if reach.ahead == math.inf:
        return "Compute it anew for each row, from the rows up to that one, or use a one-sided filter."
    return "Use only earlier rows: a positive shift, and no center=True."
