"""Splits, transformers, models and metrics: which rows go where. No model is ever built."""

import re
from typing import Any

from cvaudit.knowledge import calls as library
from cvaudit.knowledge.classes import class_in_source
from cvaudit.knowledge.metrics import METRICS, scorer_name
from cvaudit.plan.planner import Planner
from cvaudit.plan.steps import Fit, PlannedSplit, Spec, Step, Use
from cvaudit.plan.values import Made, Pairs, Planned
from cvaudit.static.values import Ref

_PREDICTS = ("predict", "predict_proba", "decision_function", "predict_classes", "forecast", "get_forecast")
_SCORES = ("score", "evaluate")
_TRANSFORMS = ("transform", "fit_transform", "inverse_transform")
METHODS = ("fit", *_PREDICTS, *_SCORES)
_TABLES = ("DataFrame", "Series", "Index", "Categorical", "DatetimeIndex", "Timestamp", "Timedelta")


def _argument(args: list[Any], options: dict[str, Any], position: int | None, *names: str) -> Any:
    if position is not None and position < len(args):
        return args[position]
    return next((options[name] for name in names if name in options), None)


def _is_dataset(raw: Any) -> bool:
    return isinstance(raw, Made) and library.function_role(raw.package, raw.name) == "dataset"


def _labels_in(dataset: Any) -> Any:
    return _argument(dataset.args, dataset.options, 1, "label") if _is_dataset(dataset) else None


def _rows(flow: Planner, raw: Any) -> Step | None:
    if _is_dataset(raw):
        raw = _argument(raw.args, raw.options, 0, "data")
    if raw is None:
        return None
    if isinstance(raw, Made):  # such as a generator of batches
        return flow.unknown(raw.name, *raw.args, *raw.options.values()).step
    data = flow.as_data(raw)
    return data if isinstance(data, Step) else Step("numpy.asarray", flow.here, data)


def _spec(flow: Planner, model: Any) -> Spec | None:
    return flow.as_data(model) if isinstance(model, Made) else None


def function(flow: Planner, ref: Ref, args: list[Any], options: dict[str, Any]) -> Any:
    """Return None for a function that has nothing to do with models."""
    role = library.function_role(ref.package, ref.name)
    if role == "hold_out" and args:
        return _hold_out(flow, args, options)
    if role == "inner_hold_out" and ref.package == "pycaret":
        return _experiment(flow, _argument(args, options, 0, "data"), options)
    if role == "cross_validation":
        model, X, y = (_argument(args, options, at, name) for at, name in enumerate(("estimator", "X", "y")))
        _cross_validate(flow, ref.name, model, X, y, options)
        return flow.unknown(ref.name)
    if role in ("boosted_folds", "boosted_training") and ref.package != "catboost":
        return _boosted(flow, ref, _argument(args, options, 1, "dtrain", "train_set"), options)
    formula = _argument(args, options, 0, "formula", "formula_like")
    if ref.package in ("statsmodels", "patsy") and isinstance(formula, str) and "~" in formula:
        return _by_formula(flow, ref, formula, _argument(args, options, 1, "data"))
    if ref.name in METRICS or ".metrics." in ref.dotted:
        name = scorer_name(ref.name, flow.as_data(options)) if ref.name in METRICS else ""
        compared(flow, [*args, *options.values()], name)
        return flow.unknown(ref.name)
    is_class = ref.name[:1].isupper() and ref.package != "pandas" and ref.name not in _TABLES
    if (is_class and not ref.name.endswith("Tensor")) or role == "composite":
        return Made(ref.package, ref.name, args, options)
    return None


def _hold_out(flow: Planner, args: list[Any], options: dict[str, Any]) -> list[Planned]:
    arrays = [step for each in args if (step := _rows(flow, each))] or [flow.unknown("None").step]
    folds = flow.planned("hold_out", Planned(arrays[0]), options=options)
    flow.plan.splits.append(PlannedSplit(flow.here, "train_test_split", arrays, folds.step, flow.variables))
    sides = [flow.planned("side", folds, side) for side in (0, 1)]
    return [flow.planned("pick", each, side, options={"by": "iloc"}) for each in args for side in sides]


