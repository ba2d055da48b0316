"""Small scripts in pairs: one that leaks, and the sound way to do the same. Model-written and model-labelled.

A script is a frame with one slot, and a pair is two ways to fill it.
"""

from typing import NamedTuple

IMPORTS = """\
import numpy as np, pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
"""


class Pair(NamedTuple):
    frame: str
    leaky: str
    sound: str
    options: tuple[str, ...] = ()


DAILY = """
df = pd.read_csv("daily.csv", parse_dates=["day"])
df["lag"] = df.sales.shift(1)
SLOT
df = df.dropna(subset=["lag", "f"])
past, later = df[df.day < "2022-06-01"], df[df.day >= "2022-06-01"]
scaler = StandardScaler().fit(past[["lag", "f"]])
model = Ridge().fit(scaler.transform(past[["lag", "f"]]), past.sales)
print(mean_absolute_error(later.sales, model.predict(scaler.transform(later[["lag", "f"]]))))
"""
PANEL = """
df = pd.read_csv("panel.csv", parse_dates=["date"])
by_store = df.groupby("store")
df["lag"] = by_store.units.shift(7)
SLOT
df = df.dropna().sort_values(["date", "store"]).reset_index(drop=True)
days = df.date.unique()
for a, b in TimeSeriesSplit(3).split(days):
    train, test = df[df.date.isin(days[a])], df[df.date.isin(days[b])]
    print(Ridge().fit(train[["lag", "f"]], train.units).score(test[["lag", "f"]], test.units))
"""
POLARS = """
import polars as pl
df = pl.scan_parquet("panel.parquet").sort("store", "date")
df = df.with_columns(f=SLOT).drop_nulls().collect()
cut = pl.datetime(2021, 6, 1)
train, test = df.filter(pl.col("date") < cut), df.filter(pl.col("date") >= cut)
model = Ridge().fit(train.select("f", "visits").to_numpy(), train["units"].to_numpy())
print(model.score(test.select("f", "visits").to_numpy(), test["units"].to_numpy()))
"""
WINDOWS = """
series = pd.read_csv("daily.csv").sales.to_numpy(float)
SLOT
X = np.lib.stride_tricks.sliding_window_view(source[:-1], 10)
y = series[10:]
model = Ridge().fit(X[:550], y[:550])
print(np.abs(model.predict(X[550:]) - y[550:]).mean())
"""
STRATIFIED = """
df = pd.read_csv("people.csv")
df["y"] = (df.churn == "yes").astype(int)
SLOT
model = LogisticRegression(max_iter=500).fit(train[["age", "f"]], train.y)
print(roc_auc_score(test.y, model.predict_proba(test[["age", "f"]])[:, 1]))
"""
SPLIT = "train, test = train_test_split(df, stratify=df.y, random_state=0)\n"
BOTH = "train, test = (part.assign(f={}) for part in (train, test))"
GENES = """
df = pd.read_csv("genes.csv")
y = df.pop("label").to_numpy()
X = df.to_numpy()
def best(X, y): return np.argsort(-np.abs(X[y == 1].mean(0) - X[y == 0].mean(0)))[:10]
SLOT
"""
FOLDS = "for a, b in StratifiedKFold(4, shuffle=True).split(X, y):\n    "
ARRAYS = """
df = pd.read_csv("people.csv").dropna()
X, y = df[["age", "income", "usage"]].to_numpy(float), (df.churn == "yes").to_numpy(int)
def more(X, y):
    rare, rng = np.flatnonzero(y), np.random.default_rng(0)
    a, b = rng.choice(rare, (2, len(y) - 2 * len(rare)))
    return np.r_[X, SYNTHETIC], np.r_[y, np.ones(len(a), int)]
SLOT
print(accuracy_score(y_test, GaussianNB().fit(X_train, y_train).predict(X_test)))
"""
CUT = "X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y)\n"
COPIES, BETWEEN = (ARRAYS.replace("SYNTHETIC", made) for made in ("X[a]", "(X[a] + X[b]) / 2"))
TWO_FILES = """
train, test = pd.read_csv("train.csv"), pd.read_csv("valid.csv")
SLOT
print(Ridge().fit(train[["age", "f"]], train.spend).score(test[["age", "f"]], test.spend))
"""
CROSS_VALIDATED = """
df = pd.read_csv("people.csv")
SLOT
print(cross_val_score(Ridge(), df[["age", "f"]], np.log1p(df.spend), cv=KFold(5, shuffle=True)).mean())
"""

