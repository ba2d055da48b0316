from collections.abc import Iterator

from cvaudit.checks.code._shared import UNVERIFIED, folds_of, splitter_name
from cvaudit.model import Finding, Subject
from cvaudit.static.facts import CodeFacts, spell
from cvaudit.static.values import Splitter

_NAME_THE_TIME = (
    " Give time= the column of X that holds each row's time. If the model will only meet these same groups,"
    " leave out hold_out_groups."
)

_MAY_KEEP_GROUPS = ("PredefinedSplit", "FixedSplit", "SpatialSplit")


def check(facts: CodeFacts) -> Iterator[Finding]:
    for split in {split.site: split for split in facts.splits if split.groups}.values():
        splitter = split.splitter
        if splitter is None or splitter.uses_groups or splitter.name in _MAY_KEEP_GROUPS:
            continue
        groups, name = spell(split.groups, "groups"), splitter_name(splitter)
        resolved = "" if splitter.name else ", which means KFold or StratifiedKFold,"
        locations = [facts.at(split.site, "groups given here")]
        if splitter.site != split.site:
            locations.append(facts.at(splitter.site, "splitter made here"))
        yield Finding(
            "groups-ignored",
            "error",
            f"{name}{resolved} does not read {groups}, so rows of one group can be on both sides of a fold.",
            f"Use {_counterpart(splitter)} {UNVERIFIED}.{_NAME_THE_TIME * splitter.forward}",
            evidence={"splitter": name, "suggested": _counterpart(splitter), "verified": False},
            locations=locations,
            subject=Subject("structure"),
        )


def _counterpart(splitter: Splitter) -> str:
    if splitter.forward:
        return (
            f'cvaudit.splitters.ForwardSplit({folds_of(splitter)}, time="DATE_COLUMN", hold_out_groups=True)'
        )
    if splitter.name.startswith("Leave"):
        return "LeaveOneGroupOut()"
    if "ShuffleSplit" in splitter.name:
        return f"GroupShuffleSplit({folds_of(splitter)}, random_state=0)"
    return f"{'Stratified' if splitter.stratifies else ''}GroupKFold({folds_of(splitter)})"
