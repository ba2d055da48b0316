"""Candidates that mend a split which is already made, and keep as much of it as they can."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cvaudit.data import Dataset, Entity, Facts, TimeAxis
from cvaudit.data.spans import spell_span
from cvaudit.data.table import literal
from cvaudit.recommend.forward import time_series
from cvaudit.recommend.grouped import linked_groups
from cvaudit.recommend.places import with_regions
from cvaudit.recommend.snippet import Candidate
from cvaudit.splitters import FixedSplit
from cvaudit.words import count, listing

_QUINTILES = 'strata = pd.qcut(pd.DataFrame(np.asarray(y))[0].rank(method="first"), 5, labels=False)\n'
_SAVING = "# cv.parts has each row's new part, and --write-folds FILE saves them"


def repair_candidates(facts: Facts, entities: list[Entity], time: TimeAxis | None) -> Iterator[Candidate]:
    data, parts, target = facts.data, facts.data.parts, facts.data.target
    if parts is None:
        return
    entities = with_regions(facts, entities, time)
    lines, given = linked_groups(entities)
    given = {"parts": (parts.code, parts.labels), "order": (literal(parts.names), parts.names)} | given
    arguments = ["groups"] if entities else []
    aims = [f"keeps each {listing(entity.name for entity in entities)} in one part"] if entities else []
    if time:
        given["time"] = time_series(time)
        gap = time.gap if isinstance(time.gap, int | None) else spell_span(time.gap).replace(",", "")
        arguments += ["time=time", *([f"gap={literal(gap)}"] if gap else [])]
        aims.append(f"puts the parts in the order of {time.name}")
    elif target and target.kind != "multilabel":
        lines += "" if target.is_classes else _QUINTILES
        arguments.append(f"stratify={'y' if target.is_classes else 'strata'}")
    plans = [(arguments, aims)] if aims else []
    if any(argument.startswith("stratify") for argument in arguments):
        plans.append(([*arguments, "even=True"], [*aims, "gives each part the same shares of the target"]))
    for arguments, aims in plans:
        body = f"{lines}cv = FixedSplit(parts, order).repaired({', '.join(arguments)})\n{_SAVING}"
        candidate = Candidate("", "", body, given)
        try:
            repaired = candidate.run(np.empty((data.rows, 0)), data.y)[0]
        except ValueError:  # too few rows or times for these parts
            continue
        old = FixedSplit(parts.labels, parts.names)
        changed = repaired.codes[old.codes != repaired.codes]
        name = f"the same split with {(changed >= 0).sum():,} of {count(data.rows, 'row')} moved"
        name += f" and {(changed < 0).sum():,} left out" if (changed < 0).any() else ""
        yield replace(candidate, name=name, reason=f"This {listing(aims)}. {_sizes(data, old, repaired)}")


def _sizes(data: Dataset, old: FixedSplit, new: FixedSplit) -> str:
    parts = range(len(old.order))
    before, after = (listing(f"{(split.codes == part).sum():,}" for part in parts) for split in (old, new))
    text = "The parts keep their sizes" if before == after else f"The parts go from {before} rows to {after}"
    if data.target and data.target.is_classes:
        was, now = (
            np.array(
                [data.target.counts(s.codes == part) / max((s.codes == part).sum(), 1) for part in parts]
            )
            for s in (old, new)
        )
        points = np.ceil(1000 * np.abs(was - now).max()) / 10
        text += (
            f", and class shares move by at most {points:g} points"
            if points
            else ", with the same class shares"
        )
    return f"{text}."
