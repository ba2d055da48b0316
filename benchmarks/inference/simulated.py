"""Simulated tables, for structure that the real ones hold too seldom to learn from. No rate counts them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from corpus import Case
from sklearn import datasets

SOURCE = "simulated"
_GENERATORS = (
    "classification",
    "moons",
    "blobs",
    "friedman1",
    "regression",
    "swiss_roll",
    "s_curve",
    "circles",
)


def _case(name: str, kind: str, variant: str = "published", key: str = "", time: str = "", **more) -> Case:
    groups, times = (frozenset([key]),) if key else (), frozenset([time] if time else [])
    return Case(SOURCE, name, False, variant, kind, "y", None, groups, times, frozenset(), **more)


def tables(seed: int) -> Iterator[tuple[Case, pd.DataFrame]]:
    """Yield one table of each family, with sizes and strengths drawn at random."""
    random = np.random.default_rng(1000 + seed)
    for family in (_independent, _sources, _visits, _series, _wear):
        yield from family(random, seed)


def _frame(values: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix("x").assign(y=y)


def _mixed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def _independent(random: np.random.Generator, seed: int) -> Iterator[tuple[Case, pd.DataFrame]]:
    rows = int(random.integers(150, 1500))
    name = _GENERATORS[seed % len(_GENERATORS)]
    yield (
        _case(name, "independent"),
        _frame(*getattr(datasets, f"make_{name}")(rows, random_state=1000 + seed)),
    )
    cloud = random.normal(size=(rows, random.integers(2, 9)))
    y = cloud[:, 0] + cloud[:, 1] / 2 + random.uniform(0.1, 1) * random.normal(size=rows)
    frame = _frame(cloud, y > 0 if seed % 2 else y)
    # Codes that are drawn at random have all the looks of an id, but tie nothing together.
    frame.insert(seed % 3, "code", random.integers(rows // random.integers(3, 20), size=rows))
    yield _case("cloud", "independent"), frame
    # A survey asks as many new people each year.
    years = 2000 + random.permutation(rows) % random.integers(3, 12)
    if seed % 3:
        yield _case("survey", "independent", "blind"), _frame(cloud, y).assign(year=years)
    # The target follows a date of birth, and a rank follows the target, but neither is a time.
    days = random.integers(random.integers(12_000, 30_000), size=rows)
    born = pd.Timestamp("1930-01-01") + pd.to_timedelta(days, "D")
    frame = _frame(cloud, y + 2 * days / days.std())
    yield _case("born", "independent", "blind"), frame.assign(c0=born, c1=frame["y"].rank().astype(int))


def _sources(random: np.random.Generator, seed: int) -> Iterator[tuple[Case, pd.DataFrame]]:
    """Each source is measured several times, with noise, and has a label of its own."""
    count, columns = random.integers(40, 200), random.integers(4, 12)
    who = np.repeat(np.arange(count), random.integers(6, 14) if seed % 2 else random.integers(4, 15, count))
    labels, profiles = random.integers(2, size=count), random.normal(size=(count, columns))
    profiles[:, 0] += random.uniform(0, 4) * labels
    noise = random.normal(scale=random.uniform(0.2, 0.07 * min(columns, 7)), size=(len(who), columns))
    frame = _frame(profiles[who] + noise, labels[who])
    yield _case("sources", "grouped", "no id, in order"), frame
    yield _case("sources", "grouped", "no id", sources=_mixed(pd.Series(who)).to_numpy()), _mixed(frame)


def _visits(random: np.random.Generator, seed: int) -> Iterator[tuple[Case, pd.DataFrame]]:
    """People with a few rows each, a level of their own and perhaps some traits."""
    count = random.integers(40, 200)
    who = random.permutation(np.repeat(np.arange(count), random.integers(2, 10, count)))
    level = random.normal(size=count)[who] + random.uniform(0.3, 1.2) * random.normal(size=len(who))
    frame = _frame(random.normal(size=(len(who), random.integers(1, 5))), level)
    traits = {"c1": random.integers(3, size=count)[who], "c2": random.integers(2, size=count)[who]}
    ids = [who, 500 + 13 * who, pd.Series(who).map("p{}".format)][seed % 3]
    yield _case("visits", "grouped", key="c0"), frame.assign(c0=ids, **traits)
    name = ("user_id", "PatientID", "subject")[seed % 3]
    yield _case("named", "grouped", key=name), frame.assign(**{name: ids}, y=random.normal(size=len(who)))
    if seed % 2:  # many people come only once
        who = random.permutation(np.repeat(np.arange(2 * count), random.geometric(0.5, 2 * count)))
    people = random.normal(50, 12, (2 * count, 4)).round(1 + seed % 3)[who]
    frame = _frame(people[:, 1 : 3 + seed % 2], people[:, 0] + random.normal(scale=7, size=len(who)))
    frame = frame.join(pd.DataFrame(random.normal(size=(len(who), 1 + seed % 5))).add_prefix("m"))
    yield _case("traits", "grouped", "no id", sources=who), frame
    if seed % 2:  # villagers share their village's altitude, and nothing else
        count = random.integers(30, 80)
        who = random.permutation(np.repeat(np.arange(count), random.integers(15, 70, count)))
        level = random.uniform(0.3, 0.8) * random.normal(size=count)[who] + random.normal(size=len(who))
        frame = _frame(random.normal(size=(len(who), 1 + seed % 3)), level)
        yield _case("villages", "grouped", "no id", sources=who), frame.assign(m=random.random(count)[who])


def _series(random: np.random.Generator, seed: int) -> Iterator[tuple[Case, pd.DataFrame]]:
    rows, drift = random.integers(100, 1000), (0, 0, 1.2)[seed % 3]
    walks = (drift + random.normal(size=(rows, random.integers(2, 6)))).cumsum(axis=0)
    frame = _frame(walks[:, 1:], walks[:, 0])
    yield _case("walk", "temporal"), frame
    if seed % 2:
        period, rows = (4, 7, 12)[seed % 3], random.integers(100, 300)
        level = (
            np.arange(rows) / random.uniform(15, 60) + random.normal(size=period)[np.arange(rows) % period]
        )
        seasonal = _frame(random.normal(size=(rows, 3)), level + random.normal(size=rows) / 4)
        yield _case("season", "temporal"), seasonal
    steps = np.arange(len(frame)) // (1, 1, 1, 3)[seed % 4]
    yield _case("walk", "temporal", "shuffled", time="c0"), _mixed(frame.assign(c0=steps))


def _wear(random: np.random.Generator, seed: int) -> Iterator[tuple[Case, pd.DataFrame]]:
    """Machines are run until they fail, one after another, and the target is the life that is left."""
    if seed % 2:
        lives = random.integers(150, 400, random.integers(6, 15))
        who, cycle = np.repeat(np.arange(len(lives)), lives), np.concatenate([np.arange(n) for n in lives])
        shape = (len(who), random.integers(3, 8))
        drift = random.normal(scale=0.03, size=shape).cumsum(axis=0) + random.normal(scale=0.05, size=shape)
        sensors = (cycle / lives[who])[:, None] * random.normal(scale=3, size=shape[1]) + drift
        yield (
            _case("wear", "grouped", "no id, in order"),
            _frame(sensors, lives[who] - cycle).assign(c0=cycle),
        )
