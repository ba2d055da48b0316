from pathlib import Path

TABLE = Path(__file__).parent.parent / "data" / "visits.csv"
TARGET = "label"
