"""Names the scorer that a script's own call to a metric amounts to."""

from collections.abc import Collection
from typing import Any

_AVERAGED = ("f1", "precision", "recall", "jaccard")
# An empty name stands for a view of the errors that is no single score.
METRICS = {
    **{f"{name}_score": name for name in (*_AVERAGED, "accuracy", "balanced_accuracy", "roc_auc", "r2")},
    **{
        name: f"neg_{name}"
        for name in ("mean_squared_error", "root_mean_squared_error", "mean_absolute_error")
    },
    "average_precision_score": "average_precision",
    "log_loss": "neg_log_loss",
    "matthews_corrcoef": "matthews_corrcoef",
    **dict.fromkeys(("classification_report", "confusion_matrix", "precision_recall_fscore_support"), ""),
    **dict.fromkeys(("roc_curve", "precision_recall_curve", "cohen_kappa_score", "fbeta_score"), ""),
    **{
        name: f"neg_{name}"
        for name in (
            *("mean_absolute_percentage_error", "median_absolute_error"),
            *("mean_squared_log_error", "root_mean_squared_log_error"),
        )
    },
    "brier_score_loss": "neg_brier_score",
    "explained_variance_score": "explained_variance",
}


def scorer_name(metric: str, options: dict[str, Any]) -> str:
    name, average = METRICS[metric], options.get("average", "binary")
    if "pos_label" in options or average is None:
        return ""
    if name == "roc_auc" and options.get("multi_class") in ("ovr", "ovo"):
        return f"roc_auc_{options['multi_class']}"
    return f"{name}_{average}" if name in _AVERAGED and average != "binary" else name


def main_scorer(names: Collection[str]) -> str | None:
    """Accuracy is the script's choice only when it looks at nothing else."""
    return next((name for name in names if name and (name != "accuracy" or len(names) == 1)), None)