# The mechanism was built against these.
DEVELOPMENT = {
    "centred window": Pair(
        DAILY,
        'df["f"] = df.sales.rolling(7, center=True).mean().shift(1)',
        'df["f"] = df.sales.shift(1).rolling(7).mean()',
    ),
    "unshifted window": Pair(
        DAILY, 'df["f"] = df.sales.ewm(span=5).mean()', 'df["f"] = df.sales.ewm(span=5).mean().shift()'
    ),
    "filter": Pair(
        DAILY,
        'from scipy import signal; df["f"] = signal.filtfilt(*signal.butter(2, 0.2), df.temp)',
        'from scipy import signal; df["f"] = signal.lfilter(*signal.butter(2, 0.2), df.temp)',
    ),
    "fill": Pair(DAILY, 'df["f"] = df.humidity.bfill()', 'df["f"] = df.humidity.ffill()'),
    "z-score": Pair(
        DAILY.replace(
            "StandardScaler()", "StandardScaler(with_mean=False, with_std=False)"
        ),  # else it is undone
        'df["f"] = (df.price - df.price.mean()) / df.price.std()',
        'df["f"] = (df.price - df.price.expanding().mean()) / df.price.expanding().std()',
    ),
    "spectrum": Pair(
        DAILY,
        'df["f"] = np.fft.irfft(np.fft.rfft(df.temp)[:30], len(df))',
        'df["f"] = df.temp.rolling(16).apply(lambda w: abs(np.fft.rfft(w)[1]), raw=True)',
    ),
    "monthly mean": Pair(
        DAILY,
        'df["f"] = df.groupby(df.day.dt.to_period("M")).sales.transform("mean")',
        'month = df.day.dt.to_period("M"); df["f"] = month.map(df.groupby(month).sales.mean().shift())',
    ),
    "gap": Pair(
        DAILY.replace("shift(1)", "shift(7)"),
        'df["f"] = df.sales.shift(3)',
        'df["f"] = df.sales.shift(14)',
        ("--time", "day", "--gap", "7D"),
    ),
    "panel mean": Pair(
        PANEL,
        'df["f"] = by_store.units.transform("mean")',
        'df["f"] = by_store.units.transform(lambda s: s.shift().expanding().mean())',
    ),
    "same day, all stores": Pair(
        PANEL,
        'df["f"] = df.groupby("date").units.transform("sum")',
        'df["f"] = df.date.map(df.groupby("date").units.sum().shift())',
    ),
    "polars window": Pair(
        POLARS,
        'pl.col("units").rolling_mean(5, center=True).shift(1).over("store")',
        'pl.col("units").shift(1).rolling_mean(5).over("store")',
    ),
    "smoothed windows": Pair(
        WINDOWS, 'source = np.convolve(series, np.ones(5) / 5, "same")', "source = np.log(series)"
    ),
    "target encoding": Pair(
        STRATIFIED,
        'df["f"] = df.groupby("city").y.transform("mean")\n' + SPLIT,
        SPLIT + 'means = train.groupby("city").y.mean()\n' + BOTH.format("part.city.map(means).fillna(0.3)"),
    ),
    "median fill": Pair(
        STRATIFIED,
        'df["f"] = df.income.fillna(df.income.median()) / 1e4\n' + SPLIT,
        SPLIT + "middle = train.income.median()\n" + BOTH.format("part.income.fillna(middle) / 1e4"),
    ),
    "test encoded by itself": Pair(
        STRATIFIED,
        SPLIT + BOTH.format('part.groupby("plan").y.transform("mean")'),
        SPLIT + BOTH.format('part.plan.map({"basic": 0, "plus": 1, "pro": 2})'),
    ),
    "selection": Pair(
        GENES,
        "print(cross_val_score(GaussianNB(), X[:, best(X, y)], y, cv=StratifiedKFold(4, shuffle=True)))",
        FOLDS + "k = best(X[a], y[a]); print(GaussianNB().fit(X[a][:, k], y[a]).score(X[b][:, k], y[b]))",
    ),
    "projection": Pair(
        GENES,
        "Z = X @ np.linalg.svd(X, full_matrices=False)[2][:5].T\n"
        + FOLDS
        + "GaussianNB().fit(Z[a], y[a]).score(Z[b], y[b])",
        FOLDS + "Z = X @ np.linalg.svd(X[a], full_matrices=False)[2][:5].T; "
        "GaussianNB().fit(Z[a], y[a]).score(Z[b], y[b])",
    ),
    "oversampling": Pair(
        COPIES, "X, y = more(X, y)\n" + CUT, CUT + "X_train, y_train = more(X_train, y_train)"
    ),
    "interpolated rows": Pair(
        BETWEEN, "X, y = more(X, y)\n" + CUT, CUT + "X_train, y_train = more(X_train, y_train)"
    ),
    "min-max": Pair(
        COPIES,
        "X = (X - X.min(0)) / np.ptp(X, axis=0)\n" + CUT,
        CUT + "low, span = X_train.min(0), np.ptp(X_train, axis=0)\n"
        "X_train, X_test = (X_train - low) / span, (X_test - low) / span",
    ),
    "two files": Pair(
        TWO_FILES,
        'means = pd.concat([train, test]).groupby("city").spend.mean()\n'
        + BOTH.format("part.city.map(means)"),
        'means = train.groupby("city").spend.mean()\n' + BOTH.format("part.city.map(means).fillna(250)"),
    ),
    "leave-one-out encoding": Pair(
        CROSS_VALIDATED,
        'g = df.groupby("city").spend; df["f"] = (g.transform("sum") - df.spend) / (g.transform("size") - 1)',
        'df["f"] = np.sqrt(df.usage) * (df.plan == "pro")',
    ),
}

