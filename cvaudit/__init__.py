"""A linter for data leakage and bad validation splits."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cvaudit.errors import CvauditError as CvauditError
    from cvaudit.errors import FindingsError as FindingsError
    from cvaudit.errors import InputError as InputError
    from cvaudit.model import Finding as Finding
    from cvaudit.report import Report as Report
    from cvaudit.workflows.features import audit_features as audit_features
    from cvaudit.workflows.objects import audit as audit
    from cvaudit.workflows.watch import watch as watch

__version__ = "0.1.0"

# Loaded on first use, so that linting code never pays for pandas and scikit-learn.
_HOMES = {
    "CvauditError": "cvaudit.errors",
    "Finding": "cvaudit.model",
    "FindingsError": "cvaudit.errors",
    "InputError": "cvaudit.errors",
    "Report": "cvaudit.report",
    "audit": "cvaudit.workflows.objects",
    "read_folder": "cvaudit.readers.folder",
    "similar_files": "cvaudit.infer.files",
    "audit_features": "cvaudit.workflows.features",
    "similar_rows": "cvaudit.infer.similar",
    "watch": "cvaudit.workflows.watch",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "splitters":
        return import_module("cvaudit.splitters")
    if name not in _HOMES:
        raise AttributeError(f"module 'cvaudit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
