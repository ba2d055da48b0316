"""The same model, with the selection inside the folds: the score is what the leaderboard will show."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

generator = np.random.default_rng(0)
X, y = generator.normal(size=(200, 5000)), generator.integers(2, size=200)

model = make_pipeline(SelectKBest(k=20), LogisticRegression())
cv = StratifiedKFold(5, shuffle=True, random_state=0)
print(f"accuracy {cross_val_score(model, X, y, cv=cv).mean():.2f}")