def _experiment(flow: Planner, table: Any, options: dict[str, Any]) -> Planned:
    """Plan the hold-out that PyCaret's `setup` makes, unless it is told to make another."""
    if (target := options.get("target")) and not options.keys() & {
        "test_data",
        "fold_strategy",
        "fold_groups",
        "fh",
    }:
        X = flow.planned(
            ".drop", table, options={"columns": [target, *(options.get("ignore_features") or ())]}
        )
        settings = {"train_size": options.get("train_size", 0.7), "random_state": options.get("session_id")}
        labels = flow.planned("pick", table, target, options={"by": "getitem"})
        _hold_out(flow, [X, labels], settings | {"shuffle": options.get("data_split_shuffle", True)})
    return flow.unknown("setup")


def _boosted(flow: Planner, ref: Ref, dataset: Any, options: dict[str, Any]) -> Any:
    """Plan `train` and `cv` of XGBoost and LightGBM."""
    labels, is_lightgbm = _labels_in(dataset), ref.package == "lightgbm"
    if ref.name == "train":
        return _fit(flow, Made(ref.package, "Booster", [], {}), dataset, labels, {})
    kind = "StratifiedKFold" if options.get("stratified", is_lightgbm) else "KFold"
    seeded = {"shuffle": True, "random_state": options.get("seed", 0)} if options.get("shuffle", True) else {}
    own = Made("sklearn", kind, [options.get("nfold", 5 if is_lightgbm else 3)], seeded)
    folds = {"cv": options["folds"]} if options.get("folds") else {"cv": own, "like": ref.dotted}
    _cross_validate(flow, ref.name, None, dataset, labels, folds)
    return flow.unknown(ref.name)


def _by_formula(flow: Planner, ref: Ref, formula: str, table: Any) -> Any:
    """Give patsy's y and X, or a model that holds them. Both leave out the rows with a gap."""
    target, features = (list(dict.fromkeys(re.findall(r"\w+", side))) for side in formula.split("~", 1))
    whole = flow.planned(".dropna", flow.planned(".filter", table, options={"items": target + features}))
    y, X = (flow.planned(".filter", whole, options={"items": names}) for names in (target, features))
    return (y, X) if ref.package == "patsy" else Made(ref.package, ref.name, [y, X], {"features": features})


def _cross_validate(flow: Planner, call: str, model: Any, X: Any, y: Any, options: dict[str, Any]) -> Step:
    cv, groups = options.get("cv", options.get("**")), options.get("groups")
    arrays = [step for each in (X, y) if (step := _rows(flow, each))] or [flow.unknown("None").step]
    if isinstance(cv, Pairs):  # it is one split, which now has a model
        flow.plan.splits[:] = [each for each in flow.plan.splits if each is not cv.split]
        folds, held = cv.split.folds, cv.split.groups
    else:
        held = _rows(flow, groups)
        given = {"cv": flow.as_data(cv), "y": _rows(flow, y), "groups": held, "like": options.get("like")}
        folds = Step("folds", flow.here, arrays[0], options=given)
    scoring = flow.as_data(options.get("scoring"))
    flow.plan.splits.append(
        PlannedSplit(flow.here, call, arrays, folds, flow.variables, held, _spec(flow, model), scoring)
    )
    return folds


def compared(flow: Planner, operands: list[Any], metric: str = "") -> None:
    """Note that predictions meet the truth, in a metric or in the script's own arithmetic."""
    steps = [each.step for each in operands if isinstance(each, Planned)]
    if use := next((step.prediction for step in steps if step.prediction), None):
        # Predictions may have been written into the table, and a metric takes the truth first.
        tables = [step for step in steps if step.has_table and len(steps) > 1]
        truth = min(tables, key=lambda step: step.prediction is not None, default=None)
        use.truth = use.truth or truth
        use.metrics += [metric] * bool(truth)


