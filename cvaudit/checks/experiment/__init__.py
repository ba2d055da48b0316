"""The rules that judge how features moved when the table was changed."""

from cvaudit.experiment.values import Movement
from cvaudit.model import RANK, Finding, Location


def places(movement: Movement) -> list[Location]:
    made = [movement.made._replace(label="made here")] if movement.made else []
    return [*made, movement.evaluated._replace(label="used here")]


def is_known(proved: Finding, others: list[Finding]) -> bool:
    """Whether the run or the source code has shown the same cause, and as gravely."""
    # Without a line or a reach of its own, it is what any step that was fitted on all rows would do.
    is_placed = len(proved.locations) > 1 or proved.evidence.get("steps") is not None
    return any(
        RANK[other.severity] >= RANK[proved.severity]
        and other.taints_features
        and (
            not is_placed
            or any(place[:3] == proved.locations[0][:3] for place in other.locations)
            or set(proved.columns) <= set(other.columns)
        )
        for other in others
    )
