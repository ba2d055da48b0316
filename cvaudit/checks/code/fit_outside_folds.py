from collections.abc import Iterator
from functools import partial

from cvaudit.checks.code._shared import LEARNING, by_cause, is_folded, model_name, only_tunes, part_names
from cvaudit.model import Finding, NotChecked, Subject
from cvaudit.static.facts import CodeFacts, FitTaint, spell, spell_object
from cvaudit.static.holdouts import Holdout
from cvaudit.words import listing

_COUNTS = ("count", "nunique", "size", "value_counts")


def check(facts: CodeFacts) -> Iterator[Finding | NotChecked]:
    unknown = {taint.site: taint for held in facts.holdouts for taint in held.tainted_by_held_rows("unknown")}
    for taint in unknown.values():
        yield NotChecked(
            f"{taint.name} is given the features and the labels before the split, "
            "and its code is out of sight. Run the script under `cvaudit run` to check it.",
            location=facts.at(taint.site, "not followed"),
        )
    # A fault that only the folds of a search suffer comes last, and is a note.
    holdouts = sorted(facts.holdouts, key=partial(only_tunes, facts))
    pairs = [
        (taint, held)
        for held in holdouts
        for taint in held.tainted_by_held_rows(*LEARNING)
        # A ranking on the held-out rows alone is a choice, which another rule speaks of.
        if not (
            taint.kind == "ranking" and taint.reads_labels and held.training and taint.seen == held.held.rows
        )
    ]
    with_labels = {taint for taint, held in pairs if taint.reads_labels or held.target in taint.columns}
    for taints, holdout in by_cause(pairs):
        first, from_labels = taints[0], not with_labels.isdisjoint(taints)
        is_object = first.kind in ("step", "selector")
        names = list(dict.fromkeys(taint.name for taint in taints))
        columns = sorted({column for taint in taints for column in taint.columns})
        keys = {key for taint in taints for key in taint.keys}
        only_counts = all(name.split()[-1] in _COUNTS for name in names) and not (from_labels or first.fills)
        is_slight = only_counts or only_tunes(facts, holdout)
        yield Finding(
            "fit-outside-folds",
            "note" if is_slight else "error" if from_labels else "warning",
            _message(
                first, names, [name for name in columns if name not in keys] or columns, holdout, from_labels
            ),
            _step_fix(first, holdout) if is_object else _statistic_fix(first, holdout, from_labels),
            columns=columns,
            evidence={"steps": names, "learns_from": "labels" if from_labels else "values"},
            locations=[
                facts.at(first.site, "fitted here" if is_object else "computed here"),
                facts.at(holdout.site, "split here" if holdout.is_cut else "scored here"),
            ],
            subject=Subject("step"),
        )


def _message(
    first: FitTaint, names: list[str], columns: list[str], holdout: Holdout, from_labels: bool
) -> str:
    verb = "is" if len(names) == 1 else "are"
    if first.kind in ("step", "selector"):
        subject = f"{listing(names)} {verb} fitted on"
    else:
        of = f" of {listing(map(repr, columns), 3)}" if columns else ""
        subject = f"The {listing(names)}{of} {verb} computed from"
    rows = "rows that are held out"
    if holdout.split and holdout.split.kind != "hold-out":
        rows = (
            f"rows that {'the folds' if holdout.split.kind == 'folds' else holdout.split.name} will hold out"
        )
    return f"{subject} {rows}, so their {'labels' if from_labels else 'values'} reach the model."


def _pipeline(step: str, holdout: Holdout) -> str:
    assert holdout.split
    if holdout.split.kind == "search":
        return f"Search over make_pipeline({step}, model) on the untransformed features."
    return f"Cross-validate make_pipeline({step}, {model_name(holdout.split)}) on the untransformed features."


def _step_fix(taint: FitTaint, holdout: Holdout) -> str:
    step = spell_object(taint.step, f"{taint.name}()")
    if is_folded(holdout):
        return f"{_pipeline(step, holdout)} Each fold then fits its own {taint.name}."
    if holdout.split and holdout.split.kind == "validation":
        return f"Split first, fit {step} on the training part, and pass the rest as the validation data."
    training, held = part_names(holdout)
    name = spell(taint.step, "step")
    start = (
        "Inside the fold loop," if holdout.split and holdout.split.kind == "folds" else "Split first. Then"
    )
    if name == "step":
        start += f" keep step = {step},"
    labels = ", y_train" if taint.reads_labels else ""
    return f"{start} call {name}.fit_transform({training}{labels}), and only {name}.transform({held})."


def _statistic_fix(taint: FitTaint, holdout: Holdout, from_labels: bool) -> str:
    if not is_folded(holdout):
        training, held = part_names(holdout)
        return f"Split first, compute it from {training} alone, and apply that same result to {held}."
    if taint.kind == "ranking":
        step = "SelectKBest()"
    elif from_labels:
        step = "TargetEncoder()"
    elif taint.name == "binning":
        step = "KBinsDiscretizer()"
    elif taint.fills:
        strategy = {"mean": "mean", "median": "median"}.get(taint.name.split()[-1], "most_frequent")
        step = f'SimpleImputer(strategy="{strategy}")'
    else:
        step = "StandardScaler()" if taint.name == "scaling" else "step"
    return f"Make it a transformer, which each fold fits anew. {_pipeline(step, holdout)}"