HOURLY = """
df = pd.read_csv("hourly.csv")
SLOT
df = df.dropna()
print(cross_val_score(Ridge(), df[["hour", "f"]].values, df.load.values, cv=TimeSeriesSplit(4)))
"""
DIRECTION = """
df = pd.read_csv("daily.csv", index_col="day", parse_dates=True)
df["up"] = (df.price.shift(-1) > df.price).astype(int)
SLOT
df = df.dropna(subset="f")[:-1]
past, later = df[:"2022-05"], df["2022-06":]
model = GaussianNB().fit(past[["f", "temp"]], past.up)
print(accuracy_score(later.up, model.predict(later[["f", "temp"]])))
"""
BOOSTED = """
import lightgbm
df = pd.read_csv("panel.csv", parse_dates=["date"])
SLOT
df["store"] = df.store.astype("category")
df["weekday"] = df.date.dt.dayofweek
is_late, names = df.date > "2021-06-10", ["store", "weekday", "f"]
train, valid = (lightgbm.Dataset(part[names], np.log1p(part.units)) for part in (df[~is_late], df[is_late]))
lightgbm.train({"verbose": -1}, train, 5, valid_sets=[valid])
"""
PATIENTS = """
df = pd.read_csv("visits.csv")
SLOT
df = df.dropna()
print(cross_val_score(Ridge(), df[["pulse", "f"]], df.score, groups=df.patient, cv=GroupKFold(4)))
"""
ARRAY_FILES = """
X, y = np.load("X.npy"), np.load("y.npy")
order = np.random.permutation(len(y))
a, b = order[:90], order[90:]
SLOT
print(LogisticRegression().fit(Z[a], y[a]).score(Z[b], y[b]))
"""
POLARS_PEOPLE = """
import polars as pl
df = pl.read_csv("people.csv").with_columns(y=(pl.col("churn") == "yes").cast(pl.Int8))
is_test = pl.col("id") % 4 == 0
SLOT
train, test = df.filter(~is_test), df.filter(is_test)
model = GaussianNB().fit(train.select("usage", "f"), train["y"])
print(accuracy_score(test["y"], model.predict(test.select("usage", "f"))))
"""
BUNDLED = """
from sklearn.datasets import load_diabetes
X, y = load_diabetes(return_X_y=True, as_frame=True)
for a, b in KFold(5, shuffle=True, random_state=1).split(X):
    SLOT
    print(mean_absolute_error(y[b], Ridge().fit(Z.iloc[a], y[a]).predict(Z.iloc[b])))
"""
SAMPLED = """
df = pd.read_csv("people.csv")
def balance(df):
    rare = df[df.churn == "yes"]
    return pd.concat([df, rare.sample(len(df) - 2 * len(rare), replace=True)], ignore_index=True)
SLOT
print(GaussianNB().fit(train[["age", "usage"]], train.churn).score(test[["age", "usage"]], test.churn))
"""
WEIGHT_OF_EVIDENCE = "odds = {0}.groupby(pd.cut({0}.age, range(10, 91, 10)).astype(str)).y.mean()\n"
BY_AGE = "pd.cut({}.age, range(10, 91, 10)).astype(str).map(odds)"

