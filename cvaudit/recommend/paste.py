"""The text that people copy: a recommendation's `code`, from the read call to the call that uses it."""

from collections.abc import Callable
from dataclasses import replace

from cvaudit.data import Facts
from cvaudit.data.table import column_names, literal
from cvaudit.estimators.inner import routing_is_on
from cvaudit.model import Audit, Finding, Recommendation, Setting
from cvaudit.recommend.snippet import last_call, tidy, unfreezing
from cvaudit.words import listing


def with_paste(audit: Audit, facts: Facts) -> Audit:
    """Give the audit's advice a paste that stands alone if the rows came from a file.

    Otherwise it uses the names model, X, y and df, until `script.in_own_names` finds the user's.
    """
    data, leaks = facts.data, [finding for finding in audit.findings if finding.taints_features]
    columns = list(map(str, column_names(data.X)))
    setting = Setting(
        columns=tuple(columns),
        withheld=tuple(data.withheld),
        leaking=tuple(dict.fromkeys(c for finding in leaks for c in finding.columns if c in columns)),
        frozen=_frozen(facts, leaks),
        is_indexed=hasattr(data.X, "loc"),
        is_routed=routing_is_on(),
    )
    write = _standalone if data.load else _in_plain_names
    return replace(audit, setting=setting).advising(lambda advice: write(advice, facts, setting, leaks))


def _frozen(facts: Facts, leaks: list[Finding]) -> tuple[str, ...]:
    steps = [f"{finding.evidence['step']}__" for finding in leaks if "step" in finding.evidence]
    parameters = facts.estimator.get_params() if steps and hasattr(facts.estimator, "get_params") else {}
    return tuple(
        name
        for name, value in parameters.items()
        if type(value).__name__ == "FrozenEstimator" and any(step.startswith(f"{name}__") for step in steps)
    )


def _in_plain_names(
    advice: Recommendation, facts: Facts, setting: Setting, _: list[Finding]
) -> Recommendation:
    assert advice.code
    lines, model = unfreezing(setting, "model")
    call = last_call(advice, setting, model, setting.without_leaks("X"), _scoring(facts))
    paste = tidy(advice.code, *lines, call) if setting.mends or not advice.unchanged else None
    return replace(advice, paste=paste, mends_code=setting.mends)


def _standalone(
    advice: Recommendation, facts: Facts, setting: Setting, leaks: list[Finding]
) -> Recommendation:
    assert advice.code
    data, target = facts.data, facts.data.target
    # An id that is held out tells a model nothing. The user's own pipeline may select it by name, though.
    holds_out = advice.groups is not None and not facts.estimator_code
    ids = [
        name for e in facts.entities if holds_out and e.kind == "id" and not e.pattern for name in e.columns
    ]
    kept = dict.fromkeys(name for name in data.features if name not in (*setting.leaking, *ids))
    kept |= {data.files.column: None} if data.files else {}  # the model gets the files by their paths
    dropped = [name for name in data.table.names if name not in kept]
    X = f"df.drop(columns={literal(dropped)})" if len(dropped) < len(kept) else f"df[{literal(list(kept))}]"
    if target is None:
        y = "None"
    elif len(target.columns) == 1 and target.columns[0] in data.table.names:
        y = data.table[target.columns[0]].code
    else:
        y = f"df[{literal(target.columns)}]"
    lines = [f"df = {data.load}", f"X, y = {X}, {y}", advice.code]
    if (
        advice.unchanged
        and data.withheld
        and not type(advice.cv).__module__.startswith(("sklearn", "builtins"))
    ):
        lines.append("cv = list(cv.split(df, y, groups))")  # it may read a column that the model does not get
    if not (target or facts.estimator_code):
        lines += [
            "from sklearn.model_selection import check_cv",
            "folds = list(check_cv(cv).split(X, y, groups))",
        ]
        return replace(advice, paste=tidy(*lines))
    kind = "DummyClassifier" if target and target.is_classes else "DummyRegressor"
    lines.append(
        facts.estimator_code or f"from sklearn.dummy import {kind}\nmodel = {kind}()  # put your model here"
    )
    more, model = unfreezing(setting, "model")
    mends = [setting.mends] if setting.mends else []
    for finding in leaks:
        if mend := _FOR_TRACES.get(finding.evidence.get("trace", "")):
            steps, said = mend(finding, model, list(kept))
            more += steps
            mends += filter(None, [said])
    call = last_call(advice, setting, model, "X", _scoring(facts))
    return replace(advice, paste=tidy(*lines, *more, call), mends_code=listing(mends))


def _encoding(finding: Finding, model: str, features: list[str]) -> tuple[list[str], str]:
    if (category := finding.evidence["category"]) not in features:
        return [], ""
    return [
        "from sklearn.compose import make_column_transformer",
        "from sklearn.pipeline import Pipeline",
        "from sklearn.preprocessing import TargetEncoder",
        f"encoder = (TargetEncoder(), {literal([category])})",
        'encode = make_column_transformer(encoder, remainder="passthrough")',
        f'{model} = Pipeline([("encode", encode), ("model", {model})])',
    ], f"encode {category} inside the folds"


def _resampling(finding: Finding, model: str, features: list[str]) -> tuple[list[str], str]:
    return [
        "from imblearn.over_sampling import SMOTE",
        "from imblearn.pipeline import make_pipeline",
        f"{model} = make_pipeline(SMOTE(random_state=0), {model})  # and read the original rows into df",
    ], "resample the original rows inside the folds"


_FOR_TRACES: dict[str, Callable[[Finding, str, list[str]], tuple[list[str], str]]] = {
    "target-mean": _encoding,
    "interpolation": _resampling,
}


def _scoring(facts: Facts) -> str:
    return f", scoring={literal(facts.scoring)}" if isinstance(facts.scoring, str) else ""
