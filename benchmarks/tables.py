"""Seeded tables for the benchmarks."""

import numpy as np
import pandas as pd


def events(rows: int, ids: int | None = None, seed: int = 0, part: int = 0, parts: int = 1) -> pd.DataFrame:
    """Return 20 columns: an id, a timestamp, 13 floats, 4 text columns and a label.

    The `parts` of one table have the same users, and follow each other in time.
    """
    generator, span = np.random.default_rng(seed + part), 365 * 86_400 // parts
    ids = ids or rows * parts // 10
    user = generator.integers(ids, size=rows)
    seconds = np.sort(generator.integers(span, size=rows)) + part * span
    columns = {"user_id": user, "timestamp": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s")}
    taste = (generator if parts == 1 else np.random.default_rng(seed + parts)).normal(size=ids)[user]
    for position in range(13):
        columns[f"f{position}"] = (generator.normal(size=rows) + taste * (position < 4)).round(5)
    for position, levels in enumerate((4, 12, 50, 300)):
        words = pd.Index([f"kind-{level}" for level in range(levels)])
        columns[f"t{position}"] = words.take(generator.integers(levels, size=rows))
    columns["label"] = (taste + generator.normal(size=rows) > 0.5).astype(int)
    return pd.DataFrame(columns)
