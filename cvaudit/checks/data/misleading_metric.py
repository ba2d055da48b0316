import numpy as np

from cvaudit.checks.data import NO_TARGET, Results
from cvaudit.data import Facts, Target
from cvaudit.model import Finding, NotApplicable, NotChecked, Severity, Subject
from cvaudit.words import numbered, percent

_NEARLY_BEST = 0.9
_FOLLOW_THE_MAJORITY = (
    "accuracy",
    "f1_micro",
    "precision_micro",
    "recall_micro",
    "recall_weighted",
    "f1_weighted",
)
_FOLLOW_THE_POSITIVES = ("f1", "precision", "jaccard", "average_precision")
_NEED_A_SPREAD = ("r2", "explained_variance", "d2_absolute_error_score")
_NEED_EVERY_CLASS = ("roc_auc", "neg_log_loss", "positive_likelihood_ratio", "neg_negative_likelihood_ratio")
_NEED_POSITIVES = ("average_precision", "recall", "f1", "jaccard")


def check(facts: Facts) -> Results:
    if (target := facts.data.target) is None:
        yield NO_TARGET
        return
    if facts.several_metrics:
        yield NotApplicable("The script looks at more than one score.")
        return
    if (metric := _name(facts)) is None:
        yield NotChecked("The scorer is not one of scikit-learn's.")
        return
    severity: Severity = "note" if facts.scoring is None else "warning"
    if (share := _constant_score(metric, target)) >= _NEARLY_BEST:
        yield Finding(
            "misleading-metric",
            severity,
            f"Always predicting the most common {'labels' if target.kind == 'multilabel' else 'class'} is"
            f" right for {percent(share)} of the rows, so {metric} says little here.",
            "Score with balanced_accuracy, f1_macro or roc_auc.",
            target.columns,
            {"metric": metric, "constant_score": share},
            fixable_by_splitter=False,
            subject=Subject("target", target.columns[0]),
        )
    if facts.folds.usable and (numbers := _undefined_in(facts, metric, target)):
        lack = "lacks a class" if target.is_classes else "has one value of the target only"
        yield Finding(
            "misleading-metric",
            severity,
            f"{metric} is undefined in {numbered('fold', numbers)}, whose validation part {lack}.",
            "Use fewer, larger folds, or score the pooled predictions of cross_val_predict.",
            target.columns,
            {"metric": metric, "folds": numbers},
            cause="undefined-metric",
            subject=Subject("target", target.columns[0]),
        )


def _name(facts: Facts) -> str | None:
    """Return the scorer's name, also for `make_scorer` of a plain metric, which prints as that call."""
    metric = facts.metric or ""
    if not callable(facts.scoring):
        return metric
    if not metric.startswith("make_scorer(") or "average=" in metric or "pos_label=" in metric:
        return None
    function = metric.removeprefix("make_scorer(").replace(")", ",").partition(",")[0]
    return function.removesuffix("_score") if function.endswith("_score") else f"neg_{function}"


def _constant_score(metric: str, target: Target) -> float:
    if not target.is_classes:
        return 0
    if target.kind == "multilabel":
        most_common = [np.bincount(codes).argmax() for codes in target.values.T]
        return float((target.values == most_common).all(axis=1).mean()) if metric == "accuracy" else 0
    shares = target.totals / target.totals.sum()
    if metric in _FOLLOW_THE_MAJORITY:
        return float(shares.max())
    return float(shares[1]) if metric in _FOLLOW_THE_POSITIVES and target.kind == "binary" else 0


def _undefined_in(facts: Facts, metric: str, target: Target) -> list[int]:
    usable = facts.folds.usable
    if not target.is_classes:
        if metric not in _NEED_A_SPREAD:
            return []
        return [fold.number for fold in usable if not np.ptp(target.values[fold.test], axis=0).all()]
    test = facts.class_counts[1]
    if metric.startswith(_NEED_EVERY_CLASS):
        undefined = (test == 0).any(axis=1)
    elif metric in _NEED_POSITIVES and target.kind == "binary":
        undefined = test[:, 1] == 0
    else:
        return []
    return [usable[position].number for position in np.flatnonzero(undefined)]
