from collections.abc import Iterator

from cvaudit.checks.experiment import places
from cvaudit.experiment.values import Proof
from cvaudit.model import Finding, Subject
from cvaudit.words import listing


def check(proof: Proof) -> Iterator[Finding]:
    for movement in proof.movements:
        changed = f"the {'labels' if movement.with_labels else 'values'} of the held-out rows are changed"
        names = listing(movement.columns)
        if movement.what == "choice":
            message = f"The model gets another choice of columns when {changed}: it differs in {names}."
            fix = "Choose the columns from the training part alone, in each fold."
        elif movement.what == "held out":
            message = f"The training rows get other values of {names} when {changed}."
            fix = "Compute this from the training part alone, in each fold, and apply it to the other rows."
        else:
            continue
        yield Finding(
            "fit-outside-folds",
            "error" if movement.with_labels else "warning",
            message,
            fix,
            columns=list(movement.columns),
            evidence={"proved": True, "learns": "labels" if movement.with_labels else "values"},
            locations=places(movement),
            subject=Subject("feature", movement.columns[0]),
            fixable_by_splitter=False,
        )
