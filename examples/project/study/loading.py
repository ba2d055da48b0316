import pandas as pd
from study import settings


def load_visits():
    return pd.read_csv(settings.TABLE).dropna()
