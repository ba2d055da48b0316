from collections.abc import Iterator

from cvaudit.checks.code._shared import LEARNING, by_cause, is_folded, model_name, part_names
from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, Lesson, spell
from cvaudit.static.holdouts import Holdout
from cvaudit.words import listing


def check(facts: CodeFacts) -> Iterator[Finding]:
    pairs = [(lesson, held) for held in facts.holdouts for lesson in held.taught_by_held_rows(*LEARNING)]
    with_labels = {lesson for lesson, held in pairs if lesson.reads_labels or held.target in lesson.columns}
    for lessons, holdout in by_cause(pairs):
        first, from_labels = lessons[0], not with_labels.isdisjoint(lessons)
        is_object = first.kind in ("step", "selector")
        names = list(dict.fromkeys(lesson.name for lesson in lessons))
        columns = sorted({column for lesson in lessons for column in lesson.columns})
        keys = {key for lesson in lessons for key in lesson.keys}
        yield Finding(
            "fit-outside-folds",
            "error" if from_labels else "warning",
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
        )


def _message(first: Lesson, names: list[str], columns: list[str], holdout: Holdout, from_labels: bool) -> str:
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


def _step_fix(lesson: Lesson, holdout: Holdout) -> str:
    step = spell(lesson.step, f"{lesson.name}()")
    if is_folded(holdout):
        return f"{_pipeline(step, holdout)} Each fold then fits its own {lesson.name}."
    if holdout.split and holdout.split.kind == "validation":
        return f"Split first, fit {step} on the training part, and pass the rest as the validation data."
    training, held = part_names(holdout)
    name = spell(lesson.step, "step")
    start = (
        "Inside the fold loop," if holdout.split and holdout.split.kind == "folds" else "Split first. Then"
    )
    if name == "step":
        start += f" keep step = {lesson.name}(...),"
    labels = ", y_train" if lesson.reads_labels else ""
    return f"{start} call {name}.fit_transform({training}{labels}), and only {name}.transform({held})."


def _statistic_fix(lesson: Lesson, holdout: Holdout, from_labels: bool) -> str:
    if not is_folded(holdout):
        training, held = part_names(holdout)
        return f"Split first, compute it from {training} alone, and apply that same result to {held}."
    if lesson.kind == "ranking":
        step = "SelectKBest()"
    elif from_labels:
        step = "TargetEncoder()"
    elif lesson.name == "binning":
        step = "KBinsDiscretizer()"
    elif lesson.fills:
        strategy = {"mean": "mean", "median": "median"}.get(lesson.name.split()[-1], "most_frequent")
        step = f'SimpleImputer(strategy="{strategy}")'
    else:
        step = "StandardScaler()" if lesson.name == "scaling" else "step"
    return f"Make it a transformer, which each fold fits anew. {_pipeline(step, holdout)}"
