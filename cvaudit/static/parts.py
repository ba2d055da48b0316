"""Rows that the code calls a training, validation or test part."""

from cvaudit.static.facts import FitTaint, ModelInput, NamedRows
from cvaudit.static.flow import Flow
from cvaudit.static.marks import NO_ORIGINS
from cvaudit.static.roles import names_dataset, names_labels, role_in
from cvaudit.static.rows import ROLE, narrowed, role_side, sides_of
from cvaudit.static.values import Data, Items, Value, as_data


def name_rows(flow: Flow, name: str, value: Value, line: int) -> None:
    """Note rows that are given a name such as X_test. Their first role stays, and their latest state."""
    if not (role := role_in(name)) or (data := as_data(value)).is_summary:
        return
    earlier, depth = flow.facts.named.get(data.rows), len(flow.stack)
    if earlier and (data.single or data.is_predicted):
        return
    # A helper that loads either part often calls whatever it loads X_train.
    if earlier and not (depth < earlier.depth and (role == "train") != (earlier.role == "train")):
        role, depth = earlier.role, min(depth, earlier.depth)
    has_labels = names_labels(name) or names_dataset(name) or bool(earlier and earlier.has_labels)
    has_labels |= any(side.axis == ROLE for side in sides_of(data.rows))
    own = frozenset(
        each
        for each in data.origins
        if not (isinstance(each, FitTaint) and each.of_one and each.kind != "shuffle")
    )
    origins = own | (earlier.sample.origins if earlier else NO_ORIGINS)
    flow.facts.named[data.rows] = NamedRows(role, depth, ModelInput(data.rows, origins, None), has_labels)


def as_part(flow: Flow, name: str, value: Value, line: int, whole: Value | None = None) -> Value:
    """Take rows at their name if they were picked, from `whole` or otherwise, in a way that was lost."""
    if not (role := role_in(name)):
        return value
    if isinstance(value, Items):
        parts = [as_part(flow, role, each, line) if isinstance(each, Data) else each for each in value.items]
        return value if parts == value.items or value.split else Items(parts, value.exact, value.keys)
    if (
        not isinstance(value, Data)
        or value.is_summary
        or value.picks
        or value.counter
        or value.words
        or value.model
    ):
        return value
    earlier, sides = flow.facts.role_of(value.rows), [side for part in value.rows for side in part.sides]
    if earlier in ("validation", "test") or value.is_predicted:
        return value
    is_uncut = as_data(whole).rows == value.rows and earlier != role
    if not any(side.sets_apart or (side.is_by_value and not is_uncut) for side in sides):
        rows = narrowed(value.rows, [role_side(role, flow.site(line))])
    elif role == "test" and value.rows in flow.facts.named and not any(side.split for side in sides):
        # The very cut that gave the training rows, so some argument has told them apart.
        rows = flow.new_rows()
    else:
        return value
    name_rows(flow, role, part := value.like(rows=rows), line)
    return part
