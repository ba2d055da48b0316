from collections.abc import Iterator

from cvaudit.checks.experiment import places
from cvaudit.experiment.values import Proof
from cvaudit.model import Finding, Subject
from cvaudit.words import listing


def check(proof: Proof) -> Iterator[Finding]:
    for movement in proof.movements:
        source = "labels" if movement.with_labels else "values"
        fix = "Compute it from earlier rows only: use a trailing window, and shift the target first."
        if movement.what == "own":
            how = "the label of the row itself, or of its time"
        elif movement.what == "recent":
            how = f"labels that are only {movement.reach} old, while the gap is {proof.gap}"
            fix = f"Shift the target by at least {proof.gap} first."
        elif movement.what == "ahead" and movement.reach:
            how = f"{source} up to {movement.reach} ahead"
        elif movement.what == "ahead":
            how = f"later {source}, however far ahead they lie"
            fix = "Compute it from earlier rows only: use an expanding window, or the training part."
        else:
            continue
        yield Finding(
            "look-ahead-feature",
            "error" if movement.with_labels else "warning",
            f"{listing(movement.columns)} {'moves' if len(movement.columns) == 1 else 'move'} with {how}.",
            fix,
            columns=list(movement.columns),
            evidence={"proved": True, "reads": source, "steps": movement.steps},
            locations=places(movement),
            subject=Subject("feature", movement.columns[0]),
            fixable_by_splitter=False,
        )
