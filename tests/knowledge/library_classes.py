"""Every class of the libraries that the tables describe, and small inputs that they accept."""

import importlib
import inspect
import pkgutil
import re
import warnings
from functools import cache

import numpy as np
import pandas as pd

PACKAGES = ["sklearn", "imblearn", "category_encoders", "feature_engine", "skrub", "mlxtend"]
NOT_ESTIMATORS = ("test", "externals", "experimental", "conftest", "plotting", "datasets", "utils")
EXPERIMENTAL = ("HalvingGridSearchCV", "HalvingRandomSearchCV")
ROWS = 120


@cache
def public_classes(package):
    """Return the package's classes that can be fitted, by name."""
    found = {}
    with warnings.catch_warnings(action="ignore"):
        importlib.import_module("sklearn.experimental.enable_iterative_imputer")
        root = importlib.import_module(package)
        if not hasattr(root, "__path__"):
            return found
        names = [package, *(module.name for module in pkgutil.walk_packages(root.__path__, f"{package}."))]
        for name in names:
            if any(part.startswith(("_", *NOT_ESTIMATORS)) for part in name.split(".")):
                continue
            try:
                module = importlib.import_module(name)
            except ImportError:  # it needs an optional package
                continue
            for each in getattr(module, "__all__", dir(module)):
                kind = getattr(module, each, None) if each not in EXPERIMENTAL else None
                is_own = inspect.isclass(kind) and kind.__module__.startswith(package)
                if is_own and hasattr(kind, "fit") and not re.match("_|Base[A-Z][a-z]|.*Mixin|.*Base$", each):
                    found[each] = kind
    return found


def inputs():
    """Yield features of each kind that some transformer wants."""
    generator = np.random.default_rng(0)
    numbers = pd.DataFrame(generator.uniform(0.05, 0.95, (ROWS, 6)), columns=list("abcdef"))
    numbers["f"] = (numbers.a + 0.7 * numbers.f) / 2
    weights = np.arange(1, 9) / 36
    categories = pd.DataFrame({name: generator.choice(list("klmnopqr"), ROWS, p=weights) for name in "gh"})
    holes = generator.random((ROWS, 2)) < 0.1
    words = [" ".join(generator.choice([f"word{n}" for n in range(300)], 6)) for _ in range(ROWS)]
    dates = pd.Series(pd.date_range("2024-01-01", periods=ROWS, freq="31h"), name="when")
    yield numbers
    yield categories.astype(object)
    yield numbers.assign(a=numbers.a.mask(holes[:, 0]))
    yield categories.astype(object).mask(holes)
    yield numbers.to_numpy()
    yield pd.Series(words, name="text")
    yield pd.DataFrame({"text": words})
    yield dates.to_frame().assign(then=dates + pd.to_timedelta(generator.integers(9, size=ROWS), "D"))
    yield dates
    yield numbers.a
    yield [{"colour": colour} for colour in categories.g]


LABELS = pd.Series(np.random.default_rng(1).integers(2, size=ROWS), name="label")
