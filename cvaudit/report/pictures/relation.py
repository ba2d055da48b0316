"""How a feature that restates the target lines up with it. Only ranks are drawn, never values."""

import numpy as np

from cvaudit.data import Array, Dataset, Target
from cvaudit.data.table import spread_rows
from cvaudit.model import Finding
from cvaudit.report.pictures.fold_map import ranks, taken
from cvaudit.report.pictures.result import Relation

_SAMPLE, _COLUMNS, _MOST_LINES = 2000, 50, 6
_SIXTHS = ["low {}", "2nd", "3rd", "4th", "5th", "high {}"]


def relation(finding: Finding, data: Dataset, target: Target) -> Relation:
    # Shuffled, so that rows which tie on the feature do not keep the order of a sorted file.
    rows = np.random.default_rng(0).permutation(spread_rows(data.rows, _SAMPLE))
    name, kind = finding.evidence["target"], finding.evidence["kind"]
    values = target.values[rows].reshape(len(rows), -1)[:, target.columns.index(name)]
    levels = values if target.is_classes else (ranks(values) * _MOST_LINES).astype(int)
    feature, keys = _feature(finding, data, rows, levels)
    columns = min(_COLUMNS, len(rows))
    column_of = np.argsort(np.argsort(keys, kind="stable")) * columns // len(rows)
    present, lines = np.unique(levels), {}
    for level in present[:_MOST_LINES]:
        counts = np.bincount(column_of[levels == level], minlength=columns)
        label = target.classes[level] if target.is_classes else _SIXTHS[level].format(name)
        lines[label] = np.ceil(4 * counts / counts.max()).astype(int).tolist()
    level_name = "class" if target.is_classes else "sixth"
    caption = f"Where the rows of each {level_name} of {name} fall, by {feature}."
    if len(present) > _MOST_LINES:
        caption += f" The first {_MOST_LINES} classes are shown."
    if len(rows) < data.rows:
        caption += f" Drawn from a sample of {len(rows):,} rows."
    ends = {"missingness": ("present", "missing"), "recoding": ("", "")}.get(
        kind, (f"low {feature}", f"high {feature}")
    )
    return Relation(lines, ends, caption)


def _feature(finding: Finding, data: Dataset, rows: Array, levels: Array) -> tuple[str, Array]:
    """Return what to call the feature, and a key that orders the rows by it."""
    kind, first = finding.evidence["kind"], taken(data, finding.columns[0], rows)
    if kind == "sum":
        terms = zip(finding.evidence["weights"], finding.columns, strict=False)
        return "computed value", np.sum(
            [weight * taken(data, name, rows).numbers for weight, name in terms], axis=0
        )
    if kind == "missingness":
        return f"whether {first.name} is missing", first.codes < 0
    codes = first.filled_codes
    if kind == "recoding":  # its values have no order, so those of one class are put together
        return first.name, (np.bincount(codes, levels) / np.bincount(codes).clip(1))[codes]
    return first.name, codes
