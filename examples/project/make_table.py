"""Writes data/visits.csv: ten visits of each of a hundred patients."""

from pathlib import Path

from cvaudit.demo import patients

Path("data").mkdir(exist_ok=True)
patients().to_csv("data/visits.csv", index=False)
