from dataclasses import replace
from itertools import islice

from cvaudit.checks.data import NO_TARGET, Results
from cvaudit.checks.data._traces import sampled
from cvaudit.data import Dataset, Facts, Structure
from cvaudit.detect.class_rules import class_rules
from cvaudit.detect.features import sample_features
from cvaudit.detect.target_leak import TargetLeak, label_of, single_features
from cvaudit.detect.target_means import MOST_OUTPUTS
from cvaudit.detect.target_sums import products, sums
from cvaudit.model import Finding, NotApplicable, NotChecked, Subject
from cvaudit.words import listing, percent

_CLAIMS = {
    "copy": "{feature} is a copy of {target}, or nearly",
    "recoding": "{feature} is {target} under other names: its value gives the class",
    "coarser": "{feature} is {target} with classes lumped together: the class gives its value",
    "monotone": "{feature} is {target} on another scale: it puts the rows in the same or the reverse order",
    "bins": "{feature} is {target} cut into ranges",
    "cut": "{target} is {feature} cut into ranges",
    "separation": "Each class of {target} has a range of {feature} to itself",
    "row id": "{feature} identifies the rows in the order of {target}, so it gives the answer away",
    "missingness": "Whether {feature} is missing follows from {target}",
    "sum": "{target} can be computed as {feature}",
    "product": "{target} can be computed as {feature}",
    "any": "{target} says whether any of {feature} is set",
    "comparison": "{target} says whether {feature}",
}


def check(facts: Facts) -> Results:
    data = facts.data
    if data.target is None:
        yield NO_TARGET
        return
    if not facts.features_known:
        yield NotChecked("It is not known which columns of the split table the model gets.")
        return
    yield from _behind_stand_ins(facts)
    sample = data.once(sample_features)
    if not sample.names and not sample.others.names:
        yield NotApplicable("There are no features.")
        return
    yield from sampled(data)
    if len(data.target.columns) > MOST_OUTPUTS:
        yield NotChecked(
            f"Only the first {MOST_OUTPUTS} of {len(data.target.columns):,} targets were compared."
        )
    alike: dict[tuple[str, str], list[TargetLeak]] = {}
    for found in data.once(_leaks, facts.structure):
        alike.setdefault((found.kind, found.target), []).append(found)
    yield from (_finding(data, group) for group in alike.values())


def _behind_stand_ins(facts: Facts) -> Results:
    """What is computed from a leak is most likely one too, but only its own values could show that."""
    if (data := facts.data).stand_ins:
        for leak in data.once(_leaks_of_stand_ins, facts.structure)[:1]:
            reason = f"A feature is computed from {leak.columns[0]}, which gives the target away."
            yield NotChecked(f"{reason} Use cvaudit run to see whether it does too.", hides_a_fault=True)


def _leaks_of_stand_ins(data: Dataset, structure: Structure) -> list[TargetLeak]:
    sources = replace(data, features=sorted(data.stand_ins & {*data.features}), stand_ins=frozenset())
    sample = sample_features(sources)
    return (
        list(single_features(sample, label_of(data, 0, sample.rows), structure)) if sources.features else []
    )


def _leaks(data: Dataset, structure: Structure) -> list[TargetLeak]:
    assert data.target is not None
    sample = data.once(sample_features)
    found: list[TargetLeak] = []
    for position in range(min(len(data.target.columns), MOST_OUTPUTS)):
        label = label_of(data, position, sample.rows)
        singles: dict[str, TargetLeak] = {}
        for single in single_features(sample, label, structure):
            singles.setdefault(single.columns[0], single)
        combined = (
            leak for find in (sums, products, class_rules) for leak in find(sample, label, set(singles))
        )
        found += [*singles.values(), *islice(combined, 1)]
    return found


def _finding(data: Dataset, group: list[TargetLeak]) -> Finding:
    first, columns = group[0], [name for found in group for name in found.columns]
    sample = data.once(sample_features)
    message = _CLAIMS[first.kind].format(feature=_formula(first), target=first.target)
    if first.columns == [first.target]:
        message = f"The target, {first.target}, is among the features"
    elif first.kind != "copy":
        message += f" (true of {percent(first.share)} of the rows compared)"
    message += f". The same goes for {listing(columns[1:])}." if len(group) > 1 else "."
    them = "it" if len(columns) == 1 else "them"
    drops = " ".join(data.option("drop", name) for name in columns[:3]) + " ..." * (len(columns) > 3)
    option = f" ({drops})" if data.origin == "table" else ""
    return Finding(
        "target-leak",
        "warning",
        message,
        f"Leave {listing(columns)} out of the features{option}, unless the model will really have {them}"
        f" before {first.target} is known.",
        columns,
        {
            "kind": first.kind,
            "target": first.target,
            "share": first.share,
            "sampled_rows": len(sample.rows),
            "weights": list(first.weights),
        },
        fixable_by_splitter=False,
        subject=Subject("feature", columns[0]),
    )


def _formula(found: TargetLeak) -> str:
    if not found.weights:
        return (
            " is greater than ".join(found.columns) if found.kind == "comparison" else listing(found.columns)
        )
    if found.kind == "product":
        factors = (
            f"{'/' if power < 0 else '*'} {name}{'' if abs(power) == 1 else f' ** {abs(power):.0f}'}"
            for name, power in zip(found.columns, found.weights, strict=True)
        )
        return f"{found.offset:.3g} {' '.join(factors)}".removeprefix("1 * ")
    terms = (
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):.3g} * '}{name}"
        for name, weight in zip(found.columns, found.weights, strict=True)
    )
    offset = f" {'-' if found.offset < 0 else '+'} {abs(found.offset):.4g}" if found.offset else ""
    return " ".join(terms).removeprefix("+ ") + offset
