"""Writes sales.csv: two years of daily sales, with a weekly rhythm and a drifting level."""

import numpy as np
import pandas as pd

generator, days = np.random.default_rng(0), pd.date_range("2023-01-01", periods=730)
level = 100 + generator.normal(size=len(days)).cumsum() + 8 * (days.day_of_week >= 5)
sales = level + generator.normal(scale=5, size=len(days))
pd.DataFrame({"date": days, "sales": sales.round(1)}).to_csv("sales.csv", index=False)
