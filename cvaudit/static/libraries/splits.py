"""Calls that hold rows out: train_test_split, splitters and cross-validation."""

import ast
from collections.abc import Callable, Hashable

from cvaudit.knowledge import calls as library
from cvaudit.knowledge.classes import cv_arguments
from cvaudit.static.facts import FitTaint, ModelInput, Split, Tuned
from cvaudit.static.flow import Call
from cvaudit.static.libraries.statistics import learn
from cvaudit.static.marks import NO_ORIGINS, taints
from cvaudit.static.rows import DRAWN, Side, narrowed, sides_of
from cvaudit.static.values import (
    NONE,
    SOME_COLUMN,
    Const,
    Data,
    Estimator,
    Items,
    Ref,
    Splitter,
    Value,
    as_data,
    carrying,
    constant,
    is_given,
)


def sample_of(call: Call, features: Value | None, labels: Value | None, node: ast.expr | None) -> ModelInput:
    data = call.flow.table(features)
    truth = as_data(labels) if as_data(labels).rows or not data.labels else data.labels
    target = truth.column if truth.column != SOME_COLUMN else None
    # A statistic written into the target's own column is not in the features.
    origins = NO_ORIGINS.union(
        *[each for column, each in data.marks.items() if not target or column != target]
    )
    arms = dict(call.flow.branch)
    entities = [taint.columns for taint in taints(origins, "distinct")]

    def is_harmless(taint: FitTaint) -> bool:
        return (
            (taint.of_one and not data.single)
            # With one row an entity left, a total over the entity's old rows is a plain feature.
            or any(keys <= taint.keys for keys in entities)
            # An edit in place, made in another arm of an `if`, did not happen here.
            or any(arms.get(fork, arm) != arm for fork, arm in taint.branch)
        )

    origins -= {origin for origin in origins if isinstance(origin, FitTaint) and is_harmless(origin)}
    # What is under no column's name, and in the labels too, may be the labels' own.
    sure = NO_ORIGINS if data.is_vague else origins - (data.marks.get(None, NO_ORIGINS) & truth.origins)
    origins = origins.union(taints(truth.origins, "series"))
    return ModelInput(data.rows, origins, node, target, truth if truth.rows else None, sure)


def record_split(call: Call, kind: str, sample: ModelInput, splitter: Splitter | None) -> Split:
    split = Split(call.site, kind, call.name, sample, splitter)
    split.loops = call.flow.loops
    call.flow.facts.splits.append(split)
    return split


def make_splitter(call: Call, ref: Ref) -> Value:
    shuffles = library.SPLITTERS[ref.name].get("shuffles")
    asked = call.arg(1 if "cross_validation" not in ref.dotted else 2, "shuffle")
    folds = call.arg(None, "n_splits", "n_folds") or call.arg(0)
    on = shuffles == "always" or (shuffles == "optional" and constant(asked) is True)
    splitter = Splitter(call.site, ref.name, constant(folds, folds), on)
    splitter.seed = call.arg(2, "random_state") or call.arg(None, "**") or NONE
    splitter.gap = constant(call.arg(None, "gap", "**") or Const(0))
    if "cross_validation" in ref.dotted:  # the old splitters took the labels, and were the folds themselves
        return make_folds(splitter, call.passing(Data()))
    return splitter


def splitter_method(splitter: Splitter, call: Call) -> Value:
    if call.name == "split":
        return make_folds(splitter, call)
    if call.name == "get_n_splits":
        number = Splitter(call.site, "", splitter.folds)
        number.replaces = splitter
        return number
    return Data()


def _sides(split: Split, seed: Value | None, size: Hashable) -> tuple[Side, Side]:
    """Return the training and the held-out side. The same seed on the same rows makes the same cut."""
    splitter = split.splitter
    axis: Hashable = split
    if splitter and not splitter.is_unstable:
        axis = hash((splitter.name, constant(seed, seed) if splitter.shuffles else None, split.sample.rows))
    return Side(axis, size, None, split.site, split), Side(axis, None, size, split.site, split)


def make_folds(splitter: Splitter | None, call: Call) -> Value:
    sample = sample_of(call, call.arg(0, "X"), call.arg(1, "y"), call.node_of(0, "X"))
    split = record_split(call, "folds", sample, splitter)
    if is_given(call.arg(2, "groups")):
        split.groups, split.group_column = call.node_of(2, "groups"), as_data(call.arg(2, "groups")).column
    positions = [
        Data(narrowed(sample.rows, [side])) for side in _sides(split, splitter and splitter.seed, "fold")
    ]
    folds = Items([Items(list(positions))], exact=False)
    folds.split, folds.is_generator = split, True
    return folds


