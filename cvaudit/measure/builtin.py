"""The model for when no pipeline is given: fast, at home with any column, and able to memorise."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cvaudit.data import Array, Facts
from cvaudit.data.table import is_prose
from cvaudit.infer.texts import is_sequence
from cvaudit.measure.scoring import Model

_TREES = 30
_WORD_COLUMNS = 256
_MEMORY = 1e9  # bytes, for the trees and the encoded rows


def builtin_model(facts: Facts) -> Model:
    data, target = facts.data, facts.data.target
    assert target is not None
    X = data.X if sparse.issparse(data.X) else data.table.frame[data.features]
    if data.files and data.files.looks is not None:
        X = pd.concat([X, pd.DataFrame(data.files.looks).add_prefix(f"{data.files.column} look ")], axis=1)
    kind = ExtraTreesClassifier if target.is_classes else ExtraTreesRegressor
    share = "sqrt" if target.is_classes or X.shape[1] > 50 else 0.5
    estimator, width = kind(_TREES, max_features=share, random_state=0), 0
    if not sparse.issparse(X):
        prose = [
            name for name in X.select_dtypes(exclude="number") if is_prose(X[name]) or is_sequence(X[name])
        ]
        width = X.shape[1] + _WORD_COLUMNS * len(prose)
        estimator = make_pipeline(FunctionTransformer(_encode, kw_args={"prose": prose}), estimator)
    y = target.values
    if target.is_classes and (callable(facts.scoring) or np.asarray(data.y).dtype.kind in "iub"):
        y = data.y  # a scorer may name a positive label
    elif y.ndim == 2:
        y = y[:, 0] if y.shape[1] == 1 else y - y.min(axis=0) * target.is_classes
    # A full tree has up to two nodes a row, and each node holds a number for every class.
    row_bytes = _TREES * 2 * (64 + 8 * max(len(target.classes), 1)) + 8 * width
    name = f"the built-in {kind.__name__}"
    return Model(name, estimator, X, y, facts.scoring, most_rows=int(_MEMORY / row_bytes))


def _encode(frame: pd.DataFrame, prose: list[str]) -> Array:
    """Turn every column into numbers. Nothing is learned, so nothing can leak."""
    plain = np.array([dtype.kind in "iufb" for dtype in frame.dtypes])
    parts = [frame.loc[:, plain].to_numpy(dtype=float, na_value=np.nan)]
    parts += [_numbers(values, name in prose) for name, values in frame.loc[:, ~plain].items()]
    # The trees sum each column in 32 bits, which must not overflow.
    encoded: Array = np.clip(np.column_stack(parts), -1e30, 1e30).astype(np.float32)
    return encoded


def _numbers(values: pd.Series, as_words: bool) -> Any:
    if values.dtype.kind in "Mm":
        origin = pd.Timedelta(0) if values.dtype.kind == "m" else pd.Timestamp("2020", tz=values.dt.tz)
        return ((values - origin) / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan)
    texts = values.astype(str).fillna("")
    if as_words:
        words = HashingVectorizer(n_features=_WORD_COLUMNS, alternate_sign=False, norm=None, dtype=np.float32)
        if not texts.str.contains(" ").any():  # sequences
            words.set_params(analyzer="char", ngram_range=(5, 5))
        return words.transform(texts).toarray()
    return pd.util.hash_pandas_object(texts, index=False).to_numpy() % 2**24
