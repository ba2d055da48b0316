from collections.abc import Iterator

from cvaudit.checks.code._shared import LEARNING, by_cause, part_names
from cvaudit.model import Finding
from cvaudit.static.facts import CodeFacts, spell
from cvaudit.static.marks import taints
from cvaudit.static.roles import names_entity

_PROJECTIONS = ("Isomap", "MDS", "PCA", "SVD", "TSNE", "UMAP")


def check(facts: CodeFacts) -> Iterator[Finding]:
    pairs = [
        (taint, holdout)
        for holdout in (*facts.holdouts, *facts.submissions)
        for taint in holdout.tainted_by_held_rows_alone(*LEARNING)
        # Filling a few gaps of a submission from its own rows touches no score, and hardly a prediction.
        if holdout.is_judged or (taint.kind in ("step", "selector") and taint.site.path == holdout.site.path)
        # A projection of the held-out rows that no model meets is drawn as a picture.
        if not taint.name.endswith(_PROJECTIONS)
        or any(taint in each.sample.origins for each in facts.evaluations)
        if facts.role_of(taint.seen) != "train"
        # What sums up one patient's rows is that patient's own feature.
        if not any(map(names_entity, taint.keys)) or holdout.target in taint.columns
    ]
    for (taint, *_), holdout in by_cause(pairs):
        assert holdout.training
        training, held = part_names(holdout)
        held = spell(taint.data, held)
        if taint.kind in ("step", "selector"):
            step = spell(taint.step, "the fitted step")
            message = f"{taint.name} is fitted on the held-out rows"
            fix = f"Fit on {training} only, and call {step}.transform({held}) here."
            if step == "the fitted step":
                fix = f"Keep the {taint.name} that was fitted on {training}, and call its transform here."
        else:
            message = f"The {taint.name} is computed from the held-out rows"
            fix = f"Compute it once, from {training}, and apply that same result to {held}."
        from_labels = holdout.is_judged and (taint.reads_labels or holdout.target in taint.columns)
        twins = [
            each.site for each in taints(holdout.training.origins, taint.kind) if each.name == taint.name
        ]
        second = facts.at(holdout.site, "split here" if holdout.is_cut else "used here")
        if twins and min(twins) != taint.site:
            second = facts.at(min(twins), "first fitted here")
        yield Finding(
            "refit-on-test",
            "error" if from_labels else "warning",
            f"{message}, so their own labels reach their features."
            if from_labels
            else f"{message}, so they are prepared differently from the rows that the model learned from.",
            fix,
            columns=sorted(taint.columns),
            evidence={"steps": [taint.name]},
            locations=[facts.at(taint.site, "fitted on held-out rows here"), second],
        )
