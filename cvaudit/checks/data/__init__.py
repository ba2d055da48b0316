"""The rules that judge real rows and folds."""

from collections.abc import Iterator

from cvaudit.checks.engine import Result
from cvaudit.model import NotChecked

Results = Iterator[Result]

NO_FOLDS = NotChecked("The splitter gave no usable fold.", hides_a_fault=True)
NO_TARGET = NotChecked("No target was given. Name it with --target, or pass y.")
RESAMPLED = NotChecked("The rows were resampled first, which makes copies and clusters of its own.")
