"""Decides how many folds and rows the time allows, from fits on growing samples."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cvaudit.data import Array, Fold
from cvaudit.measure.fitting import Fitter, Scheme
from cvaudit.measure.units import within

_FIRST_PILOT, _NO_PILOT_BELOW, _FEWEST_ROWS = 500, 2000, 200
_GROWTH = 4
_FOR_A_PILOT, _FOR_THE_FITS = 0.12, 0.7  # shares of the time that is left
_FEWEST_FOLDS, _FEWEST_VALIDATED = 5, 100


@dataclass
class Timings:
    """The seconds of one fit, by the share of the rows that it was given."""

    seconds: dict[float, float] = field(default_factory=dict)

    def at(self, share: float) -> float:
        if not self.seconds:
            return 0
        shares, seconds = np.array(sorted(self.seconds.items())).T
        if share > shares[-1]:
            return float(seconds[-1] * _growth(shares[-3:], seconds[-3:], share / shares[-1]))
        if share < shares[0]:
            power = np.clip(_power(shares[:2], seconds[:2]), 0, 1)
            return float(seconds[0] * (share / shares[0]) ** power)
        return float(np.interp(share, shares, seconds))


def _power(shares: Array, seconds: Array) -> float:
    return math.log(seconds[-1] / seconds[0]) / math.log(shares[-1] / shares[0]) if len(shares) > 1 else 1


def _growth(shares: Array, seconds: Array, factor: float) -> float:
    """Return how many times longer a fit takes on `factor` times the rows of the last one timed."""
    # Small fits are mostly overhead, which does not grow. The rest grows at least as sorting does.
    growing = 1.0
    if len(shares) > 1:
        growing = (1 - seconds[-2] / seconds[-1]) / (1 - shares[-2] / shares[-1])
    growing = min(max(growing, 0.4), 1)
    # The mean of two estimates, since one timing on a busy machine is easily double.
    power = (_power(shares, seconds) + _power(shares[-2:], seconds[-2:])) / 2
    return float(1 - growing + growing * factor ** min(max(power, 1.1), 2.5))


class Plan(NamedTuple):
    sample: Array  # which rows
    most_folds: int
    slowdown: float  # of a fit on all rows, against one on the sample
    for_memory: bool = False

    def cut(self, folds: list[Fold]) -> list[Fold]:
        folds = folds if self.sample.all() else within(folds, self.sample)
        if len(folds) <= self.most_folds:
            return folds
        # Repeats begin with one whole round; leave-one-out would begin with the first rows of the file.
        rounds = sum(len(fold.test) for fold in folds) >= 1.5 * self.sample.sum()
        spread = np.linspace(0, len(folds) - 1, self.most_folds).astype(int)
        return folds[: self.most_folds] if rounds else [folds[position] for position in spread]


def make_plan(fitter: Fitter, schemes: list[Scheme], keys: Array) -> Plan:
    """Return what lets these schemes be fitted in time: fewer of very many folds first, then fewer rows."""
    first, rows = schemes[0], len(keys)
    pilot = max(first.folds, key=lambda fold: len(fold.train))
    ceiling = min((first.model.most_rows or rows) / rows, 1)
    timings = Timings()

    def time_at(share: float) -> None:
        trial = replace(first, folds=within([pilot], keys < share), fits={})
        fitter.run(trial)
        if trial.done and not trial.done[0].error:  # a sample may be too small for the model
            timings.seconds[share] = max(trial.done[0].all_seconds, 1e-4)

    def affords(share: float, most_folds: int) -> bool:
        # Most of a fit's time follows its rows, which in forward folds start few.
        work = sum(max(len(f.train) / len(pilot.train), 0.3) for s in schemes for f in s.folds[:most_folds])
        work -= share in timings.seconds
        rounds = max(work / fitter.workers**0.8, 1)
        return rounds * timings.at(share) <= _FOR_THE_FITS * fitter.left

    share = min(ceiling, 1 if rows <= _NO_PILOT_BELOW else _FIRST_PILOT / rows)
    time_at(share)
    while (
        share < ceiling and timings.at(larger := min(share * _GROWTH, ceiling)) <= _FOR_A_PILOT * fitter.left
    ):
        time_at(share := larger)

    most_folds = max(len(scheme.folds) for scheme in schemes)
    fewest = max(_FEWEST_FOLDS, _FEWEST_VALIDATED // len(pilot.test))
    while most_folds > max(fewest, 10) and not affords(ceiling, most_folds):
        most_folds = max(fewest, most_folds // 2 // _FEWEST_FOLDS * _FEWEST_FOLDS)

    def largest_share() -> float:
        smaller = np.geomspace(ceiling, min(_FEWEST_ROWS / rows, ceiling), 60)[1:].tolist()
        shares = sorted({ceiling, *smaller, *timings.seconds}, reverse=True)
        # Where nothing is affordable, rows are given up only as far as that saves time.
        cheap = next(share for share in shares if timings.at(share) <= 1.3 * timings.at(shares[-1]))
        return next((share for share in shares if affords(share, most_folds)), cheap)

    if (share := largest_share()) < min(timings.seconds, default=0):
        time_at(share)
        share = largest_share()
    slowdown = timings.at(1) / timings.at(share) if timings.seconds else 1 / share
    return Plan(keys < share, most_folds, slowdown, for_memory=share == ceiling < 1)
