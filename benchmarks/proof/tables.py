"""The tables that the scripts read."""

import numpy as np
import pandas as pd


def write(folder):
    rng = np.random.default_rng(0)
    days = pd.date_range("2021-01-01", periods=700)
    weekly = np.sin(np.arange(700) * 2 * np.pi / 7)
    temperature = 12 + 9 * np.sin(np.arange(700) / 58) + rng.normal(size=700) * 2
    daily = pd.DataFrame({"day": days, "temp": temperature.round(1), "promo": rng.binomial(1, 0.15, 700)})
    daily["price"] = (20 + rng.normal(size=700).cumsum() / 5).round(2)
    daily["sales"] = (
        (300 + 6 * temperature + 30 * weekly + rng.normal(size=700).cumsum() * 3).round().astype(int)
    )
    daily["humidity"] = pd.Series(rng.uniform(30, 90, 700).round(1)).mask(rng.random(700) < 0.03)
    daily.to_csv(folder / "daily.csv", index=False)

    stores = np.repeat(np.arange(8), 200)
    panel = pd.DataFrame({"store": [f"S{n}" for n in stores], "date": np.tile(days[:200], 8)})
    panel["visits"] = rng.poisson(80 + 10 * stores)
    panel["units"] = rng.poisson(
        20 + 6 * stores + 5 * np.tile(weekly[:200], 8) + np.tile(np.arange(200), 8) / 20
    )
    panel.to_csv(folder / "panel.csv", index=False)
    panel.to_parquet(folder / "panel.parquet")

    hours = pd.DataFrame({"date": np.repeat(days[:40], 24), "hour": np.tile(np.arange(24), 40)})
    hours["load"] = (50 + 20 * np.sin(hours.hour / 3.8) + rng.normal(size=960).cumsum() / 3).round(2)
    hours.to_csv(folder / "hourly.csv", index=False)

    city = rng.integers(60, size=900)
    people = pd.DataFrame({"id": np.arange(900) + 1000, "city": [f"c{n}" for n in city]})
    people["plan"] = rng.choice(["basic", "plus", "pro"], 900)
    people["age"] = rng.integers(18, 80, 900)
    people["income"] = pd.Series(rng.lognormal(10, 0.5, 900).round()).mask(rng.random(900) < 0.1)
    people["usage"] = rng.gamma(2, 3, 900).round(3)
    risk = (people.age - 50) / 20 - people.usage / 6 + rng.normal(size=60)[city] / 2 + rng.logistic(size=900)
    people["churn"] = np.where(risk > 0.3, "yes", "no")
    people["spend"] = (100 + 2 * people.age + 9 * people.usage + rng.normal(size=900) * 30).round(2)
    people.to_csv(folder / "people.csv", index=False)
    people[:650].to_csv(folder / "train.csv", index=False)
    people[650:].to_csv(folder / "valid.csv", index=False)

    genes = pd.DataFrame(rng.normal(size=(120, 300)).round(4)).add_prefix("g")
    genes.assign(label=rng.integers(2, size=120)).to_csv(folder / "genes.csv", index=False)
    np.save(folder / "X.npy", genes.to_numpy())
    np.save(folder / "y.npy", rng.integers(2, size=120))

    who = np.repeat(np.arange(80), 8)
    visits = pd.DataFrame(
        {"patient": who + 500, "visit": np.tile(np.arange(8), 80), "ward": rng.integers(25, size=640)}
    )
    visits["pulse"] = (70 + 8 * rng.normal(size=80)[who] + 3 * rng.normal(size=640)).round(1)
    visits["score"] = (visits.pulse / 10 + rng.normal(size=80)[who] + rng.normal(size=640)).round(2)
    visits.to_csv(folder / "visits.csv", index=False)
