"""The embedded example: patients with ten rows each, and a label that belongs to the patient."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

from cvaudit.recommend.snippet import tidy
from cvaudit.report import Report
from cvaudit.workflows.objects import audit


def patients(seed: int = 0, count: int = 100, visits: int = 10) -> pd.DataFrame:
    """Return a made-up table with the columns patient, x0 to x4 and label."""
    generator = np.random.default_rng(seed)
    labels = generator.permutation(count) % 2
    profiles = generator.standard_normal((count, 5))
    profiles[:, 0] += 3 * labels
    patient = np.repeat(np.arange(count), visits)
    values = profiles[patient] + generator.normal(scale=0.3, size=(len(patient), 5))
    features = {f"x{position}": column for position, column in enumerate(values.T)}
    return pd.DataFrame({"patient": patient, **features, "label": labels[patient]})


def example() -> tuple[KNeighborsClassifier, pd.DataFrame, pd.Series, pd.Series]:
    """Return a model, its features, the labels and each row's patient."""
    table = patients()
    return KNeighborsClassifier(), table.drop(columns=["patient", "label"]), table["label"], table["patient"]


def audit_patients() -> Report:
    model, X, y, patient = example()
    report = audit(model, X, y, cv=KFold(5, shuffle=True, random_state=0), groups=patient, measure=True)
    loading = "from cvaudit.demo import example\nmodel, X, y, patient = example()"
    report.audits[0] = report.audits[0].advising(lambda it: replace(it, paste=tidy(loading, it.paste or "")))
    return report
