"""A fine score on labels that are pure noise."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

generator = np.random.default_rng(0)
X, y = generator.normal(size=(200, 5000)), generator.integers(2, size=200)

best = SelectKBest(k=20).fit_transform(X, y)
cv = StratifiedKFold(5, shuffle=True, random_state=0)
print(f"accuracy {cross_val_score(LogisticRegression(), best, y, cv=cv).mean():.2f}")