def _hold_out(call: Call) -> Value:
    if not call.args:
        return Data()
    splitter = Splitter(
        call.site, "train_test_split", 1, constant(call.arg(None, "shuffle") or Const(True)) is True
    )
    splitter.seed = call.arg(None, "random_state", "**") or NONE
    tables = [call.flow.table(value) for value in call.args]
    split = record_split(call, "hold-out", sample_of(call, tables[0], call.arg(1), call.node_of(0)), splitter)
    split.question = tuple(call.args)
    size, training = call.arg(None, "test_size"), call.literal(None, "train_size")
    bound = constant(size, size) or (round(1 - training, 6) if isinstance(training, float) else 0.25)
    sides = _sides(split, splitter.seed, bound)
    tables = [shuffled(table, call) if splitter.shuffles else table for table in tables]
    parts = Items([table.like(rows=narrowed(table.rows, [side])) for table in tables for side in sides])
    parts.split = split
    return parts


def split_of_dataset(table: Data, call: Call) -> Value:
    """Handle the method of Hugging Face's datasets, which gives its parts by name."""
    options = {"random_state" if name == "seed" else name: value for name, value in call.options.items()}
    parts = _hold_out(call.passing(table, options=options))
    assert isinstance(parts, Items)
    return Items(parts.items, keys=[Const("train"), Const("test")])


def random_split(call: Call) -> Value:
    table, sizes = call.flow.table(call.arg(0, "dataset")), call.arg(1, "lengths")
    split = record_split(call, "hold-out", sample_of(call, table, None, call.node_of(0)), None)
    split.splitter = Splitter(call.site, call.name, 1, shuffles=True)
    training, held = (table.like(rows=narrowed(table.rows, [side])) for side in _sides(split, None, "size"))
    count = len(sizes.items) - 1 if isinstance(sizes, Items) else 1
    ones = [[Side(held, (number,), (number,), call.site)] * (count > 1) for number in range(count)]
    return Items([training, *(held.like(rows=narrowed(held.rows, sides)) for sides in ones)])


def _inner_hold_out(call: Call) -> Value:
    sample = sample_of(call, call.arg(0, "data"), None, call.node_of(0, "data"))
    record_split(call, "validation", sample._replace(target=call.literal(None, "target")), None)
    return Data()


def resolve_cv(call: Call, cv: Value | None, unknown_options: bool = False) -> Splitter | None:
    """Return the splitter that a `cv` argument stands for, if the code shows it."""
    if isinstance(cv, Splitter):
        return cv
    if isinstance(cv, Items):
        return cv.split.splitter if cv.split else None
    if (cv is None and not unknown_options) or (isinstance(cv, Const) and isinstance(cv.value, int | None)):
        return Splitter(call.site, "", constant(cv) or 5)
    return None


def _cross_validation(call: Call) -> Value:
    model, features, labels = call.arg(0, "estimator"), call.arg(1, "X"), call.arg(2, "y")
    if features is None:
        return Data()
    splitter = resolve_cv(call, call.arg(None, "cv"), "**" in call.options or len(call.args) > 4)
    sample = sample_of(call, features, labels, call.node_of(1, "X"))
    split = record_split(call, "cross-validation", sample, splitter)
    split.estimator, split.model = (
        model if isinstance(model, Estimator) else None,
        call.node_of(0, "estimator"),
    )
    split.on_fixed_folds = isinstance(folds := call.arg(None, "cv"), Items)
    if isinstance(folds, Items) and folds.is_generator and (made := folds.split):
        if made.was_used or call.flow.loops != made.loops:
            made.used_up = made.used_up or call.site
        made.was_used = True
    if is_given(call.arg(None, "groups")):
        split.groups, split.group_column = (
            call.node_of(None, "groups"),
            as_data(call.options["groups"]).column,
        )
    params = call.arg(None, "params", "fit_params", "**")
    names = [constant(key) for key in params.keys or ()] if isinstance(params, Items) else None
    split.forwards_groups = is_given(params) and (
        names is None or any("groups" in str(name) for name in names)
    )
    scoring = call.arg(None, "scoring")
    split.question = (
        call.name == "cross_val_predict",
        sample.rows,
        sample.target or labels,
        constant(scoring, scoring),
    )
    tried = Tuned(call.site, sample, None)
    tried.loop = call.flow.loops[-1] if call.flow.loops and not call.flow.in_trial else None
    return carrying([tried])


