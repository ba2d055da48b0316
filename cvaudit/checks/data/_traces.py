"""What preprocessing left in the values of a table, as findings of the rules that it breaks."""

import numpy as np

from cvaudit.checks.data import Results
from cvaudit.data import Dataset, Facts
from cvaudit.detect import smote
from cvaudit.detect.features import sample_features
from cvaudit.detect.scaling import MOST_CONFIRMED, scaling_traces
from cvaudit.detect.target_means import TargetMean, is_from, target_means
from cvaudit.model import Finding, Statement, Subject
from cvaudit.words import count, listing

_MEANS = {"plain": "the mean", "smoothed": "the smoothed mean", "leave-one-out": "the other rows' mean"}


def sampled(data: Dataset) -> Results:
    sample, parts = data.once(sample_features), []
    if not sample.is_whole:
        parts.append(f"{len(sample.rows):,} of the {data.rows:,} rows")
    if sample.sparse_columns is not None and len(sample.names) < data.X.shape[1]:
        parts.append(f"the fullest {len(sample.names):,} of the {data.X.shape[1]:,} columns")
    if parts:
        text = f"Target leaks and traces of preprocessing were looked for in {listing(parts)}."
        yield Statement("sampled", text)


def fitted_traces(facts: Facts) -> Results:
    """Findings of `fit-outside-folds`."""
    data, folds = facts.data, facts.folds.usable
    yield from sampled(data)
    means = data.once(target_means)
    if len(folds) == 1:
        means = [mean for mean in means if not is_from(mean, folds[0].train)]
    if means:
        yield _target_means(data, means)
    scaling = data.once(scaling_traces)
    if scaling.unconfirmed:
        text = f"Traces of filling and scaling were confirmed in at most {MOST_CONFIRMED} columns each."
        yield Statement("sampled", text)
    if filled := scaling.filled:
        spikes = listing(f"{name} ({count(rows, 'row')})" for name, rows in filled.items())
        message = f"The column's mean over all rows stands in {spikes}, as if it had filled missing values."
        yield _note("mean-filled", message, "SimpleImputer", list(filled))
    if names := scaling.decorrelated:
        message = f"{listing(names)} are uncorrelated over exactly these rows, as after a PCA."
        yield _note("decorrelated", message, "PCA", names)
    if names := [name for name in scaling.standardised if name not in scaling.decorrelated]:
        verb = "is" if len(names) == 1 else "are"
        message = f"{listing(names)} {verb} standardised over exactly these rows, validation rows included."
        yield _note("standardised", message, "StandardScaler", names)


def _target_means(data: Dataset, means: list[TargetMean]) -> Finding:
    first, columns = means[0], [mean.column for mean in means]
    within = f"levels of {first.category}" if first.category else "categories"
    message = (
        f"{first.column} is {_MEANS[first.form]} of {first.target} in each of {first.levels:,} {within},"
        f" taken over all {data.rows:,} rows, so it holds the validation labels."
    )
    if len(means) > 1:
        message += f" The same goes for {listing(columns[1:])}."
    return Finding(
        "fit-outside-folds",
        "error",
        message,
        f"Drop {listing(columns)}, and encode the categories with a TargetEncoder inside the pipeline.",
        columns,
        {"trace": "target-mean", "form": first.form, "category": first.category, "levels": first.levels},
        fixable_by_splitter=False,
        subject=Subject("step"),
    )


def _note(trace: str, message: str, step: str, columns: list[str]) -> Finding:
    fix = f"The effect is usually slight. If you have the raw values, put a {step} in the pipeline instead."
    return Finding(
        "fit-outside-folds",
        "note",
        message,
        fix,
        columns,
        {"trace": trace},
        fixable_by_splitter=False,
        subject=Subject("step"),
    )


def resampling_traces(facts: Facts) -> Results:
    """Findings of `resample-before-split`."""
    data, target = facts.data, facts.data.target
    search = data.once(smote.interpolated_rows)
    if search.is_partial:
        yield Statement(
            "sampled",
            f"Interpolation was tested on up to {smote.MOST_TESTED} rows of a class, against its"
            f" {smote.MOST_NEIGHBOURS:,} most central rows, in up to"
            f" {smote.MOST_CLASSES} classes.",
        )
    # Blends that stay in training, with both their ends, are how oversampling should be done.
    found = [b for b in search.found if (facts.folds.validated_in[b.triples] >= 0).any(axis=1).sum() > 1]
    if not found or target is None:
        return
    blends, tested = sum(len(b.triples) for b in found), sum(b.tested for b in found)
    example, classes = found[0].triples[0], target.name_classes(np.array([b.label for b in found]))
    yield Finding(
        "resample-before-split",
        "error",
        f"{blends:,} of {tested:,} rows tested in {classes} lie on the line between two others, as"
        f" SMOTE makes them: {data.name_rows(example[:1])} is a blend of"
        f" {data.name_rows(np.sort(example[1:]))}. Validation rows are mixed into the training part.",
        "Go back to the original rows, and put the sampler in an imblearn Pipeline, so that it resamples"
        " training rows only.",
        evidence={"trace": "interpolation", "tested_rows": tested, "interpolated_rows": blends},
        covers=("copies", "clusters"),  # blends crowd around the rows that they were made from
        fixable_by_splitter=False,
        subject=Subject("step"),
    )
