from collections.abc import Iterator

import numpy as np

from cvaudit.checks.data import NO_FOLDS, Results
from cvaudit.data import Array, Facts
from cvaudit.data.table import spread_rows
from cvaudit.detect.order import Pattern, category_pattern, is_row_label, number_patterns
from cvaudit.model import Finding, NotApplicable, NotChecked, Severity, Statement, Subject
from cvaudit.words import listing

_MOST_ROWS = 10_000
_MOST_LEVELS = 1000
_MOST_BLOCKS = 20
_FALSE_ALARM = 1e-4  # for the target, and again for all other columns together
_TARGET_EFFECT, _COLUMN_EFFECT = 0.2, 0.4


def check(facts: Facts) -> Results:
    data, folds = facts.data, facts.folds
    if not folds.usable:
        yield NO_FOLDS
        return
    if folds.is_exhaustive or folds.from_files or folds.is_fixed:
        yield NotApplicable("These folds are not blocks of one file.")
        return
    if folds.traits.get("groups") or (strata := _positional_within(facts)) is None:
        return
    rows = spread_rows(data.rows, _MOST_ROWS)
    if len(rows) < data.rows:
        yield Statement("sampled", f"The order of the rows was judged on {len(rows):,} of them.")
    rows = rows[np.argsort(strata[rows], kind="stable")]
    blocks = np.unique(folds.validated_in[rows], return_inverse=True)[1]
    if not blocks.any():
        return
    if blocks.max() >= _MOST_BLOCKS and not strata.any():
        # Many small folds can each be of one kind, such as one patient's rows, in a file that is not sorted.
        blocks = np.arange(len(rows)) * 10 // len(rows)
    if not strata.any() and (found := _following(_target_patterns(facts, rows, blocks), _TARGET_EFFECT)):
        yield _finding(facts, found, "error")
    elif facts.is_forward:
        return  # features drift, and forward folds are meant to show it
    elif found := _following(_column_patterns(facts, rows, blocks, strata[rows]), _COLUMN_EFFECT):
        found = {name: effect for name, effect in found.items() if not is_row_label(data.table, name)}
        if found:
            yield _finding(facts, found, "warning", " within each class" if strata.any() else "")
    if not data.table.names:
        yield NotChecked("The columns of a sparse matrix are not looked at.")


def _positional_within(facts: Facts) -> Array | None:
    """Return the strata within which the folds are blocks of rows; None when they are not."""
    blocks, target = facts.folds.validated_in, facts.data.target
    most_cuts = len(facts.folds.usable) + 1
    if np.count_nonzero(blocks[1:] != blocks[:-1]) <= most_cuts:
        return np.zeros(len(blocks), dtype=int)
    if target is None or target.values.ndim > 1:
        return None
    one_class = blocks[target.values == target.totals.argmax()]
    if np.count_nonzero(one_class[1:] != one_class[:-1]) > most_cuts:
        return None
    within = blocks[np.argsort(target.values, kind="stable")]
    cuts = np.count_nonzero(within[1:] != within[:-1])
    return target.values if cuts <= most_cuts * len(target.classes) else None


def _target_patterns(facts: Facts, rows: Array, blocks: Array) -> Iterator[tuple[list[str], Pattern]]:
    if (target := facts.data.target) is None:
        return
    values, no_strata = target.values[rows], np.zeros(len(rows), dtype=int)
    if target.kind == "multiclass":
        yield target.columns, category_pattern(values, blocks, no_strata)
    else:
        yield target.columns, number_patterns(values.reshape(len(rows), -1).astype(float), blocks, no_strata)


def _column_patterns(
    facts: Facts, rows: Array, blocks: Array, strata: Array
) -> Iterator[tuple[list[str], Pattern]]:
    data = facts.data
    # The group and time rules speak for their own columns.
    spoken_for = {name for known in (*facts.entities, facts.time) if known for name in known.columns}
    # A script has often dropped the column that its file is sorted by.
    candidates = data.table.names if data.origin == "run" else data.features
    names = [name for name in candidates if name not in spoken_for]
    sample = data.table.take(rows)
    if numbers := [name for name in names if name in sample.number_names]:
        yield numbers, number_patterns(sample.numbers(numbers), blocks, strata)
    for name in names:
        if name in sample.number_names:
            continue
        codes = sample[name].filled_codes
        if sample[name].values.dtype.kind in "Mm":
            yield [name], number_patterns(codes[:, None].astype(float), blocks, strata)
        elif codes.max() < min(len(rows) / 3, _MOST_LEVELS):
            yield [name], category_pattern(codes, blocks, strata)


def _following(patterns: Iterator[tuple[list[str], Pattern]], least_effect: float) -> dict[str, float]:
    """Return the columns that follow the folds, beyond chance and enough to matter, strongest first."""
    columns = [row for names, pattern in patterns for row in zip(names, *pattern, strict=True)]
    return {
        name: float(min(effect, 1))
        for name, chance, effect in sorted(columns, key=lambda row: -row[2])
        if chance < _FALSE_ALARM / len(columns) and effect >= least_effect
    }


def _is_ordered(facts: Facts, name: str, by_class: bool) -> bool:
    """Whether the column is sorted either way, or has each of its levels in one run."""
    data, target = facts.data, facts.data.target
    rows = spread_rows(data.rows, _MOST_ROWS)
    if target and name in target.columns:
        values = target.values.reshape(data.rows, -1)[rows, target.columns.index(name)]
        has_levels = target.is_classes
    else:
        sample = data.table.take(rows)
        values, has_levels = sample[name].filled_codes, name not in sample.number_names
    strata = target.values[rows] if target and by_class else np.zeros(len(rows))

    def is_sorted(part: Array) -> bool:
        steps = np.diff(part)
        in_runs = has_levels and np.count_nonzero(steps) < len(np.unique(part))
        return bool(in_runs or (steps >= 0).all() or (steps <= 0).all())

    return all(is_sorted(values[strata == stratum]) for stratum in np.unique(strata))


def _finding(facts: Facts, found: dict[str, float], severity: Severity, within: str = "") -> Finding:
    data = facts.data
    (name, effect), *others = found.items()
    in_time_order = facts.time is not None and facts.time.in_file_order
    expected = facts.differs_by_design or in_time_order
    if _is_ordered(facts, name, bool(within)):
        message = f"The rows are ordered by {name}{within}, and the folds take them in that order."
    else:
        message = (
            f"{name} drifts down the file{within}, and the folds are blocks of rows, so they differ in it."
        )
    if others:
        message += f" The same goes for {listing([other for other, _ in others], 3)}."
    lost = severity == "error" and data.target and data.target.is_classes and not facts.class_counts[0].all()
    if lost:
        message += " Some folds validate a class that they never train on."
    if expected:
        fix = "This is expected of ordered or grouped rows, so do not shuffle them."
    elif any(entity is not facts.structure.copies for entity in facts.entities):
        fix = "A group splitter assigns whole groups, whatever their position."
    else:
        fix = "Shuffle, with a seed" + (", and stratify." if data.target and data.target.is_classes else ".")
    return Finding(
        "sorted-folds",
        "note" if expected else severity,
        message,
        fix,
        list(found)[:10],
        {"effect": effect},
        cause="drift" if in_time_order else "",
        covers=("class-missing", "class-spread", "target-spread", "undefined-metric")
        if severity == "error"
        else (),
        subject=Subject("order", name),
    )
