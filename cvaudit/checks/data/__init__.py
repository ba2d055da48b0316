"""The rules that judge real rows and folds."""

from collections.abc import Iterator

from cvaudit.model import Finding, NotChecked, Statement

Results = Iterator[Finding | NotChecked | Statement]

NO_FOLDS = NotChecked("The splitter gave no usable fold.")
NO_TARGET = NotChecked("No target was given.")
RESAMPLED = NotChecked("The rows were resampled first, which makes copies and clusters of its own.")