def method(flow: Planner, owner: Any, name: str, args: list[Any], options: dict[str, Any]) -> Any:
    X, y = _argument(args, options, 0, "X", "x"), _argument(args, options, 1, "y")
    made = owner if isinstance(owner, Made) else None
    if name == "split" and X is not None:
        folds = {"cv": owner, "groups": _argument(args, options, 2, "groups")}
        positions = Planned(_cross_validate(flow, name, None, X, y, folds))
        pairs = Pairs([tuple(flow.planned("side", positions, side) for side in (0, 1))])
        pairs.split = flow.plan.splits[-1]
        return pairs
    if name in _TRANSFORMS or name in ("texts_to_sequences",):
        return flow.planned("transform", _argument(args, options, 0, "X", "y"), owner, name)
    if name in ("fit_resample", "fit_sample"):
        return tuple(flow.planned("resample", each, y, owner) for each in (X, y))
    if name == "fit" and not (made and _is_step(made)):
        return _fit(flow, owner, X, y, options)
    if name in (*_PREDICTS, *_SCORES) and (fit := made.fit if made else _last_fit(flow)):
        if made and made.package == "statsmodels" and "features" in made.options and X is not None:
            X = flow.planned(".filter", X, options={"items": made.options["features"]})
        return _predict(flow, fit, name, X, y)
    if name == "set_params" and made:
        flow.editing(made.options)
        made.options |= options
    if name == "get_n_splits" and made:
        return _argument(made.args, made.options, 0, "n_splits") or 5
    return owner if name in ("fit", "set_params", "set_output") else flow.unknown(name, *args)


def _is_step(made: Made) -> bool:
    name = class_in_source(made.package, made.name)
    return library.step_learning(name, {}) is not None and not name.is_among("models")


def _last_fit(flow: Planner) -> Fit | None:
    """A model that the script picked, or saved and loaded, is one that it fitted."""
    return flow.plan.fits[-1] if flow.plan.fits else None


def _fit(flow: Planner, model: Any, X: Any, y: Any, options: dict[str, Any]) -> Any:
    made = model if isinstance(model, Made) else None
    if made and X is None:  # statsmodels takes the rows when the model is made
        y, X = _argument(made.args, made.options, 0, "endog"), _argument(made.args, made.options, 1, "exog")
        X = X if isinstance(X, Planned) else y
    if not (rows := _rows(flow, X)):
        return model
    fit = Fit(flow.here, _spec(flow, model), rows, _rows(flow, y), flow.variables)
    flow.plan.fits.append(fit)
    if made:
        made.fit = fit
        if class_in_source(made.package, made.name).is_among("searches"):
            _cross_validate(flow, "fit", made, X, y, made.options | {"groups": options.get("groups")})
    if isinstance(share := options.get("validation_split"), float) and not flow.plan.splits and 0 < share < 1:
        _hold_out(flow, [X, y], {"test_size": share, "shuffle": False})  # Keras takes the last rows
    sets = options.get("eval_set")
    watched = sets[-1] if isinstance(sets, list) and sets else options.get("validation_data")
    if isinstance(watched, list | tuple) and len(watched) > 1:
        _predict(flow, fit, "score", *watched[:2])
    return model


def _predict(flow: Planner, fit: Fit, name: str, X: Any, y: Any) -> Planned:
    is_forecast = name.endswith("forecast") or fit.X is fit.y
    is_rows = isinstance(X, Planned | list) or _is_dataset(X)
    use = Use(fit, _rows(flow, X) if is_rows and not is_forecast else None)
    flow.plan.uses.append(use)
    result = flow.unknown("a model's predictions")
    if name in _SCORES:
        use.truth, use.metrics = _rows(flow, y), ["accuracy" if name == "score" else ""]
    else:
        result.step.prediction = use
    return result
