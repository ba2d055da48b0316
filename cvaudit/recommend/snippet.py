"""A candidate splitter is a snippet. What is audited is the very code that the user will paste."""

import re
from dataclasses import dataclass, field
from typing import Any

from cvaudit.model import Recommendation, Setting

NESTED = "nested_scores"  # the function that also gives the inner steps their folds
WHAT_DF_IS = " Here df is the frame at"

_SKLEARN_SPLITTER = re.compile(r"\b(\w*KFold|TimeSeriesSplit|LeaveOneGroupOut)\(")
_TEXT = r"""(["'])(?:\\.|(?!\1).)*\1|#.*"""  # strings and comments
_IMPORTS = {
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
    "sparse.": "from scipy import sparse",
    "connected_components(": "from scipy.sparse.csgraph import connected_components",
    "OneHotEncoder(": "from sklearn.preprocessing import OneHotEncoder",
    "FixedSplit(": "from cvaudit.splitters import FixedSplit",
    "SpatialSplit(": "from cvaudit.splitters import SpatialSplit",
    "cvaudit.": "import cvaudit",
}


@dataclass
class Candidate:
    name: str
    reason: str
    # Defines `cv` from X, y and the given names. It is executed, so it never holds users' text.
    body: str
    # For each name: the expression that gives it from `df`, and an equivalent that is at hand.
    given: dict[str, tuple[str, Any]] = field(default_factory=dict)

    @property
    def code(self) -> str:
        lines = [f"{name} = {expression}" for name, (expression, _) in self.given.items()]
        return complete("\n".join([*lines, self.body]))

    def run(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return `cv` and `groups`."""
        namespace = {name: value for name, (_, value) in self.given.items()} | {"X": X, "y": y}
        exec("\n".join([*_imports(self.body), self.body]), namespace)
        return namespace["cv"], namespace.get("groups")


def complete(lines: str) -> str:
    """Put the imports that the lines need first, and define `groups` if they do not."""
    own = [line for line in lines.splitlines() if line.startswith(("import ", "from "))]
    rest = [line for line in lines.splitlines() if line not in own]
    if not any(line.startswith("groups = ") for line in rest):
        rest.append("groups = None")
    imports = sorted(
        {*own, *_imports("\n".join(rest), splitters=not own)}, key=lambda line: (line[0] == "f", line)
    )
    return "\n".join([*imports, "", *rest] if imports else rest)


def tidy(*parts: str, heading: str = "") -> str:
    """Join lines of code under their imports, with one line for each module."""
    names: dict[str, set[str]] = {}
    plain, rest = set(), []
    for line in "\n".join(parts).split("\n"):
        if found := re.fullmatch(r"from (\S+) import ([\w, ]+)", line):
            names.setdefault(found[1], set()).update(found[2].split(", "))
        elif line.startswith("import "):
            plain.add(line)
        else:
            rest.append(line)
    body = re.sub(r"\n\n+(?!\n|def )", "\n", "\n".join(rest)).strip("\n")
    plain |= {line for line in _imports(body, splitters=False) if line.startswith("import ")}
    imports = [*sorted(plain), *(f"from {m} import {', '.join(sorted(names[m]))}" for m in sorted(names))]
    return "\n".join([*filter(None, [heading]), *imports, *[""] * bool(imports), body])


def unfreezing(setting: Setting, model: str, name: str = "pipeline") -> tuple[list[str], str]:
    """Return the lines that put unfitted steps in the place of frozen ones, and the model's name then."""
    if not setting.frozen:
        return [], model
    steps = ", ".join(f"{step!r}: clone({model}.get_params()[{step!r}].estimator)" for step in setting.frozen)
    return ["from sklearn import clone", f"{name} = clone({model}).set_params(**{{{steps}}})"], name


def last_call(advice: Recommendation, setting: Setting, model: str, X: str, scoring: str) -> str:
    if f"def {NESTED}" in (advice.code or ""):
        return f"scores = {NESTED}({model}{scoring})"
    groups = (
        'params={"groups": groups}' if setting.is_routed and advice.groups is not None else "groups=groups"
    )
    return (
        "from sklearn.model_selection import cross_val_score\n"
        f"scores = cross_val_score({model}, {X}, y, cv=cv, {groups}{scoring})"
    )


def for_polars(code: str) -> str:
    """Make a snippet that reads `df` work on a polars frame too."""
    renamed = re.sub(f"{_TEXT}|\\bdf\\b", lambda found: "table" if found[0] == "df" else found[0], code)
    if renamed == code:
        return code
    imports, blank, lines = renamed.rpartition("\n\n")
    return f'{imports}{blank}table = df.to_pandas() if hasattr(df, "to_pandas") else df\n{lines}'


def _imports(lines: str, splitters: bool = True) -> list[str]:
    code = re.sub(_TEXT, "", lines)
    imports = [
        line for marker, line in _IMPORTS.items() if re.search(rf"(?<![\w.]){re.escape(marker)}", code)
    ]
    if splitters and (names := sorted(set(_SKLEARN_SPLITTER.findall(code)))):
        imports.append(f"from sklearn.model_selection import {', '.join(names)}")
    return imports
