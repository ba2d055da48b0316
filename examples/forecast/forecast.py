"""Sales of three stores, to be forecast a week ahead."""

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

import cvaudit

generator = np.random.default_rng(0)
days = pd.date_range("2024-01-01", periods=365)
drifting = generator.normal(size=(len(days), 4)).cumsum(axis=0).repeat(3, axis=0)
df = pd.DataFrame(
    drifting + generator.normal(size=drifting.shape), columns=["price", "ads", "rival", "sales"]
)
df["date"] = days.repeat(3)

model, X, y = KNeighborsRegressor(), df.drop(columns="sales"), df["sales"]
shuffled = KFold(5, shuffle=True, random_state=0)
report = cvaudit.audit(model, X, y, cv=shuffled, time="date", gap="7D", groups=False)
print(report)

for name, cv in (("shuffled", shuffled), ("forward", report.recommendation.cv)):
    print(f"R2, {name}: {cross_val_score(model, X.drop(columns='date'), y, cv=cv).mean():.2f}")
