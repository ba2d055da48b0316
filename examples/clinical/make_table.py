"""Writes visits.csv: made-up patients with ten visits each."""

from cvaudit.demo import patients

patients().to_csv("visits.csv", index=False)
