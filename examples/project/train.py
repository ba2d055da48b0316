from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_score
from study.loading import load_visits
from study.settings import TARGET

visits = load_visits()
X, y = visits.drop(columns=["patient", TARGET]), visits[TARGET]
model = RandomForestClassifier(random_state=0)
scores = cross_val_score(model, X, y, cv=KFold(5, shuffle=True, random_state=0))
print(f"accuracy {scores.mean():.2f}")