# These were written once the mechanism was finished.
FRESH = {
    "decomposition": Pair(
        DAILY,
        'from statsmodels.tsa.seasonal import STL; df["f"] = STL(df.sales, period=7).fit().trend.shift(1)',
        'df["f"] = df.sales.shift(7) - df.sales.shift(1).rolling(14).median()',
    ),
    "interpolation": Pair(
        DAILY,
        'df["f"] = df.humidity.interpolate()',
        'df["f"] = df.humidity.fillna(df.humidity.expanding().mean())',
    ),
    "days to an event": Pair(
        DAILY,
        'df["f"] = (df.day.where(df.promo == 1).bfill() - df.day).dt.days',
        'df["f"] = (df.day - df.day.where(df.promo == 1).ffill()).dt.days',
    ),
    "fitted trend": Pair(
        DAILY,
        't = np.arange(len(df)); df["f"] = np.polyval(np.polyfit(t, df.sales, 3), t)',
        't = np.arange(len(df)); df["f"] = np.polyval(np.polyfit(t[:500], df.sales[:500], 3), t)',
    ),
    "mean of the day": Pair(
        HOURLY,
        'df["f"] = df.groupby("date").load.transform("mean")',
        'df["f"] = df.load.shift(1) - df.load.shift(24)',
    ),
    "a target that lies ahead": Pair(
        DIRECTION, 'df["f"] = np.gradient(df.price)', 'df["f"] = df.price.pct_change(3)'
    ),
    "rank": Pair(
        DIRECTION, 'df["f"] = df.price.rank(pct=True)', 'df["f"] = df.price.rolling(30).rank(pct=True)'
    ),
    "running total": Pair(
        BOOSTED,
        'df["f"] = df.groupby("store").units.cumsum()',
        'df["f"] = df.groupby("store").units.cumsum() - df.units',
    ),
    "shift across stores": Pair(
        BOOSTED,
        'df["f"] = df.visits.shift(1).rolling(3).mean()',
        'df["f"] = df.groupby("store").visits.transform(lambda s: s.shift(1).rolling(3).mean())',
    ),
    "ward encoding": Pair(
        PATIENTS,
        'df["f"] = df.ward.map(df.groupby("ward").score.median())',
        'df["f"] = df.pulse - df.groupby("patient").pulse.transform("mean")',
    ),
    "a patient's own labels": Pair(
        PATIENTS,
        'df["f"] = df.groupby("patient").score.transform("max")',
        'df["f"] = df.groupby("patient").score.shift()',
    ),
    "class centres": Pair(
        ARRAY_FILES,
        "Z = (X @ (X[y == 1].mean(0) - X[y == 0].mean(0)))[:, None]",
        "Z = (X @ (X[a][y[a] == 1].mean(0) - X[a][y[a] == 0].mean(0)))[:, None]",
    ),
    "variance filter": Pair(
        ARRAY_FILES, "Z = X[:, np.argsort(X.var(0))[-20:]]", "Z = X[:, np.argsort(X[a].var(0))[-20:]]"
    ),
    "polars encoding": Pair(
        POLARS_PEOPLE,
        'df = df.with_columns(f=(pl.col("y").sum().over("city") + 3) / (pl.len().over("city") + 10))',
        'df = df.with_columns(f=(pl.col("y").filter(~is_test).sum().over("city") + 3) / 20)',
    ),
    "clipping": Pair(
        BUNDLED,
        "Z = X.clip(X.quantile(0.05), X.quantile(0.95), axis=1)",
        "Z = X.clip(X.iloc[a].quantile(0.05), X.iloc[a].quantile(0.95), axis=1)",
    ),
    "correlation filter": Pair(
        BUNDLED,
        "Z = X.loc[:, X.corrwith(y).abs() > 0.3]",
        "Z = X.loc[:, X.iloc[a].corrwith(y[a]).abs() > 0.3]",
    ),
    "balanced frame": Pair(
        SAMPLED,
        "df = balance(df); train, test = train_test_split(df, stratify=df.churn)",
        "train, test = train_test_split(df, stratify=df.churn); train = balance(train)",
    ),
    "binned odds": Pair(
        STRATIFIED,
        WEIGHT_OF_EVIDENCE.format("df") + f'df["f"] = np.log({BY_AGE.format("df")} + 0.1)\n' + SPLIT,
        SPLIT + WEIGHT_OF_EVIDENCE.format("train") + BOTH.format(f"np.log({BY_AGE.format('part')} + 0.1)"),
    ),
    "fill by class": Pair(
        STRATIFIED,
        'df["f"] = df.income.fillna(df.groupby("y").income.transform("mean")) / 1e4\n' + SPLIT,
        'df["f"] = df.income.fillna(0) / 1e4\n'
        'train = df.groupby("y").sample(frac=0.7); test = df.drop(train.index)',
    ),
    "quantile bins": Pair(
        CROSS_VALIDATED,
        'df["f"] = pd.qcut(df.usage, 5, labels=False)',
        'df["f"] = pd.cut(df.usage, [0, 2, 5, 10, 99], labels=False) + df.city.factorize()[0]',
    ),
}
