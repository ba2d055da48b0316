"""What the boosters do not give back: the rows in their own matrices, and the folds of their `cv`."""

from contextlib import suppress
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from cvaudit.runtime.copies import snapshot, take
from cvaudit.runtime.records import Split


class Contents(NamedTuple):
    X: Any
    y: Any
    groups: Any = None


class Matrices:
    def __init__(self) -> None:
        self._held: dict[int, tuple[ref[Any], Contents]] = {}

    def fill(self, matrix: Any, X: Any, y: Any, groups: Any) -> None:
        if (rows := snapshot(X)) is not None:  # and not the path of a file
            key, held = id(matrix), self._held
            held[key] = (
                ref(matrix, lambda _: held.pop(key, None)),
                Contents(rows, snapshot(y), snapshot(groups)),
            )

    def cut(self, matrix: Any, rows: Any, part: Any) -> None:
        if id(matrix) in self._held:
            self.fill(part, *(take(each, np.asarray(rows)) for each in self.contents(matrix)))

    def contents(self, X: Any, y: Any = None) -> Contents:
        """Return the rows and labels of a matrix. Anything else is returned as it is."""
        if id(X) not in self._held:
            return Contents(X, y)
        held = self._held[id(X)][1]
        if held.y is None:
            with suppress(Exception):  # each library has its own error for a matrix without labels
                labels = X.get_label()  # they were set afterwards
                return held._replace(y=np.array(labels)) if len(labels) else held
        return held


def native_folds(split: Split, sides: list[Any], given: dict[str, Any]) -> None:
    """Give a call to a booster's `cv` its folds, unless a splitter was seen to make them."""
    listed = given.get("folds") if isinstance(given.get("folds"), list | tuple) else ()
    if not split.pairs:
        for pair in list(zip(sides[::2], sides[1::2], strict=False)) or listed or ():
            split.keep(pair)
        split.exhausted = True
    if split.pairs or split.call != "catboost.cv" or given.get("folds") is not None:
        return
    from sklearn import model_selection

    folds, shuffle = given.get("fold_count") or given.get("nfold") or 3, given.get("shuffle", True)
    seeded = {"shuffle": shuffle, "random_state": given.get("partition_random_seed", 0) if shuffle else None}
    loss = str((given.get("params") or {}).get("loss_function"))
    stratified = given.get("stratified")
    if given.get("type") == "TimeSeries":
        split.splitter = model_selection.TimeSeriesSplit(folds)
    elif split.groups is not None:
        split.splitter = model_selection.GroupKFold(folds, **seeded)
    elif loss.startswith(("Logloss", "MultiClass")) if stratified is None else stratified:
        split.splitter = model_selection.StratifiedKFold(folds, **seeded)
    else:
        split.splitter = model_selection.KFold(folds, **seeded)
    for pair in split.splitter.split(np.empty(split.sketch.rows), split.y, split.groups):
        split.keep(pair)
    split.stand_in = "catboost.cv draws its folds in compiled code, so folds of the same kind were audited."