def _boosted_folds(call: Call) -> Value:
    names = cv_arguments(call.package)
    given = dict(zip(names, call.args, strict=False)) | call.options
    name = next((name for name in ("pool", "train_set", "dtrain") if name in given), "")
    node = call.node_of(names.index(name) if name in names else None, name)
    if is_given(folds := given.get("folds")) or "**" in given:
        splitter = resolve_cv(call, folds, unknown_options=True)
    elif constant(given.get("type")) == "TimeSeries":
        splitter = Splitter(call.site, "TimeSeriesSplit")
    else:
        shuffles = constant(given.get("shuffle") or Const(True)) is True
        splitter = Splitter(
            call.site, f"{call.package}.cv", constant(given.get("nfold") or given.get("fold_count")), shuffles
        )
        splitter.seed = Const(0)  # each has a fixed seed by default
    record_split(call, "cross-validation", sample_of(call, given.get(name), None, node), splitter)
    return Data()


def shuffled(table: Data, call: Call) -> Data:
    call.flow.facts.shuffles.append(learn(call, table, "shuffle", call.name))
    return table.plus(call.flow.facts.shuffles[-1:])


def _shuffle_in_place(call: Call) -> Value:
    table = call.flow.table(given := call.arg(0, "x"))
    if isinstance(given, Items):
        given.items, given.exact = [shuffled(table, call)], False
    table.marks = shuffled(table, call).marks
    return NONE


def _random_order(call: Call) -> Value:
    """Handle `permutation`, of some rows or of their numbers."""
    table = as_data(call.arg(0))
    return shuffled(table if table.rows and not table.counter else call.flow.new_table(), call)


def _random_numbers(call: Call) -> Value:
    """Handle `rand` and `choice`, whose results may go on to pick rows."""
    table = as_data(call.arg(0))
    if table.rows and not table.counter and not table.is_summary:
        is_of_one_class = any(side.picks_category for side in sides_of(table.rows)[-1:])
        replaces = call.name == "choice" and call.literal(2, "replace", True)
        return draw_rows(table, call, replaces) if is_of_one_class else table.like()
    numbers = call.flow.new_table()
    return numbers.plus([learn(call, numbers, "random", call.name)])


def _shuffle(call: Call) -> Value:
    tables: list[Value] = [shuffled(as_data(table), call) for table in call.args]
    return tables[0] if len(tables) == 1 else Items(tables)


def draw_rows(table: Data, call: Call, replaces: bool) -> Data:
    """Handle `sample` and `resample`: a shuffle, a random part, or the rebalancing of one class."""
    sides = sides_of(table.rows)
    keys = table.group_of if table.by is None else table.by
    is_stratified = keys is not None and call.arg(None, "frac") is not None and not replaces
    if (keys is not None and not is_stratified) or (
        sides and sides[-1].picks_category and not sides[-1].is_among
    ):
        if call.literal(None, "frac") == 1 and not replaces:
            return shuffled(table, call)
        taint = learn(call, table, "resampling", "Oversampling" if replaces else "Undersampling")
        taint.columns |= keys or frozenset()
        return table.plus([taint])
    if replaces or call.literal(None, "frac") == 1:
        return shuffled(table, call)
    return shuffled(table, call).like(rows=narrowed(table.rows, [Side(object(), DRAWN, None, call.site)]))


def _resample(call: Call) -> Value:
    replaces = call.literal(None, "replace", True)
    drawn: list[Value] = [draw_rows(as_data(table), call, replaces) for table in call.args]
    return drawn[0] if len(drawn) == 1 else Items(drawn)


def _seed(call: Call) -> Value:
    call.flow.facts.seeds_numpy = True
    return NONE


def _configure(call: Call) -> Value:
    call.flow.facts.routes_metadata |= is_given(call.arg(None, "enable_metadata_routing"))
    return NONE


SPLIT_FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "boosted_folds": _boosted_folds,
    "configure": _configure,
    "cross_validation": _cross_validation,
    "hold_out": _hold_out,
    "inner_hold_out": _inner_hold_out,
    "random_numbers": _random_numbers,
    "random_order": _random_order,
    "random_split": random_split,
    "shuffle_in_place": _shuffle_in_place,
    "resample": _resample,
    "seed": _seed,
    "shuffle": _shuffle,
}
